/** Proves a run over, then finds the state that it left. No other run starts until both are done. */
import { assumeEndedHint } from '../../../api/annotations.ts';
import { explainProgramError, lostTaskManager } from '../../../flink/errors.ts';
import type { JobResult, JobSummary } from '../../../flink/flink.ts';
import { knownCause } from '../../../launch/causes.ts';
import { silentAt } from '../../../launch/life.ts';
import type { Host } from '../../../ledger/host.ts';
import { openRollout } from '../../../ledger/hosting.ts';
import { type Ledger, revisionOf, type Run, withRevision, withStage } from '../../../ledger/job/model.ts';
import type { Ending, RestorePoint, Snapshot } from '../../../ledger/job/stored.ts';
import { HOUR, MINUTE, SECOND } from '../../../runtime/clock.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import type { Problem } from '../../../runtime/problem.ts';
import { isGranted, type Leased, leaseEndOf, outstays, revokeLease } from '../../hosts/lease.ts';
import { delayFor, released } from '../../hosts/rules.ts';
import { isAssumedEnded, viewOf } from '../../hosts/world.ts';
import {
  alongside,
  ask,
  isNote,
  pollDelay,
  progress,
  refusalOf,
  RETRY,
  stalled,
  unknown,
  wait,
  type Wait,
} from '../../loop/step.ts';
import { submitKey } from '../actions/commands.ts';
import { diagnoseExit } from '../actions/diagnose-exit.ts';
import { findState } from '../actions/find-state.ts';
import { inPythonsWords } from '../driver.ts';
import { blameEnding } from '../failure.ts';
import { endingOf, type Postmortem, postmortemOf, withDiagnosis } from '../postmortem.ts';
import { diagnose, unnotedFailures, withRestarts } from '../restarts.ts';
import { isOwnSnapshot } from '../restore-point.ts';
import { promoted, withoutFallback } from '../standing.ts';
import type { In } from '../state.ts';
import { untilStraysStop } from '../stray-task-managers.ts';
import { hasRestoredOther } from '../trial.ts';
import { hostOfRun, onOurClock, type Step, type World } from '../world.ts';

const UNSENT: Problem = { reason: 'SavepointLost', message: 'The job ended before Flink was asked to stop it.' };

function over({ ledger, now }: World, run: Run, { neverStopped, ...postmortem }: Postmortem): Ledger {
  // The stop's folder is searched all the same, since Flink forgets a request within minutes.
  const stop = run.stop && neverStopped ? { failure: UNSENT, ...run.stop } : run.stop;
  return withStage(
    ledger,
    { ...run, ...(stop && { stop }) },
    { stage: 'ended', ending: endingOf(run, postmortem, now) },
  );
}

function findingWithDetails(world: World, host: Host, job: JobSummary, result: JobResult): Postmortem {
  const { details, now } = world;
  const hasLostTaskManager =
    ifPresent(details.mayHaveStray) ||
    details.failures?.some(({ at, trace }) => onOurClock(world, at) > now - host.graceMs && lostTaskManager(trace));
  const programError = explainProgramError(details.mainFailure ?? '');
  return {
    ...postmortemOf(job, result),
    ...(programError && { outcome: 'refused', cause: programError }),
    ...(job.state === 'FINISHED' && { savepoint: details.checkpoints?.stoppedWith }),
    // Flink calls a job failed or cancelled without having heard from a TaskManager that it has lost.
    ...(hasLostTaskManager && job.state !== 'FINISHED' && { silentAt: now + host.graceMs }),
    ...(hasLostTaskManager && job.state === 'FAILED' && { outcome: 'lost' }),
  };
}

