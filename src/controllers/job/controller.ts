import type { FlinkJob } from '../../api/flink-job.ts';
import type { FlinkSession } from '../../api/flink-session.ts';
import { type Checkpoints, type Flow, isProcessing, type JobSummary } from '../../flink/flink.ts';
import { refreshMetrics } from '../../flink/flow.ts';
import { keyOf } from '../../kube/store.ts';
import { hostOf, isReleased } from '../../ledger/hosting.ts';
import { PATTERN } from '../../ledger/incident.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { type Ledger, liveRun, type Run } from '../../ledger/job/model.ts';
import { offerOf } from '../../ledger/session.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { jobKeyOf } from '../../snapshots/catalogue.ts';
import { turnPoll } from '../admission/move-turn.ts';
import { onTurn } from '../admission/rollout-turns.ts';
import { onDemandForRoom } from '../admission/standbys.ts';
import type { Context, Controller } from '../context.ts';
import { dependsOn } from '../hosts/dependants.ts';
import { concernsHosts, outdatedPoll } from '../hosts/outdated.ts';
import { hostPolls, jobManagerPoll } from '../hosts/polls.ts';
import { clientConfig } from '../hosts/present.ts';
import { servingJob } from '../hosts/serving.ts';
import { isHeldUp, viewOf } from '../hosts/world.ts';
import { Loop } from '../loop/loop.ts';
import type { Poll } from '../loop/pollers.ts';
import { announceRemarks, isNewlyObserved } from '../remarks.ts';
import { announceTrouble, remarksOnNonce } from './events.ts';
import { awaitsTurn } from './goal.ts';
import { hangKey, isBeingWatched } from './hangs.ts';
import { filesPoll } from './housekeeping/verify-files.ts';
import { observeJob } from './observe.ts';
import { reconcile } from './reconcile.ts';
import { announceDecision } from './scaling/present.ts';
import { remarksOnJob } from './script.ts';
import { announceSizing } from './sizing/present.ts';
import { samplingOf } from './sizing/sampling.ts';
import { currentApp, present } from './status.ts';
import { hasNotRead } from './trial.ts';
import { isHeldBack, isMultiPart, withOwnDetails, type World } from './world.ts';

const signCheckpoints = (checkpoints: Checkpoints | undefined): string =>
  `${checkpoints?.latest !== undefined} ${(checkpoints?.failing?.count ?? 0) >= PATTERN}`;

type Where = Record<'namespace' | 'uid' | 'cluster' | 'address' | 'id', string>;

function checkpointPoll(
  { tenants, meter }: Context,
  { namespace, uid, cluster, address, id }: Where,
  seen: Checkpoints | undefined,
): Poll<Checkpoints | undefined> {
  const measured = (checkpoints: Checkpoints | undefined): Checkpoints | undefined => {
    if (checkpoints?.latest) meter?.checkpointed(uid, id, checkpoints.latest.at);
    return checkpoints;
  };
  return {
    id: `checkpoints ${id}`,
    every: MINUTE,
    read: async () => measured(await (await tenants.get(cluster, namespace)).flink(address).checkpoints(id)),
    sign: (answer) => signCheckpoints(ifPresent(answer)),
    expected: signCheckpoints(measured(seen)),
  };
}

/** These two polls share one read, which feeds the metrics and the profile. They wake a job that has read its first record, that may hang, or whose profile has news. */
function flowPolls(
  context: Context,
  { namespace, uid, cluster, address, id }: Where,
  world: World,
  run: Run,
): Poll<{ flow?: Flow; mayHang: boolean; news?: string }>[] {
  const { tenants, meter, clock } = context;
  const [isAwaited, isWatched] = [hasNotRead(run), isBeingWatched(world, run)];
  const sampling = samplingOf(context, world, run);
  const { every = MINUTE, sooner, expected = '' } = sampling ?? {};
  const shared = {
    id: `flow ${id}`,
    every,
    sooner,
    // Each takes a dozen requests or more.
    budget: (360 * every) / MINUTE,
    async read() {
      const flink = (await tenants.get(cluster, namespace)).flink(address);
      const vertices = await refreshMetrics(clock, flink, id);
      const flow = await flink.flow(id, vertices);
      if (flow) meter?.measured(uid, id, flow);
      const mayHang = !isWatched && (await flink.mayHang(id, vertices));
      return { flow, mayHang, news: await sampling?.take(flink, vertices, flow) };
    },
  };
  return [
    {
      outdates: isWatched ? undefined : hangKey(run),
      ...shared,
      sign: (answer) =>
        String(Boolean((isAwaited && ifPresent(answer)?.flow?.recordsIn) || ifPresent(answer)?.mayHang)),
      expected: 'false',
    },
    { isRoutine: true, ...shared, sign: (answer) => ifPresent(answer)?.news ?? expected, expected },
  ];
}

