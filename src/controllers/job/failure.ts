/** What a failure costs: nothing, one of the restarts, or the revision. */
import { millisOf } from '../../api/fields.ts';
import { type Ledger, liveRun, withRun } from '../../ledger/job.ts';
import { backoff, MINUTE, SECOND } from '../../runtime/clock.ts';
import type { Problem } from '../../runtime/problem.ts';
import { progress, wait } from '../loop/step.ts';
import type { Finding } from './finding.ts';
import type { RunGoal } from './goal.ts';
import { isOnTrial, type Step, type World } from './world.ts';

const rejecting = (ledger: Ledger, revision: string, cause: Problem): Ledger => ({
  ...ledger,
  rejected: { ...ledger.rejected, [revision]: cause },
  restarts: [],
  retry: undefined,
  plan: ledger.plan?.revision === revision ? undefined : ledger.plan,
});

function restarting({ now, resource }: World, ledger: Ledger, revision: string, cause: Problem): Ledger {
  const { maxRestarts, window } = resource.spec.restartPolicy;
  const recent = ledger.restarts.filter((at) => at > now - millisOf(window));
  if (recent.length < maxRestarts) {
    return {
      ...ledger,
      restarts: [...recent, now],
      retry: { at: now + backoff(recent.length + 1, SECOND, 5 * MINUTE), cause },
    };
  }
  if (maxRestarts === 0) return rejecting(ledger, revision, cause);
  return rejecting(ledger, revision, {
    reason: 'OutOfRestarts',
    message: `Gave up after ${maxRestarts} restarts in ${window}; edit the spec or change restartNonce to try again. ${cause.message}`,
  });
}

export function applyFailure(world: World, ledger: Ledger, revision: string, { outcome, cause }: Finding): Ledger {
  if (!cause) return ledger;
  if (outcome === 'lost') return { ...ledger, retry: { at: world.now + SECOND, cause } };
  // A main() that has worked before is more likely to have met a passing outage than to be wrong.
  const isAtFault =
    outcome === 'refused' ? ledger.stable !== revision : outcome === 'failed' && isOnTrial(ledger, revision);
  return isAtFault ? rejecting(ledger, revision, cause) : restarting(world, ledger, revision, cause);
}

export function backOff({ ledger: { retry }, now }: World): Step | undefined {
  if (!retry || now >= retry.at) return undefined;
  return wait(progress('BackingOff', `About to start again. ${retry.cause.message}`), retry.at - now);
}

/**
 * The next run cannot be got ready. Only an edit to a revision that has not proved itself is at fault for that. Any other goal is tried again later, and a run
 * that was to be moved goes on where it is.
 */
export function failPlan(world: World, ledger: Ledger, goal: RunGoal, cause: Problem): Ledger {
  if (goal.cause === 'edit' && goal.revision !== ledger.stable) return rejecting(ledger, goal.revision, cause);
  const unplanned = { ...ledger, plan: undefined };
  const run = liveRun(ledger);
  if (run?.revision !== goal.revision) return restarting(world, unplanned, goal.revision, cause);
  const until = world.now + (goal.cause === 'renewal' ? 10 * MINUTE : MINUTE);
  return withRun(unplanned, run, { postponed: { until, failure: cause.message } });
}
