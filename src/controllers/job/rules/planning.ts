import { hostOf, withHost } from '../../../ledger/hosting.ts';
import { type Ledger, liveRun, withFacts } from '../../../ledger/job/model.ts';
import { queueOf } from '../../admission/neighbours.ts';
import { alongside, ask, failureOf, progress, refusalOf } from '../../loop/step.ts';
import type { Planning } from '../check-spec.ts';
import { failPlan } from '../failure.ts';
import { isMove, type RunGoal } from '../goal.ts';
import { keepHouse } from '../housekeeping/chores.ts';
import { mayWarm } from '../plan/choose.ts';
import { makePlan, type Planned } from '../plan/make.ts';
import { withPlan } from '../plan/steps.ts';
import { rollbackOnTrial } from '../standing.ts';
import { refusalOfMove } from '../warnings.ts';
import type { Step, World } from '../world.ts';
import { keepRunning } from './running.ts';

function notePlan(world: World, { cause }: RunGoal, { plan, site, isReading }: Planned): Ledger {
  const run = liveRun(world.ledger);
  const ledger =
    run && isReading !== undefined
      ? withFacts(world.ledger, run, { wasReading: isReading || undefined })
      : world.ledger;
  const known = hostOf(ledger, plan.host.app);
  if (site.is === 'session')
    return withPlan(withHost(ledger, { ...(known ?? plan.host), releasedAt: undefined }), plan);
  // Without a plan the job is surveyed again: the host has gone meanwhile, or too many others have begun to warm one.
  if (site.is === 'reused') return known ? withPlan(ledger, { ...plan, stepSince: world.now }) : ledger;
  const others = (): number => world.warming().filter((queue) => queue === queueOf(plan.host)).length;
  return plan.path === 'handover' && !mayWarm(cause, site, others()) ? ledger : withPlan(ledger, plan);
}

/** Checks the revision against the cluster, and notes how its run is to get a host. */
export function planRun(world: World, { target }: Planning): Step {
  const action = makePlan(world, target);
  const run = liveRun(world.ledger);
  // Whatever else is refused is an obstacle, which may go away. These have something better to do than to wait.
  const isFinal = target.cause === 'rollout' || target.revision === rollbackOnTrial(world.ledger);
  const failure = isFinal ? refusalOf(world, action) : undefined;
  if (failure) return { ledger: failPlan(world, world.ledger, target, failure), used: action.key };
  const doing = progress('Preparing', 'Checking the spec against the cluster.');
  const planning = ask(world, action, doing, (planned) => notePlan(world, target, planned));
  if (!run || !failureOf(world, action)) return planning;
  // The run may go on like this for days. If only a move is refused, the run stays Ready.
  return isMove(target) && refusalOfMove(world, run)
    ? alongside(keepRunning(world, { run }), planning)
    : alongside(planning, keepHouse(world, run));
}
