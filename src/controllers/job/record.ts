/** Writes down what has been observed. Nothing here starts or stops anything, so it goes on while the job is paused. */
import { millisOf } from '../../api/fields.ts';
import type { FlinkJobSpec } from '../../api/flink-job.ts';
import { rootCause } from '../../flink/errors.ts';
import { type CheckpointSettings, isProcessing, type JobSummary } from '../../flink/flink.ts';
import { hostOf, isReleased } from '../../ledger/hosting.ts';
import { type Ledger, liveRun, type Run } from '../../ledger/job.ts';
import type { RunSpec } from '../../ledger/revision.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { digest, sameJson } from '../../runtime/ids.ts';
import { ifPresent } from '../../runtime/observation.ts';
import type { Problem } from '../../runtime/problem.ts';
import { trackHosts } from '../hosts/rules.ts';
import { isDeleting, viewOf } from '../hosts/world.ts';
import { deadline, type Note } from '../loop/step.ts';
import { submitKey } from './actions/commands.ts';
import { declaredRevision, isSuspended } from './goal.ts';
import { hostOfRun, isMultiPart, isOnTrial, type Step, summaryOf, type World } from './world.ts';

const specDigests = new WeakMap<FlinkJobSpec, string>();

/** The defaults that were added after the first release are left out, since the API server adds them to stored specs. */
function specDigest(spec: FlinkJobSpec): string {
  const { preflightOn, ...upgrade } = spec.upgrade;
  const known = specDigests.get(spec) ?? digest(preflightOn === 'auto' ? { ...spec, upgrade } : spec);
  specDigests.set(spec, known);
  return known;
}

/** A digest of what bears on a run. It is the stored one for as long as the spec is only another spelling of the same revision. */
function runDigest(world: World): string {
  const { ledger, resource, declared } = world;
  const { allowNonRestoredState, initialSavepointPath, upgradeMode } = resource.spec.job;
  const of = (spec: RunSpec): string => digest([spec, allowNonRestoredState, initialSavepointPath, upgradeMode]);
  const asWritten = of(declared);
  const known = asWritten === ledger.basis?.run ? undefined : ledger.revisions[declaredRevision(world) ?? '']?.spec;
  if (!known) return asWritten;
  // A revision carries on a nonce that its spec has dropped.
  const withoutNonces = of({ ...known, restartNonce: declared.restartNonce, redeployNonce: declared.redeployNonce });
  return withoutNonces === ledger.basis?.run ? withoutNonces : of(known);
}

/** An edit gives a failed job a fresh chance. While an old revision runs on, only an edit that bears on the run does. */
function noteSpec(world: World): Note<Ledger> | undefined {
  const { ledger, resource, now } = world;
  const spec = specDigest(resource.spec);
  const basis = spec === ledger.basis?.spec ? ledger.basis : { spec, run: runDigest(world) };
  const isNewRun = basis.run !== ledger.basis?.run;
  const forgives = isNewRun || (basis.spec !== ledger.basis?.spec && !liveRun(ledger));
  const isActive = !isSuspended(world) && !isDeleting(world);
  const activeSince = isActive ? (isNewRun ? now : (ledger.activeSince ?? now)) : undefined;
  if (basis.spec === ledger.basis?.spec && activeSince === ledger.activeSince) return undefined;
  // A revision that never ran has stopped nothing, so any edit may try it again: one that turns the preflight off, say.
  const hasRun = ([hash]: [string, Problem]): boolean =>
    [ledger.run, ...ledger.past].some((run) => run?.revision === hash);
  const rejected =
    basis === ledger.basis ? ledger.rejected : Object.fromEntries(Object.entries(ledger.rejected).filter(hasRun));
  return {
    ledger: {
      ...ledger,
      basis,
      activeSince,
      rejected,
      ...(forgives && { rejected: {}, restarts: [], retry: undefined }),
    },
  };
}

/** Without checkpoints, so long at work without a failure has to do as proof. */
const QUIET = MINUTE;

function hasProvedItself({ details: { checkpoints, failures }, now }: World, run: Run, job: JobSummary): boolean {
  if (run.batch || run.verdict) return false;
  if (checkpoints?.latest) return true;
  if (run.checkpoints !== 'off' || !isProcessing(job) || !failures) return false;
  return now >= Math.max(run.processingSince ?? now, failures[0]?.at ?? 0) + QUIET;
}

const kindOf = ({ intervalMs, retained }: CheckpointSettings): Run['checkpoints'] =>
  intervalMs === undefined ? 'off' : retained ? 'retained' : 'not-retained';

function withProgress(world: World, run: Run, job: JobSummary): Run {
  const { checkpointSettings, checkpoints } = world.details;
  const batch = run.batch ?? world.details.batch;
  const latest = run.checkpointed ? undefined : checkpoints?.latest;
  const known: Run = {
    ...run,
    name: job.name,
    batch,
    processingSince: run.processingSince ?? (isProcessing(job, batch) ? world.now : undefined),
    downSince: isProcessing(job) ? undefined : run.downSince,
    checkpoints: run.checkpoints ?? (checkpointSettings && kindOf(checkpointSettings)),
    // main() can send them somewhere else than we did.
    ...(latest && { checkpointed: true, checkpointsIn: latest.path?.replace(/\/chk-\d+\/?$/, '') }),
  };
  return hasProvedItself(world, known, job) ? { ...known, stable: true } : known;
}

