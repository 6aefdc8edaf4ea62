/** Runs the new main() once, without starting its job, in a JobManager that nothing depends on. */
import { withHost } from '../../../ledger/hosting.ts';
import { stepOf } from '../../../ledger/job/model.ts';
import { SECOND } from '../../../runtime/clock.ts';
import { launchKey } from '../../hosts/actions.ts';
import { launchedAt } from '../../hosts/renewal.ts';
import { bringUp, released } from '../../hosts/rules.ts';
import { answeringAt, viewOf } from '../../hosts/world.ts';
import { ask, deadline, isNote, progress, refusalOf, RETRY, wait, type Wait } from '../../loop/step.ts';
import { launchHost } from '../actions/launch.ts';
import { load, tryOf } from '../actions/load.ts';
import { backOff, failPlan } from '../failure.ts';
import { afterMigrations } from '../migrations.ts';
import { handleHostExit, isOverdue } from '../plan/late-host.ts';
import type { Preflight } from '../plan/next-step.ts';
import { afterPreflight, withoutStep } from '../plan/steps.ts';
import { policyOf, stableTimeoutOf } from '../policy.ts';
import type { Step, World } from '../world.ts';

/** The queue had room when the plan was made. If it has had none for so long, the plan goes on as if it had known that. */
const QUEUE_TIME = 30 * SECOND;

function untilGivenUp(world: World, { goal, plan, host }: Preflight, waiting: Wait): Step {
  const [{ now }, stableTimeout] = [world, stableTimeoutOf(world, plan.revision)];
  const ledger = released(world, host);
  if (waiting.report.reason === 'WaitingForQueue' && now >= deadline(world, host.since, QUEUE_TIME))
    return { ledger: withoutStep(ledger, 'preflight') };
  const refusal = refusalOf(world, { key: launchKey(host.app) });
  if (!refusal && !isOverdue(world, host)) return waiting;
  const message = `The new main() could not be tried within ${stableTimeout}. ${waiting.report.message}`;
  return { ledger: failPlan(world, ledger, goal, refusal ?? { reason: 'PreflightFailed', message }) };
}

function tryMain(world: World, state: Preflight): Step {
  const { goal, plan, host } = state;
  const address = answeringAt(world, host.app) ?? '';
  const action = load(world, { ...host, address }, plan.revision, tryOf(world, plan));
  const ledger = released(world, host);
  const refusal = refusalOf(world, action);
  if (refusal) return { ledger: failPlan(world, ledger, goal, refusal), used: action.key };
  const doing = progress('Preflight', `Trying the new program in ${host.app}, where it can harm no job.`);
  const step = ask(world, action, doing, (report) => afterMigrations(afterPreflight(ledger), world.now, report));
  return isNote(step) ? step : untilGivenUp(world, state, { ...step, after: RETRY });
}

function awaitPreflightHost(world: World, state: Preflight): Step {
  const { host } = state;
  const step = bringUp(world, host, launchHost(world, host));
  if (isNote(step)) return step;
  // A JobManager that main() has brought down is silent until YARN reports its end. That is no doubt about the job.
  const isSilent = viewOf(world, host.app).jobManager.is === 'unreachable';
  const silence = progress('Preflight', `The JobManager of ${host.app}, which tries the new program, does not answer.`);
  return untilGivenUp(world, state, isSilent ? { ...step, report: silence } : step);
}

export function preflight(world: World, state: Preflight): Step {
  const { plan, host } = state;
  if (stepOf(plan, 'preflight') && !policyOf(world, plan.revision).upgrade.preflight)
    return { ledger: withoutStep(world.ledger, 'preflight') };
  switch (state.awaits) {
    case 'application':
      return backOff(world) ?? { ledger: withHost(world.ledger, launchedAt(host, world.now)) };
    case 'jobManager':
      return awaitPreflightHost(world, state);
    case 'main':
      return tryMain(world, state);
    case 'exit':
      return handleHostExit(world, state);
    case 'release':
      return wait(progress('Preflight', `The new program has been tried. Waiting for ${host.app} to end.`), SECOND);
  }
}
