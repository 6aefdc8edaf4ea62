/** What is left to say, and to tidy, once the goal is reached or cannot be. */
import { SECOND } from '../../../runtime/clock.ts';
import { finalize } from '../../hosts/finalize.ts';
import { isDeleting } from '../../hosts/world.ts';
import { type Action, alongside, ask, retry, progress, ready, stalled, type Wait, wait } from '../../loop/step.ts';
import { deadlineOf, declaredRevision, type Goal, isDone, isSuspended } from '../goal.ts';
import { journalFormat, liveRun, pathOf, type Run } from '../../../ledger/job.ts';
import { knownState, startingPoint } from '../restore-point.ts';
import { scaled } from '../scaling/rescale.ts';
import { holds, prune, pruned, removeFolders } from '../actions/prune.ts';
import { isStateful, type Step, type World } from '../world.ts';
import { stateSearch } from './conclude.ts';
import { health } from './health.ts';
import { history } from './start.ts';

const NO_INHERITANCE = stalled({
  reason: 'StateMissing',
  message:
    'The state that the last job of this name left cannot be found. To start without it, set job.previousState to ignore.',
});

/** It keeps looking, in case somebody puts the files back. */
function missingState(world: World): Step {
  const { ledger } = world;
  const { run } = ledger;
  if (!run) return wait(NO_INHERITANCE);
  const looking = stalled({ reason: 'StateMissing', message: `Looking again for the state of job ${run.id}.` });
  return ask(world, stateSearch(world, run), looking, (found) => ({
    ...ledger,
    resume: found ?? (run.from === 'missing' ? 'empty' : run.from),
  }));
}

function tidy(world: World, goal: Goal, run: Run): Step | undefined {
  // While the spec is being fetched again and again, its files look like litter.
  const declared = declaredRevision(world);
  const isFetching = goal.obstacle !== undefined && declared === undefined;
  // A host that is still on its way out needs the files that it was launched from.
  const isAlone = world.ledger.hosts.every(({ app }) => app === run.app);
  if (!world.ledger.untidy || !run.stable || isFetching || !isAlone) return undefined;
  return ask(world, prune(world, run, declared), progress('Pruning', 'Removing old files.'), (removed) =>
    pruned(world.ledger, removed, declared),
  );
}

function deletion(world: World): Step {
  const { ledger } = world;
  const { run, resume, lastSavepoint } = ledger;
  const past = history(ledger);
  const isOwn = resume === 'missing' || (typeof resume === 'object' && resume.kind !== 'named');
  const keepsState = isOwn && (!run || isStateful(world));
  const checkpoints = past.flatMap(({ checkpointsIn }) => checkpointsIn ?? []);
  const isNeeded = (folder: string): boolean => keepsState && (resume === 'missing' || holds(folder, pathOf(resume)));
  const clear = checkpoints.filter((folder) => !isNeeded(folder));
  const keeps = { past, lastSavepoint, resume: keepsState ? resume : undefined };
  return finalize(world, journalFormat, { keepsState, keeps, clear: (ctx) => removeFolders(ctx, ledger, clear) });
}

const expire: Action<void> = {
  key: 'expire',
  changes: 'anything',
  async run({ context: { jobs }, resource: { metadata } }) {
    const job = await jobs.fetch(`${metadata.namespace}/${metadata.name}`);
    if (job?.metadata.uid === metadata.uid && job.metadata.generation === metadata.generation) await jobs.delete(job);
  },
};

function expiry(world: World, final: Wait, endedAt: number | undefined): Wait {
  const ttl = world.resource.spec.ttlSecondsAfterFinished;
  if (ttl === undefined || endedAt === undefined) return final;
  const left = endedAt + ttl * SECOND - world.now;
  return left > 0 ? { ...final, after: left } : retry(world, expire, final.report);
}

function done(world: World, { id, ending }: Run): Wait {
  if (ending?.outcome === 'succeeded')
    return expiry(world, wait(ready('Succeeded', `Job ${id} has finished.`)), ending.at);
  const message = `Job ${id} may or may not have finished, so it is not run again unless restartNonce changes. ${ending?.cause?.message ?? ''}`;
  return wait(stalled({ reason: 'OutcomeUnknown', message: message.trim() }));
}

function idle(world: World, { obstacle }: Goal): Step {
  const { run, rejected } = world.ledger;
  if (run && isDone(world)) return done(world, run);
  if (isSuspended(world)) {
    const by = world.maintenance === 'suspend' ? ' while its YarnCluster is in maintenance' : '';
    const state = pathOf(knownState(world));
    return wait(ready('Suspended', `The job is suspended${by}.${state ? ` It will resume from ${state}.` : ''}`));
  }
  if (!obstacle) return missingState(world);
  if (obstacle.report.reason === 'DeadlineExceeded') return expiry(world, obstacle, deadlineOf(world));
  return expiry(
    world,
    obstacle,
    run && rejected[run.revision] && obstacle.wants.length === 0 ? run.ending?.at : undefined,
  );
}

/** `releasing` is the work on hosts that are no longer wanted. A job with no run is not at rest before they are gone. */
export function settled(world: World, goal: Goal, releasing: Step | undefined): Step {
  const run = liveRun(world.ledger);
  if (run) return alongside(scaled(world, health(world, run)), tidy(world, goal, run));
  if (releasing) return releasing;
  if (isDeleting(world)) return deletion(world);
  return goal.revision !== undefined && startingPoint(world, goal.revision) === 'missing'
    ? missingState(world)
    : idle(world, goal);
}
