/** What becomes of a plan whose host is late, or ends. */
import { millisOf } from '../../../api/fields.ts';
import { isEnded } from '../../../launch/observe.ts';
import type { Host } from '../../../ledger/host.ts';
import { hostOf, withHost } from '../../../ledger/hosting.ts';
import { type Ledger, liveRun, type Plan, revisionOf, stepOf } from '../../../ledger/job/model.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import type { Problem } from '../../../runtime/problem.ts';
import { launchKey } from '../../hosts/actions.ts';
import { released } from '../../hosts/rules.ts';
import { answeringAt, viewOf } from '../../hosts/world.ts';
import { ask, deadline, progress, refusalOf, type Wait } from '../../loop/step.ts';
import { diagnoseHostExit } from '../actions/diagnose-exit.ts';
import { blameExit, failPlan } from '../failure.ts';
import type { Postmortem } from '../postmortem.ts';
import { isMove, type RunGoal } from '../goal.ts';
import { policyOf, stableTimeoutOf } from '../policy.ts';
import { isOnTrial } from '../standing.ts';
import type { Step, World } from '../world.ts';
import type { Preflight, Warming } from './next-step.ts';
import { stoppingFirst, withoutPlan, withoutStep } from './steps.ts';

/** A new host is not attended to while the old run's end is being proved, so its time starts again after that. */
export function isOverdue(world: World, { since }: Host): boolean {
  const { run, plan } = world.ledger;
  const revokedAt = hostOf(world.ledger, run?.app)?.lease?.revokedAt ?? 0;
  const from = Math.max(since, revokedAt, run?.ending?.at ?? 0, plan?.stepSince ?? 0);
  return world.now >= deadline(world, from, millisOf(stableTimeoutOf(world, plan?.revision)));
}

/** A new host has `stableTimeout` to be ready, if there is something to fall back on. `waiting` says what it lacks. */
export function untilTimeout(world: World, { goal, plan }: { goal: RunGoal; plan: Plan }, waiting: Wait): Step {
  const { ledger, now } = world;
  const host = hostOf(ledger, plan.host.app);
  if (!host || plan.path === 'in-place' || viewOf(world, host.app).report.is === 'unreachable') return waiting;
  const refusal = refusalOf(world, { key: launchKey(host.app) });
  const isLate = isOverdue(world, host);
  const isBeside = plan.path === 'handover' && liveRun(ledger) !== undefined;
  const mayFallBack = isBeside || (!liveRun(ledger) && isOnTrial(world, goal));
  if (!(refusal || isLate) || !mayFallBack) return waiting;
  const lacksRoom = waiting.report.reason === 'WaitingForQueue' || world.crowded.includes(host.app);
  // The host stays in YARN's queue, and gets the room that the old run frees.
  if (isBeside && lacksRoom && plan.fitsInstead && !isMove(goal)) {
    const stopsFirst = stoppingFirst(withHost(ledger, { ...host, since: now }));
    return { ledger: host.gate || answeringAt(world, host.app) ? stopsFirst : withoutStep(stopsFirst, 'load') };
  }
  const late: Problem = {
    reason: 'HostNotReady',
    message: `The new cluster was not ready within ${stableTimeoutOf(world, plan.revision)}. ${waiting.report.message}`,
  };
  return { ledger: failPlan(world, released(world, host), goal, refusal ?? late) };
}

function wasTryingMain(world: World, { goal, plan, host }: Preflight | Warming): boolean {
  const { ledger } = world;
  const load = stepOf(plan, 'load');
  const isLoading = load?.app === host.app && !load.uploadOnly && host.address !== undefined;
  // A main() can bring its JVM down after it has returned, and only a host of the job's own is watched for that.
  const hasJustTried = !host.owned && host.loads > 0;
  // A shut gate tries a SQL script, but calls no other main().
  const callsNoMain = host.gate !== undefined && !revisionOf(ledger, goal.revision).spec.program.sql;
  const isOn = policyOf(world, goal.revision).upgrade.preflight;
  return (
    host.preflight === true || (liveRun(ledger) !== undefined && (isLoading || hasJustTried) && !callsNoMain && isOn)
  );
}

function afterExit(world: World, state: Preflight | Warming, postmortem: Postmortem): Ledger {
  const { goal, host } = state;
  const ledger = withoutPlan(world.ledger);
  const { outcome, cause } = postmortem;
  if (cause && outcome === 'failed' && wasTryingMain(world, state)) {
    const message = `The JobManager that was to try the new main() has died. ${cause.message}`;
    return failPlan(world, ledger, goal, { reason: 'PreflightFailed', message });
  }
  if (!host.owned) return ledger;
  const failsPlan = (liveRun(ledger) !== undefined && goal.cause !== 'edit') || goal.cause === 'rollout';
  return cause && (outcome !== 'lost' || goal.cause === 'standby') && failsPlan
    ? failPlan(world, ledger, goal, cause)
    : blameExit({ ...world, ledger }, goal.revision, postmortem);
}

/** A host of the plan has ended, or was given up, before it had done its work. */
export function handleHostExit(world: World, state: Preflight | Warming): Step {
  const { ledger } = world;
  const { goal, host } = state;
  const view = viewOf(world, host.app);
  // A session's end is no business of the job's, unless its new main() may have caused that.
  const isItsBusiness = host.owned || (goal.cause === 'edit' && wasTryingMain(world, state));
  // The end of a host that had a run is that run's failure.
  if (!isItsBusiness || !isEnded(host, view) || ledger.run?.app === host.app) return { ledger: withoutPlan(ledger) };
  const doing = progress('Launching', `Finding out why ${host.app} ended.`);
  return ask(world, diagnoseHostExit(host, ifPresent(view.report)), doing, (postmortem) =>
    afterExit(world, state, postmortem),
  );
}
