import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { inEachMode, scenario } from '../stage.ts';

const lastState = (interval, more = {}) => ({
  ...more,
  job: { upgradeMode: 'last-state' },
  flinkConfiguration: { 'execution.checkpointing.interval': interval },
});
const commitsIn = (millis) => ['--commits', '--commit-ms', String(millis)];

async function suspend(stage, run) {
  stage.edit({ job: { state: 'suspended' } });
  await stage.until(() => run.state === 'CANCELED');
}

describe('a last-state job with a transactional sink', () => {
  inEachMode('is suspended only once a slow commit has ended', async (stage, spec) => {
    const run = await stage.deploy(lastState('60s', spec), commitsIn(8 * SECOND));
    await suspend(stage, run);
    assert.equal(run.owesCommit, false);
  });

  scenario('is not cancelled just after a periodic checkpoint, whenever it is suspended', async (stage) => {
    for (let delay = 0; delay < 4 * SECOND; delay += 250) {
      const run = await stage.deploy(
        { ...lastState('4s'), job: { upgradeMode: 'last-state', state: 'running' } },
        commitsIn(SECOND),
      );
      await stage.wait(delay);
      await suspend(stage, run);
      assert.equal(run.owesCommit, false, `after ${delay} ms`);
      await stage.untilReason('Suspended');
    }
  });

  scenario('is suspended all the same if its sink never commits', async (stage) => {
    const run = await stage.deploy(lastState('60s'), commitsIn(60 * MINUTE));
    await suspend(stage, run);
    await stage.untilReason('Suspended');
  });

  scenario('leaves the commit to a run that follows at once', async (stage) => {
    const run = await stage.deploy(lastState('60s'), commitsIn(8 * SECOND));
    stage.edit({}, commitsIn(8 * SECOND));
    assert.equal((await stage.successorOf(run)).request.restoreFrom, run.latest.path);
    assert.deepEqual([run.owesCommit, stage.calls('flink.commits')], [true, []]);
    assert.ok(run.cancelledAt - run.latest.at < SECOND);
  });
});
