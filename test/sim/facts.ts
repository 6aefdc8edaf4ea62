/** What the models know about one FlinkJob or FlinkSession. Nothing here reads a status. */
import { isTerminal } from '../../src/flink/flink.ts';
import { hasEnded } from '../../src/hadoop/yarn.ts';
import { STALE } from './hindrances.ts';
import { ownerOf } from './specs.ts';

const isUp = (app) => app.master?.process?.isListening && !hasEnded(app.report) && !app.isBeingKilled;

export const isLive = (run) => !isTerminal(run) && run.manager.isListening && isUp(run.manager.app);

/** The run does its work, and will go on doing so. */
export const isHealthy = (run) => !run.program.fails && run.isWhole && run.isProcessing && isLive(run);

/** Its JobManager has been silent to the operator, or its node has died before it was up. */
export const wasOutOfReach = ({ silentAt, upAt, master }) => Boolean(silentAt || (!upAt && master?.node.isDead));

export const isPreflight = ({ report }) => report.name.endsWith(' (preflight)');

/** The facts of a resource that is gone are known too. Its `spec` is the last that it had. */
export function factsOf(world, name) {
  const { promises, yarn, clock } = world;
  const line = promises.line(name);
  const versions =
    ['FlinkJob', 'FlinkSession'].map((kind) => promises.specs.of(name, kind)).find(({ length }) => length) ?? [];
  const version = versions.at(-1);
  const label = version?.program?.label;
  const isOwn = (app) => ownerOf(app) === name;
  const programSince = versions[versions.findLastIndex(({ program }) => program?.label !== label) + 1]?.from;
  /** Whether an application may have been launched for the present program, also before a revert brought it back. */
  const isForProgram = ({ report: { startedTime } }) =>
    versions.some(
      ({ program, from, until }) => program?.label === label && from <= startedTime && startedTime <= until + STALE,
    );
  return {
    world,
    now: clock.now(),
    name,
    line,
    versions,
    version,
    spec: version?.spec,
    program: version?.program,
    /** Since when the spec has had its present program. */
    programSince,
    isForProgram,
    /** The applications that have ended under that program, or may have been launched for it. */
    hostsOfProgram: yarn.history.filter((app) => isOwn(app) && (app.endedAt >= programSince || isForProgram(app))),
    /** What a history has done to this resource, or to all of them. */
    blows: world.blows.filter((blow) => (blow.name ?? name) === name),
    working: line.runs.find(({ isProcessing }) => isProcessing),
    live: line.runs.findLast(isLive),
    tries: line.runs.filter((run) => run.program.label === label),
    apps: yarn.live.filter(isOwn),
    pastApps: yarn.history.filter(isOwn),
  };
}

/** The applications that are up and could take a job with this spec, if it is to run in a session. */
export const sessionsFor = ({ yarn }, { session }) =>
  yarn.live.filter(
    (app) => isUp(app) && (session.name ? ownerOf(app) === session.name : app.id === session.applicationId),
  );

/** Every queue but this one always has room for one more cluster. */
export const isTight = (queue) => queue === 'small';

/** Whether the resource, as it is or as it last ran, needs a queue that lacks the room for a JobManager and two TaskManagers. */
export function lacksRoom({ world, spec, line, apps }) {
  const session = spec.session?.name && factsOf(world, spec.session.name);
  const hosts = [...apps, ...(session?.apps ?? []), line.runs.findLast((run) => run.checkpointedAt)?.manager.app];
  const queues = [spec.yarn?.queue, session?.spec?.yarn?.queue, ...hosts.map((app) => app?.queue)];
  return queues.some(isTight) && world.yarn.freeMb('small') < 3 * 2048;
}

/** Whether the job's activeDeadlineSeconds may have passed. It counts from its last edit at the latest, and its creation at the earliest. */
export const mayBeOverdue = ({ spec }, since, now) => now >= since + (spec.activeDeadlineSeconds ?? Number.NaN) * 1000;
