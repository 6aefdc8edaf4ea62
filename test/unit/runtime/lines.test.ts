import assert from 'node:assert/strict';
import fc from 'fast-check';
import { blocksOf, LONGEST_LINE } from '../../../src/runtime/lines.ts';

async function blocksIn(text, step) {
  const [bytes, blocks] = [Buffer.from(text), []];
  const chunks = Array.from({ length: Math.ceil(bytes.length / step) }, (_, n) =>
    bytes.subarray(n * step, (n + 1) * step),
  );
  for await (const block of blocksOf(chunks)) blocks.push(block);
  return blocks;
}

describe('text in blocks', () => {
  it('is the same text in whole lines, wherever the chunks end', () =>
    fc.assert(
      fc.asyncProperty(
        fc.stringMatching(/^[a€\n]{1,20}$/),
        fc.integer({ min: 1000, max: 70_000 }),
        async (piece, step) => {
          const blocks = await blocksIn(piece.repeat(20_000), step);
          assert.equal(blocks.join(''), piece.repeat(20_000));
          assert.ok(blocks.slice(0, -1).every((block) => block.endsWith('\n')));
        },
      ),
      { seed: 1, numRuns: 30 },
    ));

  it('loses the end of a line that is too long, and nothing else', async () => {
    const blocks = await blocksIn(`a\n${'x'.repeat(3 * LONGEST_LINE)}\nb`, 65_536);
    assert.equal(blocks.join(''), `a\n${'x'.repeat(LONGEST_LINE)}…\nb`);
  });
});
