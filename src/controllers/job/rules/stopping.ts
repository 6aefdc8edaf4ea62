/** Ends the live run when the goal is something else, in the way that keeps its state. */
import { millisOf } from '../../../api/fields.ts';
import { isProcessing, type JobSummary } from '../../../flink/flink.ts';
import type { Host } from '../../../ledger/host.ts';
import { type Run, withRun } from '../../../ledger/job.ts';
import { MINUTE, SECOND } from '../../../runtime/clock.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import { awaitJobManager } from '../../hosts/rules.ts';
import { isDeleting, isUp, viewOf } from '../../hosts/world.ts';
import { alongside, pollDelay, progress, retry, RETRY, stalled, wait } from '../../loop/step.ts';
import { stop } from '../actions/commands.ts';
import { cancelling } from '../cancel.ts';
import type { Goal } from '../goal.ts';
import { health, isCrashLooping } from '../health.ts';
import { isRedeploy } from '../restore-point.ts';
import type { Stopping } from '../state.ts';
import { hostOfRun, isStateful, type Step, summaryOf, type World } from '../world.ts';

function needsSavepoint(world: World, goal: Goal, run: Run): boolean {
  const { spec } = world.resource;
  if (run.batch) return false;
  if (isDeleting(world)) return spec.deletionPolicy ? spec.deletionPolicy === 'savepoint' : isStateful(world);
  if (!isStateful(world) || (goal.run && isRedeploy(world.ledger, goal.revision))) return false;
  const checkpointWillDo =
    run.checkpointed && run.checkpoints === 'retained' && world.ledger.plan?.sameRuntime !== false;
  return spec.job.upgradeMode === 'savepoint' || world.maintenance === 'suspend' || !checkpointWillDo;
}

const wayOut = (world: World): string =>
  isDeleting(world)
    ? 'To delete the job without a savepoint, set deletionPolicy to cancel.'
    : 'To stop it at its newest checkpoint instead, set job.upgradeMode to last-state.';

function following(world: World, run: Run, host: Host, request: NonNullable<Run['stop']>): Step {
  const doing = progress('Savepointing', `Stopping job ${run.id} with a savepoint.`);
  const address = ifPresent(viewOf(world, host.app).jobManager)?.address ?? '';
  const action = stop({ ...host, address }, run, request);
  if (world.attempts.get(action.key)?.running) return wait(doing);
  const savepoint = world.details.stop?.trigger === request.trigger ? world.details.stop.savepoint : undefined;
  if (savepoint?.is !== 'present') return retry(world, action, doing, SECOND);
  return wait(doing, savepoint.value.is === 'written' ? 10 : pollDelay(world, request.at));
}

const RETRY_SAVEPOINT = MINUTE;

/** Flink restarts a job after a stop that failed, which says nothing about the job's health. */
const AFTERMATH = 30 * SECOND;

function isFailing(world: World, { stop }: Run, job: JobSummary): boolean {
  const isRecovering = stop?.failure !== undefined && world.now < stop.at + AFTERMATH;
  return isCrashLooping(world) || (!isProcessing(job) && !isRecovering);
}

/** A savepoint that fails leaves the job running. The stop is tried again after a while. */
function afterFailure(world: World, { stop }: Run): Step | undefined {
  if (!stop?.failure || world.now >= stop.at + RETRY_SAVEPOINT) return undefined;
  const { reason, message } = stop.failure;
  return wait(stalled({ reason, message: `${message} The job runs on. ${wayOut(world)}` }), RETRY);
}

/** Until its first checkpoint a run can still be rolled back, so an edit lets it get that far. */
function untilStable(world: World, run: Run): Step | undefined {
  const left = run.since + millisOf(world.resource.spec.upgrade.stableTimeout) - world.now;
  if (run.stable || run.checkpoints === 'off' || left <= 0) return undefined;
  const waiting = wait(progress('Stabilising', 'The edit waits for the first checkpoint of the current run.'), left);
  return alongside(waiting, health(world, run));
}

function savepointing(world: World, goal: Goal, run: Run): Step {
  const { ledger, now, resource } = world;
  const host = hostOfRun(world, run);
  const job = summaryOf(world, run);
  if (!job) {
    const { report, after } = isUp(world, host)
      ? wait(progress('Stopping', `Looking for job ${run.id}.`), SECOND)
      : awaitJobManager(world, host);
    return wait({ ...report, message: `${report.message} ${wayOut(world)}` }, after);
  }
  if (run.stage === 'stopping' && run.stop) return following(world, run, host, run.stop);

  // A job that is not working cannot take a savepoint, and must not keep its own fix out. A deletion can wait.
  if (isFailing(world, run, job) && !(isDeleting(world) && run.checkpointed)) return cancelling(world, run);
  const waiting = afterFailure(world, run) ?? (goal.run ? untilStable(world, run) : undefined);
  if (waiting) return waiting;
  const format = ledger.plan?.sameRuntime === false ? 'canonical' : resource.spec.savepoints.formatType;
  return { ledger: withRun(ledger, run, { stage: 'stopping', stop: { trigger: world.freshId, format, at: now } }) };
}

export function stopRun(world: World, { goal, run }: Stopping): Step {
  const isCancelled = run.cancelledAt !== undefined || run.stage === 'intended' || !needsSavepoint(world, goal, run);
  return isCancelled ? cancelling(world, run) : savepointing(world, goal, run);
}
