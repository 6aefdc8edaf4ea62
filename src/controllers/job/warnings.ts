/** What is wrong with a job beyond what its Ready condition says. The first that applies is its condition Degraded. */
import type { Report } from '../../kube/conditions.ts';
import { PATTERN } from '../../ledger/incident.ts';
import { liveRun, revisionOf, type Run } from '../../ledger/job/model.ts';
import type { Problem } from '../../runtime/problem.ts';
import type { Reason } from '../../runtime/reason.ts';
import { missingStandby } from '../hosts/standby.ts';
import { failureOf } from '../loop/step.ts';
import { unrepeatableIn } from './driver.ts';
import { declaredRevision, goalFor, isDone, isMove, isSuspended, moveDue } from './goal.ts';
import { unlistedState } from './housekeeping/list-state.ts';
import { missingFiles } from './housekeeping/verify-files.ts';
import { countOf, recentFailures } from './incidents.ts';
import { makePlan } from './plan/make.ts';
import { isStateful } from './policy.ts';
import { reportOnRun } from './run-report.ts';
import { standbyGoal, wantsStandby } from './standby.ts';
import { awaitsRecord, hasNotRead } from './trial.ts';
import type { World } from './world.ts';

/** Ready tells of the spec that cannot run. This tells that the revision which the job has kept is down too. */
function outageUnderStall(world: World, report: Report): Problem | undefined {
  const { run, retry, rejected } = world.ledger;
  if (report.state !== 'stalled' || !run || run.revision === declaredRevision(world)) return undefined;
  const down = (why: string): Problem => ({ reason: 'NotRunning', message: `The job is not running. ${why}` });
  if (run.stage === 'intended') return down('It is being started again.');
  if (run.ending !== undefined) {
    const cause = rejected[run.revision] ?? retry?.cause ?? run.ending?.cause;
    return cause && cause.message !== report.message ? down(cause.message) : undefined;
  }
  const { state, reason, message } = reportOnRun(world, run).report;
  return state === 'ready' || reason === 'Stabilising' || reason === report.reason ? undefined : down(message);
}

/** These failures come back until somebody changes a setting, so once is enough. */
const OF_SETTINGS: Reason[] = ['KilledForMemory', 'OutOfHeap', 'OutOfMetaspace', 'PortInUse'];

function repeatedFailures({ ledger, now }: World): Problem | undefined {
  const recent = recentFailures(ledger, now);
  const lasting = recent.find(({ reason }) => OF_SETTINGS.includes(reason));
  if (lasting) return lasting;
  const message = `The job keeps restarting. Its last failure: ${recent[0]?.message}`;
  return countOf(recent) >= PATTERN ? { reason: 'Flapping', message } : undefined;
}

function notReading(world: World, run: Run): Problem | undefined {
  if (!hasNotRead(run) || awaitsRecord(world, run)) return undefined;
  const message =
    'The job has read no record, although the run before it was reading. Check its source, unless that is idle.';
  return { reason: 'NotReading', message };
}

function failingCheckpoints({ details: { checkpoints } }: World): Problem | undefined {
  const failing = checkpoints?.failing;
  if (!failing || failing.count < PATTERN) return undefined;
  return { reason: 'CheckpointsFailing', message: `Checkpoints have stopped completing: ${failing.cause}` };
}

/** Why the planned move that the run is due for cannot be planned. */
export function refusalOfMove(world: World, run: Run): Report | undefined {
  const goal = goalFor(world, run.revision, true);
  const failure = isMove(goal) ? failureOf(world, makePlan(world, goal)) : undefined;
  return failure?.state === 'stalled' ? failure : undefined;
}

const NEEDS = {
  renewal: 'a new cluster before its launch token ends',
  drain: 'to leave a node that YARN is decommissioning',
  resize: 'a new cluster with other memory',
  'session-move': "to move to its session's new cluster",
};

function failedMove(world: World, run: Run): Problem | undefined {
  const failure = refusalOfMove(world, run)?.message ?? run.postponed?.failure;
  const move = moveDue(world, run);
  if (failure === undefined || move === undefined || move === 'rollout' || move === 'takeover') return undefined;
  const need = NEEDS[move];
  return { reason: 'HandoverFailed', message: `The job needs ${need}, and the last try failed. ${failure}` };
}

function weakRecovery(world: World, run: Run): Problem | undefined {
  const isExposed =
    run.checkpoints === 'off' || run.checkpoints === 'not-retained' || (run.checkpointed && !run.checkpointsIn);
  const exposed =
    isExposed &&
    isStateful(world, run.revision) &&
    'The job keeps no checkpoints that outlive it, so its state would not survive a crash.';
  const adopted =
    run.from === 'missing' &&
    'This run was adopted, so its first upgrade cannot be rolled back to its own jar and settings, only to those of the manifest.';
  const message = [exposed, adopted].filter(Boolean).join(' ');
  return message ? { reason: exposed ? 'NoRecoveryPoint' : 'Adopted', message } : undefined;
}

function noStandby(world: World, run: Run): Problem | undefined {
  if (!run.stable || !wantsStandby(world, run)) return undefined;
  const failure = failureOf(world, makePlan(world, standbyGoal(run)));
  return missingStandby(world, failure?.state === 'stalled' ? failure : undefined);
}

const ofLiveRun = (world: World, run: Run): Problem | undefined =>
  failingCheckpoints(world) ??
  notReading(world, run) ??
  missingFiles(world, run) ??
  failedMove(world, run) ??
  unlistedState(world, run) ??
  (run.batch === false ? unrepeatableIn(revisionOf(world.ledger, run.revision)) : undefined) ??
  weakRecovery(world, run) ??
  noStandby(world, run);

export function warningOf(world: World, report: Report): Problem | undefined {
  const { ledger } = world;
  const run = liveRun(ledger);
  if (!run && (isSuspended(world) || isDone(world))) return undefined;
  return (
    outageUnderStall(world, report) ??
    ledger.rollback?.failure ??
    repeatedFailures(world) ??
    (run && ofLiveRun(world, run))
  );
}
