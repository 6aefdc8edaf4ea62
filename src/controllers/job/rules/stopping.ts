/** Ends the live run when the goal is something else, in the way that keeps its state. */
import { millisOf } from '../../../api/fields.ts';
import type { JobSummary } from '../../../flink/flink.ts';
import { type Run, type RunAt, withStage } from '../../../ledger/job/model.ts';
import type { Policy } from '../../../ledger/revision.ts';
import { MiB } from '../../../runtime/bytes.ts';
import { backoff, MINUTE, SECOND } from '../../../runtime/clock.ts';
import type { Problem } from '../../../runtime/problem.ts';
import { isGranted } from '../../hosts/lease.ts';
import { awaitJobManager } from '../../hosts/rules.ts';
import { answeringAt, isDeleting, isUp } from '../../hosts/world.ts';
import { alongside, deadline, pollDelay, progress, retry, RETRY, stalled, wait } from '../../loop/step.ts';
import { stop } from '../actions/commands.ts';
import { notFresh } from '../actions/fresh-checkpoint.ts';
import type { Reachable } from '../actions/jars.ts';
import { cancelling, keepsCheckpoints, survivesCancel } from '../cancel.ts';
import { failPlan } from '../failure.ts';
import { type Goal, isMove, wantedRevision } from '../goal.ts';
import { healthOf, liveRunWorks } from '../health.ts';
import { withIncident } from '../incidents.ts';
import { policyOf, stableTimeoutOf } from '../policy.ts';
import { carriesState, dropsState } from '../restore-point.ts';
import { reportOnRun } from '../run-report.ts';
import type { In } from '../state.ts';
import { lookForLoss, untilLostTaskManagerStops } from '../stray-task-managers.ts';
import { hostOfRun, onOurClock, type Step, summaryOf, type World } from '../world.ts';

/** A stop for an edit goes by that edit's policy, and any other by the run's own. */
const revisionAfter = (goal: Goal, run: Run): string => wantedRevision(goal) ?? run.revision;

/** A job that restarts inside Flink gets so long to come back, which covers the loss of a TaskManager. */
const RESTART_TIME = 2 * MINUTE;

function mayWorkSoon(world: World, run: Run): boolean {
  const hasWorked = run.stage === 'live' && run.processingSince !== undefined;
  const isInTime = world.now < deadline(world, run.downSince ?? world.now, RESTART_TIME);
  const health = healthOf(world, run);
  // A silent JobManager with a lease either answers again or is taken over.
  return hasWorked && (health === 'unknown' ? isGranted(hostOfRun(world, run)) : isInTime && health === 'restarting');
}

/** How long state that is being dropped gets for its savepoint. */
const DROP_TIME = 2 * MINUTE;

/** State that is dropped is kept as well as can be. But dropping it is also the way out for a job that cannot be stopped. */
function givesSavepointUp(world: World, run: Run, { stateful }: Policy): boolean {
  const isHopeless =
    run.stage === 'savepointing'
      ? world.now >= deadline(world, run.stop.at, DROP_TIME)
      : run.stop?.failure !== undefined || healthOf(world, run) !== 'working';
  return isHopeless && (survivesCancel(world, run) || (!stateful && !mayWorkSoon(world, run)));
}

/** A run that has had no checkpoint in so long would have no savepoint either, as under back pressure. */
const FIRST_CHECKPOINT = 30 * SECOND;

const cannotCheckpoint = (world: World, { processingSince, checkpointed }: Run): boolean =>
  !checkpointed && processingSince !== undefined && world.now >= deadline(world, processingSince, FIRST_CHECKPOINT);

const planNeedsSavepoint = ({ ledger: { plan } }: World): boolean =>
  plan !== undefined && (!plan.sameRuntime || plan.needsSavepoint === true);

function needsSavepoint(world: World, goal: Goal, run: Run): boolean {
  const revision = revisionAfter(goal, run);
  const [policy, { deletionPolicy, job }] = [policyOf(world, revision), world.resource.spec];
  if (run.batch || run.stage === 'intended' || run.stage === 'cancelling') return false;
  if (isDeleting(world)) return deletionPolicy ? deletionPolicy === 'savepoint' : policy.stateful;
  // A suspension is not checked, so it can only ask for a stop that loses no state.
  const upgradeMode = !goal.run && job.upgradeMode === 'last-state' ? job.upgradeMode : policy.upgradeMode;
  const wantsOne =
    upgradeMode === 'savepoint' || !(run.checkpointed || cannotCheckpoint(world, run)) || !keepsCheckpoints(run);
  if (goal.run && dropsState(world, revision)) return wantsOne && !givesSavepointUp(world, run, policy);
  const isMaintenance = world.maintenance === 'suspend' || world.isSuspending(hostOfRun(world, run).cluster);
  return carriesState(world, revision) && (wantsOne || isMaintenance || planNeedsSavepoint(world));
}

