import type { Source } from '../runtime/bytes.ts';
import { SECOND } from '../runtime/clock.ts';
import type { Activity } from './activity.ts';

/** Flink keeps its answers about one job for this long, unless `web.refresh-interval` is set. The list of jobs is current. */
export const JOB_CACHE_TIME = 3 * SECOND;

export type JobId = string;
export type TriggerId = string;

/** Flink's configuration: flat keys, under their current names. */
export type Settings = Record<string, string>;

export type JobState =
  | 'INITIALIZING'
  | 'CREATED'
  | 'RUNNING'
  | 'FAILING'
  | 'FAILED'
  | 'CANCELLING'
  | 'CANCELED'
  | 'FINISHED'
  | 'RESTARTING'
  | 'SUSPENDED'
  | 'RECONCILING';

export interface JobSummary {
  id: JobId;
  name: string;
  state: JobState;
  /** `waiting` tasks have no slot yet; `restoring` ones are deploying or loading their state. */
  tasks: { total: number; waiting: number; restoring: number; running: number; finished: number };
  /** When its state last changed. This shows a restart that is over already. */
  changedAt?: number;
  /**
   * The time of this answer by the JobManager's clock, which all of Flink's times are on. The list of jobs does not
   * give it for a job that has ended; `Flink.time` does.
   */
  reportedAt?: number;
}

/** A failure that the job has restarted from, or has ended with. */
export interface JobFailure {
  at: number;
  trace: string;
  /** Where the task ran that failed first. On YARN, the id is that of a container. */
  taskManager?: string;
}

export interface JobResult {
  netRuntimeMs: number;
  accumulators: Record<string, string>;
  /** The stack trace, if the job failed. */
  failure?: string;
}

/** A thread of a job that is neither idle nor waiting for the next task, and yet does not get on. */
export interface BlockedTask {
  /** Absent for the JobManager's thread that initialises the job. */
  vertex?: string;
  /** Its top frames. */
  stack: string[];
  isStarting: boolean;
  /** Set while Flink restores its state: a digest of the stacks of the threads that do so. */
  restore?: string;
}

export interface Checkpoints {
  inProgress: number;
  /** How many subtasks are done with the checkpoints that are under way. */
  acknowledged?: number;
  /** Checkpoints that have failed since the latest completed one began, and why the last did. */
  failing?: { count: number; cause: string };
  /**
   * The newest completed checkpoint that is not discarded; never a savepoint. No path if it is not on a file system.
   * Flink caches its answer, so this can be absent for a moment after a newer one has replaced it.
   */
  latest?: { id: number; path?: string; at: number };
  /**
   * The snapshot that the job restored last, as Flink spells its path. After a restart inside Flink, that is one of the
   * job's own checkpoints. Absent if it has restored none, or has yet to.
   */
  restoredFrom?: string;
  /** The savepoint of a stop, whoever asked for it. */
  stoppedWith?: string;
  stoppedAt?: number;
  /** How far the savepoint has got that is being taken. */
  savepointing?: { subtasks: number; done: number; bytes: number };
}

/** A checkpoint that has completed. */
export interface CheckpointFigures {
  id: number;
  at: number;
  /** Of the whole state, also if the checkpoint is incremental. */
  bytes: number;
  /** What it had to upload. */
  uploaded: number;
  millis: number;
}

/** A file or a reply of Flink's web UI. */
export interface Page {
  type: string;
  body: Buffer;
}

export interface CheckpointSettings {
  /** Absent when periodic checkpoints are off. */
  intervalMs?: number;
  /** Whether checkpoints outlive a cancelled job. */
  retained: boolean;
  /** Set if a checkpoint may hold records in flight. */
  unaligned?: boolean;
  /** How many may fail in a row before Flink restarts the job. */
  tolerates?: number;
  /** The state backend's class, such as `ForStStateBackend`. */
  backend?: string;
}

export type SavepointFormat = 'native' | 'canonical';

export interface SavepointRequest {
  trigger: TriggerId;
  folder: string;
  format: SavepointFormat;
}

export type Savepoint = { is: 'pending' } | { is: 'written'; path: string } | { is: 'failed'; trace: string };

export interface Program {
  entryClass?: string;
  args: string[];
  parallelism: number;
  settings: Settings;
}

export interface PlannedVertex {
  id: string;
  /** -1 if it is decided at run time. */
  parallelism: number;
  /** Names the operators that are chained in it. */
  description?: string;
}

