import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { mainTrace } from '../models/program.ts';
import { IN_SESSION, inEachMode, scenario } from '../stage.ts';
import { NAMESPACE, STATE_DIR } from '../user.ts';

const USES_SECRET = { flinkConfigurationFrom: [{ key: 'db.login', secretKeyRef: { name: 'db', key: 'login' } }] };

function putSecret({ kubernetes }, value) {
  const data = { login: Buffer.from(value).toString('base64') };
  kubernetes.apply('secrets', { metadata: { namespace: NAMESPACE, name: 'db' }, data });
}

/** The places that have the word, of all that the operator has written but the files that it stages for Flink. */
function placesWith(stage, word) {
  const { kubernetes, network } = stage;
  const written = network.effects.filter(({ name, args }) => name === 'hdfs.create' && !args[0].includes('/staging/'));
  const places = {
    ...Object.fromEntries(written.map(({ args: [uri, text] }) => [uri, text])),
    status: ['flinkjobs', 'flinksessions'].flatMap((plural) => kubernetes.list(plural).map(({ status }) => status)),
    events: kubernetes.events,
    yarn: network.effects.filter(({ name }) => name === 'yarn.kill').map(({ args }) => args),
  };
  return Object.keys(places).filter((place) => JSON.stringify(places[place]).includes(word));
}

async function assertQuiet(stage) {
  await stage.wait(2 * MINUTE);
  const before = stage.network.effects.length;
  await stage.wait(5 * MINUTE);
  assert.deepEqual(stage.network.effects.slice(before), []);
}

describe('a Secret whose value is a common word', () => {
  scenario('leaves the name of a distribution whole, so the job is not Outdated', async (stage) => {
    putSecret(stage, 'flink');
    stage.user.cluster({ distributions: [{ name: 'flink-1.20', path: 'hdfs:///flink/1.20.3' }] });
    await stage.deploy(USES_SECRET);
    await assertQuiet(stage);
    assert.equal(stage.job().status.ledger.hosts[0].origin.inputs.distribution.name, 'flink-1.20');
    assert.equal(stage.condition('Outdated'), undefined);
  });

  scenario('does not change the reason of a failure', async (stage) => {
    putSecret(stage, 'flink');
    const run = await stage.deploy({ ...USES_SECRET, mode: 'application' });
    // In application mode, a main() that fails shows as a job without tasks.
    Object.defineProperty(run.vertices, 'width', { value: 0 });
    run.abort(mainTrace({ throws: 'flink-yarn: The statement at line 2: INSERT INTO flink' }));
    await stage.until(() => stage.job().status.lastIncident);
    const { reason, message } = stage.job().status.lastIncident;
    assert.deepEqual([reason, message.includes('INSERT INTO [secret]')], ['SqlFailed', true]);
  });

  for (const word of ['counter', 'secret', 'running'])
    scenario(`causes no writes once the job has settled (${word})`, async (stage) => {
      putSecret(stage, word);
      const run = await stage.deploy(USES_SECRET);
      run.fail(`java.lang.IllegalStateException: no ${word}`);
      await stage.until(() => stage.job().status.lastIncident);
      await assertQuiet(stage);
      assert.equal(stage.job().status.lastIncident.message, 'java.lang.IllegalStateException: no [secret]');
      assert.equal(stage.job().status.job.name, word === 'counter' ? '[secret]' : 'counter');
    });
});

describe('a value that a run was given', () => {
  inEachMode('is masked after its Secret has changed and the operator has restarted', async (stage, spec) => {
    putSecret(stage, 'swordfish');
    const run = await stage.deploy({ ...spec, ...USES_SECRET });
    putSecret(stage, 'another');
    stage.restartOperator();
    run.abort('java.sql.SQLException: swordfish is wrong');
    await stage.successorOf(run);
    await assertQuiet(stage);
    assert.deepEqual(placesWith(stage, 'swordfish'), []);
    assert.match(stage.job().status.lastIncident.message, /SQLException: \[secret\] is wrong/);
  });

  scenario('is masked where a quotation of it was cut short', async (stage) => {
    putSecret(stage, `swordfish${'0'.repeat(100)}`);
    const run = await stage.deploy(USES_SECRET);
    putSecret(stage, 'another');
    stage.restartOperator();
    run.fail(`java.sql.SQLException: ${'x'.repeat(520)} swordfish${'0'.repeat(100)}`);
    await stage.until(() => stage.job().status.lastIncident);
    assert.match(stage.job().status.lastIncident.message, /x \[secret\]…$/);
  });

  scenario('does not keep the repeats of a failure from being counted as one incident', async (stage) => {
    putSecret(stage, 'swordfish');
    const run = await stage.deploy(USES_SECRET);
    await stage.wait(20 * MINUTE);
    for (const count of [1, 2]) {
      run.fail('java.sql.SQLException: swordfish is wrong');
      await stage.until(() => stage.job().status.ledger.run.failures?.count === count && run.isProcessing);
    }
    assert.deepEqual(
      stage.job().status.ledger.incidents.map(({ message, count }) => [message, count]),
      [['java.sql.SQLException: [secret] is wrong', 2]],
    );
  });

  scenario("is masked in another job's failure after its own job has left the session", async (stage) => {
    putSecret(stage, 'swordfish');
    const run = await stage.deploy(IN_SESSION);
    await stage.deploy({ ...IN_SESSION, ...USES_SECRET }, [], 'leaver');
    await stage.deleteJob('leaver');
    stage.restartOperator();
    run.fail('java.lang.OutOfMemoryError: near swordfish');
    await stage.until(() => stage.job().status.lastIncident);
    assert.equal(stage.job().status.lastIncident.message, 'java.lang.OutOfMemoryError: near [secret]');

    await stage.deleteJob();
    stage.user.delete('flinksessions', SESSION);
    await stage.until(() => !stage.user.get('flinksessions', SESSION));
    assert.deepEqual(
      stage.hdfs.leaves(STATE_DIR).filter((path) => path.includes('/work/')),
      [],
    );
  });

  scenario("hides all of an exception's message once it cannot be known any more", async (stage) => {
    putSecret(stage, 'swordfish');
    const run = await stage.deploy(USES_SECRET);
    putSecret(stage, 'another');
    stage.stopOperators();
    stage.hdfs.erase(`${stage.folder}/work/${stage.job().status.ledger.line}/secrets`);
    stage.startOperator();
    await stage.wait(10 * SECOND);
    run.fail('java.sql.SQLException: swordfish is wrong');
    await stage.until(() => stage.job().status.lastIncident);
    assert.equal(stage.job().status.lastIncident.message, 'java.sql.SQLException: [secret]');
    assert.deepEqual(placesWith(stage, 'swordfish'), []);
  });
});
