import assert from 'node:assert/strict';
import fc from 'fast-check';
import { namesIn, uuidIn } from '../../../src/snapshots/references.ts';

describe("the names in a snapshot's metadata", () => {
  const [file, other, job] = [
    '0a1b2c3d-0000-4000-8000-00000000000f',
    '0a1b2c3d-0000-4000-8000-000000000010',
    'ab'.repeat(16),
  ];

  const header = Buffer.from('4960672d00000004', 'hex');

  it('are found among any bytes, wherever the chunks end', () =>
    fc.assert(
      fc.asyncProperty(
        fc.uint8Array(),
        fc.uint8Array(),
        fc.integer({ min: 1, max: 90 }),
        async (before, after, size) => {
          const whole = Buffer.concat([
            header,
            before,
            Buffer.from(`hdfs://ns/checkpoints/${job}/shared/${file}`),
            after,
          ]);
          const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, n) =>
            whole.subarray(n * size, (n + 1) * size),
          );
          assert.deepEqual(new Set(await namesIn(chunks, new Set([file, other, job]))), new Set([file, job]));
        },
      ),
      { seed: 1 },
    ));

  it("are taken from a file's own name, and not from its folders", () => {
    assert.deepEqual([`a/${other}/db/${file}`, `a/${other}/000012.sst`].map(uuidIn), [file, undefined]);
  });
});
