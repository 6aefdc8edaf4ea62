/** A job's part in a FlinkRollout: it takes its turn, and the move is over when the new run is stable or has failed. */
import { hostOf, openRollout } from '../../ledger/hosting.ts';
import { type Ledger, liveRun, withStage } from '../../ledger/job/model.ts';
import type { Problem } from '../../runtime/problem.ts';
import { beginRollout, withFailedRollout } from '../hosts/moves.ts';
import type { Note } from '../loop/step.ts';
import { isDone, isSuspended } from './goal.ts';
import { withIncident } from './incidents.ts';
import { withoutPlan } from './plan/steps.ts';
import type { World } from './world.ts';

function isOver(world: World, from: string, revision: string): boolean {
  const { ledger } = world;
  const run = liveRun(ledger);
  if (ledger.run?.revision !== revision || ledger.rejected[revision]) return true;
  return run ? run.app !== from && run.stable === true : isSuspended(world) || isDone(world);
}

export function noteRollout(world: World): Note<Ledger> | undefined {
  const { ledger } = world;
  const move = openRollout(ledger);
  if (move) return isOver(world, move.from, move.revision) ? { ledger: { ...ledger, rollout: undefined } } : undefined;
  const run = liveRun(ledger);
  const host = hostOf(ledger, run?.app);
  if (
    !host?.owned ||
    run?.stage !== 'live' ||
    !run.stable ||
    run.verdict ||
    ledger.plan ||
    ledger.rejected[run.revision]
  )
    return undefined;
  const begun = beginRollout(world, host, run.revision);
  return begun && { ledger: withStage(begun, run, { stage: 'live' }) };
}

/** A failed rollout costs no restart. The job stays on its old host, or goes back to it or to its distribution. */
export function failRollout({ ledger, now }: World, { reason, message }: Problem): Ledger {
  const failed = withoutPlan(withFailedRollout(ledger, { reason, message }));
  const incident: Problem = { reason: 'RolloutFailed', message: `A rollout could not move the job. ${message}` };
  return ledger.run ? withIncident(failed, ledger.run, now, incident) : failed;
}