/** The last failure of a job that has failed is its cause. Flink has restarted it from the others. */
function withFailures(world: World, run: Run, postmortem: Postmortem): Step {
  const failures = unnotedFailures(world, run);
  const cause =
    postmortem.cause && inPythonsWords(postmortem.cause, revisionOf(world.ledger, run.revision), world.details.output);
  if (failures.length === 0 || postmortem.outcome === 'refused')
    return { ledger: over(world, run, { ...postmortem, cause }) };
  const doing = progress('Stopping', `Finding out how job ${run.id} ended.`);
  return ask(world, diagnose(world, run, failures, 'end'), doing, (found) => {
    const isFatal = postmortem.state === 'FAILED';
    const ledger = withRestarts(world, isFatal ? found.slice(0, -1) : found);
    return over(
      { ...world, ledger },
      ledger.run ?? run,
      withDiagnosis(postmortem, isFatal ? found.at(-1)?.known : undefined),
    );
  });
}

function byFlink(world: World, run: Run, host: Host, job: JobSummary): Step {
  const { details } = world;
  const doing = progress('Stopping', `Reading the result of job ${run.id}.`);
  // The reply may yet say that this was only the first job of several.
  if (world.attempts.get(submitKey(run))?.running) return wait(doing);
  const stop = ifPresent(details.stop?.savepoint);
  if (job.state === 'FINISHED' && stop?.is === 'written') {
    return { ledger: over(world, run, { ...postmortemOf(job, undefined), savepoint: stop.path }) };
  }
  if (details.mayHaveStray?.is === 'unreachable') return wait(unknown(details.mayHaveStray.problem), SECOND);
  const result = ifPresent(details.result);
  const isStopping =
    job.state === 'FINISHED' && (stop?.is === 'pending' || details.stop?.savepoint.is === 'unreachable');
  if (!result || isStopping)
    return wait(
      details.result?.is === 'unreachable' ? unknown(details.result.problem) : doing,
      stop?.is === 'pending' ? 10 : 250,
    );
  const postmortem = {
    ...findingWithDetails(world, host, job, result),
    neverStopped: details.stop?.savepoint.is === 'absent',
  };
  return withFailures(world, run, postmortem);
}

function byDiagnosis(world: World, run: Run, host: Host, extra: Partial<Postmortem> = {}): Step {
  const report = ifPresent(viewOf(world, host.app).report);
  const action = diagnoseExit(run, host, report, revisionOf(world.ledger, run.revision));
  const doing = progress('Stopping', `Finding out how job ${run.id} ended.`);
  return ask(world, action, doing, (postmortem) =>
    over(world, run, { ...postmortem, ...(postmortem.state ? {} : extra) }),
  );
}

/** When no process of the host can be working any more, by the word of its nodes or by its lease. */
function provenEndOf(world: World, host: Host): number | undefined {
  const view = viewOf(world, host.app);
  if (ifPresent(view.leftoverContainers)?.is === 'live') return undefined;
  const ends = [silentAt(host, view), leaseEndOf(world, host)].filter((at) => at !== undefined);
  return ends.length > 0 ? Math.min(...ends) : undefined;
}

function needsRevocation(world: World, host: Host): host is Leased {
  const isInDoubt = ifPresent(viewOf(world, host.app).leftoverContainers)?.is === 'unknown';
  return isGranted(host) && (isInDoubt || outstays(world, host));
}

function awaitContainers(world: World, host: Host, at: number | undefined): Wait {
  const { report, leftoverContainers } = viewOf(world, host.app);
  const found = ifPresent(leftoverContainers);
  const ended = `YARN has ${report.is === 'absent' ? 'forgotten' : 'ended'} ${host.app}`;
  if (leftoverContainers?.is === 'unreachable') return wait(unknown(leftoverContainers.problem), RETRY);
  const soon = Math.min(pollDelay(world, host.releasedAt ?? host.since), (at ?? Number.POSITIVE_INFINITY) - world.now);
  if (found?.is !== 'unknown')
    return wait(progress('WaitingForContainers', `${ended}. Waiting for its containers to stop.`), soon);
  const doubt = `${ended}, but ${found.nodes.join(', ') || 'its nodes'} cannot confirm that its containers have stopped.`;
  if (at === undefined || at > world.now + HOUR) {
    const held = at === undefined ? '' : ' A maintenance hold has lengthened its lease to a day.';
    return wait(stalled({ reason: 'EndUnproven', message: `${doubt}${held} ${assumeEndedHint(host.app)}` }), RETRY);
  }
  const awaited =
    at === leaseEndOf(world, host) ? 'Waiting for its lease to run out.' : "Waiting out Flink's timeouts.";
  return wait(progress('WaitingForContainers', `${doubt} ${awaited}`), soon);
}

