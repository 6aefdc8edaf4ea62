/** Planned moves to a new host, which jobs and sessions both make. Pure. */
import type { Host } from '../../ledger/host.ts';
import { type HostingLedger, openRollout } from '../../ledger/hosting.ts';
import type { HostRevision } from '../../ledger/revision.ts';
import type { Problem } from '../../runtime/problem.ts';
import { isWornOut } from './renewal.ts';
import { type HostingWorld, isFrozen } from './world.ts';

export function causeToLeave(world: HostingWorld, host: Host | undefined): 'rollout' | 'renewal' | 'drain' | undefined {
  if (!host) return undefined;
  if (openRollout(world.ledger)?.from === host.app) return 'rollout';
  if (isWornOut(world, host)) return 'renewal';
  return host.drainBy === undefined ? undefined : 'drain';
}

type WithRevisions = HostingLedger & { revisions: Record<string, HostRevision> };

/** A rollback must not bring in the distribution that has failed, so every revision that names it keeps the same. */
function keeping<L extends WithRevisions>(
  ledger: L,
  hash: string,
  keptDistribution: HostRevision['keptDistribution'],
): L {
  const moved = ledger.revisions[hash];
  const isAlike = ({ distribution, spec }: HostRevision): boolean =>
    distribution === moved?.distribution && spec.cluster === moved.spec.cluster;
  const revisions = Object.entries(ledger.revisions).map(([key, each]): [string, HostRevision] => [
    key,
    isAlike(each) ? { ...each, keptDistribution } : each,
  ]);
  return { ...ledger, revisions: Object.fromEntries(revisions) };
}

/** Takes a turn that a FlinkRollout has given for this host. A failure stays in the ledger until its rollout has seen it. */
export function beginRollout<L extends WithRevisions>(
  world: HostingWorld<L>,
  { app, origin }: Host,
  revision: string,
): L | undefined {
  const { ledger, turns } = world;
  const turn = turns.find((each) => each.app === app);
  if (!turn || openRollout(ledger) || turns.some(({ id }) => id === ledger.rollout?.id) || isFrozen(world))
    return undefined;
  const rollout = { id: turn.id, revision, from: app, distribution: origin?.inputs?.distribution };
  return { ...keeping(ledger, revision, undefined), rollout };
}

/** From now on, new hosts of the revision get the distribution that it had. */
export function withFailedRollout<L extends WithRevisions>(ledger: L, failure: Problem): L {
  const move = openRollout(ledger);
  return move ? { ...keeping(ledger, move.revision, move.distribution), rollout: { ...move, failure } } : ledger;
}
