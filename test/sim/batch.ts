/** Runs histories on every core. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { build } from 'esbuild';

/** tsx names every closure as it is made, which doubles the time that a history takes. */
async function bundleWorker() {
  const outfile = '.sandbox/simulation/worker.mjs';
  await build({ entryPoints: ['test/sim/worker.ts'], outfile, bundle: true, packages: 'external', format: 'esm' });
  return outfile;
}

export const describeFailure = ({ seed, broken, trace }) =>
  `${trace}\n\nSeed ${seed} breaks a promise. ${broken}\nFor its whole trace: make replay SEED=${seed}`;

/** Takes seeds from the iterator until it ends, and gives each history's result: at once to `onResult`, and all at the end. */
export async function runBatch(seeds, onResult = () => {}) {
  const program = await bundleWorker();
  const results = [];
  async function work() {
    const worker = fork(program, { execArgv: ['--max-semi-space-size=64'] });
    const exited = once(worker, 'exit');
    for (const seed of seeds) {
      worker.send(seed);
      const [result] = await Promise.race([once(worker, 'message'), exited]);
      if (result?.seed !== seed) throw new Error(`The simulation crashed on seed ${seed}`);
      results.push(result);
      onResult(result);
    }
    worker.disconnect();
  }
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  return results.sort((a, b) => a.seed - b.seed);
}
