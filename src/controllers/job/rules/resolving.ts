import { neededRevisions } from '../../../ledger/job/model.ts';
import { digest } from '../../../runtime/ids.ts';
import { ask, progress } from '../../loop/step.ts';
import { resolve } from '../actions/resolve.ts';
import type { Step, World } from '../world.ts';

/** Fetches the spec's files, and notes them with the spec as a revision. Its policy can change, so it is no part of the hash. */
export const fetchRevision = (world: World): Step =>
  ask(world, resolve(world), progress('Preparing', "Fetching the job's files."), (revision) => ({
    ...world.ledger,
    revisions: {
      ...neededRevisions(world.ledger),
      [digest({ ...revision, policy: undefined })]: revision,
    },
    needsPrune: true,
  }));
