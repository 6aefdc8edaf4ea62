/**
 * On a kerberised cluster, NodeManagers fetch a host's files with the token that it was launched with. Once that has
 * reached the end of its life, a TaskManager cannot start on a fresh node. So the goal is a host that is not worn out.
 */
import type { Host } from '../../ledger/host.ts';
import { type Moment, progress, type Wait, wait } from '../loop/step.ts';
import type { HostingWorld } from './world.ts';

/** Of the usual seven days, this leaves 42 hours for the handover. */
export const USABLE_LIFE = 0.75;

/** A drafted host, as it is about to be launched. Its token is issued then, however long its plan has waited. */
export const launchedAt = (draft: Host, now: number): Host => ({
  ...draft,
  since: now,
  ...(draft.renewal && { renewal: { at: draft.renewal.at - draft.since + now } }),
});

export const isWornOut = ({ now }: Moment, host: Host | undefined): boolean =>
  host?.renewal !== undefined && now >= host.renewal.at;

/** Wakes the resource when the next of its hosts wears out. */
export function untilRenewal({ ledger, now }: HostingWorld): Wait | undefined {
  const delays = ledger.hosts.flatMap(({ renewal }) => (renewal && renewal.at > now ? [renewal.at - now] : []));
  return delays.length > 0 ? wait(progress('Running', 'The launch token is good.'), Math.min(...delays)) : undefined;
}