function wayOut(world: World): string {
  if (isDeleting(world)) return 'To delete the job without a savepoint, set deletionPolicy to cancel.';
  return world.resource.spec.job.upgradeMode === 'last-state'
    ? 'A checkpoint will not do for this stop.'
    : 'To stop it at its newest checkpoint instead, set job.upgradeMode to last-state.';
}

/** A savepoint waits behind all the records that are on their way, which under back pressure can take minutes. */
function progressOf(world: World, since: number): string {
  const { subtasks, done, bytes = 0 } = world.details.checkpoints?.savepointing ?? {};
  const got = subtasks ? `${done} of ${subtasks} subtasks are done, with ${(bytes / MiB).toFixed(1)} MiB.` : '';
  return world.now < since + MINUTE ? got : `${got} It is slow, as under back pressure. ${wayOut(world)}`.trim();
}

/** How long the tasks get to close once their savepoint is written. Each one that does gives the others that time again. */
const TO_CLOSE = MINUTE;

/** A cancellation loses nothing then: the next run starts from the savepoint. */
function hangsAsItCloses(world: World, { changedAt = 0 }: JobSummary): boolean {
  const { stoppedAt } = world.details.checkpoints ?? {};
  return (
    stoppedAt !== undefined && world.now >= deadline(world, onOurClock(world, Math.max(stoppedAt, changedAt)), TO_CLOSE)
  );
}

function following(world: World, run: RunAt<'savepointing'>, host: Reachable, job: JobSummary): Step {
  const request = run.stop;
  const doing = progress(
    'Savepointing',
    `Stopping job ${run.id} with a savepoint. ${progressOf(world, request.at)}`.trim(),
  );
  const action = stop(host, run, job);
  if (world.attempts.get(action.key)?.running) return wait(doing);
  const savepoint = world.details.stop?.trigger === request.trigger ? world.details.stop.savepoint : undefined;
  if (savepoint?.is !== 'present') {
    const sending = { ...retry(world, action, doing, SECOND), held: [lookForLoss(host, job)] };
    return untilLostTaskManagerStops(world, run, host, job) ?? sending;
  }
  return { ...wait(doing, savepoint.value.is === 'written' ? 10 : pollDelay(world, request.at)), held: [action] };
}

/** A job that does not work cannot take a savepoint. It is waited for, but must not keep its own fix out for ever. */
function withoutSavepoint(world: World, goal: Goal, run: Run): Step | undefined {
  const { ledger, now } = world;
  const { report } = reportOnRun(world, run);
  const health = healthOf(world, run);
  if (run.stage === 'live' && run.processingSince !== undefined && health !== 'crashLooping' && health !== 'stuck') {
    if (run.downSince === undefined) return { ledger: { ...ledger, run: { ...run, downSince: now } } };
    const message = `Waiting for job ${run.id} to work again, so that it can stop with a savepoint. ${report.message}`;
    if (now < deadline(world, run.downSince, RESTART_TIME)) return wait(progress('JobRestarting', message), SECOND);
  }
  // A deletion can wait for a moment in which the job works. One that hangs has none.
  if (isDeleting(world) && run.checkpointed && health !== 'stuck') return undefined;
  const wouldLeaveCheckpoint = run.checkpointed || (typeof run.from === 'object' && run.from.kind !== 'savepoint');
  if (ledger.plan?.copiesState && wouldLeaveCheckpoint) {
    const message = `Job ${run.id} cannot take the savepoint that its move to YarnCluster ${ledger.plan.host.cluster} needs. Mend it on its old cluster first. ${report.message}`;
    return wait(stalled({ reason: 'StateUnreachable', message }), RETRY);
  }
  if (survivesCancel(world, run)) return cancelling(world, run);
  const cannot = `Job ${run.id} cannot take a savepoint, and a cancellation would delete its checkpoints.`;
  const problem = (rest: string): Problem => ({ reason: 'NoRecoveryPoint', message: `${cannot} ${rest}` });
  if (goal.run && goal.cause === 'rollout') return { ledger: failPlan(world, ledger, goal, problem(report.message)) };
  const way = isDeleting(world) ? wayOut(world) : 'To stop it without its state, set job.upgradeMode to stateless.';
  return wait(stalled(problem(`${way} ${report.message}`)), RETRY);
}

