import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { NAME, scenario } from '../stage.ts';
import { WITHOUT_LEASE } from '../user.ts';

const PATIENT = { ...WITHOUT_LEASE, flinkConfiguration: { 'task.cancellation.timeout': '3min' } };
const crash = ({ yarn }, run) => yarn.exit(run.manager.container);

describe('a node that is silent, or has just joined', () => {
  scenario('does not delay the recovery of a job on other nodes', async (stage) => {
    const run = await stage.deploy(PATIENT);
    await stage.wait(MINUTE);
    stage.yarn.addNode();
    Object.assign(stage.yarn.addNode(), { isCutOff: true, startedAt: 0 });
    crash(stage, run);
    await stage.successorOf(run, 15 * SECOND);
  });

  scenario('is waited out if the job ended while the operator could not see it', async (stage) => {
    const run = await stage.deploy(PATIENT);
    run.manager.hang(MINUTE);
    await stage.wait(40 * SECOND);
    stage.yarn.addNode().isCutOff = true;
    crash(stage, run);
    await stage.wait(MINUTE);
    assert.equal(stage.apps().length, 1, 'It did not wait');
    await stage.successorOf(run);
  });

  scenario('is waited out if the job was just restarting', async (stage) => {
    const run = await stage.deploy(PATIENT, ['--restore-ms', '20000']);
    run.fail('IOException: Connection reset');
    await stage.wait(7 * SECOND);
    stage.yarn.addNode().isCutOff = true;
    crash(stage, run);
    await stage.wait(MINUTE);
    assert.equal(stage.apps().length, 1, 'It did not wait');
    await stage.successorOf(run);
  });

  scenario('is asked for many jobs at once', async (stage) => {
    const names = Array.from({ length: 8 }, (_, n) => `${NAME}-${n}`);
    const runs = [];
    for (const name of names) runs.push(await stage.deploy({}, [], name));
    const node = stage.yarn.addNode();
    let calls = 0;
    node.node = () => ({ uptimeMs: MINUTE, containers: [], call: ++calls });
    for (const run of runs) crash(stage, run);
    for (const run of runs) await stage.successorOf(run);
    assert.ok(calls > 0 && calls <= 3, `It was asked ${calls} times.`);
  });
});

describe('a cluster that is full', () => {
  scenario('is asked for the containers of a larger run, since it may pre-empt or grow', async (stage) => {
    const old = await stage.deploy();
    stage.yarn.fill();
    const run = await stage.deploy({ job: { parallelism: 4 } });
    assert.ok(run.manager.app.report.startedTime < old.endedAt);
  });

  scenario('is asked for a preflight JobManager too, so that new code does not run in the live one', async (stage) => {
    const old = await stage.deploy();
    stage.yarn.fill();
    stage.edit({}, ['--kill', '0']);
    assert.equal((await stage.untilStalled()).reason, 'PreflightFailed');
    stage.assertUntouched(old);
  });

  scenario('and stays so leaves the old run working', async (stage) => {
    const old = await stage.deploy({ upgrade: { stableTimeout: '1m' } });
    stage.yarn.capacity.default -= stage.yarn.freeMb('default');
    stage.edit({ job: { parallelism: 4 } });
    assert.match((await stage.untilStalled()).message, /waits for room in the queue/);
    stage.assertUntouched(old);
  });
});
