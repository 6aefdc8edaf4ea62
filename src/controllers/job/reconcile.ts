/** One step for a FlinkJob: write down what was observed, name the state, and follow its rule. Pure. */
import type { Report } from '../../kube/conditions.ts';
import { journalFormat } from '../../ledger/job/codec.ts';
import { assertInvariants } from '../../ledger/job/invariants.ts';
import { liveRun } from '../../ledger/job/model.ts';
import { Refused } from '../../runtime/problem.ts';
import { scheduleOf } from '../../snapshots/schedule.ts';
import { FINISHED } from '../hosts/finalize.ts';
import { findJournal, journaled } from '../hosts/journal.ts';
import { keepLeases } from '../hosts/lease.ts';
import { untilRenewal } from '../hosts/renewal.ts';
import { hasNoStateFolder, unlessFrozen } from '../hosts/rules.ts';
import { isDeleting } from '../hosts/world.ts';
import { alongside, isNote, progress, stalled, unhurried, wait, type Wait } from '../loop/step.ts';
import { decide } from './decide.ts';
import { noteEdits } from './edits.ts';
import { deadlineOf } from './goal.ts';
import { watchProgress } from './hangs.ts';
import { keepHistory } from './housekeeping/history.ts';
import { recentFailures, RECOVERY } from './incidents.ts';
import { watchStorage } from './outages.ts';
import { record } from './record.ts';
import { watchReferences } from './references.ts';
import { releaseHosts } from './release.ts';
import { noteRestarts } from './restarts.ts';
import { stillKept } from './restore-point.ts';
import { noteRollout } from './rollout.ts';
import { noteAlikeFailure } from './second-chance.ts';
import { keepSized } from './sizing/rule.ts';
import { noteStateReport } from './state-report.ts';
import { type JobState, stateOf } from './state.ts';
import { noteProof } from './trial.ts';
import { type Step, withOwnDetails, type World } from './world.ts';

/** A deletion that has nothing to do. */
function letGo(world: World): Step | undefined {
  if (!isDeleting(world)) return undefined;
  const isOrphan = world.resource.spec.deletionPolicy === 'orphan';
  return isOrphan || hasNoStateFolder(findJournal(world, journalFormat)) ? FINISHED : undefined;
}

/** Wakes the job at its deadline, and when dropped state may go, a move is due again or a failure is no longer recent. */
function untilDue(world: World): Wait | undefined {
  const recoveries = recentFailures(world.ledger, world.now).map(({ lastAt }) => lastAt + RECOVERY);
  const expiries = stillKept(world).map(({ keptUntil }) => keptUntil);
  const times = [deadlineOf(world), ...expiries, liveRun(world.ledger)?.postponed?.until, ...recoveries];
  const delays = times.flatMap((at = 0) => (at > world.now ? [at - world.now] : []));
  return delays.length > 0 ? wait(progress('Running', 'Nothing is due yet.'), Math.min(...delays)) : undefined;
}

/** A spec that is not met outranks the progress of the older revision, but not its trouble. */
function reportOf(world: World, { is, obstacle }: JobState, own: Report): Report {
  const { ledger, resource, now } = world;
  if (!obstacle) {
    const schedule = own.reason === 'Running' ? scheduleOf(resource, now) : undefined;
    return schedule instanceof Refused ? stalled(schedule) : own;
  }
  const isLive = liveRun(ledger) !== undefined;
  // Why an older revision cannot be planned either is of no use to whoever has already replaced it.
  const isUnplanned = is === 'Planning' && !isLive;
  const isTrouble =
    own.state === 'unknown' || (own.state === 'stalled' && !isUnplanned && own.reason !== 'CrashLooping');
  // With nothing to fall back on, it is not stalled until nothing is left running.
  const isClearing = obstacle.report.state === 'stalled' && own.reason === 'Stopping' && !isLive;
  return isTrouble || isClearing ? own : obstacle.report;
}

function paced({ ledger }: World, { is }: JobState, step: Wait): Wait {
  const isUnhurried = (is === 'Preflight' || is === 'Warming') && ledger.run?.stage === 'live';
  return isUnhurried ? unhurried(step) : step;
}

function nextStepOf(world: World): Step {
  const first =
    letGo(world) ??
    findJournal(world, journalFormat) ??
    record(world) ??
    noteEdits(world) ??
    noteProof(world) ??
    noteAlikeFailure(world) ??
    noteRollout(world);
  if (first) return first;
  const state = stateOf(world);
  const ruled = decide(world, state);
  const all = alongside(ruled, state.obstacle, releaseHosts(world, state.goal), untilRenewal(world), untilDue(world));
  const step = isNote(all) ? all : { ...paced(world, state, all), report: reportOf(world, state, all.report) };
  // Finding out how a run ended changes nothing, so that goes on during a pause.
  const isFindingOut =
    (state.is === 'Concluding' || state.is === 'Reappearing') && (isNote(ruled) || ruled.wants.length > 0);
  const allowed = unlessFrozen(world, step, isFindingOut ? ruled : undefined);
  return journaled(
    world,
    journalFormat,
    alongside(
      allowed,
      keepLeases(world),
      watchProgress(world),
      watchStorage(world),
      watchReferences(world),
      noteRestarts(world),
      noteStateReport(world),
      keepHistory(world),
      keepSized(world),
    ),
  );
}

export function reconcile(world: World): Step {
  const step = nextStepOf(withOwnDetails(world));
  // An entry of the journal is no rule's work.
  if (isNote(step) && step.ledger.journal === world.ledger.journal) assertInvariants(world.ledger, step.ledger);
  return step;
}
