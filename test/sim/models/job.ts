import { isTerminal } from '../../../src/flink/flink.ts';
import { parseDuration } from '../../../src/flink/units.ts';
import { WARM_UP_JOB } from '../../../src/launch/gate.ts';
import { SECOND } from '../../../src/runtime/clock.ts';
import { failOverQuota, faultOf } from './job-faults.ts';
import { mainTrace, restores, traceOf } from './program.ts';
import { Vertices } from './vertices.ts';

const RETENTION = 'execution.checkpointing.externalized-checkpoint-retention';
const BACKENDS = { forst: 'ForStStateBackend', rocksdb: 'EmbeddedRocksDBStateBackend' };
const MS_PER_RECORD = 10;
const CHECKPOINT_TIMEOUT = 600 * SECOND;

/** One Flink job. It processes records while a worker is left, whatever its JobManager believes. */
export class JobModel {
  state = 'RUNNING';
  /** What its tasks do: `waiting`, `restoring` or `running`. */
  phase = 'waiting';
  failures = [];
  /** The TaskManagers in which its tasks work. */
  workers = new Set();
  /** When it ended its tasks without reaching each of these TaskManagers. */
  unreached = new Map();
  /** When it was failed for the silence of each of these TaskManagers. */
  silent = new Map();
  /** The longest time from an end of its tasks until they worked again. */
  longestPause = 0;
  latest;
  /** The snapshot that it restored last. */
  restoredFrom;
  inProgress = 0;
  restarts = 0;
  /** The trace of each restart. */
  causes = [];
  /** How often its JobManager has crashed under it, and whether that, or the end of its application, was its end. */
  crashes = 0;
  endedWithItsManager = false;
  /** When it last failed or lost its JobManager. */
  failedAt;
  /** When its sources last had nothing to read. */
  idleAt;
  /** Since when a task has been blocked in a record, or in its close(). */
  hungAt;
  /** Set while its checkpoints fail. */
  failing;
  failedInARow = 0;
  #numbered = 0;
  /** The snapshot that it has claimed, until a checkpoint of its own subsumes that. */
  #claimed;
  /** Changes whenever the tasks end, which voids what they had under way. */
  #attempt = 0;

  constructor(manager, request, program) {
    const { world } = manager;
    Object.assign(this, { manager, request, program, world, id: request.id, since: world.clock.now() });
    this.settings = { ...manager.settings, ...request.settings };
    this.isBatch = this.settings['execution.runtime-mode'] === 'BATCH';
    const interval = this.settings['execution.checkpointing.interval'];
    this.intervalMs = interval && !this.isBatch ? parseDuration(interval, 'interval') : undefined;
    this.retains = this.settings[RETENTION] === 'RETAIN_ON_CANCELLATION' && !program.discards;
    this.tolerates = Number(this.settings['execution.checkpointing.tolerable-failed-checkpoints'] ?? 0);
    this.backend = BACKENDS[this.settings['state.backend.type']] ?? 'HashMapStateBackend';
    this.vertices = new Vertices(this);
    world.promises.submitted(this);
  }

  get isProcessing() {
    return [...this.workers].some(({ isAlive }) => isAlive);
  }

  /** Flink never gets as far as its tasks, and so cannot cancel it either. */
  get isInitialising() {
    return this.program.hangs === 'init';
  }

  /** What a thread dump shows. The mailbox of a running task has to be still for a minute first. */
  get blockedTask() {
    const [stack, now] = [['jobs.Counter.map(Counter.java:1)'], this.world.clock.now()];
    if (this.state === 'INITIALIZING') return { stack, isStarting: true };
    if (this.state !== 'RUNNING') return undefined;
    if (this.phase !== 'restoring')
      return now >= this.hungAt + 60 * SECOND ? { vertex: 'count', stack, isStarting: false } : undefined;
    const isRestoring = this.program.hangs !== 'open' && !this.isStuck;
    return {
      vertex: 'count',
      stack,
      isStarting: true,
      restore: isRestoring ? String(this.world.restoreStalledAt ?? now) : undefined,
    };
  }

  get isSteady() {
    return this.state === 'RUNNING' && this.phase === 'running';
  }

  get summary() {
    const total = this.isInitialising ? 0 : this.vertices.width;
    const tasks = { total, waiting: 0, restoring: 0, running: 0, finished: this.state === 'FINISHED' ? total : 0 };
    if (this.state === 'RUNNING') tasks[this.phase] = total;
    return {
      id: this.id,
      name: this.program.isWarmUp ? WARM_UP_JOB : 'counter',
      state: this.state,
      tasks,
      changedAt: Math.max(this.failures[0]?.at ?? 0, this.haltedAt ?? this.since),
      reportedAt: isTerminal(this) ? undefined : this.world.clock.now(),
    };
  }

