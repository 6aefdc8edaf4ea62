import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { PASSWORD } from '../models/job-faults.ts';
import { inEachMode, scenario } from '../stage.ts';

const labelOf = (stage) => stage.runs().at(-1).program.label;
const PAIMON =
  'java.lang.RuntimeException: This exception is intentionally thrown after committing the restored checkpoints.';
const WITH_PASSWORD = {
  flinkConfigurationFrom: [{ key: PASSWORD, secretKeyRef: { name: 'database', key: 'password' } }],
};
const RIGHT = ['--password', 'the right one'];

/** Gives the new run, at the moment that its tasks are deployed. */
async function upgrading(stage, old, options = []) {
  stage.edit({}, options);
  await stage.until(() => stage.runs().at(-1) !== old);
  return stage.runs().at(-1);
}

describe('a good revision', () => {
  inEachMode('outlasts a quota that is full during its trial', async (stage, spec) => {
    const run = await upgrading(stage, await stage.deploy(spec));
    stage.hdfs.limitNames(stage.folder, -20);
    await stage.wait(20 * MINUTE);
    assert.ok(run.restarts >= 3 && run.state !== 'CANCELED');
    stage.hdfs.limitNames(stage.folder, 1000);
    await stage.untilReason('Running');
    assert.equal(stage.runs().at(-1), run);
  });

  scenario('outlasts a quota that is full during its probation', async (stage) => {
    await stage.deploy({ flinkConfiguration: { 'execution.checkpointing.interval': '10s' } });
    const run = await stage.deploy();
    stage.hdfs.limitNames(stage.folder, 2);
    await stage.wait(3 * MINUTE);
    stage.hdfs.limitNames(stage.folder, 1000);
    await stage.wait(3 * MINUTE);
    assert.ok(run.restarts >= 3);
    assert.deepEqual([stage.runs().at(-1), stage.ready().reason], [run, 'Running']);
  });

  for (const tolerated of [null, 0])
    scenario(
      `is not restarted by a checkpoint of ours, where ${tolerated ?? 'the default number'} may fail`,
      async (stage) => {
        const flinkConfiguration = {
          'execution.checkpointing.interval': '60s',
          'execution.checkpointing.tolerable-failed-checkpoints': tolerated,
        };
        const run = await upgrading(stage, await stage.deploy({ flinkConfiguration }));
        stage.hdfs.limitNames(stage.folder, 2);
        await stage.wait(50 * SECOND);
        assert.equal(run.restarts, 0);
      },
    );

  scenario('is not blamed for the restart that Paimon makes on purpose', async (stage) => {
    const run = await upgrading(stage, await stage.deploy(), ['--restore-ms', '3000']);
    await stage.until(() => run.phase === 'restoring');
    run.fail(PAIMON);
    await stage.untilReason('Running');
    assert.equal(stage.runs().at(-1), run);
  });

  inEachMode('is deployed again if the old one has failed alike', async (stage, spec) => {
    const old = await stage.deploy(spec);
    stage.brokerFault = 'No broker answers';
    const run = await upgrading(stage, old);
    await stage.wait(5 * MINUTE);
    assert.equal(labelOf(stage), old.program.label);
    stage.brokerFault = undefined;
    await stage.untilReason('Running', 'orders', 10 * MINUTE);
    assert.deepEqual([labelOf(stage), stage.condition('RolledBack')], [run.program.label, undefined]);
  });

  for (const [outage, oldOptions] of [
    [MINUTE, ['--fail', 'No broker answers', '--fail-after', '20000']],
    [40 * MINUTE, []],
  ])
    scenario(
      `comes back after an outage of ${outage / MINUTE} min, if the old one ${oldOptions.length > 0 ? 'never' : 'then'} works`,
      async (stage) => {
        const old = await stage.deploy({}, oldOptions);
        stage.brokerFault = 'No broker answers';
        const run = await upgrading(stage, old);
        await stage.wait(outage);
        assert.equal(labelOf(stage), old.program.label);
        stage.brokerFault = undefined;
        await stage.untilReason('Running', 'orders', 10 * MINUTE);
        assert.equal(labelOf(stage), run.program.label);
      },
    );
});

