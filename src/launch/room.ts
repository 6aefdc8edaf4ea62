/** Whether a queue has room. An estimate: others take and free memory at any time. */
import type { Settings } from '../flink/flink.ts';
import type { Queue, Resources, Submission } from '../hadoop/yarn.ts';
import { slotsPerTaskManager } from './blueprint.ts';
import { jobManagerSize, taskManagerSize } from './placement.ts';
import type { TenantClients } from './tenant-clients.ts';

export type Destination = Pick<Submission, 'queue' | 'nodeLabel'>;

export interface Room {
  needed: Resources;
  free: Resources;
  /** Whether the queue's share for application masters admits the JobManager. */
  admits: boolean;
  /** Whether the queue may have that much, once the cluster does. */
  isUnderCap: boolean;
}

const NOTHING: Resources = { memoryMb: 0, vcores: 0 };

export const fits = ({ needed, free }: Pick<Room, 'needed' | 'free'>, freed = NOTHING): boolean =>
  needed.memoryMb <= free.memoryMb + freed.memoryMb && needed.vcores <= free.vcores + freed.vcores;

/** The room once an application has left the queue. */
export const withFreed = ({ free, admits, ...room }: Room, freed: Resources): Room => ({
  ...room,
  free: { memoryMb: free.memoryMb + freed.memoryMb, vcores: free.vcores + freed.vcores },
  admits: admits || freed.memoryMb > 0,
});

/** YARN rounds each container up to a multiple of this, in MiB. */
export const allocationStepOf = ({ hadoop }: TenantClients, queue: Queue | undefined): number =>
  queue?.allocationStepMb ?? hadoop.minimumAllocationMb;

function charge(clients: TenantClients, queue: Queue, { memoryMb, vcores }: Resources): Resources {
  const step = allocationStepOf(clients, queue);
  return { memoryMb: Math.ceil(memoryMb / step) * step, vcores };
}

/** `undefined` for a queue that does not exist yet. */
export async function roomFor(
  clients: TenantClients,
  destination: Destination,
  settings: Settings,
  wanted: { slots: number; jobManager: boolean },
): Promise<Room | undefined> {
  const queue = await clients.yarn.queue(destination.queue, destination.nodeLabel);
  if (!queue) return undefined;
  const master = wanted.jobManager ? charge(clients, queue, jobManagerSize(settings)) : NOTHING;
  const worker = charge(clients, queue, taskManagerSize(settings));
  const workers = Math.ceil(wanted.slots / slotsPerTaskManager(settings));
  const needed = {
    memoryMb: master.memoryMb + workers * worker.memoryMb,
    vcores: master.vcores + workers * worker.vcores,
  };
  // A user may pass its limit by less than one container.
  const forUser = (memoryMb = Infinity, vcores = Infinity): Resources => ({
    memoryMb: Math.min(memoryMb, (queue.freeForUserMb ?? Infinity) + worker.memoryMb - 1),
    vcores,
  });
  return {
    needed,
    free: forUser(queue.freeMb, queue.freeVcores),
    admits: master.memoryMb <= (queue.freeForMastersMb ?? Infinity),
    isUnderCap: fits({ needed, free: forUser(queue.underCap?.memoryMb, queue.underCap?.vcores) }),
  };
}

/** The slots that a running cluster has free, and those that its queue has room for. */
export async function slotsWithinReach(clients: TenantClients, where: Destination, address: string): Promise<number> {
  const flink = clients.flink(address);
  const [settings, { freeSlots }] = await Promise.all([flink.configuration(), flink.overview()]);
  const one = await roomFor(clients, where, settings, { slots: 1, jobManager: false });
  const taskManagers = one ? Math.min(one.free.memoryMb / one.needed.memoryMb, one.free.vcores / one.needed.vcores) : 0;
  return freeSlots + Math.max(Math.floor(taskManagers), 0) * slotsPerTaskManager(settings);
}

/** Whether a running cluster's queue lacks the room for so many more slots. */
export async function lacksSlots(
  clients: TenantClients,
  where: Destination,
  address: string,
  slots: number,
): Promise<boolean> {
  const settings = await clients.flink(address).configuration();
  const room = await roomFor(clients, where, settings, { slots, jobManager: false });
  return room !== undefined && !fits(room);
}
