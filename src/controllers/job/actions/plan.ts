/** Everything that can be checked before the old run is touched, and the choice of a way to the new one. */
import { isProcessing, type Program } from '../../../flink/flink.ts';
import type { Blueprint } from '../../../launch/blueprint.ts';
import { lacksSlots, roomFor } from '../../../launch/room.ts';
import { declaredSettings } from '../../../launch/settings.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import type { Host } from '../../../ledger/host.ts';
import { homeOn, hostOf, isReleased, workFolder } from '../../../ledger/hosting.ts';
import { liveRun, pathOf, type Plan, revisionOf } from '../../../ledger/job.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { digest } from '../../../runtime/ids.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import { NotYet, Refused } from '../../../runtime/problem.ts';
import { snapshotStoreFor } from '../../../snapshots/store.ts';
import { inTurn } from '../../admission/launch-turn.ts';
import { queueOf, warmingQueues } from '../../admission/neighbours.ts';
import { draft } from '../../hosts/actions.ts';
import { isWornOut } from '../../hosts/renewal.ts';
import { viewOf } from '../../hosts/world.ts';
import type { Action, ActionContext } from '../../loop/step.ts';
import type { RunGoal } from '../goal.ts';
import { isRedeploy, startingPoint } from '../restore-point.ts';
import { styleOf } from '../revision.ts';
import { isStateful, summaryOf, type World } from '../world.ts';
import { borrow } from './borrow.ts';
import { CHECKPOINT_DIR, designOf, programOf } from './program.ts';

type Way = Pick<Plan, 'path' | 'host' | 'fitsInstead' | 'loadOn'>;

interface Survey {
  ctx: ActionContext;
  clients: TenantClients;
  world: World;
  hash: string;
  revision: Revision;
  program: Program;
  work: string;
}

/** User code can leak its classes, so a JobManager is replaced before it runs out of metaspace. */
const MOST_LOADS = 20;

/** A run that is doing its work is worth more than an upgrade that may not fit. */
function isWorking(world: World): boolean {
  const run = liveRun(world.ledger);
  const job = run && summaryOf(world, run);
  return job !== undefined && isProcessing(job);
}

async function inSession({ ctx, clients, world, revision, program }: Survey): Promise<Way> {
  const { host, report } = await borrow(ctx, clients, revision);
  const run = liveRun(world.ledger);
  const old = run && revisionOf(world.ledger, run.revision);
  if (old && isWorking(world)) {
    const { freeSlots } = await clients.flink(host.address).overview();
    const more = program.parallelism - (await programOf(ctx, clients, old)).parallelism - freeSlots;
    if (more > 0 && (await lacksSlots(clients, report.queue, host.address, more))) {
      throw new Refused(
        'QueueFull',
        `The queue ${report.queue} has no room for the slots that parallelism ${program.parallelism} needs.`,
      );
    }
  }
  return { path: 'in-place', host, fitsInstead: true, loadOn: run && host.app };
}

function reusable(world: World, { hash }: Blueprint): Host | undefined {
  const { ledger, resource } = world;
  const mayStay = resource.spec.upgrade.strategy === 'auto';
  return ledger.hosts.find(
    (host) =>
      host.origin?.hash === hash &&
      !host.boots &&
      !isReleased(host) &&
      !isWornOut(world, host) &&
      host.loads < MOST_LOADS &&
      (mayStay || host.app !== ledger.run?.app),
  );
}

/** The old host can try the new main() if it would give it the same classes and files. */
function standIn({ ledger }: World, revision: Revision, old: Host | undefined): string | undefined {
  const launchedFrom = ledger.revisions[old?.origin?.revision ?? ''];
  const surroundings = ({ spec, distribution, files }: Revision): string =>
    digest([spec.cluster, distribution, spec.files ?? [], Object.values(files).map(({ sha256 }) => sha256)]);
  const submits = styleOf(revision).start === 'submit' && !old?.boots;
  return submits && launchedFrom && surroundings(launchedFrom) === surroundings(revision) ? old?.app : undefined;
}

async function besideOrInstead(survey: Survey, host: Host, { settings, slots, placement }: Blueprint): Promise<Way> {
  const { ctx, clients, world, revision } = survey;
  const old = hostOf(world.ledger, liveRun(world.ledger)?.app);
  if (!old) return { path: 'stop-first', host, fitsInstead: true };

  const room = await roomFor(clients, placement.queue, settings, { slots, jobManager: true });
  const report = ifPresent(viewOf(world, old.app).report);
  const leaf = (queue: string | undefined): string | undefined => queue?.split('.').at(-1);
  const freesRoom = old.owned && old.cluster === host.cluster && leaf(report?.queue) === leaf(placement.queue);
  const freedMb = freesRoom ? (report?.allocatedMb ?? 0) : 0;
  const fitsInstead = !room || room.neededMb <= room.freeMb + freedMb;
  const fitsBeside = !room || (room.neededMb <= room.freeMb && room.admits);
  if (!host.boots && fitsBeside && world.resource.spec.upgrade.strategy !== 'stop-first') {
    if (!warmingQueues(ctx.context, ctx.resource).includes(queueOf(host))) {
      return { path: 'handover', host, fitsInstead, loadOn: host.app };
    }
    throw new NotYet('WaitingForTurn', `Another job is warming a cluster in the queue ${placement.queue}.`);
  }
  if (fitsInstead || !isWorking(world))
    return { path: 'stop-first', host, fitsInstead, loadOn: standIn(world, revision, old) };
  throw new Refused(
    'QueueFull',
    `The new run needs ${room.neededMb} MiB, and the queue ${placement.queue} would not have that even with the ${freedMb} MiB of the old.`,
  );
}

