/** A person can spell a snapshot's path in ways that the operator cannot open, or that do not look like its folder's. */
import type { Connection } from '../launch/tenant-clients.ts';
import type { Snapshot } from '../ledger/job/stored.ts';
import { unlessRefused } from '../runtime/problem.ts';
import { isListable, metadataOf, plainPathOf, snapshotStoreFor } from './store.ts';

export const nameOf = (path: string): string => path.replace(/.*\//, '');

/** A mount table can change the start of a path, but not the run's id that names a folder, nor what follows it. */
function spelledWithin(folder: string, path: string): string | undefined {
  const names = plainPathOf(metadataOf(path)).split('/').slice(0, -2);
  const at = names.lastIndexOf(nameOf(folder));
  return at < 0 ? undefined : [folder, ...names.slice(at + 1)].join('/');
}

async function mayExist(clients: Connection, path: string): Promise<boolean> {
  return (await snapshotStoreFor(clients, path)?.has(path)) ?? true;
}

async function otherSpellings(clients: Connection, folders: string[], path: string): Promise<Snapshot[]> {
  const found: Snapshot[] = [];
  for (const own of folders.flatMap((folder) => spelledWithin(folder, path) ?? [])) {
    const kind = /\/chk-\d+$/.test(own) ? 'checkpoint' : 'savepoint';
    if (await mayExist(clients, own)) found.push({ kind, path: own });
  }
  // A snapshot outside these folders can refer to files in them, and be on this cluster under another name.
  const local = plainPathOf(path);
  const store = !isListable(clients, path) && isListable(clients, local) && snapshotStoreFor(clients, local);
  if (store && (await store.has(local).catch(unlessRefused))) found.push({ kind: 'named', path: local });
  return found;
}

/** The snapshots, and each one that a person has named once more under every path of ours that may mean the same. */
export async function inEachSpelling(
  clients: Connection,
  folders: string[],
  snapshots: Snapshot[],
): Promise<Snapshot[]> {
  const all = [...snapshots];
  for (const { kind, path } of snapshots)
    if (kind === 'named') all.push(...(await otherSpellings(clients, folders, path)));
  return all;
}
