/** Names the one state that a FlinkSession is in. Pure. */
import type { Report } from '../../kube/conditions.ts';
import type { Host } from '../../ledger/host.ts';
import { type StateFolder, hostOf, isReleased } from '../../ledger/hosting.ts';
import type { HostRevision } from '../../ledger/revision.ts';
import { holdsJournal } from '../hosts/journal.ts';
import { causeToLeave } from '../hosts/moves.ts';
import { normalisedHost, isSame } from '../hosts/revision.ts';
import { isDeleting, isUp } from '../hosts/world.ts';
import type { World } from './world.ts';

export type SessionState =
  /** The current host or its successor has ended, or has been given up. */
  | { is: 'Concluding'; host: Host }
  | { is: 'Deleting' | 'Suspended' | 'Resolving' }
  | { is: 'ClusterUnusable'; report: Report }
  | { is: 'Moving'; stateFolder: StateFolder }
  | { is: 'Planning'; hash: string; revision: HostRevision }
  | { is: 'Launching' | 'TakingOver' | 'Running'; hash: string; host: Host };

export const declaredRevision = ({ ledger, resource }: World): string | undefined =>
  Object.entries(ledger.revisions).find(([, revision]) => isSame(normalisedHost, resource.spec, revision))?.[0];

/** A job that Flink can neither start nor end is freed by the end of its cluster, so the other jobs move on first. */
export const isToBeLeft = (world: World, host: Host | undefined): boolean =>
  causeToLeave(world, host) !== undefined || world.managedJobs.some(({ app, blocks }) => blocks && app === host?.app);

/** The host that is to serve a revision, if there is one yet. */
export function hostFor(world: World, hash: string | undefined): Host | undefined {
  const { ledger } = world;
  const fit = ledger.hosts.filter(
    (host) =>
      host.origin?.revision === hash &&
      !isReleased(host) &&
      !isToBeLeft(world, host) &&
      (!host.standby || isUp(world, host)),
  );
  // A move goes to a new host, and not back to a host that jobs are still leaving.
  if (isToBeLeft(world, hostOf(ledger, ledger.current))) return fit.find(({ app }) => app === ledger.successor);
  return fit.find(({ app }) => app === ledger.current) ?? fit.at(-1);
}

/** How far the session is on its way to running a revision. Nothing if the ledger has no such revision. */
export function stateTowards(world: World, hash = ''): SessionState | undefined {
  const [revision, host] = [world.ledger.revisions[hash], hostFor(world, hash)];
  if (!revision) return undefined;
  if (!host) return { is: 'Planning', hash, revision };
  if (host.app === world.ledger.current) return { is: 'Running', hash, host };
  return { is: isUp(world, host) ? 'TakingOver' : 'Launching', hash, host };
}

export function stateOf(world: World): SessionState {
  const { ledger, location } = world;
  const hosts = [ledger.current, ledger.successor].flatMap((app) => hostOf(ledger, app) ?? []);
  const ended = hosts.find(isReleased);
  if (ended) return { is: 'Concluding', host: ended };
  if (isDeleting(world)) return { is: 'Deleting' };
  if (world.maintenance === 'suspend') return { is: 'Suspended' };
  if ('failure' in location) return { is: 'ClusterUnusable', report: location.failure };
  if (!holdsJournal(ledger, location.stateFolder)) return { is: 'Moving', stateFolder: location.stateFolder };
  return stateTowards(world, declaredRevision(world)) ?? { is: 'Resolving' };
}
