import { withHost } from '../../../ledger/hosting.ts';
import { revisionOf } from '../../../ledger/job.ts';
import { awaitJobManager } from '../../hosts/rules.ts';
import { answeringAt } from '../../hosts/world.ts';
import { ask, isNote, progress, refusalOf } from '../../loop/step.ts';
import { load } from '../actions/commands.ts';
import { failPlan } from '../failure.ts';
import { untilTimeout } from '../planned-host.ts';
import type { Loading } from '../state.ts';
import type { Step, World } from '../world.ts';

/** Uploads the jar while the old run still works. Unless that has been done elsewhere, it also tries main(). */
export function loadJar(world: World, state: Loading): Step {
  const { ledger, resource } = world;
  const { goal, plan, host } = state;
  const address = answeringAt(world, host.app);
  if (address === undefined) return awaitJobManager(world, host);
  const triesMain = resource.spec.upgrade.preflight && !plan.uploadOnly;
  const action = load({ ...host, address }, revisionOf(ledger, plan.revision), triesMain);
  const loaded = withHost(ledger, { ...host, loads: host.loads + Number(triesMain) });
  const refusal = refusalOf(world, action);
  if (refusal) return { ledger: failPlan(world, loaded, goal, refusal), used: action.key };
  const doing = progress(
    'Preflight',
    `${triesMain ? 'Trying' : 'Uploading'} the new program while the old run goes on.`,
  );
  const step = ask(world, action, doing, () => ({ ...loaded, plan: { ...plan, loadOn: undefined } }));
  return isNote(step) ? step : untilTimeout(world, state, step);
}
