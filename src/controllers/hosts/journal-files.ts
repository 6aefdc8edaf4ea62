/** Reads and writes the journal on HDFS. Each entry is created exclusively. */
import type { TenantClients } from '../../launch/tenant-clients.ts';
import type { Codec } from '../../ledger/codec.ts';
import { type HostingLedger, hostingOf, type StateFolder } from '../../ledger/hosting.ts';
import { type Entry, entryText, parseEntry } from '../../ledger/journal.ts';
import { MiB } from '../../runtime/bytes.ts';
import { Refused } from '../../runtime/problem.ts';
import type { ActionContext } from '../loop/step.ts';

export interface Journal<L> {
  stateFolder: StateFolder;
  ledger: L;
  codec: Codec<L>;
}

/** Only the newest entry is ever read. The others keep a writer that is far behind from finding its number free. */
const KEPT = 20;

async function numbersIn({ hdfs }: TenantClients, { folder }: StateFolder): Promise<number[]> {
  const files = (await hdfs.list(`${folder}/runs`)) ?? [];
  return files.flatMap(({ name }) => (/^\d+$/.test(name) ? [Number(name)] : [])).sort((a, b) => b - a);
}

async function read<L extends HostingLedger>(
  clients: TenantClients,
  { stateFolder, ledger, codec }: Journal<L>,
  n: number,
): Promise<Entry<L>> {
  const uri = `${stateFolder.folder}/runs/${n}`;
  const text = await clients.hdfs.readText(uri, 16 * MiB);
  const entry = parseEntry(codec, n, text ?? '');
  if (!entry) throw new Refused('JournalUnreadable', `${uri} is damaged, or was written by a newer operator.`);
  if (entry.deleted || entry.ownerId === clients.ownerId || entry.ledger.lineageId === ledger.lineageId) return entry;
  throw new Refused(
    'StateFolderTaken',
    `${stateFolder.folder} belongs to a resource of this name under the ownerId ${entry.ownerId}, which may still be running. ` +
      `To take it over, set that ownerId on YarnCluster ${stateFolder.cluster}; otherwise use another name.`,
  );
}

/** The newest entry, if it comes after the given number. */
export async function entryAfter<L extends HostingLedger>(
  ctx: ActionContext,
  journal: Journal<L>,
  known: number,
): Promise<Entry<L> | undefined> {
  const clients = await ctx.clients(journal.stateFolder.cluster);
  const [newest = 0] = await numbersIn(clients, journal.stateFolder);
  return newest > known ? read(clients, journal, newest) : undefined;
}

export function unlessOverQuota(error: unknown): undefined {
  if (error instanceof Refused && error.reason === 'HdfsQuotaExceeded') return undefined;
  throw error;
}

/** Writes the ledger as the next entry, or else returns the entry that is in its way. */
export async function append<L extends HostingLedger>(
  ctx: ActionContext,
  journal: Journal<L>,
  deleted = false,
): Promise<{ written: boolean; entry: Entry<L> }> {
  const { stateFolder, ledger } = journal;
  const n = ledger.journal.n + 1;
  const clients = await ctx.clients(stateFolder.cluster);
  const [numbers] = await Promise.all([
    numbersIn(clients, stateFolder),
    ctx.confirm(({ status }) => hostingOf(status?.ledger)?.journal.n === n - 1),
  ]);
  const newest = Math.max(numbers[0] ?? 0, n);
  const { uid, creationTimestamp: created } = ctx.resource.metadata;
  const entry = { n, deleted, created, ledger };
  const text = entryText(journal.codec, clients.ownerId, uid, entry);
  const create = (): Promise<boolean> => clients.hdfs.createAtOnce(`${stateFolder.folder}/runs/${n}`, text);
  const makeRoomAndCreate = async (): Promise<boolean> => {
    for (const old of numbers.slice(1)) await clients.hdfs.remove(`${stateFolder.folder}/runs/${old}`);
    return create();
  };
  if (numbers.includes(newest) || !((await create().catch(unlessOverQuota)) ?? (await makeRoomAndCreate()))) {
    return { written: false, entry: await read(clients, journal, newest) };
  }
  // Nobody waits for this, and the next entry tries again.
  for (const old of numbers.slice(KEPT)) clients.hdfs.remove(`${stateFolder.folder}/runs/${old}`).catch(() => {});
  return { written: true, entry };
}
