/** Writes down what Flink and YARN have said. It judges nothing, and goes on while the job is paused. */
import { rootCause } from '../../flink/errors.ts';
import { type CheckpointSettings, isProcessing, type JobSummary } from '../../flink/flink.ts';
import { hostOf } from '../../ledger/hosting.ts';
import { type Ledger, liveRun, pathOf, type Run, type RunFacts, withFacts, withStage } from '../../ledger/job/model.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { sameJson } from '../../runtime/ids.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { holds } from '../../snapshots/store.ts';
import { isGranted } from '../hosts/lease.ts';
import { awaitJobManager, trackHosts } from '../hosts/rules.ts';
import { failureOf, type Note, valueOf } from '../loop/step.ts';
import { submitKey } from './actions/commands.ts';
import { withMigrationsOf } from './migrations.ts';
import { hasLostMetrics } from './trial.ts';
import { hostOfRun, isMultiPart, type Step, summaryOf, type World } from './world.ts';

const CHECKPOINT = /\/chk-\d+\/?$/;

const kindOf = ({ intervalMs, retained }: CheckpointSettings): Run['checkpoints'] =>
  intervalMs === undefined ? 'off' : retained ? 'retained' : 'not-retained';

/** After a restart inside Flink, what it has restored is one of the run's own checkpoints. */
function restoredInstead({ details }: World, { from, checkpointsIn, checkpointed }: Run): string | undefined {
  const restored = checkpointed || from === 'missing' ? undefined : details.checkpoints?.restoredFrom;
  const expected = [
    pathOf(from)?.replace(/\/_metadata\/?$/, ''),
    checkpointsIn,
    details.checkpoints?.latest?.path?.replace(CHECKPOINT, ''),
  ];
  return expected.some((path) => path !== undefined && holds(path, restored)) ? undefined : restored;
}

const finishOf = ({ stop }: Run, { state }: JobSummary): Partial<RunFacts> =>
  state === 'FINISHED' && !stop ? { seenFinished: true } : {};

function progressOf(world: World, run: Run, job: JobSummary): Partial<RunFacts> {
  const { checkpointSettings, checkpoints, flow } = world.details;
  const batch = run.batch ?? world.details.batch;
  const latest = run.checkpointed ? undefined : checkpoints?.latest;
  return {
    name: run.name ?? job.name,
    batch,
    ...finishOf(run, job),
    restored: run.restored ?? restoredInstead(world, run),
    processingSince: run.processingSince ?? (isProcessing(job, batch) ? world.now : undefined),
    hasRead: run.hasRead ?? (ifPresent(flow)?.recordsIn ? true : undefined),
    mustRead: hasLostMetrics(world, run, job) ? undefined : run.mustRead,
    checkpoints: run.checkpoints ?? (checkpointSettings && kindOf(checkpointSettings)),
    tolerates: run.checkpoints ? run.tolerates : checkpointSettings?.tolerates,
    // main() can send checkpoints somewhere else than we did.
    ...(latest && { checkpointed: true, checkpointsIn: latest.path?.replace(CHECKPOINT, '') }),
  };
}

function noteProgress(world: World, run: Run): Ledger | undefined {
  const job = summaryOf(world, run);
  const ledger = job && withFacts(world.ledger, run, progressOf(world, run, job));
  return ledger && !sameJson(ledger.run, run) ? ledger : undefined;
}

/** Another's session forgets an ended job after an hour, and would then start its id again. */
const FORGETS = 55 * MINUTE;

function noteArrival(world: World, run: Run): Ledger | undefined {
  const { ledger, now } = world;
  if (run.stage !== 'intended') return undefined;
  const host = hostOfRun(world, run);
  const isDuplicate = valueOf(world, { key: submitKey(run) }) === 'duplicate';
  const hasArrived = isMultiPart(ledger, run)
    ? host.stage === 'seen'
    : summaryOf(world, run) !== undefined || isDuplicate || (host.archive === undefined && now > run.since + FORGETS);
  return hasArrived ? withStage(ledger, run, { stage: 'live' }) : undefined;
}

/** Flink starts the first job of a program that has several, and then refuses the submission. */
function noteSecondJob(world: World, run: Run): Ledger | undefined {
  const { reason, message = '' } = failureOf(world, { key: submitKey(run) }) ?? {};
  if (run.verdict || reason !== 'MultiPartProgram') return undefined;
  return withFacts(world.ledger, run, { verdict: { outcome: 'refused', cause: { reason, message } } });
}

/** The job runs on after a stop that has failed. */
function noteFailedStop({ ledger, details, now }: World, run: Run): Ledger | undefined {
  const savepoint = details.stop?.trigger === run.stop?.trigger ? ifPresent(details.stop?.savepoint) : undefined;
  if (!run.stop || run.stop.failure || savepoint?.is !== 'failed') return undefined;
  const message = `The savepoint failed: ${rootCause(savepoint.trace)}`;
  const failed: Run = { ...run, stop: { ...run.stop, at: now, failure: { reason: 'SavepointFailed', message } } };
  return run.stage === 'savepointing' ? withStage(ledger, failed, { stage: 'live' }) : { ...ledger, run: failed };
}

const noteMigrations = ({ ledger }: World, run: Run): Ledger | undefined =>
  run.processingSince === undefined ? undefined : withMigrationsOf(ledger, run);

function noteRun(world: World): Note<Ledger> | undefined {
  const run = liveRun(world.ledger);
  const ledger =
    run &&
    (noteArrival(world, run) ??
      noteFailedStop(world, run) ??
      noteSecondJob(world, run) ??
      noteProgress(world, run) ??
      noteMigrations(world, run));
  return ledger && { ledger };
}

/** Only the FlinkSession tells its JVMs of a hold, and a job that has to prove their end must know of that. */
function noteSessionHolds({ ledger, sessionLeases }: World): Note<Ledger> | undefined {
  const hosts = ledger.hosts.map((host) => {
    const offered = sessionLeases[host.app];
    if (!offered || !isGranted(host)) return host;
    return { ...host, lease: { ...host.lease, hold: offered.hold, heldUntil: offered.heldUntil } };
  });
  return sameJson(hosts, ledger.hosts) ? undefined : { ledger: { ...ledger, hosts } };
}

function noteShortage(world: World): Note<Ledger> | undefined {
  const { ledger } = world;
  const run = liveRun(ledger);
  const host = hostOf(ledger, run?.app ?? ledger.plan?.host.app);
  const isQueued =
    host?.owned && host.address === undefined && awaitJobManager(world, host).report.reason === 'WaitingForQueue';
  const lacksRoom = isQueued || (run && world.crowded.includes(run.app)) || undefined;
  return lacksRoom === ledger.lacksRoom ? undefined : { ledger: { ...ledger, lacksRoom } };
}

export const record = (world: World): Step | undefined =>
  trackHosts(world) ?? noteSessionHolds(world) ?? noteRun(world) ?? noteShortage(world);
