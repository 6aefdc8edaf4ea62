/** The fourth promise: what a resource may say once faults have stopped, and what must then be so in the models. */
import { MINUTE } from '../../src/runtime/clock.ts';
import { isExcused, mayBeGivenUp } from './excuses.ts';
import { factsOf, isHealthy, isTight, lacksRoom, mayBeOverdue, sessionsFor, wasOutOfReach } from './facts.ts';
import { hasFailed, ownFailures } from './line.ts';
import { JAR, restores } from './models/program.ts';
import { jarIn } from './specs.ts';
import { holds, readyOf } from './world.ts';

export { leftovers } from './leftovers.ts';

/** These jobs have no load, so the autoscaler has no cause to go above its least or the job's parallelism. */
function isSizedAsDeclared({ job: { parallelism = 1 }, autoscaler }, { width, isAdaptive }) {
  if (autoscaler?.mode !== 'apply' || !isAdaptive) return width === parallelism;
  return width >= autoscaler.minParallelism && width <= Math.max(parallelism, autoscaler.minParallelism);
}

const hasLostFiles = (facts) => isExcused('Lost files', facts);
/** The spec keeps the jar of an earlier run, such as one that was rolled back, and that copy is lost. */
const hasLostItsJar = (facts) =>
  facts.line.runs.some(
    (run) =>
      facts.line.manifestsOf(run).some(({ spec }) => spec.job.jarURI === facts.spec.job?.jarURI) &&
      isExcused('Lost files', facts, run),
  );

const sessionOf = ({ world, spec }) => spec.session?.name && factsOf(world, spec.session.name);

const hostsOfSession = (facts) =>
  sessionOf(facts)?.pastApps ?? facts.world.yarn.history.filter(({ id }) => id === facts.spec.session?.applicationId);

/** A session can have an older cluster than its spec asks for, and its own status has to explain that. */
function hasVersionAsDeclared(facts) {
  const { release } = facts.working.manager;
  const session = sessionOf(facts);
  const isOfVersion = (text) => text.startsWith((session || facts).spec?.flinkVersion ?? '');
  if (isOfVersion(release) || !session) return isOfVersion(release);
  const hasSuccessor = session.apps.some(({ master }) => master?.process && isOfVersion(master.process.release));
  return !hasSuccessor || facts.working.isBatch || hasLostFiles(facts);
}

/** The status names a standby that the spec asks for, and that is up and idle. */
function hasStandby({ spec, apps, status }) {
  const manager = apps.find(({ id }) => id === status?.standby?.applicationId)?.master?.process;
  return Boolean(spec.recovery?.standby && manager?.isListening && manager.liveJobs.length === 0);
}

/** No standby can be had for lack of room, of files or of a gate, or because the last one has failed. */
const cannotHaveStandby = (facts) =>
  [facts.live?.manager.app, ...facts.apps].some((app) => isTight(app?.queue)) ||
  hasLostFiles(facts) ||
  facts.live?.program.hasOwnJanino ||
  facts.world.yarn.lentMb > 0 ||
  facts.pastApps.some(({ endedAt }) => isRecent(facts, endedAt));

function runsAsDeclared(facts) {
  const { world, working, program, spec, apps } = facts;
  if (!working || working.program.label !== program.label || working.hungAt !== undefined) return false;
  // The spec is taken to describe a job that is adopted.
  if (working.isAdopted) return true;
  const { manager, vertices } = working;
  return (
    (!spec.job.jarURI || jarIn(world, spec)?.startsWith(working.program.jar)) &&
    isSizedAsDeclared(spec, vertices) &&
    manager.boots === (spec.mode === 'application') &&
    hasVersionAsDeclared(facts) &&
    (manager.app.cluster ?? 'default') === spec.cluster &&
    apps.length === (spec.session ? 0 : 1) + Number(hasStandby(facts))
  );
}

/** The status names the run that works, and where that is. */
function namesItsRun({ working, status: { job, application, jobManager } }) {
  const { id, manager, isAdopted } = working;
  const isThere =
    application?.id === manager.app.id && `${jobManager?.address}:${jobManager?.restPort}` === manager.address;
  return (manager.isMultiPart || job.id === id) && (isAdopted || isThere);
}

const hasCrashedSince = ({ pastApps, programSince, isForProgram }, fits = (_app) => true) =>
  pastApps.some((app) => app.hasCrashed && (app.endedAt >= programSince || isForProgram(app)) && fits(app));
