import { warningAbout } from '../flink/versions.ts';
import { rootOf } from '../hadoop/hdfs-path.ts';
import { describeYarn } from '../hadoop/yarn.ts';
import { isJobManagerOf } from '../launch/observe.ts';
import { readDistribution } from '../launch/distribution.ts';
import { APPLICATION_TYPE } from '../ledger/host.ts';
import { place } from '../launch/placement.ts';
import type { TenantClients } from '../launch/tenant-clients.ts';
import { MiB } from '../runtime/bytes.ts';
import { randomIds } from '../runtime/ids.ts';
import { messageOf, Refused } from '../runtime/problem.ts';
import { bestEffort } from '../runtime/observation.ts';
import { folderOf, type HadoopOptions, openClients } from '../access/hadoop.ts';
import { count } from '../runtime/words.ts';
import { type Format, harmless, paint, print, printData } from './terminal.ts';

interface Options extends HadoopOptions {
  queue?: string;
  distribution?: string;
  output?: Format;
}

interface Hop {
  name: string;
  /** Says what it found; `undefined` if there is nothing to check it with, for the reason in `unless`. */
  check(clients: TenantClients, options: Options): Promise<string | undefined>;
  unless?: string;
  fix?(clients: TenantClients): string;
}

interface Finding {
  hop: string;
  result: 'ok' | 'skipped' | 'failed';
  message: string;
  fix?: string;
}

const HOST_NAMES = "Its host name must resolve from here, and in the operator's pod (the chart's hostAliases).";

async function writeAndRead({ hdfs, stateDir }: TenantClients): Promise<string> {
  const probe = `${stateDir}/.doctor-${randomIds()}`;
  try {
    await hdfs.create(probe, probe);
    if ((await hdfs.readText(probe, MiB)) !== probe) throw new Refused('Garbled', 'A file read back differently.');
    return 'wrote a file, and read it back';
  } finally {
    await bestEffort(hdfs.remove(probe));
  }
}

async function distributions(
  { hdfs, cluster }: TenantClients,
  { distribution: path }: Options,
): Promise<string | undefined> {
  const found = [];
  for (const each of path ? [{ name: path, path }] : cluster.spec.distributions) {
    const { version } = await readDistribution(hdfs, each);
    found.push(`Flink ${version} at ${each.path}`, ...[warningAbout(version) ?? []].flat());
  }
  return found.join('; ') || undefined;
}

/** Nodes are set up alike, so a few stand for all. */
const SAMPLE = 20;

const HIDDEN =
  "A gateway hides the nodes' addresses, so logs cannot be read, and recovery from a crash waits for the lease to run out. Use the ResourceManagers' own addresses.";

async function nodes({ yarn }: TenantClients): Promise<string> {
  const all = await yarn.nodes();
  if (all.length === 0)
    throw new Refused(
      'NoNodes',
      (await yarn.size()).nodes > 0 ? HIDDEN : 'No NodeManager is in touch with the ResourceManager.',
    );
  const tried = await Promise.all(all.slice(0, SAMPLE).map((address) => yarn.node(address)));
  return `reached ${tried.length} of ${count(all.length, 'node')}`;
}

async function jobManager(clients: TenantClients): Promise<string | undefined> {
  const running = (await clients.yarn.liveApplications(APPLICATION_TYPE)).flatMap(({ id, masterAddress: address }) =>
    address ? [{ id, address }] : [],
  );
  if (running.length === 0) return undefined;
  // One that is just shutting down says nothing about the route.
  const answers = running.slice(0, SAMPLE).map(async ({ id, address }) => {
    if (await isJobManagerOf(clients.flink(address), id)) return `reached that of ${id} at ${address}`;
    throw new Refused('WrongJobManager', `Another Flink cluster answers at ${address}.`);
  });
  return Promise.any(answers).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));
}

