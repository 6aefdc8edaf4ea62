/** Finds out at once, and not after a crash, whether the operator could find a run's checkpoints. */
import type { Run } from '../../../ledger/job/model.ts';
import { digest } from '../../../runtime/ids.ts';
import type { Problem } from '../../../runtime/problem.ts';
import { isS3 } from '../../../s3/location.ts';
import { snapshotStoreFor } from '../../../snapshots/store.ts';
import { type Action, failureOf, progress, retry, valueOf, wait, type Wait } from '../../loop/step.ts';
import { isStateful } from '../policy.ts';
import { hostOfRun, type World } from '../world.ts';

/** The listing is done again once there is a checkpoint, since keys that may list need not be allowed to read. */
const listState = (world: World, run: Run, folder: string): Action<true> => ({
  key: `list-state:${digest([folder, world.location, run.checkpointed])}`,
  changes: 'nothing',
  isBookkeeping: () => true,
  async run(ctx) {
    await snapshotStoreFor(await ctx.clients(hostOfRun(world, run).cluster), folder)?.newestCheckpoint(folder);
    return true;
  },
});

const folderAtStake = (world: World, { revision, checkpoints, checkpointsIn }: Run): string | undefined =>
  isStateful(world, revision) && checkpoints !== 'off' ? checkpointsIn : undefined;

/** HDFS is in use all the time, but the keys of an object store would otherwise never be tried. */
export function tryObjectStore(world: World, run: Run): Wait | undefined {
  const folder = folderAtStake(world, run) ?? '';
  if (!isS3(folder)) return undefined;
  const [action, doing] = [listState(world, run, folder), progress('Running', "Listing the job's checkpoints.")];
  return valueOf(world, action) ? { ...wait(doing), held: [action] } : retry(world, action, doing);
}

export function unlistedState(world: World, run: Run): Problem | undefined {
  const folder = folderAtStake(world, run);
  if (folder === undefined) return undefined;
  const fix = isS3(folder)
    ? "Add its folder to the tenant's objectStores in the YarnCluster."
    : "Set execution.checkpointing.dir to a folder on this cluster's HDFS, or under the tenant's objectStores.";
  const why = world.canList(folder) ? failureOf(world, listState(world, run, folder))?.message : fix;
  const message = `The job could not be healed after a crash, since the operator cannot list its checkpoints in ${folder}. ${why}`;
  return why === undefined ? undefined : { reason: 'StateUnreachable', message };
}
