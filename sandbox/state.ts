/** What a sandbox tells other processes about itself, in its folder's state.json. */

/** Enough to find a sandbox's files and processes. Its folder holds data/, which ends with it, and logs/. */
export interface Home {
  id: string;
  dir: string;
}

export interface Kubernetes {
  /** Holds kubectl and helm. */
  bin: string;
  kubeconfig: string;
}

export interface Realm {
  /** Holds the keytabs. */
  dir: string;
  krb5Conf: string;
}

export interface Security extends Realm {
  /** The file with the authority's certificate, if the web servers speak TLS. */
  ca?: string;
}

/** A daemon, and its web server. */
export interface Member {
  name: string;
  url: string;
}

export interface Pairs {
  zooKeeper: string;
  nameNodes: Member[];
  resourceManagers: Member[];
}

export interface Machine {
  name: string;
  address: string;
  /** Of the process that holds its namespaces. */
  pid: number;
}

export interface Network {
  master: Machine;
  workers: Machine[];
}

export interface Hadoop {
  version: string;
  confDir: string;
  classpath: string;
  /** `hdfs://host:port` */
  fileSystem: string;
  /** `http://host:port` */
  nameNodeUrl: string;
  resourceManagerUrl: string;
  security?: Security;
  /** With high availability. The URLs above are then those of the members that began as the active ones. */
  pairs?: Pairs;
  /** With several nodes. Each NodeManager is then a daemon with the name of its node. */
  network?: Network;
}

export interface Flink {
  /** The distribution's name in a YarnCluster, such as `1.20`. */
  name: string;
  version: string;
  /** The local distribution, with Flink's own command line. */
  home: string;
  /** Its folder in HDFS, without a scheme. */
  path: string;
}

export interface ControlPlane extends Home {
  kubernetes: Kubernetes;
}

export interface Sandbox extends ControlPlane {
  /** For a benchmark: Flink and its JVMs get none of the sandbox's quicker settings. */
  hasStockFlink?: boolean;
  javaHome: string;
  hadoop: Hadoop;
  flinks: Flink[];
}
