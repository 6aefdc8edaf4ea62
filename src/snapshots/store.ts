/** Checkpoints and savepoints where they lie. */
import type { Hdfs } from '../hadoop/hdfs.ts';
import type { Snapshot } from '../ledger/job.ts';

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

export function hdfsSnapshots(hdfs: Hdfs): SnapshotStore {
  const folders = async (folder: string): Promise<string[]> =>
    ((await hdfs.list(folder)) ?? []).filter(({ isFolder }) => isFolder).map(({ name }) => `${folder}/${name}`);

  /** Flink writes `_metadata` last, and under another name until it is whole. */
  async function ifComplete(kind: Snapshot['kind'], path: string): Promise<DatedSnapshot | undefined> {
    const metadata = await hdfs.status(`${path}/_metadata`);
    return metadata && metadata.size > 0 ? { kind, path, at: metadata.modifiedAt } : undefined;
  }

  return {
    folders,
    has: async (path) => (await hdfs.status(path.replace(/(\/_metadata|\/*)$/, '/_metadata'))) !== undefined,
    remove: (folder) => hdfs.remove(folder),
    async savepoints(folder) {
      const found: (DatedSnapshot | undefined)[] = [];
      for (const path of await folders(folder)) found.push(await ifComplete('savepoint', path));
      return found.filter((each) => each !== undefined);
    },
    async newestCheckpoint(folder) {
      const numbers = (await folders(folder)).flatMap((path) => /\/chk-(\d+)$/.exec(path)?.[1] ?? []).map(Number);
      for (const number of numbers.sort((a, b) => b - a)) {
        const found = await ifComplete('checkpoint', `${hdfs.qualify(folder)}/chk-${number}`);
        if (found) return found;
      }
      return undefined;
    },
  };
}

/** Nothing for a place that the operator cannot reach. */
export const snapshotStoreFor = ({ hdfs }: { hdfs: Hdfs }, uri: string): SnapshotStore | undefined =>
  hdfs.qualify(uri) === undefined ? undefined : hdfsSnapshots(hdfs);
