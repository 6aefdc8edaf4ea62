import { SIDE } from '../../api/annotations.ts';
import { nameOfSide, otherThan, side } from '../../api/flink-blue-green-job.ts';
import type { FlinkJob } from '../../api/flink-job.ts';
import type { FlinkSession } from '../../api/flink-session.ts';
import { type Flink, isProcessing, isTerminal, type JobSummary } from '../../flink/flink.ts';
import { keyOf } from '../../kube/store.ts';
import { readOutput } from '../../launch/exit.ts';
import { isWhole, mayHaveStray } from '../../launch/leftover-containers.ts';
import { lacksSlots } from '../../launch/room.ts';
import type { Host } from '../../ledger/host.ts';
import { hostOf } from '../../ledger/hosting.ts';
import { ledgerOf, readableLedgerOf } from '../../ledger/job/codec.ts';
import { isStopping, type Ledger, liveRun, revisionOf, type Run } from '../../ledger/job/model.ts';
import { offerOf, readableLedgerOf as sessionLedgerOf } from '../../ledger/session.ts';
import { SECOND } from '../../runtime/clock.ts';
import { bestEffort, ifPresent, observe } from '../../runtime/observation.ts';
import { newest, savepointsOf, takenBy } from '../../snapshots/catalogue.ts';
import { isListable } from '../../snapshots/store.ts';
import { mayMove } from '../admission/move-turn.ts';
import { warmingQueues } from '../admission/neighbours.ts';
import type { Context } from '../context.ts';
import { observeSurroundings } from '../hosts/observe.ts';
import { servingJob } from '../hosts/serving.ts';
import { type HostingWorld, viewOf } from '../hosts/world.ts';
import { isAboutToRun, type Moment } from '../loop/step.ts';
import { stopKey } from './actions/commands.ts';
import { declaredSpec } from './declared.ts';
import { withLayout } from './scaling/layout.ts';
import { hasNotRead, isSlowToRestore } from './trial.ts';
import { knownVersion, type RunDetails, SLOW_SLOTS, summaryOf, tellingJobOf, type World } from './world.ts';

/** A job that has just been submitted has nothing to tell yet, and its JobManager has better things to do. */
const STARTING = 2 * SECOND;

/** A stop that is quicker than this is not asked how far it has got. */
const SLOW_STOP = 3 * SECOND;

async function ofEndedJob(flink: Flink, id: string): Promise<RunDetails> {
  const [result, checkpoints, failures] = await Promise.all([
    observe(flink.result(id)),
    bestEffort(flink.checkpoints(id)),
    bestEffort(flink.failures(id)),
  ]);
  return { result, checkpoints, failures };
}

async function ofLiveJob(flink: Flink, run: Run, job: JobSummary, now: number): Promise<RunDetails> {
  const needsFlow = (hasNotRead(run) && job.tasks.running > 0) || isSlowToRestore(run, job, now);
  const [batch, settings, checkpoints, failures, flow] = await Promise.all([
    run.batch ?? bestEffort(flink.isBatch(run.id)),
    run.checkpoints ? undefined : observe(flink.checkpointSettings(run.id)),
    bestEffort(flink.checkpoints(run.id)),
    bestEffort(flink.failures(run.id)),
    needsFlow ? observe(flink.flow(run.id)) : undefined,
  ]);
  // Flink has no settings to show for a job that cannot checkpoint at all.
  const none = settings?.is === 'absent' && isProcessing(job) ? { retained: false } : undefined;
  return { batch, checkpoints, failures, flow, checkpointSettings: ifPresent(settings) ?? none };
}

async function detailsOf(flink: Flink, run: Run, job: JobSummary, moment: Moment): Promise<RunDetails> {
  const { now } = moment;
  const isSent = isStopping(run) && run.stop && !isAboutToRun(moment, stopKey(run.stop.trigger), run.stop.at);
  const trigger = isSent || isTerminal(job) ? run.stop?.trigger : undefined;
  const stop =
    trigger === undefined ? undefined : { trigger, savepoint: await observe(flink.savepoint(run.id, trigger)) };
  if (job.state === 'FINISHED' && ifPresent(stop?.savepoint)?.is === 'written') return { stop };
  if (isTerminal(job)) return { stop, ...(await ofEndedJob(flink, run.id)) };
  const isYoung = job.state === 'INITIALIZING' || (!isProcessing(job) && now < run.since + STARTING);
  if (!isStopping(run)) return isYoung ? {} : ofLiveJob(flink, run, job, now);
  const isSlow = run.stage === 'savepointing' && now > run.stop.at + SLOW_STOP;
  return { stop, checkpoints: isSlow ? await bestEffort(flink.checkpoints(run.id)) : undefined };
}

/**
 * Flink calls a job cancelled or failed although a TaskManager that it cannot reach may work on, and reports no such
 * loss. Only the cancellation of tasks that were all running has waited for each, so that a host which is still whole
 * has no lost TaskManager. A restart or a rescale may have left one behind.
 */
function hasWaitedForAll(ledger: Ledger, host: Host, { failures }: RunDetails, flinkNow: number): boolean {
  const mayBeRescaled = ledger.revisions[ledger.run?.revision ?? '']?.shape !== undefined;
  return !mayBeRescaled && failures?.every(({ at }) => flinkNow > at + host.graceMs) === true;
}

