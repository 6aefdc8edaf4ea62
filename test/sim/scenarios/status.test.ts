import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { inEachMode, scenario } from '../stage.ts';
import { JARS } from '../user.ts';
import { holds } from '../world.ts';

describe('status', () => {
  scenario('a multi-part program is not Ready while its job waits for TaskManagers', async (stage) => {
    stage.yarn.capacity.default = 2048;
    stage.edit({ mode: 'application', job: { multiPart: true } }, ['--records', '100000']);
    await stage.wait(MINUTE);
    assert.equal(stage.ready().reason, 'WaitingForTaskManagers');
    assert.match(stage.ready().message, /has no room/);
    stage.yarn.capacity.default = 8192;
    stage.yarn.schedule();
    await stage.untilReason('Running');
  });

  scenario("a second attempt has a new port, and another job's JobManager takes the old one", async (stage) => {
    for (const node of stage.yarn.machines.slice(1)) node.isActive = false;
    const run = await stage.deploy({ flinkConfiguration: { 'high-availability.type': 'zookeeper' } });
    const { address, container } = run.manager;
    stage.stopOperators();
    const stranger = stage.launchForeignSession();
    await stage.until(() => stranger.master);
    stage.yarn.exit(container);
    stage.yarn.capacity.default = 0;
    await stage.until(() => stranger.master.process);
    assert.equal(stranger.master.process.address, address);

    stage.startOperator();
    await stage.wait(10 * SECOND);
    assert.notEqual(stage.ready().status, 'True');
    stage.yarn.capacity.default = 65_536;
    stage.yarn.schedule();
    await stage.untilReason('Running');
    const { data } = stage.user.get('configmaps', 'orders-flink-client');
    assert.deepEqual([run.manager.address, stage.job().status.jobManager.restPort], ['node1:8082', 8082]);
    assert.match(data['config.yaml'], /rest\.port: 8082/);
    await stage.deleteJob();
    assert.deepEqual([stage.runs(), stage.yarn.live], [[run], [stranger]]);
  });

  scenario('a JobManager that stays silent gets few passes, and its return still shows at once', async (stage) => {
    const { manager } = await stage.deploy();
    await stage.wait(60 * MINUTE);
    manager.hang(10 * MINUTE);
    await stage.until(() => stage.ready().status === 'Unknown', MINUTE);
    // Each pass lists the containers, and no poll does.
    const list = stage.yarn.containers.bind(stage.yarn);
    let passes = 0;
    stage.yarn.containers = (app) => {
      passes += 1;
      return list(app);
    };
    await stage.until(() => !manager.isSilent, 10 * MINUTE);
    assert.ok(passes > 0 && passes <= 15, `${passes} passes`);
    await stage.untilReason('Running', undefined, 16 * SECOND);
  });

  const endings = [
    ['RUNNING', 'UNDEFINED', 'Unknown', /does not answer/],
    ['FINISHED', 'FAILED', 'Failed', /FINISHED\/FAILED/],
    ['FINISHED', 'SUCCEEDED', 'Failed', /shut down/],
    ['KILLED', 'KILLED', 'Failed', /was killed/],
  ];
  for (const [state, finalStatus, phase, cause] of endings) {
    scenario(`Flink's REST API is down, and YARN says ${state}/${finalStatus}`, async (stage) => {
      const { manager } = await stage.deploy({ mode: 'application', restartPolicy: { maxRestarts: 0 } });
      manager.hang(10 * MINUTE);
      if (state !== 'RUNNING') stage.yarn.end(manager.app, state, finalStatus);
      await stage.wait(2 * MINUTE);
      const { status } = stage.job();
      assert.deepEqual(
        [status.phase, status.application.state, status.application.finalStatus],
        [phase, state, finalStatus],
      );
      assert.match(stage.ready().message, cause);
    });
  }

  inEachMode('a short job ends while the operator is down, and YARN forgets its application', async (stage, spec) => {
    if (spec.session) stage.user.session(spec.session.name);
    stage.edit(spec, ['--records', '200']);
    await stage.until(() => stage.runs()[0]?.isProcessing);
    stage.stopOperators();
    await stage.wait(MINUTE);
    stage.yarn.restart();
    stage.startOperator();
    await stage.untilReason('Succeeded');
    stage.user.rebuildKubernetes();
    await stage.wait(10 * MINUTE);
    assert.deepEqual([holds(stage.job(), 'Complete'), stage.runs().length], [true, 1]);
  });

  inEachMode(
    'a restart of the operator causes no write, and an edit of the YarnCluster only that of Outdated',
    async (stage, spec) => {
      const run = await stage.deploy(spec);
      await stage.wait(MINUTE);
      const before = stage.network.effects.length;
      stage.restartOperator();
      await stage.wait(5 * MINUTE);
      assert.equal(stage.network.effects.length, before);
      stage.user.cluster({ flinkConfiguration: { 'taskmanager.numberOfTaskSlots': 4 } });
      await stage.wait(10 * MINUTE);
      const written = stage.network.effects.slice(before).map(({ args }) => args[0]);
      assert.deepEqual(
        [written.sort((a, b) => a.localeCompare(b)), run.isProcessing],
        [[spec.session ? 'flinksessions' : 'flinkjobs', 'yarnclusters'], true],
      );
    },
  );

  scenario('a job waits to move to another session, and the one that it is in ends', async (stage) => {
    const { id } = stage.launchForeignSession();
    await stage.deploy({ session: { applicationId: id } });
    stage.edit({ session: { applicationId: null, name: 'next' } });
    await stage.untilReason('WaitingForSession');
    stage.yarn.kill(id, 'Killed by an administrator.');
    await stage.wait(300 * SECOND);
    assert.match(stage.ready().message, /FlinkSession next, which does not exist/);
    stage.user.session('next');
    await stage.untilReason('Running');
  });
});

