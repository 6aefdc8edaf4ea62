/** Where on YARN a new host will really go, and what the old one leaves there. */
import type { ApplicationReport, Resources } from '../../../hadoop/yarn.ts';
import { DEFAULT_QUEUE } from '../../../launch/placement.ts';
import type { Destination } from '../../../launch/room.ts';
import type { Host } from '../../../ledger/host.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import { viewOf } from '../../hosts/world.ts';
import type { World } from '../world.ts';

const reportOf = (world: World, { app }: Host): ApplicationReport | undefined => ifPresent(viewOf(world, app).report);

/** Placement rules are not published. But they will send a request where they sent the same request before. */
export function destinationOf(world: World, cluster: string, { queue, nodeLabel }: Destination): Destination {
  if (queue !== DEFAULT_QUEUE) return { queue, nodeLabel };
  const earlier = world.ledger.hosts.find((host) => host.origin?.queue === queue && host.cluster === cluster);
  return { queue: (earlier && reportOf(world, earlier)?.queue) || queue, nodeLabel };
}

const leaf = (queue: string): string | undefined => queue.split('.').at(-1);

export function freedBy(world: World, old: Host, next: Host, { queue, nodeLabel = '' }: Destination): Resources {
  const report = old.owned && old.cluster === next.cluster ? reportOf(world, old) : undefined;
  const isThere = report && leaf(report.queue) === leaf(queue) && (report.nodeLabel ?? '') === nodeLabel;
  return isThere ? { memoryMb: report.allocatedMb, vcores: report.allocatedVcores ?? 0 } : { memoryMb: 0, vcores: 0 };
}
