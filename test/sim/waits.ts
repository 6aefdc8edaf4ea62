/** The waits of the first promise. Whether a second run really works is left to chance, so the risk itself is a breach. */
import { parseDuration } from '../../src/flink/units.ts';
import { SECOND } from '../../src/runtime/clock.ts';
import { hasLease } from './models/lease.ts';
import { LATEST } from './models/network.ts';
import { programOf } from './models/program.ts';

const PROMISE = 'Never two';

/** How long tasks may work on without their JobManager, less the error with which two clocks are compared. */
const timeoutsOf = ({ heartbeatMs, settings }) =>
  heartbeatMs + parseDuration(settings['task.cancellation.timeout'] ?? '180s', 'timeout') - SECOND;

export class Waits {
  /** Each request to start a job from an uploaded jar. */
  #submissions = [];

  constructor(world) {
    this.world = world;
  }

  requested(call, [subject, request], server) {
    if (call === 'flink.run') {
      const { name } = programOf(undefined, request.args, request.settings);
      this.#submissions.push({ name, id: request.id, jar: subject, server, at: this.world.clock.now() });
    }
    const run = call === 'flink.stop' && server.known.get(subject);
    if (run?.isSteady && run.program.name && this.#mayWorkOn(run))
      this.world.promises.break(PROMISE, `${run.id} is stopped while a TaskManager that it has lost may work on`);
  }

  submitted(run, previous) {
    const { promises } = this.world;
    if (previous && this.#mayWorkOn(previous))
      promises.break(PROMISE, `${run.id} starts while a TaskManager that ${previous.id} has lost may work on`);
    const rival = this.#submissions.find((each) => this.#mayStartBeside(each, run));
    if (rival) promises.break(PROMISE, `${run.id} starts while a late request may yet start ${rival.id}`);
  }

  /** Flink's timeouts have not passed since the run left a TaskManager behind, and nobody can have seen that one stop. */
  #mayWorkOn({ manager, unreached, silent }) {
    const isRecent = (at) => this.world.clock.now() < at + timeoutsOf(manager);
    const isReported = [...silent].some(([{ isAlive }, at]) => isRecent(at) && (isAlive || !hasLease(manager.app)));
    return (
      (isReported && manager.isListening) ||
      [...unreached].some(([{ isAlive, node }, at]) => isAlive && node.isCutOff && isRecent(at))
    );
  }

  /** A request may be repeated by the network, which only the same id makes harmless. */
  #mayStartBeside({ name, id, jar, server, at }, run) {
    if (name !== run.program.name || id === run.id || this.world.clock.now() > at + LATEST) return false;
    const isOpen = server.isListening && server.uploads.has(jar) && !server.app.jobs.has(id);
    return isOpen && server === run.manager;
  }
}
