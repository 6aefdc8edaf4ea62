/** How far a revision has proved itself, and so what a failure costs it. Nothing else answers either question. */
import { millisOf } from '../../api/fields.ts';
import { openRollout } from '../../ledger/hosting.ts';
import { PATTERN } from '../../ledger/incident.ts';
import type { Ledger, Run } from '../../ledger/job/model.ts';
import { progress, wait } from '../loop/step.ts';
import { policyOf } from './policy.ts';
import type { Step, World } from './world.ts';

/** What a job goes back to when a trial fails. */
export type Fallback =
  | 'lastGoodRevision'
  /** The trial is that of a rollback from probation, whose state is the newer revision's. */
  | 'newerRevision'
  /** The trial is that of a rollout's new host. */
  | 'oldHost';

export type Standing =
  /** The revision has not worked yet, and there is nothing to go back to. */
  | { is: 'unproven' }
  | { is: 'trial'; fallback: Fallback }
  | { is: 'probation'; previous: string; until: number; strikes: number }
  | { is: 'stable' };

/** A run, or a revision whose run is being prepared. */
export type Candidate = Pick<Run, 'revision'> & Partial<Pick<Run, 'app'>>;

export const isRollingOut = (ledger: Ledger, revision: string): boolean => openRollout(ledger)?.revision === revision;

/** The revision that a rollback from probation is bringing back. */
export const rollbackOnTrial = ({ rollback, lastGoodRevision, rejected }: Ledger): string | undefined =>
  rollback && !rollback.failure && rollback.from === lastGoodRevision && rejected[rollback.from]
    ? rollback.to
    : undefined;

/** For `standingOf`: a time at which a probation that is in the ledger was not over. */
export const EARLIER = 0;

export function standingOf(world: World, { revision, app }: Candidate, at = world.now): Standing {
  const { ledger } = world;
  const { lastGoodRevision, probation } = ledger;
  if (isRollingOut(ledger, revision) && ledger.rollout?.from !== app) return { is: 'trial', fallback: 'oldHost' };
  if (lastGoodRevision === undefined) return { is: 'unproven' };
  if (lastGoodRevision !== revision)
    return { is: 'trial', fallback: revision === rollbackOnTrial(ledger) ? 'newerRevision' : 'lastGoodRevision' };
  const { rollback, probation: length } = policyOf(world, revision).upgrade;
  const until = probation && rollback ? probation.since + millisOf(length) : 0;
  return probation && at < until ? { is: 'probation', ...probation, until } : { is: 'stable' };
}

export const isOnTrial = (world: World, candidate: Candidate): boolean => standingOf(world, candidate).is === 'trial';

export const isStruckOut = ({ probation }: Ledger): boolean => (probation?.strikes ?? 0) >= PATTERN;

export type Failure =
  /** A node, a session or YARN's memory of the run has gone. */
  | 'lost'
  /** Something outside the FlinkJob that had passed the checks, such as a distribution, is missing just now. */
  | 'unavailable'
  /** Somebody else ended the run, or an outage of its storage did. */
  | 'killed'
  /** Flink has restarted the job, which may be the program's fault. */
  | 'restarted'
  /** The JobManager has died. */
  | 'crashed'
  /** Flink or the operator has given the job up. */
  | 'failed'
  /** Another start would end alike: the state does not fit, or Flink has used up the restarts. */
  | 'hopeless'
  /** main() gave no job, or an edit could not be got ready. */
  | 'refused'
  /** A healing, a rollback or a rollout could not be got ready. */
  | 'unprepared'
  /** Any other planned move could not be got ready. */
  | 'unmoved';

export type Consequence =
  | 'nothing'
  /** Start again, without using up one of the restarts. */
  | 'retry'
  | 'restart'
  | 'strike'
  | 'strikeAndRestart'
  /** The revision is not tried again until the spec changes, and the job falls back. */
  | 'reject'
  | 'rollBack'
  | 'failRollout'
  | 'postpone';

type Column = Exclude<Standing['is'], 'trial'> | Fallback;

/** The table of blame. A main() that has worked before is more likely to have met a passing outage than to be wrong. */
const BLAME: Record<Failure, { usually: Consequence } & Partial<Record<Column, Consequence>>> = {
  lost: { usually: 'retry' },
  unavailable: { usually: 'retry', newerRevision: 'reject', oldHost: 'failRollout' },
  killed: { usually: 'restart' },
  restarted: { usually: 'nothing', probation: 'strike' },
  crashed: {
    usually: 'reject',
    oldHost: 'failRollout',
    unproven: 'restart',
    probation: 'strikeAndRestart',
    stable: 'restart',
  },
  failed: { usually: 'reject', oldHost: 'failRollout', unproven: 'restart', probation: 'rollBack', stable: 'restart' },
  hopeless: { usually: 'reject', oldHost: 'failRollout', probation: 'rollBack' },
  refused: { usually: 'reject', oldHost: 'failRollout', probation: 'restart', stable: 'restart' },
  unprepared: { usually: 'restart', newerRevision: 'reject', oldHost: 'failRollout' },
  unmoved: { usually: 'postpone' },
};

export const onFailure = (standing: Standing, failure: Failure): Consequence =>
  BLAME[failure][standing.is === 'trial' ? standing.fallback : standing.is] ?? BLAME[failure].usually;

export const countsInProbation = (failure: Failure): boolean =>
  ['strike', 'strikeAndRestart', 'rollBack'].includes(BLAME[failure].probation ?? BLAME[failure].usually);

/** Makes a revision the one to fall back on. The target of a rollback gets no probation: nothing is left to go back to. */
export function promoted(ledger: Ledger, revision: string, now: number): Ledger {
  const { lastGoodRevision: previous, rejected } = ledger;
  if (previous === revision) return ledger;
  // Nor does a revision that has moved: its old cluster may be gone, or unable to read the new checkpoints.
  const [from, to] = [previous, revision].map((hash) => ledger.revisions[hash ?? '']?.spec.cluster);
  const probation =
    previous === undefined || rejected[previous] || from !== to ? undefined : { previous, since: now, strikes: 0 };
  return { ...ledger, lastGoodRevision: revision, probation };
}

export const withoutFallback = (ledger: Ledger): Ledger => ({
  ...ledger,
  lastGoodRevision: undefined,
  probation: undefined,
});

/** A run of another revision ends the probation. If it may not be rolled back, nothing is left to fall back on. */
export function standingAtStart(
  { lastGoodRevision, probation }: Ledger,
  revision: string,
  mayRollBack: boolean,
): Pick<Ledger, 'lastGoodRevision' | 'probation'> {
  if (lastGoodRevision === revision) return { lastGoodRevision, probation };
  return { lastGoodRevision: mayRollBack ? lastGoodRevision : undefined, probation: undefined };
}

/** When the time is up, the previous revision's files can go. */
export function endProbation(world: World, run: Run): Step | undefined {
  const { ledger, now } = world;
  if (!ledger.probation) return undefined;
  const standing = standingOf(world, { revision: run.revision, app: ledger.rollout?.from });
  if (standing.is === 'probation')
    return wait(progress('Running', 'The revision is on probation.'), standing.until - now);
  return { ledger: { ...ledger, probation: undefined, needsPrune: true } };
}