async function onOwnHost(survey: Survey): Promise<Way> {
  const { ctx, clients, world, hash, revision, work } = survey;
  const trial = { id: world.freshId, from: startingPoint(world, hash), allowNonRestoredState: false };
  const design = await designOf(ctx, clients, revision, trial);
  const existing = reusable(world, design.blueprint);
  if (!existing)
    return besideOrInstead(survey, await draft(ctx, clients, design, { revision: hash, work }), design.blueprint);
  const run = liveRun(world.ledger);
  const path = !run || run.app === existing.app ? 'in-place' : 'handover';
  return { path, host: existing, fitsInstead: false, loadOn: run && existing.app };
}

async function checkState({ hdfs, cluster }: TenantClients, world: World, hash: string): Promise<void> {
  const { ledger } = world;
  const point = startingPoint(world, hash);
  const path = pathOf(point);
  if (path !== undefined && (await snapshotStoreFor({ hdfs }, path)?.has(path)) === false) {
    const isNamed = typeof point === 'object' && point.kind === 'named';
    throw new Refused(isNamed ? 'SavepointNotFound' : 'StateMissing', `There is no snapshot at ${path}.`);
  }
  const previous = ledger.revisions[ledger.run?.revision ?? ''];
  const moves = previous && previous.spec.cluster !== cluster.metadata.name;
  if (!ledger.run || !moves || !isStateful(world) || isRedeploy(ledger, hash)) return;
  const { stopsIn } = ledger.run;
  if (!hdfs.qualify(stopsIn)) {
    const message = `YarnCluster ${cluster.metadata.name} cannot read the job's state in ${stopsIn}.`;
    throw new Refused('StateUnreachable', message);
  }
  // Refused if this cluster's user may not look there.
  await hdfs.status(stopsIn);
}

/** Native snapshots and checkpoints are only sure to restore on the same Flink and the same state backend. */
function isSameRuntime({ ledger }: World, revision: Revision, { app }: Host): boolean {
  const { run } = ledger;
  const old = run && revisionOf(ledger, run.revision);
  const backend = ({ spec }: Revision): string | undefined => declaredSettings(spec)['state.backend.type'];
  if (!old || backend(old) !== backend(revision)) return false;
  const isKnown = revision.distribution !== '' && hostOf(ledger, run.app)?.origin !== undefined;
  return (
    run.app === app ||
    (isKnown && old.distribution === revision.distribution && old.spec.cluster === revision.spec.cluster)
  );
}

/** A plan is made again when one of these changes. */
export function termsOf(world: World, hash: string): string {
  const { upgrade, job } = world.resource.spec;
  const session = world.sessions[revisionOf(world.ledger, hash).spec.session?.name ?? ''];
  return digest([hash, world.location, upgrade.strategy, session, job.initialSavepointPath, job.upgradeMode]);
}

const check = (world: World, hash: string): Action<Plan> => ({
  key: `plan:${termsOf(world, hash)}:${world.ledger.run?.since}`,
  changes: 'nothing',
  async run(ctx) {
    const revision = revisionOf(world.ledger, hash);
    const clients = await ctx.clients(revision.spec.cluster);
    const home = homeOn(world.ledger, revision.spec.cluster);
    if (!home) throw new NotYet('Preparing', `The job has no folder on YarnCluster ${revision.spec.cluster} yet.`);
    const [program] = await Promise.all([programOf(ctx, clients, revision), checkState(clients, world, hash)]);
    const survey = { ctx, clients, world, hash, revision, program, work: workFolder(world.ledger, home) };
    const way = await (styleOf(revision).host === 'own' ? onOwnHost(survey) : inSession(survey));
    return {
      ...way,
      revision: hash,
      terms: termsOf(world, hash),
      checkpointDir: (program.settings[CHECKPOINT_DIR] ?? `${home.folder}/checkpoints`).trim().replace(/\/+$/, ''),
      sameRuntime: isSameRuntime(world, revision, way.host),
    };
  },
});

/** A plan that needs a new application takes its turn to launch. */
export function makePlan(world: World, { revision }: RunGoal): Action<Plan> {
  const isNew = ({ host }: Plan): boolean => host.owned && !hostOf(world.ledger, host.app);
  return inTurn(world, revisionOf(world.ledger, revision).spec.cluster, isNew, check(world, revision));
}
