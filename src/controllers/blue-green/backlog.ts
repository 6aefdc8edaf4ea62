/** Asks the sides' JobManagers what no status has: how far each has read, and whether its sinks commit. */
import type { FlinkJob, FlinkJobSpec } from '../../api/flink-job.ts';
import type { Flink, Flow, JobId, Offsets } from '../../flink/flink.ts';
import { measureFlow } from '../../flink/flow.ts';
import { hostOf } from '../../ledger/hosting.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { liveRun } from '../../ledger/job/model.ts';
import { MINUTE, SECOND } from '../../runtime/clock.ts';
import type { Problem } from '../../runtime/problem.ts';
import { figure } from '../../runtime/words.ts';
import type { Action, ActionContext } from '../loop/step.ts';

interface Sample {
  flow?: Flow;
  offsets: Offsets;
}

async function runOf(ctx: ActionContext, job: FlinkJob | undefined): Promise<[Flink, JobId] | undefined> {
  const ledger = readableLedgerOf(job);
  const run = ledger && liveRun(ledger);
  const host = run && hostOf(ledger, run.app);
  return run && host?.address ? [(await ctx.clients(host.cluster)).flink(host.address), run.id] : undefined;
}

async function sampleOf(ctx: ActionContext, job: FlinkJob | undefined): Promise<Sample> {
  const [flink, id] = (await runOf(ctx, job)) ?? [];
  if (!flink || !id) return { offsets: {} };
  return { flow: await measureFlow(ctx.context.clock, flink, id), offsets: await flink.offsets(id) };
}

/**
 * Kafka's source leaves what it has fetched out of its backlog, and that can be thousands of records. So the sides are also
 * compared. The active side's figures are from the sample before, since no two are of the same moment.
 */
function distanceOf(next: Offsets, earlier: Offsets, active: Offsets): number {
  const distances = Object.entries(earlier).map(([partition, offset]) => {
    const own = next[partition];
    if (own === undefined) return 0;
    // Where it has read nothing, only the records that come meanwhile are known to wait.
    return Math.max(own < 0 ? (active[partition] ?? offset) - offset : offset - own, 0);
  });
  return distances.reduce((sum, distance) => sum + distance, 0);
}

const tooMany = (waiting: number, most: number): string | undefined =>
  waiting > most
    ? `${figure(waiting)} records wait for it, and cutover.maxPendingRecords is ${figure(most)}`
    : undefined;

/** How the new side is behind, in words, or nothing if it has caught up. A source gives no backlog before its first fetch. */
function lagOf(next: Flow | undefined, active: Flow | undefined, most: number): string | undefined {
  if (!next) return 'its JobManager has no metrics of it';
  if ((next.backlog ?? 0) > most) return tooMany(next.backlog ?? 0, most);
  if (!active || (active.inPerSecond === 0 && !active.backlog)) return undefined;
  if (!next.recordsIn) return 'it has read no record, although the active side reads';
  return next.backlog === undefined && active.backlog !== undefined ? 'it has not reported its backlog' : undefined;
}

/** One figure may be from before a source has found all its partitions. */
const SAMPLES = 3;

export const measureLag = (
  next: FlinkJob,
  active: FlinkJob | undefined,
  most: number,
): Action<{ lag: string | undefined }> => ({
  key: `measure-lag:${next.metadata.uid}:${next.status?.job?.id}:${most}`,
  changes: 'nothing',
  every: SECOND,
  async run(ctx) {
    let earlier: Offsets = {};
    for (let taken = 0; taken < SAMPLES; taken += 1) {
      const [ofNext, ofActive] = await Promise.all([sampleOf(ctx, next), sampleOf(ctx, active)]);
      const distance = distanceOf(ofNext.offsets, earlier, ofActive.offsets);
      const lag = lagOf(ofNext.flow, ofActive.flow, most) ?? tooMany(distance, most);
      if (lag) return { lag };
      earlier = ofActive.offsets;
    }
    return { lag: undefined };
  },
});

export const lookForCommits = (job: FlinkJob): Action<boolean> => ({
  key: `look-for-commits:${job.status?.job?.id}`,
  changes: 'nothing',
  every: MINUTE / 2,
  async run(ctx) {
    const found = await runOf(ctx, job);
    return Boolean(found && (await measureFlow(ctx.context.clock, ...found))?.commits);
  },
});

export const declaresTransactions = ({ job }: FlinkJobSpec): boolean =>
  /'sink\.delivery-guarantee'\s*=\s*'exactly-once'/i.test(job.sql?.script ?? '');

export const TRANSACTIONAL: Problem = {
  reason: 'TransactionalSink',
  message:
    'A sink commits transactions. In a switch, both sides write each record, and two Kafka sinks with one transactional id ' +
    'fence each other, which can lose records. Use a FlinkJob, or a sink that writes at least once.',
};
