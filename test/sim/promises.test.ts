import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { flinkClientFor } from './models/flink-client.ts';
import { scenario } from './stage.ts';
import { JARS } from './user.ts';

/** Does something in the operator's name, and gives the promises that it breaks. */
async function brokenBy(stage, run, act) {
  stage.stopOperators();
  const sender = { world: stage, name: 'rogue', alive: true, isOperator: true };
  act({ flink: flinkClientFor(sender, run.manager.address), yarn: stage.yarn.clientFor(sender) }).catch(() => {});
  await stage.wait(SECOND);
  return stage.promises.broken.splice(0).map((how) => how.split(':')[0]);
}

const HARM = ['Never harm a healthy run'];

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
    ['a main() that throws, with no preflight', { upgrade: { preflight: false } }, ['--throw', 'No'], []],
    ['a new program', {}, [], []],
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

  scenario('catch a cancellation that deletes the only snapshot', async (stage) => {
    const run = await stage.deploy({}, ['--discards']);
    stage.edit({ job: { state: 'suspended' } });
    assert.deepEqual(await brokenBy(stage, run, endings.cancellation(run)), ['Never without its state']);
  });

  scenario('catch an id that is used before it is saved', async (stage) => {
    const run = await stage.deploy();
    const request = { trigger: stage.random.hex(32), folder: 'hdfs://ns/savepoints' };
    const broken = await brokenBy(stage, run, ({ flink }) => flink.triggerSavepoint(run.id, request));
    assert.deepEqual(broken, ['Save before acting']);
  });
});
