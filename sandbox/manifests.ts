/** What a platform team would write to describe the sandbox to the operator. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { kerberosOptions, QUICK_JVM } from './hadoop.ts';
import { LOOPBACK } from './ports.ts';
import type { Sandbox } from './state.ts';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; [field: string]: unknown };
  [field: string]: unknown;
}

export interface ClusterOptions {
  name: string;
  /** Where the Hadoop ConfigMap goes. */
  namespace: string;
  /** The namespaces whose jobs run as `flink`. */
  tenantNamespaces: string[];
  /** Replaces fields of the YarnCluster's spec. */
  spec?: object;
}

export const API_VERSION = 'flinkyarn.io/v1beta1';

/** These make Flink quick on two cores, without making it nervous on a busy machine. */
const QUICK_FLINK = {
  'execution.checkpointing.interval': '1s',
  'heartbeat.interval': '2s',
  'heartbeat.timeout': '30s',
  'task.cancellation.timeout': '20s',
  'pekko.ask.timeout': '60s',
};

export const flinkDefaults = ({ hadoop, dir, hasStockFlink }: Sandbox): Record<string, string> => ({
  // A worker node in a namespace has no other link than that to the sandbox.
  ...(!hadoop.network && { 'jobmanager.bind-host': LOOPBACK, 'taskmanager.bind-host': LOOPBACK }),
  // Seven such jobs fit on the node. A task gets 150 MiB of heap.
  'jobmanager.memory.process.size': '1024m',
  'taskmanager.memory.process.size': '1024m',
  'env.java.opts.all': [...(hasStockFlink ? [] : QUICK_JVM), ...kerberosOptions(hadoop)].join(' '),
  ...(!hasStockFlink && QUICK_FLINK),
  // A killed JobManager leaves its uploads behind.
  'web.tmpdir': join(dir, 'data/tmp'),
});

/** The sandbox's HADOOP_CONF_DIR as a ConfigMap, and the YarnCluster that refers to it. */
export function clusterManifests(sandbox: Sandbox, options: ClusterOptions): [Manifest, Manifest] {
  const { confDir } = sandbox.hadoop;
  const data = Object.fromEntries(
    readdirSync(confDir).map((file) => [file, readFileSync(join(confDir, file), 'utf8')]),
  );
  const hadoopConfigRef = { namespace: options.namespace, name: 'hadoop-conf' };
  const spec = {
    hadoopConfigRef,
    distributions: sandbox.flinks.map(({ name, path }) => ({ name, path: `hdfs://${path}` })),
    flinkConfiguration: flinkDefaults(sandbox),
    tenants: [{ namespaces: options.tenantNamespaces, user: 'flink' }],
    ...options.spec,
  };
  return [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: hadoopConfigRef, data },
    { apiVersion: API_VERSION, kind: 'YarnCluster', metadata: { name: options.name }, spec },
  ];
}

export function namespaceManifest(name: string): Manifest {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}
