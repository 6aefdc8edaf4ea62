import type { FlinkJob } from '../api/flink-job.ts';
import type { CheckpointFigures, Checkpoints, Flink, Flow, Vertex } from '../flink/flink.ts';
import { measureFlow } from '../flink/flow.ts';
import { isJobManagerOf, ownReport } from '../launch/observe.ts';
import type { ClientsOf } from '../launch/tenant-clients.ts';
import { ledgerOf, readableLedgerOf } from '../ledger/job/codec.ts';
import { liveRun } from '../ledger/job/model.ts';
import { SECOND, sleep, systemClock } from '../runtime/clock.ts';
import { Refused } from '../runtime/problem.ts';
import { isJob, type JobOrSession } from './summary.ts';

/** What only the JobManager knows, or why it could not be asked. */
export interface LiveStatus {
  checkpoints?: Checkpoints;
  recentCheckpoints?: CheckpointFigures[];
  graph?: Vertex[];
  flow?: Flow;
  taskManagers?: number;
  /** Of a session. */
  slots?: { total: number; free: number };
  leftOut?: string;
}

/** The first request makes Flink fetch the figures, and a later one gets them. */
async function loadedGraph(flink: Flink, id: string): Promise<Vertex[] | undefined> {
  for (let tries = 1; ; tries += 1) {
    const graph = await flink.graph(id);
    const isDue = graph?.some(({ status, backPressured }) => status === 'RUNNING' && backPressured === undefined);
    if (!isDue || tries === 4) return graph;
    await sleep(systemClock, SECOND / 2);
  }
}

/** Refused unless the JobManager of this very application answers. Without `app`, that of the resource's status. */
export async function jobManagerOf(
  resource: JobOrSession,
  clientsOf: ClientsOf,
  app = resource.status?.application?.id,
): Promise<Flink> {
  const notUp = new Refused('NoJobManager', 'Its JobManager is not up.');
  if (app === undefined) throw notUp;
  const clients = await clientsOf(clusterOf(resource, app));
  const address = (await ownReport(clients, app))?.masterAddress;
  const flink = address === undefined ? undefined : clients.flink(address);
  if (!flink || !(await isJobManagerOf(flink, app))) throw notUp;
  return flink;
}

/** During a move, the spec names another cluster than the one that runs the application. */
function clusterOf(resource: JobOrSession, app: string): string {
  const hosts = isJob(resource) ? readableLedgerOf(resource)?.hosts : undefined;
  return hosts?.find((host) => host.app === app)?.cluster ?? resource.spec.cluster;
}

async function ofJob(job: FlinkJob, clientsOf: ClientsOf): Promise<LiveStatus> {
  const run = liveRun(ledgerOf(job));
  if (!run || run.stage === 'intended') return {};
  const flink = await jobManagerOf(job, clientsOf, run.app);
  const flow = await measureFlow(systemClock, flink, run.id);
  const [checkpoints, recentCheckpoints, graph, { taskManagers }] = await Promise.all([
    flink.checkpoints(run.id),
    flink.recentCheckpoints(run.id),
    loadedGraph(flink, run.id),
    flink.overview(),
  ]);
  return { checkpoints, recentCheckpoints, graph, flow, taskManagers };
}

export async function liveStatusOf(resource: JobOrSession, clientsOf: ClientsOf): Promise<LiveStatus> {
  if (isJob(resource)) return ofJob(resource, clientsOf);
  if (!resource.status?.jobManager) return {};
  const { slots, freeSlots, taskManagers } = await (await jobManagerOf(resource, clientsOf)).overview();
  return { slots: { total: slots, free: freeSlots }, taskManagers };
}
