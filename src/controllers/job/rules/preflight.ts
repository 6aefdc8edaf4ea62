import { withHost } from '../../../ledger/hosting.ts';
import { revisionOf } from '../../../ledger/job.ts';
import { awaitJobManager } from '../../hosts/rules.ts';
import { answeringAt } from '../../hosts/world.ts';
import { ask, isNote, progress, refusalOf } from '../../loop/step.ts';
import { load } from '../actions/commands.ts';
import { failPlan } from '../failure.ts';
import { untilTimeout } from '../planned-host.ts';
import type { Preflight } from '../state.ts';
import type { Step, World } from '../world.ts';

/** Runs the new main() once, without starting its job, while the old run still works. */
export function preflight(world: World, state: Preflight): Step {
  const { ledger, resource } = world;
  const { goal, plan, host } = state;
  const address = answeringAt(world, host.app);
  if (address === undefined) return awaitJobManager(world, host);
  const action = load({ ...host, address }, revisionOf(ledger, plan.revision), resource.spec.upgrade.preflight);
  const loaded = withHost(ledger, { ...host, loads: host.loads + 1 });
  const refusal = refusalOf(world, action);
  if (refusal) return { ledger: failPlan(world, loaded, goal, refusal), used: action.key };
  const doing = progress('Preflight', 'Trying the new program while the old run goes on.');
  const step = ask(world, action, doing, () => ({ ...loaded, plan: { ...plan, loadOn: undefined } }));
  return isNote(step) ? step : untilTimeout(world, state, step);
}
