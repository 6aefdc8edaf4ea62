/** From the spec to a goal. A spec becomes the goal only once it has passed every check; until then nothing is stopped. */
import type { StateFolder } from '../../ledger/hosting.ts';
import { journalFormat } from '../../ledger/job/codec.ts';
import { liveRun } from '../../ledger/job/model.ts';
import { holdsJournal, openStateFolder } from '../hosts/journal.ts';
import { isDeleting } from '../hosts/world.ts';
import { type Action, failureOf, retry, RETRY, stalled, wait, type Wait } from '../loop/step.ts';
import { resolve } from './actions/resolve.ts';
import { refusalOfPolicy } from './edits.ts';
import {
  deadlineOf,
  declaredRevision,
  fallbackGoal,
  type Goal,
  goalFor,
  isDone,
  isMove,
  isServing,
  isSuspended,
  type RunGoal,
} from './goal.ts';
import { digestOfInputs, planInputsOf } from './plan/inputs.ts';
import { makePlan } from './plan/make.ts';
import { type Amending, amendmentOf } from './scaling/rescale.ts';
import type { World } from './world.ts';

/** The spec names another cluster or folder, to which the journal has to go first. */
export interface Moving {
  is: 'Moving';
  stateFolder: StateFolder;
}

/** The spec is no revision yet: its files have to be fetched. */
export interface Resolving {
  is: 'Resolving';
}

/** The revision has neither a run that serves it, nor a plan for one. */
export interface Planning {
  is: 'Planning';
  target: RunGoal;
}

export type Checking = Amending | Moving | Resolving | Planning;

export interface CheckedGoal {
  goal: Goal;
  /** Why the goal falls short of the spec, with the check to repeat that may yet cure that. */
  obstacle?: Wait;
}

export const needsPlan = (world: World, { revision }: RunGoal): boolean =>
  !isServing(world, revision) && world.ledger.plan?.inputs !== digestOfInputs(planInputsOf(world, revision));

const blockedBy = (world: World, obstacle: Wait): CheckedGoal => ({ goal: fallbackGoal(world), obstacle });

/** A check that has failed is an obstacle, and is repeated in the background. */
function unlessFailed(world: World, checking: Checking, check: Action): Checking | CheckedGoal {
  const failure = failureOf(world, check);
  // A move that is refused says nothing against the spec. The rule keeps the run Ready.
  if (checking.is === 'Planning' && isMove(checking.target) && failure?.state === 'stalled') return checking;
  // An older revision would only have to wait too.
  if (!failure || (failure.reason === 'WaitingToLaunch' && !liveRun(world.ledger))) return checking;
  return blockedBy(world, retry(world, check, failure));
}

function checkRevision(world: World): Checking | CheckedGoal {
  const { ledger, location } = world;
  const revision = declaredRevision(world);
  const rejection = ledger.rejected[revision ?? ''] ?? refusalOfPolicy(world, revision);
  if (rejection) return blockedBy(world, wait(stalled(rejection)));
  if ('failure' in location) return blockedBy(world, wait(location.failure, RETRY));
  const { stateFolder } = location;
  if (!holdsJournal(ledger, stateFolder))
    return unlessFailed(world, { is: 'Moving', stateFolder }, openStateFolder(ledger, journalFormat, stateFolder));
  if (revision === undefined) return unlessFailed(world, { is: 'Resolving' }, resolve(world));
  const goal = goalFor(world, revision, true);
  return needsPlan(world, goal)
    ? unlessFailed(world, { is: 'Planning', target: goal }, makePlan(world, goal))
    : { goal };
}

/** The goal, or else the check that has to come first. */
export function checkSpec(world: World): Checking | CheckedGoal {
  if (isDeleting(world)) return { goal: { run: false, why: 'deleted' } };
  if (isDone(world)) return { goal: { run: false, why: 'done' } };
  if (isSuspended(world)) return { goal: { run: false, why: 'suspended' } };
  if (world.now >= (deadlineOf(world) ?? Number.POSITIVE_INFINITY)) {
    const message = `The job did not end within its activeDeadlineSeconds, ${world.resource.spec.activeDeadlineSeconds}.`;
    return { goal: { run: false, why: 'deadline' }, obstacle: wait(stalled({ reason: 'DeadlineExceeded', message })) };
  }
  const amendment = amendmentOf(world);
  if (!amendment) return checkRevision(world);
  return 'is' in amendment ? amendment : blockedBy(world, wait(stalled(amendment)));
}
