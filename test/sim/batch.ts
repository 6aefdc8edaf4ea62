/** Runs histories on every core. */
import { availableParallelism } from 'node:os';
import { bundle } from './bundle.ts';
import { Simulator } from './simulator.ts';

export const describeFailure = ({ seed, broken, trace }) =>
  `${trace}\n\nSeed ${seed} breaks a promise. ${broken}\nFor its whole trace: make replay SEED=${seed}`;

/** Takes seeds from the iterator until it ends, and gives each history's result to `onResult`. */
export async function runEach(seeds, onResult) {
  const program = await bundle('worker', ['worker.ts']);
  async function work() {
    const simulator = new Simulator(program);
    for (const seed of seeds) onResult(await simulator.run(seed));
    simulator.stop();
  }
  await Promise.all(Array.from({ length: availableParallelism() }, work));
}

/** The results of all the iterator's seeds, in order. */
export async function runBatch(seeds) {
  const results = [];
  await runEach(seeds, (result) => results.push(result));
  return results.sort((a, b) => a.seed - b.seed);
}