export interface JobRequest extends Program {
  id: JobId;
  restoreFrom?: string;
  /** The job takes that snapshot over: its checkpoints go on using the files, and Flink deletes them when it is done. */
  claims?: boolean;
  allowNonRestoredState: boolean;
}

export interface Vertex {
  name: string;
  parallelism: number;
  status: string;
  /** The positions of the vertices that feed it. */
  inputs: number[];
  /** Shares of time, of the subtask with the most. Flink has none until a moment after it is first asked. */
  busy?: number;
  backPressured?: number;
}

/** In bytes. What is used includes garbage that has not been collected yet. */
export interface Usage {
  used: number;
  max: number;
}

export interface JvmMemory {
  /** These two are the JobManager's. */
  heap: Usage;
  metaspace: Usage;
  /** The metaspace of the TaskManagers; one entry may stand for the fullest. */
  taskManagers: Usage[];
}

export interface JobVertex {
  id: string;
  name: string;
  parallelism: number;
  /** The number of its key groups, which its state keeps for life. */
  maxParallelism: number;
  /** The vertices of one group share their slots. */
  group: string;
  /** `by` is Flink's ship strategy, such as HASH or FORWARD. */
  inputs: { id: string; by: string }[];
  /** Of a source, once it has been measured. They are shared out as key groups are. */
  partitions?: number;
}

/** Parallelism by vertex id. */
export type Sizes = Record<string, number>;

/** Totals since the vertex last started. Flink's own rates average over a minute, and so are wrong in the first. */
export interface Counters {
  subtasks: number;
  /** For a source, what it has read. */
  recordsIn: number;
  recordsOut: number;
  /** Absent for a legacy source, whose time Flink does not measure. */
  time?: { elapsedMs: number; busyMs: number[] };
  /** The records that wait for a source, if it says. */
  backlog?: number;
  /** How many Kafka partitions a source has. */
  partitions?: number;
  /** Those of them that it has yet to read from, which its backlog leaves out. Known only while it has a backlog. */
  unreadPartitions?: number;
}

/** Totals since the tasks last started, and rates over the last minute. */
export interface Flow {
  /** How often those of its sinks that have committed nothing yet have had to try again. */
  retriedCommits?: number;
  /** What its sources have read. */
  recordsIn: number;
  inPerSecond: number;
  /** What has reached its sinks, if it has any. */
  recordsOut?: number;
  outPerSecond?: number;
  /** The records that wait for its sources, if they say, but for those in unread partitions. */
  backlog?: number;
  unreadPartitions?: number;
}

/** How far a job's sources have got in each of Kafka's partitions. */
export type Offsets = Record<string, number>;

/** What the committers of a job's sinks had left to do when Flink last fetched their metrics. */
export interface Commits {
  /** The id of the newest checkpoint or savepoint that had completed. */
  checkpoint: number;
  /** How many transactions were waiting for their commit. */
  pending: number;
  /** For how long each subtask with a committer had run. A new value shows that its figures are new. */
  ages: number[];
}

export interface Scaling {
  /** Inputs come before what they feed. */
  vertices(job: JobId): Promise<JobVertex[] | undefined>;
  /** What each vertex is asked to run with. Like `require`, it needs the adaptive scheduler. */
  requirements(job: JobId): Promise<Sizes | undefined>;
  /** Needs every vertex. The job goes on until it has more slots, and runs with fewer than it asks for if it must. */
  require(job: JobId, sizes: Sizes): Promise<void>;
  /** `undefined` unless every subtask has restored and reported. Flink fetches them when asked, so an answer is from the call before. */
  counters(job: JobId, vertex: JobVertex): Promise<Counters | undefined>;
  /** `undefined` until a source has reported. It lags as `counters` does. Without `vertices`, it asks for them. */
  flow(job: JobId, vertices?: JobVertex[]): Promise<Flow | undefined>;
  offsets(job: JobId): Promise<Offsets>;
  /** It lags as `counters` does. */
  activity(job: JobId, vertices: JobVertex[]): Promise<Activity>;
  /** `undefined` if the job has no committer that tells. It lags as `counters` does. */
  commits(job: JobId): Promise<Commits | undefined>;
}

/**
 * One JobManager. `undefined` means that Flink itself said "not found".
 * Every call has a deadline and a bound on its reply, and fails with Unreachable or Refused.
 */
