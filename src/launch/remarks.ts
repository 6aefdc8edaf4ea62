/**
 * What is accepted but will not do what its author expects. Earlier releases ran all of this, so none of it is refused.
 * The options of the client are those that only YarnClusterDescriptor, the command line and the start scripts read.
 */
import type { HostSpec } from '../api/host-spec.ts';
import type { Settings } from '../flink/flink.ts';
import { OLD_SIZES } from '../flink/memory.ts';
import { flatten } from '../flink/settings.ts';
import { unlessRefused } from '../runtime/problem.ts';
import { STOCK_REST_PORT } from './settings.ts';
import { beyondPath, HADOOP_CLASSPATH } from './shell.ts';

const WITHOUT_EFFECT: [key: RegExp, advice: string][] = [
  [/^yarn\.application\.type$/, 'The type is always "Apache Flink". To mark applications, use yarn.tags'],
  [/^yarn\.(staging-directory|file-replication)$/, "Files are staged in the tenant's stateDir, with HDFS's defaults"],
  [/^yarn\.rolled-logs\./, 'Set yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds on the nodes'],
  [/^yarn\.properties-file\.location$/, 'Name a session under session'],
  [
    /^yarn\.security\.|^security\.kerberos\.fetch\.delegation-token$/,
    "The keytab and the tokens come from the tenant's kerberos in the YarnCluster",
  ],
  [/^env\.log\./, 'Use logConfiguration. Logs go where YARN keeps them'],
  [/^env\.(hadoop|yarn|hbase)\.conf\.dir$/, "Containers read the nodes' own. Ship others under files, as: classpath"],
  [/^env\.(pid\.dir|ssh\.opts|stdout-err\..*)$/, "Only Flink's start scripts read it"],
  [/^env\.java\.opts\.(client|sql-gateway)$/, 'main() runs in the JobManager, so use env.java.opts.jobmanager'],
  [/^(sql-client|sql-gateway|historyserver)\.|^env\.java\.opts\.historyserver$/, 'It is for another program of Flink'],
  [/^rest\.(path|retry\..*|await-leader-timeout)$/, "Only Flink's own client reads it"],
  [/^execution\.(attached|shutdown-on-attached-exit)$/, 'To wait for a job, use flink-yarn wait or job.multiPart'],
  [/^user\.artifacts\./, "Use files, and the tenant's artifactSources"],
  [/^(job\.|kubernetes\.operator\.job\.)autoscaler\./, 'Use autoscaler, with mode: apply'],
  [/^kubernetes\.operator\.periodic\.savepoint\./, 'Use savepoints.schedule'],
  [/^kubernetes\.operator\./, 'Use the fields under upgrade, restartPolicy and savepoints'],
  [/^kubernetes\./, 'The containers run on YARN. Use the fields under jobManager, taskManager and yarn'],
];

const FIXED_PORT = /^(rest\.(bind-)?port|blob\.server\.port|yarn\.application-master\.port)$/;

/** It is taken, if another JobManager is on the same node. */
export const isFixedPort = (key: string, value: string): boolean =>
  FIXED_PORT.test(key) && /^\s*[1-9]\d*\s*$/.test(value);

/** No value is repeated, since it may be secret. */
export function remarkOnOption(key: string, value: string): string | undefined {
  const advice = WITHOUT_EFFECT.find(([pattern]) => pattern.test(key))?.[1];
  if (advice) return `${key} has no effect. ${advice}.`;
  if (key === 'rest.port' && value.trim() === STOCK_REST_PORT)
    return `${key} has no effect: each JobManager takes a free port. To limit those, give rest.bind-port a range.`;
  if (isFixedPort(key, value))
    return `${key} is one port, so a second JobManager on the node cannot start. Use a range, such as 50100-50200${key === 'rest.port' ? ' in rest.bind-port' : ''}.`;
  if (key === 'high-availability.type' && /kubernetes/i.test(value))
    return `${key} names Kubernetes, but the JobManager runs on YARN. Use zookeeper, or leave it out: the operator restarts a lost JobManager.`;
  if (/^execution\.checkpointing\.(savepoint-)?dir$/.test(key) && /^\s*file:/i.test(value))
    return `${key} is on each node's own disk, where the next run will not find the state. Use a folder on HDFS or on an object store, or leave it out.`;
  if (key === HADOOP_CLASSPATH && value.split(',').some(beyondPath))
    return `${key} has an entry that is not a path, which is left out. Hadoop's own class path is always added.`;
  return undefined;
}

function overruledSizes(options: Settings, spec: Partial<HostSpec>): string[] {
  return OLD_SIZES.filter(({ old }) => old in options).flatMap(({ old, key }) => {
    const field = key.startsWith('job') ? 'jobManager' : 'taskManager';
    const winner = spec[field]?.memory === undefined ? key in options && key : `${field}.memory`;
    return winner ? `${old} has no effect beside ${winner}. Remove it.` : [];
  });
}

/** Options that are refused have no remarks. */
export function remarksOn(spec: Partial<HostSpec>): string[] {
  const { flinkConfiguration, logConfiguration = {} } = spec;
  try {
    const options = flatten(flinkConfiguration);
    return [
      ...Object.entries(options).flatMap(([key, value]) => remarkOnOption(key, value) ?? []),
      ...overruledSizes(options, spec),
      ...Object.keys(logConfiguration)
        .filter((name) => /^(log4j-(console|cli|session)\.properties|logback-(console|session)\.xml)$/.test(name))
        .map((name) => `${name} has no effect. On YARN, Flink reads ${name.replace(/-\w+/, '')}.`),
    ];
  } catch (error) {
    return unlessRefused(error) ?? [];
  }
}
