/** The stop of `last-state`. The job works until it is cancelled, so the wait for the checkpoint is no part of the pause. */
import { allowToCommit, untilCommitted } from '../../../flink/commits.ts';
import type { Flink, JobId } from '../../../flink/flink.ts';
import type { Run } from '../../../ledger/job/model.ts';
import { type Clock, MINUTE, SECOND, sleep } from '../../../runtime/clock.ts';
import type { Action } from '../../loop/step.ts';
import { flinkOf } from './commands.ts';
import type { Reachable } from './jars.ts';

const ALLOWED_SECONDS = 20;
/** What is read while a checkpoint is written is repeated. After a slower one than this, the next has less to upload. */
const QUICK = SECOND;
const MOST_ROUNDS = 3;
const TO_COMMIT = MINUTE;

/** Gives the cause, if it has not completed in time. */
async function checkpoint(clock: Clock, flink: Flink, job: JobId): Promise<string | undefined> {
  const [trigger, since] = [await flink.triggerCheckpoint(job), clock.now()];
  do {
    if (clock.now() >= since + ALLOWED_SECONDS * SECOND) return `It did not complete within ${ALLOWED_SECONDS} s.`;
    await sleep(clock, clock.now() < since + 2 * QUICK ? 25 : 200);
  } while (await flink.isCheckpointing(job, trigger));
  return flink.checkpointFailure(job, trigger);
}

/** Without a checkpoint, it gives the cause and cancels nothing. */
export const cancelAtCheckpoint = (
  host: Reachable,
  { id }: Run,
  hasSuccessor: boolean,
): Action<{ cause: string } | undefined> => ({
  key: `cancel-at-checkpoint:${id}`,
  changes: 'ends',
  async run(ctx) {
    const [flink, { clock }] = [await flinkOf(ctx, host), ctx.context];
    for (let round = 1; round <= MOST_ROUNDS; round += 1) {
      const since = clock.now();
      const cause = await checkpoint(clock, flink, id);
      if (cause !== undefined) return { cause };
      if (clock.now() <= since + QUICK) break;
    }
    if (!hasSuccessor) {
      await allowToCommit(clock, flink, id);
      await untilCommitted(clock, flink, id, clock.now() + TO_COMMIT);
    }
    await flink.cancel(id);
    return undefined;
  },
});
