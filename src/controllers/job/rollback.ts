/** Gives a revision up, and says what the job goes back to. */
import { type Ledger, liveRun, type Run } from '../../ledger/job/model.ts';
import { afterCause, type Problem } from '../../runtime/problem.ts';
import { withFailedRollout } from '../hosts/moves.ts';
import { declaredRevision, generationOf } from './goal.ts';
import { withIncident } from './incidents.ts';
import { withoutPlan } from './plan/steps.ts';
import { rollbackOnTrial } from './standing.ts';
import type { Step, World } from './world.ts';

function describe(world: World, hash: string): string {
  const generation = generationOf(world, hash);
  const jar = world.ledger.revisions[hash]?.spec.program.jarURI;
  return `${generation === undefined ? 'an earlier generation' : `generation ${generation}`}${jar ? ` (${jar})` : ''}`;
}

const withoutAttemptsAt = (ledger: Ledger, revision: string): Ledger => ({
  ...(ledger.plan?.revision === revision ? withoutPlan(ledger) : ledger),
  restarts: [],
  retry: undefined,
});

const withRevisionIncident = ({ ledger, now }: World, revision: string, cause: Problem): Ledger =>
  withIncident(ledger, { id: ledger.run?.id ?? '', revision }, now, cause);

export function rollingBack(world: World, { from, to }: { from: string; to: string }, cause: Problem): Ledger {
  const { now } = world;
  // The FlinkRollout counts this as its failure, so the job keeps the distribution that it had.
  const ledger = withFailedRollout(world.ledger, cause);
  const message = afterCause(
    cause,
    `Rolled back from ${describe(world, from)} to ${describe(world, to)}. To try again, edit the spec or change restartNonce.`,
  );
  return {
    ...withoutAttemptsAt(withRevisionIncident({ ...world, ledger }, from, { reason: 'RolledBack', message }), from),
    rejected: { ...ledger.rejected, [from]: { reason: cause.reason, message } },
    rollback: { from, to, at: now },
    probation: ledger.lastGoodRevision === from ? undefined : ledger.probation,
  };
}

/** The state is the newer revision's, so that one runs again, for all its faults. */
function returning(world: World, rollback: NonNullable<Ledger['rollback']>, cause: Problem): Ledger {
  const { from, to } = rollback;
  const { [from]: _withdrawn, ...rejected } = world.ledger.rejected;
  // No permission to drop state holds for a rollback, so the advice on that is left out.
  const why =
    cause.reason === 'StateMismatch'
      ? cause.message.replace(/.*/, 'The state does not fit the previous program.')
      : cause.message;
  const message = `The job could not be rolled back to ${describe(world, to)}, so it has returned to ${describe(world, from)}. ${why}`;
  const failure: Problem = { reason: 'RollbackFailed', message };
  return {
    ...withoutAttemptsAt(withRevisionIncident(world, from, failure), to),
    rejected,
    rollback: { ...rollback, failure },
  };
}

/** The revision is not tried again until the spec changes. That is a rollback if it has already cost the job its run. */
export function rejecting(world: World, revision: string, cause: Problem): Ledger {
  const { ledger } = world;
  const { rollback, lastGoodRevision: to, rejected } = ledger;
  if (rollback && rollbackOnTrial(ledger) === revision) return returning(world, rollback, cause);
  if (!liveRun(ledger) && to !== undefined && to !== revision && !rejected[to])
    return rollingBack(world, { from: revision, to }, cause);
  return { ...withoutAttemptsAt(ledger, revision), rejected: { ...rejected, [revision]: cause } };
}

/** A revision can be rejected after the spec has moved on. Once the spec's own is stable, that only keeps its files. */
export function forgetRejections(world: World, { revision, stable }: Run): Step | undefined {
  const { ledger } = world;
  if (!stable || revision !== declaredRevision(world) || ledger.rejected[revision]) return undefined;
  if (Object.keys(ledger.rejected).length === 0) return undefined;
  const rollback = ledger.rollback?.failure ? ledger.rollback : undefined;
  return { ledger: { ...ledger, rejected: {}, rollback, needsPrune: true } };
}

/** For the condition RolledBack, from when the older revision has got to work. */
export function completedRollback({ rollback, rejected, run, past }: Ledger): Problem | undefined {
  if (!rollback || run?.revision !== rollback.to || rejected[rollback.to] || run.since < rollback.at) return undefined;
  const hasWorked = run.processingSince !== undefined || (past[0]?.since ?? 0) >= rollback.at;
  return hasWorked ? rejected[rollback.from] : undefined;
}
