/** How a live run is doing, in words. */
import { rootCause } from '../../flink/errors.ts';
import { isProcessing, type JobSummary } from '../../flink/flink.ts';
import type { Report } from '../../kube/conditions.ts';
import type { Run } from '../../ledger/job.ts';
import { MINUTE, SECOND } from '../../runtime/clock.ts';
import { ifPresent } from '../../runtime/observation.ts';
import type { Problem } from '../../runtime/problem.ts';
import { awaitJobManager } from '../hosts/rules.ts';
import { answeringAt, isUp, viewOf } from '../hosts/world.ts';
import { failureOf, pollDelay, progress, ready, type Wait, wait } from '../loop/step.ts';
import { checkpoint } from './actions/commands.ts';
import { makePlan } from './actions/plan.ts';
import { missingFiles } from './actions/verify-files.ts';
import { goalFor, isMove, moveDue } from './goal.ts';
import { hostOfRun, isOnTrial, isStateful, summaryOf, type World } from './world.ts';

/** So many failures, or failed checkpoints, in a row are a pattern. */
export const PATTERN = 3;

function crashLoop({ details: { failures = [], checkpoints }, now }: World, after = 0): Report | undefined {
  const since = Math.max(after, now - 5 * MINUTE, checkpoints?.latest?.at ?? 0);
  const [last, ...earlier] = failures.filter(({ at }) => at > since);
  if (!last || earlier.length + 1 < PATTERN) return undefined;
  return progress('CrashLooping', `The job keeps restarting inside Flink: ${rootCause(last.trace)}`);
}

/** Only the failures after the given time count. */
export const isCrashLooping = (world: World, after: number): boolean => crashLoop(world, after) !== undefined;

function notProcessing(world: World, run: Run, { state, tasks }: JobSummary): Report {
  const [failure] = world.details.failures ?? [];
  if (failure) return progress('JobRestarting', `Flink is restarting the job after: ${rootCause(failure.trace)}`);
  if (state !== 'RUNNING' && state !== 'CREATED') return progress('StartingJob', `Job ${run.id} is ${state}.`);
  if (tasks.waiting === 0) return progress('StartingJob', 'The tasks are deploying and restoring their state.');
  const queue = ifPresent(viewOf(world, run.app).report)?.queue;
  const why = world.crowded.includes(run.app)
    ? `The queue ${queue} has no room for another.`
    : 'YARN has been asked for them.';
  return progress('WaitingForTaskManagers', `The tasks wait for TaskManagers. ${why}`);
}

/** A run is not Ready before it has shown that it can checkpoint, so one is triggered at once. */
function stabilising(world: World, run: Run, address: string): Wait | undefined {
  const isOff = run.checkpoints === 'off';
  if (run.stable || run.batch || (isOff && !isOnTrial(world.ledger, run.revision))) return undefined;
  const { checkpoints } = world.details;
  const failing = checkpoints?.failing ? ` The last one failed: ${checkpoints.failing.cause}` : '';
  const awaited = isOff ? 'a quiet minute' : 'its first checkpoint';
  return {
    report: progress('Stabilising', `The job is running. Waiting for ${awaited}.${failing}`),
    wants: run.checkpoints && !isOff ? [checkpoint({ ...hostOfRun(world, run), address }, run)] : [],
    after: Math.max(pollDelay(world, run.processingSince ?? run.since), 250),
  };
}

/** A stable run has no deadline to meet, and a poll notices its JobManager's return for far less than a pass costs. */
const WHILE_SILENT = MINUTE;

export function health(world: World, run: Run): Wait {
  const host = hostOfRun(world, run);
  const address = answeringAt(world, run.app);
  if (address === undefined || !isUp(world, host))
    return awaitJobManager(world, host, run.stable ? WHILE_SILENT : undefined);
  const running = wait(ready('Running', `Job ${run.id} is running in ${run.app}.`));
  const job = summaryOf(world, run);
  if (!job) return wait(ready('Running', `The program is running in ${run.app}.`));
  const looping = crashLoop(world);
  if (looping) return wait(looping, 5 * SECOND);
  // A batch job has moments between its stages in which no task runs.
  const isWorking = isProcessing(job, run.batch) || (run.batch && job.state === 'RUNNING' && job.tasks.finished > 0);
  if (!isWorking) return wait(notProcessing(world, run, job), Math.max(pollDelay(world, run.since), 250));
  return stabilising(world, run, address) ?? running;
}

function failingCheckpoints({ details: { checkpoints } }: World): Problem | undefined {
  const failing = checkpoints?.failing;
  if (!failing || failing.count < PATTERN) return undefined;
  return { reason: 'CheckpointsFailing', message: `Checkpoints have stopped completing: ${failing.cause}` };
}

/** Why the planned move that the run is due for cannot be planned. */
export function refusalOfMove(world: World, run: Run): Report | undefined {
  const goal = goalFor(world, run.revision, true);
  const failure = isMove(goal) ? failureOf(world, makePlan(world, goal)) : undefined;
  return failure?.state === 'stalled' ? failure : undefined;
}

function failedMove(world: World, run: Run): Problem | undefined {
  const { renewal } = hostOfRun(world, run);
  // The first release kept this with the host.
  const failure = refusalOfMove(world, run)?.message ?? run.postponed?.failure ?? renewal?.failure;
  if (failure === undefined || !(renewal || moveDue(world, run))) return undefined;
  const need = renewal ? 'a new cluster before its launch token ends' : "to move to its session's new cluster";
  return { reason: 'HandoverFailed', message: `The job needs ${need}, and the last try failed. ${failure}` };
}

function weakRecovery(world: World, run: Run): Problem | undefined {
  const isExposed =
    run.checkpoints === 'off' || run.checkpoints === 'not-retained' || (run.checkpointed && !run.checkpointsIn);
  const exposed =
    isExposed &&
    isStateful(world) &&
    'The job keeps no checkpoints that outlive it, so its state would not survive a crash.';
  const adopted =
    run.from === 'missing' &&
    'This run was adopted, so its first upgrade cannot be rolled back to its own jar and settings, only to those of the manifest.';
  const message = [exposed, adopted].filter(Boolean).join(' ');
  return message ? { reason: exposed ? 'NoRecoveryPoint' : 'Adopted', message } : undefined;
}

/** What is wrong with a job that runs all the same. */
export const warningOf = (world: World, run: Run): Problem | undefined =>
  failingCheckpoints(world) ?? missingFiles(world, run) ?? failedMove(world, run) ?? weakRecovery(world, run);