/**
 * A savepoint that fails leaves the job running: `record.ts` has noted the failure, and that the run is live again.
 * The stop is tried again, less and less often, since each try may restart the job.
 */
function afterFailure(world: World, goal: Goal, { stop }: Run): Step | undefined {
  if (!stop?.failure || world.now >= stop.at + backoff(stop.tries ?? 1, MINUTE, 10 * MINUTE)) return undefined;
  if (goal.run && isMove(goal)) return { ledger: failPlan(world, world.ledger, goal, stop.failure) };
  const { reason, message } = stop.failure;
  return wait(stalled({ reason, message: `${message} The job runs on. ${wayOut(world)}` }), RETRY);
}

/** Until its first checkpoint a run can still be rolled back, so an edit lets it get that far. */
function untilStable(world: World, run: Run): Step | undefined {
  const left = run.since + millisOf(stableTimeoutOf(world, run.revision)) - world.now;
  if (run.stable || run.checkpointed || run.checkpoints === 'off' || left <= 0) return undefined;
  const waiting = wait(progress('Stabilising', 'The edit waits for the first checkpoint of the current run.'), left);
  return alongside(waiting, reportOnRun(world, run));
}

function untilListed(world: World, run: Run): Step {
  const host = hostOfRun(world, run);
  const { report, after } = isUp(world, host)
    ? wait(progress('Stopping', `Looking for job ${run.id}.`), SECOND)
    : awaitJobManager(world, host);
  return wait({ ...report, message: `${report.message} ${wayOut(world)}` }, after);
}

function savepointing(world: World, goal: Goal, run: Run): Step {
  const { ledger, now } = world;
  const job = summaryOf(world, run);
  if (!job) return untilListed(world, run);
  const host = { ...hostOfRun(world, run), address: answeringAt(world, run.app) ?? '' };
  if (hangsAsItCloses(world, job)) return cancelling(world, run);
  const isStuck = healthOf(world, run) === 'stuck';
  if (run.stage === 'savepointing')
    return (isStuck ? withoutSavepoint(world, goal, run) : undefined) ?? following(world, run, host, job);

  const revision = revisionAfter(goal, run);
  const works = healthOf(world, run) === 'working';
  if (works && run.downSince !== undefined) return { ledger: { ...ledger, run: { ...run, downSince: undefined } } };
  const waiting =
    (works ? undefined : withoutSavepoint(world, goal, run)) ??
    afterFailure(world, goal, run) ??
    (goal.run && carriesState(world, revision) ? untilStable(world, run) : undefined) ??
    untilLostTaskManagerStops(world, run, host, job);
  if (waiting) return waiting;
  const format = ledger.plan?.sameRuntime === false ? 'canonical' : policyOf(world, revision).savepoints.formatType;
  const tries = run.stop && (run.stop.tries ?? 1) + 1;
  return {
    ledger: withStage(ledger, run, { stage: 'savepointing', stop: { trigger: world.freshId, format, at: now, tries } }),
  };
}

/** The run's last checkpoint is resumed from, or kept. A stop that somebody has given up waiting for is not held up again. */
function needsCheckpoint(world: World, goal: Goal, run: Run): boolean {
  const revision = revisionAfter(goal, run);
  const isUsed = carriesState(world, revision) || (goal.run && dropsState(world, revision));
  return isUsed && !isDeleting(world) && run.stage === 'live';
}

export function stopRun(world: World, { goal, run }: In<'Stopping'>): Step {
  if (needsSavepoint(world, goal, run)) return savepointing(world, goal, run);
  if (!needsCheckpoint(world, goal, run)) return cancelling(world, run);
  if (!cannotCheckpoint(world, run))
    return cancelling(world, run, (keepsCheckpoints(run) && liveRunWorks(world)) || undefined);
  if (dropsState(world, revisionAfter(goal, run))) return cancelling(world, run);
  const ledger = withIncident(world.ledger, run, world.now, notFresh('It has completed none since its start.'));
  return cancelling({ ...world, ledger }, run);
}
