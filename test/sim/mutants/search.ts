/** Looks for histories that catch guards. `start(guards)` gives a simulator from which those guards are removed. */
import { readFileSync } from 'node:fs';
import { without } from '../bundle.ts';

/** As many of the guards as can be removed together. Two may be in the same text. */
function combinable(guards, read) {
  let sources = new Map();
  return guards.filter(({ edits }) => {
    const edited = new Map(sources);
    for (const edit of edits) {
      const [file, text] = edit;
      const source = edited.get(file) ?? read(file);
      if (source.split(text).length !== 2) return false;
      edited.set(file, without(source, edit));
    }
    sources = edited;
    return true;
  });
}

async function runOnce(start, guards, seed) {
  const simulator = await start(guards);
  return simulator.run(seed).finally(() => simulator.stop());
}

/** How the history breaks without the guard. Nothing if it does not, or if it breaks with every guard in place too. */
export async function catches({ start, intact }, guard, seed) {
  const { broken } = await runOnce(start, [guard], seed);
  return broken && !(await intact.run(seed)).broken ? broken : undefined;
}

/** Halves the guards, without all of which the history breaks, until one is left. */
async function suspectAmong(start, guards, seed) {
  if (guards.length === 1) return guards[0];
  const half = guards.slice(0, guards.length / 2);
  const { broken } = await runOnce(start, half, seed);
  return suspectAmong(start, broken ? half : guards.slice(half.length), seed);
}

/**
 * Most histories notice no guard, so each seed is run once with all the wanted guards removed. `onCatch` says whether the
 * search is to go on. Searches that share `seeds` and `wanted`, a Set from which caught guards are taken, share the work.
 */
export async function search(bench, { seeds, wanted, onCatch, read = (file) => readFileSync(`src/${file}`, 'utf8') }) {
  let [removed, simulator] = [[], undefined];
  for (const seed of seeds) {
    if (wanted.size === 0) break;
    if (!simulator || removed.some((guard) => !wanted.has(guard))) {
      simulator?.stop();
      removed = combinable([...wanted], read);
      simulator = await bench.start(removed);
    }
    if (!(await simulator.run(seed)).broken) continue;
    const guard = await suspectAmong(bench.start, removed, seed);
    const broken = wanted.has(guard) && (await catches(bench, guard, seed));
    if (broken && wanted.delete(guard) && !onCatch(guard, seed, broken)) wanted.clear();
  }
  simulator?.stop();
}
