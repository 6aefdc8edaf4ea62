/** Finds the newest safe snapshot of a run that is over. What we last saw of it may be long deleted, so its folders are listed. */
import { JOB_CACHE_TIME } from '../../../flink/flink.ts';
import { isJobManagerOf } from '../../../launch/observe.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import type { Host } from '../../../ledger/host.ts';
import { hostOf } from '../../../ledger/hosting.ts';
import { type Ledger, revisionOf, type Run } from '../../../ledger/job/model.ts';
import type { Snapshot } from '../../../ledger/job/stored.ts';
import { sleep } from '../../../runtime/clock.ts';
import { Refused } from '../../../runtime/problem.ts';
import { newestOfRun } from '../../../snapshots/order.ts';
import {
  type DatedSnapshot,
  requireSnapshotStore,
  type SnapshotStore,
  snapshotStoreFor,
} from '../../../snapshots/store.ts';
import type { Action, ActionContext } from '../../loop/step.ts';

/** Also that of a stop which Flink called a failure: once written, its sinks may have committed. */
async function stopSavepoints(store: SnapshotStore, { stopsIn }: Run): Promise<DatedSnapshot[]> {
  const found: DatedSnapshot[] = [];
  for (const trigger of await store.folders(stopsIn)) found.push(...(await store.savepoints(trigger)));
  return found;
}

/** For checkpoints that we cannot list. `undefined` if Flink can no longer say. */
async function reportedCheckpoint(
  ctx: ActionContext,
  clients: TenantClients,
  run: Run,
  host?: Host,
): Promise<DatedSnapshot[] | undefined> {
  if (host?.address === undefined || host.goneAt !== undefined) return undefined;
  await sleep(ctx.context.clock, JOB_CACHE_TIME);
  const flink = clients.flink(host.address);
  const checkpoints = (await isJobManagerOf(flink, host.app)) ? await flink.checkpoints(run.id) : undefined;
  if (!checkpoints) return undefined;
  const { path, at = 0 } = checkpoints.latest ?? {};
  return path === undefined ? [] : [{ kind: 'checkpoint', path, at }];
}

const missing = (run: Run, why: string): Refused =>
  new Refused(
    'StateMissing',
    `The state of job ${run.id} cannot be found: ${why}. To start from a snapshot of your choice, or empty, ` +
      'set or remove job.initialSavepointPath and raise job.savepointRedeployNonce.',
  );

async function checkpointsOf(
  ctx: ActionContext,
  clients: TenantClients,
  run: Run,
  host: Host | undefined,
): Promise<DatedSnapshot[]> {
  const folder = run.checkpointsIn ?? '';
  const store = folder && snapshotStoreFor(clients, folder);
  if (store) return [await store.newestCheckpoint(folder)].filter((found) => found !== undefined);
  const tookNone = !run.checkpointed && (run.checkpoints === 'off' || run.ending?.outcome === 'refused');
  const reported = tookNone ? [] : await reportedCheckpoint(ctx, clients, run, host);
  if (reported) return reported;
  throw missing(
    run,
    `its checkpoints are in ${run.checkpointsIn ?? 'an unknown place'}, which the operator cannot list`,
  );
}

/** Why a run that left no snapshot should have. */
function expectation({ ending, stop, stopsIn, checkpointed, checkpointsIn, from }: Run): string | undefined {
  if (ending?.state === 'FINISHED')
    return stop?.failure ? undefined : `it has stopped, but left no savepoint in ${stopsIn}`;
  if (!checkpointed && from !== 'missing') return undefined;
  if (!checkpointsIn) return 'it kept no checkpoints';
  const doubt = '. Flink did not report its end, so it may have finished, which deletes its checkpoints';
  return `there is no checkpoint in ${checkpointsIn}${checkpointed && !ending?.state ? doubt : ''}`;
}

/** Gives `undefined` only if the run is known to have left nothing, so that its own starting point still holds. */
export const findState = (ledger: Ledger, run: Run): Action<Snapshot | undefined> => ({
  key: `find-state:${run.id}:${run.since}`,
  changes: 'nothing',
  isBookkeeping: () => true,
  async run(ctx) {
    const clients = await ctx.clients(revisionOf(ledger, run.revision).spec.cluster);
    const host = hostOf(ledger, run.app);
    const stops = run.stop ? await stopSavepoints(requireSnapshotStore(clients, run.stopsIn), run) : [];
    // Flink deletes the checkpoints of a job that finishes, and any that it missed are out of date.
    const checkpoints = run.ending?.state === 'FINISHED' ? [] : await checkpointsOf(ctx, clients, run, host);
    const newest = await newestOfRun(clients, [...stops, ...checkpoints]);
    if (newest) return { kind: newest.kind, path: newest.path };
    const expected = expectation(run);
    if (expected) throw missing(run, expected);
    return undefined;
  },
});
