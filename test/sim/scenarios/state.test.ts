import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { IN_SESSION, inEachMode, scenario } from '../stage.ts';
import { SAVEPOINT } from '../user.ts';
import { holds } from '../world.ts';

describe('state', () => {
  inEachMode('a savepoint outlasts our timeouts, and the operator restarts meanwhile', async (stage, spec) => {
    const old = await stage.deploy(spec);
    stage.savepoints = { takes: 8 * MINUTE };
    stage.edit({}, []);
    await stage.wait(3 * MINUTE);
    stage.restartOperator();
    const run = await stage.successorOf(old, 10 * MINUTE);
    assert.deepEqual([run.request.restoreFrom, stage.calls('flink.stop')], [old.stoppedWith, [old.id]]);
  });

  inEachMode('a stop fails after its savepoint was written', async (stage, spec) => {
    const old = await stage.deploy(spec);
    stage.savepoints = { fault: 'written, but the stop fails' };
    stage.edit({}, []);
    const run = await stage.successorOf(old);
    assert.deepEqual([old.state, run.request.restoreFrom], ['FAILED', old.stoppedWith]);
  });

  inEachMode('a healthy job cannot take its savepoint, and runs on', async (stage, spec) => {
    const old = await stage.deploy(spec);
    stage.savepoints = { fault: 'unwritable' };
    stage.edit({}, []);
    assert.match((await stage.untilReason('SavepointFailed')).message, /Permission denied.*last-state/);
    await stage.wait(3 * MINUTE);
    assert.ok(old.isProcessing);
    stage.savepoints = {};
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
  });

  inEachMode('an old version of the resource is replayed in the middle of an upgrade', async (stage, spec) => {
    const old = await stage.deploy(spec);
    const { status } = stage.job();
    stage.savepoints = { takes: 20 * SECOND };
    stage.edit({}, []);
    await stage.until(() => old.stopping);
    stage.kubernetes.save('flinkjobs', { ...stage.job(), status });
    const run = await stage.successorOf(old);
    assert.deepEqual([run.request.restoreFrom, stage.calls('flink.stop')], [old.stoppedWith, [old.id]]);
  });

  inEachMode('the job writes a checkpoint that we never see, begins another and dies', async (stage, spec) => {
    const old = await stage.deploy(spec);
    const seen = old.latest;
    stage.stopOperators();
    await stage.until(() => old.latest !== seen && old.inProgress);
    stage.yarn.exit(old.manager.container);
    assert.ok(stage.hdfs.exists(old.latest.path.replace(/\d+$/, old.latest.id + 1)));
    stage.startOperator();
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.latest.path);
  });

  inEachMode('a job fails and its checkpoints are gone', async (stage, spec) => {
    const old = await stage.deploy(spec);
    old.abort('Unrecoverable');
    stage.hdfs.erase(`${stage.folder}/checkpoints`);
    await stage.wait(20 * MINUTE);
    assert.deepEqual(
      [stage.ready().reason, holds(stage.job(), 'Stalled'), stage.runs().length],
      ['StateMissing', true, 1],
    );
    assert.match(stage.ready().message, /savepointRedeployNonce/);
    assert.doesNotMatch(stage.ready().message, /may have finished/);
    const run = await stage.deploy({ job: { savepointRedeployNonce: 1 } });
    assert.equal(run.request.restoreFrom, undefined);
  });

  scenario('a job finishes unseen, and every record of that is lost with its session', async (stage) => {
    const run = await stage.deploy(IN_SESSION, ['--records', '2000']);
    stage.stopOperators();
    await stage.until(() => run.state === 'FINISHED');
    stage.yarn.exit(run.manager.container);
    stage.hdfs.erase(run.manager.settings['jobmanager.archive.fs.dir']);
    stage.startOperator();
    await stage.wait(20 * MINUTE);
    const { reason, message } = stage.ready();
    assert.deepEqual([reason, stage.runs()], ['StateMissing', [run]]);
    assert.match(message, /may have finished/);
  });

  for (const [what, initialSavepointPath] of [['a clean start'], ['a named savepoint', SAVEPOINT]]) {
    inEachMode(`one commit asks for ${what}, which applies once`, async (stage, spec) => {
      await stage.deploy(spec);
      const redeployed = await stage.deploy({ job: { savepointRedeployNonce: 1, initialSavepointPath } });
      assert.equal(redeployed.request.restoreFrom, initialSavepointPath);
      const upgraded = await stage.deploy();
      assert.match(upgraded.request.restoreFrom, RegExp(`savepoints/${redeployed.id}/`));
    });
  }

  const memories = [
    ['does not add up', '300m', /300/],
    ["exceeds YARN's maximum", '64g', /65536 MiB.*8192 MiB/],
  ];
  for (const [what, memory, numbers] of memories) {
    scenario(`the new spec's memory ${what}`, async (stage) => {
      const old = await stage.deploy();
      stage.edit({ taskManager: { memory } });
      await stage.until(() => holds(stage.job(), 'Stalled'));
      assert.match(stage.ready().message, numbers);
      await stage.wait(MINUTE);
      assert.deepEqual([old.isProcessing, stage.apps().length, stage.job().status.phase], [true, 1, 'Running']);
    });
  }

  inEachMode('Kubernetes is rebuilt: a running job runs on, and a dead one resumes', async (stage, spec) => {
    const old = await stage.deploy(spec);
    stage.user.rebuildKubernetes();
    await stage.untilReason('Running');
    assert.deepEqual([stage.runs(), stage.job().status.job.id], [[old], old.id]);
    assert.doesNotMatch(stage.trace.render(), /YARN has forgotten/);
    stage.yarn.exit(old.manager.container);
    stage.user.rebuildKubernetes();
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.latest.path);
  });

  inEachMode(
    'Kubernetes is rebuilt when a deletion has just removed the files: the job resumes',
    async (stage, spec) => {
      const old = await stage.deploy(spec);
      stage.network.trap('late reply', 'hdfs.removeIfEmpty');
      stage.user.delete('flinkjobs', 'orders');
      await stage.until(() => stage.calls('hdfs.removeIfEmpty').length > 0);
      stage.user.rebuildKubernetes();
      assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
    },
  );
});
