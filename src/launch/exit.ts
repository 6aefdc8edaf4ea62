/** What a host leaves to tell how it, and its jobs, ended. */
import { type ArchivedJob, parseArchive } from '../flink/archive.ts';
import { tellingLines } from '../flink/errors.ts';
import type { JobId } from '../flink/flink.ts';
import { FENCE } from '../hadoop/submission.ts';
import type { ApplicationReport } from '../hadoop/yarn.ts';
import { flinkClusterId, type Host } from '../ledger/host.ts';
import { MiB } from '../runtime/bytes.ts';
import { bestEffort } from '../runtime/observation.ts';
import type { Problem } from '../runtime/problem.ts';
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

/** The end of the JobManager's log and standard error, as far as its node still serves them. */
export async function readLogTail({ yarn }: TenantClients, report: ApplicationReport | undefined): Promise<string> {
  const master = report?.masterContainer;
  if (!master) return '';
  const files = ['jobmanager.log', 'jobmanager.err'].map((file) => bestEffort(yarn.log(master, file, 64 * 1024)));
  return (await Promise.all(files)).join('\n');
}

/** What the program has printed in the JobManager. */
export async function readOutput(
  { yarn }: TenantClients,
  report: ApplicationReport | undefined,
): Promise<string | undefined> {
  return report?.masterContainer && bestEffort(yarn.log(report.masterContainer, 'jobmanager.out', 256 * 1024));
}

/** YARN's own doing: pre-emption, a lost node or a failed disk. */
const NOT_ITS_FAULT = /exitCode: -10[0126]\b|preempted|\*lost\* node/i;

export const wasLost = (report: ApplicationReport | undefined): boolean =>
  !report || report.type === FENCE || (report.state === 'FAILED' && NOT_ITS_FAULT.test(report.diagnostics));

const firstLines = (diagnostics: string): string =>
  diagnostics
    .trim()
    .split('\n')[0]
    ?.replace(/^Application \S+ failed \d+ times .*? due to /, '')
    .slice(0, 600) ?? '';

export function causeOfExit(app: string, report: ApplicationReport | undefined, logTail = ''): Problem {
  if (!report) return { reason: 'ApplicationForgotten', message: `YARN no longer knows application ${app}.` };
  if (report.type === FENCE)
    return { reason: 'LaunchExpired', message: `The launch of ${app} was held up, so its id was given up unused.` };
  const said = firstLines(report.diagnostics);
  if (report.state === 'KILLED')
    return { reason: 'ApplicationKilled', message: `Application ${app} was killed. ${said}`.trim() };
  if (report.finalStatus === 'SUCCEEDED') {
    return { reason: 'ClusterShutDown', message: `Somebody shut down the Flink cluster of application ${app}.` };
  }
  const lines = logTail.trim() && tellingLines(logTail);
  return {
    reason: 'ApplicationFailed',
    message:
      `Application ${app} ended as ${report.state}/${report.finalStatus}. ${said}${lines && `\nThe JobManager's log says:\n${lines}`}`.trim(),
  };
}
