/** Removes what earlier runs left and nothing needs. Only folders that the ledger names as ours are ever removed. */
import { sameSpec } from '../../../api/resource.ts';
import { pruneArchives } from '../../../launch/archives.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import { hostOf } from '../../../ledger/hosting.ts';
import { history, type Ledger, type Run } from '../../../ledger/job/model.ts';
import type { PastRun, Snapshot } from '../../../ledger/job/stored.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import { COPY } from '../../../snapshots/copy.ts';
import { nameOf } from '../../../snapshots/spellings.ts';
import { holds, isListable, snapshotStoreFor } from '../../../snapshots/store.ts';
import { type Kept, thinOut, withoutKept } from '../../../snapshots/unreferenced.ts';
import { jarsOn } from '../../admission/neighbours.ts';
import { cleanUpOn, homesWithout, isDisowned } from '../../hosts/former-clusters.ts';
import { pruneFiles } from '../../hosts/revision.ts';
import { viewOf } from '../../hosts/world.ts';
import type { Action, ActionContext } from '../../loop/step.ts';
import { removeJars } from '../actions/jars.ts';
import { policyOf } from '../policy.ts';
import { hostOfRun, type World } from '../world.ts';

/** All of the ledger that housekeeping may write. The run, the plan and the standing are not, nor is a whole ledger with its `format`. */
export type Tidying = Partial<
  Pick<
    Ledger,
    | 'past'
    | 'revisions'
    | 'otherState'
    | 'dropped'
    | 'adoptionLock'
    | 'needsPrune'
    | 'journal'
    | 'stateFolders'
    | 'leftInZooKeeper'
  >
> & { format?: never };

/** Gives the folders that can be forgotten. Those on a former cluster that does not answer are left for the next time. */
export async function removeFolders(ctx: ActionContext, ledger: Ledger, folders: string[]): Promise<string[]> {
  const removed = new Set<string>();
  let isIncomplete = false;
  for (const cluster of new Set(ledger.stateFolders.map((stateFolder) => stateFolder.cluster))) {
    const failure = await cleanUpOn(ctx, ledger, cluster, async (clients) => {
      for (const folder of folders.filter((each) => isListable(clients, each))) {
        await snapshotStoreFor(clients, folder)?.remove(folder);
        removed.add(folder);
      }
    });
    isIncomplete ||= failure !== undefined && !isDisowned(failure);
  }
  return isIncomplete ? [...removed] : folders;
}

/** main() or a setting can send checkpoints to a folder that others use too. Only one named by the run's id is ours. */
export const ownCheckpoints = ({ id, checkpointsIn }: PastRun): string | undefined =>
  checkpointsIn?.endsWith(`/${id}`) ? checkpointsIn : undefined;

/** Whether a snapshot of the job may need files outside its own folder. */
export const sharesFiles = ({ run, past, otherState = [] }: Ledger): boolean =>
  run?.claims === true ||
  past.some(({ claims, checkpointsIn }) => claims && checkpointsIn) ||
  otherState.some((folder) => !nameOf(folder).startsWith(COPY));

/**
 * What is kept beside a stable run's own checkpoints: dropped state, each snapshot that a spec names, and the one that
 * the run started from. A run that has claimed that has used it up with its first checkpoint.
 */
function keptFor({ ledger, resource }: World, { from, claims, checkpointed, checkpointsIn = '' }: Run): Kept {
  const hasMovedOn = claims && checkpointed;
  const named = [resource.spec.job, ...Object.values(ledger.revisions).map(({ policy }) => policy)]
    .flatMap((each) => each?.initialSavepointPath ?? [])
    .map((path): Snapshot => ({ kind: 'named', path }));
  const dropped = (ledger.dropped ?? []).map(({ snapshot }) => snapshot);
  const start = hasMovedOn || typeof from !== 'object' ? [] : [from];
  return { snapshots: [...start, ...named, ...dropped], ...(hasMovedOn && { checkpointsIn }) };
}

/**
 * Dropped state can lie on a cluster that the job has left, where this one cannot read what it refers to. That can only be
 * files of its own run and of earlier ones. So those folders stay whole, and the snapshot has no say about the later ones.
 */
function withinReach(
  clients: TenantClients,
  ledger: Ledger,
  folders: string[],
  snapshots: Snapshot[],
): { folders: string[]; snapshots: Snapshot[] } {
  const runs = history(ledger);
  // A deleted namesake's snapshot is older than every run.
  const indexOf = ({ path, cluster }: Snapshot): number =>
    cluster === undefined
      ? runs.map(ownCheckpoints).findIndex((folder) => folder !== undefined && holds(folder, path))
      : runs.length;
  const away = (ledger.dropped ?? [])
    .map(({ snapshot }) => snapshot)
    .filter((snapshot) => !isListable(clients, snapshot.path) && indexOf(snapshot) >= 0);
  if (away.length === 0 || !sharesFiles(ledger)) return { folders, snapshots };
  const later = runs.slice(0, Math.min(...away.map(indexOf))).map(ownCheckpoints);
  const stops = runs.map(({ stopsIn }) => stopsIn);
  return {
    folders: folders.filter((folder) => later.includes(folder) || stops.includes(folder)),
    snapshots: snapshots.filter((snapshot) => !away.includes(snapshot)),
  };
}

