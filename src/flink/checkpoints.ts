import type { Checkpoints } from './flink.ts';
import * as replies from './replies.ts';
import type { Rest } from './rest.ts';

/** Fewer are usual while a job starts. */
const SUSPICIOUS = 3;

const NOT_STARTED =
  'Flink starts none. One cause is a task that has finished while execution.checkpointing.checkpoints-after-tasks-finish.enabled is false.';

/** A checkpoint that Flink cannot even start is counted and not listed, so it shows only as a gap after the latest. */
export async function readCheckpoints(rest: Rest, jobPath: string): Promise<Checkpoints | undefined> {
  const reply = await rest.find(`${jobPath}/checkpoints`, replies.checkpoints);
  if (!reply) return undefined;
  const { failedEver, ...checkpoints } = reply;
  if (failedEver < SUSPICIOUS || checkpoints.failing || checkpoints.inProgress > 0) return checkpoints;
  const [pace, job] = await Promise.all([
    rest.find(`${jobPath}/checkpoints/config`, replies.checkpointPace),
    rest.find(jobPath, replies.deployment),
  ]);
  if (!pace || job?.state !== 'RUNNING' || !job.now || job.tasksSince === undefined) return checkpoints;
  const since = Math.max(checkpoints.latest?.at ?? 0, job.timestamps?.RUNNING ?? 0, job.tasksSince);
  const count = Math.min(Math.floor((job.now - since) / pace), failedEver);
  return count >= SUSPICIOUS ? { ...checkpoints, failing: { count, cause: NOT_STARTED } } : checkpoints;
}
