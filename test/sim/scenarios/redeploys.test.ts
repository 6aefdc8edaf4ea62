import assert from 'node:assert/strict';
import { HOUR, MINUTE } from '../../../src/runtime/clock.ts';
import { FAR } from '../models/hdfs.ts';
import { inEachMode, scenario } from '../stage.ts';
import { INCREMENTAL } from '../user.ts';

const withNonce = (savepointRedeployNonce, more) => ({ job: { savepointRedeployNonce, ...more } });
const dropEvents = ({ kubernetes }) => kubernetes.events.filter(({ reason }) => reason === 'StateDropped');

function assertKept(stage, path) {
  assert.ok(stage.hdfs.exists(`${path}/_metadata`), `${path} is gone`);
  assert.deepEqual(
    dropEvents(stage).map(({ type, message }) => [type, message.includes(path)]),
    [['Warning', true]],
  );
}

describe('savepointRedeployNonce', () => {
  inEachMode('redeploys nothing when it goes back to an earlier value', async (stage, spec) => {
    await stage.deploy({ ...spec, ...withNonce(1) });
    const redeployed = await stage.deploy(withNonce(2));
    const reverted = await stage.deploy(withNonce(1));
    assert.deepEqual([redeployed.state, reverted.request.restoreFrom], ['FINISHED', redeployed.stoppedWith]);
    const again = await stage.deploy(withNonce(2));
    assert.equal(again.request.restoreFrom, reverted.stoppedWith);
  });

  scenario('says so, and restarts nothing, when it is all that goes back', async (stage) => {
    const run = await stage.deploy(withNonce(5));
    stage.editInPlace(withNonce(4));
    await stage.wait(MINUTE);
    stage.assertUntouched(run);
    assert.match(stage.kubernetes.events.at(-1).message, /savepointRedeployNonce 4 redeploys nothing.* 6/);
  });

  scenario('is withdrawn with an edit that has not been carried out', async (stage) => {
    const run = await stage.deploy();
    stage.edit(withNonce(1), ['--throw-on', '1']);
    await stage.untilReason('MainThrew');
    stage.editInPlace(withNonce(null));
    const next = await stage.successorOf(run);
    assert.deepEqual([run.state, next.request.restoreFrom], ['FINISHED', run.stoppedWith]);
  });

  scenario('stays used up for a namesake that takes the state over', async (stage) => {
    await stage.deploy(withNonce(2));
    await stage.deleteJob();
    const namesake = await stage.deploy(withNonce(null));
    const next = await stage.deploy(withNonce(2));
    assert.deepEqual([namesake.state, next.request.restoreFrom], ['FINISHED', namesake.stoppedWith]);
  });
});