export interface Flink extends Scaling {
  configuration(): Promise<Settings>;
  overview(): Promise<{ taskManagers: number; slots: number; freeSlots: number }>;
  /** Such as `1.20.3`. */
  version(): Promise<string>;
  /** Flink fetches these when asked, so an answer is from the call before, and the first is `undefined`. */
  memory(): Promise<JvmMemory | undefined>;
  /** `onHangUp` is called if the JobManager later closes the connection. That hints at its death, and proves nothing. */
  jobs(onHangUp?: () => void): Promise<JobSummary[]>;
  /** The current time by the JobManager's clock. Flink tells it only about a job, and never from its cache. */
  time(job: JobId): Promise<number | undefined>;
  graph(job: JobId): Promise<Vertex[] | undefined>;
  /** `undefined` also while the job initialises. */
  isBatch(job: JobId): Promise<boolean | undefined>;
  /** `undefined` also until the job has ended. */
  result(job: JobId): Promise<JobResult | undefined>;
  /** The failures that the job has restarted from, newest first. Flink keeps the last sixteen or so. */
  failures(job: JobId): Promise<JobFailure[]>;
  /** Whether a task may hang. That is cheap to ask, and lags as `counters` does. */
  mayHang(job: JobId, vertices: JobVertex[]): Promise<boolean>;
  blockedTask(job: JobId): Promise<BlockedTask | undefined>;
  /** The names of the JobManager's threads that are not known to be Flink's or Hadoop's, or that are ending the JVM. */
  foreignThreads(): Promise<string[]>;
  /** Why main() failed after it had started a job, on a version that cancels the job and stays up. */
  mainFailure(): Promise<string | undefined>;
  checkpoints(job: JobId): Promise<Checkpoints | undefined>;
  /** Oldest first. Flink keeps the last ten or so. */
  recentCheckpoints(job: JobId): Promise<CheckpointFigures[] | undefined>;
  checkpointSettings(job: JobId): Promise<CheckpointSettings | undefined>;
  /** Follow it to its end with `isCheckpointing`, or it holds up a shutdown. */
  triggerCheckpoint(job: JobId): Promise<TriggerId>;
  isCheckpointing(job: JobId, trigger: TriggerId): Promise<boolean>;
  /** For one that has ended: why it did not complete, if it did not. */
  checkpointFailure(job: JobId, trigger: TriggerId): Promise<string | undefined>;
  /** Repeating a trigger id does nothing while Flink remembers it; the same goes for `stop`. */
  triggerSavepoint(job: JobId, request: SavepointRequest): Promise<void>;
  stop(job: JobId, request: SavepointRequest): Promise<void>;
  savepoint(job: JobId, trigger: TriggerId): Promise<Savepoint | undefined>;
  /** A job that is unknown or has ended is no error. */
  cancel(job: JobId): Promise<void>;
  jars(): Promise<{ id: string; name: string }[]>;
  /** Returns the jar's id. */
  uploadJar(name: string, content: Source): Promise<string>;
  deleteJar(jar: string): Promise<void>;
  /**
   * Runs main() up to its first job, and starts nothing. An error of the program is Refused, with the reason that
   * `explainProgramError` gives. A jar that has gone is Unreachable, since another upload cures it.
   */
  plan(jar: string, program: Program): Promise<PlannedVertex[]>;
  /** Fails like `plan`. No failure proves that the job did not start. */
  run(jar: string, request: JobRequest): Promise<'started' | 'duplicate'>;
  /** Makes it load its client for the file system of `folder`, as its first job would have to. Changes no file. */
  warmUp(folder: string): Promise<TriggerId>;
  isWarming(trigger: TriggerId): Promise<boolean>;
  /** What the web UI has at a path, with its query. Refused unless the path is known to change nothing. */
  page(path: string): Promise<Page | undefined>;
  /** Flink first waits, for up to `rest.async.store-duration`, until the outcome of each trigger has been read. */
  shutDown(): Promise<void>;
}

/** Globally terminal: Flink will not run the job again. */
export const isTerminal = ({ state }: Pick<JobSummary, 'state'>): boolean =>
  state === 'FINISHED' || state === 'FAILED' || state === 'CANCELED';

/** Flink calls a job RUNNING before it has a single slot, so ask the tasks. A batch job runs them in stages. */
export const isProcessing = ({ state, tasks }: JobSummary, batch = false): boolean =>
  state === 'RUNNING' && tasks.running > 0 && (batch || tasks.running + tasks.finished === tasks.total);
