/** What a host leaves to tell how it, and its jobs, ended. */
import { type ArchivedJob, parseArchive } from '../flink/archive.ts';
import type { JobId } from '../flink/flink.ts';
import { loggedOutput } from '../flink/traceback.ts';
import { FENCE } from '../hadoop/submission.ts';
import type { ApplicationReport } from '../hadoop/yarn.ts';
import { flinkClusterId, type Host } from '../ledger/host.ts';
import { MiB } from '../runtime/bytes.ts';
import { bestEffort } from '../runtime/observation.ts';
import type { Problem } from '../runtime/problem.ts';
import type { Reason } from '../runtime/reason.ts';
import { shorten } from '../runtime/shorten.ts';
import { isClustersFault, knownCause } from './causes.ts';
import { readTellingLines } from './container-logs.ts';
import type { TenantClients } from './tenant-clients.ts';

const LARGEST_ARCHIVE = 256 * MiB;

async function archiveFiles({ hdfs }: TenantClients, { archive, app, origin }: Host, job?: JobId): Promise<string[]> {
  if (archive === undefined || hdfs.qualify(archive) === undefined) return [];
  const within = async (folder: string): Promise<string[]> =>
    ((await hdfs.list(folder)) ?? []).map(({ name }) => `${folder}/${name}`);
  // Flink 2 files jobs by cluster and application, and a job sent with a jar is an application of the same id.
  const applications = `${archive}/${flinkClusterId(app)}/applications`;
  if (job && !origin) return [`${archive}/${job}`, `${applications}/${job}/jobs/${job}`];
  const folders = (await within(applications)).map((application) => `${application}/jobs`);
  if (job) return [archive, ...folders].map((folder) => `${folder}/${job}`);
  // A history server's folder holds other clusters' jobs too.
  const flat = origin && archive.startsWith(origin.folder) && folders.length === 0 ? [archive] : [];
  return (await Promise.all([...flat, ...folders].map(within))).flat();
}

/** One job's archive, or those of all the host's jobs. A job that was cut off has none. */
export async function readArchives(clients: TenantClients, host: Host, job?: JobId): Promise<ArchivedJob[]> {
  const jobs: ArchivedJob[] = [];
  for (const file of await archiveFiles(clients, host, job)) {
    const text = await clients.hdfs.readText(file, LARGEST_ARCHIVE);
    const archived = text === undefined ? undefined : parseArchive(text);
    if (archived) jobs.push(archived);
  }
  return jobs;
}

type Master = Pick<ApplicationReport, 'masterContainer'>;

/** The end of the JobManager's log, as far as its node still serves it. */
export async function readLogTail({ yarn }: TenantClients, { masterContainer }: Master): Promise<string> {
  return (masterContainer && (await bestEffort(yarn.log(masterContainer, 'jobmanager.log', 64 * 1024)))) ?? '';
}

/** What the last Python program has printed in the JobManager. During a preflight, that goes only to the log. */
export async function readOutput(clients: TenantClients, report: Master | undefined): Promise<string | undefined> {
  if (!report?.masterContainer) return undefined;
  const logged = loggedOutput(await readLogTail(clients, report));
  return logged || bestEffort(clients.yarn.log(report.masterContainer, 'jobmanager.out', 256 * 1024));
}

/** By the cluster's own doing: pre-emption, a lost node, a failed disk or a lease that has run out. */
export function wasLost(report: ApplicationReport | undefined): boolean {
  if (!report || report.type === FENCE) return true;
  return (
    report.state !== 'FINISHED' &&
    isClustersFault(knownCause({ process: 'JobManager', diagnostics: report.diagnostics }))
  );
}

function firstLines(diagnostics: string): string {
  const [line = ''] = diagnostics.trim().split('\n');
  return shorten(line.replace(/^Application \S+ failed \d+ times .*? due to /, ''), 600);
}

export interface Exit {
  cause: Problem;
  /** The reason of a known cause, whose words are in `cause`. */
  diagnosis?: Reason;
}

async function crashOf({ yarn }: TenantClients, report: ApplicationReport): Promise<Exit> {
  const { id, state, finalStatus, masterContainer: master } = report;
  const output = master && !wasLost(report) ? await readTellingLines(yarn, master, 'JobManager') : '';
  // An application that Flink has ended itself has a stack trace for its diagnostics.
  const [diagnostics, trace] = state === 'FINISHED' ? ['', report.diagnostics] : [report.diagnostics, ''];
  const known = knownCause({ process: 'JobManager', diagnostics, output: `${output}\n${trace}` });
  const why =
    known?.message ?? `${firstLines(report.diagnostics)}${output && `\nThe JobManager's log says:\n${output}`}`;
  const message = `Application ${id} ended as ${state}/${finalStatus}. ${why}`.trim();
  return { cause: { reason: 'ApplicationFailed', message }, diagnosis: known?.reason };
}

export async function causeOfExit(
  clients: TenantClients,
  app: string,
  report: ApplicationReport | undefined,
): Promise<Exit> {
  const because = (reason: Reason, message: string): Exit => ({ cause: { reason, message: message.trim() } });
  if (!report) return because('ApplicationForgotten', `YARN no longer knows application ${app}.`);
  if (report.type === FENCE)
    return because('LaunchExpired', `The launch of ${app} was held up, so its id was given up unused.`);
  if (report.state === 'KILLED' && !knownCause({ process: 'JobManager', diagnostics: report.diagnostics }))
    return because('ApplicationKilled', `Application ${app} was killed. ${firstLines(report.diagnostics)}`);
  if (report.finalStatus === 'SUCCEEDED')
    return because('ClusterShutDown', `Somebody shut down the Flink cluster of application ${app}.`);
  return crashOf(clients, report);
}
