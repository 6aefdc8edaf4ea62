/** Which of one run's snapshots is the newest. They may lie on two file systems, whose clocks need not agree. */
import { type Connection, filesAt } from '../launch/tenant-clients.ts';
import { checkpointIdIn } from './references.ts';
import { type DatedSnapshot, metadataOf } from './store.ts';

/** A run numbers its checkpoints and its savepoints with one counter. */
async function checkpointIdOf(clients: Connection, { kind, path }: DatedSnapshot): Promise<number | undefined> {
  if (kind === 'checkpoint') return Number(/\/chk-(\d+)$/.exec(path)?.[1]) || undefined;
  const metadata = await filesAt(clients, path)?.open(metadataOf(path));
  return metadata && checkpointIdIn(metadata);
}

/** Their times decide only if one of them does not tell its id, as when its metadata is encrypted. */
export async function newestOfRun(clients: Connection, snapshots: DatedSnapshot[]): Promise<DatedSnapshot | undefined> {
  if (snapshots.length < 2) return snapshots[0];
  const ids = await Promise.all(snapshots.map((each) => checkpointIdOf(clients, each)));
  const ranks = ids.every((id) => id !== undefined) ? ids : snapshots.map(({ at }) => at);
  return snapshots[ranks.indexOf(Math.max(...ranks))];
}
