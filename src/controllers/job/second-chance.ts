/** If the old revision fails as the new one did, the fault was not the new one's. So the new one is deployed again. */
import { faultlessSince, type Run } from '../../ledger/job/model.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { progress, wait } from '../loop/step.ts';
import { declaredRevision } from './goal.ts';
import { healthOf } from './health.ts';
import { failedAlike, withIncident } from './incidents.ts';
import type { Step, World } from './world.ts';

/** For each edit of the spec. */
const MOST_CHANCES = 2;

/** A client that waits for its broker fails only after a minute. */
const QUIET = 2 * MINUTE;

/** The old revision may never work again, so the first chance waits no longer than this. The last one is kept for the end of an outage. */
const PATIENCE = 6 * MINUTE;

export function noteAlikeFailure(world: World): Step | undefined {
  const { ledger } = world;
  const { rejected, cleared, secondChances = 0 } = ledger;
  if (cleared || secondChances >= MOST_CHANCES) return undefined;
  const found = Object.keys(rejected).find((hash) => failedAlike(ledger, hash) && hash === declaredRevision(world));
  return found === undefined ? undefined : { ledger: { ...ledger, cleared: found } };
}

export function giveSecondChance(world: World, run: Run): Step | undefined {
  const { ledger, now } = world;
  const { cleared, secondChances = 0 } = ledger;
  if (!cleared) return undefined;
  // The rollback has failed, and the job has returned to that revision.
  if (!ledger.rejected[cleared]) return { ledger: { ...ledger, cleared: undefined } };
  const left = faultlessSince(run, now) + QUIET - now;
  const hasNewFailure = (world.details.failures?.[0]?.at ?? 0) > (run.failures?.lastAt ?? 0);
  const works = run.stable && left <= 0 && !hasNewFailure && healthOf(world, run) === 'working';
  const isHopeless = secondChances === 0 && run.failures !== undefined && now >= run.since + PATIENCE;
  if (!works && !isHopeless) return wait(progress('Running', 'Waiting for the job to work.'), left > 0 ? left : QUIET);
  const { [cleared]: _cause, ...rejected } = ledger.rejected;
  const message = `The previous revision failed in the same way, and ${works ? 'works again' : 'still does'}. So the newer one is deployed again.`;
  const noted = withIncident(ledger, run, now, { reason: 'TryingAgain', message });
  return {
    ledger: {
      ...noted,
      rejected,
      rollback: undefined,
      cleared: undefined,
      rolledBackFrom: cleared,
      secondChances: secondChances + 1,
    },
  };
}
