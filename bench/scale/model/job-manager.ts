/** A session cluster of Flink's, whose streaming jobs do no work and end only when they are made to. */
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { MiB } from '../../../src/runtime/bytes.ts';
import { MINUTE } from '../../../src/runtime/clock.ts';
import { type HdfsModel, holding } from './hdfs.ts';
import { type Handler, padded, type Reply, type Request, router } from './server.ts';
import { REAL } from './sizes.ts';

export interface Job {
  id: string;
  state: 'RUNNING' | 'FINISHED' | 'FAILED' | 'CANCELED';
  since: number;
  checkpointDir: string;
  savepoint?: string;
}

export interface Surroundings {
  app: string;
  hdfs: HdfsModel;
  taskManagers: 0 | 1;
  onRun(): void;
  onShutDown(): void;
}

const FLINK_VERSION = '1.20.3';

const METADATA = holding(Buffer.from('state'));
const TRACE = `java.lang.IllegalStateException: The benchmark failed this job${'\n\tat org.apache.flink.streaming.runtime.tasks.StreamTask.processInput(StreamTask.java:638)'.repeat(REAL.stackFrames)}`;
const SETTINGS = Array.from({ length: REAL.settings }, (_, n) => ({
  key: `some.flink.option.${n}`,
  value: 'x'.repeat(40),
}));
const CHECKPOINT = padded(REAL.checkpoint - 200, {
  status: 'COMPLETED',
  is_savepoint: false,
  discarded: false,
  state_size: MiB,
  end_to_end_duration: 100,
});
const CHECKPOINT_SUMMARY = padded(REAL.checkpointSummary, {});
const NO_SUCH: Reply = { status: 404, json: { errors: ['org.apache.flink.runtime.rest.NotFoundException'] } };
const ACCEPTED: Reply = { status: 202, json: {} };

const COMPLETED: Reply = { json: { status: { id: 'COMPLETED' } } };
const triggered = (): Reply => ({ status: 202, json: { 'request-id': randomUUID().replaceAll('-', '') } });

const [SOURCE, SINK] = ['1', '2'].map((digit) => digit.repeat(32));
const AT_WORK = { parallelism: 1, maxParallelism: 128, status: 'RUNNING', tasks: { INITIALIZING: 0, DEPLOYING: 0 } };
const GRAPH = {
  vertices: [
    { id: SOURCE, name: 'Source: orders', ...AT_WORK },
    { id: SINK, name: 'count -> counts: Writer', ...AT_WORK },
  ],
  plan: { nodes: [{ id: SOURCE }, { id: SINK, inputs: [{ id: SOURCE, ship_strategy: 'HASH' }] }] },
};
const METRIC_NAMES = [
  ...['Source__orders', 'counts__Writer'].flatMap((name) => [`${name}.numRecordsIn`, `${name}.numRecordsInPerSecond`]),
  'Source__orders.pendingRecords',
  ...Array.from({ length: REAL.vertexMetrics }, (_, n) => `Source__orders.KafkaSourceReader.KafkaConsumer.other-${n}`),
].map((id) => ({ id }));

const MEMORY = new Map([
  ['Status.JVM.Memory.Heap.Used', 200 * MiB],
  ['Status.JVM.Memory.Heap.Max', 1024 * MiB],
  ['Status.JVM.Memory.Metaspace.Used', 70 * MiB],
  ['Status.JVM.Memory.Metaspace.Max', 256 * MiB],
  ...Object.entries({ Live: 50 * MiB, Outside: 300 * MiB, Children: 0, Collecting: 0, Cores: 0.1 }).map(
    ([name, value]) => [`Status.JVM.Memory.Heap.${name}`, value] as const,
  ),
  ['Status.Flink.Memory.Managed.Used', 0],
  ['Status.Shuffle.Netty.UsedMemory', MiB],
  ['Status.Shuffle.Netty.TotalMemory', 64 * MiB],
]);

/** Without `get`, Flink lists the names. It leaves out those that it does not know. */
function metricsOf({ query }: Request, figures: (value: number) => object): Reply {
  const wanted = query.get('get')?.split(',');
  if (!wanted) return { json: [...MEMORY.keys()].map((id) => ({ id })) };
  return { json: [...MEMORY].filter(([id]) => wanted.includes(id)).map(([id, value]) => ({ id, ...figures(value) })) };
}

