import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { leftovers } from '../settled.ts';
import { IN_SESSION, NAME, scenario } from '../stage.ts';
import { WITHOUT_LEASE } from '../user.ts';

/** The JobManager hangs, so that only YARN can end the job, and YARN takes half a minute over it. */
async function slowKill(stage, change) {
  const run = await stage.deploy({ deletionPolicy: 'cancel', job: { upgradeMode: 'last-state' } });
  run.manager.hang(10 * MINUTE);
  stage.yarn.nextKill = { takes: 30 * SECOND };
  change();
  await stage.until(() => run.manager.app.isBeingKilled);
  await stage.wait(29 * SECOND);
  assert.deepEqual([stage.runs(), run.isProcessing], [[run], true]);
  return run;
}

/** Deploys a job whose TaskManager is on another node than its JobManager, and cuts that node off. */
async function cutOffTaskManager(stage, upgradeMode, first = async () => {}) {
  const [master, worker] = stage.yarn.machines;
  const placeOn = (node) => stage.yarn.machines.forEach((each) => Object.assign(each, { isActive: each === node }));
  placeOn(master);
  stage.user.session(SESSION, { flinkConfiguration: { 'task.cancellation.timeout': '3min' } });
  await stage.until(() => stage.jobManagers[0]);
  placeOn(worker);
  const run = await stage.deploy({ ...IN_SESSION, job: { upgradeMode }, upgrade: { preflightOn: 'live' } });
  placeOn(master);
  await stage.wait(10 * SECOND);
  await first();
  // It works on for as long as Flink's timeouts allow.
  stage.random.between = (_least, most) => most;
  stage.yarn.cutOff(worker, 60 * MINUTE);
  delete stage.random.between;
  return run;
}

