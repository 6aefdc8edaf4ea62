/** Whether a queue has room. An estimate: others take and free memory at any time. */
import type { Settings } from '../flink/flink.ts';
import type { Queue, Resources } from '../hadoop/yarn.ts';
import { slotsPerTaskManager } from './blueprint.ts';
import { jobManagerSize, taskManagerSize } from './placement.ts';
import type { TenantClients } from './tenant-clients.ts';

export interface Room {
  neededMb: number;
  freeMb: number;
  /** Whether the queue's share for application masters admits the JobManager. */
  admits: boolean;
}

function charge({ hadoop }: TenantClients, queue: Queue, { memoryMb }: Resources): number {
  const step = queue.allocationStepMb ?? hadoop.minimumAllocationMb;
  return Math.ceil(memoryMb / step) * step;
}

/** `undefined` for a queue that does not exist yet. */
export async function roomFor(
  clients: TenantClients,
  queueName: string,
  settings: Settings,
  wanted: { slots: number; jobManager: boolean },
): Promise<Room | undefined> {
  const queue = await clients.yarn.queue(queueName);
  if (!queue) return undefined;
  const master = wanted.jobManager ? charge(clients, queue, jobManagerSize(settings)) : 0;
  const worker = charge(clients, queue, taskManagerSize(settings));
  return {
    neededMb: master + Math.ceil(wanted.slots / slotsPerTaskManager(settings)) * worker,
    // A user may pass its limit by less than one container.
    freeMb: Math.min(queue.freeMb, (queue.freeForUserMb ?? Number.POSITIVE_INFINITY) + worker - 1),
    admits: master <= (queue.freeForMastersMb ?? master),
  };
}

/** The slots that a running cluster has free, and those that its queue has room for. */
export async function slotsWithinReach(clients: TenantClients, queue: string, address: string): Promise<number> {
  const flink = clients.flink(address);
  const [settings, { freeSlots }] = await Promise.all([flink.configuration(), flink.overview()]);
  const one = await roomFor(clients, queue, settings, { slots: 1, jobManager: false });
  const taskManagers = one ? Math.max(Math.floor(one.freeMb / one.neededMb), 0) : 0;
  return freeSlots + taskManagers * slotsPerTaskManager(settings);
}

/** Whether a running cluster's queue lacks the room for so many more slots. */
export async function lacksSlots(
  clients: TenantClients,
  queue: string,
  address: string,
  slots: number,
): Promise<boolean> {
  const settings = await clients.flink(address).configuration();
  const room = await roomFor(clients, queue, settings, { slots, jobManager: false });
  return room !== undefined && room.neededMb > room.freeMb;
}
