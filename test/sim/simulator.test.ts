import assert from 'node:assert/strict';
import { bundle } from './bundle.ts';
import { Simulator } from './simulator.ts';

const exitAt = (text) => [['runtime/ids.ts', text, `process.exit(1); ${text}`]];

describe('a simulator', function () {
  this.timeout(120_000);

  it('reports each history that kills its process, and goes on', async () => {
    const simulator = new Simulator(await bundle('crashing', ['worker.ts'], exitAt('if (a === b) return true;')));
    const results = await Promise.all([simulator.run(1), simulator.run(2)]);
    assert.deepEqual(
      results.map(({ seed, broken }) => `${seed} ${broken}`),
      ['1 No bug: the history crashes', '2 No bug: the history crashes'],
    );
  });

  it('blames no history for a program that does not start', async () => {
    const simulator = new Simulator(await bundle('stillborn', ['worker.ts'], exitAt('export const randomIds')));
    await assert.rejects(simulator.run(1), /does not start/);
  });
});
