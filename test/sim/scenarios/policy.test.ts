import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { inEachMode, scenario } from '../stage.ts';
import { INCREMENTAL, JARS } from '../user.ts';
import { compilerOf } from '../world.ts';

const TYPO = 'hdfs:///jobs/mistyped.jar';

describe('an edit that is refused', () => {
  for (const [field, job] of [
    ['upgradeMode', { upgradeMode: 'stateless' }],
    ['multiPart', { multiPart: true }],
  ]) {
    scenario(`leaves the running revision its state after a crash, whatever its ${field}`, async (stage) => {
      const run = await stage.deploy();
      stage.edit({ job: { ...job, jarURI: TYPO } });
      await stage.untilReason('ArtifactNotFound');
      stage.yarn.exit(run.manager.container);
      assert.equal((await stage.successorOf(run)).request.restoreFrom, run.latest.path);
    });
  }

  scenario('leaves it its savepoint when it is suspended, and its state when it is deleted', async (stage) => {
    const run = await stage.deploy();
    stage.edit({ job: { upgradeMode: 'stateless', jarURI: TYPO, state: 'suspended' } });
    await stage.untilReason('Suspended');
    await stage.deleteJob();
    const namesake = await stage.deploy({ job: { upgradeMode: null, jarURI: JARS.good, state: null } });
    assert.deepEqual([run.state, namesake.request.restoreFrom], ['FINISHED', run.stoppedWith]);
  });

  scenario('does not keep the checkpoints of earlier runs from being pruned', async (stage) => {
    const first = await stage.deploy();
    stage.edit({ job: { jarURI: TYPO } });
    await stage.untilReason('ArtifactNotFound');
    stage.yarn.exit(first.manager.container);
    const second = await stage.successorOf(first);
    await stage.wait(MINUTE);
    stage.yarn.exit(second.manager.container);
    await stage.until(() => !stage.hdfs.exists(first.latest.path));
  });

  scenario('leaves it its restarts, and allows it to drop nothing', async (stage) => {
    const run = await stage.deploy();
    stage.edit({ job: { allowNonRestoredState: true, jarURI: TYPO }, restartPolicy: { maxRestarts: 0 } });
    await stage.untilReason('ArtifactNotFound');
    stage.yarn.exit(run.manager.container);
    assert.equal((await stage.successorOf(run)).request.allowNonRestoredState, false);
  });
});

describe('a job with the changelog backend', () => {
  for (const [what, job] of [
    ['claimState off', { claimState: false }],
    ['upgradeMode savepoint', { upgradeMode: 'savepoint' }],
  ]) {
    scenario(`is refused ${what}, and still heals`, async (stage) => {
      stage.user.cluster({ flinkConfiguration: { 'state.changelog.enabled': 'true' } });
      const claimed = { claimState: true, upgradeMode: 'last-state' };
      const run = await stage.deploy({ flinkConfiguration: INCREMENTAL, job: claimed });
      stage.editInPlace({ job });
      assert.match((await stage.untilReason('InvalidConfiguration')).message, /state\.changelog\.enabled/);
      stage.assertUntouched(run);
      stage.yarn.exit(run.manager.container);
      const { request } = await stage.successorOf(run);
      assert.deepEqual([request.restoreFrom, request.claims], [run.latest.path, true]);
    });
  }
});

describe('a distribution that is missing for a moment', () => {
  inEachMode('is not held against the edit whose launch it fails', async (stage, spec) => {
    const run = await stage.deploy(spec);
    const dist = compilerOf('1.20.3').replace('table-runtime', 'dist');
    stage.edit({ restartNonce: 1 }, []);
    await stage.until(() => stage.job().status.ledger.plan);
    stage.hdfs.erase(dist);
    await stage.wait(20 * SECOND);
    stage.hdfs.create(dist, 'PK', 0o644);
    assert.equal((await stage.successorOf(run, 5 * MINUTE)).program.label, run.program.label + 1);
    await stage.untilReason('Running');
  });
});

describe('a lower savepoints.keep', () => {
  scenario('prunes without an upgrade', async (stage) => {
    const first = await stage.deploy();
    await stage.deploy();
    await stage.deploy();
    await stage.wait(20 * MINUTE);
    assert.ok(stage.hdfs.exists(first.stoppedWith));
    stage.edit({ savepoints: { keep: 1 } });
    await stage.until(() => !stage.hdfs.exists(first.stoppedWith));
    assert.equal(stage.runs().length, 3);
  });
});
