import { sameSpec } from '../api/resource.ts';
import type { Tenant, YarnCluster } from '../api/yarn-cluster.ts';
import { NodeScans } from '../launch/node-scans.ts';
import type { Connection, TenantClients } from '../launch/tenant-clients.ts';
import type { Core, Store } from '../kube/store.ts';
import { type Clock, SECOND } from '../runtime/clock.ts';
import { Refused, unlessRefused, Unreachable } from '../runtime/problem.ts';

export interface Tenants {
  /** What a namespace may use on a YarnCluster; Refused if nothing. Cheap enough for every pass. */
  get(cluster: string, namespace: string): Promise<TenantClients>;
}

/** Makes one tenant's clients. Refused if the cluster's Hadoop configuration is missing or unusable. */
export type Connect = (cluster: YarnCluster, tenant: Tenant) => Promise<Connection>;

export interface TenantsOptions {
  clock: Clock;
  core: Core;
  clusters: Store<YarnCluster>;
  connect: Connect;
}

/** How long an edit of the Hadoop ConfigMap, or of a Secret, can go unnoticed. */
const RECHECK = 10 * SECOND;
const RETRY = 2 * SECOND;

/** Keeps each tenant's clients, and with them what they know of failovers, until their configuration changes. */
export function cachedTenants(options: TenantsOptions): Tenants {
  const links = new Map<string, Map<number, Link>>();
  options.clusters.onChange((now, before) => {
    const isSame = sameSpec(now, before) && now?.status?.flinkRest?.key === before?.status?.flinkRest?.key;
    if (before && !isSame) links.delete(before.metadata.name);
  });

  return {
    async get(name, namespace) {
      const cluster = options.clusters.get(name);
      if (!cluster) throw notFound(name, options.clusters.list());
      const { tenants, ownerId = cluster.metadata.uid } = cluster.spec;
      const index = tenants.findIndex(({ namespaces }) => namespaces.includes(namespace) || namespaces.includes('*'));
      const tenant = tenants[index];
      if (!tenant) throw noTenant(name, namespace);

      const ofCluster = links.get(name) ?? new Map<number, Link>();
      const link = ofCluster.get(index) ?? new Link(options, cluster, tenant);
      links.set(name, ofCluster.set(index, link));
      const connection = await link.connection();
      return { cluster, tenant, ownerId, stateDir: stateDirOf(tenant, connection), ...connection };
    },
  };
}

type Linked = Connection & Pick<TenantClients, 'nodeScans'>;

/** One tenant's connection, under one generation of a YarnCluster. */
class Link {
  readonly #options: TenantsOptions;
  readonly #cluster: YarnCluster;
  readonly #tenant: Tenant;
  #good: { configVersion: string; connection: Linked } | undefined;
  #latest: Promise<Linked> | undefined;
  #due = 0;
  #outage = false;

  constructor(options: TenantsOptions, cluster: YarnCluster, tenant: Tenant) {
    this.#options = options;
    this.#cluster = cluster;
    this.#tenant = tenant;
  }

  async connection(): Promise<Linked> {
    if (!this.#latest || this.#options.clock.now() >= this.#due) {
      this.#due = Number.POSITIVE_INFINITY;
      this.#latest = this.#refresh();
      // During an outage nobody waits for the refresh; a later call gets its error.
      this.#latest.catch(() => {});
    }
    return this.#outage && this.#good ? this.#good.connection : this.#latest;
  }

  async #refresh(): Promise<Linked> {
    const { clock, core, connect } = this.#options;
    try {
      const configVersion = await versionOfInputs(core, this.#cluster, this.#tenant);
      if (!this.#good || this.#good.configVersion !== configVersion) {
        const connection = await connect(this.#cluster, this.#tenant);
        this.#good = { configVersion, connection: { ...connection, nodeScans: new NodeScans(clock, connection.yarn) } };
      }
      this.#outage = false;
      this.#due = clock.now() + RECHECK;
      return this.#good.connection;
    } catch (error) {
      this.#outage = error instanceof Unreachable;
      this.#due = clock.now() + RETRY;
      if (!this.#outage) this.#good = undefined;
      if (this.#good) return this.#good.connection;
      throw error;
    }
  }
}

/** Changes when a ConfigMap or a Secret that the connection was made from does. */
async function versionOfInputs(core: Core, { spec, status }: YarnCluster, tenant: Tenant): Promise<string> {
  const secrets = [
    spec.tlsSecretRef,
    spec.flinkRest?.tlsSecretRef,
    tenant.basicAuthSecretRef ?? spec.endpoints?.basicAuthSecretRef,
    tenant.kerberos?.keytabSecretRef,
  ];
  const found = await Promise.all(
    [spec.hadoopConfigRef, ...secrets].map(
      async (ref, index) => ref && core.read(index === 0 ? 'ConfigMap' : 'Secret', ref.namespace, ref.name),
    ),
  );
  const place = status?.flinkRest?.keyring;
  const keyring = place && (await core.read('Secret', place.namespace, place.name).catch(unlessRefused));
  return [...found, keyring].map((data) => data?.version).join();
}

function stateDirOf({ user, stateDir = `/user/${user}/flink-yarn` }: Tenant, { hdfs }: Connection): string {
  const qualified = hdfs.qualify(stateDir.trim());
  if (qualified === undefined) {
    throw new Refused('InvalidStateDir', `The stateDir of tenant ${user}, ${stateDir}, is not on this cluster's HDFS`);
  }
  return qualified.replace(/\/+$/, '');
}

function notFound(name: string, existing: YarnCluster[]): Refused {
  const names = existing.map(({ metadata }) => metadata.name).sort();
  const advice = names.length > 0 ? `create it, or set spec.cluster to one of: ${names.join(', ')}` : 'create it';
  return new Refused('ClusterNotFound', `There is no YarnCluster "${name}": ${advice}`);
}

const noTenant = (cluster: string, namespace: string): Refused =>
  new Refused(
    'NoTenant',
    `YarnCluster "${cluster}" has no tenant for namespace "${namespace}": add the namespace to its spec.tenants`,
  );
