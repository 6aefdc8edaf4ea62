import { neededRevisions } from '../../../ledger/job.ts';
import { digest } from '../../../runtime/ids.ts';
import { ask, progress } from '../../loop/step.ts';
import { resolve } from '../actions/resolve.ts';
import type { Step, World } from '../world.ts';

/** Fetches the spec's files, and notes them with the spec as a revision. */
export const fetchRevision = (world: World): Step =>
  ask(world, resolve(world), progress('Preparing', "Fetching the job's files."), (revision) => ({
    ...world.ledger,
    revisions: { ...neededRevisions(world.ledger), [digest(revision)]: revision },
    untidy: true,
  }));
