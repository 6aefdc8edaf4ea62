/** Carries out what the table of blame in standing.ts says that a failure costs. */
import { millisOf } from '../../api/fields.ts';
import { isBlameless } from '../../launch/causes.ts';
import {
  type Ledger,
  liveRun,
  revisionOf,
  type Run,
  stateLeft,
  withRevision,
  withStage,
} from '../../ledger/job/model.ts';
import type { Ending } from '../../ledger/job/stored.ts';
import { backoff, MINUTE, SECOND } from '../../runtime/clock.ts';
import type { Problem } from '../../runtime/problem.ts';
import type { Reason } from '../../runtime/reason.ts';
import { withoutStandby } from '../hosts/standby.ts';
import { progress, wait } from '../loop/step.ts';
import type { Postmortem } from './postmortem.ts';
import { isMove, moveDue, type RunGoal } from './goal.ts';
import { withIncident } from './incidents.ts';
import { withoutPlan } from './plan/steps.ts';
import { gaveUp, policyOf } from './policy.ts';
import { rejecting, rollingBack } from './rollback.ts';
import { failRollout } from './rollout.ts';
import {
  type Candidate,
  type Consequence,
  countsInProbation,
  EARLIER,
  type Failure,
  isStruckOut,
  onFailure,
  standingOf,
} from './standing.ts';
import { owesRecord } from './trial.ts';
import type { Step, World } from './world.ts';

const recentRestarts = (world: World, revision: string): number[] =>
  world.ledger.restarts.filter((at) => at > world.now - millisOf(policyOf(world, revision).restartPolicy.window));

function restarting(world: World, revision: string, cause: Problem): Ledger {
  const { ledger, now } = world;
  const { maxRestarts, window } = policyOf(world, revision).restartPolicy;
  const recent = recentRestarts(world, revision);
  if (recent.length < maxRestarts) {
    const retry = { at: recent.length === 0 ? now : now + backoff(recent.length + 1, SECOND, 5 * MINUTE), cause };
    return { ...ledger, restarts: [...recent, now], retry };
  }
  return rejecting(world, revision, maxRestarts === 0 ? cause : gaveUp({ maxRestarts, window }, cause.message));
}

/** The previous program takes the newest state over, so without that state there is no rollback. */
function failingProbation(world: World, revision: string, cause: Problem): Ledger {
  const to = world.ledger.probation?.previous;
  return to === undefined || stateLeft(world.ledger) === 'missing'
    ? restarting(world, revision, cause)
    : rollingBack(world, { from: revision, to }, cause);
}

const withStrike = ({ probation, ...ledger }: Ledger): Ledger => ({
  ...ledger,
  probation: probation && { ...probation, strikes: probation.strikes + 1 },
});

function strikingAndRestarting(world: World, revision: string, cause: Problem): Ledger {
  const struck = { ...world, ledger: withStrike(world.ledger) };
  const isLastTry = recentRestarts(world, revision).length >= policyOf(world, revision).restartPolicy.maxRestarts;
  return (isLastTry || isStruckOut(struck.ledger) ? failingProbation : restarting)(struck, revision, cause);
}

function postponing(world: World, { message }: Problem): Ledger {
  const { ledger, now } = world;
  const run = liveRun(ledger);
  if (run?.stage !== 'live') return ledger;
  const until = now + (moveDue(world, run) === 'renewal' ? 10 * MINUTE : MINUTE);
  return withStage(ledger, run, { stage: 'live', postponed: { until, failure: message } });
}

function carryOut(world: World, revision: string, consequence: Consequence, cause: Problem): Ledger {
  const { ledger, now } = world;
  switch (consequence) {
    case 'nothing':
      return ledger;
    case 'retry':
      return { ...ledger, retry: { at: now + SECOND, cause } };
    case 'restart':
      return restarting(world, revision, cause);
    case 'strike':
      return withStrike(ledger);
    case 'strikeAndRestart':
      return strikingAndRestarting(world, revision, cause);
    case 'reject':
      return rejecting(world, revision, cause);
    case 'rollBack':
      return failingProbation(world, revision, cause);
    case 'failRollout':
      return failRollout(world, cause);
    case 'postpone':
      return postponing(world, cause);
  }
}

