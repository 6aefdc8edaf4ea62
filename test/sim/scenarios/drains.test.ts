import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { HOUR, MINUTE } from '../../../src/runtime/clock.ts';
import { inEachMode, scenario } from '../stage.ts';

/** Puts all that is launched from now on onto one node, and gives the function that opens the others again. */
function confine({ yarn }) {
  const others = yarn.machines.slice(1);
  for (const node of others) node.isActive = false;
  return () => others.map((node) => Object.assign(node, { isActive: true }));
}

describe('a node that YARN decommissions', () => {
  inEachMode('is left with a savepoint, if only a TaskManager is there too', async (stage, spec) => {
    const run = await stage.deploy(spec);
    const [{ node }] = run.taskManagers;
    stage.yarn.decommission(node, HOUR);
    const next = await stage.successorOf(run);
    assert.deepEqual([run.restarts, next.request.restoreFrom], [0, run.stoppedWith]);
    await stage.until(() => node.containers.size === 0);
    await stage.wait(5 * MINUTE);
    stage.assertUntouched(next);
  });

  scenario('is no cause to move with drainNodes off, or for a job that has nothing there', async (stage) => {
    const run = await stage.deploy();
    stage.yarn.decommission(stage.yarn.addNode(), HOUR);
    await stage.wait(2 * MINUTE);
    stage.user.cluster({ drainNodes: false });
    stage.yarn.decommission(run.taskManagers[0].node, HOUR);
    await stage.wait(2 * MINUTE);
    stage.assertUntouched(run);
  });

  scenario('is no cause to move a job that came there after the decommission was called off', async (stage) => {
    const [node] = stage.yarn.machines;
    node.isDraining = true;
    await stage.deploy({}, [], 'a');
    const asking = mock.method(stage.yarn, 'drainingNodes');
    await stage.until(() => asking.mock.callCount() > 0);
    node.isDraining = false;
    confine(stage);
    await stage.deploy({}, [], 'b');
    await stage.wait(MINUTE);
    assert.deepEqual([stage.runs('b').length, stage.apps('b').length], [1, 1]);
  });

  for (const [seconds, expected] of [
    [3600, (most) => most === 2],
    [120, (most) => most > 4],
  ]) {
    scenario(`is left at a pace that suits a timeout of ${seconds} s`, async (stage) => {
      stage.hadoopSettings = { decommissionSeconds: seconds };
      const names = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'];
      const open = confine(stage);
      for (const name of names) await stage.deploy({}, [], name);
      open();
      const [node] = stage.yarn.machines;
      stage.yarn.decommission(node, seconds * 1000);
      let most = 0;
      await stage.until(() => {
        most = Math.max(most, names.filter((name) => stage.ready(name).status !== 'True').length);
        return node.containers.size === 0;
      });
      assert.ok(expected(most) && node.isDraining, `${most} moved at once`);
      for (const name of names)
        assert.deepEqual(
          stage.runs(name).map(({ restarts }) => restarts),
          [0, 0],
        );
    });
  }

  scenario('keeps its job working while the other nodes have no room, which the status says', async (stage) => {
    const run = await stage.deploy({ yarn: { queue: 'small' } });
    const size = stage.yarn.size();
    stage.yarn.size = () => ({ ...size, available: { memoryMb: 0, vcores: 0 } });
    stage.yarn.decommission(run.taskManagers[0].node, HOUR);
    await stage.until(() => stage.condition('Degraded'));
    assert.match(stage.condition('Degraded').message, /needs to leave a node that YARN is decommissioning/);
    stage.assertUntouched(run);
    stage.yarn.size = () => size;
    await stage.successorOf(run);
  });

  scenario('leaves no trace of a failed move once the decommission is called off', async (stage) => {
    const tokens = { issue: async () => ({}), life: async () => 7 * 24 * HOUR };
    stage.kerberos = { principal: 'flink', keytab: Buffer.from('keys'), version: '1', tokens };
    const run = await stage.deploy({ mode: 'per-job' });
    const [{ node }] = run.taskManagers;
    stage.savepoints = { fault: 'unwritable' };
    stage.yarn.decommission(node, HOUR);
    await stage.until(() => stage.condition('Degraded')?.reason === 'HandoverFailed');
    node.isDraining = false;
    await stage.until(() => !stage.condition('Degraded'));
    assert.equal(stage.job().status.ledger.run.postponed, undefined);
  });
});
