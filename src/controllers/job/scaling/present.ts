/** What scaling shows in status and in Events. No measurement gets here but through a decision, so a steady job is quiet. */
import type { AutoscalerStatus } from '../../../api/autoscaler.ts';
import type { FlinkJob, FlinkJobStatus } from '../../../api/flink-job.ts';
import { GROUP } from '../../../api/resource.ts';
import { timestamp } from '../../../kube/conditions.ts';
import { liveRun, revisionOf, traitsOf } from '../../../ledger/job/model.ts';
import type { Problem } from '../../../runtime/problem.ts';
import type { Context } from '../../context.ts';
import type { World } from '../world.ts';
import { autoscalerOf } from './layout.ts';
import { followersOf, hindrance } from './overlay.ts';

function parallelismOf({ ledger, layout, resource }: World): number | undefined {
  const run = liveRun(ledger);
  if (run?.processingSince === undefined) return 0;
  const revision = revisionOf(ledger, run.revision);
  if (!revision.shape) return traitsOf(ledger, run)?.parallelism ?? revision.spec.parallelism;
  const followers = layout && followersOf(revision, layout);
  const sizes = ((followers?.length ? followers : layout?.vertices) ?? []).map(({ parallelism }) => parallelism);
  return sizes.length > 0 ? Math.max(...sizes) : (resource.status?.parallelism ?? revision.shape.submitted);
}

const MEASURING = {
  reason: 'NoDecision',
  message:
    "Nothing has called for a change. A decision needs a whole window of the running job's metrics, in which no source was blocked.",
};
const NOTHING_TO_SIZE: Problem = {
  reason: 'NothingToScale',
  message:
    'No vertex is known to follow job.parallelism. If operators are chained to one that is fixed, raise it to 2.',
};
const BATCH: Problem = { reason: 'NothingToScale', message: 'The autoscaler leaves batch jobs alone.' };

/** Why decisions are not made, or not carried out. */
function obstacleOf(world: World): Problem | undefined {
  const { ledger, layout } = world;
  const run = liveRun(ledger);
  if (!run) return undefined;
  if (run.batch) return BATCH;
  if (revisionOf(ledger, run.revision).shape?.follows.length === 0) return NOTHING_TO_SIZE;
  return layout && autoscalerOf(world)?.mode === 'apply' ? hindrance(world, run, layout) : undefined;
}

function statusOf(world: World): AutoscalerStatus {
  const { autoscaled } = world.ledger;
  const { reason, message } = obstacleOf(world) ?? autoscaled ?? MEASURING;
  const vertices = Object.entries(autoscaled?.vertices ?? {})
    .map(([id, { name, parallelism }]) => ({ id, name, parallelism }))
    .sort((a, b) => a.id.localeCompare(b.id));
  return { reason, message, ...(autoscaled && { lastDecisionTime: timestamp(autoscaled.at), vertices }) };
}

export const presentScale = (world: World): Pick<FlinkJobStatus, 'parallelism' | 'selector' | 'autoscaler'> => ({
  parallelism: parallelismOf(world),
  selector: `${GROUP}/job=${world.resource.metadata.uid}`,
  autoscaler: autoscalerOf(world) && statusOf(world),
});

/** Each decision becomes an Event once it has been saved. */
export function announceDecision({ core }: Context, now: FlinkJob | undefined, before: FlinkJob | undefined): void {
  const { reason, message, lastDecisionTime } = now?.status?.autoscaler ?? {};
  if (!now || !before || !reason || !lastDecisionTime) return;
  if (lastDecisionTime === before.status?.autoscaler?.lastDecisionTime) return;
  const advice = now.spec.autoscaler?.mode === 'advise' ? 'Advice only. ' : '';
  core.emit(now, {
    type: reason === 'ScaleUpLimited' || reason === 'ScaleUpUndone' ? 'Warning' : 'Normal',
    reason,
    message: `${advice}${message}`,
  });
}
