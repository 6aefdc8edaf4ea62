import { hostOf, withHost } from '../../../ledger/hosting.ts';
import { type Ledger, liveRun, type Run, withFacts, withStage } from '../../../ledger/job/model.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import type { Problem } from '../../../runtime/problem.ts';
import { queueOf } from '../../admission/neighbours.ts';
import { type Action, alongside, ask, deadline, failureOf, progress, refusalOf } from '../../loop/step.ts';
import type { Planning } from '../check-spec.ts';
import { failPlan } from '../failure.ts';
import { isMove, type RunGoal } from '../goal.ts';
import { liveRunWorks } from '../health.ts';
import { keepHouse } from '../housekeeping/chores.ts';
import { mayWarm } from '../plan/choose.ts';
import { makePlan, type Planned } from '../plan/make.ts';
import { withPlan } from '../plan/steps.ts';
import { rollbackOnTrial } from '../standing.ts';
import { refusalOfMove } from '../warnings.ts';
import type { Step, World } from '../world.ts';
import { keepRunning } from './running.ts';

export function notePlan(world: World, { cause }: RunGoal, { plan, site, isReading }: Planned): Ledger {
  const { run } = world.ledger;
  // A run that is being stopped reads nothing, whatever it did before.
  const ledger =
    run?.stage === 'live' && isReading !== undefined
      ? withFacts(world.ledger, run, { wasReading: isReading || undefined })
      : world.ledger;
  const known = hostOf(ledger, plan.host.app);
  if (site.is === 'session')
    return withPlan(withHost(ledger, { ...(known ?? plan.host), releasedAt: undefined }), plan);
  // Without a plan the job is surveyed again: the host has gone meanwhile, or too many others have begun to warm one.
  if (site.is === 'reused')
    return known
      ? withPlan(withHost(ledger, { ...known, standby: plan.host.standby }), { ...plan, stepSince: world.now })
      : ledger;
  const others = (): number => world.warming().filter((queue) => queue === queueOf(plan.host)).length;
  return plan.path === 'handover' && !mayWarm(cause, site, others()) ? ledger : withPlan(ledger, plan);
}

/** How long a rollback waits for its FlinkSession, which may have been deleted since the job left it. */
const SESSION_TIME = MINUTE;

/** Most failures are obstacles, which may go away. A rollout, and a rollback from probation, have a revision that can run. */
function finalFailure(world: World, { cause, revision }: RunGoal, action: Action): Problem | undefined {
  const { ledger, now } = world;
  const rollback = revision === rollbackOnTrial(ledger) ? ledger.rollback : undefined;
  if (!rollback) return cause === 'rollout' ? refusalOf(world, action) : undefined;
  const failure = failureOf(world, action);
  const isLate = failure?.reason === 'WaitingForSession' && now >= deadline(world, rollback.at, SESSION_TIME);
  return isLate ? failure : refusalOf(world, action);
}

/** A request that was sent before then has arrived. */
const LATE_REQUEST = MINUTE;

/** The run was being stopped for an edit that is withdrawn, and its own revision could not be started again. So it runs on. */
function callStopOff(world: World, { revision }: RunGoal, run: Run, planning: Action): Step | undefined {
  const isUnsent = run.stage === 'savepointing' && world.details.stop?.savepoint.is === 'absent';
  const since = isUnsent ? run.stop.at : run.cancelledAt;
  if (since === undefined || run.revision !== revision || !liveRunWorks(world)) return undefined;
  const isQuiet = [...world.attempts].every(([key, { running }]) => !running || key === planning.key);
  const isDue = isQuiet && world.now >= deadline(world, since, LATE_REQUEST);
  return isDue ? { ledger: withStage(world.ledger, run, { stage: 'live' }) } : undefined;
}

/** Checks the revision against the cluster, and notes how its run is to get a host. */
export function planRun(world: World, { target }: Planning): Step {
  const action = makePlan(world, target);
  const run = liveRun(world.ledger);
  const failure = finalFailure(world, target, action);
  if (failure) return { ledger: failPlan(world, world.ledger, target, failure), used: action.key };
  const doing = progress('Preparing', 'Checking the spec against the cluster.');
  const planning = ask(world, action, doing, (planned) => notePlan(world, target, planned));
  if (!run || !failureOf(world, action)) return planning;
  // The run may go on like this for days. If only a move is refused, the run stays Ready.
  return isMove(target) && refusalOfMove(world, run)
    ? alongside(keepRunning(world, { run }), planning)
    : alongside(planning, callStopOff(world, target, run, action), keepHouse(world, run));
}
