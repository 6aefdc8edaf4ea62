/** Judges a live run: whether it has proved its revision, or has to be given up. */
import { millisOf } from '../../api/fields.ts';
import { snapshotInProgram } from '../../flink/errors.ts';
import { isProcessing, type JobSummary } from '../../flink/flink.ts';
import type { Host } from '../../ledger/host.ts';
import { PATTERN } from '../../ledger/incident.ts';
import { isBounded, type Ledger, liveRun, revisionOf, type Run, withFacts } from '../../ledger/job/model.ts';
import { MINUTE, SECOND } from '../../runtime/clock.ts';
import { ifPresent } from '../../runtime/observation.ts';
import type { Problem } from '../../runtime/problem.ts';
import { awaitJobManager } from '../hosts/rules.ts';
import { viewOf } from '../hosts/world.ts';
import { deadline, type Note, valueOf } from '../loop/step.ts';
import { probeStorage } from './actions/probe-storage.ts';
import { mayGiveUp } from './cancel.ts';
import { blockageOf, hasBeenWatched, restoringAt } from './hangs.ts';
import { healthOf, lastFailure } from './health.ts';
import { gaveUp, policyOf, stableTimeoutOf } from './policy.ts';
import { EARLIER, isStruckOut, promoted, standingOf, withoutFallback } from './standing.ts';
import { startFailureOf } from './task-managers.ts';
import { hostOfRun, onOurClock, summaryOf, type World } from './world.ts';

/** The run before it was reading records, and this one has read none. */
export const hasNotRead = ({ mustRead, hasRead }: Run): boolean => mustRead === true && !hasRead;

/** Whether the run must still read a record to become stable. */
export const owesRecord = (run: Run): boolean => hasNotRead(run) && !run.stable;

/** A source may simply have nothing to read, so this wait ends. */
export function awaitsRecord(world: World, run: Run): boolean {
  const allowed = millisOf(stableTimeoutOf(world, run.revision));
  return owesRecord(run) && world.now < deadline(world, run.processingSince ?? world.now, allowed);
}

const METRICS_DELAY = 30 * SECOND;

/** After a network partition, a JobManager may never get its TaskManagers' metrics again. Nobody can then tell what the job reads. */
export const hasLostMetrics = (world: World, { processingSince = world.now }: Run, job: JobSummary): boolean =>
  world.details.flow?.is === 'absent' &&
  isProcessing(job) &&
  world.now >= deadline(world, Math.max(processingSince, onOurClock(world, job.changedAt ?? 0)), METRICS_DELAY);

/** A sink commits what it has restored before its task runs. Kafka's tries that for ever, and never fails the job. */
export const isSlowToRestore = (run: Run, { tasks }: JobSummary, now: number): boolean =>
  !run.stable && tasks.restoring > 0 && now > run.since + MINUTE;

const STUCK_SINK: Problem = {
  reason: 'JobFailed',
  message: "The job's sink cannot commit the transactions that it has restored. Check the address of its broker.",
};

/** Where java/Restore.java could not run, a new run may have restored what its program names. That undoes the job's work. */
export const hasRestoredOther = ({ restored, stable, batch }: Run): boolean =>
  restored !== undefined && !stable && !batch;

/** Without checkpoints, so long at work without a failure has to do as proof. */
const QUIET = MINUTE;

function hasProvedItself(world: World, run: Run): boolean {
  const { checkpoints, failures } = world.details;
  if (run.batch || hasRestoredOther(run) || run.verdict || awaitsRecord(world, run)) return false;
  if (checkpoints?.latest) return true;
  if (run.checkpoints !== 'off' || healthOf(world, run) !== 'working' || !failures) return false;
  return world.now >= Math.max(run.processingSince ?? world.now, onOurClock(world, failures[0]?.at ?? 0)) + QUIET;
}

/** Promotes the revision of a live run that has proved itself. */
export function noteProof(world: World): Note<Ledger> | undefined {
  const { ledger, now } = world;
  const run = liveRun(ledger);
  // Going back from one batch program to another would only run the old one again.
  if (run?.batch && ledger.lastGoodRevision) return { ledger: withoutFallback(ledger) };
  if (!run || run.stable || !summaryOf(world, run) || !hasProvedItself(world, run)) return undefined;
  return { ledger: promoted(withFacts(ledger, run, { stable: true }), run.revision, now) };
}

