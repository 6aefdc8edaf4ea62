import type { Tenant, YarnCluster } from '../api/yarn-cluster.ts';
import type { Flink } from '../flink/flink.ts';
import type { RestTls } from '../flink/mutual-tls.ts';
import type { Hdfs } from '../hadoop/hdfs.ts';
import type { LaunchTokens } from '../hadoop/kerberos/tokens.ts';
import type { HadoopSettings } from '../hadoop/settings.ts';
import type { Yarn } from '../hadoop/yarn.ts';
import type { Bytes } from '../runtime/bytes.ts';
import type { Files } from '../runtime/files.ts';
import type { NodeScans } from './node-scans.ts';

export interface Keytab {
  principal: string;
  keytab: Uint8Array;
  /** Changes when the keytab may have. */
  version: string;
}

/** The clients of one cluster, bound to one tenant's identity. */
export interface Connection {
  hadoop: HadoopSettings;
  yarn: Yarn;
  hdfs: Hdfs;
  /** The tenant's object stores. */
  objects: Files;
  /** The JobManager at `host:port`. */
  flink(address: string): Flink;
  /** Fetches a URL from the tenant's artifact sources, and refuses any other. `undefined` if it is not there. */
  download(url: string): Promise<Bytes | undefined>;
  kerberos?: Keytab & { tokens: LaunchTokens };
  restTls?: RestTls;
}

/** Everything that a namespace may use on one YarnCluster. */
export interface TenantClients extends Connection {
  cluster: YarnCluster;
  tenant: Tenant;
  ownerId: string;
  nodeScans: NodeScans;
  /** The tenant's `stateDir`, qualified, with no trailing slash. */
  stateDir: string;
}

/** One namespace's clients, by the name of a YarnCluster. */
export type ClientsOf = (cluster: string) => Promise<TenantClients>;

/** Nothing for a place that the operator cannot reach. */
export const filesAt = ({ hdfs, objects }: Connection, uri: string): Files | undefined =>
  [hdfs, objects].find((files) => files.qualify(uri) !== undefined);