describe('a revision that fails', () => {
  scenario('stays rolled back if the old one fails in another way', async (stage) => {
    const old = await stage.deploy();
    await upgrading(stage, old, ['--fail', 'Bad record']);
    await stage.until(() => stage.condition('RolledBack'));
    stage.runs().at(-1).fail('java.lang.IllegalStateException: No broker answers');
    await stage.wait(20 * MINUTE);
    assert.deepEqual([stage.runs().length, labelOf(stage)], [3, old.program.label]);
  });

  scenario('stays rolled back if all that both have in common is that somebody killed them', async (stage) => {
    const kill = (run) => stage.yarn.kill(run.manager.app.id, 'Killed by an administrator.');
    const old = await stage.deploy();
    const first = await stage.deploy();
    kill(first);
    (await stage.successorOf(first)).abort('java.lang.IllegalStateException: Bad record');
    await stage.until(() => stage.condition('RolledBack') && stage.runs().at(-1).checkpointedAt);
    kill(stage.runs().at(-1));
    await stage.wait(20 * MINUTE);
    assert.equal(labelOf(stage), old.program.label);
  });

  scenario('gets two more tries at most', async (stage) => {
    const old = await stage.deploy();
    const { program } = await upgrading(stage, old, ['--fail', 'Bad record']);
    for (let round = 0; round < 4; round += 1) {
      await stage.until(() => stage.condition('RolledBack'));
      stage.runs().at(-1).fail('java.lang.IllegalStateException: Bad record');
      await stage.wait(5 * MINUTE);
    }
    assert.equal(stage.runs().filter((run) => run.program.label === program.label).length, 3);
  });

  inEachMode('ends Failed if its sources are bounded', async (stage, spec) => {
    if (spec.session) stage.user.session(spec.session.name);
    stage.edit({ ...spec, restartPolicy: { maxRestarts: 2 } }, ['--records', '1000', '--fail', 'Bad record']);
    await stage.until(() => stage.job().status?.phase === 'Failed');
    assert.match(stage.ready().message, /^Gave up after 2 restarts .*Bad record/);
    assert.equal(stage.runs().length, 1);
  });

  scenario('is Stalled after ten minutes, goes on trying, and recovers', async (stage) => {
    const run = await stage.deploy();
    stage.brokerFault = 'No broker answers';
    run.fail('java.lang.IllegalStateException: No broker answers');
    await stage.wait(9 * MINUTE);
    assert.equal(stage.condition('Stalled'), undefined);
    await stage.wait(2 * MINUTE);
    assert.equal(stage.condition('Stalled').reason, 'CrashLooping');
    stage.brokerFault = undefined;
    await stage.untilReason('Running');
    assert.equal(stage.runs().at(-1), run);
  });

  scenario('after a scale-up gets its old size back, and keeps it', async (stage) => {
    stage.inputRate = 350;
    const autoscaler = { mode: 'apply', maxParallelism: 8 };
    const run = await stage.deploy({ autoscaler }, ['--fail', 'No server id is left', '--fails-from', '3']);
    await stage.until(() => stage.job().status.autoscaler.reason === 'ScaleUpUndone', 30 * MINUTE);
    await stage.wait(5 * MINUTE);
    const { restarts } = run;
    await stage.wait(30 * MINUTE);
    assert.deepEqual([run.restarts, run.vertices.width, stage.ready().reason], [restarts, 1, 'Running']);
  });
});

describe('a change of a Secret', () => {
  const write = (stage, password) => stage.user.secret('database', password);

  for (const [trouble, flinkConfiguration] of [
    ['CrashLooping', {}],
    ['OutOfRestarts', { 'restart-strategy.type': 'none' }],
  ])
    inEachMode(`restarts a job that says ${trouble}`, async (stage, spec) => {
      if (spec.session) stage.user.session(spec.session.name);
      write(stage, 'the wrong one');
      stage.edit({ ...spec, ...WITH_PASSWORD, flinkConfiguration }, RIGHT);
      await stage.untilReason(trouble);
      write(stage, 'the right one');
      await stage.untilReason('Running');
      assert.match(stage.job().status.lastIncident.message, /^Secret database has changed/);
    });

  scenario('leaves a job alone that has recovered, and has yet to take a checkpoint', async (stage) => {
    write(stage, 'the right one');
    const flinkConfiguration = { 'execution.checkpointing.interval': '10min' };
    const run = await stage.deploy({ ...WITH_PASSWORD, flinkConfiguration }, RIGHT);
    stage.brokerFault = 'No broker answers';
    run.fail('java.lang.IllegalStateException: No broker answers');
    await stage.untilReason('CrashLooping');
    stage.brokerFault = undefined;
    await stage.wait(30 * SECOND);
    write(stage, 'one that is not valid yet');
    await stage.wait(MINUTE);
    assert.deepEqual([stage.runs().at(-1), run.isProcessing], [run, true]);
  });

  scenario('leaves a job alone that works', async (stage) => {
    write(stage, 'the right one');
    const run = await stage.deploy(WITH_PASSWORD, RIGHT);
    write(stage, 'the wrong one');
    await stage.wait(10 * MINUTE);
    stage.assertUntouched(run);
    await stage.deploy();
    const history = stage.hdfs.leaves(stage.folder).filter((path) => path.includes('/history/'));
    assert.match(history.map((path) => stage.hdfs.readText(path)).join(), /Secret database: another version/);
  });
});
