/** A ResourceManager that has room for everything, and its NodeManagers. Each node has a loopback address of its own. */
import { json } from 'node:stream/consumers';
import { SECOND } from '../../../src/runtime/clock.ts';
import type { HdfsModel } from './hdfs.ts';
import { JobManagerModel } from './job-manager.ts';
import { type Handler, type Listener, listen, padded, type Reply, router } from './server.ts';
import { REAL } from './sizes.ts';

export const USER = 'flink';
const NODE_MB = 512 * 1024;
const JOB_MANAGER_START = 6 * SECOND;
const JOB_MANAGER_STOP = SECOND;

export interface Application {
  id: string;
  state: 'ACCEPTED' | 'RUNNING' | 'FINISHED' | 'FAILED' | 'KILLED';
  /** The NodeManager's address. */
  node: string;
  jobManager: JobManagerModel;
  rest?: Listener;
  name: string;
  finishedTime?: number;
  /** Its report, as JSON. */
  report: string;
}

const isLive = ({ state }: Application): boolean => state === 'ACCEPTED' || state === 'RUNNING';

const containersOf = ({ id, jobManager }: Application): string[] =>
  (jobManager.surroundings.taskManagers === 0 ? [1] : [1, 2]).map(
    (n) => `${id.replace('application', 'container')}_01_00000${n}`,
  );

function reportOf(app: Application): string {
  const { id, state, node, rest } = app;
  return JSON.stringify(
    padded(REAL.application, {
      id,
      state,
      user: USER,
      name: `The cluster of ${id}`,
      queue: 'root.default',
      applicationType: 'Apache Flink',
      applicationTags: 'flink-yarn-operator,namespace=team-00,name=job-00000,uid=00000000-0000-0000-0000-000000000000',
      finalStatus: {
        ACCEPTED: 'UNDEFINED',
        RUNNING: 'UNDEFINED',
        FINISHED: 'SUCCEEDED',
        FAILED: 'FAILED',
        KILLED: 'KILLED',
      }[state],
      diagnostics: '',
      startedTime: Date.now(),
      finishedTime: app.finishedTime ?? 0,
      allocatedMB: isLive(app) ? 2048 * containersOf(app).length : -1,
      trackingUrl: `http://localhost:8088/proxy/${id}/`,
      amRPCAddress: rest?.address,
      amHostHttpAddress: node,
      amContainerLogs: `http://${node}/node/containerlogs/${containersOf(app)[0]}/${USER}`,
    }),
  );
}

export interface Node {
  /** Its live applications. */
  applications: Set<Application>;
  startedAt: number;
  /** It accepts connections, answers none, and gets no containers. */
  isSilent: boolean;
}

export class YarnModel {
  address = '';
  readonly epoch = Date.now();
  readonly applications = new Map<string, Application>();
  /** By the NodeManager's address. */
  readonly nodes = new Map<string, Node>();
  /** What the ResourceManager has answered, and how many applications and jobs it has been made to start. */
  readonly counts = { requests: 0, bytes: 0, starts: 0, nodeRequests: 0 };
  /** Told of each report on an application that it gives, and of each run that it is made to start. */
  onReport?: (app: Application) => void;
  onRun?: (app: Application) => void;
  readonly #hdfs: HdfsModel;
  #issued = 0;

  constructor(hdfs: HdfsModel) {
    this.#hdfs = hdfs;
  }

  async start(host: string, nodes: number): Promise<void> {
    const { address } = await listen(host, async (incoming) => {
      const reply = await resourceManager(this, incoming);
      const text = reply.text ?? JSON.stringify(reply.json ?? {});
      this.counts.requests += 1;
      this.counts.bytes += text.length;
      return { ...reply, text };
    });
    this.address = address;
    for (let n = 0; n < nodes; n += 1) {
      const node: Node = { applications: new Set(), startedAt: 0, isSilent: false };
      const listener = await listen(`127.0.${1 + Math.floor(n / 250)}.${1 + (n % 250)}`, (incoming) => {
        this.counts.nodeRequests += 1;
        return node.isSilent ? new Promise(() => {}) : nodeManager(node, incoming);
      });
      this.nodes.set(listener.address, node);
    }
  }

  newId(): string {
    return `application_${this.epoch}_${String(++this.#issued).padStart(4, '0')}`;
  }

  /** A preflight is a JobManager alone. */
  accept(id: string, name = ''): Application {
    const jobManager = new JobManagerModel({
      app: id,
      hdfs: this.#hdfs,
      taskManagers: name.endsWith(' (preflight)') ? 0 : 1,
      onRun: () => {
        this.counts.starts += 1;
        this.onRun?.(app);
      },
      onShutDown: () => void setTimeout(() => this.end(app, 'FINISHED'), JOB_MANAGER_STOP),
    });
    const working = [...this.nodes].filter(([, { isSilent }]) => !isSilent);
    const [node = ''] = working[this.applications.size % working.length] ?? [];
    const app: Application = { id, name, state: 'ACCEPTED', node, jobManager, report: '' };
    app.report = reportOf(app);
    this.applications.set(id, app);
    this.nodes.get(node)?.applications.add(app);
    return app;
  }

