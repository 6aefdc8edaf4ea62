import { parseMemory } from '../../../src/flink/units.ts';
import { MiB } from '../../../src/runtime/bytes.ts';

/** The metaspace that Flink's own classes take. */
const BASE_MB = 64;
const HEAP = { used: 150 * MiB, max: 1024 * MiB };
/** A main() that fills the heap does not always kill its JVM. After so many kills, the error comes back to the caller. */
const MOST_KILLS = 3;

/** What users' code does to the JVMs of one Flink cluster. */
export class Jvm {
  /** The names of those that a main() has left behind. */
  threads = [];
  #leakedMb = 0;
  /** By TaskManager. */
  #leakedOn = new Map();
  #hasMetrics = false;

  constructor(manager) {
    this.manager = manager;
  }

  get hasLeaked() {
    return this.#leakedMb > 0;
  }

  #metaspace(process, leakedMb = 0) {
    const key = `${process}.memory.jvm-metaspace.size`;
    return { used: (BASE_MB + leakedMb) * MiB, max: parseMemory(this.manager.settings[key] ?? '256m', key) };
  }

  #isFull(process, leakedMb) {
    const { used, max } = this.#metaspace(process, leakedMb);
    return used > max;
  }

  /** The first request only makes Flink fetch its metrics. */
  measure(taskManagers) {
    const hadMetrics = this.#hasMetrics;
    this.#hasMetrics = true;
    if (!hadMetrics) return undefined;
    return {
      heap: HEAP,
      metaspace: this.#metaspace('jobmanager', this.#leakedMb),
      taskManagers: taskManagers.map((each) => this.#metaspace('taskmanager', this.#leakedOn.get(each))),
    };
  }

  /** Runs main() for a `plan`, a `run` or a `boot`. Gives the program as it behaved this time, or nothing if the JVM died. */
  execute(program, verb) {
    const { world } = this.manager;
    const past = world.mains.get(program.label) ?? { runs: 0, kills: 0, hasThrown: false, failedStarts: [] };
    world.mains.set(program.label, past);
    past.runs += 1;
    const outcome = this.#outcome(program, verb, past);
    past.hasThrown ||= outcome?.throws !== undefined;
    if (verb === 'plan') world.promises.harm.tried(program, outcome !== undefined && !outcome.throws);
    else past.startedAt = world.clock.now();
    if (verb === 'run' && outcome?.throws) past.failedStarts.push(world.clock.now());
    return outcome;
  }

  #outcome(program, verb, past) {
    const { clock, trace } = this.manager.world;
    const call = { program, verb, at: clock.now() };
    this.#leakedMb += program.leaksMb;
    if (program.leaksMb > 0 && this.#isFull('jobmanager', this.#leakedMb)) {
      past.kills += 1;
      return this.#die(call, 'java.lang.OutOfMemoryError: Metaspace');
    }
    if (past.runs === program.throwsOn) {
      trace.count('a main() fails once');
      return { ...program, throws: 'The schema registry timed out' };
    }
    if (program.killsAfter === undefined) return program;
    if (past.kills >= MOST_KILLS && verb === 'run') return { ...program, throws: 'Java heap space' };
    past.kills += 1;
    const kill = () => this.#die(call, 'java.lang.OutOfMemoryError: Java heap space');
    if (program.killsAfter === 0) return kill();
    this.threads = [...this.threads, `Thread-${this.threads.length}`];
    clock.after(program.killsAfter, kill);
    return program;
  }

  #die(call, error) {
    const { program } = call;
    const { world, container, app, isListening } = this.manager;
    if (!isListening) return undefined;
    world.trace.count('a main() kills its JobManager');
    world.trace.note('flink', `the main() of ${program.name} #${program.label} kills ${app.id}: ${error}`);
    app.outOfMemoryAt = world.clock.now();
    world.promises.harm.killed(this.manager, call);
    const entry = '2026-01-01 00:00:00,000 ERROR org.apache.flink.util.FatalExitExceptionHandler [] - FATAL: Stopping.';
    world.yarn.logs.set(container.id, `${entry}\n${error}\n\tat jobs.Counter.main(Counter.java:1)\n`);
    world.yarn.exit(container, 'exitCode: 239');
    return undefined;
  }

  /** A TaskManager loads a job's classes once, however often the job restarts there. */
  deployed(job) {
    if (job.program.leaksMb === 0) return;
    const { clock, yarn } = job.world;
    job.loadedOn ??= new Set();
    for (const taskManager of job.taskManagers) {
      if (job.loadedOn.has(taskManager)) continue;
      job.loadedOn.add(taskManager);
      const leakedMb = (this.#leakedOn.get(taskManager) ?? 0) + job.program.leaksMb;
      this.#leakedOn.set(taskManager, leakedMb);
      if (this.#isFull('taskmanager', leakedMb)) clock.after(0, () => yarn.exit(taskManager, 'exitCode: 1'));
    }
  }
}
