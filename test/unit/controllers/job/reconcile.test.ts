import assert from 'node:assert/strict';
import { reconcile } from '../../../../src/controllers/job/reconcile.ts';
import { settle } from '../../../../src/controllers/loop/settle.ts';
import { CHECKPOINT, FRESH, given, RUN, running, withFacts, withRun } from './worlds.ts';

describe('what Flink has said of a run', () => {
  const young = given(running, withRun({ checkpointed: undefined, stable: undefined }));
  const checkpoints = { latest: { ...CHECKPOINT, at: 1 }, restoredFrom: 'hdfs://ns/elsewhere' };
  const notedWith = (run) => settle(withFacts({ details: { run, checkpoints } })(young), reconcile).world.ledger.run;

  it('is noted for that run', () => {
    assert.equal(notedWith(RUN).checkpointed, true);
  });

  it('is not noted for another, which the journal has brought in the same pass', () => {
    const { checkpointed, restored, stable } = notedWith(FRESH);
    assert.deepEqual([checkpointed, restored, stable], [undefined, undefined, undefined]);
  });
});
