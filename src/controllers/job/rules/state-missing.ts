import { ask, stalled, wait } from '../../loop/step.ts';
import { findState } from '../actions/find-state.ts';
import type { Step, World } from '../world.ts';

const NO_INHERITANCE = stalled({
  reason: 'StateMissing',
  message:
    'The state that the last job of this name left cannot be found. To start without it, set job.previousState to ignore.',
});

/** Keeps looking for the state, in case somebody puts the files back. */
export function searchAgain(world: World): Step {
  const { ledger } = world;
  const { run } = ledger;
  if (run?.stage !== 'concluded') return wait(NO_INHERITANCE);
  const looking = stalled({ reason: 'StateMissing', message: `Looking again for the state of job ${run.id}.` });
  return ask(world, findState(ledger, run), looking, (found) => ({
    ...ledger,
    run: { ...run, resume: found ?? (run.from === 'missing' ? 'empty' : run.from) },
  }));
}