const hasId =
  (id: string | undefined) =>
  (job: JobSummary): boolean =>
    job.id === id;

function polls(context: Context, world: World): Poll[] {
  const { ledger, resource, details } = world;
  const run = liveRun(ledger);
  const cluster = hostOf(ledger, run?.app)?.cluster;
  const address = run && ifPresent(viewOf(world, run.app).jobManager)?.address;
  const ofHosts = [
    ...hostPolls(context, world, run && isMultiPart(ledger, run) ? isHeldBack : hasId(run?.id)),
    ...outdatedPoll(context, servingJob(resource, ledger), world.differences),
    ...(run && awaitsTurn(world, run) ? [turnPoll(context, keyOf(resource))] : []),
  ];
  // A question about a cancelled run would fill Flink's cache, and so hold up its result.
  if (!run || run.batch || run.cancelledAt !== undefined || !cluster || !address) return ofHosts;
  const { namespace, uid } = resource.metadata;
  const where = { namespace, uid, cluster, address, id: run.id };
  const ofFiles = filesPoll(context, world, run);
  return [
    ...ofHosts,
    checkpointPoll(context, where, details.checkpoints),
    ...flowPolls(context, where, world, run),
    ...(ofFiles ? [ofFiles] : []),
  ];
}

function initialPoll(context: Context, job: FlinkJob): Poll | undefined {
  const ledger = readableLedgerOf(job);
  const run = ledger && liveRun(ledger);
  if (run?.stage !== 'live' || !ledger || ledger.plan) return undefined;
  const { cluster, address } = hostOf(ledger, run.app) ?? {};
  if (!cluster || !address) return undefined;
  const sign = (jobs: JobSummary[]): string => String(jobs.some((each) => each.id === run.id && isProcessing(each)));
  return jobManagerPoll(context, { namespace: job.metadata.namespace, cluster, address }, sign, 'true');
}

/** main() has no time to lose while its JobManager is silent. That host either answers again or is given up. */
function isSubmissionCutOff(world: World): boolean {
  const run = liveRun(world.ledger);
  const host = run?.stage === 'intended' ? hostOf(world.ledger, run.app) : undefined;
  return host !== undefined && !isReleased(host) && viewOf(world, host.app).jobManager.is === 'unreachable';
}

function signOffer(session: FlinkSession): string {
  const host = offerOf(session)?.host;
  return `${host?.app} ${host?.lease?.hold} ${session.metadata.deletionTimestamp}`;
}

export function jobController(context: Context): Controller {
  const { jobs, sessions, clusters } = context;
  const loop = new Loop<FlinkJob, Ledger, World>(context, {
    name: 'FlinkJob',
    store: jobs,
    ledgerOf: readableLedgerOf,
    whileUnreadable: { phase: 'Unknown' },
    needsNoCleanup: ({ spec }) => spec.deletionPolicy === 'orphan',
    observe: (job, attempts) => observeJob(context, job, attempts),
    carryOver: (world, resource, attempts) => ({ ...world, resource, attempts, freshId: context.ids() }),
    reconcile,
    isHeldUp: (world) => isHeldUp(world) || isSubmissionCutOff(world),
    present: (world, report) => present(withOwnDetails(world), report),
    polls: (world) => polls(context, withOwnDetails(world)),
    initialPoll: (job) => initialPoll(context, job),
    configMap: (world) => ({
      name: `${world.resource.metadata.name}-flink-client`,
      data: clientConfig(world, currentApp(world)),
    }),
  });
  jobs.onChange((now, before) => {
    announceDecision(context, now, before);
    announceTrouble(context, now, before);
    announceSizing(context, now, before);
    if (before && now?.metadata.uid !== before.metadata.uid) context.profiles?.delete(before.metadata.uid);
    if (isNewlyObserved(now, before))
      announceRemarks(context, now, [...remarksOnNonce(now), ...remarksOnJob(now.spec)]);
  });
  clusters.onChange((now, before) => {
    const name = (now ?? before)?.metadata.name;
    if (concernsHosts(now, before)) loop.wakeAll((job) => dependsOn(job, name));
  });
  sessions.onChange((now, before) => {
    const { namespace, name } = (now ?? before)?.metadata ?? {};
    if (now && before && signOffer(now) === signOffer(before)) return;
    loop.wakeAll(
      (job) =>
        job.metadata.namespace === namespace &&
        (job.spec.session?.name === name || (readableLedgerOf(job)?.hosts ?? []).some(({ owned }) => !owned)),
    );
  });
  onDemandForRoom(context, { job: (job) => loop.wake(job) });
  onTurn(context, jobs, (job) => loop.wake(job));
  context.savepoints.onChange((now, before) => {
    const changed = now ?? before;
    const job = changed && jobs.get(jobKeyOf(changed));
    if (job && (now?.status?.path ?? before?.status?.path) !== undefined) loop.wake(job);
  });
  return loop;
}
