import assert from 'node:assert/strict';
import { PAUSED } from '../../../src/api/annotations.ts';
import { HOUR, MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { IN_SESSION, inEachMode, NAME, scenario } from '../stage.ts';

/** Flink's and YARN's own timeouts, and so a lease of a minute. */
function withDefaults(stage) {
  stage.yarn.expiryMs = 10 * MINUTE;
  stage.user.cluster({ flinkConfiguration: { 'heartbeat.timeout': null, 'task.cancellation.timeout': null } });
}

/** Deploys the job with its JobManager on the first node, and its TaskManager on the node with the given index. */
async function deployOn(stage, worker, spec = {}) {
  withDefaults(stage);
  const { yarn } = stage;
  yarn.allocate = (app, mb) => {
    const wanted = yarn.machines[app.master ? worker : 0];
    for (const node of yarn.machines) node.isActive = node === wanted;
    const container = Object.getPrototypeOf(yarn).allocate.call(yarn, app, mb);
    for (const node of yarn.machines) node.isActive = true;
    return container;
  };
  const run = await stage.deploy(spec);
  delete yarn.allocate;
  await stage.wait(5 * MINUTE);
  return run;
}

function isolate({ yarn }, node, time = HOUR) {
  yarn.partition(node, ['hdfs'], time);
  yarn.cutOff(node, time);
}

const setHold = (stage, isHeld) => stage.user.cluster({ maintenance: isHeld ? 'hold' : null });

describe("a JobManager's node", () => {
  inEachMode('that loses power is replaced in a lease and a half, from the newest checkpoint', async (stage, spec) => {
    const run = await deployOn(stage, 1, spec);
    stage.yarn.powerOff(stage.yarn.machines[0]);
    const next = await stage.successorOf(run, 95 * SECOND);
    assert.equal(next.request.restoreFrom, run.latest.path);
    assert.ok(next.manager.app.upAt < next.since - 30 * SECOND, 'The next host was not warmed meanwhile');
    const { lastIncident, ledger } = stage.job().status;
    assert.deepEqual([lastIncident.reason, ledger.restarts], ['NodeLost', []]);
  });

  inEachMode('that reaches only the sink has halted its job before the next run starts', async (stage, spec) => {
    const run = await deployOn(stage, 0, spec);
    isolate(stage, stage.yarn.machines[0]);
    await stage.wait(45 * SECOND);
    assert.ok(run.isProcessing);
    await stage.successorOf(run, MINUTE);
  });

  scenario('that only YARN still hears renews no lease there after the kill', async (stage) => {
    const run = await deployOn(stage, 0);
    run.manager.app.lingers = HOUR;
    stage.yarn.nextKill = { takes: 30 * SECOND, lingers: HOUR };
    stage.yarn.partition(stage.yarn.machines[0], ['hdfs', 'operator'], HOUR);
    await stage.successorOf(run, 3 * MINUTE);
  });

  scenario('that only HDFS still hears loses its lease once YARN gives it up', async (stage) => {
    const run = await deployOn(stage, 0);
    stage.yarn.cutOff(stage.yarn.machines[0], HOUR);
    await stage.wait(9 * MINUTE);
    stage.assertUntouched(run);
    await stage.successorOf(run, 3 * MINUTE);
  });

  inEachMode('that only the operator cannot reach is left alone', async (stage, spec) => {
    const run = await deployOn(stage, 0, spec);
    stage.yarn.partition(stage.yarn.machines[0], ['operator'], 10 * MINUTE);
    await stage.wait(11 * MINUTE);
    stage.assertUntouched(run);
    assert.equal(stage.ready().reason, 'Running');
  });

  scenario('that answers through HDFS, and then dies, is replaced', async (stage) => {
    const run = await deployOn(stage, 0);
    stage.yarn.partition(stage.yarn.machines[0], ['operator'], HOUR);
    await stage.wait(7 * MINUTE);
    stage.yarn.powerOff(stage.yarn.machines[0]);
    await stage.successorOf(run, 100 * SECOND);
  });

  scenario('that dies as the JobManager starts is given up', async (stage) => {
    withDefaults(stage);
    stage.edit({});
    await stage.until(() => stage.apps()[0]?.master);
    stage.yarn.powerOff(stage.apps()[0].master.node);
    await stage.untilReason('Running', NAME, 2 * MINUTE);
  });

  scenario('that answers, while the JobManager is frozen, is left after a lease', async (stage) => {
    const run = await deployOn(stage, 1);
    run.manager.container.isFrozen = true;
    assert.match((await stage.untilReason('JobManagerUnreachable')).message, /through HDFS either, it is taken over/);
    await stage.successorOf(run, 100 * SECOND);
    const { lastIncident, ledger } = stage.job().status;
    assert.deepEqual([lastIncident.reason, ledger.restarts.length], ['JobManagerSilent', 1]);
  });

  scenario('that answers is left when its JobManager has died, and YARN has missed that', async (stage) => {
    const run = await deployOn(stage, 1);
    stage.yarn.partition(stage.yarn.machines[0], ['yarn'], HOUR);
    stage.yarn.halt(run.manager.container);
    assert.equal((await stage.successorOf(run, 2 * MINUTE)).request.restoreFrom, run.latest.path);
    assert.deepEqual(stage.job().status.ledger.restarts, []);
  });

  scenario("is waited out on a new operator's own clock", async (stage) => {
    const run = await deployOn(stage, 0);
    isolate(stage, stage.yarn.machines[0]);
    await stage.untilReason('WaitingForContainers');
    await stage.wait(2 * SECOND);
    stage.skew = 5 * MINUTE;
    stage.restartOperator();
    await stage.successorOf(run, 2 * MINUTE);
  });

  scenario('is not taken over while its job is paused', async (stage) => {
    const run = await deployOn(stage, 0);
    stage.user.annotate('flinkjobs', NAME, { [PAUSED]: 'true' });
    stage.yarn.powerOff(stage.yarn.machines[0]);
    await stage.wait(5 * MINUTE);
    assert.deepEqual(stage.calls('yarn.kill'), []);
    stage.user.annotate('flinkjobs', NAME, { [PAUSED]: null });
    await stage.successorOf(run, 95 * SECOND);
  });

  scenario("brings a session's jobs back together", async (stage) => {
    const first = await deployOn(stage, 0, IN_SESSION);
    const runs = [first, await stage.deploy(IN_SESSION, [], 'b'), await stage.deploy(IN_SESSION, [], 'c')];
    stage.yarn.powerOff(stage.yarn.machines[0]);
    const began = [];
    for (const run of runs) began.push((await stage.successorOf(run, 95 * SECOND)).since);
    assert.ok(Math.max(...began) - Math.min(...began) < 3 * SECOND);
    assert.equal(stage.apps(SESSION).length, 2);
  });
});

describe("a TaskManager's node", () => {
  for (const [how, strike] of Object.entries({
    'loses power': (stage, node) => stage.yarn.powerOff(node),
    'reaches only HDFS and the sink': (stage, node) => stage.yarn.cutOff(node, HOUR),
  })) {
    inEachMode(`that ${how} holds no edit up a lease after the job is back`, async (stage, spec) => {
      const run = await deployOn(stage, 1, spec);
      strike(stage, stage.yarn.machines[1]);
      await stage.until(() => run.restarts === 1 && run.isSteady);
      await stage.wait(80 * SECOND);
      stage.edit({ upgrade: { preflight: false } }, []);
      await stage.successorOf(run, 10 * SECOND);
      assert.equal(run.restarts, 1);
    });
  }

  scenario('that YARN drops before the operator has seen it is waited for', async (stage) => {
    stage.hadoopSettings = { nodeExpiryMs: stage.yarn.expiryMs };
    stage.user.cluster({ flinkConfiguration: { 'task.cancellation.timeout': '60s' } });
    const [first, second, third] = stage.yarn.machines;
    [second.isActive, third.isActive] = [false, false];
    stage.edit({ mode: 'application' });
    await stage.until(() => stage.apps()[0]?.master);
    stage.stopOperators();
    [first.isActive, second.isActive] = [false, true];
    await stage.until(() => stage.runs()[0]?.isProcessing);
    [first.isActive, third.isActive] = [true, true];
    stage.yarn.cutOff(second, HOUR);
    stage.yarn.exit(stage.apps()[0].master, 'exitCode: 137');
    await stage.downtime(stage.yarn.expiryMs + SECOND);
    await stage.successorOf(stage.runs()[0]);
  });

  scenario('that YARN still counts is not taken for fenced when the job fails', async (stage) => {
    const run = await deployOn(stage, 1);
    stage.yarn.partition(stage.yarn.machines[1], ['operator'], HOUR);
    run.abort('SuppressRestartsException: Unrecoverable failure');
    await stage.wait(3 * MINUTE);
    assert.equal(stage.runs().length, 1);
    await stage.successorOf(run, 2 * MINUTE);
  });

  scenario("whose TaskManager falls silent counts against no revision, in either of Flink's words", async (stage) => {
    const run = await deployOn(stage, 1);
    for (const words of ['The heartbeat', 'Heartbeat', 'The heartbeat']) {
      run.fail(`TimeoutException: ${words} of TaskManager with id ${run.taskManagers[0].id}(node2:1)  timed out.`);
      await stage.wait(MINUTE);
    }
    const { lastIncident, ledger } = stage.job().status;
    assert.deepEqual([lastIncident.reason, ledger.run.failures.own], ['TaskManagerSilent', 0]);
  });
});

describe('a lease', () => {
  for (const server of ['hdfs', 'yarn']) {
    scenario(`outlasts five minutes without ${server}`, async (stage) => {
      const run = await deployOn(stage, 1);
      stage[server].hang(5 * MINUTE);
      await stage.wait(6 * MINUTE);
      stage.assertUntouched(run);
    });
  }

  scenario('outlasts the deletion of its folder', async (stage) => {
    const run = await deployOn(stage, 1);
    stage.hdfs.erase(stage.job().status.ledger.hosts[0].lease.folder);
    await stage.wait(5 * MINUTE);
    stage.assertUntouched(run);
  });

  scenario('runs out without both, which counts against no revision', async (stage) => {
    const run = await deployOn(stage, 1);
    for (const server of [stage.hdfs, stage.yarn]) server.hang(2 * MINUTE);
    await stage.successorOf(run, 3 * MINUTE);
    const { lastIncident, ledger } = stage.job().status;
    assert.deepEqual([lastIncident.reason, ledger.restarts], ['LeaseExpired', []]);
  });

  inEachMode('outlasts an hour without both during a hold, and is short again after it', async (stage, spec) => {
    const run = await deployOn(stage, 1, spec);
    setHold(stage, true);
    await stage.wait(MINUTE);
    for (const server of [stage.hdfs, stage.yarn]) server.hang(HOUR);
    await stage.wait(HOUR + MINUTE);
    setHold(stage, false);
    await stage.wait(MINUTE);
    stage.assertUntouched(run);
    stage.yarn.powerOff(stage.yarn.machines[0]);
    await stage.successorOf(run, 6 * MINUTE);
  });

  inEachMode('that a hold has lengthened is not taken to be short', async (stage, spec) => {
    await deployOn(stage, 0, spec);
    setHold(stage, true);
    await stage.wait(MINUTE);
    isolate(stage, stage.yarn.machines[0]);
    setHold(stage, false);
    assert.match((await stage.untilReason('EndUnproven')).message, /hold has lengthened its lease/);
    await stage.wait(10 * MINUTE);
    assert.equal(stage.runs().length, 1);
  });

  scenario('of a TaskManager that has missed the end of a hold is not taken to be short', async (stage) => {
    const run = await deployOn(stage, 1);
    setHold(stage, true);
    await stage.wait(MINUTE);
    stage.yarn.partition(stage.yarn.machines[1], ['hdfs', 'yarn', 'operator'], HOUR);
    setHold(stage, false);
    await stage.wait(MINUTE);
    stage.yarn.powerOff(stage.yarn.machines[0]);
    await stage.wait(4 * MINUTE);
    assert.equal(stage.runs().length, 1);
    await stage.successorOf(run, 3 * MINUTE);
  });

  scenario(
    "of another length makes a job Outdated if it is the YarnCluster's, and upgrades it if it is its own",
    async (stage) => {
      const run = await stage.deploy();
      stage.user.cluster({ recovery: { takeoverAfter: 'never' } });
      await stage.until(() => /the lease/.test(stage.condition('Outdated')?.message));
      stage.assertUntouched(run);
      const next = await stage.deploy({ recovery: { takeoverAfter: '2m' } });
      assert.equal(next.manager.settings['flinkyarn.lease.millis'], String(2 * MINUTE));
      assert.equal(stage.condition('Outdated'), undefined);
    },
  );

  scenario('ends a JobManager that hangs as it shuts down, so that a deletion goes on', async (stage) => {
    const { manager } = await deployOn(stage, 1);
    manager.app.lingers = HOUR;
    const since = stage.clock.now();
    await stage.deleteJob();
    assert.ok(stage.clock.now() - since < MINUTE);
  });

  scenario(
    'that is waited out does not lose the end of a multi-part program, which YARN then forgets',
    async (stage) => {
      const run = await stage.deploy({ mode: 'application', job: { multiPart: true } }, ['--records', '5000']);
      stage.stopOperators();
      await stage.until(() => run.state === 'FINISHED');
      await stage.wait(MINUTE);
      stage.yarn.powerOff(run.manager.container.node);
      stage.restartOperator();
      await stage.untilReason('WaitingForContainers');
      stage.yarn.forgetEnded();
      await stage.until(() => stage.job().status.phase === 'Succeeded');
    },
  );
});
