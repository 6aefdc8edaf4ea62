import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { HOUR, MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { flinkClientFor } from './models/flink-client.ts';
import { programOf } from './models/program.ts';
import { scenario } from './stage.ts';
import { JARS } from './user.ts';

/** Does something in the operator's name, and gives the promises that it breaks. */
async function brokenBy(stage, run, act) {
  stage.stopOperators();
  const sender = { world: stage, name: 'rogue', alive: true, isOperator: true };
  const [yarn, hdfs] = [stage.yarn, stage.hdfs].map((server) => server.clientFor(sender));
  act({ flink: flinkClientFor(sender, run.manager.address), yarn, hdfs }).catch(() => {});
  await stage.wait(SECOND);
  return stage.promises.broken.splice(0).map((how) => how.split(':')[0]);
}

const STATE = ['Never without its state'];
const HARM = ['Never harm a healthy run'];
const CANCELS = { job: { upgradeMode: 'last-state' } };

describe('the promises', () => {
  const endings = {
    cancellation: (run) => (clients) => clients.flink.cancel(run.id),
    shutdown: () => (clients) => clients.flink.shutDown(),
    kill: (run) => (clients) => clients.yarn.kill(run.manager.app.id, ''),
  };
  for (const [name, end] of Object.entries(endings)) {
    scenario(`catch a ${name} that has no cause`, async (stage) => {
      const run = await stage.deploy();
      assert.deepEqual(await brokenBy(stage, run, end(run)), HARM);
    });
  }

  const edits = [
    ['an edit that does not bear on the run', { restartPolicy: { maxRestarts: 1 } }, undefined, HARM],
    ['a corrupt jar', { job: { jarURI: JARS.corrupt } }, [], HARM],
    ['a main() that throws', {}, ['--throw', 'No'], HARM],
    ['a main() that throws, with no preflight', { ...CANCELS, upgrade: { preflight: false } }, ['--throw', 'No'], []],
    ['a new program', CANCELS, [], []],
  ];
  for (const [name, patch, options, broken] of edits) {
    scenario(`take ${name} for ${broken === HARM ? 'no' : 'a'} cause`, async (stage) => {
      const run = await stage.deploy();
      stage.edit(patch, options);
      assert.deepEqual(await brokenBy(stage, run, endings.cancellation(run)), broken);
    });
  }

  scenario('take an edit that was withdrawn long ago for no cause', async (stage) => {
    const run = await stage.deploy();
    stage.edit({ job: { state: 'suspended' } });
    stage.edit({ job: { state: 'running' } });
    await stage.wait(MINUTE);
    assert.deepEqual(await brokenBy(stage, run, endings.cancellation(run)), HARM);
  });

  /** Each leaves a healthy run that nothing allows to be stopped any more, and gives that run. */
  const pasts = {
    async 'that a failed edit was rolled back to'(stage) {
      await stage.deploy();
      stage.edit({}, ['--fail', 'Bad record']);
      await stage.until(() => stage.condition('RolledBack'));
      return stage.runs().at(-1);
    },
    async 'that has healed under a refused edit'(stage) {
      const old = await stage.deploy();
      stage.edit({ job: { jarURI: JARS.corrupt } }, []);
      await stage.untilStalled();
      stage.yarn.kill(old.manager.app.id, 'Killed by an administrator.');
      return stage.successorOf(old);
    },
    'whose launch token is far from its end'(stage) {
      const tokens = { issue: async () => ({}), life: async () => 24 * HOUR };
      stage.kerberos = { principal: 'flink', keytab: Buffer.from('keys'), version: '1', tokens };
      return stage.deploy();
    },
    'that the autoscaler can rescale in place'(stage) {
      stage.inputRate = 50;
      return stage.deploy({ autoscaler: { mode: 'apply' } });
    },
    async "whose node's decommissioning was called off"(stage) {
      stage.user.cluster({ drainNodes: false });
      const run = await stage.deploy();
      stage.yarn.decommission(run.taskManagers[0].node, HOUR);
      run.taskManagers[0].node.isDraining = false;
      return run;
    },
    async 'whose turn in a rollout has failed'(stage) {
      const run = await stage.deploy();
      stage.user.patchFlink('hdfs:///flink/missing');
      stage.user.rollout('patch', { only: 'all' });
      await stage.until(() => stage.user.get('flinkrollouts', 'patch').status?.failed?.length > 0);
      return run;
    },
  };
  for (const [name, past] of Object.entries(pasts)) {
    scenario(`catch the cancellation of a run ${name}`, async (stage) => {
      const run = await past(stage);
      await stage.wait(3 * MINUTE);
      stage.assertUntouched(run);
      assert.deepEqual(await brokenBy(stage, run, endings.cancellation(run)), HARM);
    });
  }

  /** Ends the run, and starts its program again as a rogue operator would. Gives the promises that this breaks. */
  async function brokenByEmptyStart(stage, run, program = run.program) {
    stage.stopOperators();
    run.abort('SuppressRestartsException: Unrecoverable failure');
    run.manager.start({ ...run.request, id: stage.random.hex(32), restoreFrom: undefined }, program);
    await stage.successorOf(run);
    return stage.promises.broken.splice(0).map((how) => how.split(':')[0]);
  }

  const refusedEdits = {
    'upgradeMode stateless': [{ job: { upgradeMode: 'stateless', jarURI: JARS.corrupt } }, []],
    'upgradeMode stateless and a main() that throws': [{ job: { upgradeMode: 'stateless' } }, ['--throw', 'No']],
    'a new savepointRedeployNonce': [{ job: { savepointRedeployNonce: 1, jarURI: JARS.corrupt } }, []],
  };
  for (const [name, [patch, options]] of Object.entries(refusedEdits)) {
    scenario(`catch an empty start under a refused edit with ${name}`, async (stage) => {
      const run = await stage.deploy();
      stage.edit(patch, options);
      await stage.untilStalled();
      assert.deepEqual(await brokenByEmptyStart(stage, run), STATE);
    });
  }

  scenario('catch an empty start for a savepointRedeployNonce that is lower than one before', async (stage) => {
    const run = await stage.deploy({ job: { savepointRedeployNonce: 2 } });
    stage.stopOperators();
    stage.edit({ job: { savepointRedeployNonce: 1 } });
    assert.deepEqual(
      await brokenByEmptyStart(stage, run, programOf(run.program.jar, stage.job().spec.job.args)),
      STATE,
    );
  });

  scenario('catch the removal of state that a redeploy has dropped', async (stage) => {
    const old = await stage.deploy();
    await stage.deploy({ job: { savepointRedeployNonce: 1 } });
    await stage.wait(MINUTE);
    const remove = ({ hdfs }) => hdfs.remove(old.stoppedWith ?? old.latest.path);
    assert.deepEqual(await brokenBy(stage, old, remove), STATE);
  });

  for (const [name, thrown] of Object.entries({ 'an exception': new Error('A bug'), 'a thrown text': 'A bug' })) {
    scenario(`catch ${name} in a pass`, async (stage) => {
      const run = await stage.deploy();
      mock.method(run.manager, 'overview', () => Promise.reject(thrown));
      stage.edit({ restartPolicy: { maxRestarts: 1 } });
      await stage.until(() => stage.promises.broken.length > 0);
      stage.stopOperators();
      assert.match(stage.promises.broken.splice(0)[0], /^No bug: .*A bug/);
    });
  }

  scenario('catch a cancellation that deletes the only snapshot', async (stage) => {
    const run = await stage.deploy({}, ['--discards']);
    stage.edit({ job: { state: 'suspended' } });
    assert.deepEqual(await brokenBy(stage, run, endings.cancellation(run)), STATE);
  });

  scenario('catch a cancellation in place of a stop with a savepoint', async (stage) => {
    const run = await stage.deploy();
    stage.edit({}, []);
    assert.deepEqual(await brokenBy(stage, run, endings.cancellation(run)), STATE);
  });

  scenario('catch an id that is used before it is saved', async (stage) => {
    const run = await stage.deploy();
    const request = { trigger: stage.random.hex(32), folder: 'hdfs://ns/savepoints' };
    const broken = await brokenBy(stage, run, ({ flink }) => flink.triggerSavepoint(run.id, request));
    assert.deepEqual(broken, ['Save before acting']);
  });
});
