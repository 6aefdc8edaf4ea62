import assert from 'node:assert/strict';
import { PAUSED } from '../../../src/api/annotations.ts';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { leftovers } from '../settled.ts';
import { IN_SESSION, NAME, scenario } from '../stage.ts';
import { JARS } from '../user.ts';
import { holds } from '../world.ts';

const ADAPTIVE = { flinkConfiguration: { 'jobmanager.scheduler': 'adaptive' } };
const AUTOSCALER = { mode: 'apply', window: '1m', scaleDownDelay: '3m' };
const TASK_MANAGER_MB = 2048;

const parallelism = (value) => ({ job: { parallelism: value } });
const taskManagers = (run) => run.manager.overview().taskManagers;
const decisions = ({ kubernetes }) => kubernetes.events.filter(({ reason }) => /^(Scale|Reset)/.test(reason));

async function untilWidth(stage, width) {
  const run = () => stage.runs().at(-1);
  await stage.until(() => run().isSteady && run().vertices.width === width && stage.ready()?.reason === 'Running');
  assert.equal(stage.job().status.parallelism, width);
  return run();
}

/** At 70% of a hundred records a second each, this load needs four subtasks. */
async function autoscaled(stage, spec = {}) {
  stage.inputRate = 250;
  await stage.deploy({ autoscaler: AUTOSCALER, ...spec });
  return untilWidth(stage, 4);
}

async function assertQuiet(stage, time) {
  await stage.wait(5 * SECOND);
  const written = () => [
    stage.job().metadata.resourceVersion,
    stage.calls('hdfs.create').length,
    stage.calls('flink.require').length,
  ];
  const before = written();
  await stage.wait(time);
  assert.deepEqual(written(), before);
}

describe('an edit of the parallelism', () => {
  for (const mode of ['per-job', 'application']) {
    scenario(`is followed in place, and idle TaskManagers go back (${mode})`, async (stage) => {
      const run = await stage.deploy({ ...ADAPTIVE, ...parallelism(3), mode });
      stage.edit(parallelism(4));
      assert.equal(await untilWidth(stage, 4), run);
      stage.edit(parallelism(1));
      assert.equal(await untilWidth(stage, 1), run);
      await stage.until(() => taskManagers(run) === 1);
      await assertQuiet(stage, MINUTE);
      await stage.deleteJob();
      assert.deepEqual(leftovers(stage), []);
    });
  }

  scenario('is followed in place in an adaptive session', async (stage) => {
    stage.user.session(SESSION, ADAPTIVE);
    const run = await stage.deploy(IN_SESSION);
    stage.edit(parallelism(3));
    assert.equal(await untilWidth(stage, 3), run);
  });

  const noCheckpoints = { ...ADAPTIVE.flinkConfiguration, 'execution.checkpointing.interval': '' };
  for (const [when, spec, options] of [
    ['without the adaptive scheduler', {}],
    ['if it changes which operators are chained', ADAPTIVE, ['--chains']],
    ['from 1 in application mode, where no plan tells what is fixed', { ...ADAPTIVE, mode: 'application' }],
    ['without checkpoints, which a rescale would resume from', { flinkConfiguration: noCheckpoints }],
  ]) {
    scenario(`is an upgrade ${when}`, async (stage) => {
      const old = await stage.deploy(spec, options);
      stage.edit(parallelism(2));
      const { request } = await stage.successorOf(old);
      assert.deepEqual([request.parallelism, request.restoreFrom], [2, old.stoppedWith]);
      assert.deepEqual(stage.calls('flink.require'), []);
    });
  }

  scenario('leaves the job running while the queue is full, and says so', async (stage) => {
    const run = await stage.deploy(ADAPTIVE);
    stage.yarn.capacity.default = 3 * TASK_MANAGER_MB;
    stage.edit(parallelism(4));
    await stage.until(() => /from 2 to 4.*no room/.test(stage.ready()?.message) && run.isProcessing);
    assert.equal(stage.job().status.parallelism, 2);
    await assertQuiet(stage, 2 * MINUTE);
    stage.yarn.capacity.default *= 2;
    stage.yarn.schedule();
    assert.equal(await untilWidth(stage, 4), run);
  });

  scenario('beyond the key groups is refused, and the job runs on', async (stage) => {
    const run = await stage.deploy(ADAPTIVE);
    stage.edit(parallelism(121));
    await stage.untilReason('ParallelismTooHigh');
    assert.deepEqual([run.isProcessing, run.vertices.required, holds(stage.job(), 'Stalled')], [true, 1, true]);
    stage.edit(parallelism(2));
    assert.equal(await untilWidth(stage, 2), run);
  });

  scenario('outlives the run, whose successor is submitted with the same graph', async (stage) => {
    const old = await stage.deploy({ ...ADAPTIVE, ...parallelism(2) });
    stage.edit(parallelism(3));
    await untilWidth(stage, 3);
    stage.yarn.kill(old.manager.app.id);
    await stage.successorOf(old);
    assert.equal((await untilWidth(stage, 3)).request.parallelism, 2);
  });

  scenario('waits while the job is paused', async (stage) => {
    const run = await stage.deploy(ADAPTIVE);
    stage.user.annotate('flinkjobs', NAME, { [PAUSED]: 'true' });
    stage.edit(parallelism(2));
    await stage.wait(MINUTE);
    assert.deepEqual([run.vertices.required, stage.ready().reason], [1, 'Paused']);
    stage.user.annotate('flinkjobs', NAME, { [PAUSED]: null });
    assert.equal(await untilWidth(stage, 2), run);
  });

  scenario('is not undone by a request that arrives late', async (stage) => {
    const run = await stage.deploy({ ...ADAPTIVE, ...parallelism(2) });
    run.manager.require(run.id, { source: 1, work: 3 });
    await stage.until(() => run.vertices.width === 3);
    await untilWidth(stage, 2);
  });
});