describe('a start that drops state', () => {
  inEachMode('keeps a savepoint of it, from which the job can be redeployed', async (stage, spec) => {
    const old = await stage.deploy({ ...spec, savepoints: { keep: 1 } });
    assert.equal((await stage.deploy(withNonce(1))).request.restoreFrom, undefined);
    await stage.deploy();
    await stage.deploy();
    await stage.wait(15 * MINUTE);
    assertKept(stage, old.stoppedWith);
    const undone = await stage.deploy(withNonce(2, { initialSavepointPath: old.stoppedWith }));
    assert.equal(undone.request.restoreFrom, old.stoppedWith);
  });

  scenario('keeps the newest checkpoint, with all its files, of a job that can take no savepoint', async (stage) => {
    const claimed = { flinkConfiguration: INCREMENTAL, job: { claimState: true, upgradeMode: 'last-state' } };
    await stage.deploy(claimed);
    const old = await stage.deploy();
    stage.savepoints = { fault: 'unwritable' };
    await stage.deploy(withNonce(1, { upgradeMode: 'savepoint' }));
    await stage.wait(20 * MINUTE);
    assertKept(stage, old.latest.path);
    const undone = await stage.deploy(withNonce(2, { initialSavepointPath: old.latest.path }));
    assert.deepEqual([undone.request.restoreFrom, undone.restarts], [old.latest.path, 0]);
  });

  scenario('keeps it for seven days, and no longer', async (stage) => {
    const old = await stage.deploy();
    await stage.deploy({ job: { upgradeMode: 'stateless' } });
    const later = async (hours) => {
      stage.stopOperators();
      stage.skew = hours * HOUR;
      stage.startOperator();
      await stage.wait(MINUTE);
    };
    await later(7 * 24 - 1);
    assertKept(stage, old.latest.path);
    await later(7 * 24);
    assert.ok(!stage.hdfs.exists(old.latest.path));
  });

  scenario('is not that of a streaming job whose edit into a batch job has failed, and is reverted', async (stage) => {
    const old = await stage.deploy({ restartPolicy: { maxRestarts: 0 } });
    const manifest = stage.user.manifestOf('orders');
    const batch = await stage.deploy({ flinkConfiguration: { 'execution.runtime-mode': 'BATCH' } });
    batch.abort('IllegalStateException: Bad record');
    await stage.untilStalled();
    stage.user.revert('orders', manifest);
    assert.equal((await stage.successorOf(batch)).request.restoreFrom, old.stoppedWith);
  });

  scenario('keeps it on a cluster that the job has left, and still prunes the later runs', async (stage) => {
    const claiming = { claimState: true, upgradeMode: 'last-state' };
    const old = await stage.deploy({ flinkConfiguration: INCREMENTAL, job: claiming });
    await stage.deploy(withNonce(1));
    stage.user.farCluster();
    const moved = await stage.deploy({ cluster: FAR });
    const last = await stage.deploy();
    stage.edit({ job: { upgradeMode: 'savepoint' } });
    await stage.successorOf(last);
    await stage.wait(MINUTE);
    assertKept(stage, old.latest.path);
    assert.deepEqual(stage.hdfs.leaves(moved.latest.path.replace(/\/chk-\d+$/, '')), []);
  });

  scenario('keeps it when the job is deleted', async (stage) => {
    const old = await stage.deploy();
    await stage.deploy({ job: { upgradeMode: 'stateless' } });
    await stage.deleteJob();
    assertKept(stage, old.latest.path);
  });

  scenario('is undone when the stateless edit that asked for it is rolled back', async (stage) => {
    const old = await stage.deploy();
    stage.edit({ job: { upgradeMode: 'stateless' } }, ['--fail', 'Bad record']);
    const bad = await stage.successorOf(old);
    const back = await stage.successorOf(bad);
    assert.deepEqual([back.program.label, back.request.restoreFrom], [old.program.label, old.latest.path]);
  });

  scenario('is no such thing for a job that has always been stateless', async (stage) => {
    await stage.deploy({ job: { upgradeMode: 'stateless' } });
    await stage.deploy();
    await stage.deploy(withNonce(1));
    assert.deepEqual([dropEvents(stage), stage.calls('flink.stop')], [[], []]);
  });
});

describe('a suspended job that is made stateless, and deleted', () => {
  scenario('leaves the state that no run has started without', async (stage) => {
    const run = await stage.deploy({ job: { upgradeMode: 'last-state' } });
    stage.edit({ job: { state: 'suspended' } });
    await stage.untilReason('Suspended');
    stage.editInPlace({ job: { upgradeMode: 'stateless' } });
    await stage.untilReason('Suspended');
    await stage.deleteJob();
    assert.ok(stage.hdfs.exists(run.latest.path));
  });
});

describe('state that is dropped, and whose checkpoints are not retained', () => {
  for (const [trouble, strike] of Object.entries({
    'its job restarts once': (run) => run.fail('IOException: Connection reset'),
    'its JobManager is silent for a while': (run) => run.manager.hang(14_000),
  }))
    scenario(`gets its savepoint although ${trouble}`, async (stage) => {
      const run = await stage.deploy({ mode: 'application' }, ['--discards', '--restore-ms', '40000']);
      strike(run);
      stage.edit({ job: { upgradeMode: 'stateless' } }, []);
      await stage.successorOf(run);
      assert.ok(stage.hdfs.exists(run.stoppedWith));
    });
});