/** Another job may be about to start from a snapshot in one of the folders. However it spells the path, that has the folder's name. */
function namedByOthers({ context, resource }: ActionContext, folders: string[]): Snapshot[] {
  const names = folders.map((folder) => `/${nameOf(folder)}/`);
  return context.jobs
    .list()
    .filter(({ metadata }) => metadata.uid !== resource.metadata.uid)
    .flatMap(({ spec: { job } }) => job.initialSavepointPath ?? [])
    .filter((path) => names.some((name) => path.includes(name)))
    .map((path) => ({ kind: 'named', path }));
}

/** Gives the folders that no kept snapshot needs. Where runs share files, it also removes the unneeded files from the other folders. */
export async function unneededOf(
  ctx: ActionContext,
  ledger: Ledger,
  folders: string[],
  { cluster = '', ...kept }: Kept & { cluster?: string },
): Promise<string[]> {
  const snapshots = [...kept.snapshots, ...namedByOthers(ctx, folders)];
  if (folders.length === 0 || (snapshots.length === 0 && !kept.checkpointsIn)) return folders;
  let unneeded: string[] = [];
  await cleanUpOn(ctx, ledger, cluster, async (clients) => {
    const known = withinReach(clients, ledger, folders, snapshots);
    unneeded = await (sharesFiles(ledger) ? thinOut : withoutKept)(clients, known.folders, {
      ...kept,
      snapshots: known.snapshots,
    });
  });
  return unneeded;
}

/** The folders of state that can go once a run is stable, as far as nothing that is kept lies in them or refers to them. */
export function expired(world: World, run: Run): string[] {
  const { ledger } = world;
  const checkpoints = ledger.past.flatMap((past) => ownCheckpoints(past) ?? []);
  const savepoints = ledger.past
    .flatMap(({ stopsIn }) => stopsIn ?? [])
    .slice(policyOf(world, run.revision).savepoints.keep);
  const isOwn = (folder: string): boolean => holds(folder, run.checkpointsIn) || holds(folder, run.stopsIn);
  return [...checkpoints, ...savepoints, ...(ledger.otherState ?? [])].filter((folder) => !isOwn(folder));
}

/** Gives the folders that are gone. */
async function pruneState(ctx: ActionContext, world: World, run: Run): Promise<string[]> {
  const { ledger, resource } = world;
  await ctx.confirm((fresh) => sameSpec(fresh, resource));
  const kept = { ...keptFor(world, run), cluster: hostOfRun(world, run).cluster };
  return removeFolders(ctx, ledger, await unneededOf(ctx, ledger, expired(world, run), kept));
}

/** A per-job host has a jar and an archive for each run that it has had. */
async function pruneHost(ctx: ActionContext, world: World, run: Run): Promise<void> {
  const host = hostOf(world.ledger, run.app);
  const address = ifPresent(viewOf(world, run.app).jobManager)?.address;
  if (!host || !address || host.applicationMode || run.from === 'missing') return;
  await removeJars(ctx, { ...host, address }, jarsOn(world.ledger, run.app));
  if (host.owned && host.origin && host.archive && holds(host.origin.folder, host.archive))
    await pruneArchives((await ctx.clients(host.cluster)).hdfs, host.archive, (job) => job === run.id);
}

export interface Pruned {
  /** The folders that are gone. */
  removed: string[];
  /** The former clusters to forget. */
  clusters?: string[];
}

/** A run that has claimed its start lets go of the older files one by one, over hours or months. */
export const pruneClaimed = (world: World, run: Run): Action<string[]> => ({
  key: `prune-claimed:${run.id}:${world.resource.metadata.generation}`,
  changes: 'anything',
  every: 15 * MINUTE,
  isBookkeeping: () => true,
  run: (ctx) => pruneState(ctx, world, run),
});

/** While the spec is being fetched, the copies of files are left alone. */
export const prune = (world: World, run: Run, isFetching: boolean): Action<Pruned> => ({
  key: `prune:${run.id}:${world.resource.metadata.generation}:${world.ledger.dropped?.length}`,
  changes: 'anything',
  isBookkeeping: () => true,
  async run(ctx) {
    const { ledger } = world;
    const folders = await pruneState(ctx, world, run);
    const locks = ledger.adoptionLock !== undefined && run.from !== 'missing' ? [ledger.adoptionLock] : [];
    const removed = [...folders, ...(await removeFolders(ctx, ledger, locks))];
    const clusters = isFetching ? [] : await pruneFiles(ctx, ledger, Object.values(ledger.revisions));
    await pruneHost(ctx, world, run);
    return { removed, clusters };
  },
});

/** Runs whose folders are gone are remembered up to this number, for people to read. */
const REMEMBERED = 10;

export function pruned(ledger: Ledger, { removed, clusters = [] }: Pruned): Tidying {
  const unless = (folder: string | undefined): string | undefined =>
    folder && !removed.includes(folder) ? folder : undefined;
  const past = ledger.past
    .map((run): PastRun => ({ ...run, checkpointsIn: unless(ownCheckpoints(run)), stopsIn: unless(run.stopsIn) }))
    .filter((run, index) => index < REMEMBERED || run.checkpointsIn || run.stopsIn);
  const others = ledger.otherState?.filter(unless);
  return {
    past,
    otherState: others?.length ? others : undefined,
    adoptionLock: unless(ledger.adoptionLock),
    needsPrune: undefined,
    stateFolders: homesWithout(ledger, clusters),
  };
}
