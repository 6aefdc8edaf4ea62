/** What `GET /scheduler` tells, in a shape of its own for each scheduler. */
import { z } from 'zod';
import { maybe, numeric } from '../lenient.ts';
import type { ClusterSize, Queue, Resources } from '../yarn.ts';

/** The nodes that have one label, or none. */
export interface Partition extends ClusterSize {
  nodeLabel: string;
}

export interface Scheduler {
  createsQueues: boolean;
  queue(name: string, partition: Partition, user: string): Queue | undefined;
}

export const resources: z.ZodType<Resources | undefined> = maybe(
  z
    .object({ memory: numeric, vCores: numeric.catch(0) })
    .transform(({ memory, vCores }) => ({ memoryMb: memory, vcores: vCores })),
);

/** A queue, and its line from the root down to itself. */
export interface Branch<Q> {
  queue: Q;
  line: Q[];
}

export function branches<Q>(queue: Q, childrenOf: (queue: Q) => Q[] | undefined, above: Q[] = []): Branch<Q>[] {
  const line = [...above, queue];
  return [{ queue, line }, ...(childrenOf(queue) ?? []).flatMap((child) => branches(child, childrenOf, line))];
}

export const left = (limit: number, used = 0): number => Math.max(Math.floor(limit - used), 0);

/** What the caps of a queue and of its parents leave of a partition. */
export function roomUnder(
  caps: { cap: Resources; used?: Resources }[],
  { total, available }: Partition,
  countsCores: boolean,
): Pick<Queue, 'freeMb' | 'usedMb' | 'freeVcores' | 'underCap'> {
  const least = (resource: keyof Resources, among = caps): number =>
    Math.min(...among.map(({ cap, used }) => left(cap[resource], used?.[resource])));
  // A cap as large as the partition grows with it.
  const binding = caps.filter(({ cap }) => cap.memoryMb < total.memoryMb);
  return {
    freeMb: Math.min(available.memoryMb, least('memoryMb')),
    usedMb: caps.at(-1)?.used?.memoryMb,
    ...(countsCores && { freeVcores: Math.min(available.vcores, least('vcores')) }),
    ...(binding.length > 0 && {
      underCap: { memoryMb: least('memoryMb', binding), vcores: countsCores ? least('vcores', binding) : Infinity },
    }),
  };
}
