/** A session's part in a FlinkRollout. Its move is over when a successor is up; its jobs then follow at their own pace. */
import { hostOf, openRollout } from '../../ledger/hosting.ts';
import type { Ledger } from '../../ledger/session.ts';
import { MINUTE } from '../../runtime/clock.ts';
import type { Problem } from '../../runtime/problem.ts';
import { beginRollout, withFailedRollout } from '../hosts/moves.ts';
import { released } from '../hosts/rules.ts';
import { alongside, deadline, isNote, type Note, wait } from '../loop/step.ts';
import type { Step, World } from './world.ts';

export function noteRollout(world: World): Note<Ledger> | undefined {
  const { ledger } = world;
  const [move, host] = [openRollout(ledger), hostOf(ledger, ledger.current)];
  const isOver = ledger.current === undefined ? world.maintenance === 'suspend' : ledger.current !== move?.from;
  if (move) return isOver ? { ledger: { ...ledger, rollout: undefined } } : undefined;
  const begun = host?.origin && ledger.successor === undefined && beginRollout(world, host, host.origin.revision);
  return begun ? { ledger: begun } : undefined;
}

const START_TIMEOUT = 5 * MINUTE;

/** Gives the move up when the step towards its successor is refused, or takes too long. */
export function unlessMoveFails(world: World, revision: string, step: Step): Step {
  const { ledger, now } = world;
  if (openRollout(ledger)?.revision !== revision || isNote(step)) return step;
  const successor = hostOf(ledger, ledger.successor);
  const left = successor ? deadline(world, successor.since, START_TIMEOUT) - now : START_TIMEOUT;
  const { state, reason, message } = step.report;
  if (state !== 'stalled' && left > 0) return alongside(step, wait(step.report, left));
  const late: Problem = { reason: 'HostNotReady', message: `The new cluster was not ready within 5m. ${message}` };
  return {
    ledger: withFailedRollout(
      successor ? released(world, successor) : ledger,
      state === 'stalled' ? { reason, message } : late,
    ),
  };
}
