/** The stop of `last-state`. The job works until it is cancelled, so the wait for the checkpoint is no part of the pause. */
import { allowToCommit, untilCommitted } from '../../../flink/commits.ts';
import type { Flink, JobId } from '../../../flink/flink.ts';
import type { Run } from '../../../ledger/job/model.ts';
import { type Clock, SECOND, sleep } from '../../../runtime/clock.ts';
import type { Problem } from '../../../runtime/problem.ts';
import type { Action, ActionContext } from '../../loop/step.ts';
import { flinkOf } from './commands.ts';
import type { Reachable } from './jars.ts';

/** What is read while a checkpoint is written is repeated. After a slower one than this, the next has less to upload. */
const QUICK = SECOND;
const MOST_ROUNDS = 3;
const TO_COMMIT = 40 * SECOND;

const BETWEEN_MEASUREMENTS = 10 * SECOND;

/** Gives the cause, if it has failed, or if no further subtask has done its part for the time that is allowed. */
async function checkpoint(
  { context: { clock }, unwanted }: ActionContext,
  flink: Flink,
  job: JobId,
  allowed: number,
): Promise<string | undefined> {
  const [trigger, since] = [await flink.triggerCheckpoint(job), clock.now()];
  let [acknowledged, advancedAt, measuredAt] = [0, since, since];
  do {
    if (unwanted?.aborted) return 'It is no longer needed.';
    if (clock.now() >= measuredAt + BETWEEN_MEASUREMENTS) {
      const now = (await flink.checkpoints(job))?.acknowledged ?? 0;
      measuredAt = clock.now();
      if (now > acknowledged) advancedAt = measuredAt;
      acknowledged = now;
    }
    if (clock.now() >= advancedAt + allowed) return `It got no further for ${allowed / SECOND} s.`;
    await sleep(clock, clock.now() < since + 2 * QUICK ? 25 : 200);
  } while (await flink.isCheckpointing(job, trigger));
  return flink.checkpointFailure(job, trigger);
}

/** False only if the job's sinks tell of their commits, and have not been seen to finish them. */
async function letCommit(clock: Clock, flink: Flink, job: JobId): Promise<boolean> {
  // This fills Flink's cache of the job. Asked first, that has expired when the run's result is needed.
  const tells = (await flink.commits(job)) !== undefined;
  await allowToCommit(clock, flink, job);
  return !tells || untilCommitted(clock, flink, job, clock.now() + TO_COMMIT);
}

const UNCONFIRMED: Problem = {
  reason: 'CommitUnconfirmed',
  message:
    "The job is cancelled although its sinks were not seen to commit its newest checkpoint. The next run commits that. It must start before the transactions expire, which in Kafka is after the sink's transaction.timeout.ms.",
};

/** Nothing is lost without a fresh checkpoint, but more records are repeated. */
export const notFresh = (cause: string): Problem => ({
  reason: 'CheckpointNotFresh',
  message: `No fresh checkpoint could be had, so the job resumes from its newest one and repeats the records since. ${cause}`,
});

/**
 * Cancels the job at a fresh checkpoint, or else cancels nothing and gives the incident. A run that follows at once
 * commits that checkpoint's transactions as it restores. A later one could find them expired, so the sinks commit first.
 */
export const cancelAtCheckpoint = (
  host: Reachable,
  { id }: Run,
  { followsAtOnce, allowed }: { followsAtOnce: boolean; allowed: number },
): Action<Problem | undefined> => ({
  key: `cancel-at-checkpoint:${id}`,
  changes: 'ends',
  every: 5 * SECOND,
  async run(ctx) {
    const [flink, { clock }] = [await flinkOf(ctx, host), ctx.context];
    for (let round = 1, last = Number.POSITIVE_INFINITY; round <= MOST_ROUNDS; round += 1) {
      const since = clock.now();
      const cause = await checkpoint(ctx, flink, id, allowed);
      if (cause !== undefined) return notFresh(cause);
      const took = clock.now() - since;
      // One that is no quicker than the last shows that the next would not be either.
      if (took <= QUICK || took > 0.8 * last) break;
      last = took;
    }
    if (!followsAtOnce && !(await letCommit(clock, flink, id))) return UNCONFIRMED;
    await flink.cancel(id);
    return undefined;
  },
});
