import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { apply, get, untilReason } from '../savepoints.ts';
import { scenario } from '../stage.ts';
import { readyOf } from '../world.ts';

const PATIENT = { flinkConfiguration: { 'task.cancellation.timeout': '3min' } };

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