/** Flink restarts a job that cannot work for ever. A lost node explains one failure, and rarely more. */
const FAILURES_ON_TRIAL = 3;

/** Time does not count against a run that is restoring or checkpointing, or that cannot be seen. */
function isExcused(world: World, run: Run): boolean {
  const { report, jobManager } = viewOf(world, run.app);
  if (report.is === 'unreachable' || jobManager.is === 'unreachable') return true;
  const job = summaryOf(world, run);
  return job !== undefined && (job.tasks.restoring > 0 || (isProcessing(job) && !world.details.checkpoints?.failing));
}

function failedTrial(world: World, run: Run): Problem | undefined {
  // A run that was noted in this very pass has not been looked at: the details are still those of the last.
  const { failures = [], checkpoints } = summaryOf(world, run) ? world.details : {};
  if (run.stable || run.batch || !isOnTrial(world.ledger, run.revision)) return undefined;
  const lastFailure = failures[0] && rootCause(failures[0].trace);
  if (failures.length >= FAILURES_ON_TRIAL)
    return { reason: 'JobFailed', message: `The job keeps failing: ${lastFailure}` };
  const { stableTimeout } = world.resource.spec.upgrade;
  if (world.now < deadline(world, run.since, millisOf(stableTimeout)) || isExcused(world, run)) return undefined;
  const why = lastFailure ?? checkpoints?.failing?.cause ?? 'Its tasks never all ran.';
  return { reason: 'NotStable', message: `The job completed no checkpoint within ${stableTimeout}. ${why}` };
}

/** Flink starts the first job of such a program before it refuses the second. */
function provedMultiPart({ attempts }: World, run: Run): Run['verdict'] {
  const outcome = attempts.get(submitKey(run))?.outcome;
  if (!outcome || !('failure' in outcome) || outcome.failure.reason !== 'MultiPartProgram') return undefined;
  return { outcome: 'refused', cause: { reason: outcome.failure.reason, message: outcome.failure.message } };
}

function failedStop({ details, now }: World, run: Run): Partial<Run> {
  const savepoint = details.stop?.trigger === run.stop?.trigger ? ifPresent(details.stop?.savepoint) : undefined;
  if (!run.stop || run.stop.failure || savepoint?.is !== 'failed') return {};
  const failure: Problem = {
    reason: 'SavepointFailed',
    message: `The savepoint failed: ${rootCause(savepoint.trace)}`,
  };
  return { stop: { ...run.stop, at: now, failure }, ...(run.cancelledAt === undefined && { stage: 'seen' }) };
}

/** Another's session forgets an ended job after an hour, and would then start its id again. */
const FORGETS = 55 * MINUTE;

function hasBeenSeen(world: World, run: Run): boolean {
  const host = hostOfRun(world, run);
  if (isMultiPart(world.ledger, run)) return host.stage === 'seen';
  const submitted = world.attempts.get(submitKey(run))?.outcome;
  const isKnown = submitted !== undefined && 'value' in submitted && submitted.value === 'duplicate';
  return (
    summaryOf(world, run) !== undefined || isKnown || (host.archive === undefined && world.now > run.since + FORGETS)
  );
}

function noteRun(world: World): Note<Ledger> | undefined {
  const { ledger } = world;
  const live = liveRun(ledger);
  if (!live) return undefined;
  const job = summaryOf(world, live);
  const heard: Run = {
    ...live,
    ...(live.stage === 'intended' && hasBeenSeen(world, live) && { stage: 'seen' }),
    ...failedStop(world, live),
    verdict: live.verdict ?? provedMultiPart(world, live),
  };
  const observed = job ? withProgress(world, heard, job) : heard;
  const cause = observed.stage === 'stopping' || observed.verdict ? undefined : failedTrial(world, observed);
  const run: Run = cause ? { ...observed, verdict: { outcome: 'failed', cause } } : observed;
  // Going back from one batch program to another would only run the old one again.
  const stable = run.batch ? undefined : run.stable && !live.stable ? run.revision : ledger.stable;
  return sameJson([run, stable], [live, ledger.stable]) ? undefined : { ledger: { ...ledger, run, stable } };
}

/** A refusal does not prove that no earlier request for the same id is still under way. */
function noteLateArrival(world: World): Note<Ledger> | undefined {
  const { run } = world.ledger;
  if (run?.ending?.outcome !== 'refused' || run.ending.state !== undefined || !summaryOf(world, run)) return undefined;
  const host = hostOf(world.ledger, run.app);
  // One of our own that is on its way out ends the run, whose state is then looked for again.
  if (!host || (isReleased(host) && (!host.owned || run.verdict))) return undefined;
  return { ledger: { ...world.ledger, resume: undefined, run: { ...run, stage: 'seen', ending: undefined } } };
}

export const record = (world: World): Step | undefined =>
  trackHosts(world) ?? noteSpec(world) ?? noteRun(world) ?? noteLateArrival(world);
