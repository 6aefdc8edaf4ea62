/** Names the one state that a FlinkJob is in. Pure. The rules, status and `flink-yarn plan` all start from here. */
import type { FlinkJobSpec } from '../../api/flink-job.ts';
import { isTerminal, type JobSummary } from '../../flink/flink.ts';
import { isEnded } from '../../launch/observe.ts';
import type { Host } from '../../ledger/host.ts';
import { hostOf, isReleased } from '../../ledger/hosting.ts';
import { clusterOfState, liveRun, type Plan, type Run, stateLeft } from '../../ledger/job/model.ts';
import type { Ending, RestorePoint, Snapshot } from '../../ledger/job/stored.ts';
import { MINUTE } from '../../runtime/clock.ts';
import type { Problem } from '../../runtime/problem.ts';
import { isAssumedEnded, isDeleting, isFrozen, viewOf } from '../hosts/world.ts';
import { refusalOf } from '../loop/step.ts';
import { submitKey } from './actions/commands.ts';
import { type CheckedGoal, type Checking, checkSpec, needsPlan } from './check-spec.ts';
import { declaredRevision, type Goal, isServing, moveDue, type RunGoal, wantedRevision } from './goal.ts';
import { type Loading, nextStep, type Preflight, type Warming } from './plan/next-step.ts';
import { hasHostsToRelease } from './release.ts';
import { startingPoint } from './restore-point.ts';
import { verdictOn } from './trial.ts';
import { hostOfRun, isMultiPart, summaryOf, type World } from './world.ts';

/** What shows that a run is ending, or has ended. */
export type Evidence =
  | { by: 'flink'; job: JobSummary }
  /** The run's submission was refused. */
  | { by: 'refusal'; cause: Problem }
  /** YARN has ended or forgotten its host, or we are ending that, or the JobManager no longer knows the job. */
  | { by: 'yarn' | 'release' | 'absence' }
  /** A person has said so, with the annotation. */
  | { by: 'annotation' }
  /** The end is proved. What is left is to find the run's state. */
  | { by: 'ledger'; ending: Ending };

type Named =
  /** The last run is ending. What it leaves decides what comes next. While its lease runs out, the next host is got ready. */
  | { is: 'Concluding'; run: Run; evidence: Evidence; meanwhile?: JobState }
  /** The live run is given up, as after a failed trial. */
  | { is: 'Abandoning'; run: Run; verdict: NonNullable<Run['verdict']> }
  /** Flink lists a run whose submission it had refused: an earlier request for the same id has arrived after all. */
  | { is: 'Reappearing'; run: Run }
  /** The spec names a running job to take over. */
  | { is: 'Adopting'; revision: string; wanted: NonNullable<FlinkJobSpec['adopt']> }
  | Checking
  | Preflight
  | Warming
  | Loading
  /** The live run is not the goal, and all that can be done before it stops is done. */
  | { is: 'Stopping'; goal: Goal; run: Run }
  /** No run is live, and the next one has its host, on another cluster than the one that its state is on. */
  | { is: 'Copying'; goal: RunGoal; plan: Plan; snapshot: Snapshot; cluster: string }
  /** No run is live, and the next one has its host and its starting point. */
  | { is: 'Starting'; plan: Plan; from: RestorePoint }
  /** The run is noted, and Flink has not reported it yet. A newer spec is checked meanwhile. */
  | { is: 'Submitting'; run: Run; meanwhile?: Checking }
  /** The live run is the goal. */
  | { is: 'Running'; run: Run }
  /** Nothing runs, and nothing is to run. */
  | { is: 'Idle'; goal: Goal & { run: false } }
  /** Nothing runs: hosts have yet to go, or the state to start from cannot be found, or only files are left to remove. */
  | { is: 'Releasing' | 'StateMissing' | 'Deleting' };

/** Until there is a goal, nothing is started, stopped or released for the sake of the spec. */
export type JobState = Named & Partial<CheckedGoal>;
export type In<Name extends JobState['is']> = Extract<Named, { is: Name }> & Partial<CheckedGoal>;

/** In a later attempt, Flink 2 lists an application's job only once main() has come to it again. */
const mayRecover = ({ now }: World, { applicationMode, attemptAt }: Host): boolean =>
  applicationMode === true && attemptAt !== undefined && now < attemptAt + 2 * MINUTE;

function evidenceOfEnd(world: World, run: Run): Evidence | undefined {
  if (run.ending) return run.stage === 'ended' ? { by: 'ledger', ending: run.ending } : undefined;
  const host = hostOfRun(world, run);
  const view = viewOf(world, host.app);
  const job = summaryOf(world, run);
  if (job && isTerminal(job)) return { by: 'flink', job };
  if (isAssumedEnded(world, host.app) || (isAssumedEnded(world, run.id) && !job)) return { by: 'annotation' };
  if (isEnded(host, view)) return { by: 'yarn' };
  if (isReleased(host)) return { by: 'release' };
  if (view.jobManager.is !== 'present' || job || isMultiPart(world.ledger, run)) return undefined;
  if (run.stage !== 'intended') return mayRecover(world, host) ? undefined : { by: 'absence' };
  const cause = refusalOf(world, { key: submitKey(run) });
  return cause && { by: 'refusal', cause };
}

