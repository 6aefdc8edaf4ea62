import assert from 'node:assert/strict';
import { parseMemory } from '../../../src/flink/units.ts';
import { MiB } from '../../../src/runtime/bytes.ts';
import { SESSION } from '../edits.ts';
import { scenario } from '../stage.ts';
import { NAMESPACE } from '../user.ts';
import { readyOf } from '../world.ts';

const options = (flinkConfiguration) => ({ flinkConfiguration });

describe("Flink 1's old options for memory", () => {
  const [SIZE, MB, PROCESS] = ['taskmanager.heap.size', 'taskmanager.heap.mb', 'taskmanager.memory.process.size'];
  for (const [what, ofCluster, spec, expected] of [
    ['size a TaskManager', {}, options({ [SIZE]: '8192m' }), [1600, 8192]],
    ['size a JobManager', {}, options({ jobmanager: { heap: { size: '4g' } } }), [4096, 1728]],
    ['take a number of MiB', {}, options({ [MB]: 4096, 'jobmanager.heap.mb': 2048 }), [2048, 4096]],
    ['take the size before the number', {}, options({ [MB]: 4096, [SIZE]: '2g' }), [1600, 2048]],
    ['give way to the new option', {}, options({ [SIZE]: '4g', [PROCESS]: '2g' }), [1600, 2048]],
    ['give way to the field', {}, { ...options({ [SIZE]: '4g' }), taskManager: { memory: '2g' } }, [1600, 2048]],
    ['are inherited', { [SIZE]: '4g' }, {}, [1600, 4096]],
    ['override an earlier layer', { [PROCESS]: '2g' }, options({ [SIZE]: '4g' }), [1600, 4096]],
  ]) {
    scenario(what, async (stage) => {
      stage.user.cluster(options(ofCluster));
      const { manager } = await stage.deploy(spec);
      const taskManager = parseMemory(manager.settings[PROCESS], PROCESS) / MiB;
      assert.deepEqual([manager.app.submission.resources.memoryMb, taskManager], expected);
    });
  }
});

describe('a whole number above 2⁵³', () => {
  const LARGE = 2 ** 60;
  const tenants = [{ namespaces: [NAMESPACE], user: 'flink', ...options({ 'app.seed': LARGE }) }];
  for (const [where, ofCluster, patch, message] of [
    ['an option', {}, options({ app: { seeds: [1, LARGE] } }), /^flinkConfiguration.app.seeds.1 is too large.*quotes/],
    ['restartNonce', {}, { restartNonce: LARGE }, /^restartNonce is too large/],
    ['a size', {}, { taskManager: { memory: LARGE } }, /^taskManager.memory is too large/],
    ["a YarnCluster's option", options({ 'app.seed': LARGE }), {}, /app.seed is too large.*YarnCluster default/],
    ["a tenant's option", { tenants }, {}, /app.seed is too large.*YarnCluster default/],
  ]) {
    scenario(`is refused in ${where}, while the old run goes on and can heal`, async (stage) => {
      const run = await stage.deploy();
      stage.user.cluster(ofCluster);
      stage.edit(patch, []);
      assert.match((await stage.untilStalled()).message, message);
      stage.assertUntouched(run);
      stage.yarn.exit(run.manager.container);
      assert.equal((await stage.successorOf(run)).program.label, run.program.label);
    });
  }

  scenario('is refused in savepointRedeployNonce, which the API server lets pass', async (stage) => {
    const run = await stage.deploy();
    const { metadata, spec, ...rest } = stage.job();
    const job = { ...spec.job, savepointRedeployNonce: LARGE };
    stage.kubernetes.save('flinkjobs', { ...rest, metadata: { ...metadata, generation: 2 }, spec: { ...spec, job } });
    assert.match((await stage.untilStalled()).message, /^job.savepointRedeployNonce is too large/);
    stage.assertUntouched(run);
  });

  scenario("is refused in a session's option", async (stage) => {
    stage.user.session(SESSION, options({ 'app.seed': LARGE }));
    await stage.until(() => readyOf(stage.user.get('flinksessions', SESSION))?.reason === 'InvalidConfiguration');
    assert.deepEqual(stage.yarn.history, []);
  });

  scenario('stays exact in quotes', async (stage) => {
    const run = await stage.deploy(options({ 'app.seed': '9007199254740993' }));
    assert.equal(run.settings['app.seed'], '9007199254740993');
  });
});