const HOPS: Hop[] = [
  {
    name: 'ResourceManager',
    async check({ yarn }) {
      const [{ hadoopVersion }, { total }] = await describeYarn(yarn);
      return `Hadoop ${hadoopVersion}, ${total.memoryMb} MiB and ${count(total.vcores, 'core')}`;
    },
    fix: () => `Check yarn.resourcemanager.webapp.address in yarn-site.xml, and that its port is open. ${HOST_NAMES}`,
  },
  {
    name: 'Identity',
    async check({ yarn, tenant }) {
      const { maximum } = await yarn.newApplication();
      return `YARN takes us for ${tenant.user}, with containers of up to ${maximum.memoryMb} MiB`;
    },
    fix: () => "Check the tenant's user, and how the ResourceManager authenticates: hadoop.http.authentication.type.",
  },
  {
    name: 'Queue',
    async check(clients, options) {
      const { queue: name } = await place(clients, { queue: options.queue });
      const queue = await clients.yarn.queue(name);
      return queue ? `${queue.path} has ${queue.freeMb} MiB free` : `YARN will choose or create "${name}"`;
    },
    fix: () => "Name a running leaf queue, in the tenant's queues and with --queue. `mapred queue -list` shows them.",
  },
  {
    name: 'NameNode',
    async check({ hdfs, stateDir }) {
      const root = rootOf(stateDir);
      if (await hdfs.status(root)) return `${root} answers over WebHDFS`;
      throw new Refused('NotFound', 'It has no root folder.');
    },
    fix: () => `Check dfs.namenode.http-address in hdfs-site.xml, and that WebHDFS is on. ${HOST_NAMES}`,
  },
  {
    name: 'State folder',
    async check({ hdfs, stateDir }) {
      const probe = `${stateDir}/.doctor-${randomIds()}`;
      await hdfs.makeFolder(probe, 0o700);
      await hdfs.remove(probe);
      return `${stateDir} is writable`;
    },
    fix: ({ stateDir, tenant }) =>
      `As the HDFS superuser: hdfs dfs -mkdir -p ${stateDir} && hdfs dfs -chown ${tenant.user} ${stateDir}`,
  },
  {
    name: 'DataNode',
    check: writeAndRead,
    fix: () => `Open each DataNode's web port (dfs.datanode.http.address), or go through HttpFS. ${HOST_NAMES}`,
  },
  {
    name: 'Distribution',
    check: distributions,
    unless: 'name one with --distribution, or use a YarnCluster',
    fix: () =>
      'Put Flink on HDFS with `flink-yarn publish flink-<version>-bin-….tgz`, and use the path that it prints.',
  },
  {
    name: 'NodeManagers',
    check: nodes,
    fix: () => `Open each NodeManager's web port (yarn.nodemanager.webapp.address). ${HOST_NAMES}`,
  },
  {
    name: 'Logs',
    async check({ hadoop: { logServers } }) {
      if (!logServers) return 'they stay on the nodes';
      return logServers.length > 0 ? `aggregated, and read from ${logServers.join(' or ')}` : undefined;
    },
    unless:
      'they are aggregated, and no server for them is named, so the cause of a crash can be lost. Set yarn.log.server.url or yarn.log.server.web-service.url',
  },
  {
    name: 'JobManager',
    check: jobManager,
    unless: 'none is running to try the route with',
    fix: () => "Give rest.bind-port a range in the YarnCluster's flinkConfiguration, and open it on every node.",
  },
];

async function* examine(options: Options): AsyncIterable<Finding> {
  const opened = await openClients(options).catch((error: unknown) => messageOf(error));
  if (typeof opened === 'string') return yield { hop: 'Configuration', result: 'failed', message: opened };
  const source = folderOf(options) ?? `YarnCluster ${opened.cluster.metadata.name}`;
  yield { hop: 'Configuration', result: 'ok', message: `${source}, as the user ${opened.tenant.user}` };
  for (const hop of HOPS) {
    try {
      const found = await hop.check(opened, options);
      yield { hop: hop.name, result: found ? 'ok' : 'skipped', message: found ?? `not checked: ${hop.unless}` };
    } catch (error) {
      return yield { hop: hop.name, result: 'failed', message: messageOf(error), fix: hop.fix?.(opened) };
    }
  }
}

const MARKS = { ok: paint('green', '✓'), skipped: paint('yellow', '-'), failed: paint('red', '✗') };

export async function run(options: Options): Promise<void> {
  const findings: Finding[] = [];
  for await (const finding of examine(options)) {
    const { hop, result, message, fix } = finding;
    findings.push(finding);
    if (result === 'failed') process.exitCode = 1;
    if (options.output) continue;
    print(`${MARKS[result]} ${hop.padEnd(17)}${harmless(message).replaceAll('\n', `\n${' '.repeat(19)}`)}`);
    if (fix) print('', `To fix it: ${fix}`);
  }
  if (options.output) printData(options.output, findings);
}
