/** Checkpoints and savepoints where they lie. */
import { posix } from 'node:path';
import { type Connection, filesAt } from '../launch/tenant-clients.ts';
import type { Snapshot } from '../ledger/job/stored.ts';
import type { Files } from '../runtime/files.ts';
import { Refused, unlessRefused } from '../runtime/problem.ts';

export type DatedSnapshot = Snapshot & { at: number };

/** Only complete snapshots count. */
export interface SnapshotStore {
  has(path: string): Promise<boolean>;
  /** The URIs of the folders in a folder. */
  folders(folder: string): Promise<string[]>;
  savepoints(folder: string): Promise<DatedSnapshot[]>;
  newestCheckpoint(folder: string): Promise<DatedSnapshot | undefined>;
  remove(folder: string): Promise<void>;
}

export const metadataOf = (snapshot: string): string => snapshot.trim().replace(/(\/_metadata|\/*)$/, '/_metadata');

/** A URI's path without its file system, in the normal form that Hadoop gives it, with a slash at each end. */
export const plainPathOf = (uri: string): string =>
  posix.normalize(`/${uri.trim().replace(/^[a-z][\w+.-]*:(\/\/[^/]*)?/i, '')}/`);

/** Compares paths alone, since one file system has many names: none, its name service, and each NameNode's address. */
export const holds = (folder: string, path: string | undefined): boolean =>
  path !== undefined && plainPathOf(path).startsWith(plainPathOf(folder));

function snapshotsIn(files: Files): SnapshotStore {
  const folders = async (folder: string): Promise<string[]> =>
    ((await files.list(folder)) ?? []).filter(({ isFolder }) => isFolder).map(({ name }) => `${folder}/${name}`);

  /** Flink writes `_metadata` last, and it cannot be seen under that name until it is whole. */
  async function ifComplete(kind: Snapshot['kind'], path: string): Promise<DatedSnapshot | undefined> {
    const metadata = await files.status(`${path}/_metadata`);
    return metadata && metadata.size > 0 ? { kind, path, at: metadata.modifiedAt } : undefined;
  }

  return {
    folders,
    has: async (path) => (await files.status(metadataOf(path))) !== undefined,
    remove: (folder) => files.remove(folder),
    async savepoints(folder) {
      const found: (DatedSnapshot | undefined)[] = [];
      for (const path of await folders(folder)) found.push(await ifComplete('savepoint', path));
      return found.filter((each) => each !== undefined);
    },
    async newestCheckpoint(folder) {
      const numbers = (await folders(folder)).flatMap((path) => /\/chk-(\d+)$/.exec(path)?.[1] ?? []).map(Number);
      for (const number of numbers.sort((a, b) => b - a)) {
        const found = await ifComplete('checkpoint', `${files.qualify(folder)}/chk-${number}`);
        if (found) return found;
      }
      return undefined;
    },
  };
}

/** Nothing for a place that the operator cannot reach. */
export function snapshotStoreFor(clients: Connection, uri: string): SnapshotStore | undefined {
  const files = filesAt(clients, uri);
  return files && snapshotsIn(files);
}

/** A JobManager may report any text as a path. */
export function isListable(clients: Connection, uri: string): boolean {
  try {
    return filesAt(clients, uri) !== undefined;
  } catch (error) {
    return unlessRefused(error) ?? false;
  }
}

/** For a folder that the operator chose, and that it could reach at the time. */
export function requireSnapshotStore(clients: Connection, uri: string): SnapshotStore {
  const store = snapshotStoreFor(clients, uri);
  if (store) return store;
  throw new Refused(
    'StateUnreachable',
    `${uri} is no longer on this cluster's HDFS or under the tenant's objectStores.`,
  );
}