async function observeRun(context: Context, world: HostingWorld<Ledger> & { resource: FlinkJob }): Promise<RunDetails> {
  const run = liveRun(world.ledger);
  const host = hostOf(world.ledger, run?.app);
  const jobManager = host && ifPresent(viewOf(world, host.app).jobManager);
  const job = run && summaryOf(world, run);
  if (!run || !host || !jobManager || !job) return {};
  const clients = await context.tenants.get(host.cluster, world.resource.metadata.namespace);
  const flink = clients.flink(jobManager.address);
  const isAborted = job.state === 'CANCELED' || job.state === 'FAILED';
  const reading = detailsOf(flink, run, job, world);
  // A job that has stopped with a savepoint has no times that matter, and the next run waits.
  const timing = job.reportedAt ?? (job.state === 'FINISHED' ? undefined : bestEffort(flink.time(run.id)));
  const mayHaveLostTaskManager = async (): Promise<boolean> => {
    const hasWaited =
      job.state === 'CANCELED' && hasWaitedForAll(world.ledger, host, await reading, (await timing) ?? 0);
    return !(hasWaited && (await isWhole(clients, host, flink, world.now))) && mayHaveStray(clients, host, world.now);
  };
  const [read, flinkNow, flinkVersion, silence] = await Promise.all([
    reading,
    timing,
    knownVersion(world.resource, run) ?? bestEffort(flink.version()),
    isAborted ? observe(mayHaveLostTaskManager()) : undefined,
  ]);
  const details = {
    ...read,
    run: run.id,
    flinkVersion,
    mayHaveStray: silence,
    clockLead: flinkNow && world.now - flinkNow,
  };
  if (!isAborted || !host.applicationMode) return details;
  const [mainFailure, output] = await Promise.all([
    job.state === 'CANCELED' ? bestEffort(flink.mainFailure()) : undefined,
    revisionOf(world.ledger, run.revision).spec.program.python &&
      readOutput(clients, ifPresent(viewOf(world, host.app).report)),
  ]);
  return { ...details, mainFailure, output };
}

async function observeCrowding(context: Context, world: HostingWorld<Ledger>): Promise<string[]> {
  const { plan, hosts } = world.ledger;
  const run = liveRun(world.ledger);
  const waiting = [
    run && tellingJobOf(world, run)?.tasks.waiting && world.now > run.since + SLOW_SLOTS ? run.app : undefined,
    plan?.path === 'handover' && world.now > plan.host.since + SLOW_SLOTS ? plan.host.app : undefined,
  ];
  const crowded: string[] = [];
  for (const { app, cluster } of hosts.filter((host) => waiting.includes(host.app))) {
    const report = ifPresent(viewOf(world, app).report);
    const jobManager = ifPresent(viewOf(world, app).jobManager);
    if (!report || !jobManager) continue;
    const clients = await context.tenants.get(cluster, world.resource.metadata.namespace);
    if (await bestEffort(lacksSlots(clients, report, jobManager.address, 1))) crowded.push(app);
  }
  return crowded;
}

function sessionsOf({ sessions }: Context, job: FlinkJob, ledger: Ledger): [string, FlinkSession | undefined][] {
  const specs = [job.spec, ...Object.values(ledger.revisions).map(({ spec }) => spec)];
  const names = specs.flatMap(({ session }) => session?.name ?? []);
  return names.map((name) => [name, sessions.get(`${job.metadata.namespace}/${name}`)]);
}

/** A session that is being deleted takes no job, so none is due to move to its newest cluster. */
const offeredBy = (session: FlinkSession | undefined): string | undefined =>
  session?.metadata.deletionTimestamp ? undefined : offerOf(session)?.host.app;

const observeSessions = (context: Context, job: FlinkJob, ledger: Ledger): World['sessions'] =>
  Object.fromEntries(sessionsOf(context, job, ledger).map(([name, session]) => [name, offeredBy(session)]));

function observeSessionLeases(context: Context, job: FlinkJob, ledger: Ledger): World['sessionLeases'] {
  const hosts = sessionsOf(context, job, ledger).flatMap(([, session]) => sessionLedgerOf(session)?.hosts ?? []);
  return Object.fromEntries(hosts.map(({ app, lease }) => [app, lease]));
}

function otherSideOf({ jobs }: Context, job: FlinkJob): FlinkJob | undefined {
  const own = side.options.find((each) => each === job.metadata.labels?.[SIDE]);
  return own && jobs.get(nameOfSide(keyOf(job).replace(/-\w+$/, ''), otherThan(own)));
}

export async function observeJob(context: Context, resource: FlinkJob, attempts: Moment['attempts']): Promise<World> {
  const ledger = ledgerOf(resource);
  const surroundings = await observeSurroundings(context, resource, ledger, {
    path: resource.metadata.name,
    proving: liveRun(ledger)?.app,
    serving: servingJob(resource),
    run: ledger.run?.stage === 'intended' ? undefined : ledger.run,
  });
  const world = { ...surroundings, resource, ledger, attempts, now: context.clock.now() };
  const cluster = hostOf(ledger, liveRun(ledger)?.app)?.cluster;
  const [details, crowded, clients] = await Promise.all([
    observeRun(context, world),
    observeCrowding(context, world),
    cluster === undefined ? undefined : bestEffort(context.tenants.get(cluster, resource.metadata.namespace)),
  ]);
  return withLayout(context, {
    ...world,
    declared: declaredSpec(context, resource, ledger),
    freshId: context.ids(),
    details,
    crowded,
    profile: context.profiles?.get(resource.metadata.uid),
    sizesOfOtherSide: readableLedgerOf(otherSideOf(context, resource))?.autoscaled,
    mayMove: mayMove(context, resource),
    requested: newest(savepointsOf(context.savepoints, resource).map(takenBy)),
    sessions: observeSessions(context, resource, ledger),
    sessionLeases: observeSessionLeases(context, resource, ledger),
    canList: (folder) => !clients || isListable(clients, folder),
    isSuspending: (cluster) => context.clusters.get(cluster)?.spec.maintenance === 'suspend',
    warming: () => (liveRun(ledger) ? warmingQueues(context, resource) : []),
  });
}
