/**
 * Every case in which the checker lets a promise go unkept. Each is a limit that docs/guarantees.md lists in the same
 * words. `applies` gets the facts of one resource, so an excuse can never come from what happened to another, or at
 * another time than `scope` says.
 */
import { millisOf } from '../../src/api/fields.ts';
import { FENCE } from '../../src/hadoop/submission.ts';
import { MINUTE } from '../../src/runtime/clock.ts';
import { isHealthy, isPreflight, lacksRoom, wasOutOfReach } from './facts.ts';
import { STALE } from './hindrances.ts';
import { hasFailed } from './line.ts';
import { FAR } from './models/hdfs.ts';
import { NO_BROKER, SAFE_MODE } from './models/job-faults.ts';
import { hasLease } from './models/lease.ts';
import { LATEST } from './models/network.ts';
import { JAR } from './models/program.ts';
import { isUnusable, ownerOf } from './specs.ts';

const blowsOf = ({ blows }, kind) => blows.filter((blow) => blow.kind === kind);

/** The times at which the job's runs, its own hosts and its main() have failed, in a way that costs a restart. */
function failureTimes({ world, name, line, pastApps, versions }) {
  const isCutShort = (run) => run.state === 'FAILED' || (run.endedWithItsManager && run.state !== 'CANCELLING');
  const ofRuns = line.runs.filter(isCutShort).map((run) => run.endedAt ?? run.haltedAt);
  const hasHadRun = (app) => line.runs.some((run) => run.manager.app === app && isCutShort(run));
  const ofHosts = pastApps.filter((app) => !isPreflight(app) && !hasHadRun(app) && app.wasCutShort);
  const labels = new Set(versions.map(({ program }) => program.label));
  const ofMains = [...labels].flatMap((label) => world.mains.get(label)?.failedStarts ?? []);
  // A run that was on its way to a session has failed with it.
  const sessions = new Set(versions.map(({ spec }) => spec.session?.name ?? spec.session?.applicationId));
  const isItsSession = (app) => (app.isForeign ? sessions.has(app.id) : sessions.has(ownerOf(app) ?? null));
  const ofSessions = world.yarn.history.filter((app) => app.hasCrashed && isItsSession(app) && !hasHadRun(app));
  const ofHangs = world.yarn.history.filter(({ master, endedAt }) => endedAt && master?.process?.hungStarts.has(name));
  const ofBounded = line.runs.flatMap(({ program, failures }) => (program.records ? failures.map(({ at }) => at) : []));
  return [
    ...ofRuns,
    ...ofBounded,
    ...ofMains,
    ...[...new Set([...ofHosts, ...ofSessions, ...ofHangs])].map(({ endedAt }) => endedAt),
  ];
}

/** A failure from one of these is not held against a revision. */
const OUTAGES = [SAFE_MODE, NO_BROKER, 'QuotaExceededException', 'exitCode: -102', 'eartbeat'];

const isToBlame = ({ causes, state, crashes }) =>
  state === 'FAILED' || crashes > 0 || causes.some((trace) => !OUTAGES.some((words) => trace.includes(words)));

/** Whether a run of the present program has failed in a way that lets the operator give the revision up. */
export const mayBeGivenUp = (facts) =>
  facts.tries.some((run) => isToBlame(run) || (run.program.fails && hasFailed(run))) ||
  isExcused('An outage that only the new revision meets', facts);

const hasLostEtcdAt = (facts, time) => blowsOf(facts, 'etcd').some(({ at }) => at + LATEST >= time);

