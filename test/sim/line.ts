/** The second promise: where the runs under one FlinkJob name may start, and which snapshots must stay. */
import { HOUR } from '../../src/runtime/clock.ts';
import { STALE } from './hindrances.ts';
import { FAR } from './models/hdfs.ts';
import { nameOf } from './models/snapshots.ts';
import { isUnusable } from './specs.ts';

export const EMPTY = 'empty';

/** How long a snapshot stays whose state has been dropped on request. */
const KEPT_FOR = 7 * 24 * HOUR;

export const startOf = ({ request }) => request.restoreFrom ?? EMPTY;

/** Pre-emption is no program's fault. */
export const ownFailures = ({ causes }) => causes.filter((trace) => !trace.includes('exitCode: -102')).length;

export const hasFailed = (run) => ownFailures(run) > 0 || run.state === 'FAILED' || run.crashes > 0;

const isStateless = (version) => version.isStateless;

/** Each edit of a program gives it a new label, which ties a run to the manifests that have that label. */
export class Line {
  runs = [];
  /** Where the next run may start: the newest safe snapshot, or else where those without one started. */
  starts = new Set([EMPTY]);
  /** The labels of programs that have run to their end, and how many repeats have been asked for. */
  finished = new Set();
  repeats = 0;
  /** Flink has deleted its newest checkpoint, which was not retained. */
  hasLostState = false;
  /** The newest safe snapshot, with its run and its time. */
  #newest;
  /** The highest savepointRedeployNonce that has led to a snapshot. */
  #usedNonce = Number.NEGATIVE_INFINITY;
  /** When each snapshot was dropped on request, by path. */
  #dropped = new Map();
  /** The snapshots of a job that may have been stateful, from which it has not gone on, or was asked not to. */
  #leftBehind = new Set();

  constructor(world, name) {
    Object.assign(this, { world, name });
  }

