import { revisionOf, withFacts } from '../../../ledger/job/model.ts';
import { isLaunchable, launchKey } from '../../hosts/actions.ts';
import { bringUp } from '../../hosts/rules.ts';
import { answeringAt, isUp } from '../../hosts/world.ts';
import { pollDelay, progress, refusalOf, retry, wait } from '../../loop/step.ts';
import { submit } from '../actions/commands.ts';
import { open } from '../actions/gate.ts';
import { launchHost } from '../actions/program.ts';
import { isOnTrial } from '../standing.ts';
import type { In } from '../state.ts';
import { hostOfRun, type Step, type World } from '../world.ts';

/** Submits a noted run until Flink has reported it. */
export function submitRun(world: World, { run }: In<'Submitting'>): Step {
  const { ledger } = world;
  const host = hostOfRun(world, run);
  const cause = isOnTrial(world, run) ? refusalOf(world, { key: launchKey(host.app) }) : undefined;
  if (cause) return { ledger: withFacts(ledger, run, { verdict: { outcome: 'refused', cause } }) };
  const address = answeringAt(world, host.app);
  if (address === undefined || !isUp(world, host)) return bringUp(world, host, launchHost(world, host));
  const doing = progress('Submitting', `Running main() on ${host.app}.`);
  const soon = pollDelay(world, run.since);
  if (host.gate && isLaunchable(host)) return retry(world, open(host, run), doing, soon);
  if (host.applicationMode) return wait(doing, soon);
  return retry(world, submit({ ...host, address }, revisionOf(ledger, run.revision), run), doing, 10 * soon);
}