/** `at` is when it happened, which decides whether a probation was still on. */
export function blame(world: World, candidate: Candidate & { at?: number }, failure: Failure, cause: Problem): Ledger {
  const consequence = onFailure(standingOf(world, candidate, candidate.at), failure);
  const ledger = carryOut(world, candidate.revision, consequence, cause);
  return countsInProbation(failure) ? { ...ledger, strikes: (ledger.strikes ?? 0) + 1 } : ledger;
}

/** What the YarnCluster or the namespace provides. Planning checks each of these, and so waits until it is back. */
const PROVIDED: Reason[] = [
  'ClusterNotFound',
  'ConfigMapNotFound',
  'HadoopConfigNotFound',
  'InvalidDistribution',
  'InvalidHadoopConfig',
  'InvalidStateDir',
  'NoTenant',
  'SecretNotFound',
  'UnknownFlinkVersion',
];

const unlessProvided = (failure: Failure, { reason }: Problem): Failure =>
  PROVIDED.includes(reason) ? 'unavailable' : failure;

/** A host that ended before it had a run. */
export function blameExit(world: World, revision: string, { outcome, cause }: Postmortem): Ledger {
  const failure = outcome === 'failed' ? 'crashed' : outcome;
  if (!cause || failure === 'succeeded' || failure === 'stopped' || failure === 'unknown') return world.ledger;
  // A probation is about runs, so such a host is no strike.
  return blame(world, { revision, at: Number.POSITIVE_INFINITY }, unlessProvided(failure, cause), cause);
}

const FOR_GOOD: Reason[] = ['OutOfRestarts', 'StateMismatch'];

/** The end of a run, which is also an incident. Those of a run that we gave up have been noted already. */
export function blameEnding(world: World, run: Run, { outcome, state, at, cause, diagnosis }: Ending): Ledger {
  if (!cause) return world.ledger;
  const { gateless, spec } = revisionOf(world.ledger, run.revision);
  // Only SQL needs our classes. Any other program is started again without them, and has not run yet.
  if (cause.reason === 'CannotCompile' && !gateless && !spec.program.sql)
    return withRevision(world.ledger, run.revision, { gateless: true });
  const ledger = run.verdict
    ? world.ledger
    : withIncident(world.ledger, run, at, { ...cause, reason: diagnosis ?? cause.reason });
  const noted = { ...world, ledger };
  if (outcome === 'succeeded' || outcome === 'stopped' || outcome === 'unknown') return ledger;
  if (isBlameless(diagnosis) && !run.verdict) return blame(noted, run, 'killed', cause);
  if (FOR_GOOD.includes(cause.reason)) return blame(noted, run, 'hopeless', cause);
  if (outcome !== 'failed') return blame(noted, run, unlessProvided(outcome, cause), cause);
  // A snapshot has promoted such a run since it failed its trial. One that lacked only a checkpoint is cleared by that.
  const hasFailedTrial = run.verdict
    ? run.verdict.cause.reason !== 'NotStable'
    : owesRecord(run) && (run.checkpointed || state === 'FAILED');
  const failure = hasFailedTrial || state === 'FAILED' ? 'failed' : 'crashed';
  return blame(noted, { ...run, at: hasFailedTrial ? EARLIER : at }, failure, cause);
}

const unmarked = (ledger: Ledger): Ledger => ({
  ...ledger,
  hosts: ledger.hosts.map((host) => ({ ...host, standby: undefined })),
});

/** The next run cannot be got ready. `ledger` has what else the caller notes. */
export function failPlan(world: World, ledger: Ledger, goal: RunGoal, cause: Problem): Ledger {
  if (goal.cause === 'standby') return withoutStandby(withoutPlan(unmarked(ledger)), world.now, cause);
  const failure =
    isMove(goal) && goal.cause !== 'rollout'
      ? 'unmoved'
      : unlessProvided(goal.cause === 'edit' ? 'refused' : 'unprepared', cause);
  return blame({ ...world, ledger: withoutPlan(ledger) }, goal, failure, cause);
}

export function backOff({ ledger: { retry }, now }: World): Step | undefined {
  if (!retry || now >= retry.at) return undefined;
  return wait(progress('BackingOff', `About to start again. ${retry.cause.message}`), retry.at - now);
}
