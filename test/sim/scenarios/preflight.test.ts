import assert from 'node:assert/strict';
import { MINUTE } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { IN_SESSION, scenario } from '../stage.ts';
import { FOLDER } from '../user.ts';

const LEAKS = ['--leak', '30'];
const crashes = (stage) => stage.yarn.history.filter(({ hasCrashed }) => hasCrashed).map(({ id }) => id);

describe('a main() that kills its JobManager', () => {
  const ways = { 'in place': {}, 'stop-first': { upgrade: { strategy: 'stop-first' } }, 'in a session': IN_SESSION };
  for (const [way, spec] of Object.entries(ways)) {
    for (const [when, after] of [
      ['at once', '0'],
      ['just after it has returned', '500'],
    ]) {
      scenario(`${when} is refused, and the old run does not notice (${way})`, async (stage) => {
        const run = await stage.deploy(spec);
        stage.edit({}, ['--kill', after]);
        await stage.wait(2 * MINUTE);
        stage.assertUntouched(run);
        assert.equal((await stage.untilStalled()).reason, 'PreflightFailed');
        assert.match(stage.ready().message, /OutOfMemoryError/);
        assert.deepEqual([stage.preflights().length, stage.yarn.live], [1, [run.manager.app]]);
      });
    }
  }

  scenario('is refused in a handover, although YARN starts the JobManager again at the same address', async (stage) => {
    stage.yarn.machines.splice(1);
    const run = await stage.deploy();
    stage.edit({ flinkConfiguration: { 'high-availability.type': 'zookeeper' } }, ['--kill', '500']);
    await stage.wait(2 * MINUTE);
    stage.assertUntouched(run);
    assert.equal((await stage.untilStalled()).reason, 'PreflightFailed');
  });

  scenario("is refused on its first deploy, and its session's other job does not notice", async (stage) => {
    const run = await stage.deploy(IN_SESSION);
    stage.user.job('newcomer', IN_SESSION, ['--kill', '0']);
    await stage.wait(2 * MINUTE);
    stage.assertUntouched(run);
    assert.equal((await stage.untilStalled('newcomer')).reason, 'PreflightFailed');
  });

  for (const [preflightOn, sessions] of Object.entries({ auto: 1, live: 2 })) {
    for (const after of ['0', '500']) {
      scenario(`after ${after} ms is refused on its way into an empty session (${preflightOn})`, async (stage) => {
        const run = await stage.deploy({ upgrade: { preflightOn } });
        stage.user.session(SESSION);
        stage.edit(IN_SESSION, ['--kill', after]);
        await stage.wait(2 * MINUTE);
        stage.assertUntouched(run);
        assert.deepEqual([stage.ready().reason, stage.apps(SESSION).length], ['PreflightFailed', sessions]);
      });
    }
  }
});

describe('where a new main() is tried', () => {
  scenario('a JobManager of its own has no TaskManager, and is gone before the old run stops', async (stage) => {
    const run = await stage.deploy();
    stage.edit({}, []);
    await stage.until(() => stage.calls('flink.stop').length > 0);
    assert.deepEqual(
      stage.preflights().map(({ numbered, submission }) => [numbered, submission.attempts.max]),
      [[1, 1]],
    );
    assert.deepEqual(stage.yarn.live, [run.manager.app]);
    assert.equal((await stage.successorOf(run)).manager, run.manager);
  });

  scenario("the time that it takes to prove the old run's end is not held against it", async (stage) => {
    const run = await stage.deploy({ upgrade: { stableTimeout: '20s' } });
    stage.edit({}, []);
    await stage.untilReason('Preflight');
    const { node } = stage.preflights()[0].master;
    // A node that does not answer may still run its tasks.
    stage.yarn.cutOff(
      stage.yarn.machines.find(
        (each) => each !== node && [...each.containers].some(({ app }) => app === run.manager.app),
      ),
      45_000,
    );
    stage.yarn.exit(run.manager.app.master, 'exitCode: 137');
    await stage.untilReason('Running');
    assert.notEqual(stage.runs().at(-1).program.label, run.program.label);
  });

  scenario('a session that has died keeps its files until a JobManager that uses them has ended', async (stage) => {
    stage.user.session(SESSION, { files: [{ name: 'deps', uri: FOLDER, as: 'classpath' }] });
    const run = await stage.deploy(IN_SESSION);
    stage.edit({}, []);
    await stage.untilReason('Preflight');
    stage.yarn.kill(run.manager.app.id, 'Killed by an administrator.');
    stage.user.delete('flinksessions', SESSION);
    await stage.until(() => !stage.user.get('flinksessions', SESSION));
    assert.equal(stage.yarn.live.length, 0);
  });

  scenario('preflightOn: live starts no other application', async (stage) => {
    const run = await stage.deploy({ upgrade: { preflightOn: 'live' } });
    stage.edit({}, ['--throw', 'No such topic']);
    await stage.untilReason('MainThrew');
    stage.assertUntouched(run);
    assert.equal(stage.yarn.history.length, 1);
  });

  scenario('a queue with no room for another JobManager leaves it to the live one', async (stage) => {
    const run = await stage.deploy({ yarn: { queue: 'small' } });
    stage.yarn.capacity.small -= stage.yarn.freeMb('small');
    stage.edit({}, ['--throw', 'No such topic']);
    await stage.untilReason('MainThrew');
    stage.assertUntouched(run);
    assert.equal(stage.yarn.history.length, 1);
  });
});

