/** Neither path has a trailing slash, so the root is empty. */
export interface Mount {
  path: string;
  /** Absent if it is not on HDFS. */
  target?: { authority: string; path: string };
}

/** What a client needs to know about a cluster, from its `*-site.xml`. */
export interface HadoopSettings {
  /** Full API prefixes, such as `http://rm1:8088/ws/v1/cluster`. One of them is active. */
  resourceManagers: string[];
  /** The authority of `fs.defaultFS`: a name service, `host:port`, or the name of a mount table. */
  defaultFileSystem: string;
  /** Given if `fs.defaultFS` is `viewfs://`. Longer paths come first. */
  mounts?: Mount[];
  /** Full API prefixes, such as `http://nn1:9870/webhdfs/v1`, by the authority of the file system. */
  webHdfs: Record<string, string[]>;
  nodeManagerScheme: 'http' | 'https';
  /** Whether a NodeManager that restarts still knows its containers. */
  nodesRecover?: boolean;
  /** Given if the files limit how long YARN waits for a node that it decommissions gracefully. */
  decommissionSeconds?: number;
  /** Given if the files say how soon YARN drops a silent node from its list. */
  nodeExpiryMs?: number;
  /** What the files say of how HDFS's client waits for the NameNode as it closes a file. */
  closing?: { delayMs?: number; retries?: number };
  /** Given if logs are aggregated: the API prefixes of the servers that then have them. */
  logServers?: string[];
  /** `yarn.application.classpath`, or Hadoop's default for it. */
  classpath: string[];
  minimumAllocationMb: number;
}
