/** Runs histories on every core. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { build } from 'esbuild';

/**
 * tsx names every closure as it is made, which doubles the time that a history takes. And on Node 20 each object that
 * `{ ...old, more }` makes has a hidden class of its own, which defeats every cache of whatever reads it. So spreads
 * become calls of Object.assign, which differs only for setters and a key `__proto__`.
 */
async function bundleWorker() {
  const { outputFiles } = await build({
    entryPoints: ['test/sim/worker.ts'],
    bundle: true,
    packages: 'external',
    format: 'esm',
    supported: { 'object-rest-spread': false },
    write: false,
  });
  const code = outputFiles[0].text.replace(/\b__spread(?:Values|Props)\(/g, 'Object.assign(');
  const outfile = '.sandbox/simulation/worker.mjs';
  await mkdir('.sandbox/simulation', { recursive: true });
  await writeFile(outfile, code);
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
