/** Whether the next run will be able to restore the job's state. */
import { minorOf } from '../../../launch/distribution.ts';
import { declaredSettings } from '../../../launch/settings.ts';
import { filesAt, type TenantClients } from '../../../launch/tenant-clients.ts';
import type { Host } from '../../../ledger/host.ts';
import { hostOf } from '../../../ledger/hosting.ts';
import { clusterOfState, liveRun, revisionOf, stateLeft } from '../../../ledger/job/model.ts';
import type { RestorePoint } from '../../../ledger/job/stored.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { bestEffort } from '../../../runtime/observation.ts';
import { Refused, unlessRefused } from '../../../runtime/problem.ts';
import { snapshotStoreFor } from '../../../snapshots/store.ts';
import { isSameProgram, specWithScript } from '../../hosts/run-spec.ts';
import { answeringAt } from '../../hosts/world.ts';
import type { ActionContext } from '../../loop/step.ts';
import { cannotCopy, findOn } from '../actions/bring-state.ts';
import { flinkOf } from '../actions/commands.ts';
import { isNewCode, type RunGoal } from '../goal.ts';
import { carriesState, isOwnSnapshot, startingPoint } from '../restore-point.ts';
import { hostOfRun, type World } from '../world.ts';

/** A run that has yet to process can give no savepoint, so its stop would leave only what it starts from. */
function stateOfUnstarted(world: World, hash: string): RestorePoint | undefined {
  const { ledger } = world;
  const run = liveRun(ledger);
  // Until some run has got going, a path that a spec has named can still be corrected.
  const carriesOn = carriesState(world, hash) && (ledger.lastGoodRevision !== undefined || isOwnSnapshot(run?.from));
  return carriesOn && run?.processingSince === undefined ? run?.from : undefined;
}

export async function checkState(clients: TenantClients, world: World, hash: string): Promise<void> {
  const { ledger } = world;
  const { name } = clients.cluster.metadata;
  const moves = (clusterOfState(ledger) ?? name) !== name;
  const own = moves ? stateOfUnstarted(world, hash) : undefined;
  const point = own ?? startingPoint(world, hash);
  if (typeof point !== 'object') return;
  if (moves && (own || point === stateLeft(ledger))) {
    if (point.kind !== 'savepoint' && !(await findOn(clients, point))) throw cannotCopy(point, name);
  } else if ((await snapshotStoreFor(clients, point.path)?.has(point.path)) === false) {
    const reason = point.kind === 'named' ? 'SavepointNotFound' : 'StateMissing';
    throw new Refused(reason, `There is no snapshot at ${point.path}.`);
  }
}

/** Whether the live run's state is to go to a cluster that cannot read its checkpoints. */
export async function needsCopy(clients: TenantClients, world: World, hash: string): Promise<boolean> {
  const { ledger } = world;
  const folder = liveRun(ledger)?.checkpointsIn;
  const moves = clusterOfState(ledger) !== clients.cluster.metadata.name;
  if (folder === undefined || !moves || !carriesState(world, hash)) return false;
  return !(await filesAt(clients, folder)?.status(folder).catch(unlessRefused));
}

/** Whether another program is to follow a live run whose checkpoints are unaligned. */
export async function hasRecordsInFlight(ctx: ActionContext, world: World, revision: Revision): Promise<boolean> {
  const run = liveRun(world.ledger);
  const address = run && answeringAt(world, run.app);
  if (!run || !address || isSameProgram(revision.spec, revisionOf(world.ledger, run.revision))) return false;
  const flink = await flinkOf(ctx, { ...hostOfRun(world, run), address });
  return (await bestEffort(flink.checkpointSettings(run.id)))?.unaligned === true;
}

/** The live run's checkpoints, if new code is to carry on from their state. */
export function stateToFit(world: World, goal: RunGoal): string | undefined {
  const { ledger } = world;
  const run = liveRun(ledger);
  const carriesOn = carriesState(world, goal.revision);
  // A folder that is not named by the run may hold other jobs' checkpoints.
  return carriesOn && isNewCode(world, goal) && run?.checkpointsIn?.endsWith(`/${run.id}`)
    ? run.checkpointsIn
    : undefined;
}

/** Native snapshots and checkpoints are only sure to restore on the same Flink and the same state backend. */
export function isSameRuntime({ ledger }: World, revision: Revision, { app, origin }: Host): boolean {
  const { run } = ledger;
  const old = run && revisionOf(ledger, run.revision);
  const backend = (of: Revision): string | undefined => declaredSettings(specWithScript(of))['state.backend.type'];
  if (!old || backend(old) !== backend(revision)) return false;
  const before = hostOf(ledger, run.app)?.origin;
  if (run.app === app) return true;
  if (revision.distribution === '' || !before || old.spec.cluster !== revision.spec.cluster) return false;
  // A name can come to stand for another version.
  const [was, is] = [before, origin].map((each) => each?.inputs && minorOf(each.inputs.flinkVersion));
  return old.distribution === revision.distribution && (was ?? is) === (is ?? was);
}
