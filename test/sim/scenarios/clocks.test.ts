import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { apply, get, untilReason } from '../savepoints.ts';
import { scenario } from '../stage.ts';
import { startStranger } from '../stranger.ts';
import { ON_LAKE, WITHOUT_LEASE } from '../user.ts';
import { readyOf } from '../world.ts';

const PATIENT = { ...WITHOUT_LEASE, flinkConfiguration: { 'task.cancellation.timeout': '3min' } };

for (const minutes of [-5, 5]) {
  describe(`with the operator's clock ${minutes} minutes off`, () => {
    const skewed = (title, script) =>
      scenario(title, (stage) => {
        stage.skew = minutes * MINUTE;
        stage.restartOperator();
        return script(stage);
      });

    async function assertWaits(stage, time) {
      await stage.wait(time);
      assert.equal(stage.apps().length, 1, 'It did not wait');
    }

    skewed('a NodeManager that has restarted since the launch is not believed', async (stage) => {
      const run = await stage.deploy(PATIENT);
      run.manager.container.node.startedAt = stage.clock.now();
      stage.yarn.exit(run.manager.container);
      await assertWaits(stage, MINUTE);
      await stage.successorOf(run);
    });

    skewed('a NodeManager that started just before the launch is believed', async (stage) => {
      for (const node of stage.yarn.machines) node.startedAt = stage.clock.now() - 10 * SECOND;
      const run = await stage.deploy(PATIENT);
      stage.yarn.exit(run.manager.container);
      await stage.successorOf(run, 15 * SECOND);
    });

    skewed(
      "the start of an adopted application, which a NodeManager's is compared with, is on our clock",
      async (stage) => {
        const job = await startStranger(stage);
        stage.edit({ adopt: { applicationId: job.manager.app.id } });
        await stage.untilReason('Running');
        const { since } = stage.job().status.ledger.hosts[0];
        assert.ok(Math.abs(since - stage.skew - job.manager.app.report.startedTime) < SECOND);
      },
    );

    skewed('a silent node is waited out if the job ended while the operator could not see it', async (stage) => {
      const run = await stage.deploy(PATIENT);
      run.manager.hang(MINUTE);
      await stage.wait(40 * SECOND);
      stage.yarn.addNode().isCutOff = true;
      stage.yarn.exit(run.manager.container);
      await assertWaits(stage, MINUTE);
      await stage.successorOf(run);
    });

    skewed('a ResourceManager that has just taken over gets a minute to hear from its nodes', async (stage) => {
      const run = await stage.deploy(PATIENT);
      stage.yarn.epoch = stage.clock.now();
      stage.yarn.exit(run.manager.container);
      await assertWaits(stage, 50 * SECOND);
      await stage.successorOf(run, MINUTE);
    });

    skewed('a ResourceManager that took over a while ago delays no healing', async (stage) => {
      const run = await stage.deploy(PATIENT);
      stage.yarn.epoch = stage.clock.now();
      stage.yarn.failOver(20 * SECOND);
      await stage.wait(2 * MINUTE);
      stage.yarn.exit(run.manager.container);
      await stage.successorOf(run, 15 * SECOND);
    });

    skewed('a FlinkSavepoint waits a few seconds for its job to be created', async (stage) => {
      apply(stage);
      await stage.wait(2 * SECOND);
      assert.equal(readyOf(get(stage)).reason, 'WaitingForJob');
      await untilReason(stage, 'JobNotFound', 'manual', 10 * SECOND);
    });
  });
}

describe("with an object store's clock ahead of HDFS's", () => {
  scenario('the savepoint of a failed stop is still newer than the checkpoint before it', async (stage) => {
    const flinkConfiguration = { ...ON_LAKE, 'state.savepoints.dir': `${stage.folder}/savepoints` };
    const old = await stage.deploy({ flinkConfiguration });
    stage.savepoints = { fault: 'written, but the stop fails' };
    stage.edit({}, []);
    await stage.until(() => old.state === 'FAILED');
    stage.hdfs.setModifiedAt(`${old.latest.path}/_metadata`, stage.clock.now() + 5 * MINUTE);
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
  });
});
