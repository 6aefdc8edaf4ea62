/** The third promise: the operator stops a healthy run only for a cause that the design allows. */
import { millisOf } from '../../src/api/fields.ts';
import { MINUTE } from '../../src/runtime/clock.ts';
import { isExcused } from './excuses.ts';
import { factsOf, isHealthy, isLive, isTight, mayBeOverdue } from './facts.ts';
import { STALE } from './hindrances.ts';
import { hasFailed, ownFailures } from './line.ts';
import { canonical } from '../../src/runtime/ids.ts';
import { isResized, isShrunk } from './models/memory.ts';
import { isUnusable, ownerOf } from './specs.ts';
import { strikesOf } from './trials.ts';

const PROMISE = 'Never harm a healthy run';

/** The share of a launch token's life after which its host is left. */
const USABLE_LIFE = 0.75;

/** A job that Flink is restarting is waited for at least this long. */
const RESTART_TIME = 2 * MINUTE - STALE;

const jobsOf = (app) => app?.master?.process?.liveJobs ?? [];

/** The jobs that a call would end. */
const VICTIMS = {
  'yarn.kill': ([id], yarn) => jobsOf(yarn.live.find((app) => app.id === id)),
  'flink.shutDown': (_args, manager) => manager.liveJobs,
  'flink.cancel': ([id], manager) => manager.liveJobs.filter((job) => job.id === id),
  'flink.stop': ([id], manager) => manager.liveJobs.filter((job) => job.id === id),
};

/** A revision that was rolled back is tried again only if this changes. */
const retryKey = ({ run, isSuspended, isDeleted, spec: { job } }) =>
  canonical([
    run,
    isSuspended,
    isDeleted,
    job.upgradeMode,
    job.allowNonRestoredState,
    job.dropState?.join() ?? '',
    job.initialSavepointPath,
  ]);

/** It goes by specs and by what really runs. What the status has claimed can only take a cause away. */
export class Harm {
  /** By label: when a preflight last passed, and when one last failed. */
  #trials = new Map();
  /** By rollout and member: from when until when it had its turn. */
  #turns = new Map();

  constructor(world, specs, hindrances) {
    Object.assign(this, { world, specs, hindrances });
  }

  /** A run that is called Ready is all that the spec of that moment asks for. Whatever stops it must come later. */
  reported({ metadata, status }, runs) {
    const now = this.world.clock.now();
    const { reason, observedGeneration } = status?.conditions?.find(({ type }) => type === 'Ready') ?? {};
    const isReady = reason === 'Running' && observedGeneration === metadata.generation;
    for (const run of runs) {
      run.hasBeenReported ||= run.id === status?.job?.id && status.job.operators?.[0]?.startsWith('kept');
      if (isReady && run.id === status.job?.id) {
        const last = this.specs.current(metadata.name);
        run.ready = { first: run.ready?.first ?? last, last, since: run.ready?.since ?? now, until: undefined };
      } else if (run.ready) run.ready.until ??= now;
    }
  }

  rolledOut({ metadata: { uid }, status }) {
    const now = this.world.clock.now();
    const moving = (status?.inProgress ?? []).map(({ name }) => name);
    for (const turn of this.#turns.values()) if (turn.uid === uid && !moving.includes(turn.name)) turn.until ??= now;
    for (const { name } of status?.failed ?? []) {
      const turn = this.#turns.get(`${uid} ${name}`);
      if (turn) turn.hasFailed = true;
    }
    for (const name of moving) {
      const turn = this.#turns.get(`${uid} ${name}`) ?? { uid, name, from: now };
      if (turn.until) this.world.promises.break(PROMISE, `a rollout moves ${name} twice`);
      this.#turns.set(`${uid} ${name}`, turn);
    }
  }

  lastTurnOf(member) {
    return [...this.#turns.values()].findLast(({ name }) => name === member);
  }

  tried({ label }, hasPassed) {
    this.#trials.set(label, {
      ...this.#trials.get(label),
      [hasPassed ? 'passedAt' : 'failedAt']: this.world.clock.now(),
    });
  }

  hasFailedPreflight({ program }) {
    const { passedAt, failedAt } = this.#trials.get(program.label) ?? {};
    return failedAt !== undefined && passedAt === undefined;
  }

