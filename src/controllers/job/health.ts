/** Whether a run works. Rules and the status ask here, and rollouts and blue/green jobs read the answer in the status. */
import type { Health } from '../../api/flink-job.ts';
import { rootCause } from '../../flink/errors.ts';
import { isProcessing } from '../../flink/flink.ts';
import { PATTERN } from '../../ledger/incident.ts';
import { liveRun, type Run } from '../../ledger/job/model.ts';
import { MINUTE, SECOND } from '../../runtime/clock.ts';
import { countOf, recentFailures } from './incidents.ts';
import { hostOfRun, isMultiPart, jobsOn, onOurClock, tellingJobOf, type World } from './world.ts';

/** Flink restarts a job after a stop that failed, which says nothing about the job's health. */
export const isAftermath = ({ stop }: Run, at: number): boolean => stop !== undefined && at < stop.at + 30 * SECOND;

/** The times of the last five minutes' failures, newest first. */
const failureTimes = (world: World, run: Run): number[] =>
  (world.details.failures ?? [])
    .map(({ at }) => onOurClock(world, at))
    .filter((at) => at > world.now - 5 * MINUTE && !isAftermath(run, at));

/** The job gets no checkpoint between its failures. While Flink does not say, it may have got one. */
function isCrashLooping(world: World, run: Run): boolean {
  const { checkpoints } = world.details;
  if (!checkpoints && run.checkpoints !== 'off') return false;
  const since = onOurClock(world, checkpoints?.latest?.at ?? 0);
  return failureTimes(world, run).filter((at) => at > since).length >= PATTERN;
}

/** A job that keeps failing is not taken to work again for so long, or its status would change every few seconds. */
const SETTLING = 20 * SECOND;

export function healthOf(world: World, run: Run): Health {
  if (!jobsOn(world, run.app)) return hostOfRun(world, run).address === undefined ? 'starting' : 'unknown';
  const job = tellingJobOf(world, run);
  if (!job) return isMultiPart(world.ledger, run) ? 'working' : 'starting';
  if (isCrashLooping(world, run)) return 'crashLooping';
  if (run.hang) return 'stuck';
  const failures = failureTimes(world, run);
  if (failures.length >= PATTERN && world.now < (failures[0] ?? 0) + SETTLING) return 'restarting';
  // A batch job has moments between its stages in which no task runs.
  if (isProcessing(job, run.batch) || (run.batch && job.state === 'RUNNING' && job.tasks.finished > 0))
    return 'working';
  return run.processingSince === undefined && failures.length === 0 ? 'starting' : 'restarting';
}

export function liveRunWorks(world: World): boolean {
  const run = liveRun(world.ledger);
  return run !== undefined && healthOf(world, run) === 'working';
}

/** Why the run failed last, in words that change no more often than its failures are noted. */
export function lastFailure(world: World, run: Run): string | undefined {
  const [newest] = world.details.failures ?? [];
  const [noted, ...earlier] = recentFailures(world.ledger, world.now).filter(({ job }) => job === run.id);
  const isCurrent =
    noted && ((run.failures?.lastAt ?? 0) >= (newest?.at ?? 0) || countOf([noted, ...earlier]) >= PATTERN);
  return isCurrent ? noted.message : newest && rootCause(newest.trace);
}
