import { rootCause } from '../../../src/flink/errors.ts';
import { isTerminal } from '../../../src/flink/flink.ts';
import { parseDuration, parseMemory } from '../../../src/flink/units.ts';
import { hasEnded } from '../../../src/hadoop/yarn.ts';
import { MiB } from '../../../src/runtime/bytes.ts';
import { SECOND } from '../../../src/runtime/clock.ts';
import { Refused, Unreachable } from '../../../src/runtime/problem.ts';
import { writeArchive } from './archive.ts';
import { boot } from './boot.ts';
import { classOf, preflight, submitted, warmUp } from './java.ts';
import { JobQueries } from './job-queries.ts';
import { JobModel } from './job.ts';
import { Jvm } from './jvm.ts';
import { withLease } from './lease.ts';
import { Operations } from './operations.ts';
import { programOf, runMain } from './program.ts';
import { planOf } from './vertices.ts';

/** A Flink cluster, booted from what YARN was handed. The methods of the Flink interface take effect at once. */
export class JobManagerModel extends JobQueries {
  /** Uploaded jars and the outcomes of savepoints, by id. */
  uploads = new Map();
  /** The names of the FlinkJobs whose main() or initialisation hangs here. */
  hungStarts = new Set();
  #operations = new Operations(this.world.clock);
  #requested = new Set();
  #registered = new Set();
  #isUp = true;
  #isClosing = false;

  /** An upload that its sender has given up is cut short, and leaves no jar. */
  late = { uploadJar() {} };

  constructor(world, container, settings, jar) {
    super(world, 'flink');
    const { localResources, command } = container.app.submission;
    Object.assign(this, { container, app: container.app, boots: command.includes('YarnApplicationClusterEntryPoint') });
    this.settings = settings;
    this.isMultiPart = this.settings['execution.attached'] === 'true';
    this.jvm = new Jvm(this);
    this.release = /flink-dist-(\S+)\.jar/.exec(Object.keys(localResources).join(' '))[1];
    this.heartbeatMs = this.#duration('heartbeat.timeout', '50s');
    this.slotsEach = Number(this.settings['taskmanager.numberOfTaskSlots'] ?? 1);
    this.address = container.node.listen(this);
    world.trace.note('flink', `${this.app.id} is up at ${this.address}`);
    world.yarn.register(this.app, this.address);
    if (this.app.attempts > 1) world.trace.count('a JobManager moves');
    // What high availability keeps from one attempt to the next.
    this.app.jobs ??= new Map();
    world.zooKeeper.register(this);
    // Flink 2 recovers an application's job when its main() has run again.
    if (this.boots && this.release.startsWith('2.') && this.app.attempts > 1) {
      world.clock.after(3 * SECOND, () => this.#isUp && this.#recover());
    } else this.#recover();
    if (this.boots) world.clock.after(world.random.between(20, 300), () => this.#isUp && boot(this, jar));
    world.yarn.schedule();
  }

  get isListening() {
    return this.#isUp;
  }

  get isSilent() {
    return (
      !this.container.node.reaches('operator') || (this.#isUp && (super.isSilent || this.container.isFrozen === true))
    );
  }

  get liveJobs() {
    return [...this.known.values()].filter((job) => !isTerminal(job));
  }

  #duration(key, fallback) {
    return parseDuration(this.settings[key] ?? fallback, key);
  }

  #recover() {
    for (const job of this.app.jobs.values()) {
      if (isTerminal(job) || this.known.has(job.id)) continue;
      job.recoverOn(this);
      this.known.set(job.id, job);
    }
    this.assignSlots();
  }

  /** Returns the trace of a job that cannot begin. */
  start(request, program) {
    request.record?.();
    const job = new JobModel(this, request, program);
    this.known.set(job.id, job);
    this.app.jobs.set(job.id, job);
    const trace = job.initialise();
    this.assignSlots();
    return trace;
  }

  reaches({ node, isAlive }) {
    const here = this.container.node;
    return this.#isUp && isAlive && (node === here || !(node.isCutOff || here.isCutOff));
  }

  get #wantedTaskManagers() {
    const demand = this.liveJobs.reduce((sum, { vertices }) => sum + vertices.required, 0);
    return Math.ceil(Math.max(demand, Number(this.settings['slotmanager.number-of-slots.min'] ?? 0)) / this.slotsEach);
  }

