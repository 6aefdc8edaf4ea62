import assert from 'node:assert/strict';
import { search } from './search.ts';

/** `breaks` has, by seed, the names of the guards that must all be gone for its history to break. */
async function searched(breaks, { texts = {}, most = Number.POSITIVE_INFINITY } = {}) {
  const simulatorWithout = (guards) => ({
    run: async (seed) => ({
      broken: breaks[seed]?.every((name) => guards.some(({ guard }) => guard === name)) && 'Never two',
    }),
    stop() {},
  });
  const wanted = new Set(
    ['a', 'b', 'c', 'd', 'e'].map((guard) => ({ guard, edits: [['file', texts[guard] ?? guard, '-']] })),
  );
  const found = [];
  const onCatch = ({ guard }, seed) => found.push(`${guard}${seed}`) < most;
  const bench = { start: async (guards) => simulatorWithout(guards), intact: simulatorWithout([]) };
  await search(bench, { seeds: [1, 2, 3, 4], wanted, onCatch, read: () => 'abcde' });
  return found;
}

describe('the search for histories that catch guards', () => {
  for (const [title, breaks, options, found] of [
    ['finds the first seed of each guard', { 1: ['e'], 2: ['e'], 4: ['b'] }, {}, ['e1', 'b4']],
    ['passes over a seed that also fails with every guard', { 1: [], 2: ['a'] }, {}, ['a2']],
    ['passes over a seed that fails only without two', { 1: ['a', 'e'], 2: ['c'] }, {}, ['c2']],
    [
      'tries a guard once the one in the same text is caught',
      { 1: ['b'], 2: ['a'], 3: ['b'] },
      { texts: { b: 'a' } },
      ['a2', 'b3'],
    ],
    ['ends when it has found enough', { 1: ['a'], 2: ['b'] }, { most: 1 }, ['a1']],
  ]) {
    it(title, async () => assert.deepEqual(await searched(breaks, options), found));
  }
});
