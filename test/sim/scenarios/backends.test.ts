import assert from 'node:assert/strict';
import { MINUTE } from '../../../src/runtime/clock.ts';
import { apply, get, isThere, untilReason } from '../savepoints.ts';
import { scenario } from '../stage.ts';

describe('the changelog state backend, which cannot restore without claiming', () => {
  const CHANGELOG = { flinkConfiguration: { 'state.changelog.enabled': 'true' } };

  async function assertRefused(stage) {
    await stage.wait(MINUTE);
    assert.equal(stage.ready().reason, 'InvalidConfiguration');
    assert.match((await stage.untilStalled()).message, /state\.changelog\.enabled/);
  }

  scenario('is refused before anything starts', async (stage) => {
    stage.edit(CHANGELOG);
    await assertRefused(stage);
    assert.equal(stage.yarn.history.length, 0);
  });

  scenario('is refused before the old run stops', async (stage) => {
    const run = await stage.deploy();
    stage.edit(CHANGELOG);
    await assertRefused(stage);
    stage.assertUntouched(run);
  });

  scenario('is allowed for a job that restores nothing', async (stage) => {
    await stage.deploy({ ...CHANGELOG, job: { upgradeMode: 'stateless' } });
    const run = await stage.deploy();
    assert.deepEqual([stage.runs().length, run.request.restoreFrom, run.isProcessing], [2, undefined, true]);
  });
});

describe('a job on ForSt, which has no canonical savepoints', () => {
  const FORST = { flinkConfiguration: { 'state.backend.type': 'forst' } };

  scenario('takes a default FlinkSavepoint without a restart', async (stage) => {
    const run = await stage.deploy({ ...FORST, flinkVersion: '2.3' });
    apply(stage);
    await stage.wait(MINUTE);
    stage.assertUntouched(run);
    await untilReason(stage, 'Completed');
    assert.ok(isThere(stage, get(stage).status.path));
  });

  for (const [why, spec, edit] of [
    ['for another distribution', {}, { flinkVersion: 'patched' }],
    ['though the spec asks for canonical', { savepoints: { formatType: 'canonical' } }, { restartNonce: 1 }],
  ]) {
    scenario(`stops with a native savepoint ${why}`, async (stage) => {
      const distributions = ['2.3', 'patched'].map((name) => ({ name, path: 'hdfs:///flink/2.3.0' }));
      stage.user.cluster({ distributions });
      const run = await stage.deploy({ ...FORST, ...spec });
      stage.edit(edit);
      await stage.wait(MINUTE);
      assert.deepEqual([run.restarts, run.state], [0, 'FINISHED']);
      assert.equal((await stage.successorOf(run)).request.restoreFrom, run.stoppedWith);
    });
  }
});
