/** What FlinkJob and FlinkSession have in common: hosts, and what has been observed of them. */
import { ASSUME_ENDED, PAUSED } from '../../api/annotations.ts';
import type { HostSpec } from '../../api/host-spec.ts';
import type { Namespaced } from '../../api/resource.ts';
import type { HostStatus } from '../../api/status.ts';
import type { Report } from '../../kube/conditions.ts';
import type { HostView } from '../../launch/observe.ts';
import type { Host } from '../../ledger/host.ts';
import { type StateFolder, type HostingLedger, isReleased } from '../../ledger/hosting.ts';
import { ifPresent, type Observation } from '../../runtime/observation.ts';
import { failureOf, type Moment } from '../loop/step.ts';

export type Hosted = Namespaced<HostSpec, HostStatus>;

export interface HostingWorld<L extends HostingLedger = HostingLedger> extends Moment {
  resource: Hosted;
  ledger: L;
  /** What the YarnCluster that the spec names offers this resource, or why it offers nothing. */
  location: { stateFolder: StateFolder; generation: number } | { failure: Report };
  maintenance?: 'hold' | 'suspend';
  hosts: Record<string, HostView>;
  /** The FlinkRollouts that ask it to leave an application, by their UIDs. */
  turns: { id: string; app: string }[];
  /** Whether something in its queue is down for lack of room, and if so, when its standby is to go. Few decisions ask, so it is looked up then. */
  demandForRoom: () => 'now' | 'later' | undefined;
  /** What a new host would get that the one at work has not. */
  differences?: Observation<string[]>;
}

/** A host that was noted in this very pass has not been looked at, and has not been submitted either. */
const UNSEEN: HostView = { report: { is: 'absent' }, jobManager: { is: 'absent' } };

export const viewOf = ({ hosts }: HostingWorld, app: string): HostView => hosts[app] ?? UNSEEN;

/** Any world, for what its resource's metadata says. */
type About = { resource: Namespaced };

export const isDeleting = ({ resource }: About): boolean => resource.metadata.deletionTimestamp !== undefined;

export const annotation = ({ resource }: About, name: string): string | undefined =>
  resource.metadata.annotations?.[name]?.trim();

export const isFlagged = (world: About, name: string): boolean => annotation(world, name)?.toLowerCase() === 'true';

export const isPaused = (world: About): boolean => isFlagged(world, PAUSED);

export const isAssumedEnded = (world: HostingWorld, id: string): boolean =>
  annotation(world, ASSUME_ENDED)
    ?.split(/[\s,]+/)
    .includes(id) ?? false;

/** Nothing is started or stopped for it. */
export const isFrozen = (world: HostingWorld): boolean => isPaused(world) || world.maintenance === 'hold';

/** YARN and the host's JobManager both answer. */
export function isUp(world: HostingWorld, { app }: Host): boolean {
  const { report, jobManager } = viewOf(world, app);
  return report.is !== 'unreachable' && jobManager.is === 'present';
}

/** Where the host's JobManager has just answered. */
export const answeringAt = (world: HostingWorld, app: string): string | undefined =>
  ifPresent(viewOf(world, app).jobManager)?.address;

/** A pause, a hold, or an outage of YARN or HDFS. */
export const isHeldUp = (world: HostingWorld): boolean =>
  isFrozen(world) ||
  world.ledger.hosts.some((host) => !isReleased(host) && viewOf(world, host.app).report.is === 'unreachable') ||
  [...world.attempts.keys()].some((key) => failureOf(world, { key })?.reason === 'HdfsUnreachable');
