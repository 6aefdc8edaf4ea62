import assert from 'node:assert/strict';
import { ASSUME_ENDED } from '../../../src/api/annotations.ts';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { OtherYarnModel } from '../models/other-yarn.ts';
import { inEachMode, NAME, scenario } from '../stage.ts';

const ELSEWHERE = { endpoints: { resourceManagers: [OtherYarnModel.ADDRESS] } };

const endings = (stage) =>
  ['yarn.kill', 'yarn.fence', 'flink.shutDown', 'flink.cancel', 'flink.stop'].flatMap((name) => stage.calls(name));

async function assertRunsOn(stage, run) {
  await stage.wait(2 * MINUTE);
  stage.assertUntouched(run);
  assert.deepEqual([stage.ready().reason, endings(stage), stage.yarn.history.length], ['Running', [], 1]);
}

describe('a ResourceManager that does not know a running job', () => {
  inEachMode("is another cluster's, for 25 seconds", async (stage, spec) => {
    const run = await stage.deploy(spec);
    stage.user.cluster(ELSEWHERE);
    await stage.wait(25 * SECOND);
    const { status, reason } = stage.ready();
    stage.user.cluster({ endpoints: null });
    await assertRunsOn(stage, run);
    assert.deepEqual([status, reason], ['Unknown', 'AnotherCluster']);
  });

  scenario("is another cluster's, and the JobManager is silent too", async (stage) => {
    const run = await stage.deploy();
    run.manager.hang(5 * MINUTE);
    stage.user.cluster(ELSEWHERE);
    await stage.wait(5 * MINUTE);
    const { status, reason } = stage.ready();
    stage.user.cluster({ endpoints: null });
    await assertRunsOn(stage, run);
    assert.deepEqual([status, reason], ['Unknown', 'AnotherCluster']);
  });

  scenario('has replaced one that is gone for good, as an annotation says', async (stage) => {
    const { manager } = await stage.deploy({ deletionPolicy: 'cancel' });
    stage.user.cluster(ELSEWHERE);
    stage.yarn.kill(manager.app.id, 'The cluster is switched off.');
    await stage.wait(2 * MINUTE);
    assert.equal(stage.ready().reason, 'AnotherCluster');
    stage.user.annotate('flinkjobs', NAME, { [ASSUME_ENDED]: manager.app.id });
    await stage.deleteJob();
  });

  inEachMode('is still loading its state', async (stage, spec) => {
    const run = await stage.deploy(spec);
    stage.yarn.reload(30 * SECOND);
    await stage.wait(25 * SECOND);
    const { status, reason } = stage.ready();
    await assertRunsOn(stage, run);
    assert.deepEqual([status, reason], ['Unknown', 'YarnUnreachable']);
  });

  scenario('has loaded its state just after it answered 404', async (stage) => {
    const run = await stage.deploy();
    for (let loads = 1; loads <= 40; loads += 3) {
      stage.restartOperator();
      stage.yarn.reload(loads);
      await stage.wait(5 * SECOND);
    }
    await assertRunsOn(stage, run);
  });
});

describe('a launch that does not get as far as YARN', () => {
  /** Returns once the operator has died in the launch of an edit. */
  async function interruptLaunch(stage, spec) {
    const old = await stage.deploy(spec);
    stage.network.trap('crash before', 'hdfs.makeFolder');
    stage.edit({ taskManager: { memory: '2g' } }, []);
    await stage.until(() => !stage.operators[0].alive);
    return old;
  }

  async function assertDeployed(stage, old) {
    await stage.wait(3 * MINUTE);
    const run = stage.runs().at(-1);
    assert.deepEqual(
      [stage.ready().reason, run.program.label, run.request.restoreFrom],
      ['Running', old.program.label + 1, old.stoppedWith ?? old.latest.path],
    );
  }

  for (const strategy of ['stop-first', 'auto']) {
    scenario(`is fenced when the ResourceManager has restarted, and made again (${strategy})`, async (stage) => {
      const old = await interruptLaunch(stage, { mode: 'application', upgrade: { strategy } });
      stage.yarn.restart();
      await assertDeployed(stage, old);
      assert.equal(stage.calls('yarn.fence').length, 1);
    });
  }

  for (const mode of ['application', 'per-job']) {
    scenario(`is not held against the edit if the operator was down for 11 minutes (${mode})`, async (stage) => {
      const old = await interruptLaunch(stage, { mode });
      await stage.downtime(11 * MINUTE);
      await assertDeployed(stage, old);
    });
  }

  scenario('is not held against the edit if the job was on hold for 11 minutes', async (stage) => {
    const old = await interruptLaunch(stage, { mode: 'per-job' });
    stage.user.cluster({ maintenance: 'hold' });
    await stage.wait(11 * MINUTE);
    stage.user.cluster({ maintenance: null });
    await assertDeployed(stage, old);
  });
});
