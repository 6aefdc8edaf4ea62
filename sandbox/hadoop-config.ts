import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Builder } from 'xml2js';
import type { Daemon } from './daemons.ts';
import { freeAddress, LOOPBACK } from './ports.ts';
import { SANDBOX_ID } from './processes.ts';
import type { Home } from './state.ts';

export type Properties = Record<string, string | number | boolean>;

/** The files of HADOOP_CONF_DIR, by name without `.xml`. */
export type Sites = Record<'core-site' | 'hdfs-site' | 'yarn-site' | 'capacity-scheduler', Properties> & {
  'ssl-server'?: Properties;
};

export const NODE_MB = 14_336;

const LOG4J = `log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{1}: %m%n
`;

async function hdfsSite(home: Home): Promise<Properties> {
  return {
    'dfs.namenode.http-address': await freeAddress(),
    'dfs.namenode.name.dir': join(home.dir, 'data/namenode'),
    'dfs.namenode.safemode.extension': 0,
    'dfs.datanode.hostname': LOOPBACK,
    'dfs.datanode.address': await freeAddress(),
    'dfs.datanode.ipc.address': await freeAddress(),
    'dfs.datanode.http.address': await freeAddress(),
    'dfs.datanode.data.dir': join(home.dir, 'data/datanode'),
    'dfs.replication': 1,
    'dfs.permissions.enabled': true,
  };
}

async function yarnSite(home: Home, classpath: string[]): Promise<Properties> {
  return {
    'yarn.resourcemanager.hostname': LOOPBACK,
    'yarn.resourcemanager.address': await freeAddress(),
    'yarn.resourcemanager.scheduler.address': await freeAddress(),
    'yarn.resourcemanager.resource-tracker.address': await freeAddress(),
    'yarn.resourcemanager.admin.address': await freeAddress(),
    'yarn.resourcemanager.webapp.address': await freeAddress(),
    'yarn.resourcemanager.connect.retry-interval.ms': 500,
    'yarn.resourcemanager.nodemanagers.heartbeat-interval-ms': 200,
    'yarn.am.liveness-monitor.expiry-interval-ms': 120_000,
    'yarn.nm.liveness-monitor.expiry-interval-ms': 60_000,
    'yarn.application.classpath': classpath.join(','),
    'yarn.node-attribute.fs-store.root-dir': `file://${home.dir}/data/node-attributes`,
    'yarn.cluster.max-application-priority': 10,
    'yarn.scheduler.minimum-allocation-mb': 128,
    'yarn.scheduler.maximum-allocation-mb': 8192,
    'yarn.scheduler.maximum-allocation-vcores': 8,
    'yarn.nodemanager.hostname': LOOPBACK,
    'yarn.nodemanager.resource.memory-mb': NODE_MB,
    'yarn.nodemanager.resource.cpu-vcores': 64,
    'yarn.nodemanager.vmem-check-enabled': false,
    'yarn.nodemanager.disk-health-checker.enable': false,
    'yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage': 100,
    'yarn.nodemanager.env-whitelist': `JAVA_HOME,HADOOP_CONF_DIR,PATH,LANG,${SANDBOX_ID}`,
  };
}

/** `default` and `stream` may each fill the node. `small` stops at 2 GiB: room for a JobManager and no more. */
function capacityScheduler(): Properties {
  const queue = (name: string, capacity: number, maximum: number): Properties => ({
    [`yarn.scheduler.capacity.root.${name}.capacity`]: capacity,
    [`yarn.scheduler.capacity.root.${name}.maximum-capacity`]: maximum,
    [`yarn.scheduler.capacity.root.${name}.user-limit-factor`]: 10,
  });
  return {
    'yarn.scheduler.capacity.maximum-am-resource-percent': 0.9,
    'yarn.scheduler.capacity.root.queues': 'default,stream,small',
    ...queue('default', 50, 100),
    ...queue('stream', 35, 100),
    ...queue('small', 15, 15),
  };
}

/** A one-node cluster on free loopback ports. */
export async function planSites(home: Home, classpath: string[]): Promise<Sites> {
  return {
    'core-site': { 'fs.defaultFS': `hdfs://${await freeAddress()}`, 'hadoop.tmp.dir': join(home.dir, 'data/tmp') },
    'hdfs-site': await hdfsSite(home),
    'yarn-site': await yarnSite(home, classpath),
    'capacity-scheduler': capacityScheduler(),
  };
}

export async function writeSite(confDir: string, site: string, properties: Properties): Promise<void> {
  const property = Object.entries(properties).map(([name, value]) => ({ name, value }));
  await writeFile(join(confDir, `${site}.xml`), new Builder().buildObject({ configuration: { property } }));
}

/** For `adjustHadoop`: adds properties to the sites. */
export const adding =
  (more: Partial<Sites>) =>
  (sites: Sites): Sites => ({
    ...sites,
    ...Object.fromEntries(
      Object.entries(more).map(([site, properties]) => [site, { ...sites[site as keyof Sites], ...properties }]),
    ),
  });

const SHORTENED = /liveness-monitor|heartbeat-interval|connect\.retry-interval/;

/** For `adjustHadoop`: YARN's own timeouts, in place of the sandbox's short ones. */
export const withYarnsTimeouts = (sites: Sites): Sites => ({
  ...sites,
  'yarn-site': Object.fromEntries(Object.entries(sites['yarn-site']).filter(([key]) => !SHORTENED.test(key))),
});

export async function writeConfDir(confDir: string, sites: Sites): Promise<void> {
  await mkdir(confDir);
  await writeFile(join(confDir, 'log4j.properties'), LOG4J);
  for (const [site, properties] of Object.entries(sites)) await writeSite(confDir, site, properties);
}

/** The command and environment that run one of Hadoop's classes, with settings for that process alone. */
export type Launcher = (mainClass: string, own?: Properties) => Pick<Daemon, 'argv' | 'env'>;
