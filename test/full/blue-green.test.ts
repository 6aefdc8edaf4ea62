import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { API_VERSION } from '../../src/api/resource.ts';
import { argoHealth, kstatus } from '../support/health.ts';
import { assertNothingRuns, condition, eventually, homeOf, isReady, useSuite } from '../support/index.ts';
import { useKafka } from '../support/kafka.ts';

describe('a FlinkBlueGreenJob on Kafka', function () {
  this.bail(true);
  const suite = useSuite();
  const kafkaJob = useKafka(suite);
  const flinkYarn = async (...args) => (await suite.cli(args)).out;
  const until = (isMet, name = 'orders') => suite.until('flinkbluegreenjob', name, isMet, { timeoutMs: 240_000 });
  const sides = async () => (await suite.list('flinkjobs')).map(({ metadata }) => metadata.name);
  let job;

  const manifest = ({ name }, spec, cutover) => ({
    apiVersion: API_VERSION,
    kind: 'FlinkBlueGreenJob',
    metadata: { name, namespace: suite.namespace },
    spec: {
      template: { metadata: { labels: { tier: 'gold' } }, spec: { cluster: suite.cluster, ...spec } },
      cutover: { minHealthy: '5s', ...cutover },
    },
  });
  const version = (label, more = [], cutover) =>
    manifest(
      job,
      job.spec({ options: ['--label', label, '--state-mb', '16', ...more], job: { entryClass: 'kafka.Repeating' } }),
      cutover,
    );

  /** The labels under which orders have come out, once none that has been sent is missing. */
  async function labelsOfAll() {
    const { sent } = job;
    const missing = () => sent - new Set(job.counts.map(([, order]) => order).filter((order) => order < sent)).size;
    await eventually(missing, (left) => left === 0, { what: `${sent} orders` });
    return [...new Set(job.counts.map(([label]) => label))];
  }

  before(async () => {
    job = await kafkaJob('orders', 1);
    job.produce(100);
    await suite.apply(version('first'));
    await until(isReady);
  });

  it('says what an edit would do, and refuses one that cannot run', async () => {
    const file = join(suite.dir, 'orders.json');
    await writeFile(file, JSON.stringify(version('first')));
    assert.match(await flinkYarn('plan', '-f', file), /nothing restarts/);
    await writeFile(file, JSON.stringify(version('second')));
    assert.match(await flinkYarn('plan', '-f', file), /would switch .*orders-green starts beside orders-blue/s);
    await writeFile(file, JSON.stringify(version('second')).replace('order-counts.jar', 'none.jar'));
    assert.match((await suite.cli(['plan', '-f', file], { code: 1 })).out, /ArtifactNotFound/);
  });

  it('switches with its state, and stops the old side only after the new one has written', async () => {
    await suite.apply(version('second'));
    const during = await until((now) => condition(now, 'Ready').reason === 'CatchingUp');
    assert.deepEqual([kstatus(during), argoHealth(during).status], ['InProgress', 'Progressing']);
    await flinkYarn('wait', 'orders');
    const after = await until(isReady);
    assert.deepEqual([after.status.active, kstatus(after), argoHealth(after).status], ['green', 'Current', 'Healthy']);
    assert.equal(condition(after, 'Degraded'), undefined);
    assert.deepEqual(await labelsOfAll(), ['first', 'second']);
    const labels = job.counts.map(([label]) => label);
    assert.ok(labels.indexOf('second') < labels.lastIndexOf('first'));
    assert.deepEqual(await sides(), ['orders-green']);
    await assertNothingRuns(suite, 'orders-blue');
    assert.equal(await suite.hdfs.exists(`${homeOf(suite, 'orders-blue')}/checkpoints`), false);
  });

  it('shows in status, and its name stands for its active side', async () => {
    assert.match(await flinkYarn('status', 'orders'), /Active +green.*FlinkJob \S+orders-green.*Backlog/s);
    assert.match(await flinkYarn('status'), /fbg\/orders +Running +see orders-green/);
    assert.match(await flinkYarn('status', '-l', 'tier=gold'), /orders-green/);
    assert.match(await flinkYarn('logs', 'orders'), /repeating/);
    assert.match((await suite.cli(['suspend', 'orders'], { code: 1 })).err, /would undo .*spec.template.spec/);
  });

  it('gives up a side that falls behind, and the old one never notices', async () => {
    const { status: before } = await suite.get('flinkjob', 'orders-green');
    await suite.apply(version('slow', ['--read-ms', '20'], { maxPendingRecords: 200, timeout: '70s' }));
    const stalled = await until((now) => condition(now, 'Stalled'));
    assert.equal(condition(stalled, 'Stalled').reason, 'NotCaughtUp', condition(stalled, 'Stalled').message);
    assert.match(condition(stalled, 'Stalled').message, /records wait for it/);
    assert.deepEqual([kstatus(stalled), argoHealth(stalled).status], ['Failed', 'Degraded']);
    const { status: after } = await suite.get('flinkjob', 'orders-green');
    assert.deepEqual([after.job, after.lastIncident, await sides()], [before.job, undefined, ['orders-green']]);
    await assertNothingRuns(suite, 'orders-blue');
  });

  it('is deleted with a savepoint, and a namesake resumes from it', async () => {
    await suite.delete('flinkbluegreenjob', 'orders');
    await assertNothingRuns(suite, 'orders-green');
    await eventually(
      () => suite.list('flinksavepoints'),
      ({ length }) => length === 0,
    );
    await suite.apply(version('third'));
    assert.equal((await until(isReady)).status.active, 'green');
    await labelsOfAll();
    const ofThird = job.counts.filter(([label]) => label === 'third').map(([, order]) => Number(order));
    assert.equal(ofThird[0], Number(job.counts.findLast(([label]) => label === 'second')[1]) + 1);
    await suite.delete('flinkbluegreenjob', 'orders');
  });

  it('has no two sides if its sink commits transactions', async () => {
    const exact = await kafkaJob('exact');
    exact.produce(10);
    await suite.apply(manifest(exact, { ...exact.spec(), deletionPolicy: 'cancel' }));
    await until((now) => /would share transactions/.test(now.status?.noOverlap), 'exact');
    await suite.delete('flinkbluegreenjob', 'exact');
  });
});