  requested(call, args, server) {
    const { promises } = this.world;
    for (const run of (VICTIMS[call]?.(args, server) ?? []).filter(({ program }) => program.name)) {
      const what = `${call} hits ${run.id} of ${run.program.name}`;
      const isHarm = isHealthy(run) && !this.#hasCause(run);
      if (isHarm) promises.break(PROMISE, `${what}, and nothing allows that`);
      run.wasAskedForSavepoint ||= call === 'flink.stop';
      if (call === 'flink.cancel' && this.#wouldLoseState(run)) {
        promises.break('Never without its state', `${what}, whose only snapshot is not retained`);
      } else if (call === 'flink.cancel' && !isHarm && this.#owesSavepoint(run)) {
        promises.break('Never without its state', `${what}, which is to stop with a savepoint`);
      }
    }
  }

  /** A main() that the operator has run kills its JobManager, with whatever else runs there. */
  killed(manager, { program: { name, label, leaksMb }, verb, at }) {
    const versions = this.specs.of(name).filter(({ program }) => program.label === label);
    // A leak harms no job in the one run of its main() that a preflight can try.
    if (versions.length === 0 || (leaksMb > 0 && verb !== 'plan') || isTight(manager.app.queue)) return;
    if (!versions.every((version) => this.#isTriedApart(version))) return;
    // A session that was empty when the edit came had no job to protect, and nor had a job that was down when main() ran.
    const isProtected = ({ program, since }) =>
      program.name && program.label !== label && since < (program.name === name ? at : versions[0].from);
    const victim = manager.liveJobs.find((run) => isHealthy(run) && isProtected(run));
    if (victim)
      this.world.promises.break(PROMISE, `the main() of ${name} #${label} kills the JobManager of ${victim.id}`);
  }

  #lineOf({ program }) {
    return this.world.promises.line(program.name);
  }

  /** A cause that had passed before this time can no longer stop the run. */
  #horizon({ ready, since }) {
    return Math.max(this.hindrances.horizon - STALE, (ready ? (ready.until ?? this.world.clock.now()) : since) - STALE);
  }

  #recentVersions(run) {
    const versions = this.specs.since(this.#horizon(run), run.program.name);
    return versions.filter(({ index }) => index >= (run.ready?.first.index ?? 0));
  }

  #hasCause(run) {
    const versions = this.#recentVersions(run);
    return (
      versions.some((version) => this.#endsIt(version, run) || this.#replacesIt(version, run)) ||
      this.#isInMaintenance(run) ||
      this.#isUnreachable(run) ||
      this.#failsItsTrial(run) ||
      this.#failsItsProbation(run) ||
      (this.isDueToMove(run) && !this.#isMoveOff(run, versions))
    );
  }

  #endsIt(version, { program }) {
    const { from } = this.specs.of(program.name)[version.born];
    const isOverdue = mayBeOverdue(version, from, this.world.clock.now());
    return version.isDeleted || version.isForced || version.isSuspended || isOverdue;
  }