  /** Only the operator's own clock can tell it how long it has kept a snapshot. */
  get #operatorTime() {
    return this.world.clock.now() + this.world.skew;
  }

  get #specs() {
    return this.world.promises.specs;
  }

  /**
   * The manifests that a run may be a run of. The status is only ever held against the operator: once it has called the
   * run all that a manifest asks for, the run is no longer one of an earlier manifest.
   */
  manifestsOf(run) {
    const all = this.#specs.describing(run);
    const before = this.runs[(this.runs.includes(run) ? this.runs.indexOf(run) : this.runs.length) - 1];
    // After a failure, the job may have gone back to an earlier revision that looks the same.
    const claim =
      run.ready?.last ?? (before && !hasFailed(before) && all.includes(before.ready?.last) && before.ready.last);
    const later = all.filter(({ index }) => index >= (claim?.index ?? -1));
    return later.length > 0 || !claim ? later : [claim];
  }

  /** Whether a version's main() has been started for good, not only tried, since the given time. */
  #wasStarted({ program }, since) {
    return this.world.mains.get(program.label)?.startedAt >= since;
  }

  /** The versions that the operator may have acted on since the newest snapshot. A refused edit is not one of them. */
  #accepted(run) {
    const since = this.#newest?.at ?? Number.NEGATIVE_INFINITY;
    const own = run ? this.manifestsOf(run) : [];
    const isRefused = (version) =>
      isUnusable(this.world, version) ||
      (!this.#wasStarted(version, since) &&
        (version.until === Number.POSITIVE_INFINITY || this.world.promises.harm.hasFailedPreflight(version)));
    return [...own, ...this.#specs.since(since - STALE, this.name).filter((version) => !isRefused(version))];
  }

  /** Where the first runs of a resource may start, until one of them has a snapshot. */
  #firstStarts() {
    const { run, at = Number.NEGATIVE_INFINITY } = this.#newest ?? {};
    const all = this.#specs.of(this.name);
    const isNew = ({ born }) => !run || all[born].from > run.since;
    const isElsewhere = (cluster) =>
      this.runs.some(({ manager }) => (manager.app.cluster === FAR) !== (cluster === FAR));
    return this.#specs
      .since(at - STALE, this.name)
      .filter(isNew)
      .flatMap(({ spec: { job, cluster } }) => {
        const ignores = job.previousState === 'ignore' || isElsewhere(cluster);
        return job.initialSavepointPath ?? (ignores ? EMPTY : []);
      });
  }

  /** Whether the job has state to lose: the run of its newest snapshot was never asked to do without. */
  get #isStateful() {
    return this.#newest !== undefined && !this.manifestsOf(this.#newest.run).some(isStateless);
  }

  /** The savepoint that a manifest names, for as long as its next run is to start from there. */
  namedStartOf(version) {
    const isDue = this.isRedeploy(version) || !this.runs.some((run) => run.checkpointedAt);
    return isDue ? version.spec.job.initialSavepointPath : undefined;
  }

  isRedeploy({ nonce }) {
    return nonce > this.#usedNonce;
  }

  /** Where edits ask the run to start, although that drops state. */
  #requestedStarts(run) {
    const accepted = this.#accepted(run);
    const redeploys = accepted.filter((version) => this.isRedeploy(version));
    const later =
      redeploys.length > 0 ? this.#specs.of(this.name).slice(Math.min(...redeploys.map(({ index }) => index))) : [];
    const isAsked = accepted.some(isStateless) || (this.#newest && !this.#isStateful);
    return [...later.map(({ spec }) => spec.job.initialSavepointPath ?? EMPTY), ...(isAsked ? [EMPTY] : [])];
  }

  /** Whether a manifest names this snapshot, which makes it a user's. */
  isNamed(path) {
    return this.#specs.of(this.name).some(({ spec }) => spec.job.initialSavepointPath === path);
  }

  /** A run processes its first record. Says what is wrong with where it has started, if anything is. */
  started(run) {
    const from = startOf(run);
    const { path } = this.#newest ?? {};
    const allowed = [...this.starts];
    const isCopy = nameOf(from).startsWith('savepoint-') && allowed.some((each) => nameOf(each) === nameOf(from));
    // A run that goes back to a savepoint itself needs no copy of it.
    if (isCopy && !from.includes('/copy-'))
      for (const each of allowed)
        if (each.includes('/copy-') && nameOf(each) === nameOf(from)) this.starts.delete(each);
    this.starts.add(from);
    this.#dropped.delete(from);
    if (run.request.allowNonRestoredState && from === path) this.#dropped.set(from, this.#operatorTime);
    if (allowed.includes(from) || isCopy || this.#firstStarts().includes(from)) return undefined;
    if (!this.#requestedStarts(run).includes(from))
      return `${this.name} starts from ${from}, not ${allowed.join(' or ')}`;
    const hasBeenStateful = this.#isStateful || this.#newest?.run.ready?.first.isStateless === false;
    if (hasBeenStateful && this.#firstStarts().length === 0) {
      this.world.trace.count('state is dropped on request');
      this.#dropped.set(path, this.#operatorTime);
    }
    return undefined;
  }

  #goOnWith(next) {
    const { run, path } = this.#newest ?? {};
    if (!run) return;
    const since = [...this.#specs.describing(run), ...this.#specs.since(run.since, this.name)];
    const drops = (version) => (version.isStateless || this.isRedeploy(version)) && !isUnusable(this.world, version);
    if ((startOf(next) !== path || since.some(drops)) && !since.every(isStateless)) this.#leftBehind.add(path);
  }

  snapshotted(run, path) {
    if (this.#newest?.run !== run) {
      this.#goOnWith(run);
      const nonces = this.manifestsOf(run).map(({ nonce }) => nonce);
      if (nonces.length > 0) this.#usedNonce = Math.max(this.#usedNonce, Math.min(...nonces));
    }
    this.#newest = { run, path, at: this.world.clock.now() };
    this.starts = new Set([path]);
    this.hasLostState = false;
  }

  ranToItsEnd(run) {
    this.#goOnWith(run);
    this.#newest = undefined;
    this.starts = new Set([EMPTY]);
    this.finished = new Set([run.program.label]);
  }

  /** A run from this snapshot has dropped some state. Or it was allowed to, and was gone before it could say that it had not. */
  #mayHaveDropped(path) {
    const runs = this.runs.filter((run) => startOf(run) === path);
    const since = this.runs.find(({ id }) => path.includes(id))?.since ?? 0;
    const isAllowed = this.#specs.since(since, this.name).some(({ spec }) => spec.job.dropState?.length > 0);
    const isCleared = runs.length > 0 && runs.every((run) => run.hasBeenReported);
    return runs.some(({ request }) => request.allowNonRestoredState) || (isAllowed && !isCleared);
  }

  /** Whether the operator has cause to keep a snapshot as state that was dropped. */
  mayKeep(path) {
    // A stateful run that has got nowhere leaves the snapshot that it was sent, even that of a stateless run.
    const passesOn = (run) => startOf(run) === path && !run.checkpointedAt && !this.manifestsOf(run).every(isStateless);
    const wasRefused = this.world.sentSnapshots.has(path) && this.runs.every((run) => startOf(run) !== path);
    return (
      this.#leftBehind.has(path) ||
      this.#mayHaveDropped(path) ||
      wasRefused ||
      this.runs.slice(0, -1).some((run, index) => passesOn(run) && startOf(this.runs[index + 1]) !== path)
    );
  }

  /** The snapshots whose state has been dropped on request, and which can still be had back. */
  get kept() {
    return [...this.#dropped].filter(([, at]) => this.#operatorTime < at + KEPT_FOR - HOUR / 2).map(([path]) => path);
  }

  /** Whether the job may do without what is in `starts`. */
  get mayForget() {
    const isStatelessNow = this.#newest ? !this.#isStateful : this.#accepted(this.runs.at(-1)).some(isStateless);
    return isStatelessNow || this.#firstStarts().length > 0;
  }
}
