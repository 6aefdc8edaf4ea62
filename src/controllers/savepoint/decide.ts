import { PAUSED } from '../../api/annotations.ts';
import { rootCause } from '../../flink/errors.ts';
import { isProcessing } from '../../flink/flink.ts';
import { isFinal, type Ledger, type Request } from '../../ledger/savepoint.ts';
import { SECOND } from '../../runtime/clock.ts';
import { digest } from '../../runtime/ids.ts';
import { ifPresent } from '../../runtime/observation.ts';
import type { Reason } from '../../runtime/reason.ts';
import { FINISHED } from '../hosts/finalize.ts';
import { isDeleting, isPaused } from '../hosts/world.ts';
import {
  type Action,
  attemptOf,
  isNote,
  pollDelay,
  progress,
  ready,
  retry,
  RETRY,
  stalled,
  type Step as AnyStep,
  unknown,
  type Wait,
  wait,
} from '../loop/step.ts';
import { dispose, leave, trigger } from './actions.ts';
import type { Sighting, World } from './observe.ts';
import { isToBeDisposed } from './scheduled.ts';
import { awaitRun, type Target, targetOf } from './target.ts';

type Step = AnyStep<Ledger>;

/** Leaves room for the digest within the 255 bytes that HDFS allows a name. */
const LONGEST_NAME = 200;

function intend({ resource: { metadata }, ledger, freshId, now }: World, { savepointDir, ...where }: Target): Step {
  const folder = `${savepointDir}/${metadata.name.slice(0, LONGEST_NAME)}-${digest(metadata.uid)}`;
  return { ledger: { ...ledger, request: { ...where, trigger: freshId, folder, at: now, stage: 'intended' } } };
}

const savepointing = ({ run }: Request): Wait['report'] =>
  progress('Savepointing', `Taking a savepoint of job ${run}.`);

/** For a request that Flink has never reported. Nothing, if its run is in no state to take it. */
function deliver(world: World, request: Request, { listed }: Sighting): Step | undefined {
  if (targetOf(world.job)?.run !== request.run || !listed || !isProcessing(listed.job)) return undefined;
  return retry(world, trigger(world.resource, request, listed.address), savepointing(request), SECOND);
}

/** Follows a request to its end. Nothing, if none is under way. */
function follow(world: World): Step | undefined {
  const { ledger, sighting } = world;
  const { request } = ledger;
  if (!request || isFinal(ledger)) return undefined;
  // Noted in this very pass, so it has yet to be saved and looked for.
  if (sighting?.trigger !== request.trigger) return wait(savepointing(request), 0);
  if (sighting.seen.is === 'unreachable') return wait(unknown(sighting.seen.problem), RETRY);
  const seen = ifPresent(sighting.seen) ?? {};
  const { savepoint } = seen;
  const fail = (reason: Reason, what: string): Step => ({
    ledger: { ...ledger, failure: { reason, message: `${what} To try again, create another FlinkSavepoint.` } },
  });
  if (savepoint?.is === 'written') return { ledger: { ...ledger, path: savepoint.path } };
  if (savepoint?.is === 'failed') {
    return fail(
      'SavepointFailed',
      `The savepoint of job ${request.run} failed: ${rootCause(savepoint.trace).replace(/\.?$/, '.')}`,
    );
  }
  if (request.stage === 'intended') {
    return savepoint
      ? { ledger: { ...ledger, request: { ...request, stage: 'seen' } } }
      : deliver(world, request, seen);
  }
  if (savepoint) return wait(savepointing(request), pollDelay(world, request.at));
  return fail(
    'SavepointLost',
    `Job ${request.run} or its JobManager ended meanwhile, or Flink has forgotten a failure: there is no savepoint in ${request.folder}.`,
  );
}

function take(world: World): Step {
  const { path, failure, request } = world.ledger;
  if (path !== undefined) return wait(ready('Completed', `The savepoint is in ${path}.`));
  if (failure) return wait(stalled(failure));
  const following = follow(world);
  if (following) return following;
  const target = targetOf(world.job);
  if (!target) return awaitRun(world);
  // A request that reached no run passes to the next.
  if (target.run !== request?.run) return intend(world, target);
  return wait(
    progress('WaitingForJob', `Waiting for all tasks of job ${target.run} to run.`),
    pollDelay(world, request.at),
  );
}

const WAY_OUT = 'To delete only the resource, set disposeOnDelete to false.';

function lastly(world: World, action: Action): Wait {
  const outcome = attemptOf(world, action)?.outcome;
  return outcome && 'value' in outcome ? FINISHED : retry(world, action, progress('Deleting', 'Removing the files.'));
}

/** It waits for nothing outside its namespace but its files and its own run, so that the namespace can always go. */
function disposal(world: World, request: Request): Step {
  const { resource, cutOff, neededBy } = world;
  if (cutOff) return lastly(world, leave(resource, request, cutOff.message));
  const following = follow(world);
  if (following) return following;
  if (neededBy.some(({ metadata }) => metadata.namespace !== resource.metadata.namespace))
    return lastly(world, leave(resource, request, 'A FlinkJob in another namespace could still start from them.'));
  if (neededBy.length === 0) return lastly(world, dispose(resource, request));
  const names = neededBy
    .map(({ metadata }) => metadata.name)
    .sort()
    .join(', ');
  const message = `FlinkJob ${names} names this savepoint as its initialSavepointPath, or its last run started from it.`;
  return wait(stalled({ reason: 'InUse', message }), RETRY);
}

function remove(world: World): Step {
  const { request } = world.ledger;
  if (!request || !world.resource.spec.disposeOnDelete) return FINISHED;
  if (!isToBeDisposed(world.resource))
    return lastly(world, leave(world.resource, request, 'A schedule had set disposeOnDelete, and not a person.'));
  const step = disposal(world, request);
  if (isNote(step) || step.report.state === 'progressing') return step;
  return { ...step, report: { ...step.report, message: `${step.report.message} ${WAY_OUT}` } };
}

/** Pure: no I/O, no clock, no randomness. */
export function decide(world: World): Step {
  const step = isDeleting(world) ? remove(world) : take(world);
  const isHeld = isPaused(world) && !isNote(step) && step.wants.length > 0;
  return isHeld ? wait(progress('Paused', `Nothing is done until the annotation ${PAUSED} is removed.`)) : step;
}