/** Over the one TaskManager that a cluster has. */
function aggregates({ query }: Request, value: number): object {
  const wanted = query.get('agg')?.split(',') ?? ['min', 'max', 'avg', 'sum', 'skew'];
  return Object.fromEntries(wanted.map((name) => [name, name === 'skew' ? 0 : value]));
}

function summaryOf({ id, state }: Job): object {
  const idle = { created: 0, scheduled: 0, deploying: 0, initializing: 0 };
  const tasks = { ...idle, total: 2, running: state === 'RUNNING' ? 2 : 0, finished: state === 'FINISHED' ? 2 : 0 };
  return padded(REAL.jobSummary, { jid: id, name: 'orders', state, tasks });
}

const latestCheckpoint = ({ since }: Job): number => 1 + Math.floor((Date.now() - since) / MINUTE);
const checkpointPath = (job: Job, id: number): string => `${job.checkpointDir}/${job.id}/chk-${id}`;

function checkpointsOf(job: Job): object {
  const latest = latestCheckpoint(job);
  const history = Array.from({ length: Math.min(latest, 10) }, (_, age) => ({
    ...CHECKPOINT,
    id: latest - age,
    external_path: checkpointPath(job, latest - age),
    latest_ack_timestamp: job.since + (latest - age - 1) * MINUTE,
  }));
  return { counts: { in_progress: 0 }, summary: CHECKPOINT_SUMMARY, latest: { completed: history[0] }, history };
}

/** What java/StateCheck.java leaves of a run, if it is asked to. */
function writeRecord(hdfs: HdfsModel, request = '{}'): void {
  const { run, record } = JSON.parse(decodeURIComponent(request)) as { run?: string; record?: string };
  const report = { run, isChecked: true, verdicts: [], obstacles: [], refused: [], cannotRollBack: false };
  const ends = [{ name: 'orders', code: 'KafkaSource', isSource: true, isBounded: false, guarantee: null }];
  if (record) hdfs.write(record, holding(Buffer.from(JSON.stringify({ report, ends, parallelism: 1 }))));
}

export class JobManagerModel {
  readonly surroundings: Surroundings;
  readonly jobs = new Map<string, Job>();
  /** By id, their names. */
  readonly jars = new Map<string, string>();
  /** It takes connections and requests, and answers none. */
  isSilent = false;
  /** When it was last asked for the state of its jobs. */
  observedAt = 0;
  /** When it was last asked for the failures of a job, which a pass does and a poller does not. */
  examinedAt = 0;
  #overview: string | undefined;

  constructor(surroundings: Surroundings) {
    this.surroundings = surroundings;
  }

  get running(): Job | undefined {
    return [...this.jobs.values()].find(({ state }) => state === 'RUNNING');
  }

  get overview(): string {
    this.#overview ??= JSON.stringify({ jobs: [...this.jobs.values()].map(summaryOf) });
    return this.#overview;
  }

  put(job: Job): void {
    this.jobs.set(job.id, job);
    this.#overview = undefined;
  }

  abort(job: Job, state: 'FAILED' | 'CANCELED'): void {
    this.surroundings.hdfs.write(`${checkpointPath(job, latestCheckpoint(job))}/_metadata`, METADATA);
    this.put({ ...job, state });
  }

  answer(incoming: IncomingMessage): Reply | Promise<Reply> {
    return this.isSilent ? new Promise(() => {}) : route(this, incoming);
  }
}

const ofJob =
  (
    answer: (job: Job, manager: JobManagerModel, request: Request) => Reply | Promise<Reply>,
  ): Handler<JobManagerModel> =>
  (manager, request) => {
    const job = manager.jobs.get(request.params[0] ?? '');
    return job ? answer(job, manager, request) : NO_SUCH;
  };

