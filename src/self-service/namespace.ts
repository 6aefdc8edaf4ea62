/** All that one request can reach: one namespace's resources, and Hadoop as its tenant. */
import { type FlinkJob, flinkJobKind } from '../api/flink-job.ts';
import { type FlinkSession, flinkSessionKind } from '../api/flink-session.ts';
import type { Kind } from '../api/kind.ts';
import type { Context } from '../controllers/context.ts';
import type { ApplicationReport } from '../hadoop/yarn.ts';
import { directInspector, type Inspector } from '../inspect/inspector.ts';
import type { JobOrSession } from '../inspect/summary.ts';
import { type ApiServer, tolerate } from '../kube/api-server.ts';
import { collectionOf, pathOf } from '../kube/collection.ts';
import { referencesIn } from '../launch/references.ts';
import type { TenantClients } from '../launch/tenant-clients.ts';
import { Declined } from '../runtime/http-server.ts';
import { Refused } from '../runtime/problem.ts';

export type Services = Pick<Context, 'clock' | 'ids' | 'log' | 'core' | 'tenants' | 'clusters' | 'spool'> & {
  api: ApiServer;
};

export class Namespace {
  readonly name: string;
  readonly services: Services;
  readonly inspector: Inspector;

  constructor(services: Services, name: string) {
    this.services = services;
    this.name = name;
    this.inspector = directInspector({
      clientsOf: (cluster) => this.clients(cluster),
      references: referencesIn(services.core, name),
      resources: () => this.all(),
    });
  }

  async get<R extends JobOrSession>(kind: Kind, name: string): Promise<R> {
    const found = await this.services.api
      .send<R>({ path: pathOf(collectionOf(kind), this.name, name) })
      .catch(tolerate(404));
    if (!found) throw new Declined(404, `There is no ${kind.kind} "${name}" in namespace "${this.name}".`);
    return found;
  }

  async all(): Promise<JobOrSession[]> {
    return (await Promise.all([this.#list<FlinkJob>(flinkJobKind), this.#list<FlinkSession>(flinkSessionKind)])).flat();
  }

  /** Namespaces can share a Hadoop user, and a spec can name any application of that user. */
  async clients(cluster: string): Promise<TenantClients> {
    const clients = await this.services.tenants.get(cluster, this.name);
    const application = async (id: string): Promise<ApplicationReport | undefined> => {
      const report = await clients.yarn.application(id);
      if (!report) return undefined;
      if (!(await this.#mayRead(report)))
        throw new Refused('ForeignApplication', `Application ${id} belongs to another namespace.`);
      return report;
    };
    return { ...clients, yarn: { ...clients.yarn, application } };
  }

  /** What no operator launched is the Hadoop user's. A spec can change the name, and a loss of etcd changes the UID. */
  async #mayRead({ name, tags }: ApplicationReport): Promise<boolean> {
    if (!tags.includes('flinkyarn') || name.startsWith(`${this.name}/`)) return true;
    return (await this.all()).some(({ kind, metadata }) => tags.includes(`${kind.toLowerCase()}:${metadata.uid}`));
  }

  async #list<R>(kind: Kind): Promise<R[]> {
    return (await this.services.api.send<{ items: R[] }>({ path: pathOf(collectionOf(kind), this.name) })).items;
  }
}