  /** A program with `--deaf` has a source that gets nothing, and so has every program while the world is idle. */
  get flow() {
    if (this.isStuck) return { recordsIn: 0, inPerSecond: 0, retriedCommits: 1 };
    if (!this.isSteady) return undefined;
    const isReading = !this.program.isDeaf && !this.world.isIdle;
    if (this.world.isIdle) this.idleAt = this.world.clock.now();
    this.hasRead ||= isReading;
    return { recordsIn: this.hasRead ? 100 : 0, inPerSecond: isReading ? 100 : 0, backlog: this.backlog };
  }

  /** A record comes every 10 ms. */
  get offset() {
    return Math.floor(this.world.clock.now() / 10) - (this.backlog ?? 0) - this.program.buffers;
  }

  get backlog() {
    const { pair, behindMs = 0 } = this.program;
    return pair && (this.world.clock.now() < this.since + behindMs ? 50_000 : 10);
  }

  /** Whether its sink has yet to commit the transaction of its newest checkpoint. After the job's end, that is for good. */
  get owesCommit() {
    const { commits, commitMs } = this.program;
    return commits && this.lastCheckpointedAt + commitMs > (this.cancelledAt ?? this.world.clock.now());
  }

  get result() {
    if (!isTerminal(this)) return undefined;
    const failure = this.state === 'FAILED' ? { failure: this.failures[0].trace } : {};
    return { netRuntimeMs: this.endedAt - this.since, accumulators: {}, ...failure };
  }

  #after(delay, act) {
    const attempt = this.#attempt;
    this.world.clock.after(delay, () => attempt === this.#attempt && act());
  }

  /** Fails the job, and says why, if it cannot even begin. */
  initialise() {
    const { restoreFrom, allowNonRestoredState } = this.request;
    if (this.program.throws) return this.abort(mainTrace(this.program));
    if (this.isInitialising) this.state = 'INITIALIZING';
    if (!restoreFrom || this.isInitialising) return undefined;
    const uid = this.world.snapshots.read(restoreFrom, this.manager.app.cluster);
    if (restores(this.program, uid) || (uid !== undefined && allowNonRestoredState)) {
      this.restoredFrom = restoreFrom;
      if (this.request.claims) this.#claimed = restoreFrom;
      return undefined;
    }
    const cause =
      uid === undefined
        ? `java.io.FileNotFoundException: Cannot find checkpoint or savepoint file/directory '${restoreFrom}'`
        : `java.lang.IllegalStateException: Cannot map checkpoint/savepoint state for operator ${uid} to the new program`;
    return this.abort(traceOf('org.apache.flink.runtime.client.JobInitializationException: Could not start', cause));
  }

  deploy(taskManagers) {
    const hasState = this.request.restoreFrom ?? this.latest;
    const { collects, restoreMs } = this.program;
    this.phase = 'restoring';
    this.restoredFrom = this.latest?.path ?? this.restoredFrom;
    this.taskManagers = taskManagers;
    this.manager.jvm.deployed(this);
    this.isStuck = Boolean(hasState) && this.program.cannotCommit;
    if (this.isStuck || this.program.hangs === 'open') return;
    this.#after(this.world.random.between(20, 150) + (hasState || collects ? restoreMs : 0), () => this.#work());
  }

