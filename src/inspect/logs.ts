/** A JobManager's or a TaskManager's log, from YARN. */
import { z } from 'zod';
import type { FlinkJob } from '../api/flink-job.ts';
import { type ApplicationReport, belongsTo, type Container, hasEnded } from '../hadoop/yarn.ts';
import { conditionOf } from '../kube/conditions.ts';
import { placesOf, type Worker, workersIn } from '../launch/container-logs.ts';
import { ownReport } from '../launch/observe.ts';
import type { ClientsOf, TenantClients } from '../launch/tenant-clients.ts';
import { readableLedgerOf } from '../ledger/job/codec.ts';
import { bestEffort } from '../runtime/observation.ts';
import { Failure, Refused } from '../runtime/problem.ts';
import { count } from '../runtime/words.ts';
import { historyOf } from './history.ts';
import { followLog, type LogFile, type LogReader, showLog, WHOLE } from './log-text.ts';
import { hostsOf, isJob, type JobOrSession } from './summary.ts';

const flag = z.stringbool().optional();

/** Which log, as the query of a URL asks for it. */
export const logQuery = z.object({
  follow: flag,
  previous: flag,
  /** The start of a job id. */
  run: z.string().optional(),
  /** A number from 1, a container id, or `first`. Absent: the JobManager. */
  taskmanager: z.string().optional(),
  stream: z.enum(['log', 'out', 'err']).default('log'),
  tail: z.coerce.number().int().min(0).optional(),
  /** Reads only the last MiB, for a caller that asks again and again. */
  brief: flag,
});
export type LogQuery = z.output<typeof logQuery>;

function applicationOf(resource: JobOrSession, previous = false): string {
  const ledger = isJob(resource) ? readableLedgerOf(resource) : undefined;
  const known = [resource.status?.application?.id, ledger?.run?.app, ...(ledger?.past ?? []).map(({ app }) => app)];
  const app = [...new Set(known.filter(Boolean))][previous ? 1 : 0];
  if (app) return app;
  const why = previous ? '' : (conditionOf(resource, 'Ready')?.message ?? '');
  const what = `${previous ? 'earlier ' : ''}application`;
  throw new Refused('NoApplication', `${resource.kind} ${resource.metadata.name} has had no ${what}. ${why}`.trim());
}

async function runOf(
  clientsOf: ClientsOf,
  job: FlinkJob,
  id: string,
): Promise<{ application: string; cluster?: string }> {
  const { entries, leftOut = '' } = await historyOf(job, clientsOf);
  const runs = entries
    .filter((each) => each.kind === 'run')
    .filter((each) => each.job.startsWith(id.trim().toLowerCase()));
  const [found] = runs;
  if (found && runs.every((each) => each.job === found.job)) return found;
  const { name, namespace } = job.metadata;
  const advice = `\`flink-yarn history ${name} -n ${namespace}\` lists them. ${leftOut}`.trim();
  // It does not quote the id: secrets are masked in errors, which would confirm a guess.
  throw new Refused(
    'NotFound',
    `FlinkJob ${name} has ${found ? 'several runs' : 'no run'} whose job id starts like that. ${advice}`,
  );
}

/** YARN forgets a container as it ends, but the JobManager's log has named each one, with its host. */
async function formerWorkers({ yarn }: TenantClients, app: string, master: Container): Promise<Container[]> {
  const [opened, nodes] = await Promise.all([bestEffort(yarn.openLog(master, 'jobmanager.log', WHOLE)), yarn.nodes()]);
  const workers = new Map<string, Worker>();
  // A copy, because a slice would keep its whole block in memory.
  for await (const block of opened?.blocks ?? [])
    for (const worker of workersIn(block, app))
      if (!workers.get(worker.id)?.host) workers.set(worker.id, structuredClone(worker));
  return [...workers.values()].map((worker) => placesOf(worker, nodes)[0] ?? { id: worker.id, node: master.node });
}

