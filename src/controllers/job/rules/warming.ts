/** Gets the next run's host ready, as far as that can be done while the old run still works. */
import type { Host } from '../../../ledger/host.ts';
import { stateFolderOn, withHost, workFolder } from '../../../ledger/hosting.ts';
import { revisionOf, stepOf } from '../../../ledger/job/model.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import { launchedAt } from '../../hosts/renewal.ts';
import { bringUp } from '../../hosts/rules.ts';
import { answeringAt, viewOf } from '../../hosts/world.ts';
import { ask, isNote, pollDelay, progress, wait, type Wait } from '../../loop/step.ts';
import { launchHost } from '../actions/launch.ts';
import { warmUp } from '../actions/warm-up.ts';
import { backOff } from '../failure.ts';
import { handleHostExit, untilTimeout } from '../plan/late-host.ts';
import type { Warming } from '../plan/next-step.ts';
import { withoutStep } from '../plan/steps.ts';
import { awaitTaskManagers } from '../task-managers.ts';
import type { Step, World } from '../world.ts';

function awaitSlots(world: World, host: Host): Wait {
  const { app, origin, since } = host;
  const queue = ifPresent(viewOf(world, app).report)?.queue;
  const why = world.crowded.includes(app) ? `, for which the queue ${queue} has no room` : '';
  const doing = progress('WaitingForTaskManagers', `The new cluster ${app} waits for ${origin?.slots} slots${why}.`);
  return awaitTaskManagers(world, host, since, wait(doing, pollDelay(world, since)));
}

function warmTaskManagers(world: World, { plan, host }: Warming): Step {
  const { ledger } = world;
  const [address, stateFolder] = [answeringAt(world, host.app), stateFolderOn(ledger, host.cluster)];
  const [step, warmed] = [stepOf(plan, 'warmUp'), withoutStep(ledger, 'warmUp')];
  if (!step || address === undefined || !stateFolder) return { ledger: warmed };
  const job = { id: step.job, folder: `${workFolder(ledger, stateFolder)}/warm-up` };
  const doing = progress('WarmingUp', `A throwaway job warms the TaskManagers of ${host.app} up.`);
  return ask(world, warmUp({ ...host, address }, revisionOf(ledger, plan.revision), job), doing, () => warmed);
}

export function warm(world: World, state: Warming): Step {
  const { ledger, now } = world;
  const { host } = state;
  switch (state.awaits) {
    case 'application':
      return backOff(world) ?? { ledger: withHost(ledger, launchedAt(host, now)) };
    case 'jobManager': {
      const step = bringUp(world, host, launchHost(world, host));
      return isNote(step) ? step : untilTimeout(world, state, step);
    }
    case 'slots':
      return untilTimeout(world, state, awaitSlots(world, host));
    case 'warmUp':
      return warmTaskManagers(world, state);
    case 'exit':
      return handleHostExit(world, state);
  }
}
