import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { IN_SESSION, inEachMode, scenario } from '../stage.ts';
import { WITHOUT_LEASE } from '../user.ts';

describe('duplicates', () => {
  inEachMode('YARN and the JobManager are unreachable for five minutes', async (stage, spec) => {
    const run = await stage.deploy(spec);
    stage.yarn.hang(5 * MINUTE);
    run.manager.hang(5 * MINUTE);
    await stage.wait(4 * MINUTE);
    assert.deepEqual([stage.ready().status, stage.job().status.phase], ['Unknown', 'Unknown']);
    await stage.untilReason('Running');
    assert.equal(stage.job().status.application.id, run.manager.app.id);
    assert.deepEqual([stage.runs(), stage.calls('yarn.submit').length], [[run], 1]);
  });

  inEachMode('the operator dies just after YARN has accepted a submission', async (stage, spec) => {
    stage.network.trap('crash after', 'yarn.submit');
    await stage.deploy(spec);
    assert.deepEqual([stage.operators.length, stage.yarn.history.length, stage.runs().length], [2, 1, 1]);
  });

  for (const mishap of ['late reply', 'lost reply', 'late request', 'repeated request', 'crash after']) {
    scenario(`a session gets one job despite this at its submission: ${mishap}`, async (stage) => {
      stage.network.trap(mishap, 'flink.run');
      const run = await stage.deploy(IN_SESSION);
      await stage.wait(MINUTE);
      assert.equal(stage.trace.counts[mishap], 1);
      assert.deepEqual([stage.runs(), stage.job().status.job.id], [[run], run.id]);
    });
  }

  scenario('a quarter of the JobManagers never answer, and another job fails', async (stage) => {
    const names = Array.from({ length: 12 }, (_, index) => `job${index}`);
    for (const name of names) await stage.deploy({}, [], name);
    const [failing, ...others] = names.map((name) => stage.runs(name)[0]);
    for (const { manager } of others.slice(0, 3)) manager.hang(10 * MINUTE);
    await stage.wait(30 * SECOND);
    failing.abort('Unrecoverable');
    await stage.successorOf(failing, 10 * SECOND);
    await stage.wait(MINUTE);
    assert.deepEqual(
      names.map((name) => `${stage.runs(name).length} ${stage.ready(name).status}`),
      ['2 True', ...Array(3).fill('1 Unknown'), ...Array(8).fill('1 True')],
    );
  });

  inEachMode('after a failover, YARN calls the running job ACCEPTED with no address', async (stage, spec) => {
    const run = await stage.deploy({ ...spec, upgrade: { stableTimeout: '10s' } });
    stage.yarn.failOver(MINUTE);
    await stage.wait(50 * SECOND);
    assert.deepEqual([stage.job().status.application.state, stage.ready().reason], ['ACCEPTED', 'Running']);
    await stage.wait(MINUTE);
    assert.deepEqual([stage.runs(), stage.calls('yarn.kill'), stage.yarn.history.length], [[run], [], 1]);
  });

  scenario('a job waits in ACCEPTED past its deadline, and then the queue frees up', async (stage) => {
    stage.yarn.capacity.small = 0;
    stage.edit({ mode: 'application', yarn: { queue: 'small' }, activeDeadlineSeconds: 60 });
    await stage.untilReason('WaitingForQueue');
    await stage.untilReason('DeadlineExceeded');
    await stage.wait(10 * SECOND);
    stage.yarn.capacity.small = 8192;
    stage.yarn.schedule();
    await stage.wait(MINUTE);
    assert.deepEqual([stage.apps().map(({ report }) => report.state), stage.runs()], [['KILLED'], []]);
  });

  scenario('a job waits in ACCEPTED past its stableTimeout, and then the queue frees up', async (stage) => {
    stage.yarn.capacity.small = 0;
    stage.edit({ yarn: { queue: 'small' } });
    await stage.wait(10 * MINUTE);
    assert.equal(stage.ready().reason, 'WaitingForQueue');
    stage.yarn.capacity.small = 8192;
    stage.yarn.schedule();
    await stage.untilReason('Running');
    assert.equal(stage.apps().length, 1);
  });

  inEachMode('the tasks of a killed application work on for a while', async (stage, spec) => {
    stage.user.cluster(WITHOUT_LEASE);
    const run = await stage.deploy(spec);
    stage.yarn.nextKill = { lingers: 40 * SECOND };
    stage.yarn.kill(run.manager.app.id, 'By hand.');
    await stage.wait(35 * SECOND);
    assert.deepEqual([run.isProcessing, stage.runs().length, stage.ready().reason], [true, 1, 'WaitingForContainers']);
    assert.equal((await stage.successorOf(run)).request.restoreFrom, run.latest.path);
  });

  scenario('a session dies while a job is about to go there', async (stage) => {
    const run = await stage.deploy();
    stage.user.session(SESSION);
    await stage.until(() => stage.jobManagers.length === 2);
    stage.network.trap('lost request', 'flink.plan');
    stage.edit({ ...IN_SESSION, mode: 'session' });
    await stage.untilReason('Preflight');
    stage.yarn.kill(stage.apps(SESSION)[0].id, 'By hand.');
    assert.equal((await stage.successorOf(run)).manager.app, stage.apps(SESSION)[1]);
  });

  scenario('a FlinkJob is deleted and created again while an old operator still works on it', async (stage) => {
    const old = await stage.deploy();
    stage.kubernetes.deafen(MINUTE);
    stage.startOperator();
    stage.user.delete('flinkjobs', 'orders');
    // Only a third operator, which lists afresh, sees the deletion and the namesake.
    stage.startOperator();
    await stage.until(() => !stage.job());
    stage.edit({}, []);
    stage.startOperator();
    const run = await stage.successorOf(old);
    await stage.wait(2 * MINUTE);
    assert.deepEqual([stage.runs(), run.isProcessing, stage.job().status.job.id], [[old, run], true, run.id]);
  });

  scenario("another controller's finalizer and annotations are kept", async (stage) => {
    stage.edit({});
    const job = stage.job();
    const theirs = { finalizers: ['example.com/hold'], annotations: { 'example.com/note': 'kept' } };
    stage.kubernetes.save('flinkjobs', { ...job, metadata: { ...job.metadata, ...theirs } });
    await stage.untilReason('Running');
    assert.deepEqual(stage.job().metadata.finalizers, ['example.com/hold', 'flinkyarn.io/cleanup']);
    stage.user.delete('flinkjobs', 'orders');
    await stage.wait(MINUTE);
    const { finalizers, annotations } = stage.job().metadata;
    assert.deepEqual([{ finalizers, annotations }, stage.yarn.live], [theirs, []]);
  });

  scenario("a deleted job's write to its journal arrives when a namesake runs", async (stage) => {
    await stage.deploy({ deletionPolicy: 'cancel' });
    const [, text] = stage.network.effects.findLast(
      ({ name, args }) => name === 'hdfs.create' && /runs/.test(args[0]),
    ).args;
    await stage.deleteJob();
    stage.hdfs.remove(`${stage.folder}/runs`);
    const run = await stage.deploy({ job: { previousState: 'ignore' } });
    stage.hdfs.create(`${stage.folder}/runs/99`, text);
    stage.restartOperator();
    await stage.wait(MINUTE);
    stage.user.rebuildKubernetes();
    await stage.wait(MINUTE);
    assert.deepEqual([stage.job().status.job.id, stage.ready().reason, stage.yarn.live.length], [run.id, 'Running', 1]);
  });
});
