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

  scenario('is suspended with a warning if its sink never commits', async (stage) => {
    const run = await stage.deploy(lastState('60s'), commitsIn(60 * MINUTE));
    await suspend(stage, run);
    await stage.untilReason('Suspended');
    assert.deepEqual(stage.warnings(), ['CommitUnconfirmed']);
  });

  const waits = {
    'its next cluster can start only after the stop': { yarn: { queue: 'small' }, taskManager: { memory: '2g' } },
    'the next run starts without its state': { job: { savepointRedeployNonce: 1 } },
  };
  for (const [when, edit] of Object.entries(waits)) {
    scenario(`commits first when ${when}`, async (stage) => {
      const run = await stage.deploy(lastState('60s', { yarn: edit.yarn }), commitsIn(8 * SECOND));
      stage.edit(edit);
      await stage.successorOf(run);
      assert.deepEqual([run.state, run.owesCommit], ['CANCELED', false]);
    });
  }

  scenario('commits its last periodic checkpoint before a deletion cancels it', async (stage) => {
    const run = await stage.deploy(lastState('60s', { deletionPolicy: 'cancel' }), commitsIn(8 * SECOND));
    await stage.until(() => run.latest.id > 1);
    await stage.deleteJob();
    assert.deepEqual([run.state, run.owesCommit], ['CANCELED', false]);
  });

  scenario('leaves the commit to a run that follows at once', async (stage) => {
    const run = await stage.deploy(lastState('60s'), commitsIn(8 * SECOND));
    stage.edit({}, commitsIn(8 * SECOND));
    assert.equal((await stage.successorOf(run)).request.restoreFrom, run.latest.path);
    assert.deepEqual([run.owesCommit, stage.calls('flink.commits')], [true, []]);
    assert.ok(run.cancelledAt - run.latest.at < SECOND);
  });
});