describe('a main() that leaks classes', () => {
  for (const preflightOn of ['auto', 'live']) {
    scenario(`gets a new host before the metaspace is full (preflightOn: ${preflightOn})`, async (stage) => {
      const first = await stage.deploy({ upgrade: { preflightOn } }, LEAKS);
      for (let upgrades = 0; upgrades < 8; upgrades += 1) {
        const old = stage.runs().at(-1);
        const run = await stage.deploy({}, LEAKS);
        assert.deepEqual([crashes(stage), run.request.restoreFrom], [[], old.stoppedWith]);
      }
      assert.equal(stage.runs()[1].manager, first.manager);
      assert.notEqual(stage.runs().at(-1).manager, first.manager);
    });
  }

  scenario("gets a new host before a TaskManager's metaspace is full", async (stage) => {
    await stage.deploy({ flinkConfiguration: { 'jobmanager.memory.jvm-metaspace.size': '700m' } }, LEAKS);
    for (let upgrades = 0; upgrades < 8; upgrades += 1) {
      const run = await stage.deploy({}, LEAKS);
      assert.deepEqual([run.restarts, run.loadedOn.size, crashes(stage)], [0, 1, []]);
    }
  });

  scenario('is refused by a session that has no room for it, and runs on as it was', async (stage) => {
    let run = await stage.deploy(IN_SESSION, LEAKS);
    for (let upgrades = 0; upgrades < 8 && !stage.condition('Stalled'); upgrades += 1) {
      run = stage.runs().at(-1);
      stage.edit({}, LEAKS);
      await stage.wait(MINUTE);
      assert.deepEqual(crashes(stage), []);
    }
    assert.equal((await stage.untilStalled()).reason, 'SessionOutOfMemory');
    stage.assertUntouched(run);
  });
});

describe("a move to a session's successor", () => {
  scenario('whose main() throws once leaves the job running, and is tried again', async (stage) => {
    const run = await stage.deploy(IN_SESSION, ['--throw-on', '2']);
    stage.user.session(SESSION, { restartNonce: 1 });
    await stage.until(() => stage.trace.counts['a main() fails once']);
    await stage.wait(MINUTE / 2);
    stage.assertUntouched(run);
    assert.deepEqual([stage.ready().status, stage.condition('Degraded')?.reason], ['True', 'HandoverFailed']);
    const next = await stage.successorOf(run, 2 * MINUTE);
    assert.deepEqual([next.manager.app, next.request.restoreFrom], [stage.apps(SESSION)[1], run.stoppedWith]);
    await stage.wait(MINUTE);
    assert.deepEqual([stage.ready().reason, stage.condition('Degraded')], ['Running', undefined]);
  });
});

describe("a main() that kills its session's JobManager, with no preflight", () => {
  scenario('uses up its restarts, and is not submitted for ever', async (stage) => {
    stage.user.session(SESSION);
    stage.edit({ ...IN_SESSION, upgrade: { preflight: false }, restartPolicy: { maxRestarts: 1 } }, ['--kill', '0']);
    assert.equal((await stage.untilStalled()).reason, 'OutOfRestarts');
    assert.equal(stage.calls('flink.run').length, 2);
  });
});

describe('an edit after a preflight has failed', () => {
  scenario('that turns the preflight off deploys the revision', async (stage) => {
    const old = await stage.deploy();
    stage.edit({}, ['--throw-on', '1']);
    await stage.untilStalled();
    stage.edit({ upgrade: { preflight: false } });
    assert.equal((await stage.successorOf(old)).program.label, 2);
  });
});

describe('a return to the stable revision, while another is on trial', () => {
  for (const strategy of ['auto', 'new-cluster']) {
    scenario(`is not refused for a main() that throws once (${strategy})`, async (stage) => {
      const old = await stage.deploy({}, ['--throw-on', '2']);
      const { args } = stage.job().spec.job;
      stage.edit({}, ['--restore-ms', String(10 * MINUTE)]);
      await stage.until(() => stage.runs().length === 2);
      stage.edit({ job: { args }, upgrade: { strategy } });
      await stage.untilReason('Running');
      assert.deepEqual(
        [stage.runs().at(-1).program.label, stage.trace.counts['a main() fails once']],
        [old.program.label, 1],
      );
    });
  }
});

describe('a planned move that cannot go ahead', () => {
  const spoilers = {
    'its savepoint fails': (stage) => Object.assign(stage.savepoints, { fault: 'unwritable' }),
    'its plan is refused': (stage) => {
      stage.hdfs.erase(`${stage.folder}/work`);
      stage.user.overwrite(stage.job().spec.job.jarURI);
    },
  };
  for (const [why, spoil] of Object.entries(spoilers)) {
    scenario(`leaves the job Ready and Degraded when ${why}`, async (stage) => {
      const run = await stage.deploy(IN_SESSION);
      spoil(stage);
      stage.user.session(SESSION, { restartNonce: 1 });
      await stage.wait(40_000);
      assert.deepEqual([stage.ready().reason, stage.condition('Degraded')?.status], ['Running', 'True']);
      stage.assertUntouched(run);
    });
  }
});

describe('a main() that leaves no thread behind', () => {
  scenario('is not waited for', async (stage) => {
    const run = await stage.deploy();
    stage.edit({}, []);
    await stage.successorOf(run, 4000);
  });
});