/** A run or a host of the present program has failed. A shutdown after its end is no failure. */
const hasBroken = (facts) => mayBeGivenUp(facts) || hasCrashedSince(facts);
const isIdle = ({ working, apps }) => !working && apps.length === 0;
/** An application that was given up in the queue has started no run, and the status must name that cause. */
const hasHadNoRoom = ({ pastApps, status }) =>
  pastApps.some(({ id, attempts }) => attempts === 0 && readyOf({ status }).message.includes(`${id} waits for room`));
const hasLostReach = ({ hostsOfProgram }) => hostsOfProgram.some((app) => app.endedAt && wasOutOfReach(app));
const hasLostSession = ({ world, spec }) =>
  [spec.session, spec.adopt].some(
    (named) => named?.applicationId && !world.yarn.live.some(({ id }) => id === named.applicationId),
  );
const hasThrown = ({ program, world }) => program.throws || world.mains.get(program.label)?.hasThrown;
/** Any death of the JobManager that tries a main() is a verdict: that of a preflight, or the new one of a handover. */
const hasKilled = (facts) =>
  facts.world.mains.get(facts.program.label)?.kills > 0 ||
  hasCrashedSince(facts, ({ jobs = [] }) => [...jobs.values()].every(({ program }) => !program.name)) ||
  (facts.spec.session && hasCrashedSince({ ...facts, pastApps: hostsOfSession(facts) }));
/**
 * Flink deletes the checkpoints of a job that finishes, also one that it has claimed. If nobody is left to say that it did, the
 * status must name that cause, or the claimed checkpoint.
 */
const hasFinishedUnseen = (facts) =>
  ['may have finished', `no snapshot at ${facts.line.runs.at(-1)?.request.restoreFrom}`].some((words) =>
    readyOf(facts).message.includes(words),
  ) &&
  facts.line.finished.has(facts.line.runs.at(-1)?.program.label) &&
  isExcused('An unknown outcome', facts);
const wantsStranger = ({ spec, line }) => spec.adopt && line.runs.length === 0;
const guestsOf = (apps) => apps.flatMap(({ master }) => master?.process?.liveJobs ?? []);
/** A job that waits for its state keeps its place in the session. */
const hasStalledGuest = ({ world, name }) =>
  world.kubernetes
    .list('flinkjobs')
    .some(({ metadata, spec }) => spec.session?.name === name && world.promises.line(metadata.name).hasLostState);
/** A batch job is left to finish, and a job whose jar is lost cannot move. Each keeps its session's last cluster up. */
function isOneSession(facts) {
  const { world, status } = facts;
  const apps = facts.apps.filter(({ id }) => !hasStandby(facts) || id !== status.standby.applicationId);
  const mustStay = (run) => run.isBatch || (run.program.name && hasLostFiles(factsOf(world, run.program.name)));
  return apps.length > 0 && apps.slice(0, -1).every((app) => guestsOf([app]).some(mustStay));
}
const CLAIMS = 'hdfs://ns/user/flink/flink-yarn/_adoptions';
/** Another FlinkJob has adopted the job, or has claimed it and still wants it. */
const isClaimed = ({ world, name }) =>
  world.stranger.isAdopted ||
  (world.hdfs.leaves(CLAIMS).length > 0 &&
    world.kubernetes.list('flinkjobs').some((job) => job.spec.adopt && job.metadata.name !== name));
function waitsForSession(facts) {
  const session = sessionOf(facts);
  return (
    session && (session.version?.isDeleted || sessionsFor(facts.world, facts.spec).length === 0 || lacksRoom(facts))
  );
}
/** The live run hangs, or the revision has been given up for that. */
function hangs({ live, program, tries }) {
  const hangsAtItsStart = [live?.program, program].some((each) => ['main', 'init', 'open'].includes(each?.hangs));
  return hangsAtItsStart || [live, ...tries].some((run) => run?.hasHung && run.program.hangs === 'record');
}
const isInCrashLoop = ({ live }) => live?.program.fails;

