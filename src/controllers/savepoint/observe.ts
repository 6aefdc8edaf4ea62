import type { FlinkJob } from '../../api/flink-job.ts';
import type { FlinkSavepoint } from '../../api/flink-savepoint.ts';
import { type Flink, isProcessing, type JobSummary, type Savepoint } from '../../flink/flink.ts';
import { hasEnded } from '../../hadoop/yarn.ts';
import { isJobManagerOf, ownReport } from '../../launch/observe.ts';
import type { TenantClients } from '../../launch/tenant-clients.ts';
import { hostOf } from '../../ledger/hosting.ts';
import { readableLedgerOf as jobLedgerOf } from '../../ledger/job/codec.ts';
import { liveRun } from '../../ledger/job/model.ts';
import { isFinal, type Ledger, ledgerOf, type Request } from '../../ledger/savepoint.ts';
import { ifPresent, type Observation, observe } from '../../runtime/observation.ts';
import { type Problem, problemOf, Refused, Unreachable } from '../../runtime/problem.ts';
import { jobKeyOf } from '../../snapshots/catalogue.ts';
import { requireSnapshotStore } from '../../snapshots/store.ts';
import type { Context } from '../context.ts';
import { isAboutToRun, type Moment } from '../loop/step.ts';
import { triggerKey } from './actions.ts';
import { jobsNeeding } from './needs.ts';

/** What has become of a request. With no `savepoint`, neither Flink nor its folder has a trace of it. */
export interface Sighting {
  savepoint?: Savepoint;
  /** The run, as its JobManager lists it. */
  listed?: { address: string; job: JobSummary };
}

/** Everything that a decision about one FlinkSavepoint may depend on. */
export interface World extends Moment {
  resource: FlinkSavepoint;
  ledger: Ledger;
  job?: FlinkJob;
  freshId: string;
  /** Of the request that was open when the pass began. */
  sighting?: { trigger: string; seen: Observation<Sighting> };
  /** In a deletion, the jobs that could still start from it. */
  neededBy: FlinkJob[];
  /** In a deletion, why its files are out of reach for good: the YarnCluster is gone, or refuses this namespace. */
  cutOff?: Problem;
}

/** The job's ledger knows best, for as long as it has the host. After that, only YARN does. */
async function locate(
  clients: TenantClients,
  { app, run }: Request,
  job?: FlinkJob,
): Promise<{ address?: string; over: boolean }> {
  const ledger = jobLedgerOf(job);
  const host = ledger && hostOf(ledger, app);
  if (host) return { address: host.address, over: liveRun(ledger)?.id !== run };
  const report = await ownReport(clients, app);
  return report && !hasEnded(report) ? { address: report.masterAddress, over: false } : { over: true };
}

async function consult(
  flink: Flink,
  address: string,
  { app, run, trigger, isNew }: Request & { isNew: boolean },
): Promise<Sighting | undefined> {
  if (!(await isJobManagerOf(flink, app))) return undefined;
  const job = (await flink.jobs()).find(({ id }) => id === run);
  const savepoint = isNew && job && isProcessing(job) ? undefined : await flink.savepoint(run, trigger);
  return { savepoint, listed: job && { address, job } };
}

/** A failure may quote the program, and so the job's secrets. Without the job, those cannot be told from the rest. */
const UNQUOTED: Savepoint = { is: 'failed', trace: "the cause is in the JobManager's log" };

async function sight(
  context: Context,
  namespace: string,
  request: Request & { isNew: boolean },
  job?: FlinkJob,
): Promise<Sighting> {
  const clients = await context.tenants.get(request.cluster, namespace);
  const { address, over } = await locate(clients, request, job);
  const answer = address === undefined ? undefined : await observe(consult(clients.flink(address), address, request));
  const said = ifPresent(answer);
  if (said?.savepoint?.is === 'failed') return { savepoint: job ? said.savepoint : UNQUOTED };
  if (said?.savepoint) return said;
  // Flink forgets an outcome within minutes, and with its JobManager. The folder is listed last, so that it has all there is.
  const [found] = await requireSnapshotStore(clients, request.folder).savepoints(request.folder);
  if (found) return { savepoint: { is: 'written', path: found.path } };
  if (said || over) return said ?? {};
  if (answer?.is === 'unreachable') throw new Unreachable(answer.problem.reason, answer.problem.message);
  throw new Unreachable('JobManagerUnreachable', `The JobManager of ${request.app} has no known address.`);
}

async function observeDeletion(
  context: Context,
  namespace: string,
  request: Request,
): Promise<Pick<World, 'neededBy' | 'cutOff'>> {
  const cutOff = await context.tenants.get(request.cluster, namespace).then(
    () => undefined,
    (error: unknown) => (error instanceof Refused ? problemOf(error) : undefined),
  );
  return { cutOff, neededBy: jobsNeeding(request, context.jobs.list()) };
}

export async function observeSavepoint(
  context: Context,
  resource: FlinkSavepoint,
  attempts: World['attempts'],
): Promise<World> {
  const { namespace, deletionTimestamp } = resource.metadata;
  const ledger = ledgerOf(resource);
  const { request } = ledger;
  const job = context.jobs.get(jobKeyOf(resource));
  const isOpen = request && !isFinal(ledger);
  const isNew =
    request?.stage === 'intended' &&
    isAboutToRun({ attempts, now: context.clock.now() }, triggerKey(request), request.at);
  const sighting = isOpen
    ? { trigger: request.trigger, seen: await observe(sight(context, namespace, { ...request, isNew }, job)) }
    : undefined;
  const deletion = request && deletionTimestamp ? await observeDeletion(context, namespace, request) : { neededBy: [] };
  return { resource, ledger, job, attempts, sighting, ...deletion, freshId: context.ids(), now: context.clock.now() };
}
