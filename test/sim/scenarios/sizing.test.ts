import assert from 'node:assert/strict';
import { HOUR, MINUTE } from '../../../src/runtime/clock.ts';
import { heapOf, isResized } from '../models/memory.ts';
import { leftovers } from '../settled.ts';
import { IN_SESSION, scenario } from '../stage.ts';

const LARGE = { jobManager: { memory: '2g' }, taskManager: { memory: '4g' } };
const APPLY = { ...LARGE, sizing: { mode: 'apply', window: '1h' } };

const sizingOf = (stage) => stage.job().status?.sizing;
const untilEvent = (stage, wanted, patience = 2 * HOUR) =>
  stage.until(() => stage.kubernetes.events.some(({ reason }) => reason === wanted), patience);
const withTaskManager = (change) => (usual, job) => ({
  ...usual,
  taskManager: { ...usual.taskManager, ...change(job) },
});

/** Waits until the job works without a failure, and gives that run. */
async function settled(stage) {
  await stage.wait(3 * MINUTE);
  await stage.untilReason('Running');
  return stage.runs().at(-1);
}

describe('sizing', () => {
  scenario('advises once it has seen a window, across operators, and then writes no status', async (stage) => {
    const run = await stage.deploy({ ...LARGE, sizing: { window: '2h' } });
    stage.activity = withTaskManager(() => ({ live: 400 }));
    await stage.wait(10 * MINUTE);
    stage.activity = undefined;
    await stage.wait(90 * MINUTE);
    stage.restartOperator();
    await stage.wait(10 * MINUTE);
    assert.deepEqual(sizingOf(stage), { message: 'Advice comes once the job has been measured for 2h.' });
    await stage.until(() => sizingOf(stage).taskManager, 30 * MINUTE);
    assert.deepEqual(sizingOf(stage).taskManager, { memory: 4096, used: 600, advised: 1152 });
    await stage.wait(MINUTE);
    const { resourceVersion } = stage.job().metadata;
    await stage.wait(3 * HOUR);
    assert.equal(stage.job().metadata.resourceVersion, resourceVersion);
    stage.assertUntouched(run);
    await stage.deleteJob();
    assert.deepEqual(leftovers(stage), []);
  });

  scenario('asks YARN nothing for a job that has its advice, after the first pass of a new operator', async (stage) => {
    await stage.deploy({ ...LARGE, sizing: { window: '2h' } });
    await stage.until(() => sizingOf(stage).taskManager, 3 * HOUR);
    await stage.wait(HOUR);
    stage.restartOperator();
    await stage.wait(30_000);
    const [{ network }, asked] = [stage, new Set()];
    const call = network.call.bind(network);
    network.call = (sender, request) => asked.add(request.verb) && call(sender, request);
    await stage.wait(2 * MINUTE);
    assert.deepEqual(
      ['activity', 'containers', 'queue'].filter((verb) => asked.has(verb)),
      ['activity'],
    );
  });

  scenario('gives a manifest with the advice in it the advised sizes', async (stage) => {
    const run = await stage.deploy({ ...LARGE, sizing: { window: '5m' } });
    await stage.until(() => sizingOf(stage).taskManager, 10 * MINUTE);
    const { flinkConfiguration, jobManager, taskManager } = sizingOf(stage);
    const [master, worker] = [jobManager, taskManager].map(({ advised }) => ({ memory: `${advised}m` }));
    stage.edit({ flinkConfiguration, jobManager: master, taskManager: worker });
    await stage.successorOf(run);
    await stage.wait(10 * MINUTE);
    assert.deepEqual(sizingOf(stage).taskManager, { ...taskManager, memory: taskManager.advised });
  });

  for (const mode of ['per-job', 'application'])
    scenario(`shrinks once by a handover, and heals at the new size (${mode})`, async (stage) => {
      const run = await stage.deploy({ ...APPLY, mode });
      const { generation } = stage.job().metadata;
      await stage.wait(55 * MINUTE);
      stage.assertUntouched(run);
      const small = await stage.successorOf(run, 15 * MINUTE);
      assert.equal(small.request.restoreFrom, run.stoppedWith);
      await stage.wait(2 * HOUR);
      stage.assertUntouched(small);
      stage.yarn.exit(small.manager.container);
      await stage.successorOf(small);
      await settled(stage);
      assert.deepEqual([stage.job().status.usage.memoryMB, stage.job().metadata.generation], [1408, generation]);
    });

  for (const restarts of ['none', null])
    scenario(`takes a size back that fails, at no cost, and for good (restarts: ${restarts})`, async (stage) => {
      const flinkConfiguration = { 'restart-strategy.type': restarts };
      await stage.deploy({ ...APPLY, flinkConfiguration, restartPolicy: { maxRestarts: 0 } }, ['--needs', '900']);
      await untilEvent(stage, 'TakenBack');
      const back = await settled(stage);
      await stage.wait(3 * HOUR);
      stage.assertUntouched(back);
      assert.deepEqual([isResized(back.manager), sizingOf(stage).taskManager.advised], [false, 4096]);
      assert.match(sizingOf(stage).message, /will not shrink again. With less: .*The TaskManager ran out of heap/);
    });

  scenario('takes a size back under which the job collects heavily', async (stage) => {
    stage.activity = withTaskManager(({ manager }) => ({ collecting: isResized(manager) ? 0.4 : 0 }));
    await stage.deploy(APPLY);
    await untilEvent(stage, 'TakenBack');
    assert.equal(isResized((await settled(stage)).manager), false);
  });

  scenario('takes a size back under which the backlog grows', async (stage) => {
    const small = await stage.successorOf(await stage.deploy(APPLY), 2 * HOUR);
    Object.defineProperty(small, 'backlog', { get: () => stage.clock.now() - small.since });
    await untilEvent(stage, 'TakenBack', 10 * MINUTE);
    assert.equal(isResized((await settled(stage)).manager), false);
  });

  scenario('gives managed memory back to a state backend that the cluster has brought in', async (stage) => {
    const small = await stage.successorOf(await stage.deploy(APPLY), 2 * HOUR);
    await stage.wait(2 * HOUR);
    stage.activity = (usual) => ({ ...usual, state: { size: 10, isOnHeap: false } });
    assert.equal(isResized((await stage.successorOf(small)).manager), false);
  });

  scenario('leaves the job running if the move fails', async (stage) => {
    const run = await stage.deploy(APPLY);
    stage.savepoints.fault = 'unwritable';
    await untilEvent(stage, 'NotResized');
    await settled(stage);
    stage.assertUntouched(run);
    assert.equal(stage.yarn.live.length, 1);
  });

  scenario('grows the part that is short, and gives that to the next revision', async (stage) => {
    stage.edit({ sizing: { mode: 'apply', maxMemory: '4g' } }, ['--needs', '1000']);
    await stage.until(() => stage.runs().at(-1)?.checkpointedAt, HOUR);
    const grown = await settled(stage);
    assert.match(sizingOf(stage).message, /raises the TaskManager's heap from/);
    const next = await stage.deploy({}, ['--needs', '1000']);
    assert.deepEqual([next === grown, next.restarts, heapOf(next.manager) >= 1000], [false, 0, true]);
  });

  scenario('grows no further than maxMemory', async (stage) => {
    stage.edit({ sizing: { mode: 'apply', maxMemory: '3g' } }, ['--needs', '9000']);
    await stage.wait(HOUR);
    assert.equal(stage.runs().at(-1).manager.settings['taskmanager.memory.process.size'], '3072m');
    assert.ok(stage.runs().length < 5);
  });

  scenario('only advises more memory by default, and names a maxMemory that is no size', async (stage) => {
    stage.edit({ sizing: { maxMemory: '4 gigs' } }, ['--needs', '600']);
    await stage.until(() => sizingOf(stage)?.message.includes('sizing.maxMemory is "4 gigs"'));
    stage.edit({ sizing: { maxMemory: '4g' } });
    await stage.until(() => sizingOf(stage).taskManager?.advised > 1728);
    assert.equal(stage.runs().length, 1);
  });

  scenario("goes back to the spec's sizes for another program, and for another mode", async (stage) => {
    await stage.successorOf(await stage.deploy(APPLY), 2 * HOUR);
    await settled(stage);
    const edited = await stage.deploy({}, []);
    assert.equal(isResized(edited.manager), false);
    const small = await stage.successorOf(edited, 2 * HOUR);
    await settled(stage);
    stage.edit({ sizing: { mode: 'off' } });
    assert.equal(isResized((await stage.successorOf(small)).manager), false);
    assert.equal(sizingOf(stage), undefined);
  });
});

describe('a finding', () => {
  scenario('is confirmed half a minute after its first sign', async (stage) => {
    await stage.deploy();
    let firstSignAt;
    stage.activity = withTaskManager(() => {
      firstSignAt ??= stage.clock.now();
      return { collecting: 0.3 };
    });
    await stage.until(() => stage.job().status.findings);
    assert.equal(Math.round((stage.clock.now() - firstSignAt) / 5000) * 5, 30);
  });

  scenario('needs two samples, outlasts a lull and an operator, and then goes', async (stage) => {
    await stage.deploy(IN_SESSION);
    const collectFor = async (time) => {
      stage.activity = withTaskManager(() => ({ collecting: 0.3 }));
      await stage.wait(time);
      stage.activity = undefined;
    };
    await collectFor(0.9 * MINUTE);
    await stage.wait(3 * MINUTE);
    assert.equal(stage.job().status.findings, undefined);
    await collectFor(2.5 * MINUTE);
    const { findings } = stage.job().status;
    assert.match(findings[0].message, /A TaskManager spends 30% of its time/);
    await stage.wait(3 * MINUTE);
    stage.restartOperator();
    await collectFor(3 * MINUTE);
    assert.deepEqual([stage.job().status.findings, stage.warnings()], [findings, ['GarbageCollection']]);
    await stage.until(() => !stage.job().status.findings, 7 * MINUTE);
  });
});
