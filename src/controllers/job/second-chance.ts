/** If the old revision fails as the new one did, the fault was not the new one's. That is deployed again once the job works. */
import { faultlessSince, type Run } from '../../ledger/job/model.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { progress, wait } from '../loop/step.ts';
import { healthOf } from './health.ts';
import { failedAlike, withIncident } from './incidents.ts';
import type { Step, World } from './world.ts';

/** For each edit of the spec. */
const MOST_CHANCES = 2;

/** A client that waits for its broker fails only after a minute. */
const QUIET = 2 * MINUTE;

export function noteAlikeFailure({ ledger }: World): Step | undefined {
  const { rollback, secondChances = 0 } = ledger;
  if (!rollback || rollback.failure || rollback.isCleared || secondChances >= MOST_CHANCES) return undefined;
  return failedAlike(ledger, rollback)
    ? { ledger: { ...ledger, rollback: { ...rollback, isCleared: true } } }
    : undefined;
}

export function giveSecondChance(world: World, run: Run): Step | undefined {
  const { ledger, now } = world;
  const { rollback, secondChances = 0 } = ledger;
  if (!rollback?.isCleared || rollback.failure || run.revision !== rollback.to || !run.stable) return undefined;
  const left = faultlessSince(run, now) + QUIET - now;
  const hasNewFailure = (world.details.failures?.[0]?.at ?? 0) > (run.failures?.lastAt ?? 0);
  if (left > 0 || hasNewFailure || healthOf(world, run) !== 'working')
    return wait(progress('Running', 'Waiting for the job to work.'), left > 0 ? left : QUIET);
  const { [rollback.from]: _cleared, ...rejected } = ledger.rejected;
  const message = 'The previous revision failed in the same way, and works again. So the newer one is deployed again.';
  const noted = withIncident(ledger, run, now, { reason: 'TryingAgain', message });
  return {
    ledger: {
      ...noted,
      rejected,
      rollback: undefined,
      rolledBackFrom: rollback.from,
      secondChances: secondChances + 1,
    },
  };
}
