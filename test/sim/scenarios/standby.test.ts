import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { HOUR, MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { leftovers } from '../settled.ts';
import { IN_SESSION, NAME, scenario } from '../stage.ts';

const STANDBY = { recovery: { standby: true } };

const appOf = (stage, { status }) => stage.yarn.live.find(({ id }) => id === status.standby?.applicationId);

/** Waits until the job has a standby other than the given one, and gives it. */
async function standbyOf(stage, { other, name = NAME } = {}) {
  await stage.until(() => ![undefined, other].includes(appOf(stage, stage.job(name))));
  await stage.wait(5 * SECOND);
  return appOf(stage, stage.job(name));
}

const crashJobManager = ({ yarn }, { manager }) => yarn.exit(manager.container);

describe('a standby', () => {
  for (const mode of ['per-job', 'application']) {
    scenario(`takes the run after a crash, and is replaced (${mode})`, async (stage) => {
      const run = await stage.deploy({ ...STANDBY, mode });
      const standby = await standbyOf(stage);
      const launches = stage.calls('yarn.submit').length;
      crashJobManager(stage, run);
      const next = await stage.successorOf(run);
      assert.deepEqual(
        [next.manager.app.id, next.request.restoreFrom, stage.calls('yarn.submit').length],
        [standby.id, run.latest.path, launches],
      );
      await standbyOf(stage, { other: standby });
      await stage.deleteJob();
      assert.deepEqual(leftovers(stage), []);
    });
  }

  scenario('is made and ended while the job stays Ready, is counted, and causes no writes', async (stage) => {
    const run = await stage.deploy();
    const [alone, events] = [stage.job().status.usage.memoryMB, stage.kubernetes.events.length];
    stage.edit(STANDBY);
    await standbyOf(stage);
    assert.equal(stage.job().status.usage.memoryMB, 2 * alone);
    const writes = stage.network.effects.length;
    await stage.wait(HOUR);
    assert.equal(stage.network.effects.length, writes);
    stage.edit({ recovery: null });
    await stage.until(() => stage.yarn.live.length === 1);
    stage.assertUntouched(run);
    assert.equal(stage.kubernetes.events.length, events);
  });

  scenario('tries an edit and runs it, with no other JobManager, and the old host stands by then', async (stage) => {
    const run = await stage.deploy(STANDBY);
    const standby = await standbyOf(stage);
    const launches = stage.calls('yarn.submit').length;
    stage.edit({}, []);
    const next = await stage.successorOf(run);
    const second = await standbyOf(stage, { other: standby });
    assert.deepEqual(
      [next.manager.app.id, second.id, stage.calls('yarn.submit').length],
      [standby.id, run.manager.app.id, launches],
    );
  });

  scenario('keeps an edit that kills its JobManager away from the job, and is made again', async (stage) => {
    const run = await stage.deploy(STANDBY);
    const standby = await standbyOf(stage);
    stage.edit({}, ['--kill', '500']);
    assert.equal((await stage.untilStalled()).reason, 'PreflightFailed');
    await standbyOf(stage, { other: standby });
    stage.assertUntouched(run);
  });

  scenario('gives way to a job that is down, one at a time, and comes back when there is room', async (stage) => {
    for (const name of ['a', 'b']) await stage.deploy(STANDBY, [], name);
    for (const name of ['a', 'b']) await standbyOf(stage, { name });
    stage.yarn.capacity.default -= stage.yarn.freeMb('default');
    await stage.deploy();
    await stage.wait(2 * MINUTE);
    assert.deepEqual(
      ['a', 'b'].map((name) => stage.condition('Degraded', name)?.reason),
      ['NoStandby', undefined],
    );
    await stage.deleteJob();
    await standbyOf(stage, { name: 'a' });
    assert.equal(stage.condition('Degraded', 'a'), undefined);
  });

  scenario('is not asked for in a queue without room, and status says so', async (stage) => {
    const run = await stage.deploy({ ...STANDBY, yarn: { queue: 'small' } });
    await stage.wait(10 * MINUTE);
    assert.match(stage.condition('Degraded').message, /^There is no standby. The queue small has no room/);
    assert.deepEqual([stage.ready().reason, stage.apps().length], ['Running', 1]);
    stage.assertUntouched(run);
  });

  scenario('is replaced when a Secret that it was launched with changes', async (stage) => {
    stage.user.secret('database', 'first-value');
    const secretKeyRef = { name: 'database', key: 'password' };
    const run = await stage.deploy({ ...STANDBY, flinkConfigurationFrom: [{ key: 's3.secret-key', secretKeyRef }] });
    const standby = await standbyOf(stage);
    stage.user.secret('database', 'second-value');
    await standbyOf(stage, { other: standby });
    stage.assertUntouched(run);
  });

  scenario("is launched again, twice at most, if its JobManager lands beside the run's", async (stage) => {
    await stage.deploy();
    const { node } = stage.apps()[0].master;
    mock.method(stage.random, 'pick', (among) => (among.includes(node) ? node : among[0]));
    stage.edit(STANDBY);
    await standbyOf(stage);
    assert.deepEqual([stage.apps().length, stage.yarn.live.length], [4, 2]);
  });

  scenario("of a session takes the session's jobs after a crash", async (stage) => {
    stage.user.session(SESSION, STANDBY);
    const run = await stage.deploy(IN_SESSION);
    const session = () => stage.user.get('flinksessions', SESSION);
    await stage.until(() => appOf(stage, session()));
    const standby = appOf(stage, session());
    crashJobManager(stage, run);
    assert.equal((await stage.successorOf(run)).manager.app.id, standby.id);
    await stage.until(() => ![undefined, standby].includes(appOf(stage, session())));
  });

  scenario('of a session is given up if YARN never starts it, and the status says so', async (stage) => {
    stage.user.session(SESSION);
    await stage.deploy(IN_SESSION);
    mock.method(stage.yarn, 'schedule', () => {});
    stage.user.session(SESSION, STANDBY);
    const warning = () =>
      stage.user.get('flinksessions', SESSION).status.conditions.find(({ type }) => type === 'Degraded');
    await stage.until(warning, 7 * MINUTE);
    assert.equal(warning().reason, 'NoStandby');
  });
});
