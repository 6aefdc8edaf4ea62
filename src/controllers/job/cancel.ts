import { millisOf } from '../../api/fields.ts';
import { JOB_CACHE_TIME } from '../../flink/flink.ts';
import type { Report } from '../../kube/conditions.ts';
import type { Host } from '../../ledger/host.ts';
import { PATTERN } from '../../ledger/incident.ts';
import { isStopping, type Run, type RunAt, withStage } from '../../ledger/job/model.ts';
import { MINUTE, SECOND } from '../../runtime/clock.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { awaitJobManager, released } from '../hosts/rules.ts';
import { viewOf } from '../hosts/world.ts';
import { alongside, attemptOf, deadline, pollDelay, progress, retry, wait } from '../loop/step.ts';
import { cancel } from './actions/commands.ts';
import { cancelAtCheckpoint, notFresh } from './actions/fresh-checkpoint.ts';
import type { Reachable } from './actions/jars.ts';
import { blockSession } from './blocked-session.ts';
import { isSuspended } from './goal.ts';
import { liveRunWorks } from './health.ts';
import { withIncident } from './incidents.ts';
import { isStateful, stableTimeoutOf } from './policy.ts';
import { carriesState } from './restore-point.ts';
import { hostOfRun, type Step, summaryOf, type World } from './world.ts';

export const keepsCheckpoints = ({ checkpoints, checkpointsIn }: Run): boolean =>
  checkpoints === 'retained' && checkpointsIn !== undefined;

/** Whether it is known that a cancellation would take no state with it. */
export function survivesCancel({ details }: World, run: Run): boolean {
  if (run.checkpointed) return keepsCheckpoints(run);
  // The snapshot that it has claimed would go as if it were its own.
  if (run.claims && run.checkpoints !== undefined) return run.checkpoints === 'retained';
  const isKnownToHaveNone =
    details.checkpoints !== undefined || (run.processingSince === undefined && run.from !== 'missing');
  return run.checkpoints === 'retained' || run.checkpoints === 'off' || isKnownToHaveNone;
}

/** A run is never given up if its checkpoints would go with it. */
export function mayGiveUp(world: World, run: Run): boolean {
  const hasState = (run.checkpointed || run.claims) && isStateful(world, run.revision);
  return !isStopping(run) && (!hasState || survivesCancel(world, run));
}

/** After this, a cancellation that the JobManager has not carried out is left to YARN. */
const CANCEL_TIMEOUT = 30 * SECOND;

/** Whether the next run's host is up, and that run will restore this one's state as it is. */
function followsAtOnce(world: World, run: Run): boolean {
  const { plan } = world.ledger;
  if (!plan || run.verdict || isSuspended(world)) return false;
  return plan.path !== 'stop-first' && !plan.copiesState && carriesState(world, plan.revision);
}

/** A periodic checkpoint may have completed just now, and some later run may resume from it. */
const commitsFirst = (world: World, run: Run): boolean =>
  run.stateful === true && run.checkpointed === true && liveRunWorks(world) && !followsAtOnce(world, run);

/**
 * The next run needs this one's result, which Flink gives only when its cached answers have expired. Nothing asks for
 * them once a run is stopping, so a job that works can go on for that time, which would otherwise be part of the pause.
 */
function untilCacheExpires(world: World, run: Run, since: number): Step | undefined {
  const { plan } = world.ledger;
  const isUpgrade =
    plan && !run.verdict && !isSuspended(world) && (run.checkpointsFirst || !isStateful(world, plan.revision));
  const left = since + JOB_CACHE_TIME - world.now;
  if (!isUpgrade || left <= 0 || !liveRunWorks(world)) return undefined;
  return wait(progress('Stopping', `Job ${run.id} is about to be cancelled.`), left);
}

/** A checkpoint that fails by itself is tried again. One that has used up its time is not. */
const RETRIES_WITHIN = MINUTE;

