import { alongside, ask, progress } from '../../loop/step.ts';
import { prune, pruned } from '../actions/prune.ts';
import type { Aim } from '../check-spec.ts';
import { declaredRevision } from '../goal.ts';
import { health } from '../health.ts';
import { scaled } from '../scaling/rescale.ts';
import type { Running } from '../state.ts';
import type { Step, World } from '../world.ts';

function tidy(world: World, { run, obstacle }: Running & Partial<Aim>): Step | undefined {
  // While the spec is being fetched again and again, its files look like litter.
  const declared = declaredRevision(world);
  const isFetching = obstacle !== undefined && declared === undefined;
  // A host that is still on its way out needs the files that it was launched from.
  const isAlone = world.ledger.hosts.every(({ app }) => app === run.app);
  if (!world.ledger.untidy || !run.stable || isFetching || !isAlone) return undefined;
  return ask(world, prune(world, run, declared), progress('Pruning', 'Removing old files.'), (removed) =>
    pruned(world.ledger, removed, declared),
  );
}

/** Reports the run's health, keeps it at its size, and removes what earlier runs left. */
export const keepRunning = (world: World, state: Running & Partial<Aim>): Step =>
  alongside(scaled(world, health(world, state.run)), tidy(world, state));
