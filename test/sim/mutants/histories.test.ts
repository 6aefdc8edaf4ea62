import assert from 'node:assert/strict';
import { judge, textOf } from './histories.ts';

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