function abandoning(world: World, run: Run): JobState | undefined {
  // In a session, a run can be given up only once it has arrived there.
  if (run.ending || (run.stage === 'intended' && !hostOfRun(world, run).owned)) return undefined;
  const verdict = run.verdict ?? verdictOn(world, run);
  return verdict && { is: 'Abandoning', run, verdict };
}

function hasReappeared(world: World, run: Run): boolean {
  if (run.ending?.outcome !== 'refused' || run.ending.state !== undefined || !summaryOf(world, run)) return false;
  const host = hostOf(world.ledger, run.app);
  // A host of our own that is on its way out ends the run, whose state is then looked for again.
  return host !== undefined && !(isReleased(host) && (!host.owned || run.verdict));
}

/** What has to be over before the spec is even looked at. */
function unfinished(world: World): JobState | undefined {
  const { ledger, resource } = world;
  const { run } = ledger;
  if (run) {
    if (hasReappeared(world, run)) return { is: 'Reappearing', run };
    const evidence = evidenceOfEnd(world, run);
    return evidence ? { is: 'Concluding', run, evidence } : abandoning(world, run);
  }
  const wanted = resource.spec.adopt;
  if (!wanted || ledger.adopted === wanted.applicationId || isDeleting(world)) return undefined;
  const revision = declaredRevision(world);
  return revision === undefined ? { is: 'Resolving' } : { is: 'Adopting', revision, wanted };
}

/**
 * A submission may be on its way, so it is seen through even if the goal has moved on; the run is then stopped like
 * any other. Only a host of our own can be ended instead.
 */
function isSubmitting(world: World, run: Run, goal: Goal | undefined): boolean {
  if (run.stage !== 'intended') return false;
  const { owned, applicationMode } = hostOfRun(world, run);
  const isUnwanted = goal !== undefined && !isServing(world, wantedRevision(goal));
  return !(isUnwanted && owned && (applicationMode || world.now > run.since + MINUTE));
}

function startOrCopy({ ledger }: World, goal: RunGoal, plan: Plan, from: RestorePoint): Named {
  const cluster = clusterOfState(ledger) ?? plan.host.cluster;
  if (typeof from !== 'object' || from !== stateLeft(ledger) || cluster === plan.host.cluster)
    return { is: 'Starting', plan, from };
  const brought = plan.copy?.of === from.path ? plan.copy.result : undefined;
  return brought ? { is: 'Starting', plan, from: brought } : { is: 'Copying', goal, plan, snapshot: from, cluster };
}

/** The new host has been up, and all that it lacks is an answer. */
const awaitsSilentJobManager = (state: Preflight | Warming | Loading): boolean =>
  state.is === 'Warming' && state.awaits === 'jobManager' && state.host.address !== undefined;

function towards(world: World, goal: Goal): Named {
  const { plan } = world.ledger;
  const run = liveRun(world.ledger);
  if (run && isServing(world, wantedRevision(goal))) return { is: 'Running', run };
  if (goal.run) {
    if (!plan || needsPlan(world, goal)) return { is: 'Planning', target: goal };
    const preparing = nextStep(world, goal, plan);
    const from = run ? 'missing' : startingPoint(world, goal.revision);
    const next = from === 'missing' ? undefined : startOrCopy(world, goal, plan, from);
    // A copy can take hours, and does not need the JobManager that waits for it.
    if (next?.is === 'Copying' && preparing && awaitsSilentJobManager(preparing)) return next;
    if (preparing) return preparing;
    if (next) return next;
  }
  if (run) return { is: 'Stopping', goal, run };
  if (hasHostsToRelease(world, goal)) return { is: 'Releasing' };
  if (goal.run) return { is: 'StateMissing' };
  return goal.why === 'deleted' ? { is: 'Deleting' } : { is: 'Idle', goal };
}

function stateBySpec(world: World): JobState {
  const run = liveRun(world.ledger);
  const checked = checkSpec(world);
  if ('is' in checked)
    return run && isSubmitting(world, run, undefined) ? { is: 'Submitting', run, meanwhile: checked } : checked;
  if (run && isSubmitting(world, run, checked.goal)) return { ...checked, is: 'Submitting', run };
  return { ...checked, ...towards(world, checked.goal) };
}

/** The states that do nothing to the run that is in the ledger. */
const PREPARING: JobState['is'][] = ['Resolving', 'Planning', 'Preflight', 'Warming', 'Loading'];

export function stateOf(world: World): JobState {
  const first = unfinished(world);
  if (!first) return stateBySpec(world);
  const isWaitingForLease =
    first.is === 'Concluding' && first.evidence.by === 'yarn' && moveDue(world, first.run) === 'takeover';
  const meanwhile = isWaitingForLease && !isFrozen(world) ? stateBySpec(world) : undefined;
  return first.is === 'Concluding' && meanwhile && PREPARING.includes(meanwhile.is) ? { ...first, meanwhile } : first;
}
