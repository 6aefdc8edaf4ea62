/** Pruning, where one run's checkpoints may refer to files in the folders of runs before it. */
import { type Connection, filesAt } from '../launch/tenant-clients.ts';
import type { Snapshot } from '../ledger/job/stored.ts';
import { filesUnder, removeFiles } from '../runtime/files.ts';
import { NotYet } from '../runtime/problem.ts';
import { namesIn, uuidIn } from './references.ts';
import { inEachSpelling, nameOf } from './spellings.ts';
import { holds, isListable, metadataOf, snapshotStoreFor } from './store.ts';

export interface Kept {
  /** Snapshots that a run may yet start from. One that is gone needs nothing. */
  snapshots: Snapshot[];
  /** The folder of a live run that has claimed its start, and has completed a checkpoint since. */
  checkpointsIn?: string;
}

type Names = string[] | 'unknown';

/** Nothing if the snapshot is gone. A checkpoint of the job's own that is out of reach may need anything. */
async function referredToBy(
  clients: Connection,
  { kind, path }: Snapshot,
  among: Set<string>,
): Promise<Names | undefined> {
  if (!isListable(clients, path)) return kind === 'checkpoint' ? 'unknown' : undefined;
  const metadata = await filesAt(clients, path)?.open(metadataOf(path));
  return metadata && namesIn(metadata, among);
}

/** A run never takes a file up again that it has dropped, so any one of its checkpoints speaks for all later ones. */
async function referredToByRun(
  clients: Connection,
  folder: string,
  among: Set<string>,
): Promise<(Names | undefined)[]> {
  const store = snapshotStoreFor(clients, folder);
  if (!store) return ['unknown'];
  const found: (Names | undefined)[] = [];
  for (const path of await store.folders(folder))
    if (/\/chk-\d+$/.test(path)) found.push(await referredToBy(clients, { kind: 'checkpoint', path }, among));
  if (found.some(Boolean)) return found;
  throw new NotYet('Pruning', `No checkpoint could be read in ${folder}.`);
}

/** Those of the names that a kept snapshot refers to. Nothing if that cannot be told for one of the snapshots. */
async function neededBy(clients: Connection, kept: Kept, among: Set<string>): Promise<Set<string> | undefined> {
  const found = kept.checkpointsIn === undefined ? [] : await referredToByRun(clients, kept.checkpointsIn, among);
  // A savepoint has all its files in its own folder, although its metadata may mention its run's id.
  for (const snapshot of kept.snapshots)
    if (snapshot.kind !== 'savepoint') found.push(await referredToBy(clients, snapshot, among));
  return found.includes('unknown') ? undefined : new Set(found.flatMap((names) => names ?? []));
}

/** For a job whose snapshots each lie in one folder: gives the folders that hold no kept one, for the caller to remove. */
export async function withoutKept(clients: Connection, folders: string[], kept: Kept): Promise<string[]> {
  const snapshots = await inEachSpelling(clients, folders, kept.snapshots);
  return folders.filter((folder) => !snapshots.some(({ path }) => holds(folder, path)));
}

/**
 * Gives the folders that nothing refers to, for the caller to remove. From the others, it removes the files that nothing
 * refers to. While a kept snapshot cannot be understood, it gives and removes nothing.
 */
export async function thinOut(clients: Connection, folders: string[], kept: Kept): Promise<string[]> {
  const snapshots = await inEachSpelling(clients, folders, kept.snapshots);
  const contents = new Map<string, string[]>();
  for (const folder of folders) {
    const files = filesAt(clients, folder);
    contents.set(
      folder,
      (files ? await filesUnder(files, folder) : []).map(({ name }) => `${folder}/${name}`),
    );
  }
  const among = new Set([
    ...folders.map(nameOf),
    ...[...contents.values()].flat().flatMap((path) => uuidIn(path) ?? []),
  ]);
  const needed = await neededBy(clients, { ...kept, snapshots }, among);
  if (!needed) return [];

  const isHeld = (folder: string): boolean =>
    needed.has(nameOf(folder)) ||
    snapshots.some((snapshot) => holds(folder, snapshot.path)) ||
    (contents.get(folder) ?? []).some((path) => needed.has(uuidIn(path) ?? ''));
  const isGarbage = (path: string): boolean => {
    if (snapshots.some((snapshot) => snapshot.kind === 'savepoint' && holds(snapshot.path, path))) return false;
    const uuid = uuidIn(path);
    if (uuid !== undefined) return !needed.has(uuid);
    // It would pass for a snapshot, although its files are going.
    return nameOf(path) === '_metadata' && !snapshots.some((snapshot) => holds(path, metadataOf(snapshot.path)));
  };
  for (const folder of folders.filter(isHeld)) {
    const files = filesAt(clients, folder);
    if (files) await removeFiles(files, (contents.get(folder) ?? []).filter(isGarbage));
  }
  return folders.filter((folder) => !isHeld(folder));
}
