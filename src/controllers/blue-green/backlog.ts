/** Asks the sides' JobManagers what no status has: how far each has read. */
import type { FlinkJob } from '../../api/flink-job.ts';
import type { Flink, Flow, JobId, Offsets } from '../../flink/flink.ts';
import { measureFlow } from '../../flink/flow.ts';
import { hostOf } from '../../ledger/hosting.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { liveRun } from '../../ledger/job/model.ts';
import { SECOND } from '../../runtime/clock.ts';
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
function distanceOf(next: Offsets, earlier: Offsets): number {
  const distances = Object.entries(earlier).map(([partition, offset]) => {
    const own = next[partition];
    return own === undefined || own < 0 ? 0 : Math.max(offset - own, 0);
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

export interface Measured {
  lag?: string;
  /** Where the active side stood at the first measurement. */
  first?: { since: number; offsets: Offsets };
}

/** A partition of which the new side has read nothing is idle, or else its broker does not answer that side. Only time tells which. */
function lagInUnread(
  { since, offsets }: NonNullable<Measured['first']>,
  next: Offsets,
  active: Offsets,
  until: number,
): string | undefined {
  const unread = Object.keys(offsets).filter((partition) => (next[partition] ?? 0) < 0);
  const busy = unread.find((partition) => (active[partition] ?? -1) > (offsets[partition] ?? -1));
  if (busy)
    return `it reads nothing from ${busy.replace(/^topic\.(.*)\.partition\.(\d+)$/, 'partition $2 of $1')}, although the active side does`;
  return unread.length > 0 && since > until ? 'it has read nothing from some partitions, which may be idle' : undefined;
}

export const lagKey = (next: FlinkJob, most: number): string =>
  `measure-lag:${next.metadata.uid}:${next.status?.job?.id}:${most}`;

/** `last` is what this has given before. A partition counts as idle after `idleMs`. */
export const measureLag = (
  [next, active]: [FlinkJob, FlinkJob | undefined],
  { most, idleMs, last }: { most: number; idleMs: number; last?: Measured },
): Action<Measured> => ({
  key: lagKey(next, most),
  changes: 'nothing',
  every: SECOND,
  async run(ctx) {
    const { clock } = ctx.context;
    let [earlier, first]: [Offsets, Measured['first']] = [{}, last?.first];
    for (let taken = 0; taken < SAMPLES; taken += 1) {
      const [ofNext, ofActive] = await Promise.all([sampleOf(ctx, next), sampleOf(ctx, active)]);
      if (ofActive.flow) first ??= { since: clock.now(), offsets: ofActive.offsets };
      const lag =
        lagOf(ofNext.flow, ofActive.flow, most) ??
        tooMany(distanceOf(ofNext.offsets, earlier), most) ??
        (first && lagInUnread(first, ofNext.offsets, ofActive.offsets, clock.now() - idleMs));
      if (lag) return { lag, first };
      earlier = ofActive.offsets;
    }
    return { first };
  },
});