describe('stopping', () => {
  scenario('YARN is slow to kill: the job is not called suspended before', async (stage) => {
    await slowKill(stage, () => stage.edit({ job: { state: 'suspended' } }));
    assert.notEqual(stage.job().status.phase, 'Suspended');
    await stage.untilReason('Suspended');
  });

  scenario('YARN is slow to kill: the finalizer stays', async (stage) => {
    await slowKill(stage, () => stage.user.delete('flinkjobs', 'orders'));
    assert.equal(stage.job().status.phase, 'Deleting');
    await stage.until(() => !stage.job());
  });

  scenario('YARN is slow to kill: the replacement waits', async (stage) => {
    const old = await slowKill(stage, () => stage.edit({ restartNonce: 1 }));
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.latest.path);
  });

  scenario('a crash-looping job with an unwritable savepoint folder is deleted', async (stage) => {
    const run = await stage.deploy();
    stage.savepoints = { fault: 'unwritable' };
    run.program.fails = 'Bad record';
    run.fail('Bad record');
    await stage.untilReason('CrashLooping');
    stage.user.delete('flinkjobs', 'orders');
    assert.match(
      (await stage.untilReason('SavepointFailed', NAME, 15 * MINUTE)).message,
      /set deletionPolicy to cancel/,
    );
    stage.edit({ deletionPolicy: 'cancel' });
    await stage.until(() => !stage.job());
    assert.deepEqual([leftovers(stage), stage.hdfs.exists(run.latest.path)], [[], true]);
  });

  scenario('a failed launch, a kill in ACCEPTED, five upgrades, then deletion', async (stage) => {
    stage.edit({ mode: 'application' });
    await stage.until(() => stage.apps()[0]?.master);
    stage.yarn.exit(stage.apps()[0].master, 'exitCode: 1');
    stage.yarn.capacity.default = 0;
    await stage.until(() => stage.apps()[1]);
    await stage.untilReason('WaitingForQueue');
    stage.yarn.kill(stage.apps()[1].id, 'By hand.');
    await stage.wait(100);
    stage.yarn.capacity.default = 65_536;
    await stage.untilReason('Running');
    for (let upgrades = 0; upgrades < 5; upgrades += 1) await stage.deploy();
    await stage.deleteJob();
    const savepoints = stage.runs().map(({ stoppedWith }) => stage.hdfs.exists(`${stoppedWith}/_metadata`));
    assert.deepEqual([stage.apps().length, savepoints, leftovers(stage)], [8, Array(6).fill(true), []]);
  });

  scenario('a job is deleted with its history full of runs that were never stable', async (stage) => {
    const first = await stage.deploy({ job: { upgradeMode: 'stateless' }, restartPolicy: { window: '1s' } });
    let run = first;
    while (stage.runs().length <= 200) {
      run.abort('Unrecoverable');
      run = await stage.successorOf(run);
    }
    run.abort('Unrecoverable');
    assert.ok(stage.hdfs.exists(first.latest.path));
    await stage.deleteJob();
    assert.equal(stage.hdfs.exists(stage.folder), false);
  });

  scenario('an orphaned job runs on', async (stage) => {
    const run = await stage.deploy({ deletionPolicy: 'orphan' });
    await stage.deleteJob();
    await stage.wait(MINUTE);
    assert.ok(run.isProcessing);
  });

  for (const [when, isNoticed] of [
    ['just after it has lost', true],
    ['while it is losing', false],
  ]) {
    scenario(`a job is cancelled ${when} a TaskManager, which works on`, async (stage) => {
      // With state, the job would wait for a checkpoint, and so notice the loss first.
      const old = await cutOffTaskManager(stage, isNoticed ? 'last-state' : 'stateless');
      if (isNoticed) await stage.until(() => old.state === 'RESTARTING');
      stage.edit({}, []);
      await stage.until(() => old.state === 'CANCELED');
      assert.ok(old.isProcessing);
      await stage.untilReason('WaitingForContainers');
      assert.equal((await stage.successorOf(old)).request.restoreFrom, isNoticed ? old.latest.path : undefined);
    });
  }

  scenario('a job is upgraded just after it has replaced a TaskManager, which works on', async (stage) => {
    const old = await cutOffTaskManager(stage, 'savepoint');
    await stage.until(() => old.restarts === 1 && old.isSteady);
    stage.edit({}, []);
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
  });

  scenario(
    'a job replaces a TaskManager, which works on, after its stop is noted and before it is sent',
    async (stage) => {
      const old = await cutOffTaskManager(stage, 'savepoint', async () => {
        stage.edit({}, []);
        await stage.until(() => stage.job().status.ledger.run.stop);
        stage.stopOperators();
      });
      await stage.until(() => old.restarts === 1 && old.isSteady);
      stage.startOperator();
      assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
    },
  );

  scenario('a job loses a TaskManager between the note and the stop, and the node answers again', async (stage) => {
    const old = await stage.deploy();
    stage.edit({}, []);
    await stage.until(() => stage.job().status.ledger.run.stop);
    stage.stopOperators();
    stage.yarn.cutOff(old.taskManagers[0].node, 6 * SECOND);
    await stage.until(() => old.restarts === 1 && old.isSteady);
    await stage.wait(SECOND);
    stage.startOperator();
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
  });

  scenario('a job loses a TaskManager while its stop waits for a reply', async (stage) => {
    const old = await stage.deploy({ savepoints: { formatType: 'canonical' } });
    stage.network.trap('late reply', 'flink.checkpointSettings');
    stage.edit({}, []);
    await stage.until(() => stage.trace.counts['late reply']);
    old.fail('TimeoutException: Heartbeat of TaskManager with id container_1 timed out.');
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
  });

  for (const [startMs, when, crashes] of [
    [3 * SECOND, 'once its tasks have started, which spares its neighbour', false],
    [10 * MINUTE, 'even if its tasks never start', true],
  ]) {
    scenario(`a job that calls collect() in a session is cancelled ${when}`, async (stage) => {
      stage.user.session(SESSION, { taskManager: { slots: 8 } });
      const neighbour = await stage.deploy(IN_SESSION, [], 'neighbour');
      stage.edit(IN_SESSION, ['--collects', '--restore-ms', String(startMs)]);
      await stage.untilReason('MultiPartProgram');
      assert.deepEqual(
        [stage.runs().map(({ state }) => state), neighbour.failures.length > 0],
        [['CANCELED'], crashes],
      );
    });
  }

  scenario('a node with the whole job on it is cut off, until a person says that it is dead', async (stage) => {
    stage.user.cluster(WITHOUT_LEASE);
    const [node, ...others] = stage.yarn.machines;
    for (const other of others) other.isActive = false;
    const run = await stage.deploy();
    for (const other of others) other.isActive = true;
    stage.yarn.cutOff(node, 60 * MINUTE);
    assert.match((await stage.untilReason('EndUnproven')).message, /assume-ended=application_/);
    await stage.wait(10 * MINUTE);
    // The journal's addresses are not trusted, so the JobManager cannot even be asked any more.
    stage.user.rebuildKubernetes();
    await stage.wait(10 * MINUTE);
    assert.deepEqual([stage.runs(), run.isProcessing, stage.ready().reason], [[run], true, 'EndUnproven']);
    for (const container of node.containers) stage.yarn.exit(container);
    stage.user.annotate('flinkjobs', 'orders', { 'flinkyarn.io/assume-ended': run.manager.app.id });
    assert.equal((await stage.successorOf(run)).request.restoreFrom, run.latest.path);
  });
});