  takeContainers() {
    const { yarn, clock, random } = this.world;
    const mb = parseMemory(this.settings['taskmanager.memory.process.size'], 'memory') / MiB;
    while (this.#isUp && !this.container.node.isCutOff && this.#requested.size < this.#wantedTaskManagers) {
      const taskManager = yarn.allocate(this.app, mb);
      if (!taskManager) return;
      this.#requested.add(taskManager);
      clock.after(random.between(50, 300), () => {
        if (this.settings['env.java.opts.taskmanager']) this.#failToStart(taskManager);
        else if (taskManager.isAlive)
          withLease(this.world, taskManager, this.settings, () => this.#register(taskManager));
        else this.loseTaskManager(taskManager);
      });
    }
  }

  #register(taskManager) {
    if (this.reaches(taskManager) && this.#requested.has(taskManager)) this.#registered.add(taskManager);
    else this.loseTaskManager(taskManager);
    this.assignSlots();
  }

  #failToStart(taskManager) {
    const { yarn, clock } = this.world;
    const { id, node } = taskManager;
    const lines = [`Requested worker ${id}(${node.host}:1).`, `Worker ${id} is terminated. Diagnostics: Exit code:1.`];
    yarn.logs.set(this.container.id, lines.map((line) => `2026-01-01 00:00:00,000 INFO  a.B - ${line}\n`).join(''));
    yarn.logs.set(id, 'Error: Could not create the Java Virtual Machine.');
    clock.after(3 * SECOND, () => yarn.exit(taskManager, 'exitCode: 1'));
  }

  #freeSlots() {
    const slots = [...this.#registered].flatMap((taskManager) => Array(this.slotsEach).fill(taskManager));
    for (const used of this.liveJobs.flatMap((job) => job.taskManagers ?? [])) {
      if (slots.includes(used)) slots.splice(slots.indexOf(used), 1);
    }
    return slots;
  }