  #work() {
    const { failsAfter, records } = this.program;
    const fails = faultOf(this);
    if (this.settings['state.changelog.enabled'] === 'true' && this.request.restoreFrom && !this.request.claims) {
      this.fail('IllegalStateException: Configured state backend does not support enforcing a full snapshot.');
      return;
    }
    this.phase = 'running';
    if (this.haltedAt) this.longestPause = Math.max(this.longestPause, this.world.clock.now() - this.haltedAt);
    this.vertices.started();
    for (const taskManager of this.taskManagers) this.workers.add(taskManager);
    this.world.promises.processing(this);
    if (fails) this.#after(failsAfter, () => this.fail(fails));
    if (this.program.hangs === 'record')
      this.#after(this.program.hangsAfter, () =>
        Object.assign(this, { hungAt: this.world.clock.now(), hasHung: true }),
      );
    if (records) this.#after(records * MS_PER_RECORD, () => this.#finish());
    const periodically = () => {
      if (!this.inProgress && this.hungAt === undefined) this.checkpoint();
      this.#after(this.intervalMs, periodically);
    };
    if (this.intervalMs) this.#after(this.intervalMs, periodically);
  }

  /** Only tasks that all work, and can all be reached, can take a snapshot or finish. */
  get isWhole() {
    return this.isSteady && this.hungAt === undefined && this.taskManagers.every((each) => this.manager.reaches(each));
  }

  #finish() {
    if (!this.isWhole) return;
    if (!this.manager.isMultiPart) this.world.promises.finished(this);
    this.#end('FINISHED');
  }

  /** A checkpoint behind a task that hangs fails when its time is up, or when that task is gone. */
  #expire(report, at) {
    if (this.hungAt === undefined || this.world.clock.now() >= at) report(false);
    else this.world.clock.after(5 * SECOND, () => this.#expire(report, at));
  }

  /** `report` is told whether it has completed. */
  checkpoint(report = (_hasCompleted) => {}) {
    const { hdfs, promises, clock, snapshots } = this.world;
    const folder = this.settings['execution.checkpointing.dir'];
    if (this.hungAt !== undefined) return this.#expire(report, clock.now() + CHECKPOINT_TIMEOUT);
    if (this.inProgress) return void clock.after(50, () => this.checkpoint(report));
    if (!this.isWhole || this.isBatch || this.stopping || !folder) return report(false);
    if (hdfs.isFull(folder, 3)) {
      failOverQuota(this);
      return report(false);
    }
    const id = ++this.#numbered;
    const isFlat = this.program.noSubdir || this.settings['execution.checkpointing.create-subdir'] === 'false';
    const path = `${folder}/${isFlat ? '' : `${this.id}/`}chk-${id}`;
    hdfs.makeFolder(path);
    this.inProgress = 1;
    const [attempt, takes] = [this.#attempt, this.world.checkpointMs ?? this.world.random.between(30, 200)];
    clock.after(takes, () => {
      if (attempt !== this.#attempt) return report(false);
      this.inProgress = 0;
      const isFailed = !this.isWhole || this.stopping || hdfs.isFull(path);
      report(!isFailed);
      if (isFailed) return hdfs.erase(path);
      const last = this.latest?.path ?? this.#claimed;
      const isIncremental = this.settings['execution.checkpointing.incremental'] === 'true';
      const files = snapshots.writeCheckpoint(
        path,
        this.program.uid,
        isIncremental && snapshots.sharedFilesOf(last ?? path),
      );
      // Flink deletes in the background, and may not get to it.
      const forgets = this.request.claims && this.world.random.chance(0.3);
      if (last) snapshots.discard(last, forgets ? snapshots.sharedFilesOf(last) : files);
      [this.#claimed, this.failing, this.failedInARow] = [undefined, undefined, 0];
      this.latest = { id, path, at: clock.now() };
      this.checkpointedAt ??= clock.now();
      this.lastCheckpointedAt = clock.now();
      return promises.snapshotted(this, path);
    });
  }

  /** Takes a savepoint, and tells `report` how that went. `world.savepoints` decides whether it works. */
  savepoint({ folder, format }, stops, report) {
    const { hdfs, promises, random, clock, trace } = this.world;
    const failed = (cause) => report({ is: 'failed', trace: traceOf('CheckpointException: Savepoint failed', cause) });
    if (!this.isSteady || this.isBatch) return failed('CheckpointException: Not all required tasks are running.');
    if (stops && this.stopping) return failed('IllegalStateException: The job is being stopped already.');
    if (format === 'canonical' && this.backend === BACKENDS.forst) {
      const cause = 'UnsupportedOperationException: ForSt does not support canonical savepoints.';
      this.fail(cause);
      return failed(cause);
    }
    const { takes: usual = random.between(50, 300), fault, restarts } = this.world.savepoints;
    const takes = this.hungAt === undefined ? usual : CHECKPOINT_TIMEOUT;
    const attempt = this.#attempt;
    this.stopping ||= stops;
    return clock.after(takes, () => {
      if (attempt !== this.#attempt || !this.isWhole) return failed('CheckpointException: The tasks have ended.');
      if (stops) this.stopping = false;
      if (fault) trace.count(`savepoint ${fault}`);
      if (fault === 'unwritable' && stops && restarts) this.fail('FlinkRuntimeException: Stop-with-savepoint failed.');
      if (fault === 'unwritable') return failed('AccessControlException: Permission denied');
      if (hdfs.isFull(folder, 5)) return failed('NSQuotaExceededException: The NameSpace quota is exceeded');
      const path = `${folder}/savepoint-${this.id.slice(0, 6)}-${random.hex(16).slice(4)}`;
      // Savepoints and checkpoints share their ids, which may have gaps.
      do this.#numbered += 1;
      while (this.#numbered & 0x80);
      this.world.snapshots.writeSavepoint(path, this.program.uid, this.#numbered);
      if (!stops) return report({ is: 'written', path });
      Object.assign(this, { stoppedWith: path, stoppedAt: clock.now() });
      promises.snapshotted(this, path);
      if (fault === 'written, but the stop fails') {
        const cause = `StopWithSavepointStoppingException: A savepoint has been created at: ${path}, but the corresponding job ${this.id} failed during stopping.`;
        this.abort(cause);
        return failed(cause);
      }
      if (this.program.hangs === 'close') {
        this.#attempt += 1;
        this.workers.clear();
        return Object.assign(this, { hungAt: clock.now(), stopping: true });
      }
      this.#end('FINISHED');
      return report({ is: 'written', path });
    });
  }

  /** Tasks that the JobManager cannot reach go on until they notice. */
  halt() {
    this.haltedAt = this.world.clock.now();
    this.#attempt += 1;
    Object.assign(this, {
      phase: 'waiting',
      taskManagers: undefined,
      inProgress: 0,
      stopping: false,
      hungAt: undefined,
    });
    for (const worker of this.workers) if (this.manager.reaches(worker)) this.workers.delete(worker);
    for (const worker of this.manager.isListening ? this.workers : [])
      if (!this.unreached.has(worker)) this.unreached.set(worker, this.haltedAt);
  }

  /** `lost` is the TaskManager whose loss it is. */
  fail(trace, lost) {
    if (this.state !== 'RUNNING') return;
    const restarts = this.settings['restart-strategy.type'] ?? (this.intervalMs ? 'exponential-delay' : 'none');
    if (lost && trace.includes('eartbeat')) this.silent.set(lost, this.world.clock.now());
    // A job that has written the savepoint of its stop is not restarted.
    if (restarts === 'none' || this.stoppedWith) {
      this.abort(trace);
      return;
    }
    this.failures = [{ at: this.world.clock.now(), trace }, ...this.failures.slice(0, 15)];
    this.restarts += 1;
    this.failedAt = this.world.clock.now();
    this.causes.push(trace);
    this.world.trace.note('flink', `${this.id} restarts: ${trace}`);
    this.halt();
    this.state = 'RESTARTING';
    this.#after(Math.min(SECOND * 1.5 ** (this.failures.length - 1), 60 * SECOND), () => {
      this.state = 'RUNNING';
      this.manager.assignSlots();
    });
  }

  /** A failure that Flink does not recover from. */
  abort(trace) {
    if (isTerminal(this)) return undefined;
    this.failures = [{ at: this.world.clock.now(), trace }, ...this.failures];
    this.failedAt = this.world.clock.now();
    this.#end('FAILED');
    return trace;
  }

  cancel() {
    if (isTerminal(this) || this.state === 'CANCELLING') return;
    const isHeard = (this.taskManagers ?? []).every((each) => !each.isAlive || this.manager.reaches(each));
    const told = (this.taskManagers ?? []).filter((each) => this.manager.reaches(each));
    const crashes = this.program.collects && this.phase === 'restoring' ? this.taskManagers : [];
    for (const taskManager of crashes) this.world.yarn.exit(taskManager);
    this.#attempt += 1;
    this.state = 'CANCELLING';
    this.cancelledAt = this.world.clock.now();
    if (this.isInitialising) return;
    this.#after(isHeard ? this.world.random.between(20, 200) : this.manager.heartbeatMs, () => {
      // A task that has been told stops, even if its node is cut off meanwhile.
      for (const taskManager of told) this.workers.delete(taskManager);
      this.#end('CANCELED');
    });
  }

  #end(state) {
    this.halt();
    Object.assign(this, { state, endedAt: this.world.clock.now() });
    const cause = state === 'FAILED' ? this.failures[0].trace.split('\n').at(-2) : undefined;
    this.world.trace.note('flink', `${this.id} is ${state} ${cause ?? ''}`);
    const last = this.latest?.path ?? this.#claimed;
    if (last && (state === 'FINISHED' || !this.retains)) {
      this.world.snapshots.discard(last);
      if (state !== 'FINISHED') this.world.promises.discarded(this);
      this.latest = undefined;
    }
    this.manager.ended(this);
  }

  loseManager(isCrash) {
    this.halt();
    if (isCrash) this.crashes += 1;
    Object.assign(this, { endedWithItsManager: true, failedAt: this.world.clock.now() });
  }

  /** With high availability, the next JobManager takes the job up at its latest checkpoint. */
  recoverOn(manager) {
    Object.assign(this, {
      manager,
      state: this.isInitialising ? 'INITIALIZING' : 'RUNNING',
      failures: [],
      endedWithItsManager: false,
    });
  }
}
