import { FINISHED } from '../hosts/finalize.ts';
import { findHome, journaled } from '../hosts/journal.ts';
import { untilRenewal } from '../hosts/renewal.ts';
import { isHomeless, unlessFrozen } from '../hosts/rules.ts';
import { isDeleting } from '../hosts/world.ts';
import { alongside, isNote, wait } from '../loop/step.ts';
import { deadlineOf, type Goal, goalOf } from './goal.ts';
import { journalFormat, liveRun } from '../../ledger/job.ts';
import { adopt } from './rules/adopt.ts';
import { conclude } from './rules/conclude.ts';
import { prepare } from './rules/prepare.ts';
import { record } from './rules/record.ts';
import { release } from './rules/release.ts';
import { sparing } from './rules/renew.ts';
import { abandon, retire } from './rules/retire.ts';
import { mindingSchedule } from './rules/schedule.ts';
import { settled } from './rules/settled.ts';
import { deliver, start } from './rules/start.ts';
import type { Step, World } from './world.ts';

/** Stalled is a report and not an early return: what goes on beneath it is in the phase. */
function despite(world: World, { revision, obstacle }: Goal, step: Step): Step {
  const deadline = (deadlineOf(world) ?? 0) - world.now;
  if (isNote(step) || (!obstacle && deadline <= 0)) return step;
  const timed: Step = alongside(step, obstacle, deadline > 0 ? wait(step.report, deadline) : undefined);
  // Why an older revision cannot be planned either is of no use to whoever has already replaced it.
  const isUnplanned = revision !== undefined && !liveRun(world.ledger) && !world.ledger.plan;
  const isOvershadowed = (step.report.state === 'stalled' && !isUnplanned) || step.report.state === 'unknown';
  // With nothing to fall back on, it is not stalled until nothing is left running.
  const isClearing =
    obstacle?.report.state === 'stalled' && step.report.reason === 'Stopping' && !liveRun(world.ledger);
  return !obstacle || isNote(timed) || isOvershadowed || isClearing ? timed : { ...timed, report: obstacle.report };
}

function pursue(world: World, concluding: Step | undefined): Step {
  // What the last run left decides what comes next, so until that is known only its hosts are attended to.
  const before = concluding ?? abandon(world) ?? adopt(world);
  const goal: Goal = before ? { pending: before } : goalOf(world);
  const releasing = release(world, goal);
  const main =
    before ??
    deliver(world, goal) ??
    goal.pending ??
    sparing(world, prepare(world, goal)) ??
    retire(world, goal) ??
    start(world, goal) ??
    settled(world, goal, releasing);
  return despite(world, goal, alongside(main, releasing, goal.pending, untilRenewal(world)));
}

function act(world: World): Step {
  const concluding = conclude(world);
  const looking = concluding && (isNote(concluding) || concluding.wants.length > 0) ? concluding : undefined;
  return unlessFrozen(world, mindingSchedule(world, pursue(world, concluding)), looking);
}

function walkAway(world: World): Step | undefined {
  const isOrphan = world.resource.spec.deletionPolicy === 'orphan';
  return isDeleting(world) && (isOrphan || isHomeless(findHome(world, journalFormat))) ? FINISHED : undefined;
}

/** Pure: no I/O, no clock, no randomness. */
export const decide = (world: World): Step =>
  walkAway(world) ?? findHome(world, journalFormat) ?? record(world) ?? journaled(world, journalFormat, act(world));
