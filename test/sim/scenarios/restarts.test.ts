import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { inEachMode, scenario } from '../stage.ts';

const RESET = 'IOException: Connection reset';

describe('a job in the middle of one restart', () => {
  for (const [kept, options] of [
    ['not retained', ['--discards']],
    ['retained', []],
  ]) {
    inEachMode(`is suspended with a savepoint once it is back, with checkpoints ${kept}`, async (stage, spec) => {
      const run = await stage.deploy(spec, options);
      run.fail(RESET);
      stage.edit({ job: { state: 'suspended' } });
      await stage.untilReason('Suspended');
      assert.deepEqual([run.state, stage.calls('flink.cancel')], ['FINISHED', []]);
      const next = await stage.deploy({ job: { state: 'running' } }, options);
      assert.equal(next.request.restoreFrom, run.stoppedWith);
    });
  }

  scenario('makes an edit wait, and says so', async (stage) => {
    const run = await stage.deploy({}, ['--discards', '--restore-ms', '40000']);
    run.fail(RESET);
    stage.edit({}, []);
    await stage.wait(30 * SECOND);
    assert.deepEqual([run.state, stage.ready().reason], ['RUNNING', 'JobRestarting']);
    const next = await stage.successorOf(run);
    assert.deepEqual([run.state, next.request.restoreFrom], ['FINISHED', run.stoppedWith]);
  });
});

describe('a job that does not come back from a restart', () => {
  const NEVER_BACK = ['--restore-ms', String(60 * MINUTE)];

  scenario('is cancelled after two minutes, and resumes from its retained checkpoint', async (stage) => {
    const run = await stage.deploy({}, NEVER_BACK);
    run.fail(RESET);
    stage.edit({}, []);
    await stage.wait(100 * SECOND);
    assert.equal(run.state, 'RUNNING');
    const next = await stage.successorOf(run);
    assert.deepEqual([run.state, next.request.restoreFrom], ['CANCELED', run.latest.path]);
  });

  scenario(
    'is not cancelled while that would delete its only checkpoint, until the spec gives it up',
    async (stage) => {
      const run = await stage.deploy({}, ['--discards', ...NEVER_BACK]);
      run.fail(RESET);
      stage.edit({}, []);
      await stage.wait(3 * MINUTE);
      assert.equal(run.state, 'RUNNING');
      const { reason, message } = await stage.untilStalled();
      assert.equal(reason, 'NoRecoveryPoint');
      assert.match(message, /stateless/);
      stage.edit({ job: { upgradeMode: 'stateless' } });
      assert.equal((await stage.successorOf(run)).request.restoreFrom, undefined);
    },
  );
});

describe('a bounded job that ends while a stop is noted but not sent', () => {
  inEachMode('has succeeded', async (stage, spec) => {
    const run = await stage.deploy(spec, ['--records', '2000']);
    stage.network.trap('crash before', 'flink.stop');
    stage.edit({ job: { state: 'suspended' } });
    await stage.until(() => !stage.operators[0].alive);
    await stage.downtime(30 * SECOND);
    assert.deepEqual([run.state, run.stoppedWith], ['FINISHED', undefined]);
    await stage.wait(MINUTE);
    stage.edit({ job: { state: 'running' } });
    await stage.wait(MINUTE);
    assert.deepEqual([stage.ready().reason, stage.runs().length], ['Succeeded', 1]);
  });

  scenario('has succeeded, also if only its archive is left to say so', async (stage) => {
    const run = await stage.deploy({}, ['--records', '2000']);
    stage.network.trap('crash before', 'flink.stop');
    stage.edit({ job: { state: 'suspended' } });
    await stage.until(() => !stage.operators[0].alive);
    stage.clock.after(45 * SECOND, () => stage.yarn.exit(run.manager.container));
    await stage.downtime(MINUTE);
    assert.deepEqual([run.state, run.manager.isListening], ['FINISHED', false]);
    await stage.wait(MINUTE);
    stage.edit({ job: { state: 'running' } });
    await stage.wait(MINUTE);
    assert.deepEqual([stage.ready().reason, stage.runs().length], ['Succeeded', 1]);
  });
});

describe('a job that Flink restarts after each stop that fails', () => {
  scenario('is not taken for a crash loop, and is asked less and less often', async (stage) => {
    const run = await stage.deploy({ flinkConfiguration: { 'execution.checkpointing.interval': '1h' } });
    stage.savepoints = { fault: 'unwritable', restarts: true };
    stage.edit({}, []);
    await stage.wait(10 * MINUTE);
    assert.deepEqual(
      [run.isProcessing, stage.ready().reason, stage.calls('flink.stop').length],
      [true, 'SavepointFailed', 4],
    );
  });
});

describe('a job that has restarted three times in its life', () => {
  scenario('does not pass these failures on to the revision that follows it', async (stage) => {
    const run = await stage.deploy({ upgrade: { preflight: false } });
    for (let failures = 0; failures < 3; failures += 1) {
      run.fail('IOException: Connection reset');
      await stage.wait(MINUTE);
    }
    stage.network.trap('crash after', 'flink.stop');
    stage.edit({}, []);
    await stage.until(() => stage.calls('flink.stop').length === 1);
    await stage.downtime(11 * MINUTE);
    assert.equal((await stage.successorOf(run)).program.label, 2);
  });
});

describe('a JobManager that is killed', () => {
  for (const lag of [0, 1500]) {
    scenario(
      `is noticed at once, and replaced within a second of YARN's word, which takes ${lag} ms`,
      async (stage) => {
        const { manager } = await stage.deploy();
        await stage.wait(10 * MINUTE);
        stage.yarn.partition(manager.container.node, ['yarn'], lag);
        stage.yarn.halt(manager.container, 'exitCode: 137');
        await stage.until(() => stage.ready().reason !== 'Running', 200);
        await stage.untilReason('Launching', undefined, lag + SECOND);
      },
    );
  }
});

describe('a session that has died again and again', () => {
  scenario('is still launched again within a minute', async (stage) => {
    stage.user.session('shared');
    for (let deaths = 0; deaths < 10; deaths += 1) {
      await stage.until(() => stage.jobManagers.length === 1, MINUTE + 10 * SECOND);
      stage.yarn.exit(stage.jobManagers[0].container);
    }
  });
});
