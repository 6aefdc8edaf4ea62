/** Copies what the ledger knows of runs, incidents and scalings into the job's history on HDFS, which outlasts it. */
import { changesBetween } from '../../../ledger/changes.ts';
import { type HistoryEntry, historyFolder } from '../../../ledger/history.ts';
import { journalFormat } from '../../../ledger/job/codec.ts';
import { type Ledger, liveRun, operatorsOf, pathOf, type Run, stateLeft } from '../../../ledger/job/model.ts';
import type { PastRun } from '../../../ledger/job/stored.ts';
import { digestOf } from '../../../ledger/journal.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { digest } from '../../../runtime/ids.ts';
import { isDeleting, isFrozen } from '../../hosts/world.ts';
import { type Action, progress, valueOf, wait, type Wait } from '../../loop/step.ts';
import { generationOf } from '../goal.ts';
import type { World } from '../world.ts';
import { writeHistory } from './history-files.ts';

const startOf = (run: Run): { restoredFrom?: string; operators?: string[] } => ({
  restoredFrom: run.restored ?? pathOf(run.from),
  operators: operatorsOf(run),
});

const withPickedUp = (changes: string[] | undefined, { pickedUp }: Run | PastRun): string[] | undefined =>
  pickedUp ? [...(changes ?? []), ...pickedUp.map((name) => `${name}: another version`)] : changes;

/** Only the last run has its changes noted. */
const changesOf = (run: Run | PastRun, earlier?: Revision, own?: Revision): string[] | undefined =>
  ('changes' in run ? run.changes : undefined) ?? (earlier && own && changesBetween(earlier, own));

function runEntry({ revisions }: Ledger, run: Run | PastRun, before?: PastRun, generation?: number): HistoryEntry {
  const revision = revisions[run.revision];
  const earlier = before && before.revision !== run.revision ? revisions[before.revision] : undefined;
  const ending = 'outcome' in run ? { ...run, at: run.endedAt } : run.ending;
  const isAdopted = 'from' in run && run.from === 'missing';
  return {
    kind: 'run',
    at: run.since,
    job: run.id,
    application: run.app,
    cluster: revision?.spec.cluster,
    occasion: run.occasion,
    generation: run.generation ?? generation ?? revision?.generation,
    ...(!isAdopted && { jarURI: revision?.spec.program.jarURI, jarSha256: revision?.jar?.sha256 }),
    changes: withPickedUp(changesOf(run, earlier, revision), run),
    ...('from' in run && startOf(run)),
    endedAt: ending?.at,
    outcome: ending?.outcome,
    message: ending?.cause?.message,
  };
}

/** `generation` is that of the last run. */
export function entriesOf(ledger: Ledger, generation?: number): HistoryEntry[] {
  const { run, past, incidents = [], autoscaled, rescaled, sizing } = ledger;
  return [
    ...(run ? [runEntry(ledger, run, past[0], generation)] : []),
    ...past.map((each, n) => runEntry(ledger, each, past[n + 1])),
    ...incidents.map(({ revision: _revision, ...incident }): HistoryEntry => ({ kind: 'incident', ...incident })),
    ...[autoscaled, rescaled && { ...rescaled, reason: 'Rescaled' }, sizing?.applied]
      .filter((each) => each !== undefined)
      .map(({ at, reason, message }): HistoryEntry => ({ kind: 'scaling', at, reason, message })),
  ];
}

/** Between two runs, HDFS has more urgent work. The ledger keeps the past runs meanwhile. */
function isBetweenRuns({ ledger }: World): boolean {
  const run = liveRun(ledger);
  if (!run) return stateLeft(ledger) === undefined || ledger.plan !== undefined;
  const isStarting = run.processingSince === undefined || run.stateReport === 'awaited';
  return run.stage !== 'live' || (isStarting && !run.failures && !run.batch);
}

/** The outcome is kept, so nothing is read or written again until there is news. No failure here holds the job up. */
export function keepHistory(world: World): Wait | undefined {
  const { ledger } = world;
  const [stateFolder] = ledger.stateFolders;
  if (!stateFolder || !ledger.run || isDeleting(world) || isFrozen(world) || isBetweenRuns(world)) return undefined;
  const entries = entriesOf(ledger, generationOf(world, ledger.run.revision));
  const action: Action<true> = {
    key: `history:${digest([stateFolder, ledger.run.id, ledger.run.ending?.at, ledger.run.stateReport, entries.filter(({ kind }) => kind !== 'run')])}`,
    changes: 'anything',
    isBookkeeping: () => true,
    async run(ctx) {
      const { hdfs } = await ctx.clients(stateFolder.cluster);
      await ctx.confirm(({ metadata }) => metadata.deletionTimestamp === undefined);
      await writeHistory(hdfs, historyFolder(ledger, stateFolder), entries);
      return true;
    },
  };
  const isDue = !valueOf(world, action) && ledger.journal.digest === digestOf(journalFormat, ledger);
  return { ...wait(progress('Running', "Writing the job's history.")), [isDue ? 'wants' : 'held']: [action] };
}
