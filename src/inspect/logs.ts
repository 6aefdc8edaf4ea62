/** A JobManager's or a TaskManager's log, from YARN. */
import { z } from 'zod';
import type { FlinkJob } from '../api/flink-job.ts';
import { type ApplicationReport, type Container, hasEnded } from '../hadoop/yarn.ts';
import { conditionOf } from '../kube/conditions.ts';
import { placesOf, workersIn } from '../launch/container-logs.ts';
import { ownReport } from '../launch/observe.ts';
import type { ClientsOf, TenantClients } from '../launch/tenant-clients.ts';
import { readableLedgerOf } from '../ledger/job/codec.ts';
import { MiB } from '../runtime/bytes.ts';
import { systemClock as clock, SECOND, sleep } from '../runtime/clock.ts';
import { bestEffort } from '../runtime/observation.ts';
import { Failure, Refused } from '../runtime/problem.ts';
import { count, size } from '../runtime/words.ts';
import { historyOf } from './history.ts';
import { isJob, type JobOrSession } from './summary.ts';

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

/** Lines of the log, or a remark about it. */
export type LogPart = { text: string } | { remark: string };

export interface LogReader {
  receive(part: LogPart): Promise<void> | void;
  /** Ends `follow`. */
  signal?: AbortSignal;
}

const AT_FIRST = 16 * MiB;
const AT_EACH_LOOK = MiB;
/** So much of the end of one look identifies its place in the next. */
const OVERLAP = 4096;

function applicationOf(resource: JobOrSession, previous = false): string {
  const ledger = isJob(resource) ? readableLedgerOf(resource) : undefined;
  const known = [resource.status?.application?.id, ledger?.run?.app, ...(ledger?.past ?? []).map(({ app }) => app)];
  const app = [...new Set(known.filter(Boolean))][previous ? 1 : 0];
  if (app) return app;
  const why = previous ? 'Leave out --previous.' : (conditionOf(resource, 'Ready')?.message ?? '');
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
  const [log = '', nodes] = await Promise.all([bestEffort(yarn.log(master, 'jobmanager.log', AT_FIRST)), yarn.nodes()]);
  return workersIn(log, app).map((worker) => placesOf(worker, nodes)[0] ?? { id: worker.id, node: master.node });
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
  const had = `${app} has had ${count(workers.length, 'TaskManager')}${listed && `. Choose with --taskmanager N:${listed}`}`;
  if (!chosen) throw new Refused('NoContainer', had);
  return which === 'first' && workers.length > 1 ? { ...chosen, remark: `Showing the first. ${had}` } : chosen;
}

/**
 * What a later look at a log's end adds to an earlier one; `undefined` if the two do not meet. A line that was half
 * written comes again in full, because a secret can be found only in a whole line.
 */
function added(earlier: string, later: string): string | undefined {
  const end = later.startsWith(earlier) ? earlier : earlier.slice(-OVERLAP);
  const at = end === earlier && later.startsWith(end) ? 0 : later.lastIndexOf(end);
  if (at < 0) return undefined;
  const rest = later.slice(at + end.length);
  const ending = /^[ \t\r]*(\n|$)/.exec(rest);
  return ending ? rest.slice(ending[0].length) : earlier.slice(earlier.lastIndexOf('\n') + 1) + rest;
}

/** The last `most` bytes of a longer log may begin in the middle of a secret. */
const wholeLines = (tail: string, most: number): string =>
  (Buffer.byteLength(tail) < most ? tail : tail.replace(/^[^\n]*\n?/, '')).trimEnd();

/** Where following goes on. */
interface Position {
  app: string;
  container: Container;
  file: string;
  shown: string;
}

async function follow(
  clients: TenantClients,
  { app, container, file, shown }: Position,
  reader: LogReader,
): Promise<void> {
  for (let earlier = shown; !reader.signal?.aborted; ) {
    await sleep(clock, SECOND);
    const report = await clients.yarn.application(app);
    const tail = await clients.yarn.log(container, file, AT_EACH_LOOK);
    const later = tail === undefined ? earlier : wholeLines(tail, AT_EACH_LOOK);
    const more = added(earlier, later);
    if (more === undefined)
      await reader.receive({ remark: 'The log has rolled over, or grown too fast: some lines may be missing here.' });
    if (more !== '') await reader.receive({ text: more ?? later });
    earlier = later;
    if (!report || hasEnded(report)) return reader.receive({ remark: `${app} has ended.` });
  }
}

/** Gives no position once the application has ended. */
async function readOf(
  clients: TenantClients,
  app: string,
  query: LogQuery,
  reader: LogReader,
): Promise<Position | undefined> {
  const report = await ownReport(clients, app);
  if (!report) throw new Refused('ApplicationNotFound', `YARN no longer knows ${app}.`);
  const { remark, ...container } = await containerOf(clients, report, query);
  if (remark) await reader.receive({ remark });
  const file = `${query.taskmanager === undefined ? 'jobmanager' : 'taskmanager'}.${query.stream}`;
  const most = query.brief ? AT_EACH_LOOK : AT_FIRST;
  const whole = await clients.yarn.log(container, file, most);
  if (whole === undefined) {
    const hint = query.stream === 'log' ? ' A JVM that did not start writes only to --stream err.' : '';
    throw new Refused('LogNotFound', `The node ${container.node} has no ${file} of ${container.id}.${hint}`);
  }
  const text = wholeLines(whole, most);
  if (query.tail === undefined && Buffer.byteLength(whole) >= most)
    await reader.receive({ remark: `Only the last ${size(most)}:` });
  const lines = text.split('\n');
  await reader.receive({ text: lines.slice(Math.max(lines.length - (query.tail ?? lines.length), 0)).join('\n') });
  // A copy, because a slice would keep the whole text in memory for as long as it is followed.
  return hasEnded(report) ? undefined : { app, container, file, shown: structuredClone(text.slice(-AT_EACH_LOOK)) };
}

export async function readLog(
  resource: JobOrSession,
  clientsOf: ClientsOf,
  query: LogQuery,
  reader: LogReader,
): Promise<void> {
  const { application: app, cluster = resource.spec.cluster } =
    query.run !== undefined && isJob(resource)
      ? await runOf(clientsOf, resource, query.run)
      : { application: applicationOf(resource, query.previous) };
  try {
    const clients = await clientsOf(cluster);
    const position = await readOf(clients, app, query, reader);
    if (position && query.follow) await follow(clients, position, reader);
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
