import { fork } from 'node:child_process';
import { once } from 'node:events';
import PQueue from 'p-queue';
import { MINUTE } from '../../src/runtime/clock.ts';

/** Every core has a simulator, so helper threads gain nothing. The code is large and has no hot loop to inline. */
const V8_OPTIONS = [
  '--min-semi-space-size=64',
  '--max-semi-space-size=64',
  '--initial-old-space-size=1024',
  '--no-turbo-inlining',
  '--single-threaded-gc',
  '--use-largepages=silent',
];

/** A history takes less than a second, unless the operator loops without letting time pass. */
const PATIENCE = 3 * MINUTE;

/** A process that runs histories one after the other. Its `program` is a bundle of worker.ts. */
export class Simulator {
  #turns = new PQueue({ concurrency: 1 });
  #process;

  constructor(program) {
    this.program = program;
  }

  /** A history that kills the process, or never ends, is `broken` too. The next one then gets a new process. */
  run(seed) {
    return this.#turns.add(async () => {
      const worker = (this.#process ??= await this.#start());
      const timer = setTimeout(() => worker.kill('SIGKILL'), PATIENCE);
      worker.send(seed);
      const result = await nextMessageOf(worker);
      clearTimeout(timer);
      if (result) return result;
      this.#process = undefined;
      return { seed, counts: {}, trace: '', broken: `No bug: the history ${worker.killed ? 'never ends' : 'crashes'}` };
    });
  }

  stop() {
    this.#process?.disconnect();
    this.#process = undefined;
  }

  async #start() {
    const worker = fork(this.program, { execArgv: V8_OPTIONS });
    if (!(await nextMessageOf(worker))) throw new Error(`${this.program} does not start`);
    return worker;
  }
}

/** Nothing if the process ends first. */
async function nextMessageOf(worker) {
  const interest = new AbortController();
  const next = (event) => once(worker, event, { signal: interest.signal });
  const [message] = await Promise.race([next('message'), next('exit').then(() => [])]);
  interest.abort();
  return message;
}