function byYarn(world: World, run: Run, host: Host): Step {
  const at = provenEndOf(world, host);
  if (at !== undefined && world.now >= at) return byDiagnosis(world, run, host);
  if (!needsRevocation(world, host)) return awaitContainers(world, host, at);
  return alongside(
    revokeLease(world, host),
    wait(progress('WaitingForContainers', 'The nodes may yet answer.'), SECOND),
  );
}

/** An earlier request for the same id that got no answer may still arrive, and be luckier. It gets this long for that. */
const LATE_REQUEST = MINUTE;
/** A former leader that was frozen can send one too, until it finds its Lease gone. */
const FORMER_LEADER = 15 * SECOND;

function byRefusal(world: World, run: Run, cause: Problem): Step {
  const { attempts, workingSince = 0, leadingSince = 0, now } = world;
  const wasOnlyRequest = attempts.get(submitKey(run))?.tries === 1 && workingSince <= run.since;
  const aloneAt = leadingSince + FORMER_LEADER;
  const silentAt = wasOnlyRequest ? (now < aloneAt ? aloneAt : undefined) : now + LATE_REQUEST;
  const diagnosis = knownCause({ process: 'JobManager', output: cause.message });
  return {
    ledger: over(world, run, withDiagnosis({ outcome: 'refused', cause, silentAt }, diagnosis)),
    used: submitKey(run),
  };
}

function byRelease(world: World, host: Host): Step {
  const { report } = viewOf(world, host.app);
  const doing =
    report.is === 'unreachable'
      ? unknown(report.problem)
      : progress('Stopping', `Waiting for YARN to end ${host.app}.`);
  return wait(doing, delayFor(world, host));
}

/** A new attempt of the JobManager, most likely, whose predecessor's TaskManagers may not know yet. */
const byAbsence = (world: World, run: Run, host: Host): Step =>
  host.owned
    ? { ledger: released(world, host) }
    : byDiagnosis(world, run, host, { silentAt: world.now + host.graceMs });

/** The spec has left the run's cluster, and a person had to vouch for the run's end there. */
const isClusterGivenUp = (world: World, run: Run, { cause }: Ending): boolean =>
  cause?.reason === 'ApplicationForgotten' &&
  [run.app, run.id].some((id) => isAssumedEnded(world, id)) &&
  world.resource.spec.cluster !== revisionOf(world.ledger, run.revision).spec.cluster;

/** A cluster that is lost for good cannot say how the run ended, and must not keep it from resuming elsewhere. */
function byAnnotation(world: World, run: Run, host: Host): Step {
  const step = byDiagnosis(world, run, host);
  const isLost = !isNote(step) && step.report.state !== 'progressing' && world.resource.spec.cluster !== host.cluster;
  const cause: Problem = {
    reason: 'ApplicationForgotten',
    message: `${host.app} was declared ended, and YarnCluster ${host.cluster} does not answer.`,
  };
  return isLost ? { ledger: over(world, run, { outcome: 'lost', cause, mayHaveFinished: run.batch }) } : step;
}

function outcomeOf(run: Run, ending: Ending, found: Snapshot | 'missing' | undefined): Ending['outcome'] {
  // Our stop failed and left nothing, so the job came to its end by itself.
  if (ending.state === 'FINISHED' && ending.outcome === 'stopped' && found === undefined) return 'succeeded';
  const isInDoubt = ending.mayHaveFinished && ending.outcome !== 'stopped' && found === undefined;
  return isInDoubt && !run.verdict ? 'unknown' : ending.outcome;
}

