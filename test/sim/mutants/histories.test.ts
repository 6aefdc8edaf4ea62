import assert from 'node:assert/strict';
import { findCatch, judge, textOf } from './histories.ts';

function failingOn(...seeds) {
  const tried = [];
  async function run(seed) {
    tried.push(seed);
    return { seed, broken: seeds.includes(seed) ? 'Never two' : undefined };
  }
  return { tried, run };
}

describe('the search for a history that catches a guard', () => {
  for (const [title, { fails, failsAnyway = [], likely }, found, tried] of [
    ['runs only the recorded seed while that catches', { fails: [2, 3], likely: 3 }, 3, [3]],
    ['goes through the fixed seeds once that no longer does', { fails: [4], likely: 2 }, 4, [2, 1, 3, 4]],
    ['passes over a seed that also fails with the guard', { fails: [1, 2], failsAnyway: [1] }, 2, [1, 2]],
    ['gives up after the fixed seeds', { fails: [5] }, undefined, [1, 2, 3, 4]],
  ]) {
    it(title, async () => {
      const mutant = failingOn(...fails);
      const result = await findCatch({ mutant, intact: failingOn(...failsAnyway) }, 4, likely);
      assert.deepEqual([result?.seed, mutant.tried], [found, tried]);
    });
  }
});

describe('the count of guards that histories catch', () => {
  const guards = ['a', 'b', 'c'].map((guard) => ({ guard }));

  it('may be half, and as recorded', () => {
    assert.deepEqual(judge({ caught: 2, seeds: { a: 1, b: 1 } }, guards), { count: 2, complaint: undefined });
  });

  it('must be half, of the guards that are listed', () => {
    assert.match(judge({ caught: 1, seeds: { a: 1, gone: 1 } }, guards).complaint, /catch 2, because that is half/);
  });

  it('must not fall', () => {
    assert.match(judge({ caught: 3, seeds: { a: 1, b: 1, c: undefined } }, guards).complaint, /catch 3, .*records/);
  });

  it('is raised by recording, and never lowered', () => {
    const recorded = (caught) => JSON.parse(textOf({ caught, seeds: { a: 7, b: 8, gone: 1 } }, guards));
    assert.deepEqual(recorded(1), { caught: 2, seeds: { a: 7, b: 8 } });
    assert.equal(recorded(3).caught, 3);
  });
});
