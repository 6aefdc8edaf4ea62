/** Where the next run starts, and what is kept of the state that it starts without. */
import { timestamp } from '../../kube/conditions.ts';
import { type Ledger, pathOf, revisionOf, type Run, stateLeft, usedNonce } from '../../ledger/job/model.ts';
import type { RestorePoint, Snapshot } from '../../ledger/job/stored.ts';
import { highestOf } from '../../ledger/revision.ts';
import { HOUR } from '../../runtime/clock.ts';
import { withIncident } from './incidents.ts';
import { isStateful, mayDropState, policyOf } from './policy.ts';
import type { World } from './world.ts';

export function isRedeploy(ledger: Ledger, hash: string): boolean {
  const used = usedNonce(ledger);
  return ledger.run !== undefined && highestOf(revisionOf(ledger, hash).spec.redeployNonce, used) !== used;
}

/** Whether the next run of the revision resumes from what the last run leaves. */
export const carriesState = (world: World, hash: string): boolean =>
  isStateful(world, hash) && !isRedeploy(world.ledger, hash);

export const dropsState = (world: World, hash: string): boolean =>
  world.ledger.run?.stateful === true && !carriesState(world, hash);

/** A stateless edit that fails before it has state of its own gives the last good revision its state back. */
function droppedFrom({ past, dropped, run, lastGoodRevision }: Ledger, hash: string | undefined): Snapshot | undefined {
  const last =
    hash === lastGoodRevision && hash !== run?.revision ? past.find(({ revision }) => revision === hash) : undefined;
  return last && dropped?.find(({ job }) => job === last.id)?.snapshot;
}

/** What is known of the state that a run of the revision would carry on from. Nothing is, while a run is live. */
export function knownState(world: World, hash: string | undefined): RestorePoint | undefined {
  const { run, inherited = 'empty' } = world.ledger;
  if (!run) return policyOf(world, hash).previousState === 'resume' && isStateful(world, hash) ? inherited : 'empty';
  const isNamed = typeof run.resume === 'object' && run.resume.kind === 'named';
  if (!isStateful(world, hash)) return isNamed && !run.stable ? run.resume : 'empty';
  return run.resume === 'empty' ? (droppedFrom(world.ledger, hash) ?? 'empty') : run.resume;
}

/** Where a run of the revision starts. Empty only if its spec asks for that, or if there never was any state. */
export function startingPoint(world: World, hash: string): RestorePoint {
  const { run, initial, lastGoodRevision } = world.ledger;
  const path = policyOf(world, hash).initialSavepointPath?.trim();
  const named: RestorePoint | undefined = path === undefined ? undefined : { kind: 'named', path };
  if (isRedeploy(world.ledger, hash)) return named ?? 'empty';
  const state = knownState(world, hash) ?? 'missing';
  // A namesake's state is newer than the path that it started from, so only another path overrules it.
  if (!run) return named && (state === 'empty' || path !== initial) ? named : state;
  // Until some run has got going, a wrong path can still be corrected.
  const hasNeverWorked = lastGoodRevision === undefined && !run.stable && pathOf(state) === initial;
  return named && hasNeverWorked && state !== 'missing' && run.ending ? named : state;
}

/** Whether the job wrote the snapshot itself. One that a spec has named is not the operator's to keep or remove. */
export const isOwnSnapshot = (point: RestorePoint | undefined): point is Snapshot =>
  typeof point === 'object' && point.kind !== 'named';

const DAYS_KEPT = 7;

/** The revision whose run wrote the snapshot that the next run starts from, if that is known. */
export function writerOf({ run }: Ledger, from: RestorePoint): string | undefined {
  if (!run || !isOwnSnapshot(from) || ![from.path, from.original].includes(pathOf(run.resume))) return undefined;
  return pathOf(run.resume) === pathOf(run.from) ? run.writer : run.revision;
}

type Dropped = NonNullable<Ledger['dropped']>[number];

export function howToGetBack(ledger: Ledger, { revision }: Run, { snapshot, keptUntil }: Dropped): string {
  const nonce = (revisionOf(ledger, revision).spec.redeployNonce ?? 0) + 1;
  return `is kept in ${snapshot.path} until ${timestamp(keptUntil)}. To get it back, set job.initialSavepointPath to that path, and job.savepointRedeployNonce to ${nonce}.`;
}

/** Whether the next run of a revision may start without the state of some operators. */
export const mayDropSome = (world: World, hash: string, from: RestorePoint): boolean =>
  isOwnSnapshot(from) && writerOf(world.ledger, from) !== hash && mayDropState(policyOf(world, hash));

/** The ledger as a run is about to start. If that is without the job's state, or may be without some of it, the state is kept. */
export function keepingDropped(world: World, next: Run): Ledger {
  const { ledger, now } = world;
  const { run, dropped = [] } = ledger;
  const keptUntil = now + DAYS_KEPT * 24 * HOUR;
  if (isOwnSnapshot(next.from)) {
    const others = dropped.filter(({ snapshot }) => snapshot.path !== pathOf(next.from));
    const isAtRisk = mayDropSome(world, next.revision, next.from);
    return isAtRisk ? { ...ledger, dropped: [{ snapshot: next.from, keptUntil }, ...others] } : ledger;
  }
  const snapshot = stateLeft(ledger);
  if (!isOwnSnapshot(snapshot) || (run && !run.stateful)) return ledger;
  const kept = { snapshot, job: run?.id, keptUntil };
  const message = `The job starts without its state, which ${howToGetBack(ledger, next, kept)}`;
  return { ...withIncident(ledger, next, now, { reason: 'StateDropped', message }), dropped: [kept, ...dropped] };
}

/** The entries of `dropped` whose time is not up. */
export const stillKept = ({ ledger, now }: World): NonNullable<Ledger['dropped']> =>
  (ledger.dropped ?? []).filter(({ keptUntil }) => now < keptUntil);
