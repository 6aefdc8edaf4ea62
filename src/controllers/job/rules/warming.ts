/** Gets the next run's host ready, as far as that can be done while the old run still works. */
import { isEnded } from '../../../launch/observe.ts';
import type { Host } from '../../../ledger/host.ts';
import { withHost } from '../../../ledger/hosting.ts';
import { type Ledger, liveRun } from '../../../ledger/job.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import { bringUp } from '../../hosts/rules.ts';
import { viewOf } from '../../hosts/world.ts';
import { ask, isNote, pollDelay, progress, wait, type Wait } from '../../loop/step.ts';
import { diagnoseHostExit } from '../actions/diagnose-exit.ts';
import { launchHost } from '../actions/program.ts';
import { applyFailure, backOff, failPlan } from '../failure.ts';
import { untilTimeout } from '../planned-host.ts';
import type { Warming } from '../state.ts';
import type { Step, World } from '../world.ts';

/** The planned host has ended, or was given up, before it got its run. */
function handleHostExit(world: World, { goal, plan, host }: Warming): Step {
  const view = viewOf(world, host.app);
  const ledger: Ledger = { ...world.ledger, plan: undefined };
  // The end of a host that had a run is that run's setback.
  if (!host.owned || !isEnded(host, view) || ledger.run?.app === host.app) return { ledger };
  const doing = progress('Launching', `Finding out why ${host.app} ended.`);
  return ask(world, diagnoseHostExit(host, ifPresent(view.report)), doing, (finding) =>
    goal.cause !== 'edit' && liveRun(ledger) && finding.cause && finding.outcome !== 'lost'
      ? failPlan(world, ledger, goal, finding.cause)
      : applyFailure(world, ledger, plan.revision, finding),
  );
}

function awaitSlots(world: World, { app, origin, since }: Host): Wait {
  const why = world.crowded.includes(app) ? `, for which the queue ${origin?.queue} has no room` : '';
  const doing = progress('WaitingForTaskManagers', `The new cluster ${app} waits for ${origin?.slots} slots${why}.`);
  return wait(doing, pollDelay(world, since));
}

export function warm(world: World, state: Warming): Step {
  const { ledger, now } = world;
  const { host } = state;
  switch (state.awaits) {
    case 'application':
      return backOff(world) ?? { ledger: withHost(ledger, { ...host, since: now }) };
    case 'jobManager': {
      const step = bringUp(world, host, launchHost(ledger, host));
      return isNote(step) ? step : untilTimeout(world, state, step);
    }
    case 'slots':
      return untilTimeout(world, state, awaitSlots(world, host));
    case 'exit':
      return handleHostExit(world, state);
  }
}
