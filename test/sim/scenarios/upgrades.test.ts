import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { programOf } from '../models/program.ts';
import { leftovers } from '../settled.ts';
import { IN_SESSION, inEachMode, scenario } from '../stage.ts';
import { JARS, TIMEOUTS } from '../user.ts';
import { holds } from '../world.ts';

const BIGGER = { taskManager: { memory: '2g' } };

describe('upgrades', () => {
  scenario('a new program stays on its host', async (stage) => {
    const old = await stage.deploy();
    const run = await stage.deploy({ job: { jarURI: JARS.other } });
    assert.deepEqual([run.manager, run.request.restoreFrom], [old.manager, old.stoppedWith]);
  });

  for (const upgradeMode of ['savepoint', 'last-state', 'stateless']) {
    scenario(`the pause with ${upgradeMode} includes no wait for Flink's cached answers`, async (stage) => {
      const old = await stage.deploy({ job: { upgradeMode } });
      const run = await stage.deploy();
      assert.ok(run.since - old.endedAt < SECOND, `The next run came after ${run.since - old.endedAt} ms`);
    });
  }

  for (const [what, patch] of Object.entries({ host: BIGGER, version: { flinkVersion: '2.3' } })) {
    scenario(`a new ${what} has its slots before the old run stops`, async (stage) => {
      const old = await stage.deploy();
      stage.edit(patch);
      await stage.until(() => old.stopping);
      assert.equal(stage.apps()[1].master.process.overview().freeSlots, 1);
      assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
      await stage.until(() => stage.yarn.live.length === 1);
    });
  }

  scenario('a job that was about to follow its session does not keep that from being deleted', async (stage) => {
    const old = await stage.deploy(IN_SESSION);
    stage.user.session(SESSION, { restartNonce: 1 });
    await stage.until(() => old.stopping);
    stage.user.cluster({ maintenance: 'hold' });
    await stage.until(() => old.state === 'FINISHED');
    stage.user.delete('flinksessions', SESSION);
    await stage.wait(MINUTE);
    stage.user.cluster({ maintenance: null });
    await stage.until(() => !stage.user.get('flinksessions', SESSION));
    stage.user.session(SESSION);
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
  });

  scenario('the old host stands by for a new run that is slow to be stable, but not for long', async (stage) => {
    const old = await stage.deploy();
    stage.edit(BIGGER, ['--restore-ms', String(5 * MINUTE)]);
    await stage.until(() => stage.runs()[1]);
    await stage.wait(20 * SECOND);
    assert.ok(stage.yarn.live.includes(old.manager.app));
    await stage.until(() => !stage.yarn.live.includes(old.manager.app), MINUTE);
  });

  scenario('with no room for a second host, the old run stops first', async (stage) => {
    const old = await stage.deploy({ yarn: { queue: 'small' } });
    stage.edit(BIGGER);
    const run = await stage.successorOf(old, 30 * SECOND);
    assert.ok(run.manager.app.report.startedTime >= old.endedAt);
  });

  scenario('the room for a second host is taken while it warms up', async (stage) => {
    const old = await stage.deploy({ upgrade: { stableTimeout: '1m' } });
    stage.edit(BIGGER);
    await stage.until(() => stage.apps()[1]);
    stage.yarn.capacity.default = 5120;
    await stage.wait(50 * SECOND);
    assert.ok(old.isProcessing);
    assert.equal((await stage.successorOf(old)).manager.app, stage.apps()[1]);
  });

  scenario('a run that would not fit even in place of the old is refused', async (stage) => {
    const old = await stage.deploy({ yarn: { queue: 'small' } });
    stage.edit({ job: { parallelism: 4 } });
    await stage.untilReason('QueueFull');
    await stage.wait(MINUTE);
    assert.deepEqual([old.isProcessing, stage.ready().reason], [true, 'QueueFull']);
  });

  scenario('a new JobManager has loaded its client for HDFS before the old run stops', async (stage) => {
    const old = await stage.deploy();
    const run = await stage.deploy(BIGGER);
    assert.ok(run.manager.warmedAt < old.endedAt);
  });

  scenario('a handover goes on when the warm-up of its JobManager fails', async (stage) => {
    const old = await stage.deploy();
    stage.network.trap('lost request', 'flink.warmUp');
    const run = await stage.deploy(BIGGER);
    assert.deepEqual([run.manager.warmedAt, run.request.restoreFrom], [undefined, old.stoppedWith]);
  });

  scenario('a change of cluster is a handover', async (stage) => {
    const old = await stage.deploy();
    const tenants = [{ namespaces: ['team'], user: 'flink', stateDir: '/user/flink/moved' }];
    stage.user.cluster({ tenants }, 'other');
    const run = await stage.deploy({ cluster: 'other' });
    assert.ok(run.manager.app.report.startedTime < old.endedAt);
    assert.equal(run.request.restoreFrom, old.stoppedWith);
    assert.match(run.latest.path, /\/moved\//);
    await stage.deleteJob();
    assert.deepEqual(leftovers(stage), []);
  });

  scenario("a session's successor takes its jobs over, each from a savepoint", async (stage) => {
    const olds = [await stage.deploy(IN_SESSION, [], 'a'), await stage.deploy(IN_SESSION, [], 'b')];
    stage.user.session(SESSION, BIGGER);
    for (const old of olds) {
      const run = await stage.successorOf(old);
      assert.deepEqual([run.manager.app, run.request.restoreFrom], [stage.apps(SESSION)[1], old.stoppedWith]);
    }
    await stage.until(() => stage.yarn.live.length === 1);
  });

  scenario('twenty jobs share one upload of a jar, which goes with the last', async (stage) => {
    const names = Array.from({ length: 20 }, (_, index) => `job${index}`);
    stage.user.session(SESSION);
    for (const name of names) stage.user.job(name, IN_SESSION);
    for (const name of names) await stage.untilReason('Running', name);
    const { uploads } = stage.runs('job0')[0].manager;
    for (const name of names.slice(1)) await stage.deleteJob(name);
    assert.deepEqual([stage.calls('flink.uploadJar').length, uploads.size], [1, 1]);
    await stage.deleteJob('job0');
    assert.equal(uploads.size, 0);
  });

  scenario('a session refuses a submission after it has started the job', async (stage) => {
    stage.user.session(SESSION);
    await stage.until(() => stage.jobManagers[0]);
    const [manager] = stage.jobManagers;
    const start = manager.start.bind(manager);
    manager.start = (...args) => start(...args) ?? 'java.lang.Exception: System.exit(0) after execute()';
    const run = await stage.deploy(IN_SESSION);
    assert.deepEqual([stage.runs(), stage.job().status.job.id], [[run], run.id]);
  });
});

describe('rollback', () => {
  for (const [mode, spec] of Object.entries({ 'per-job': {}, session: IN_SESSION })) {
    scenario(`a main() that throws never stops the old run (${mode})`, async (stage) => {
      const old = await stage.deploy(spec);
      stage.edit({}, ['--throw', 'No topic']);
      assert.match((await stage.untilReason('MainThrew')).message, /No topic/);
      await stage.wait(MINUTE);
      assert.deepEqual([stage.runs().length, old.isProcessing], [1, true]);
    });
  }

  const rollsBack = (options, cause) => async (stage, spec) => {
    const old = await stage.deploy(spec);
    stage.hdfs.erase(JARS.good);
    stage.edit({ job: { jarURI: JARS.other } }, options);
    await stage.until(() => {
      assert.notEqual(stage.job().status.phase, 'Failed');
      return stage.runs().length === 3 && stage.runs()[2].isProcessing;
    });
    await stage.wait(MINUTE);
    const run = stage.runs().at(-1);
    assert.deepEqual([run.program, run.request.restoreFrom, run.isProcessing], [old.program, old.stoppedWith, true]);
    assert.deepEqual([holds(stage.job(), 'Stalled'), stage.job().status.phase], [true, 'Running']);
    assert.match(stage.ready().message, cause);
    assert.equal((await stage.deploy()).program.label, 3);
  };
  inEachMode('a run that cannot restore', rollsBack(['--uid', 'renamed', '--own-janino'], /Cannot map/));
  inEachMode('a run that crashes before it is stable', rollsBack(['--fail', 'Bad record'], /Bad record/));
  scenario('a main() that throws in application mode', (stage) =>
    rollsBack(['--throw', 'No topic'], /No topic/)(stage, { mode: 'application' }),
  );

  scenario('a handover that fails at once goes back to the old host', async (stage) => {
    const old = await stage.deploy();
    stage.edit({ ...BIGGER, upgrade: { preflight: false } }, ['--uid', 'renamed', '--own-janino']);
    await stage.until(() => stage.runs()[2]?.isProcessing);
    const run = stage.runs()[2];
    assert.deepEqual(
      [run.manager.app.report.id, run.request.restoreFrom],
      [old.manager.app.report.id, old.stoppedWith],
    );
    await stage.until(() => stage.yarn.live.length === 1);
  });

  const stays = (patch, options) => async (stage, spec) => {
    await stage.deploy(spec);
    stage.edit(patch, options);
    await stage.wait(15 * MINUTE);
    assert.deepEqual([stage.runs().length, stage.ready().reason], [2, 'Running']);
  };
  inEachMode('none for a slow restore', stays({}, ['--restore-ms', String(12 * MINUTE)]));
  inEachMode(
    'none for a ten-minute checkpoint interval',
    stays({ flinkConfiguration: { 'execution.checkpointing.interval': '10min' } }, []),
  );

  inEachMode('a crash-looping job receives its fix', async (stage, spec) => {
    const old = await stage.deploy(spec);
    old.program.fails = 'Bad record';
    old.fail('Bad record');
    await stage.untilReason('CrashLooping');
    assert.equal((await stage.deploy()).request.restoreFrom, old.latest.path);
  });
});

describe('pruning', () => {
  inEachMode('removes old files, and spares what a run or a rollback needs', async (stage, spec) => {
    await stage.deploy({ ...spec, savepoints: { keep: 1 } });
    for (const upgradeMode of ['savepoint', 'savepoint', 'last-state', 'last-state']) {
      await stage.deploy({ job: { upgradeMode } });
    }
    const exists = (path) => path !== undefined && stage.hdfs.exists(`${path}/_metadata`);
    assert.deepEqual(
      stage.runs().map(({ stoppedWith, latest }) => exists(stoppedWith ?? latest.path)),
      [false, true, false, true, true],
    );
    await stage.wait(10 * MINUTE);
    const jars = stage.hdfs.leaves(stage.folder).filter((path) => path.endsWith('.jar'));
    // A host that outlasts its first run keeps the files that it was launched with.
    assert.equal(jars.length, spec.mode || spec.session ? 1 : 2);
    const stable = stage.runs().at(-1);
    stage.edit({}, ['--fail', 'Bad record']);
    await stage.wait(2 * MINUTE);
    assert.deepEqual([stage.runs().at(-1).program, stage.runs().at(-1).isProcessing], [stable.program, true]);
  });
});

describe('adoption', () => {
  const checkpoints = {
    'execution.checkpointing.dir': 'hdfs://ns/theirs',
    'execution.checkpointing.interval': '10s',
    'execution.checkpointing.externalized-checkpoint-retention': 'RETAIN_ON_CANCELLATION',
  };

  async function adopt(stage, settings) {
    const app = stage.launchForeignSession({ ...TIMEOUTS, ...settings });
    await stage.until(() => app.master?.process);
    const request = { id: stage.random.hex(32), parallelism: 1, settings: {} };
    app.master.process.start(request, programOf('', ['--name', 'orders']));
    app.isForeign = settings['execution.target'] === undefined;
    return stage.deploy({ adopt: { applicationId: app.id } });
  }

  for (const [where, target, left] of [
    ['a session', {}, 2],
    ['its own application', { 'execution.target': 'embedded' }, 1],
  ]) {
    scenario(`takes over a job in ${where} without a restart, and then upgrades it`, async (stage) => {
      const old = await adopt(stage, { ...checkpoints, ...target });
      await stage.wait(MINUTE);
      assert.deepEqual([stage.runs(), stage.job().status.job.id], [[old], old.id]);
      assert.equal((await stage.deploy()).request.restoreFrom, old.stoppedWith);
      await stage.wait(MINUTE);
      assert.equal(stage.yarn.live.length, left);
    });
  }

  scenario('warns of a job whose state would not survive a crash', async (stage) => {
    await adopt(stage, {});
    const { reason } = stage.job().status.conditions.find(({ type }) => type === 'Degraded');
    assert.equal(reason, 'NoRecoveryPoint');
  });
});

describe('an edit that follows a handover at once', () => {
  scenario('may go back to the host that the job has just left, however old that is', async (stage) => {
    const first = await stage.deploy({ upgrade: { preflightOn: 'live' } });
    await stage.wait(10 * MINUTE);
    stage.checkpointMs = 10_000;
    stage.edit({ taskManager: { memory: '2g' } });
    const moved = await stage.successorOf(first);
    stage.edit({ taskManager: null }, []);
    assert.equal((await stage.successorOf(moved)).manager.app.id, first.manager.app.id);
  });
});