  /** An edit that bears on the run, that no check could have refused, and that has not had its try. */
  #replacesIt(version, run) {
    const manifests = this.#lineOf(run).manifestsOf(run);
    // A job that is adopted runs elsewhere than in the FlinkSession that its spec names.
    const isMisplaced = run.isAdopted && version.spec.session?.name !== undefined;
    const differs = run.ready
      ? version.run !== run.ready.last.run
      : !manifests.includes(version) ||
        manifests.some((each) => each.index < version.index && each.run !== version.run);
    const own = manifests.findLast(({ from }) => from <= run.since) ?? manifests[0];
    return (isMisplaced || differs) && !this.#isDoomed(version, run, own) && !this.#isRolledBack(version, run);
  }

  /** A run of this version has failed, and the job has come back to the given run. */
  #isRolledBack(version, run) {
    const line = this.#lineOf(run);
    const all = this.specs.of(run.program.name);
    const isUnchanged = (each) => retryKey(each) === retryKey(version) && each.from > run.since;
    const tried = all.slice(0, version.index + 1).findLast((each) => !isUnchanged(each));
    if (!tried || retryKey(tried) !== retryKey(version) || line.manifestsOf(run).includes(tried)) return false;
    const isItsRun = (each) => {
      const manifests = line.manifestsOf(each).filter(({ from }) => from <= each.since);
      return each.since > tried.from && manifests.length > 0 && manifests.every((other) => other === tried);
    };
    const isGivenUp = (each) => each.state === 'FAILED' || (each.state === 'CANCELED' && hasFailed(each));
    const tries = line.runs.filter((each) => each.since < run.since && isGivenUp(each) && isItsRun(each));
    // It gets two more tries, each after the older program has failed too.
    const hasFailedToo = line.runs.some(
      (each) => each.program.label === run.program.label && each.since > tries.at(-1)?.since && hasFailed(each),
    );
    const rounds = tries.filter((each) => line.runs[line.runs.indexOf(each) + 1].program.label !== each.program.label);
    return tries.length > 0 && !(hasFailedToo && rounds.length <= 2);
  }

  #isDoomed(version, run, own) {
    const { spec, program } = version;
    if (isUnusable(this.world, version) && (version.source !== own.source || version.host !== own.host)) return true;
    const kills = program.killsAfter !== undefined;
    if (!(program.throws || kills) || program.label === run.program.label) return false;
    if (this.#isTriedApart(version) && !isTight(run.manager.app.queue)) return true;
    // Otherwise the live JobManager tries it, if the job is to stay there and it has the memory.
    const isInPlace = version.host === run.ready?.last.host && !run.isAdopted && !run.manager.boots;
    return spec.upgrade.preflight && isInPlace && !kills && !run.manager.jvm.hasLeaked && spec.job.jarURI !== undefined;
  }

  /** Whether the spec has its main() tried in a JobManager that no job depends on. */
  #isTriedApart({ spec: { upgrade, mode, session, yarn, job }, from }) {
    const hosts = session?.name ? this.specs.since(from - STALE, session.name, 'FlinkSession') : [];
    const queues = [yarn, ...hosts.map(({ spec }) => spec.yarn)].map((each) => each?.queue);
    const isApart = upgrade.preflight && upgrade.preflightOn !== 'live' && !session?.applicationId;
    return mode !== 'application' && !job.multiPart && isApart && !queues.some(isTight);
  }

  /** Its JobManager has just been out of touch with both the operator and HDFS, and so could not show that it lives. */
  #isUnreachable({ manager: { app } }) {
    return app.master?.isFrozen || app.unreachableAt >= this.hindrances.horizon - STALE;
  }

  #isInMaintenance(run) {
    const clusters = new Set(this.specs.of(run.program.name).map(({ spec }) => spec.cluster));
    const versions = [...clusters].flatMap((name) => this.specs.since(this.#horizon(run), name, 'YarnCluster'));
    return versions.some(({ spec }) => spec.maintenance === 'suspend');
  }

  /** A run that has yet to prove itself is given up if it has failed, or if its time is up. */
  #failsItsTrial(run) {
    const line = this.#lineOf(run);
    const hasProvedItself = run.checkpointedAt < this.hindrances.horizon && !run.program.isDeaf && !run.idleAt;
    if (run.ready || hasProvedItself) return false;
    const manifests = line.manifestsOf(run);
    const began = Math.max(line.runs[line.runs.indexOf(run) - 1]?.haltedAt ?? 0, manifests[0].from);
    const isLate = ({ spec }) => this.world.clock.now() >= began + millisOf(spec.upgrade.stableTimeout);
    // One request for a run can be refused while its repeat starts it.
    const wasRefused =
      run.program.collects || this.world.mains.get(run.program.label)?.failedStarts.some((at) => at >= began);
    return hasFailed(run) || wasRefused || [...manifests, ...this.#recentVersions(run)].some(isLate);
  }

  /** The runs of its program have had their third failure just now. */
  #failsItsProbation(run) {
    const line = this.#lineOf(run);
    const runs = line.runs.slice(line.runs.findLastIndex(({ program }) => program.label !== run.program.label) + 1);
    const strikes = runs.reduce((sum, each) => sum + ownFailures(each) + each.crashes, 0);
    const isRecent = runs.some(({ failedAt }) => failedAt >= this.hindrances.horizon - STALE);
    const hasProbation = ({ spec: { upgrade } }) => upgrade.rollback && upgrade.probation !== '0s';
    return strikes >= 3 && isRecent && [...line.manifestsOf(run), ...this.#recentVersions(run)].some(hasProbation);
  }

  /** Whether a planned move is due now: to its session's successor, or from a host that is to be left. */
  isDueToMove(run) {
    const { app } = run.manager;
    if (run.isBatch || run.manager.isMultiPart) return false;
    const horizon = this.#horizon(run);
    // A turn is for a host that is up or, if the job has none, for the one that is on its way to YARN.
    const hostAt = (time) =>
      this.world.yarn.history.find((each) => ownerOf(each) === run.program.name && !(each.endedAt < time));
    const hasTurn = ({ name, from, until = Number.POSITIVE_INFINITY }) =>
      name === run.program.name && (from >= app.report.startedTime || hostAt(from) === app) && until >= horizon;
    const isDraining = [...(app.drainedFrom ?? [])].some((node) => node.isDraining || node.drainedUntil >= horizon);
    const isInSession =
      ownerOf(app) !== run.program.name && !(run.isAdopted && !this.specs.current(run.program.name).spec.session);
    return (
      [...this.#turns.values()].some(hasTurn) ||
      (isInSession ? this.#hasSuccessor(app, horizon) : this.#isWornOut(app) || isDraining || this.#isMissized(run))
    );
  }

  /** The job shrinks once, when it has run for a window. It is resized when it has failed or struggled, and gets its spec's sizes back with another mode. */
  #isMissized(run) {
    const line = this.#lineOf(run);
    const sizings = [...line.manifestsOf(run), ...this.#recentVersions(run)].map(({ spec }) => spec.sizing);
    const hasFailedLately = line.runs.some(({ failedAt }) => failedAt >= run.since - 15 * MINUTE);
    const isDue = ({ window = '24h' }) =>
      hasFailedLately ||
      run.isStrained ||
      (!isShrunk(run.manager) && this.world.clock.now() >= run.since + millisOf(window));
    return sizings.some((sizing) => (sizing?.mode === 'apply' ? isDue(sizing) : isResized(run.manager)));
  }

  /** The operator counts a token's life from when it set out to launch the host, and a hindrance can hold the launch up. */
  #isWornOut({ id, report }) {
    const { issuedAt, tokenLives } = this.world.yarn;
    const delay = this.hindrances.lengthBetween(issuedAt.get(id), report.startedTime);
    return this.world.clock.now() >= report.startedTime - delay + USABLE_LIFE * tokenLives.get(id) - STALE;
  }

  #hasSuccessor(app, horizon) {
    const versions = this.specs.since(horizon, ownerOf(app), 'FlinkSession');
    if (versions.some(({ isForced }) => isForced)) return true;
    // An edit that is withdrawn makes the earlier cluster the successor, if that is still up.
    const isEditedSince = versions.some(({ from }) => from > app.report.startedTime);
    const isSuccessor = ({ report, master, endedAt }) =>
      report.name === app.report.name &&
      (report.startedTime > app.report.startedTime || (isEditedSince && report !== app.report)) &&
      master?.process &&
      !(endedAt < horizon);
    return !app.isForeign && this.world.yarn.history.some(isSuccessor);
  }

  /** A move whose preflight has failed is off. */
  #isMoveOff(run, versions) {
    const { passedAt = 0, failedAt = 0 } = this.#trials.get(run.program.label) ?? {};
    return failedAt > run.since && passedAt < run.since && versions.every((each) => this.#isTriedApart(each));
  }

  /** Every manifest asks for a savepoint, and the stable run works, or has not been down for long. */
  #owesSavepoint(run) {
    const line = this.#lineOf(run);
    if (!run.ready || !run.checkpointedAt || run.state === 'CANCELLING' || !isLive(run)) return false;
    // A task that hangs takes no savepoint, and one that hangs as it closes has taken it.
    if (this.world.clock.now() >= run.hungAt + MINUTE) return false;
    const wantsOne = (version) =>
      version.spec.job.upgradeMode === 'savepoint' &&
      !(version.isStateless || version.isForced || line.isRedeploy(version)) &&
      !(version.isDeleted && version.spec.deletionPolicy === 'cancel');
    const versions = [...line.manifestsOf(run), ...this.specs.since(run.since - STALE, run.program.name)];
    const pause = Math.max(run.longestPause, run.isSteady ? 0 : this.world.clock.now() - run.haltedAt);
    const strikes = strikesOf(line.runs.filter(({ program }) => program.label === run.program.label));
    return versions.every(wantsOne) && pause < RESTART_TIME && strikes < 3;
  }

  /** Only a manifest that has been accepted can give up a snapshot that a cancellation would delete. */
  #wouldLoseState(run) {
    if (!run.latest || run.retains || run.stoppedWith) return false;
    const line = this.#lineOf(run);
    // State that is to be dropped is kept first, if the run can take a savepoint.
    const canBeKept = isHealthy(run) && !run.wasAskedForSavepoint && !hasFailed(run);
    const givesUp = (version) =>
      (version.isDeleted && version.spec.deletionPolicy === 'cancel') ||
      ((version.isStateless || line.isRedeploy(version)) && !canBeKept && this.#replacesIt(version, run));
    const isAsked =
      line.manifestsOf(run).some(({ isStateless }) => isStateless) || this.#recentVersions(run).some(givesUp);
    return !isAsked && !isExcused('An unseen checkpoint', factsOf(this.world, run.program.name), run);
  }
}
