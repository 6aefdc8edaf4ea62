import assert from 'node:assert/strict';
import { PAUSED, SCHEDULED } from '../../../src/api/annotations.ts';
import { HOUR, MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { filesOf, isThere, PLURAL, remove, take, triggers, untilReason } from '../savepoints.ts';
import { NAME, scenario } from '../stage.ts';
import { NAMESPACE } from '../user.ts';
import { holds } from '../world.ts';

describe('savepoints.schedule', () => {
  const EVERY_MINUTE = { schedule: '* * * * *' };
  const scheduled = (stage) => stage.kubernetes.list(PLURAL).filter(({ metadata }) => metadata.labels?.[SCHEDULED]);
  const phases = (stage) => scheduled(stage).map(({ status }) => status.phase);
  /** Waits until half past the nth minute from now, when no savepoint is under way. */
  const minutes = (stage, n) => stage.wait(n * MINUTE + 30 * SECOND - (stage.clock.now() % MINUTE));

  scenario('takes one at each time, named after it, whatever restarts', async (stage) => {
    await stage.deploy({ savepoints: { schedule: ' */2\t* * * *\r\n' } });
    for (let restarts = 0; restarts < 6; restarts += 1) {
      await minutes(stage, 1);
      stage.restartOperator();
    }
    assert.deepEqual(
      scheduled(stage).map(({ metadata, spec, status }) => [metadata.name, spec.formatType, status.phase]),
      ['000200', '000400', '000600'].map((time) => [`orders-20260101-${time}`, 'native', 'Completed']),
    );
    assert.equal(triggers(stage), 3);
  });

  scenario('makes up for one missed time only', async (stage) => {
    await stage.deploy({ savepoints: EVERY_MINUTE });
    stage.stopOperators();
    await minutes(stage, 20);
    stage.startOperator();
    await stage.wait(20 * SECOND);
    assert.deepEqual(phases(stage), ['Completed']);
  });

  scenario('has missed nothing when it is new, and does not take a deleted one again', async (stage) => {
    await stage.deploy();
    await minutes(stage, 3);
    stage.edit({ savepoints: EVERY_MINUTE });
    await stage.wait(10 * SECOND);
    assert.equal(triggers(stage), 0);
    await minutes(stage, 1);
    await remove(stage, scheduled(stage)[0].metadata.name);
    await stage.wait(10 * SECOND);
    assert.deepEqual([phases(stage), triggers(stage)], [[], 1]);
  });

  scenario('starts none beside one that is slow', async (stage) => {
    await stage.deploy({ savepoints: EVERY_MINUTE });
    stage.savepoints = { takes: 10 * MINUTE };
    await minutes(stage, 8);
    assert.deepEqual(phases(stage), ['InProgress']);
  });

  for (const [what, rest] of Object.entries({
    suspended: (stage, on) => stage.edit({ job: { state: on ? 'suspended' : 'running' } }),
    paused: (stage, on) => stage.user.annotate('flinkjobs', NAME, { [PAUSED]: String(on) }),
    'on hold': (stage, on) => stage.user.cluster({ maintenance: on ? 'hold' : null }),
    'suspended for maintenance': (stage, on) => stage.user.cluster({ maintenance: on ? 'suspend' : null }),
  })) {
    scenario(`rests while the job is ${what}`, async (stage) => {
      await stage.deploy({ savepoints: EVERY_MINUTE });
      rest(stage, true);
      await minutes(stage, 5);
      assert.deepEqual(phases(stage), []);
      rest(stage, false);
      await stage.wait(25 * SECOND);
      assert.deepEqual(phases(stage), ['Completed']);
    });
  }

  scenario('that cannot be read stalls the job, which runs on and is still healed', async (stage) => {
    const run = await stage.deploy();
    stage.edit({ savepoints: { schedule: '61 * * * *' } });
    assert.match((await stage.untilReason('InvalidSchedule')).message, /"61 \* \* \* \*".*minute: 61/);
    await stage.wait(MINUTE);
    assert.deepEqual([holds(stage.job(), 'Stalled'), stage.job().status.phase, stage.runs()], [true, 'Running', [run]]);
    stage.yarn.kill(run.manager.app.id);
    const healed = await stage.successorOf(run);
    stage.edit({ savepoints: EVERY_MINUTE });
    await stage.until(() => triggers(stage) === 1);
    assert.deepEqual([stage.runs(), stage.ready().reason], [[run, healed], 'Running']);
  });

  scenario(
    'keeps the newest, those that are needed and those that it did not make, also past the job',
    async (stage) => {
      await stage.deploy({ savepoints: { ...EVERY_MINUTE, keep: 2 } });
      const paths = () => scheduled(stage).map(({ status }) => status.path);
      const files = () => filesOf(stage, NAME).map((path) => path.replace('/_metadata', ''));
      const manual = await take(stage, { disposeOnDelete: true });
      await minutes(stage, 1);
      const [needed] = paths();
      stage.edit({ job: { initialSavepointPath: needed } });
      await minutes(stage, 5);
      assert.deepEqual([paths().length, paths()[0], paths()[2]], [3, needed, stage.job().status.lastSavepoint.path]);
      assert.deepEqual(files(), paths());

      const newest = paths().slice(1);
      stage.edit({ job: { initialSavepointPath: null } });
      await stage.wait(10 * SECOND);
      await stage.deleteJob();
      await minutes(stage, 3);
      assert.deepEqual([paths(), files(), isThere(stage, manual)], [newest, newest, true]);
    },
  );

  for (const skew of [-5, 5]) {
    scenario(`keeps time with an operator whose clock is ${skew} minutes off`, async (stage) => {
      stage.skew = skew * MINUTE;
      stage.restartOperator();
      await stage.deploy({ savepoints: EVERY_MINUTE });
      for (let taken = 0; taken < 4; taken += 1) {
        stage.restartOperator();
        await stage.wait(5 * SECOND);
        assert.equal(triggers(stage), taken);
        await minutes(stage, 1);
      }
    });
  }

  scenario('goes on when a clock that was a day ahead is put right', async (stage) => {
    await stage.deploy({ savepoints: EVERY_MINUTE });
    stage.skew = 24 * HOUR;
    await minutes(stage, 2);
    const before = triggers(stage);
    stage.skew = 0;
    await minutes(stage, 3);
    assert.ok(triggers(stage) >= before + 3);
  });

  /** As the release made them. */
  function scheduleAsReleased(stage, minute, labels = { [SCHEDULED]: 'true' }) {
    const metadata = { namespace: NAMESPACE, name: `orders-20251231-23${minute}00`, labels };
    const created = stage.kubernetes.apply(PLURAL, { metadata, spec: { jobName: NAME, disposeOnDelete: true } });
    stage.kubernetes.save(PLURAL, { ...created, status: { ledger: { format: 1 } } });
    return untilReason(stage, 'Completed', metadata.name);
  }

  scenario('leaves the files when its namespace is deleted, also those that the release took', async (stage) => {
    await stage.deploy({ savepoints: EVERY_MINUTE });
    await scheduleAsReleased(stage, 58);
    await scheduleAsReleased(stage, 59, {});
    await minutes(stage, 2);
    const all = stage.kubernetes.list(PLURAL);
    for (const { metadata } of all) stage.user.delete(PLURAL, metadata.name);
    await stage.deleteJob();
    await stage.until(() => stage.kubernetes.list(PLURAL).length === 0);
    assert.deepEqual(
      all.map(({ status }) => isThere(stage, status.path)),
      [true, true, true, true],
    );
  });

  scenario('removes the files when a person asks for that, whatever the name', async (stage) => {
    await stage.deploy({ savepoints: EVERY_MINUTE });
    await minutes(stage, 1);
    const [{ metadata, spec }] = scheduled(stage);
    for (const name of [metadata.name, 'orders-20251231-235900']) {
      const path = await take(stage, { ...spec, disposeOnDelete: true }, name);
      await remove(stage, name);
      assert.equal(isThere(stage, path), false, name);
    }
  });

  scenario('prunes the files of those that the release took', async (stage) => {
    await stage.deploy({ savepoints: { ...EVERY_MINUTE, keep: 1 } });
    const { path } = await scheduleAsReleased(stage, 59);
    await minutes(stage, 1);
    assert.deepEqual([phases(stage), isThere(stage, path)], [['Completed'], false]);
  });

  scenario('that is removed with its keep leaves all its savepoints', async (stage) => {
    await stage.deploy({ savepoints: { ...EVERY_MINUTE, keep: 12 } });
    await minutes(stage, 12);
    stage.edit({ savepoints: null });
    await minutes(stage, 2);
    assert.equal(filesOf(stage, NAME).length, 12);
  });

  scenario('lets no failure push out a savepoint', async (stage) => {
    await stage.deploy({ savepoints: { ...EVERY_MINUTE, keep: 1 } });
    await minutes(stage, 1);
    stage.savepoints = { fault: 'unwritable' };
    await minutes(stage, 5);
    assert.deepEqual([phases(stage), triggers(stage)], [['Completed', 'Failed'], 6]);
  });
});