/** By the reason of the Ready condition. */
const IS_TRUE = {
  Running: (facts) => (facts.spec.job ? runsAsDeclared(facts) && namesItsRun(facts) : isOneSession(facts)),
  Suspended: (facts) => facts.version.isSuspended && isIdle(facts),
  Succeeded: (facts) => facts.line.finished.has(facts.program.label) && isIdle(facts),
  DeadlineExceeded: (facts) => mayBeOverdue(facts, facts.versions[facts.version.born].from, facts.now) && isIdle(facts),
  InvalidJar: ({ world, spec }) => jarIn(world, spec)?.startsWith(JAR) === false,
  ArtifactNotFound: (facts) => !jarIn(facts.world, facts.spec) || hasLostFiles(facts) || hasLostItsJar(facts),
  FilesMissing: hasLostFiles,
  MainThrew: hasThrown,
  PythonFailed: (facts) => facts.spec.job.python && hasThrown(facts),
  PreflightFailed: (facts) => hasKilled(facts) || facts.program.hangs === 'main' || hasLostReach(facts),
  HostNotReady: (facts) => facts.program.hangs === 'main' || hasLostReach(facts),
  NotProgressing: hangs,
  StateMismatch: ({ line, program, version, world }) =>
    (line.namedStartOf(version) && !restores(program, world.snapshots.uidOf(line.namedStartOf(version)))) ||
    line.runs.some((run) => (run.checkpointedAt || run.stoppedWith) && !restores(program, run.program.uid)),
  StateUnreachable: ({ spec, line }) => (line.runs.at(-1).manager.app.cluster ?? 'default') !== spec.cluster,
  SessionOutOfMemory: ({ world, spec }) =>
    spec.session && sessionsFor(world, spec).some(({ master }) => master.process.jvm.hasLeaked),
  StateMissing: (facts) => facts.line.hasLostState || hasFinishedUnseen(facts),
  NoRecoveryPoint: ({ live }) => live && !live.retains && !isHealthy(live),
  AlreadyManaged: (facts) => wantsStranger(facts) && isClaimed(facts),
  JobNotFound: (facts) => wantsStranger(facts) && !facts.world.stranger.isProcessing,
  FlinkVersionMismatch: (facts) => wantsStranger(facts) && facts.spec.flinkVersion === '2.3',
  ExceedsYarnMaximum: ({ spec }) => spec.taskManager.memory === '64g',
  InvalidConfiguration: ({ spec }) => spec.session && spec.flinkConfiguration['high-availability.type'],
  JobRejected: hasBroken,
  JobFailed: hasBroken,
  ApplicationFailed: hasBroken,
  OutOfRestarts: (facts) => isExcused('Out of restarts', facts) || hasLostFiles(facts),
  CrashLooping: isInCrashLoop,
  JobRestarting: isInCrashLoop,
  ApplicationEnded: hasLostSession,
  ApplicationNotFound: hasLostSession,
  OutcomeUnknown: (facts) => isIdle(facts) && isExcused('An unknown outcome', facts),
  NotStable: (facts) => facts.tries.some((run) => !run.latest) || hasHadNoRoom(facts) || facts.program.hangs === 'main',
  WaitingForSession: waitsForSession,
  WaitingForJobs: (facts) => guestsOf(facts.apps).length > 0 || hasStalledGuest(facts),
  WaitingForQueue: lacksRoom,
  WaitingForTaskManagers: lacksRoom,
  // YARN pre-empts only for a request, and a host that cannot start beside the live run makes none.
  QueueFull: (facts) => lacksRoom(facts) || (facts.working && facts.world.yarn.lentMb > 0),
  Rescaling: (facts) => facts.working && lacksRoom(facts),
};

const works = ({ working }) => working !== undefined && isHealthy(working);
const isEditedSinceItsStart = ({ line, working, version }) =>
  line.manifestsOf(working).some(({ run }) => run !== version.run);
const hasRun = ({ line }) => line.runs.length > 0;

/** By the phase of a FlinkJob. */
const IS_TRUE_PHASE = {
  Pending: ({ live }) => !live,
  Starting: (facts) => !works(facts),
  Running: ({ working }) => working !== undefined,
  Upgrading: (facts) => hasRun(facts) && (!runsAsDeclared(facts) || isEditedSinceItsStart(facts)),
  Restarting: (facts) => !works(facts),
  Suspended: IS_TRUE.Suspended,
  Succeeded: IS_TRUE.Succeeded,
  Failed: ({ live }) => !live,
  Deleting: ({ version }) => version.isDeleted,
};

/** How long a failure is held against a job, with the time that the operator may have taken to see it. */
const isRecent = ({ now }, at) => at > now - 30 * MINUTE;
const recentFailures = (facts) =>
  facts.line.runs
    .filter((run) => isRecent(facts, run.failedAt))
    .reduce(
      (sum, run) => sum + run.restarts + Number(run.state === 'FAILED') + Number(run.endedWithItsManager) + run.crashes,
      0,
    );
const hasRunOutOfMemory = (facts) =>
  [...facts.pastApps, ...hostsOfSession(facts), ...facts.line.runs.map(({ manager }) => manager.app)].some(
    ({ outOfMemoryAt }) => isRecent(facts, outOfMemoryAt),
  );

