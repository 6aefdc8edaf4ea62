import assert from 'node:assert/strict';
import { claims, kindOfStart, refusalOfChangelog } from '../../../../src/controllers/job/claim.ts';

describe('a job with the changelog and claimState', () => {
  const ledger = {
    past: [{ id: 'a', checkpointsIn: 'hdfs://ns/chk/a', stopsIn: 'hdfs://ns/sp/a' }],
    otherState: ['hdfs://ns/chk/b'],
  };

  for (const [what, kind, path, isOwn] of [
    ['its own checkpoint', 'checkpoint', 'hdfs://ns/chk/a/chk-3', true],
    ['the savepoint of its own stop', 'savepoint', 'hdfs://ns/sp/a/t/savepoint-1', false],
    ["its namesake's checkpoint", 'checkpoint', 'hdfs://ns/chk/b/chk-3', true],
    ['that of a stop by hand', 'savepoint', 'hdfs://ns/theirs/savepoint-1', false],
    ["an adopted job's checkpoint", 'checkpoint', 'hdfs://ns/theirs/c/chk-3', false],
  ])
    it(`${isOwn ? 'claims' : 'neither claims nor tries to restore'} ${what}`, () => {
      assert.equal(claims(ledger, { claims: true }, { kind, path }), isOwn);
      const policy = { upgradeMode: 'last-state', claims: true };
      const refusal = refusalOfChangelog('state.changelog.enabled', policy, kindOfStart(ledger, { kind, path }));
      assert.equal(/Turn it on in a later edit/.test(refusal?.message), !isOwn);
    });
});
