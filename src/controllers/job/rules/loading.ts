import { millisOf } from '../../../api/fields.ts';
import { withHost } from '../../../ledger/hosting.ts';
import { stepOf, withRevision } from '../../../ledger/job/model.ts';
import { isLaunchable } from '../../hosts/actions.ts';
import { awaitJobManager } from '../../hosts/rules.ts';
import type { Problem } from '../../../runtime/problem.ts';
import { answeringAt } from '../../hosts/world.ts';
import { ask, deadline, isNote, progress, refusalOf, RETRY } from '../../loop/step.ts';
import { checkGate } from '../actions/gate.ts';
import { load, tryOf } from '../actions/load.ts';
import { failPlan } from '../failure.ts';
import { afterMigrations } from '../migrations.ts';
import { untilTimeout } from '../plan/late-host.ts';
import type { Loading } from '../plan/next-step.ts';
import { withoutPlan, withoutStep, withStepBegun } from '../plan/steps.ts';
import { permissionsOf, policyOf, stableTimeoutOf } from '../policy.ts';
import type { Step, World } from '../world.ts';

const verbOf = ({ host }: Loading, triesMain: boolean): string =>
  host.gate ? 'Checking' : triesMain ? 'Trying' : 'Uploading';

/**
 * Uploads the jar while the old run still works. Unless that has been done elsewhere, it also tries main(). A host in
 * application mode has its jar, and its gate does the checking.
 */
export function loadJar(world: World, state: Loading): Step {
  const { ledger } = world;
  const { goal, plan, host } = state;
  const address = answeringAt(world, host.app);
  if (address === undefined) return awaitJobManager(world, host);
  const policy = policyOf(world, plan.revision);
  const triesMain = policy.upgrade.preflight && !stepOf(plan, 'load')?.uploadOnly && !host.gate;
  const preflight = triesMain ? tryOf(world, plan) : undefined;
  const action =
    host.gate && isLaunchable(host)
      ? checkGate(world, { ...host, address }, host.gate.job)
      : load(world, { ...host, address }, plan.revision, preflight);
  const loaded = withHost(ledger, { ...host, loads: host.loads + Number(triesMain) });
  const refusal = refusalOf(world, action);
  // The revision is planned again, and then stops the old run first.
  if (host.gate && refusal?.reason === 'CannotCompile')
    return { ledger: withoutPlan(withRevision(ledger, plan.revision, { gateless: true })), used: action.key };
  // A gate checks the state as the policy was when it was launched.
  if (host.gate && refusal?.reason === 'StateMismatch' && host.gate.permissions !== permissionsOf(policy))
    return { ledger: withoutPlan(ledger), used: action.key };
  if (refusal) return { ledger: failPlan(world, loaded, goal, refusal), used: action.key };
  const doing = progress('Preflight', `${verbOf(state, triesMain)} the new program while the old run goes on.`);
  const step = ask(world, action, doing, (report) => afterMigrations(withoutStep(loaded, 'load'), world.now, report));
  if (isNote(step)) return step;
  if (plan.path === 'handover' || host.gate) return untilTimeout(world, state, { ...step, after: RETRY });
  return giveUpLoad(world, state, loaded, step.report) ?? { ...step, after: RETRY };
}

/** The deadline of a load on the live run's own host. `loaded` counts the try, which may have left its classes there. */
function giveUpLoad(world: World, { goal, plan }: Loading, loaded: World['ledger'], last: Problem): Step | undefined {
  if (plan.stepSince === undefined) return { ledger: withStepBegun(world.ledger, world.now) };
  const stableTimeout = stableTimeoutOf(world, plan.revision);
  if (world.now < deadline(world, plan.stepSince, millisOf(stableTimeout))) return undefined;
  const message = `The new program could not be loaded within ${stableTimeout}. ${last.message}`;
  return { ledger: failPlan(world, loaded, goal, { reason: 'PreflightFailed', message }) };
}
