import { alongside, unhurried } from '../loop/step.ts';
import { abandon } from './rules/abandoning.ts';
import { adopt } from './rules/adopting.ts';
import { amend } from './rules/amending.ts';
import { conclude } from './rules/concluding.ts';
import { copyState } from './rules/copying.ts';
import { finishDeletion } from './rules/deleting.ts';
import { rest } from './rules/idle.ts';
import { loadJar } from './rules/loading.ts';
import { moveJournal } from './rules/moving.ts';
import { planRun } from './rules/planning.ts';
import { preflight } from './rules/preflight.ts';
import { revive } from './rules/reappearing.ts';
import { awaitRelease } from './rules/releasing.ts';
import { fetchRevision } from './rules/resolving.ts';
import { keepRunning } from './rules/running.ts';
import { keepStandby } from './rules/standing-by.ts';
import { startRun } from './rules/starting.ts';
import { searchAgain } from './rules/state-missing.ts';
import { stopRun } from './rules/stopping.ts';
import { submitRun } from './rules/submitting.ts';
import { warm } from './rules/warming.ts';
import { type JobState, stateOf } from './state.ts';
import type { Step, World } from './world.ts';

/** One rule for each state. Pure: no I/O, no clock, no randomness. */
export function decide(world: World, state: JobState = stateOf(world)): Step {
  switch (state.is) {
    case 'Concluding':
      return alongside(
        conclude(world, state),
        state.meanwhile && decide(world, state.meanwhile),
        state.meanwhile?.obstacle,
      );
    case 'Abandoning':
      return abandon(world, state);
    case 'Reappearing':
      return revive(world, state);
    case 'Adopting':
      return adopt(world, state);
    case 'Amending':
      return amend(world, state);
    case 'Moving':
      return moveJournal(world, state);
    case 'Resolving':
      return fetchRevision(world);
    case 'Planning':
      return planRun(world, state);
    case 'Preflight':
      return preflight(world, state);
    case 'Warming':
      return warm(world, state);
    case 'Loading':
      return loadJar(world, state);
    case 'Stopping':
      return stopRun(world, state);
    case 'Copying':
      return copyState(world, state);
    case 'Starting':
      return startRun(world, state);
    case 'Submitting':
      return alongside(submitRun(world, state), state.meanwhile && decide(world, state.meanwhile));
    case 'Running':
      return alongside(keepRunning(world, state), unhurried(keepStandby(world, state.run)));
    case 'Releasing':
      return awaitRelease(world, state);
    case 'StateMissing':
      return searchAgain(world);
    case 'Idle':
      return rest(world, state);
    case 'Deleting':
      return finishDeletion(world);
  }
}
