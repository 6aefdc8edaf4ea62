/** What sizing and the findings show in status and in Events. Both come from the ledger, so a steady job is quiet. */
import type { FlinkJob, FlinkJobStatus } from '../../../api/flink-job.ts';
import type { SizingStatus } from '../../../api/sizing.ts';
import { optionsOf, PROCESS_KINDS, totalOf } from '../../../flink/split.ts';
import { timestamp } from '../../../kube/conditions.ts';
import { hostOf } from '../../../ledger/hosting.ts';
import { readableLedgerOf } from '../../../ledger/job/codec.ts';
import { liveRun, revisionOf, type Run } from '../../../ledger/job/model.ts';
import type { Context } from '../../context.ts';
import { failureOf } from '../../loop/step.ts';
import type { World } from '../world.ts';
import { readFrame } from './actions.ts';
import { sizingOf } from './overlay.ts';
import { isSameSign } from './profile.ts';
import { ownSizing } from './resize.ts';

function withoutAdvice(world: World, run: Run): string {
  const refusal = failureOf(world, readFrame(world, run));
  if (refusal?.state === 'stalled') return refusal.message;
  const host = hostOf(world.ledger, run.app);
  if (host && !host.lease) return "The job's cluster has no lease, and the gauges that advice needs come with that.";
  return `Advice comes once the job has been measured for ${sizingOf(world, run.revision).window}.`;
}

function statusOf(world: World, run: Run): SizingStatus {
  const { advice, applied } = ownSizing(world, run);
  const message = [applied?.message, advice?.message ?? withoutAdvice(world, run)].filter(Boolean).join(' ');
  if (!advice) return { message };
  const { had, splits, used, taskManagers } = advice;
  const [jobManager, taskManager] = PROCESS_KINDS.map((kind) => ({
    memory: totalOf(had[kind]),
    used: used?.[kind],
    advised: totalOf(splits[kind]),
  }));
  const flinkConfiguration = {
    ...optionsOf('jobManager', splits.jobManager),
    ...optionsOf('taskManager', splits.taskManager),
  };
  return { jobManager, taskManager, taskManagers, message, flinkConfiguration };
}

export function presentSizing(world: World): Pick<FlinkJobStatus, 'sizing' | 'findings'> {
  const { ledger } = world;
  const { run } = ledger;
  if (!run || run.batch || sizingOf(world, run.revision).mode === 'off') return {};
  const findings = liveRun(ledger) && ledger.findings;
  return {
    sizing: revisionOf(ledger, run.revision).spec.session ? undefined : statusOf(world, run),
    findings: findings?.map(({ reason, vertex, since, message }) => ({
      reason,
      vertex,
      since: timestamp(since),
      message,
    })),
  };
}

/** Each resizing and each finding becomes an Event once it has been saved. */
export function announceSizing({ core }: Context, now: FlinkJob | undefined, before: FlinkJob | undefined): void {
  const [ledger, earlier] = [readableLedgerOf(now), readableLedgerOf(before)];
  if (!now || !ledger || !earlier?.run) return;
  const { reason, message = '', at } = ledger.sizing?.applied ?? {};
  if (reason && at !== earlier.sizing?.applied?.at)
    core.emit(now, { type: reason === 'Shrunk' ? 'Normal' : 'Warning', reason, message });
  for (const finding of ledger.findings ?? []) {
    if (earlier.findings?.some((each) => isSameSign(each, finding))) continue;
    const about = finding.vertex ? `${finding.vertex}: ` : '';
    core.emit(now, { type: 'Warning', reason: finding.reason, message: about + finding.message });
  }
}
