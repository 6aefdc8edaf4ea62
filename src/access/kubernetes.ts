/** The API server as a person uses it: a few reads with their own rights, and no watch. */
import { type FlinkBlueGreenJob, flinkBlueGreenJobKind } from '../api/flink-blue-green-job.ts';
import { type FlinkJob, flinkJobKind } from '../api/flink-job.ts';
import { flinkSessionKind } from '../api/flink-session.ts';
import type { Kind } from '../api/kind.ts';
import type { Resource } from '../api/resource.ts';
import { type YarnCluster, yarnClusterKind } from '../api/yarn-cluster.ts';
import type { TenantClients } from '../launch/tenant-clients.ts';
import { ApiCore } from '../kube/api-core.ts';
import { ApiServer, type Call, Rejected, tolerate } from '../kube/api-server.ts';
import { Cache, slim } from '../kube/cache.ts';
import { collectionOf, pathOf } from '../kube/collection.ts';
import { Events } from '../kube/events.ts';
import { kubeconfigLoader } from '../kube/kubeconfig.ts';
import type { Core } from '../kube/store.ts';
import { systemClock as clock } from '../runtime/clock.ts';
import { Refused } from '../runtime/problem.ts';
import { connector } from '../operator/connect.ts';
import { closest } from '../runtime/spelling.ts';
import { contextOf, readOnlyCore, SILENT } from '../inspect/read-only.ts';
import { activeNameOf, isBlueGreen, type JobOrSession, type Workload, WORKLOADS } from '../inspect/summary.ts';

export interface KubeOptions {
  namespace?: string;
  context?: string;
  kubeconfig?: string;
}

export interface FleetOptions {
  allNamespaces?: boolean;
  selector?: string;
}

const answersTo = (kind: Kind, word: string): boolean =>
  [kind.kind, kind.kind.replace('Flink', ''), kind.plural, ...kind.shortNames].some(
    (name) => name.toLowerCase() === word.toLowerCase().split('.')[0],
  );

const absenceOf = ({ isOptional }: Kind): ((error: unknown) => undefined) =>
  isOptional ? tolerate(403, 404) : tolerate(404);

/** The library's own words for an empty or broken kubeconfig help nobody, and may quote its credentials. */
function apiServerOf(context: string | undefined): ApiServer {
  try {
    return new ApiServer(kubeconfigLoader(context), clock);
  } catch {
    const what = context === undefined ? 'current context' : `context "${context}"`;
    const advice = 'Check KUBECONFIG, and see `kubectl config get-contexts`.';
    throw new Refused('NoKubeconfig', `The kubeconfig has no usable ${what}. ${advice}`);
  }
}

export class Kubernetes {
  readonly namespace: string;
  readonly core: Core;
  readonly api: ApiServer;

  constructor({ namespace, context, kubeconfig }: KubeOptions, shared?: ApiServer) {
    if (kubeconfig) process.env.KUBECONFIG = kubeconfig;
    const api = shared ?? apiServerOf(context);
    const core = new ApiCore(api, new Cache(), new Events({ api, clock, log: SILENT }));
    this.api = api;
    this.namespace = namespace ?? api.namespace;
    this.core = readOnlyCore((...reference) => core.read(...reference));
  }

  in(namespace = this.namespace): Kubernetes {
    return new Kubernetes({ namespace }, this.api);
  }

  /** Of all namespaces, unless one is given. */
  async list<R extends Resource>(kind: Kind, namespace?: string, labelSelector?: string): Promise<R[]> {
    const path = pathOf(collectionOf(kind), namespace);
    const found = await this.api.send<{ items: R[] }>({ path, query: { labelSelector } }).catch(absenceOf(kind));
    if (found || kind.isOptional) return found?.items.map(slim) ?? [];
    throw new Refused('NotInstalled', `This Kubernetes cluster knows no ${kind.kind}: install the operator first.`);
  }