  assignSlots() {
    if (!this.#isUp) return;
    const free = () => this.#freeSlots().filter((taskManager) => this.reaches(taskManager));
    for (const job of this.liveJobs.filter(({ state }) => state === 'RUNNING')) {
      const { required, least } = job.vertices;
      if (job.vertices.wouldRescale(free().length)) {
        job.halt();
        this.#releaseIdle();
      }
      if (job.phase === 'waiting' && free().length >= least) job.deploy(free().slice(0, required));
    }
    if (this.#requested.size < this.#wantedTaskManagers) this.world.yarn.schedule();
  }

  loseTaskManager(taskManager) {
    if (!this.#isUp || !this.#requested.delete(taskManager)) return;
    this.#registered.delete(taskManager);
    this.world.yarn.release(taskManager);
    // Flink has two heartbeats with a TaskManager, and either may time out first.
    const heartbeat = this.world.random.pick(['Heartbeat', 'The heartbeat']);
    const trace =
      taskManager.diagnostics === undefined || taskManager.isAlive
        ? `TimeoutException: ${heartbeat} of TaskManager with id ${taskManager.id} timed out.`
        : `Exception: Container ${taskManager.id} marked as failed. Diagnostics: ${taskManager.diagnostics}`;
    for (const job of this.liveJobs) if (job.taskManagers?.includes(taskManager)) job.fail(trace, taskManager);
    this.assignSlots();
  }

  /** Tasks that have lost their JobManager work on for as long as the two timeouts allow. */
  #abandon(taskManager) {
    const { clock, random } = this.world;
    const longest = this.heartbeatMs + this.#duration('task.cancellation.timeout', '180s');
    const jobs = [...this.known.values()];
    clock.after(random.between(this.heartbeatMs, longest), () => {
      for (const { workers } of jobs) workers.delete(taskManager);
    });
  }

  partitioned(node) {
    const { clock, yarn } = this.world;
    if (!this.#isUp) return;
    for (const taskManager of [...this.#requested].filter((each) => !this.reaches(each))) {
      this.#abandon(taskManager);
      clock.after(this.heartbeatMs, () => this.loseTaskManager(taskManager));
    }
    const losesZooKeeper = node === this.container.node && this.app.submission.attempts.max > 1;
    if (losesZooKeeper) clock.after(this.heartbeatMs, () => yarn.halt(this.container, 'exitCode: 137'));
  }

  die() {
    this.#isUp = false;
    if (!this.isSilent) for (const tell of this.hangUps) this.world.clock.after(1, tell);
    for (const taskManager of this.#requested) this.#abandon(taskManager);
    for (const job of this.liveJobs) job.loseManager(!this.#isClosing && !hasEnded(this.app.report));
  }

  #releaseIdle() {
    this.world.clock.after(5 * SECOND, () => {
      const isIdle = (each) => this.#freeSlots().filter((slot) => slot === each).length === this.slotsEach;
      for (const each of this.#registered) {
        if (this.#requested.size > this.#wantedTaskManagers && isIdle(each)) this.loseTaskManager(each);
      }
    });
  }

  ended(job) {
    writeArchive(this, job);
    this.world.clock.after(0, () => this.assignSlots());
    this.#releaseIdle();
    if (this.boots && !job.program.isWarmUp && this.settings['execution.shutdown-on-application-finish'] !== 'false') {
      this.#close({ FINISHED: 'SUCCEEDED', CANCELED: 'KILLED', FAILED: 'FAILED' }[job.state]);
    }
  }

  /** Flink first waits until the outcome of each operation has been read. */
  #close(finalStatus) {
    const { clock, yarn, hdfs } = this.world;
    const step = () => {
      if (!this.#isUp) return;
      if (this.#operations.hasUnread) {
        clock.after(SECOND, step);
        return;
      }
      this.die();
      if (this.container.node.isCutOff) {
        // It could not tell YARN how it ended, so its node reports only that its container has exited.
        yarn.release(this.container);
        return;
      }
      // Only the end of its application tells that a multi-part program has no further job.
      const last = this.isMultiPart && !hasEnded(this.app.report) && [...this.known.values()].at(-1);
      if (last?.state === 'FINISHED') this.world.promises.finished(last);
      yarn.end(this.app, 'FINISHED', finalStatus);
      hdfs.erase(this.app.submission.environment._FLINK_YARN_FILES);
      this.world.zooKeeper.cleanUp(this);
    };
    if (!this.#isClosing) clock.after(50, step);
    this.#isClosing = true;
  }

  shutDown() {
    this.#close('SUCCEEDED');
  }

  foreignThreads() {
    return this.jvm.threads;
  }

  configuration() {
    return this.settings;
  }

  version() {
    return this.release;
  }

  memory() {
    return this.jvm.measure([...this.#registered]);
  }

  overview() {
    const { size } = this.#registered;
    return { taskManagers: size, slots: size * this.slotsEach, freeSlots: this.#freeSlots().length };
  }

  /** Like Flink 1, it ends when main() fails after starting a job. */
  mainFailure() {}

  require(id, sizes) {
    this.known.get(id)?.vertices.require(sizes);
    this.assignSlots();
    this.#releaseIdle();
  }

  triggerCheckpoint(id) {
    const trigger = this.world.random.hex(32);
    const report = this.#operations.begin(`${id} ${trigger}`);
    const ended = (hasCompleted) =>
      report(hasCompleted ? { is: 'written' } : { is: 'failed', trace: 'It was declined.' });
    if (this.known.has(id)) this.known.get(id).checkpoint(ended);
    else ended(false);
    return trigger;
  }

  isCheckpointing(id, trigger) {
    return this.#operations.read(`${id} ${trigger}`)?.is === 'pending';
  }

  checkpointFailure(id, trigger) {
    return (this.#operations.read(`${id} ${trigger}`) ?? { trace: 'Flink does not know the request.' }).trace;
  }

  #trigger(id, request, stops) {
    const report = this.#operations.begin(`${id} ${request.trigger}`);
    if (!report) return;
    if (this.known.has(id)) this.known.get(id).savepoint(request, stops, report);
    else report({ is: 'failed', trace: `FlinkJobNotFoundException: Could not find Flink job (${id})` });
  }

  triggerSavepoint(id, request) {
    this.world.trace.count('savepoint requested');
    this.#trigger(id, request, false);
  }

  stop(id, request) {
    this.#trigger(id, request, true);
  }

  savepoint(id, trigger) {
    return this.#operations.read(`${id} ${trigger}`);
  }

  warmUp() {
    const { clock, random } = this.world;
    const trigger = random.hex(32);
    const report = this.#operations.begin(trigger);
    clock.after(2 * SECOND, () => {
      this.warmedAt ??= clock.now();
      report({ is: 'failed' });
    });
    return trigger;
  }

  isWarming(trigger) {
    return this.#operations.read(trigger)?.is === 'pending';
  }

  cancel(id) {
    this.known.get(id)?.cancel();
  }

  jars() {
    if (this.boots) throw new Refused('JarUploadDisabled', 'The JobManager takes no jars');
    return [...this.uploads].map(([id, { name }]) => ({ id, name }));
  }

  uploadJar(given, text) {
    this.jars();
    const name = `${given.replace(/\.jar$/i, '').replace(/[^\w.-]/g, '_')}.jar`;
    const id = `${this.world.random.hex(8)}_${name}`;
    this.uploads.set(id, { name, text, at: this.world.clock.now() });
    return id;
  }

  deleteJar(id) {
    this.uploads.delete(id);
  }

  #neverAnswer({ name }) {
    this.hungStarts.add(name);
    throw new Unreachable('JobManagerUnreachable', 'The JobManager did not answer');
  }

  #load(jar, args, { settings }, verb) {
    if (!this.uploads.has(jar)) throw new Unreachable('JobManagerUnreachable', 'The JobManager no longer has the jar');
    const program = this.jvm.execute(programOf(this.uploads.get(jar).text, args, settings), verb);
    if (!program) throw new Unreachable('JobManagerUnreachable', 'The JobManager closed the connection');
    runMain(program);
    if (program.hangs === 'main') this.#neverAnswer(program);
    return program;
  }

  plan(jar, request) {
    if (classOf(request) === 'Znodes') return this.world.zooKeeper.remove(this, request.args.slice(1));
    const load = (args) => this.#load(jar, args, request, 'plan');
    return planOf(
      classOf(request) === 'Preflight' ? preflight(this, request, load) : load(request.args),
      request.parallelism,
    );
  }

  run(jar, call) {
    if (classOf(call) === 'WarmUp') return warmUp(this, call);
    const request = submitted(this.world, call);
    this.world.sentSnapshots.add(request.restoreFrom);
    const program = this.#load(jar, request.args, request, 'run');
    if (this.app.jobs.has(request.id)) return 'duplicate';
    const trace = this.start(request, program);
    if (trace) throw new Refused('JobRejected', `Flink cannot start the job: ${rootCause(trace)}`);
    if (program.hangs === 'init') this.#neverAnswer(program);
    if (program.collects) runMain({ throws: 'Job client must be a CoordinationRequestGateway.' });
    return 'started';
  }
}
