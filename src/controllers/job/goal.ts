/** Features are goals: rollback aims at the last good revision, healing at the same one, suspension and deletion at none. */
import { asksForSuspension } from '../../api/flink-job.ts';
import { hostOf } from '../../ledger/hosting.ts';
import { isStopping, liveRun, revisionOf, type Run } from '../../ledger/job/model.ts';
import { SECOND } from '../../runtime/clock.ts';
import { causeToLeave } from '../hosts/moves.ts';
import { isRevisionOf, isSameProgram } from '../hosts/run-spec.ts';
import { isMissized } from './sizing/overlay.ts';
import { isOnTrial, isRollingOut, rollbackOnTrial } from './standing.ts';
import type { World } from './world.ts';

type PlannedMove = 'session-move' | 'renewal' | 'rollout' | 'drain' | 'takeover' | 'resize';

/** Why a revision is to run. `heal` is also that of a run which only has to go on. A `standby` is a move that is only prepared. */
export type Cause = 'edit' | 'heal' | 'rollback' | 'standby' | PlannedMove;

export interface RunGoal {
  run: true;
  revision: string;
  cause: Cause;
}

/** `blocked`: the spec cannot run, and there is nothing to fall back on. */
export type Goal = RunGoal | { run: false; why: 'suspended' | 'deleted' | 'done' | 'deadline' | 'blocked' };

export const wantedRevision = (goal: Goal | undefined): string | undefined => (goal?.run ? goal.revision : undefined);

export const isSuspended = ({ resource: { spec }, maintenance }: Pick<World, 'resource' | 'maintenance'>): boolean =>
  asksForSuspension(spec) || maintenance === 'suspend';

const mayHaveSucceeded = (run: Run | undefined): boolean =>
  run?.ending?.outcome === 'succeeded' || run?.ending?.outcome === 'unknown';

/** The program has run to its end, or may have. */
export function isDone({ ledger, declared }: World): boolean {
  const { run } = ledger;
  return run !== undefined && mayHaveSucceeded(run) && isSameProgram(declared, revisionOf(ledger, run.revision));
}

export function deadlineOf({ resource, ledger }: World): number | undefined {
  const seconds = resource.spec.activeDeadlineSeconds;
  return seconds === undefined || ledger.activeSince === undefined ? undefined : ledger.activeSince + seconds * SECOND;
}

export function declaredRevision({ ledger, declared }: World): string | undefined {
  const hashes = [ledger.run?.revision, ledger.lastGoodRevision, ...Object.keys(ledger.revisions)];
  return hashes.find((hash) => hash !== undefined && isRevisionOf(declared, revisionOf(ledger, hash)));
}

/** The newest generation of the spec that has asked for a revision, if that is known. */
export const generationOf = (world: World, hash: string): number | undefined =>
  hash === declaredRevision(world) ? world.resource.metadata.generation : world.ledger.revisions[hash]?.generation;

/** The planned move that a run is due for: its host's lease is running out, its session offers a successor, or its own host is to be left or resized. */
export function moveDue(world: World, run: Run): PlannedMove | undefined {
  const { ledger, sessions } = world;
  // A batch job would have to start again, so it is left to finish.
  if (run.batch) return undefined;
  if (hostOf(ledger, run.app)?.lease?.revokedAt !== undefined) return 'takeover';
  // Flink has yet to say whether it is one.
  if (run.stage === 'live' && run.batch === undefined && run.processingSince === undefined) return undefined;
  const cause = run.stage === 'live' ? causeToLeave(world, hostOf(ledger, run.app)) : undefined;
  const offered = sessions[revisionOf(ledger, run.revision).spec.session?.name ?? ''] ?? run.app;
  if (cause || offered !== run.app) return cause ?? 'session-move';
  return run.stage === 'live' && isMissized(world, run) ? 'resize' : undefined;
}

/** Drains and sessions move many jobs, which take turns. */
export function awaitsTurn(world: World, run: Run): boolean {
  const move = moveDue(world, run);
  return (move === 'drain' || move === 'session-move') && !world.mayMove;
}

/** Whether the live run is all that a revision asks for. */
export function isServing(world: World, hash: string | undefined): boolean {
  const run = liveRun(world.ledger);
  if (!run || run.revision !== hash || isStopping(run)) return false;
  return !moveDue(world, run) || awaitsTurn(world, run) || world.now < (run.postponed?.until ?? 0);
}

export function goalFor(world: World, revision: string, isDeclared: boolean): RunGoal {
  const { ledger } = world;
  const live = liveRun(ledger);
  const move = live?.revision === revision ? moveDue(world, live) : undefined;
  if (move) return { run: true, revision, cause: move };
  if (isRollingOut(ledger, revision)) return { run: true, revision, cause: 'rollout' };
  const isLast = ledger.run?.revision === revision;
  // An edit is not over until its revision has proved itself.
  if (isLast && (live || !isOnTrial(world, { revision }))) return { run: true, revision, cause: 'heal' };
  return { run: true, revision, cause: isDeclared ? 'edit' : 'rollback' };
}

/** A spec that cannot run leaves the job on the revision that it had, which is still watched and healed. */
export function fallbackGoal(world: World): Goal {
  const { run, lastGoodRevision, rejected } = world.ledger;
  const candidates = mayHaveSucceeded(run)
    ? []
    : [liveRun(world.ledger)?.revision, rollbackOnTrial(world.ledger), lastGoodRevision, run?.revision];
  const revision = candidates.find((hash) => hash !== undefined && !rejected[hash]);
  if (revision === undefined) return { run: false, why: 'blocked' };
  const { cluster } = revisionOf(world.ledger, revision).spec;
  return world.isSuspending(cluster) ? { run: false, why: 'suspended' } : goalFor(world, revision, false);
}

/** Whether the goal's main() has yet to run anywhere. */
export const isNewCode = ({ ledger }: World, { revision, cause }: RunGoal): boolean =>
  cause === 'edit' && ledger.run?.revision !== revision && ledger.lastGoodRevision !== revision;

export const isMove = ({ cause }: RunGoal): boolean => cause !== 'edit' && cause !== 'heal' && cause !== 'rollback';
