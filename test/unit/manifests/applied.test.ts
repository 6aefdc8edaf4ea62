import assert from 'node:assert/strict';
import { restricted } from '../../../src/controllers/loop/reads.ts';
import { merged } from '../../../src/manifests/applied.ts';

describe('plan', () => {
  it('keeps what a patch has set, and drops what the manifest has dropped, as kubectl apply does', () => {
    const live = { restartNonce: 7, yarn: { queue: 'a' }, job: { state: 'suspended', args: ['a', 'b'] } };
    const before = { yarn: { queue: 'a' }, job: { args: ['a', 'b'] } };
    assert.deepEqual(merged(live, before, { job: { args: ['c'] } }), {
      restartNonce: 7,
      job: { state: 'suspended', args: ['c'] },
    });
  });

  it('can make only the calls that it names', async () => {
    const yarn = restricted({ info: async () => 'info', kill: async () => 'killed' }, ['info']);
    assert.equal(await yarn.info(), 'info');
    await assert.rejects(yarn.kill(), /may only read/);
  });
});