export const EXCUSES = {
  'An unseen checkpoint': {
    promises: [2],
    scope:
      'A run whose checkpoints are not retained, in the first 40 s after its first checkpoint, or for as long as the operator cannot look at it. If it ends then, the next run starts where this one did.',
    applies: ({ world }, run) => !run.ready && !(run.checkpointedAt < world.promises.hindrances.horizon),
  },
  'State that was not retained': {
    promises: [2, 7],
    scope: 'A job whose newest checkpoint Flink has deleted, until a manifest says where to start.',
    applies: ({ line }) => line.hasLostState,
  },
  'A run that cannot be cancelled': {
    promises: [7],
    scope:
      'A job whose run keeps failing and has checkpoints that are not retained, for as long as that run lives. The fix waits, because a cancellation would delete the state.',
    applies: ({ live }) => Boolean(live?.program.fails && live.latest && !live.retains),
  },
  'An unknown outcome': {
    promises: [7],
    scope:
      'A job whose last run may have finished, and whose JobManager is gone without a record of that, until an accepted edit says how it is to start again.',
    applies({ name, line, world, versions, version, program, programSince, isForProgram }) {
      const last = line.runs.at(-1);
      const { app, isMultiPart, isListening } = last?.manager ?? {};
      const isForgotten = app && world.yarn.application(app.id, app.cluster) === undefined;
      const isUnrecorded = app?.isForeign || (isForgotten && (last.isBatch || isMultiPart));
      const isUnseen = last && line.finished.has(last.program.label) && !app.isEndedByOperator;
      const mayHaveFinished =
        isUnseen || (isUnrecorded && (last.program.label === program.label || isUnusable(world, version)));
      // A submission may have been under way to a session that keeps no archive.
      const isGone = ({ spec: { session }, until }) =>
        until >= programSince &&
        session?.applicationId &&
        !world.yarn.live.some(({ id }) => id === session.applicationId);
      // Or to an application that YARN has forgotten, together with the fence that showed that it had never started.
      const isForgottenLaunch = ({ id, cluster, report, endedAt }) =>
        (report.type === FENCE || ownerOf({ report }) === name) &&
        (endedAt >= programSince || isForProgram({ report })) &&
        !world.yarn.application(id, cluster);
      return (
        Boolean(mayHaveFinished && !isListening) ||
        versions.some(isGone) ||
        (version.isBatch && world.yarn.history.some(isForgottenLaunch))
      );
    },
  },
  'Lost files': {
    promises: [2, 7],
    scope:
      "A revision whose copy of its jar somebody has deleted from the job's folder while the jar's source has other bytes, until new bytes are deployed.",
    applies(facts, run = facts.line.runs.findLast((each) => each.checkpointedAt || each.isBatch)) {
      const lost = blowsOf(facts, 'work files').flatMap(({ jars }) => jars.filter((text) => text?.startsWith(JAR)));
      const hasOtherBytes = (jar, { spec }) => spec.job?.jarURI && facts.world.hdfs.readText(spec.job.jarURI) !== jar;
      if (!run) return lost.some((jar) => hasOtherBytes(jar, facts));
      // An adopted job runs no copy of ours, so the lost one is that of its manifest.
      const isLost = run.isAdopted ? lost.length > 0 : lost.includes(run.program.jar);
      return isLost && facts.line.manifestsOf(run).some((manifest) => hasOtherBytes(run.program.jar, manifest));
    },
  },
  'Out of restarts': {
    promises: [7],
    scope:
      'A job that has failed more than `restartPolicy.maxRestarts` times within `restartPolicy.window`, until its spec is edited.',
    applies(facts) {
      const times = failureTimes(facts);
      const last = Math.max(...times);
      // A restart counts from when it is made, and a hindrance puts that off.
      const ages = times.map((at) => last - at - facts.world.promises.hindrances.lengthBetween(at, last));
      const isOver = ({ spec: { restartPolicy } }) =>
        ages.filter((age) => age < millisOf(restartPolicy.window)).length > restartPolicy.maxRestarts;
      return facts.versions.some(isOver);
    },
  },
  'One try for a new revision': {
    promises: [7],
    scope:
      'A revision whose `main()`, host or run has failed before the revision was stable or in its probation, from any cause but an outage, until the spec is edited.',
    applies(facts) {
      const { world, hostsOfProgram, program } = facts;
      const { hasThrown, kills } = world.mains.get(program.label) ?? {};
      const hasLostHost = hostsOfProgram.some((app) => app.hasCrashed || (app.endedAt && wasOutOfReach(app)));
      return Boolean(hasThrown) || kills > 0 || hasLostHost || mayBeGivenUp(facts);
    },
  },
  'An outage that only the new revision meets': {
    promises: [7],
    scope:
      'A revision that has failed from an outage of a service that the operator cannot see, such as a broker, until the spec is edited. The outage must have ended before the previous revision could fail from it too, or have struck three tries.',
    applies({ line, tries }) {
      const hasMetOutage = ({ causes }) => causes.some((trace) => trace.includes(NO_BROKER));
      const later = line.runs.slice(line.runs.indexOf(tries.at(-1)) + 1);
      return tries.some(hasMetOutage) && (!later.slice(0, 1).some(hasMetOutage) || tries.length >= 3);
    },
  },
  'An end that cannot be proved': {
    promises: [7],
    scope:
      "A job whose application has no lease, or the long lease of a maintenance hold, until a person says that it has ended. Its JobManager's node must have been cut off, restarted or new during the application's life, or YARN must have forgotten the application.",
    applies({ world, blows }, id) {
      const app = world.yarn.history.find((each) => each.id === id);
      const since = (app?.report.startedTime ?? Number.NEGATIVE_INFINITY) - STALE;
      const blinding = blows.filter(({ kind, at }) => kind === 'blindness' && at >= since);
      const node = app?.report.masterContainer?.node;
      const isForgotten = !node || world.yarn.application(id, app.cluster) === undefined;
      const wasHeld = (cluster) =>
        world.promises.specs.since(since, cluster, 'YarnCluster').some(({ spec }) => spec.maintenance === 'hold');
      const isUnfenced = !app || !hasLease(app) || wasHeld(app.cluster ?? 'default');
      return isUnfenced && blinding.some((blow) => isForgotten || blow.node === node);
    },
  },
  "A job that hangs in another's session": {
    promises: [6, 7],
    scope:
      'A job whose `main()` or initialisation hangs in a session that the operator did not start, until a person ends that session.',
    applies: ({ world, name }, id) =>
      Boolean(world.yarn.live.find((app) => app.id === id && app.isForeign)?.master?.process?.hungStarts.has(name)),
  },
  'An idle source': {
    promises: [3],
    scope:
      'A blue/green switch in which a side had nothing to read within the last two minutes. The new side need not read a record.',
    applies: ({ now }, runs) => runs.some(({ idleAt }) => idleAt > now - 2 * MINUTE),
  },
  'A move that keeps failing': {
    promises: [5],
    scope:
      'An adopted job whose manifest has a `main()` that throws, for as long as a planned move is due. Each try writes.',
    applies: ({ world, working, program }) =>
      Boolean(working?.isAdopted && program.throws) && world.promises.harm.isDueToMove(working),
  },
  'The peaks of memory': {
    promises: [5],
    scope:
      "The file with a running job's peaks of memory, which is replaced up to four times in the job's `sizing.window`.",
    applies({ live, line }, { writes, time }) {
      const windows = (live ? line.manifestsOf(live) : []).map(({ spec }) => millisOf(spec.sizing?.window ?? '24h'));
      return windows.some((window) => writes <= 2 * Math.ceil((4 * time) / window));
    },
  },
  'A deletion that needs a savepoint': {
    promises: [6],
    scope:
      'A job that is deleted while its run keeps failing or has no room to work, until `deletionPolicy` is set to `cancel`.',
    applies: (facts) =>
      facts.live !== undefined && !isHealthy(facts.live) && Boolean(facts.live.program.fails || lacksRoom(facts)),
  },
  'A deletion without a finalizer': {
    promises: [6],
    scope:
      'A resource that is applied again after etcd was lost, and is deleted before the operator has taken it over. What it had until then stays.',
    applies: (facts, madeAt) => blowsOf(facts, 'unguarded deletion').some(({ at }) => madeAt <= at + STALE),
  },
  'Files from before the journal': {
    promises: [6],
    scope:
      'The files and the adoption claim of a job that were written before etcd was lost, if its journal did not name them yet.',
    applies: (facts, { madeAt, isJournaled }) => !isJournaled && hasLostEtcdAt(facts, madeAt),
  },
  'Old jars beside a refused one': {
    promises: [6],
    scope:
      "The copies of a job's earlier jars, for as long as its spec names a jar that cannot be fetched or read. They are pruned after that.",
    applies: (facts) => isUnusable(facts.world, facts.version) || EXCUSES['Lost files'].applies(facts),
  },
  'A copy after the pruning': {
    promises: [6],
    scope:
      "A copy of a job's jar that a delayed request, or one of two leaders, writes after the job's last pruning, until its next one.",
    applies: ({ world }, folder) =>
      world.network.effects.some(
        ({ name, args: [uri], late, hasRival }) =>
          name === 'hdfs.create' && uri.startsWith(`${folder}/`) && (late || hasRival),
      ),
  },
  'Files of lost state': {
    promises: [6],
    scope:
      'The shared state files that a job wrote before Flink deleted its newest checkpoint. They stay, since they may help to get the state back.',
    applies: ({ line }, { path, madeAt }) =>
      path.includes('/shared/') && line.runs.some((run) => run.hasLostState && madeAt <= run.endedAt),
  },
  'Dropped state on a former cluster': {
    promises: [6],
    scope:
      'The unused files in the checkpoint folders of a job that has claimed state, on a cluster that it has left, for as long as dropped state is kept there.',
    applies({ world, name, line, versions }, { path }) {
      const cluster = path.startsWith(`hdfs://${FAR}/`) ? FAR : 'default';
      function isDropped({ manager, latest, since }) {
        if ((manager.app.cluster ?? 'default') !== cluster || !latest || !world.hdfs.exists(latest.path)) return false;
        const later = world.promises.specs.since(since, name);
        const isAsked = line.mayKeep(latest.path) || later.some((each) => each.isStateless || line.isRedeploy(each));
        return isAsked && later.some(({ spec }) => spec.cluster !== cluster);
      }
      const hasClaimed = versions.some(({ spec }) => spec.job?.claimState);
      return path.includes('/checkpoints/') && hasClaimed && line.runs.some(isDropped);
    },
  },
  'An unfinished adoption': {
    promises: [6],
    scope: 'The claim file of an adoption that was interrupted, for as long as no FlinkJob has adopted that job.',
    applies: ({ world }, { isClaim }) => isClaim && !world.stranger.isAdopted,
  },
  'A late write': {
    promises: [6],
    scope:
      "A file in a job's folder that a delayed request, a former leader or a cut-off JobManager writes after the operator has removed it.",
    applies: (_facts, { lastEffect }) =>
      Boolean(lastEffect?.late || lastEffect?.isDeposed) || lastEffect?.name === 'hdfs.remove',
  },
  'A jar in a silent session': {
    promises: [6],
    scope:
      "A jar that a job has uploaded to a session, if that session's JobManager did not answer in the minute after the job had left it. It stays until the session ends.",
    applies: ({ versions }, { server: { app }, at }) =>
      app.silentAt > at && versions.some(({ spec, from }) => from <= at && spec.session?.applicationId === app.id),
  },
  "A former leader's upload": {
    promises: [6],
    scope:
      'A jar that a former leader uploads to a session for a job, in the seconds in which two leaders act. It stays until the session ends.',
    applies: ({ versions }, { server, at, isDeposed }) =>
      isDeposed && versions.some(({ spec, from }) => from <= at && spec.session?.applicationId === server.app.id),
  },
};

/** Whether a limit covers this resource now. The trace counts each use. */
export function isExcused(limit, facts, subject) {
  const applies = EXCUSES[limit].applies(facts, subject);
  if (applies) facts.world.trace.count(`excused: ${limit}`);
  return applies;
}