/** An adopted run may have had another parallelism than its manifest. Then no vertex seemed to follow that. */
function withoutFalseShape(ledger: Ledger, { from, revision }: Run): Ledger {
  const isFalse = from === 'missing' && revisionOf(ledger, revision).shape?.follows.length === 0;
  return isFalse ? withRevision(ledger, revision, { shape: undefined }) : ledger;
}

function concluded(world: World, run: Run, ending: Ending, found: Snapshot | 'missing' | undefined): Ledger {
  const outcome = outcomeOf(run, ending, found);
  const own = typeof found === 'object' ? found : undefined;
  // A batch job that has not finished leaves the state that it took over from a streaming run.
  const leavesNothing = outcome === 'succeeded' || (run.batch && !isOwnSnapshot(run.from));
  const resume: RestorePoint = leavesNothing ? 'empty' : (found ?? run.from);
  // A run that got as far as a snapshot has moved the state on. Whatever runs next starts from there.
  const known = own && outcome !== 'refused' ? promoted(world.ledger, run.revision, ending.at) : world.ledger;
  const isFinal = outcome === 'succeeded' || isClusterGivenUp(world, run, ending);
  const ledger: Ledger = {
    ...withStage(isFinal ? withoutFallback(known) : known, run, {
      stage: 'concluded',
      ending: { ...ending, outcome },
      resume,
    }),
    ...(own && openRollout(known) && known.rollout?.from !== run.app && { rollout: undefined }),
    ...(own?.kind === 'savepoint' && { lastSavepoint: { path: own.path, at: ending.at } }),
  };
  return blameEnding({ ...world, ledger: withoutFalseShape(ledger, run) }, run, { ...ending, outcome });
}

function untilSilent(
  world: World,
  run: Run,
  { silentAt: silent = 0, outcome, state, cause }: Ending,
): Step | undefined {
  if (world.now >= silent || isAssumedEnded(world, run.id)) return undefined;
  const saying = (doubt: string): string => `${doubt} ${cause?.message ?? ''}`.trim();
  if (outcome === 'refused' && state === undefined) {
    const message = saying(`An earlier request may yet start job ${run.id}. Waiting up to a minute for it.`);
    return wait(progress('WaitingForContainers', message), silent - world.now);
  }
  const message = saying(`A TaskManager of job ${run.id} may still be working. Waiting until it must have halted.`);
  return untilStraysStop(world, run, { loss: 'end', timeoutsEnd: silent, message });
}

/** The next run resumes from the newest snapshot that this one left, after a crash as after a stop. */
function findResumePoint(world: World, run: Run, ending: Ending): Step {
  const { savepoint, outcome } = ending;
  const waiting = untilSilent(world, run, ending);
  if (waiting) return waiting;
  // What such a run has written does not follow from the job's state.
  if (hasRestoredOther(run)) return { ledger: concluded(world, run, ending, undefined) };
  if (savepoint !== undefined) return { ledger: concluded(world, run, ending, { kind: 'savepoint', path: savepoint }) };
  if (outcome === 'succeeded' || run.batch) return { ledger: concluded(world, run, ending, undefined) };
  const search = findState(world.ledger, run);
  if (refusalOf(world, search)) return { ledger: concluded(world, run, ending, 'missing') };
  const doing = progress('Stopping', `Looking for the newest snapshot of job ${run.id}.`);
  return ask(world, search, doing, (found) => concluded(world, run, ending, found));
}

export function conclude(world: World, { run, evidence }: In<'Concluding'>): Step {
  if (evidence.by === 'ledger') return findResumePoint(world, run, evidence.ending);
  const host = hostOfRun(world, run);
  switch (evidence.by) {
    case 'flink':
      return byFlink(world, run, host, evidence.job);
    case 'refusal':
      return byRefusal(world, run, evidence.cause);
    case 'yarn':
      return byYarn(world, run, host);
    case 'release':
      return byRelease(world, host);
    case 'absence':
      return byAbsence(world, run, host);
    case 'annotation':
      return byAnnotation(world, run, host);
  }
}