describe('a spec that cannot run, while the older revision cannot be planned again', () => {
  scenario('is what the status names', async (stage) => {
    const session = stage.launchForeignSession();
    await stage.until(() => session.master?.process);
    const run = await stage.deploy({ session: { applicationId: session.id } });
    run.abort('Unrecoverable');
    // Only the second restart waits, with its plan.
    (await stage.successorOf(run)).abort('Unrecoverable');
    await stage.until(() => stage.job().status.ledger.plan);
    stage.stopOperators();
    stage.yarn.exit(session.master);
    stage.edit({ job: { jarURI: JARS.corrupt }, upgrade: { strategy: 'stop-first' } });
    stage.startOperator();
    await stage.wait(10 * MINUTE);
    assert.equal(stage.ready().reason, 'InvalidJar');
  });

  scenario(
    'a job whose suspension is called off, and that cannot be planned again, is not Upgrading',
    async (stage) => {
      await stage.deploy({ session: { name: 'shared' } });
      stage.user.delete('flinksessions', 'shared');
      stage.network.trap('crash before', 'flink.stop');
      stage.edit({ job: { state: 'suspended' } });
      await stage.untilReason('Savepointing');
      stage.edit({ job: { state: 'running' } });
      await stage.untilReason('WaitingForSession');
      assert.equal(stage.job().status.phase, 'Running');
    },
  );

  scenario(
    'a stop that no plan can follow any more is called off, so that the job can take savepoints',
    async (stage) => {
      const run = await stage.deploy({ session: { name: 'shared' }, job: { upgradeMode: 'last-state' } });
      stage.edit({}, []);
      await stage.untilReason('Stopping');
      stage.user.delete('flinksessions', 'shared');
      stage.edit({}, []);
      await stage.wait(3 * MINUTE);
      stage.assertUntouched(run);
      assert.equal(stage.job().status.ledger.run.stage, 'seen');
    },
  );

  scenario('a job does not set out for the new cluster of a session that is being deleted', async (stage) => {
    await stage.deploy({ session: { name: 'shared' } });
    await stage.deploy({ session: { name: 'shared' } }, [], 'other');
    stage.user.annotate('flinkjobs', 'orders', { 'flinkyarn.io/paused': 'true' });
    stage.user.session('shared', { restartNonce: 1 });
    await stage.wait(MINUTE);
    stage.user.delete('flinksessions', 'shared');
    await stage.wait(MINUTE);
    stage.user.annotate('flinkjobs', 'orders', { 'flinkyarn.io/paused': null });
    await stage.wait(MINUTE);
    assert.deepEqual([stage.job().status.phase, stage.ready().reason], ['Running', 'Running']);
  });
});