describe('the autoscaler', () => {
  scenario('sizes a job in one decision, is then quiet, and scales down only after the delay', async (stage) => {
    const run = await autoscaled(stage);
    assert.deepEqual(decisions(stage).length, 1);
    assert.match(decisions(stage)[0].message, /^work from 1 to 4: 100% busy with 100 of 250 records\/s\. Backlog: \d+/);
    await assertQuiet(stage, 5 * MINUTE);

    stage.inputRate = 50;
    await stage.wait(2 * MINUTE);
    assert.equal(run.vertices.width, 4);
    await stage.until(() => taskManagers(run) === 1, 10 * MINUTE);
    assert.deepEqual([stage.runs(), stage.job().metadata.generation], [[run], 1]);
  });

  scenario('keeps its decision through a restart of the operator, and writes nothing', async (stage) => {
    await autoscaled(stage);
    await stage.wait(5 * SECOND);
    const before = stage.job();
    stage.restartOperator();
    await assertQuiet(stage, 4 * MINUTE);
    assert.deepEqual([stage.job(), decisions(stage).length], [before, 1]);
  });

  for (const [event, cause] of Object.entries({
    'a restart of the job': (stage, run) => stage.yarn.kill(run.manager.app.id),
    'a new jar': (stage) => stage.edit({ job: { jarURI: JARS.other } }),
    'a new cluster': (stage) => stage.edit({ restartNonce: 1 }),
  })) {
    scenario(`keeps its decision through ${event}`, async (stage) => {
      const old = await autoscaled(stage);
      cause(stage, old);
      const run = await stage.successorOf(old);
      await stage.until(() => run.vertices.width === 4, 20 * SECOND);
      assert.equal(decisions(stage).length, 1);
    });
  }

  scenario('keeps its decision when Kubernetes is rebuilt', async (stage) => {
    const run = await autoscaled(stage);
    stage.user.rebuildKubernetes();
    assert.equal(await untilWidth(stage, 4), run);
    assert.equal(stage.calls('flink.require').length, 1);
  });

  for (const [edit, patch, width] of [
    ['resetNonce', { autoscaler: { resetNonce: 1 } }, 1],
    ['job.parallelism', parallelism(2), 2],
  ]) {
    scenario(`forgets its decision when ${edit} changes, and starts over`, async (stage) => {
      const run = await autoscaled(stage);
      stage.edit(patch);
      assert.equal(await untilWidth(stage, width), run);
      assert.equal(decisions(stage).at(-1).reason, 'Reset');
      await untilWidth(stage, 4);
    });
  }

  scenario('follows new bounds at once', async (stage) => {
    const run = await autoscaled(stage);
    stage.edit({ autoscaler: { minParallelism: 5 } });
    await stage.until(() => run.vertices.width === 5, 10 * SECOND);
  });

  scenario('takes no more than the queue has room for, says so once, and takes more when there is', async (stage) => {
    stage.inputRate = 250;
    stage.yarn.capacity.default = 3 * TASK_MANAGER_MB;
    await stage.deploy({ autoscaler: AUTOSCALER });
    await untilWidth(stage, 2);
    assert.match(stage.job().status.autoscaler.message, /it needs 4, but the queue has no room/);
    await assertQuiet(stage, 5 * MINUTE);
    stage.yarn.capacity.default = 5 * TASK_MANAGER_MB;
    await untilWidth(stage, 4);
  });

  scenario('in mode advise reports, and changes nothing', async (stage) => {
    stage.inputRate = 20;
    const run = await stage.deploy(parallelism(3));
    stage.edit({ autoscaler: { ...AUTOSCALER, mode: 'advise' } });
    await stage.until(() => decisions(stage).length > 0);
    assert.match(decisions(stage)[0].message, /^Advice only\. work from 3 to 1/);
    assert.deepEqual(stage.job().status.autoscaler.vertices, [{ id: 'work', name: 'work', parallelism: 1 }]);
    await assertQuiet(stage, 5 * MINUTE);
    assert.deepEqual([stage.runs(), run.vertices.width], [[run], 3]);
  });

  scenario('says that a session lacks the adaptive scheduler', async (stage) => {
    await stage.deploy({ ...IN_SESSION, autoscaler: AUTOSCALER });
    assert.equal(stage.job().status.autoscaler.reason, 'NotAdaptive');
  });
});
