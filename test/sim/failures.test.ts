import assert from 'node:assert/strict';
import { describeByKind } from './failures.ts';

describe('the failures of a soak', () => {
  it('are grouped by what they say, apart from names, ids, paths and numbers', () => {
    const failures = [
      { seed: 9, broken: 'Nothing else touched: hdfs://ns/x/chk-3, which application_1_0002 needs, is removed' },
      { seed: 1, broken: 'No bug: TypeError: run is undefined\n    at decide' },
      { seed: 7, broken: `Never two: ${'ab'.repeat(16)} processes the records of b #12` },
      { seed: 8, broken: 'Nothing else touched: s3://bucket/y, which application_7_0011 needs, is removed' },
      { seed: 5, broken: `Never two: ${'0f'.repeat(16)} processes the records of a #3` },
    ];
    assert.deepEqual(describeByKind(failures).split('\n'), [
      `2 like: Never two: ${'0f'.repeat(16)} processes the records of a #3`,
      '    5 7',
      '2 like: Nothing else touched: s3://bucket/y, which application_7_0011 needs, is removed',
      '    8 9',
      '1 like: No bug: TypeError: run is undefined',
      '    1',
    ]);
  });
});
