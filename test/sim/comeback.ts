/** The seventh promise: when some revision of a job could work, and the cluster has room, the job works again. */
import { MINUTE } from '../../src/runtime/clock.ts';
import { isExcused } from './excuses.ts';
import { factsOf, isHealthy, lacksRoom, mayBeOverdue, sessionsFor } from './facts.ts';
import { restores } from './models/program.ts';
import { isUnusable } from './specs.ts';

/** The times that docs/guarantees.md states: after the last of any number of faults, and after one crash of a settled job. */
export const AFTER_FAULTS = 10 * MINUTE;
export const AFTER_A_CRASH = 2 * MINUTE;

const isSound = ({ throws, fails, killsAfter, leaksMb, hangs = 'close' }) =>
  !throws && !fails && killsAfter === undefined && !leaksMb && hangs === 'close';

/** Whether a manifest's program, with the state that the job has, could run where the manifest puts it. */
function couldWork(facts, version) {
  const { world, line } = facts;
  const { spec, program } = version;
  const snapshotter = line.runs.findLast((run) => run.checkpointedAt);
  const named = line.namedStartOf(version);
  const uid = named ? world.snapshots.uidOf(named) : snapshotter?.program.uid;
  const fits = uid === undefined || restores(program, uid);
  const isElsewhere = snapshotter && (snapshotter.manager.app.cluster ?? 'default') !== spec.cluster;
  const isOpen = ({ master }) => !master.process.jvm.hasLeaked;
  const isGoing = spec.session?.name && factsOf(world, spec.session.name).version?.isDeleted;
  const hasHost = !spec.session || (!isGoing && sessionsFor(world, spec).some(isOpen));
  return isSound(program) && !isUnusable(world, version) && fits && !isElsewhere && hasHost;
}

/** The manifests of the revision that worked last, unless a later one has asked not to go back to that. */
function fallbackOf({ world, line, versions, version: { born } }) {
  const run = line.runs.findLast((each) => each.checkpointedAt);
  // A multi-part program never becomes stable, although its jobs may take checkpoints.
  if (!run || run.isAdopted || run.manager.isMultiPart || run.since < versions[born].from || line.finished.size > 0)
    return [];
  const manifests = line.manifestsOf(run);
  // An edit gives a refused revision another try, and a job that is down gets no preflight.
  const isRefused = (version) =>
    world.promises.harm.hasFailedPreflight(version) &&
    !(world.mains.get(version.program.label).startedAt > run.haltedAt);
  const isOther = (version) =>
    !manifests.includes(version) || version.spec.restartNonce !== manifests[0].spec.restartNonce;
  const mayHaveRun = (version) => isOther(version) && !isUnusable(world, version) && !isRefused(version);
  const forbids = (version) => !version.spec.upgrade.rollback || line.isRedeploy(version) || version.isBatch;
  const isForbidden = versions.some((version) => version.until > run.since && mayHaveRun(version) && forbids(version));
  return isForbidden ? [] : manifests.filter((version) => !isUnusable(world, version));
}

function isToRun({ now, line, versions, version, spec }) {
  const isDone = line.finished.has(version.program.label);
  const isOverdue = mayBeOverdue(version, versions[version.born].from, now);
  const hasNothingToAdopt = spec.adopt && line.runs.length === 0;
  return !(version.isSuspended || version.isDeleted || isDone || isOverdue || hasNothingToAdopt);
}

const LIMITS = [
  'State that was not retained',
  'A run that cannot be cancelled',
  'An unknown outcome',
  'Lost files',
  'Out of restarts',
];

function isJobDown(facts) {
  if (!isToRun(facts) || facts.line.runs.some(isHealthy) || lacksRoom(facts)) return false;
  const fallback = fallbackOf(facts);
  const canGoBack = fallback.length > 0 && fallback.every((version) => couldWork(facts, version));
  if (!canGoBack && !couldWork(facts, facts.version)) return false;
  return ![...LIMITS, ...(canGoBack ? [] : ['One try for a new revision'])].some((limit) => isExcused(limit, facts));
}

function isSessionDown(facts) {
  const { world, name, version, spec } = facts;
  const couldStart = !version.isDeleted && spec.taskManager?.memory !== '64g' && !lacksRoom(facts);
  return couldStart && sessionsFor(world, { session: { name } }).length === 0;
}

/** Whether a FlinkJob or a FlinkSession does not work, although it could. It goes by the models alone. */
export function isDownWithoutCause(world, { kind, metadata }) {
  return (kind === 'FlinkJob' ? isJobDown : isSessionDown)(factsOf(world, metadata.name));
}
