import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { scenario } from '../stage.ts';
import { WITHOUT_LEASE } from '../user.ts';

describe('a gateway that hides the nodes', () => {
  scenario('does not make a TaskManager that outlives its application pass for ended', async (stage) => {
    stage.user.cluster(WITHOUT_LEASE);
    stage.yarn.hides = ['nodes', 'containers'];
    const run = await stage.deploy();
    const { container } = run.manager;
    stage.yarn.nextKill = { lingers: 5 * SECOND };
    stage.yarn.kill(run.manager.app.id, 'Killed by an administrator.');
    stage.clock.after(100, () => stage.yarn.exit(container));
    await stage.wait(4 * SECOND);
    assert.deepEqual([stage.runs().length, stage.yarn.history.length], [1, 1], 'It did not wait');
    await stage.successorOf(run, 10 * MINUTE);
  });

  scenario('does not make a JobManager that is cut off pass for ended', async (stage) => {
    stage.user.cluster(WITHOUT_LEASE);
    stage.yarn.hides = ['nodes'];
    const [node, ...others] = stage.yarn.machines;
    for (const other of others) other.isActive = false;
    const run = await stage.deploy();
    for (const other of others) other.isActive = true;
    stage.yarn.cutOff(node, 10 * MINUTE);
    await stage.wait(9 * MINUTE);
    assert.deepEqual([stage.runs().length, stage.ready().reason], [1, 'EndUnproven'], 'It took it for gone');
    await stage.successorOf(run, 10 * MINUTE);
  });

  scenario("does not make a program's failure pass for a lost node", async (stage) => {
    stage.yarn.hides = ['nodes'];
    const run = await stage.deploy();
    run.abort('SuppressRestartsException: Unrecoverable failure');
    await stage.successorOf(run, 10 * SECOND);
    assert.equal(stage.job().status.ledger.past[0].outcome, 'failed');
  });
});
