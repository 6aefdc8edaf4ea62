/** Works back from a running Flink cluster to the launches of its jobs. */
import { findRunning, isSession } from '../controllers/job/actions/borrow.ts';
import { isTerminal, type JobSummary, type Settings } from '../flink/flink.ts';
import { distributionLike, minorOf } from '../launch/distribution.ts';
import { selectSettings } from '../launch/settings.ts';
import type { TenantClients } from '../launch/tenant-clients.ts';
import { systemClock } from '../runtime/clock.ts';
import { Refused } from '../runtime/problem.ts';
import type { Launch } from './launch.ts';
import { itemsOf } from './lists.ts';

const KEPT = /^\$internal\.application\.main$/;

/** What Flink, its client and YARN work out for one launch, and would be wrong for the next. */
const DERIVED = [
  /^\$?internal\./,
  /^(jobmanager|taskmanager|rest)\.(rpc\.(address|port)|address|host|port)$/,
  /^jobmanager\.memory\.(heap\.size|off-heap\.size|jvm-metaspace\.size|jvm-overhead\.m(in|ax))$/,
  /^(blob\.server\.port|io\.tmp\.dirs|web\.(tmpdir|port|log\.path)|cluster\.id|high-availability\.cluster-id|jobmanager\.resource-id)$/,
  /^(process\.(\w+\.)?working-dir|env\.log\.dir|yarn\.(flink-dist-jar|provided\..*|properties-file\.location))$/,
  /^execution\.(attached|shutdown-on-attached-exit|state-recovery\..*)$/,
  /^yarn\.application\.id$/,
];

const isChosen = ([key, value]: [string, string], all: Settings): boolean => {
  const isOnlySize = key === 'jobmanager.memory.heap.size' && !('jobmanager.memory.process.size' in all);
  return value !== 'localhost' && (KEPT.test(key) || isOnlySize || !DERIVED.some((pattern) => pattern.test(key)));
};

const CHECK = 'Adoption restarts nothing, but the first upgrade or recovery runs this manifest';

const distributionOf = async ({ hdfs, cluster }: TenantClients, version: string): Promise<string> =>
  (await distributionLike(hdfs, cluster.spec.distributions, version)) ?? minorOf(version);

export async function readApplication(clients: TenantClients, applicationId: string): Promise<Launch[]> {
  const { host, report, settings } = await findRunning(systemClock, clients, applicationId);
  if (report.tags.includes('flinkyarn')) {
    throw new Refused('AlreadyManaged', `${applicationId} was started by the operator, for ${report.name}.`);
  }
  const flink = clients.flink(host.address);
  const jobs = (await flink.jobs()).filter((job) => !isTerminal(job));
  if (jobs.length === 0) throw new Refused('JobNotFound', `${applicationId} runs no job.`);

  const shared = isSession(settings);
  const ofHost: Settings = shared
    ? { 'yarn.application.id': applicationId }
    : {
        ...selectSettings(settings, (key) => isChosen([key, settings[key] ?? ''], settings)),
        'yarn.application.queue': report.queue,
      };
  const args = settings['$internal.application.program-args'];

  const flinkVersion = shared ? undefined : await distributionOf(clients, await flink.version());

  async function launchOf({ id: jobId, name }: JobSummary): Promise<Launch> {
    const [graph = [], checkpoints] = await Promise.all([flink.graph(jobId), flink.checkpointSettings(jobId)]);
    const widest = Math.max(1, ...graph.map(({ parallelism }) => parallelism));
    const interval = checkpoints?.intervalMs;
    return {
      kind: 'FlinkJob',
      name,
      args: itemsOf(args ?? ''),
      classpath: [],
      settings: {
        'parallelism.default': String(widest),
        ...(interval !== undefined && { 'execution.checkpointing.interval': `${interval}ms` }),
        ...ofHost,
      },
      adopt: { applicationId, jobId },
      fields: { flinkVersion },
      notes: [
        args === undefined || shared
          ? `${CHECK}: Flink does not tell the job's entryClass, args and own options, so fill them in.`
          : `${CHECK}: check the job's program, and that flinkVersion names a distribution of the YarnCluster.`,
      ],
    };
  }
  return Promise.all(jobs.map(launchOf));
}
