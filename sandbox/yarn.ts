import type { AxiosInstance } from 'axios';
import { adminHttp } from './admin-http.ts';
import { eventually } from './eventually.ts';
import { NODE_MB } from './hadoop-config.ts';
import { SUPERUSER } from './hdfs.ts';
import { processesOf } from './processes.ts';
import type { Machine, Sandbox } from './state.ts';

export interface Application {
  id: string;
  name: string;
  user: string;
  queue: string;
  state: string;
  finalStatus: string;
  applicationType: string;
  /** With commas between. */
  applicationTags: string;
  priority: number;
  startedTime: number;
  finishedTime: number;
  diagnostics: string;
  amRPCAddress?: string;
  allocatedMB: number;
  allocatedVCores: number;
}

export interface Container {
  id: string;
  role: 'jobmanager' | 'taskmanager';
  /** Of its JVM. */
  pid: number;
  argv: string[];
}

export const isLive = ({ state }: Application): boolean => !['FINISHED', 'FAILED', 'KILLED'].includes(state);

/** YARN as its administrator sees it. It shares nothing with the operator's client, so tests can check one by the other. */
export class Yarn {
  readonly #sandboxId: string;
  readonly #http: AxiosInstance;

  constructor(sandbox: Sandbox) {
    this.#sandboxId = sandbox.id;
    this.#http = adminHttp(sandbox.hadoop, {
      baseURL: `${sandbox.hadoop.resourceManagerUrl}/ws/v1/cluster`,
      params: { 'user.name': SUPERUSER },
      timeout: 60_000,
    });
  }

  /** Ended ones too, oldest first. */
  async applications(): Promise<Application[]> {
    const { data } = await this.#http.get<{ apps?: { app?: Application[] } }>('/apps');
    return (data.apps?.app ?? []).sort((a, b) => a.id.localeCompare(b.id));
  }

  async application(id: string): Promise<Application> {
    return (await this.#http.get<{ app: Application }>(`/apps/${id}`)).data.app;
  }

  /** Returns once YARN calls it ended. Its containers may live a moment longer. */
  async kill(id: string): Promise<void> {
    await this.#http.put(`/apps/${id}/state`, { state: 'KILLED' });
    await eventually(
      () => this.application(id),
      (application) => !isLive(application),
      { what: `${id} to end` },
    );
  }

  async runningNodes(): Promise<string[]> {
    return (await this.nodes()).filter(({ state }) => state === 'RUNNING').map(({ id }) => id);
  }

  async nodes(): Promise<{ id: string; state: string }[]> {
    return (await this.#http.get<{ nodes: { node: { id: string; state: string }[] } }>('/nodes')).data.nodes.node;
  }

  /** Containers that no longer fit run on, unless it `preempts`: then the scheduler takes them back, masters last. */
  async resizeNode(id: string, memory: number, { preempts = false } = {}): Promise<void> {
    await this.#http.post(`/nodes/${id}/resource`, {
      resource: { memory, vCores: 64 },
      overCommitTimeout: preempts ? 0 : 24 * 3_600_000,
    });
  }

  /** Leaves a node no room for a further container. */
  closeNode(id: string): Promise<void> {
    return this.resizeNode(id, 128);
  }

  /** Leaves room for further containers on these workers only. */
  async openOnly(open: Machine[]): Promise<void> {
    for (const id of await this.runningNodes())
      await (open.some(({ name }) => id.startsWith(`${name}:`)) ? this.resizeNode(id, NODE_MB) : this.closeNode(id));
  }

  /** An application's live JVMs, as the operating system knows them. */
  containers(applicationId: string): Container[] {
    const ofApplication = `${applicationId.replace('application', '')}_`;
    return processesOf(this.#sandboxId).flatMap(({ pid, argv, env }) => {
      const id = env.find((variable) => variable.startsWith('CONTAINER_ID='))?.split('=')[1];
      if (!id?.includes(ofApplication) || !argv[0]?.endsWith('/java')) return [];
      const role = argv.includes('org.apache.flink.yarn.YarnTaskExecutorRunner') ? 'taskmanager' : 'jobmanager';
      return [{ id, role, pid, argv }];
    });
  }
}
