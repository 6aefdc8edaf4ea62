/** A cluster as one namespace may use it. */
import type { YarnClusterStatus } from '../api/yarn-cluster.ts';
import { DEFAULT_QUEUE } from '../launch/placement.ts';
import type { TenantClients } from '../launch/tenant-clients.ts';
import { APPLICATION_TYPE } from '../ledger/host.ts';

export interface Capacity {
  /** The namespace's Hadoop user. */
  user: string;
  nodes: number;
  totalMb: number;
  freeMb: number;
  /** `heldMb` is what this user's Flink applications hold, and `usedMb` what all do. A queue that YARN does not know has no `freeMb`. */
  queues: { name: string; heldMb: number; usedMb?: number; freeMb?: number }[];
  /** Those of the namespace, largest first. */
  applications: { id: string; queue: string; memoryMb: number; vcores?: number }[];
  distributions: NonNullable<YarnClusterStatus['distributions']>;
}

/** Without a list of its own, a tenant can use any number of queues. */
const MOST_QUEUES = 20;

const inFull = (queue: string): string => queue.trim().replace(/^(?!root\.)/, 'root.');

/** `own` has the ids of the namespace's applications. Of the user's others, only the sum shows. */
export async function capacityOf({ yarn, tenant, cluster }: TenantClients, own: string[]): Promise<Capacity> {
  const [size, live] = await Promise.all([yarn.size(), yarn.liveApplications(APPLICATION_TYPE)]);
  const applications = live
    .filter(({ id }) => own.includes(id))
    .map(({ id, queue, allocatedMb, allocatedVcores }) => ({
      id,
      queue,
      memoryMb: allocatedMb,
      vcores: allocatedVcores,
    }))
    .sort((a, b) => b.memoryMb - a.memoryMb);
  const queues = new Map<string, Capacity['queues'][number]>();
  const names = new Set([...(tenant.queues ?? [DEFAULT_QUEUE]), ...applications.map(({ queue }) => queue)]);
  for (const given of [...names].slice(0, MOST_QUEUES)) {
    const found = await yarn.queue(given);
    const name = found?.path ?? inFull(given);
    const held = live.filter(({ queue }) => inFull(queue) === name || name.endsWith(`.${queue}`));
    queues.set(name, {
      name,
      usedMb: found?.usedMb,
      freeMb: found?.freeMb,
      heldMb: held.reduce((sum, each) => sum + each.allocatedMb, 0),
    });
  }
  return {
    user: tenant.user,
    nodes: size.nodes,
    totalMb: size.total.memoryMb,
    freeMb: size.available.memoryMb,
    queues: [...queues.values()],
    applications,
    distributions: cluster.status?.distributions ?? [],
  };
}