/** A job that works goes on until it has its checkpoint. If it gets none, the history is told why, and a plain cancellation follows. */
function afterCheckpoint(world: World, run: Run, host: Reachable, since: number): Step {
  const { ledger, now } = world;
  const allowed = Math.max(millisOf(stableTimeoutOf(world, ledger.plan?.revision ?? run.revision)), RETRIES_WITHIN);
  const action = cancelAtCheckpoint(host, run, { followsAtOnce: followsAtOnce(world, run), allowed });
  const { outcome, running, tries = 0 } = attemptOf(world, action) ?? {};
  const incident = outcome && ('value' in outcome ? outcome.value : notFresh(outcome.failure.message));
  const mayRetry =
    incident?.reason === 'CheckpointNotFresh' &&
    tries < Math.min(PATTERN, run.tolerates ?? PATTERN) &&
    now < since + RETRIES_WITHIN;
  const doing = progress('Stopping', `Taking a last checkpoint of job ${run.id}, to cancel it then.`);
  if (!outcome || running || (mayRetry && liveRunWorks(world)))
    return { ...wait(doing, pollDelay(world, since)), wants: [action] };
  const noted = incident ? withIncident(ledger, run, now, incident) : ledger;
  return { ledger: withStage(noted, run, { stage: 'cancelling', cancelledAt: now }), used: action.key };
}

/** Flink ends a task that ignores its cancellation, with its TaskManager. It has no such timeout for a job that is still being initialised. */
function isPastCancelling(world: World, run: RunAt<'cancelling'>, { graceMs }: Host): boolean {
  const job = summaryOf(world, run);
  const allowed = job?.tasks.total === 0 ? CANCEL_TIMEOUT : graceMs + CANCEL_TIMEOUT;
  return job !== undefined && world.now >= deadline(world, run.cancelledAt, allowed);
}

/** Ends a run without a savepoint. With `checkpointsFirst`, it does so the moment that a fresh checkpoint completes. */
export function cancelling(world: World, run: Run, checkpointsFirst?: true): Step {
  const { ledger, now } = world;
  const host = hostOfRun(world, run);
  if (run.stage !== 'cancelling')
    return { ledger: withStage(ledger, run, { stage: 'cancelling', cancelledAt: now, checkpointsFirst }) };
  const waiting = untilCacheExpires(world, run, run.cancelledAt);
  if (waiting) return waiting;
  const address = ifPresent(viewOf(world, host.app).jobManager)?.address;
  // A JobManager that stays silent is taken over, if it has a lease.
  const addressToTry = address ?? (host.lease && host.address);
  if (run.checkpointsFirst && addressToTry !== undefined)
    return afterCheckpoint(world, run, { ...host, address: addressToTry }, run.cancelledAt);
  const hasNoJob = host.address === undefined || (address !== undefined && !summaryOf(world, run));
  if (host.owned && (hasNoJob || now >= deadline(world, run.cancelledAt, CANCEL_TIMEOUT)))
    return { ledger: released(world, host) };
  const doing = progress('Stopping', `Cancelling job ${run.id}. ${run.verdict?.cause.message ?? ''}`.trim());
  if (address === undefined) return awaitJobManager(world, host);
  return askToCancel(world, run, { ...host, address }, doing);
}

function askToCancel(world: World, run: RunAt<'cancelling'>, host: Reachable, doing: Report): Step {
  const action = cancel(host, run, commitsFirst(world, run));
  if (!host.owned && (run.blocksSession || isPastCancelling(world, run, host)))
    return alongside(blockSession(world, run, `Flink cannot cancel job ${run.id}.`), retry(world, action, doing));
  // Flink answers only once the job has been initialised, which is no outage of its JobManager.
  if (summaryOf(world, run)?.tasks.total === 0) return { ...wait(doing, SECOND), wants: [action] };
  return retry(world, action, doing, pollDelay(world, run.cancelledAt));
}