async function containerOf(
  clients: TenantClients,
  report: ApplicationReport,
  { taskmanager: which, brief }: LogQuery,
): Promise<Container & { remark?: string }> {
  const { id: app, masterContainer: master } = report;
  if (!master) throw new Refused('NoContainer', `${app} is ${report.state}, with no container. ${report.diagnostics}`);
  if (which === undefined) return master;
  const live = (await clients.yarn.containers(app))
    .filter(({ id }) => id !== master.id)
    .sort((a, b) => a.id.localeCompare(b.id));
  const all = brief && Number(which) <= live.length ? live : [...live, ...(await formerWorkers(clients, app, master))];
  const workers = all.filter(({ id }, index) => id !== master.id && all.findIndex((each) => each.id === id) === index);
  const chosen = workers.find(({ id }, index) => id === which || index + 1 === (which === 'first' ? 1 : Number(which)));
  const listed = workers.map(({ id, node }, index) => `\n  ${index + 1}  ${id} on ${node}`).join('');
  const had = `${app} has had ${count(workers.length, 'TaskManager')}${listed && `. Choose one by its number:${listed}`}`;
  if (!chosen) throw new Refused('NoContainer', had);
  return which === 'first' && workers.length > 1 ? { ...chosen, remark: `Showing the first. ${had}` } : chosen;
}

function notFound({ hadoop }: TenantClients, { container, file }: LogFile, report: ApplicationReport): Refused {
  const hint =
    hasEnded(report) && hadoop.logServers?.length === 0
      ? ' YARN aggregates the logs of ended applications, and its configuration names no log server. Set yarn.log.server.web-service.url.'
      : file.endsWith('.log')
        ? ' A JVM that did not start writes only to its standard error.'
        : '';
  return new Refused('LogNotFound', `The node ${container.node} has no ${file} of ${container.id}.${hint}`);
}

/** The JobManager that YARN has replaced within the application, if that is what `previous` means. */
function formerMasterOf(resource: JobOrSession, { previous, taskmanager, run }: LogQuery): Container | undefined {
  const host = hostsOf(resource).find(({ app }) => app === resource.status?.application?.id);
  return previous && taskmanager === undefined && run === undefined ? host?.formerMaster : undefined;
}

/** A status is no authority on whose container it names, or on where to send a request. */
async function vouchedFor({ yarn }: TenantClients, app: string, container: Container): Promise<Container> {
  if (belongsTo(container.id, app) && (await yarn.nodes()).includes(container.node)) return container;
  throw new Refused('NoContainer', `YARN no longer has the node ${container.node} of the previous JobManager.`);
}

async function readOf(
  clients: TenantClients,
  app: string,
  query: LogQuery & { former?: Container },
  reader: LogReader,
): Promise<void> {
  const report = await ownReport(clients, app);
  if (!report) throw new Refused('ApplicationNotFound', `YARN no longer knows ${app}.`);
  const { remark, ...container }: Container & { remark?: string } = await (query.former
    ? vouchedFor(clients, app, query.former)
    : containerOf(clients, report, query));
  if (remark) await reader.receive({ remark });
  const file = `${query.taskmanager === undefined ? 'jobmanager' : 'taskmanager'}.${query.stream}`;
  const log = { yarn: clients.yarn, container, file };
  const shown = await showLog(log, query, reader);
  if (shown === undefined) throw notFound(clients, log, report);
  if (query.follow && !hasEnded(report)) await followLog(log, app, shown, reader);
}

export async function readLog(
  resource: JobOrSession,
  clientsOf: ClientsOf,
  query: LogQuery,
  reader: LogReader,
): Promise<void> {
  const former = formerMasterOf(resource, query);
  const { application: app, cluster = resource.spec.cluster } =
    query.run !== undefined && isJob(resource)
      ? await runOf(clientsOf, resource, query.run)
      : { application: applicationOf(resource, query.previous && !former) };
  try {
    await readOf(await clientsOf(cluster), app, { ...query, former }, reader);
  } catch (error) {
    if (!(error instanceof Failure) || error.reason === 'NoContainer') throw error;
    const { trackingUrl, id } = resource.status?.application ?? {};
    const web = id === app && trackingUrl ? `, or open ${trackingUrl}` : '';
    const state = conditionOf(resource, 'Ready')?.message;
    const otherwise = `On a Hadoop client, try \`yarn logs -applicationId ${app}\`${web}`;
    throw new Refused(
      error.reason,
      [error.message, otherwise, state && `Its status: ${state}`].filter(Boolean).join('\n'),
    );
  }
}
