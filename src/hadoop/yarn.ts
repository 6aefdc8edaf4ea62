export type AppId = string;

export type AppState = 'NEW' | 'NEW_SAVING' | 'SUBMITTED' | 'ACCEPTED' | 'RUNNING' | 'FINISHED' | 'FAILED' | 'KILLED';
export type FinalStatus = 'UNDEFINED' | 'SUCCEEDED' | 'FAILED' | 'KILLED';

export interface ApplicationReport {
  id: AppId;
  name: string;
  type: string;
  user: string;
  queue: string;
  tags: string[];
  state: AppState;
  finalStatus: FinalStatus;
  diagnostics: string;
  /** These times are on the ResourceManager's clock. It has a `finishedTime` once it has ended. */
  startedTime: number;
  finishedTime?: number;
  /** How long it has run. */
  elapsedMs: number;
  allocatedMb: number;
  allocatedVcores?: number;
  /** The partition in which it runs, unless that is the default one. */
  nodeLabel?: string;
  trackingUrl?: string;
  /** `host:port` as the current attempt registered it. Flink registers its REST port. */
  masterAddress?: string;
  /** The current or last attempt's own container. */
  masterContainer?: Container;
}

export interface Container {
  id: string;
  /** The NodeManager's web address, as `host:port`. */
  node: string;
}

export interface Resources {
  memoryMb: number;
  vcores: number;
}

export interface LocalResource {
  uri: string;
  type: 'FILE' | 'ARCHIVE';
  visibility: 'PUBLIC' | 'PRIVATE' | 'APPLICATION';
  size: number;
  /** Must equal the file's modification time. */
  timestamp: number;
}

export interface Submission {
  id: AppId;
  name: string;
  type: string;
  queue: string;
  priority: number;
  nodeLabel?: string;
  tags: string[];
  viewAcl?: string;
  resources: Resources;
  attempts: { max: number; validityMs?: number; keepContainers: boolean };
  /** YARN puts the command and the environment into a shell script as they are. */
  command: string;
  environment: Record<string, string>;
  /** By path in the container's working directory. */
  localResources: Record<string, LocalResource>;
  /** Delegation tokens in URL form, by service. */
  tokens?: Record<string, string>;
}

export interface ResourceManagerInfo {
  hadoopVersion: string;
  /** When it became active. The application ids that it issues carry this number. */
  epoch: number;
  /** Whether it remembers applications across a restart. */
  recovers: boolean;
}

export interface ClusterSize {
  nodes: number;
  total: Resources;
  available: Resources;
}

/** A queue's figures in one partition of the cluster. */
export interface Queue {
  /** The full path, such as `root.stream`. */
  path: string;
  /** False for a parent queue or a stopped one. */
  acceptsApplications: boolean;
  /** What it could be given now: the least of what its own cap, its parents' and the cluster leave. */
  freeMb: number;
  /** What all users have in it. */
  usedMb?: number;
  /** The same as `freeMb`, if the scheduler counts cores. */
  freeVcores?: number;
  /** What it could be given if the cluster had room, as after pre-emption or growth. Absent if no cap holds it back. */
  underCap?: Resources;
  largestContainer?: Resources;
  /** What is left of this user's own limit in it, if the scheduler has one. It may be passed by one container. */
  freeForUserMb?: number;
  /** What is left of its share for application masters, if the scheduler says. */
  freeForMastersMb?: number;
  /** Containers are rounded up to a multiple of this, if the scheduler says. */
  allocationStepMb?: number;
  defaultPriority?: number;
  defaultNodeLabel?: string;
}

export interface NodeReport {
  /** The NodeManager has run for at least this long, by its own clock. */
  uptimeMs: number;
  /** Containers whose process may still be alive. */
  containers: string[];
}

export interface OpenLog {
  /** Whether the file is longer than what was asked for, so that the first line is not whole. */
  isCut: boolean;
  /** Of whole lines. Read them to their end, or leave the loop. */
  blocks: AsyncIterable<string>;
}

/**
 * YARN, as one user. `undefined` means that YARN itself said "not found".
 * Every call has a deadline, and fails with Unreachable or Refused.
 */
export interface Yarn {
  info(): Promise<ResourceManagerInfo>;
  /** Of the nodes that have no label. */
  size(): Promise<ClusterSize>;
  /** By leaf name or full path. Also `undefined` for a queue that the scheduler would create on demand. */
  queue(name: string, nodeLabel?: string): Promise<Queue | undefined>;
  /** Whether a submission to a queue that does not exist yet may create it. */
  createsQueues(): Promise<boolean>;
  /** Costs nothing if the id is never used. `maximum` is the largest container. */
  newApplication(): Promise<{ id: AppId; maximum: Resources }>;
  /** Does nothing if YARN knows the id. */
  submit(submission: Submission): Promise<void>;
  /** Uses up an id with an application of type `fence` that starts no container, unless YARN knows the id. */
  fence(id: AppId): Promise<void>;
  /** Asks for the kill, and does not wait for it. An unknown id is no error. */
  kill(id: AppId, diagnostics: string): Promise<void>;
  /** Has YARN kill the application at that time, in epoch milliseconds. */
  limitLifetime(id: AppId, until: number): Promise<void>;
  application(id: AppId): Promise<ApplicationReport | undefined>;
  /** This user's applications of one type that have not ended. */
  liveApplications(type: string): Promise<ApplicationReport[]>;
  /** Empty once the application has ended, even while its processes live on. The id of its master's saves a request. */
  containers(id: AppId, master?: string): Promise<Container[]>;
  /** The web address of each NodeManager that is in touch with the ResourceManager. */
  nodes(): Promise<string[]>;
  /** The same for those that are being decommissioned gracefully. */
  drainingNodes(): Promise<string[]>;
  node(address: string): Promise<NodeReport>;
  /** What a NodeManager says of a container that has just ended, if it knows the cause. It forgets that within seconds. */
  diagnostics(container: Container): Promise<string | undefined>;
  /** The end of a container's log file, from its node or else from a server of aggregated logs. */
  log(container: Container, file: string, lastBytes: number): Promise<string | undefined>;
  /** The same for a log that is too long to hold. */
  openLog(container: Container, file: string, lastBytes: number): Promise<OpenLog | undefined>;
}

export const hasEnded = ({ state }: ApplicationReport): boolean =>
  state === 'FINISHED' || state === 'FAILED' || state === 'KILLED';

export const epochOf = (app: AppId): number => Number(app.split('_')[1]);

/** Container ids are `container_[e<n>_]<epoch>_<sequence>_<attempt>_<number>`. */
export const belongsTo = (container: string, app: AppId): boolean =>
  container.replace(/^container_(e\d+_)?/, 'application_').startsWith(`${app}_`);

/** What a ResourceManager says of itself. The question before it finds out a Router, which has the same pages. */
export async function describeYarn(yarn: Yarn): Promise<[ResourceManagerInfo, ClusterSize]> {
  await yarn.application('application_1_0001');
  return Promise.all([yarn.info(), yarn.size()]);
}