  async #listAll<R extends Resource>(kinds: Kind[], { allNamespaces, selector }: FleetOptions): Promise<R[]> {
    const where = allNamespaces ? undefined : this.namespace;
    return (await Promise.all(kinds.map((kind) => this.list<R>(kind, where, selector)))).flat();
  }

  jobsAndSessions(options: FleetOptions = {}): Promise<JobOrSession[]> {
    return this.#listAll([flinkJobKind, flinkSessionKind], options);
  }

  workloads(options: FleetOptions): Promise<Workload[]> {
    return this.#listAll(WORKLOADS, options);
  }

  pathTo(kind: Kind, name: string | undefined): string {
    return pathOf(collectionOf(kind), kind.scope === 'Cluster' ? undefined : this.namespace, name);
  }

  send<R extends Resource>(kind: Kind, name: string | undefined, call: Omit<Call, 'path'> = {}): Promise<R> {
    return this.api.send<R>({ ...call, path: this.pathTo(kind, name) }).then(slim);
  }

  /** By `NAME` or `KIND/NAME`, from the first of the kinds that has one. */
  async find<R extends Resource>(reference: string, ...kinds: Kind[]): Promise<R> {
    const [name = '', word] = reference.trim().split('/').reverse();
    const wanted = kinds.filter((kind) => word === undefined || answersTo(kind, word));
    const named = (some: Kind[]): string =>
      some.flatMap(({ kind, isOptional }) => (isOptional && some.length > 1 ? [] : kind)).join(' or ');
    if (wanted.length === 0 || !/^\w/.test(name)) {
      throw new Refused('NotFound', `"${reference}" is not the name of a ${named(kinds)}.`);
    }
    for (const kind of wanted) {
      const found = await this.send<R>(kind, name).catch(absenceOf(kind));
      if (found) return found;
    }
    const lists = await Promise.all(wanted.map((kind) => this.list(kind, this.namespace).catch(tolerate(403))));
    const meant = closest(
      name,
      lists.flatMap((list = []) => list.map(({ metadata }) => metadata.name)),
    );
    const advice = meant ? `Did you mean "${meant}"?` : '`flink-yarn status -A` lists them all; -n picks a namespace.';
    throw new Refused('NotFound', `There is no ${named(wanted)} "${name}" in namespace "${this.namespace}". ${advice}`);
  }

  /** A FlinkBlueGreenJob stands for its active side. */
  async #findOrActive<R extends JobOrSession>(reference: string, ...kinds: Kind[]): Promise<R | FlinkJob> {
    const found = await this.find<R | FlinkBlueGreenJob>(reference, ...kinds, flinkBlueGreenJobKind);
    return isBlueGreen(found) ? this.find<FlinkJob>(activeNameOf(found), flinkJobKind) : found;
  }

  job(reference: string): Promise<FlinkJob> {
    return this.#findOrActive<FlinkJob>(reference, flinkJobKind);
  }

  jobOrSession(reference: string): Promise<JobOrSession> {
    return this.#findOrActive(reference, flinkJobKind, flinkSessionKind);
  }

  workload(reference: string): Promise<Workload> {
    return this.find(reference, ...WORKLOADS);
  }

  /** The named YarnCluster alone if it exists, since listing takes a further right; otherwise all, for a hint. */
  async clusters(name: string): Promise<YarnCluster[]> {
    const found = await this.send<YarnCluster>(yarnClusterKind, name).catch(tolerate(404));
    return found ? [found] : this.list(yarnClusterKind);
  }

  /** Hadoop as this namespace's tenant sees it, or as another user. */
  async clients(cluster: string, user?: string): Promise<TenantClients> {
    try {
      const clusters = (await this.clusters(cluster)).map((each) => (user ? asUser(each, user) : each));
      return await contextOf(this.core, connector(this.core), { clusters }).tenants.get(cluster, this.namespace);
    } catch (error) {
      if (!(error instanceof Rejected && error.code === 403)) throw error;
      throw new Refused(
        'Forbidden',
        `Reaching Hadoop takes the right to read YarnCluster "${cluster}" and its ConfigMap: ${error.message}`,
      );
    }
  }
}

const asUser = (cluster: YarnCluster, user: string): YarnCluster => ({
  ...cluster,
  spec: { ...cluster.spec, tenants: [{ namespaces: ['*'], user }] },
});
