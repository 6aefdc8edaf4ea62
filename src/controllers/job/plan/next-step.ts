/** Names the state of a job whose plan has steps left, or whose planned host is not ready. Pure. */
import type { Host } from '../../../ledger/host.ts';
import { hostOf, isReleased } from '../../../ledger/hosting.ts';
import { isStopping, liveRun, type Plan, stepOf } from '../../../ledger/job/model.ts';
import { SECOND } from '../../../runtime/clock.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import { answeringAt, isUp, viewOf } from '../../hosts/world.ts';
import type { RunGoal } from '../goal.ts';
import { startingPoint } from '../restore-point.ts';
import type { World } from '../world.ts';

/** The planned host is not ready for its run yet. */
export interface Warming {
  is: 'Warming';
  goal: RunGoal;
  plan: Plan;
  host: Host;
  awaits: 'application' | 'jobManager' | 'slots' | 'warmUp' | 'exit';
}

/** The new main() has yet to be tried, in a JobManager of its own. That is gone again before anything else happens. */
export interface Preflight {
  is: 'Preflight';
  goal: RunGoal;
  plan: Plan;
  host: Host;
  awaits: 'application' | 'jobManager' | 'main' | 'exit' | 'release';
}

/** The jar has yet to be uploaded to a running host, and perhaps main() tried there. */
export interface Loading {
  is: 'Loading';
  goal: RunGoal;
  plan: Plan;
  host: Host;
}

/** A JobManager that shuts down takes CPU time and room, which would lengthen the pause. But it is not worth a long wait. */
const SHUTDOWN = 30 * SECOND;

function preflightOf(world: World, goal: RunGoal, plan: Plan): Preflight | undefined {
  const { ledger, now } = world;
  const at = (awaits: Preflight['awaits'], host: Host): Preflight => ({ is: 'Preflight', goal, plan, host, awaits });
  const planned = stepOf(plan, 'preflight')?.host;
  if (!planned) {
    const leaving = ledger.hosts.find(({ preflight, releasedAt = now }) => preflight && now < releasedAt + SHUTDOWN);
    return leaving && liveRun(ledger)?.stage === 'live' ? at('release', leaving) : undefined;
  }
  const host = hostOf(ledger, planned.app);
  if (!host) return at('application', planned);
  return at(isReleased(host) ? 'exit' : isUp(world, host) ? 'main' : 'jobManager', host);
}

function loadingOf(world: World, goal: RunGoal, plan: Plan): Loading | undefined {
  const run = liveRun(world.ledger);
  const step = stepOf(plan, 'load');
  const host = hostOf(world.ledger, step?.app);
  // A gate is checked even if the old run has gone, since one that fails would pass for the program's failure.
  if (host?.gate) return isUp(world, host) && !isStopping(run) ? { is: 'Loading', goal, plan, host } : undefined;
  // An old host that does not answer must not keep a new one from replacing it.
  const isUsable =
    run && host && (host.app === plan.host.app || (!step?.uploadOnly && answeringAt(world, host.app) !== undefined));
  return isUsable ? { is: 'Loading', goal, plan, host } : undefined;
}

/** What the TaskManagers of a host lack that is to take over from a live run. The job that warms them up takes their slots. */
function lackOf(world: World, plan: Plan, { app, origin }: Host): 'slots' | 'warmUp' | undefined {
  if (liveRun(world.ledger)?.stage !== 'live') return undefined;
  const warmUp = stepOf(plan, 'warmUp');
  const { slots = 0, freeSlots = 0 } = ifPresent(viewOf(world, app).jobManager) ?? {};
  if (plan.path === 'handover' && (warmUp ? slots : freeSlots) < (origin?.slots ?? 0)) return 'slots';
  return warmUp ? 'warmUp' : undefined;
}

/** What can be done for the next run before the old one stops, or before the new one is noted. */
function preparation(world: World, goal: RunGoal, plan: Plan): Warming | Loading | undefined {
  const run = liveRun(world.ledger);
  const host = hostOf(world.ledger, plan.host.app);
  const warming = (awaits: Warming['awaits']): Warming => ({
    is: 'Warming',
    goal,
    plan,
    host: host ?? plan.host,
    awaits,
  });
  if (host && isReleased(host)) return warming('exit');
  if (run && plan.path === 'stop-first') return loadingOf(world, goal, plan);
  // Once the old run is stopping, it has to be seen through whatever becomes of the new host.
  if (isStopping(run)) return undefined;
  if (!host) {
    // A host in application mode without a gate is noted together with its run.
    const isNeeded =
      (!plan.host.applicationMode || plan.host.gate) && (run || startingPoint(world, goal.revision) !== 'missing');
    return isNeeded ? warming('application') : undefined;
  }
  if (!isUp(world, host)) return warming('jobManager');
  const lack = lackOf(world, plan, host);
  return loadingOf(world, goal, plan) ?? (lack && warming(lack));
}

export const nextStep = (world: World, goal: RunGoal, plan: Plan): Preflight | Warming | Loading | undefined =>
  preflightOf(world, goal, plan) ?? preparation(world, goal, plan);