/** A first checkpoint has Flink's own timeout, and a JobManager that stays silent is taken over. */
function isExcused(world: World, run: Run): boolean {
  const { report, jobManager } = viewOf(world, run.app);
  if (run.checkpointed || report.is === 'unreachable' || jobManager.is === 'unreachable') return true;
  const job = summaryOf(world, run);
  if (!job || run.hang) return false;
  return job.tasks.restoring > 0
    ? !hasBeenWatched(world, run)
    : isProcessing(job) && !world.details.checkpoints?.failing;
}

const whyNotStarted = (world: World, host: Host): Problem | undefined =>
  host.address === undefined ? awaitJobManager(world, host).report : startFailureOf(world, host);

function whyNotStable(world: World, run: Run, failure: string | undefined): string {
  const failing = summaryOf(world, run) && world.details.checkpoints?.failing?.cause;
  const notStarted = whyNotStarted(world, hostOfRun(world, run))?.message;
  return notStarted ?? blockageOf(world, run) ?? failure ?? failing ?? 'Its tasks never all ran.';
}

function failedTrial(world: World, run: Run): Problem | undefined {
  // Only a run that Flink lists has failures to quote.
  const job = summaryOf(world, run);
  const failure = job && lastFailure(world, run);
  const own = run.failures?.own ?? 0;
  // Flink restarts a job that cannot work for ever.
  if (own >= PATTERN) return { reason: 'JobFailed', message: `The job keeps failing: ${failure}` };
  if (own > 0 && hasNotRead(run))
    return { reason: 'JobFailed', message: `The job failed before it had read a record: ${failure}` };
  if (job && isSlowToRestore(run, job, world.now) && ifPresent(world.details.flow)?.retriedCommits) return STUCK_SINK;
  const stableTimeout = stableTimeoutOf(world, run.revision);
  // A restore gets its time anew for as long as it gets further.
  const since = Math.max(restoringAt(world, run) ?? run.since, run.outageAt ?? 0);
  if (world.now < deadline(world, since, millisOf(stableTimeout)) || isExcused(world, run)) return undefined;
  const why = whyNotStable(world, run, failure);
  return { reason: 'NotStable', message: `The job completed no checkpoint within ${stableTimeout}. ${why}` };
}

/** Why the run has failed its trial or its probation. */
function causeToRollBack(world: World, run: Run): Problem | undefined {
  const { ledger } = world;
  const standing = standingOf(world, run, EARLIER);
  if (standing.is === 'trial') return run.stable ? undefined : failedTrial(world, run);
  if (standing.is !== 'probation') return undefined;
  const allowed = millisOf(stableTimeoutOf(world, run.revision));
  if (run.hang && world.now >= deadline(world, run.hang.since, allowed))
    return { reason: 'NotProgressing', message: run.hang.message };
  if (!isStruckOut(ledger)) return undefined;
  return { reason: 'JobFailed', message: `The job keeps failing: ${ledger.incidents?.[0]?.message}` };
}

/** Flink would restart a job whose sources all end for ever, so `restartPolicy` counts those restarts too. */
function outOfRestarts(world: World, run: Run): Problem | undefined {
  const { maxRestarts, window } = policyOf(world, run.revision).restartPolicy;
  if (!isBounded(world.ledger, run) || (run.failures?.own ?? 0) <= maxRestarts) return undefined;
  const oldest = world.details.failures?.[maxRestarts];
  if (oldest && onOurClock(world, oldest.at) < world.now - millisOf(window)) return undefined;
  return gaveUp({ maxRestarts, window }, `The job failed: ${lastFailure(world, run)}`);
}

export function causeToGiveUp(world: World, run: Run): Problem | undefined {
  if (!mayGiveUp(world, run)) return undefined;
  return (run.batch ? undefined : causeToRollBack(world, run)) ?? outOfRestarts(world, run);
}

/** Why the run is given up. It is not while its successor could not start. */
export function verdictOn(world: World, run: Run): Run['verdict'] {
  if (hasRestoredOther(run)) return { outcome: 'refused', cause: snapshotInProgram(run.restored ?? '') };
  const cause = causeToGiveUp(world, run);
  const isWritable = cause && valueOf(world, probeStorage(run, revisionOf(world.ledger, run.revision)));
  return isWritable ? { outcome: 'failed', cause } : undefined;
}