const route = router<JobManagerModel>({
  'GET /jobs/overview': (manager) => {
    manager.observedAt = Date.now();
    return { text: manager.overview };
  },
  'GET /jobmanager/config': ({ surroundings }) => ({
    json: [
      ...SETTINGS,
      { key: 'metrics.fetcher.update-interval', value: '1000' },
      { key: 'high-availability.cluster-id', value: surroundings.app },
    ],
  }),
  'GET /jobmanager/thread-dump': () => ({ json: { threadInfos: [] } }),
  'GET /overview': ({ running, surroundings: { taskManagers } }) => ({
    json: { taskmanagers: taskManagers, 'slots-total': taskManagers, 'slots-available': running ? 0 : taskManagers },
  }),
  'GET /config': () => ({
    json: { 'refresh-interval': 3000, 'timezone-name': 'UTC', 'timezone-offset': 0, 'flink-version': FLINK_VERSION },
  }),
  'GET /jobmanager/metrics': (_manager, request) => metricsOf(request, (value) => ({ value: String(value) })),
  'GET /taskmanagers/metrics': ({ surroundings }, request) =>
    surroundings.taskManagers === 0 ? { json: [] } : metricsOf(request, (value) => aggregates(request, value)),
  'GET /jobs/*/checkpoints': ofJob((job) => ({ json: checkpointsOf(job) })),
  'GET /jobs/*/exceptions': ofJob(({ state }, manager) => {
    manager.examinedAt = Date.now();
    const entries = state === 'FAILED' ? [{ timestamp: Date.now(), stacktrace: TRACE }] : [];
    return { json: { exceptionHistory: { entries } } };
  }),
  'GET /jobs/*': ofJob(({ state, since }) => ({
    json: padded(REAL.jobDetails, { state, duration: Date.now() - since, ...GRAPH }),
  })),
  'GET /jobs/*/vertices/*/subtasks/metrics': ofJob(({ since }, _manager, { query }) => ({
    json:
      query
        .get('get')
        ?.split(',')
        .map((id) => ({ id, sum: Date.now() - since })) ?? METRIC_NAMES,
  })),
  'GET /jobs/*/plan': () => ({ json: { plan: { type: 'STREAMING' } } }),
  'GET /jobs/*/accumulators': () => ({ json: { 'user-task-accumulators': [] } }),
  'GET /jobs/*/checkpoints/config': () => ({
    json: { interval: MINUTE, externalization: { enabled: true, delete_on_cancellation: false } },
  }),
  'GET /jobs/*/checkpoints/*': () => COMPLETED,
  'POST /jobs/*/checkpoints': triggered,
  'POST /jobs/*/stop': ofJob(async (job, manager, { body }) => {
    const { targetDirectory } = (await json(body)) as { targetDirectory: string };
    const savepoint = `${targetDirectory}/savepoint-${job.id.slice(0, 6)}-${job.id.slice(-12)}`;
    manager.surroundings.hdfs.write(`${savepoint}/_metadata`, METADATA);
    manager.put({ ...job, state: 'FINISHED', savepoint });
    return ACCEPTED;
  }),
  'GET /jobs/*/savepoints/*': ofJob(({ savepoint: location }) =>
    location ? { json: { status: { id: 'COMPLETED' }, operation: { location } } } : NO_SUCH,
  ),
  'PATCH /jobs/*': ofJob((job, manager) => {
    if (job.state === 'RUNNING') manager.abort(job, 'CANCELED');
    return ACCEPTED;
  }),
  'POST /savepoint-disposal': triggered,
  'GET /savepoint-disposal/*': () => COMPLETED,
  'GET /jars': ({ jars }) => ({ json: { files: [...jars].map(([id, name]) => ({ id, name })) } }),
  'POST /jars/upload': async ({ jars }, { body }) => {
    let name: string | undefined;
    for await (const chunk of body) name ??= /filename="(.*)"/.exec(String(chunk))?.[1];
    const id = `${randomUUID()}_${name}`;
    jars.set(id, name ?? '');
    return { json: { filename: `/tmp/flink-web-upload/${id}` } };
  },
  'DELETE /jars/*': ({ jars }, { params: [id = ''] }) => ({ json: { deleted: jars.delete(id) } }),
  'POST /jars/*/plan': () => ({ json: { plan: { nodes: [{ id: 'source', parallelism: 1 }] } } }),
  'POST /jars/*/run': async (manager, { body }) => {
    const { jobId: id, flinkConfiguration } = (await json(body)) as {
      jobId: string;
      flinkConfiguration: Record<string, string>;
    };
    if (!manager.jobs.has(id)) {
      const checkpointDir = flinkConfiguration['execution.checkpointing.dir'] ?? '';
      manager.put({ id, state: 'RUNNING', since: Date.now(), checkpointDir });
      writeRecord(manager.surroundings.hdfs, flinkConfiguration['flinkyarn.state']);
      manager.surroundings.onRun();
    }
    return { json: { jobid: id } };
  },
  'DELETE /cluster': ({ surroundings }) => {
    surroundings.onShutDown();
    return ACCEPTED;
  },
});
