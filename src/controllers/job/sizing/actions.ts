/** What sizing reads and writes beside its polls. */
import { parseJson } from '../../../flink/json.ts';
import { jobManagerMemory, taskManagerMemory } from '../../../flink/memory.ts';
import { type ProcessKind, totalOf } from '../../../flink/split.ts';
import { parseMemory } from '../../../flink/units.ts';
import type { Hdfs } from '../../../hadoop/hdfs.ts';
import type { Queue } from '../../../hadoop/yarn.ts';
import { slotsPerTaskManager } from '../../../launch/blueprint.ts';
import { DEFAULT_QUEUE } from '../../../launch/placement.ts';
import { allocationStepOf } from '../../../launch/room.ts';
import { resolveSettings } from '../../../launch/settings.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import { type StateFolder, workFolder } from '../../../ledger/hosting.ts';
import { type Ledger, revisionOf, type Run } from '../../../ledger/job/model.ts';
import { type Period, storedPeriods } from '../../../ledger/sizing.ts';
import { MiB } from '../../../runtime/bytes.ts';
import { digest } from '../../../runtime/ids.ts';
import { specWithScript } from '../../hosts/run-spec.ts';
import type { Action } from '../../loop/step.ts';
import type { World } from '../world.ts';
import type { Frame } from './advice.ts';
import { sizingOf, type SizingPolicy } from './overlay.ts';

/** YARN's limits matter only to a process that may grow beyond its spec. */
async function mostOf({ yarn }: TenantClients, queue: Queue | undefined, { maxMemory }: SizingPolicy): Promise<number> {
  if (maxMemory === undefined) return 0;
  const wanted = Math.floor(parseMemory(String(maxMemory), 'sizing.maxMemory') / MiB);
  const { maximum } = await yarn.newApplication();
  return Math.min(wanted, maximum.memoryMb, queue?.largestContainer?.memoryMb ?? wanted);
}

export const readFrame = (world: World, { revision: hash }: Run): Action<Frame> => ({
  key: `frame:${digest([hash, sizingOf(world, hash).maxMemory, world.location])}`,
  changes: 'nothing',
  isBookkeeping: () => true,
  async run(ctx) {
    const revision = revisionOf(world.ledger, hash);
    const clients = await ctx.clients(revision.spec.cluster);
    const { settings } = await resolveSettings(clients, ctx.references, [specWithScript(revision)]);
    const queue = await clients.yarn.queue(revision.spec.yarn?.queue ?? clients.tenant.queues?.[0] ?? DEFAULT_QUEUE);
    const most = await mostOf(clients, queue, sizingOf(world, hash));
    const declared = { jobManager: jobManagerMemory(settings).split, taskManager: taskManagerMemory(settings).split };
    const mostFor = (kind: ProcessKind): number => Math.max(most, totalOf(declared[kind]));
    return {
      declared,
      step: allocationStepOf(clients, queue),
      most: { jobManager: mostFor('jobManager'), taskManager: mostFor('taskManager') },
      slots: slotsPerTaskManager(settings),
    };
  },
});

type Lineage = Pick<Ledger, 'lineageId'>;

const folderOf = (ledger: Lineage, stateFolder: StateFolder): string => `${workFolder(ledger, stateFolder)}/memory`;

/** Oldest first. */
const filesIn = async (hdfs: Hdfs, folder: string): Promise<string[]> =>
  ((await hdfs.list(folder)) ?? []).flatMap(({ name }) => (/^\d+\.json$/.test(name) ? `${folder}/${name}` : [])).sort();

/** A file that is damaged only costs the time that it had seen. */
export async function readPeriods(hdfs: Hdfs, ledger: Lineage, stateFolder: StateFolder): Promise<Period[]> {
  const file = (await filesIn(hdfs, folderOf(ledger, stateFolder))).at(-1);
  return parseJson(storedPeriods, (file && (await hdfs.readText(file, MiB))) ?? '')?.periods ?? [];
}

/** HDFS replaces no file safely, so the older ones go once the new one is there. */
export const save = ({ ledger }: World, stateFolder: StateFolder, periods: Period[]): Action<true> => ({
  key: `save-memory:${periods.at(-1)?.until}`,
  changes: 'anything',
  isBookkeeping: () => true,
  async run(ctx) {
    const { hdfs } = await ctx.clients(stateFolder.cluster);
    const folder = folderOf(ledger, stateFolder);
    const [file, known] = [`${folder}/${periods.at(-1)?.until}.json`, await filesIn(hdfs, folder)];
    await ctx.confirm(({ metadata }) => metadata.deletionTimestamp === undefined);
    if (!known.includes(file)) await hdfs.create(file, JSON.stringify({ format: 1, periods }));
    for (const older of known.filter((each) => each !== file)) await hdfs.remove(older);
    return true;
  },
});
