/**
 * `soak MINUTES [FIRST-SEED]` tries new seeds for that long, and `count HISTORIES [FIRST-SEED]` so many of them.
 * `replay SEED` prints the whole trace of one.
 */
import { randomInt } from 'node:crypto';
import { MINUTE } from '../../src/runtime/clock.ts';
import { describeFailure, runEach } from './batch.ts';
import { describeByKind } from './failures.ts';
import { runHistory } from './history.ts';

const PROGRESS_EVERY = 500;

async function tryWhile(goesOn, first = randomInt(1000, 2 ** 30)) {
  function* seeds() {
    for (let taken = 0; goesOn(taken); taken += 1) yield first + taken;
  }
  const began = Date.now();
  const failures = [];
  let done = 0;
  const tally = () =>
    `${done} histories from seed ${first}, ${failures.length} failed, in ${((Date.now() - began) / MINUTE).toFixed(1)} minutes`;
  await runEach(seeds(), (result) => {
    done += 1;
    if (result.broken) {
      failures.push(result);
      console.log(`${result.seed}: ${result.broken.split('\n')[0]}`);
    }
    if (done % PROGRESS_EVERY === 0) console.log(`So far ${tally()}`);
  });
  if (failures.length > 0) console.log(`\n${describeFailure(failures[0])}\n\n${describeByKind(failures)}\n`);
  console.log(tally());
  return failures.length === 0;
}

function soak(minutes, first) {
  const deadline = Date.now() + minutes * MINUTE;
  return tryWhile(() => Date.now() < deadline, first);
}

const count = (histories, first) => tryWhile((taken) => taken < histories, first);

async function replay(seed) {
  const { trace, promises } = await runHistory(seed);
  console.log(trace.render());
  console.log(promises.broken[0] ?? 'Every promise was kept');
  return promises.broken.length === 0;
}

const [name, ...words] = process.argv.slice(2);
const command = { soak, count, replay }[name];
if (!command || words.length === 0 || words.some((word) => !/^\d+(\.\d+)?$/.test(word))) {
  console.error('Usage: make soak [MINUTES=10 | HISTORIES=number] [SEED=first], or make replay SEED=number');
  process.exitCode = 2;
} else {
  process.exitCode = (await command(...words.map(Number))) ? 0 : 1;
}
