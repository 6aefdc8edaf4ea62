/** What is done beside a run that serves its revision: removing what earlier runs left, and keeping its own files in place. */
import { journalFormat } from '../../../ledger/job/codec.ts';
import { neededRevisions, type Run } from '../../../ledger/job/model.ts';
import { digestOf } from '../../../ledger/journal.ts';
import { clearZnodes } from '../../hosts/znodes.ts';
import { alongside, ask, isNote, type Note, progress, retry, valueOf, wait, type Wait } from '../../loop/step.ts';
import { declaredRevision } from '../goal.ts';
import { stillKept } from '../restore-point.ts';
import { hostOfRun, type Step, type World } from '../world.ts';
import { tryObjectStore } from './list-state.ts';
import { expired, prune, pruneClaimed, pruned, type Tidying } from './prune.ts';
import { verifyFiles } from './verify-files.ts';

type Chore = Note<Tidying> | Wait;

const PRUNING = progress('Pruning', 'Removing old files.');

function pruneOld(world: World, run: Run): Chore | undefined {
  const { ledger } = world;
  const dropped = stillKept(world);
  if (dropped.length < (ledger.dropped?.length ?? 0))
    return { ledger: { dropped: dropped.length > 0 ? dropped : undefined, needsPrune: true } };
  // While the spec is being fetched again and again, its files look like litter.
  const declared = declaredRevision(world);
  const isFetching = declared === undefined;
  // A host that is still on its way out needs the files that it was launched from.
  const isAlone = ledger.hosts.every(({ app, standby }) => app === run.app || standby);
  if (!ledger.needsPrune || !isAlone) return undefined;
  // Revisions leave the ledger before their files go, so that a spec which returns to one fetches it again.
  const revisions = neededRevisions(ledger, declared);
  if (!isFetching && Object.keys(revisions).length < Object.keys(ledger.revisions).length)
    return { ledger: { revisions } };
  return ask(world, prune(world, run, isFetching), PRUNING, (outcome) => pruned(ledger, outcome));
}

function pruneUnused(world: World, run: Run): Chore | undefined {
  const { ledger } = world;
  if (!run.claims || ledger.needsPrune || expired(world, run).length === 0) return undefined;
  const action = pruneClaimed(world, run);
  const removed = valueOf(world, action) ?? [];
  return removed.length > 0 ? { ledger: pruned(ledger, { removed }), used: action.key } : retry(world, action, PRUNING);
}

/** The outcome is kept, since status shows it, until a poll finds that it no longer holds. */
function keepFiles(world: World, run: Run): Chore | undefined {
  const { ledger } = world;
  if (ledger.journal.digest !== digestOf(journalFormat, ledger)) return undefined;
  const action = verifyFiles(world, run);
  const found = valueOf(world, action);
  const doing = progress('Running', "Verifying the job's files.");
  if (found === undefined || found === 'no copy') return retry(world, action, doing);
  if (found === 'no journal') return { ledger: { journal: { ...ledger.journal, digest: '' } }, used: action.key };
  return { ...wait(doing), held: [action] };
}

export function keepHouse(world: World, run: Run): Step {
  const chores = run.stable
    ? [pruneOld(world, run), pruneUnused(world, run), keepFiles(world, run), clearZnodes(world, hostOfRun(world, run))]
    : [];
  const step = alongside<Tidying>(wait(PRUNING), ...chores, tryObjectStore(world, run));
  return isNote(step) ? { ...step, ledger: { ...world.ledger, ...step.ledger } } : step;
}
