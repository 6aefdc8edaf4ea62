import assert from 'node:assert/strict';
import { track } from '../../../src/launch/life.ts';

describe('a host that the journal calls only intended', () => {
  const host = { app: 'application_1_0001', stage: 'intended', nodes: [], graceMs: 15_000 };
  const report = { is: 'unreachable' };

  it('counts as seen once its JobManager answers, although YARN does not report it', () => {
    const stageWith = (jobManager) => track(host, { report, jobManager }, 0).stage;
    assert.equal(stageWith({ is: 'present', value: { address: 'node:8081', jobs: [] } }), 'seen');
    assert.equal(stageWith({ is: 'absent' }), 'intended');
  });
});