const hasLostStaging = ({ live, blows }) =>
  blows.some(({ kind, at }) => kind === 'work files' && at >= live.manager.app.report.startedTime);

/** By the reason of a FlinkJob's condition Degraded. */
const IS_TRUE_WARNING = {
  NotRunning: (facts) => !works(facts),
  RollbackFailed: ({ line }) => line.runs.some((run) => hasFailed(run) || run.hasHung),
  Flapping: (facts) => recentFailures(facts) + facts.pastApps.filter(({ wasCutShort }) => wasCutShort).length >= 3,
  OutOfHeap: hasRunOutOfMemory,
  OutOfMetaspace: hasRunOutOfMemory,
  NotReading: ({ live }) => live?.program.isDeaf,
  FilesMissing: (facts) => facts.live && (hasLostStaging(facts) || hasLostFiles(facts)),
  HandoverFailed: ({ world, live }) => live && world.promises.harm.isDueToMove(live),
  NoRecoveryPoint: ({ live }) => live && !live.retains,
  Adopted: ({ live }) => live?.isAdopted,
  NoStandby: cannotHaveStandby,
};

/** What the condition Degraded has to warn of, if anything. */
function dueWarning(facts) {
  const { live, line, status } = facts;
  if (!live) return undefined;
  if (!live.retains && live.latest && !line.manifestsOf(live).some(({ isStateless }) => isStateless))
    return 'its checkpoints are not retained';
  const isAsDeclared = readyOf({ status }).reason === 'Running' && live.checkpointedAt && !live.manager.isMultiPart;
  if (isAsDeclared && facts.spec.recovery?.standby && !hasStandby(facts)) return 'it has no standby';
  const saysItself = ['CrashLooping', 'JobRestarting', 'NoRecoveryPoint'].includes(readyOf({ status }).reason);
  return live.program.fails && ownFailures(live) > 3 && !saysItself ? 'it keeps failing' : undefined;
}

function complaintAboutJob(facts) {
  const { phase, conditions } = facts.status;
  if (!IS_TRUE_PHASE[phase]?.(facts)) return `has the phase ${phase}`;
  const degraded = conditions.find(({ type, status }) => type === 'Degraded' && status === 'True');
  if (degraded)
    return IS_TRUE_WARNING[degraded.reason]?.(facts) ? undefined : `warns of ${degraded.reason}: ${degraded.message}`;
  const due = dueWarning(facts);
  return due && `is not Degraded, although ${due}`;
}

/** Says what is wrong with the status of a FlinkJob or a FlinkSession, unless it is current and true. */
export function complaintAbout({ world }, { kind, metadata, status }) {
  const { reason, message } = readyOf({ status }) ?? {};
  const facts = { ...factsOf(world, metadata.name), status };
  const isCurrent = status?.observedGeneration === metadata.generation;
  if (!isCurrent || !IS_TRUE[reason]?.(facts))
    return `${kind} ${metadata.name} says ${reason}${isCurrent ? '' : ' of an old spec'}: ${message}`;
  const complaint = kind === 'FlinkJob' ? complaintAboutJob(facts) : undefined;
  return complaint && `${kind} ${metadata.name} ${complaint}`;
}

/** A rollout comes to an end, unless it waits for a member that needs a person. That member's own status is checked too. */
export function complaintAboutRollout(user, { metadata, status }) {
  const { reason, message } = readyOf({ status }) ?? {};
  const needsPerson = ({ kind, name }) => holds(user.get(`${kind.toLowerCase()}s`, name), 'Stalled');
  const isOver = reason === 'Completed' || (reason === 'TooManyFailures' && status.failed.length > 0);
  const isAtRest = (isOver || status?.inProgress?.length > 0) && status.inProgress.every(needsPerson);
  return isAtRest ? undefined : `FlinkRollout ${metadata.name} says ${reason}: ${message}`;
}

/** A FlinkSavepoint is complete and has its files, has failed, or waits for a job that does not work. */
export function complaintAboutSavepoint({ world }, { metadata, spec, status }) {
  const { reason, message } = readyOf({ status }) ?? {};
  const isTrue = {
    Completed: () => world.hdfs.exists(`${status.path}/_metadata`),
    Failed: () => status.path === undefined,
    Pending: () => !works(factsOf(world, spec.jobName)),
  }[status?.phase]?.();
  return isTrue ? undefined : `FlinkSavepoint ${metadata.name} is ${status?.phase}, and says ${reason}: ${message}`;
}