  async boot(app: Application): Promise<void> {
    if (!isLive(app)) return;
    app.rest = await listen(app.node.replace(/:.*/, ''), (incoming) => app.jobManager.answer(incoming));
    // It may have been killed while its port was being opened.
    if (!isLive(app)) return app.rest.close();
    app.state = 'RUNNING';
    app.report = reportOf(app);
  }

  /** Its JobManager dies, and leaves the checkpoints of its jobs. */
  crash(app: Application): void {
    for (const job of app.jobManager.jobs.values()) app.jobManager.abort(job, 'FAILED');
    this.end(app, 'FAILED');
  }

  end(app: Application, state: 'FINISHED' | 'FAILED' | 'KILLED'): void {
    if (!isLive(app)) return;
    app.rest?.close();
    app.state = state;
    app.finishedTime = Date.now();
    app.report = reportOf(app);
    this.nodes.get(app.node)?.applications.delete(app);
  }
}

const ofApplication =
  (answer: (app: Application, yarn: YarnModel) => Reply): Handler<YarnModel> =>
  (yarn, { params: [id = ''] }) => {
    const app = yarn.applications.get(id);
    const RemoteException = { exception: 'NotFoundException', message: `app with id: ${id} not found` };
    return app ? answer(app, yarn) : { status: 404, json: { RemoteException } };
  };

const QUEUE = padded(REAL.queue, { queueName: 'default', numActiveApplications: 1 });
const NODE_CONTAINER = padded(REAL.nodeContainer - 50, { state: 'RUNNING' });
const NODE = padded(REAL.node - 40, {});

const resourceManager = router<YarnModel>({
  'GET /apps': ({ applications }) => {
    const reports = [...applications.values()].filter(isLive).map(({ report }) => report);
    return { text: `{"apps":{"app":[${reports.join()}]}}` };
  },
  'GET /apps/*': ofApplication((app, yarn) => {
    yarn.onReport?.(app);
    return { text: `{"app":${app.report}}` };
  }),
  'GET /apps/*/appattempts': () => ({ json: { appAttempts: { appAttempt: [padded(REAL.attempt, { id: 1 })] } } }),
  'GET /apps/*/appattempts/*/containers': ofApplication((app) => ({
    json: {
      container: containersOf(app).map((containerId) =>
        padded(REAL.container, { containerId, nodeHttpAddress: app.node }),
      ),
    },
  })),
  'GET /info': ({ epoch }) => ({ json: { clusterInfo: { id: epoch, hadoopVersion: '3.5.0' } } }),
  'GET /userinfo': () => ({ json: { clusterUserInfo: { requestedUser: USER } } }),
  'GET /metrics': ({ nodes: { size } }) => {
    const total = { activeNodes: size, totalMB: size * NODE_MB, totalVirtualCores: size * 64 };
    const available = { availableMB: total.totalMB / 2, availableVirtualCores: total.totalVirtualCores / 2 };
    return { json: { clusterMetrics: padded(REAL.metrics, { ...total, ...available }) } };
  },
  'GET /scheduler': () => ({
    json: { scheduler: { schedulerInfo: { queueName: 'root', queues: { queue: [QUEUE] } } } },
  }),
  'GET /nodes': ({ nodes }) => ({
    json: { nodes: { node: [...nodes.keys()].map((nodeHTTPAddress) => ({ ...NODE, nodeHTTPAddress })) } },
  }),
  'POST /apps/new-application': (yarn) => ({
    json: { 'application-id': yarn.newId(), 'maximum-resource-capability': { memory: NODE_MB, vCores: 64 } },
  }),
  'POST /apps': async (yarn, { body }) => {
    const { 'application-id': id, 'application-name': name } = (await json(body)) as Record<
      'application-id' | 'application-name',
      string
    >;
    if (!yarn.applications.has(id)) {
      const app = yarn.accept(id, name);
      yarn.counts.starts += 1;
      setTimeout(() => void yarn.boot(app), JOB_MANAGER_START);
    }
    return { status: 202 };
  },
  'PUT /apps/*/state': ofApplication((app, yarn) => {
    yarn.end(app, 'KILLED');
    return { status: 202 };
  }),
});

const nodeManager = router<Node>({
  'GET /ws/v1/node/containers/*/logs/*': () => ({ status: 404 }),
  'GET /ws/v1/node/info': ({ startedAt }) => ({ json: { nodeInfo: { nmStartupTime: startedAt } } }),
  'GET /ws/v1/node/containers': ({ applications }) => ({
    json: {
      containers: { container: [...applications].flatMap(containersOf).map((id) => ({ ...NODE_CONTAINER, id })) },
    },
  }),
});
