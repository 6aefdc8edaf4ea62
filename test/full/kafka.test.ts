import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { condition, eventually, isReady, useSuite } from '../support/index.ts';
import { useKafka } from '../support/kafka.ts';
import { scrape, sumOf } from '../support/metrics.ts';

/** Under back pressure, only such checkpoints are quick. */
const UNALIGNED = { 'execution.checkpointing': { 'unaligned.enabled': true, interval: '5s' } };

describe('a job on Kafka', () => {
  const suite = useSuite();
  const kafkaJob = useKafka(suite);
  const flinkYarn = async (...args) => (await suite.cli(args)).out;
  const untilCondition = async ({ name }, type, patience) =>
    condition(await suite.untilJob(name, (now) => condition(now, type), patience), type);

  const silent = createServer((socket) => socket.on('error', () => {}).resume()).unref();
  const silentBroker = () => `127.0.0.1:${silent.address().port}`;
  before(() => once(silent.listen(0, '127.0.0.1'), 'listening'));
  after(() => void silent.close());

  describe('that is upgraded', function () {
    this.bail(true);
    let job;

    before(async () => {
      job = await kafkaJob('orders');
      job.produce(50);
      await job.create({ job: { parallelism: 2 }, taskManager: { slots: 2 } });
      await job.untilReady();
    });
    after(() => job.remove());

    it('counts exactly once through upgrades of both kinds, and leaves no error in its log', async () => {
      for (const upgradeMode of ['last-state', 'savepoint']) {
        await job.edit({ options: ['--mode', upgradeMode], job: { upgradeMode }, upgrade: { preflightOn: 'live' } });
        await flinkYarn('wait', 'orders');
      }
      await job.assertExactlyOnce();
      await flinkYarn('savepoint', 'orders');
      assert.equal((await flinkYarn('logs', 'orders')).match(/.* ERROR .*/g), null);
    });

    it('is rolled back from a broker that accepts and never answers, and is never Ready with it', async () => {
      const brokers = silentBroker();
      const before = await job.untilReady();
      await job.edit({ brokers, options: ['--to-brokers', job.kafka.broker], upgrade: { preflightOn: 'auto' } });
      const after = await suite.untilJob('orders', (now) => isReady(now) || condition(now, 'RolledBack'));
      assert.match(
        condition(after, 'RolledBack').message,
        /before it had read a record.* Rolled back from generation 4 .* to generation 3 /,
      );
      assert.deepEqual(after.status.revision, before.revision);
      await suite.cli(['wait', 'orders'], { code: 1 });
      await job.assertExactlyOnce();
    });

    it('is rolled back if it crashes every 30 s, with no record lost or doubled', async () => {
      await job.edit({ options: ['--crash-after-ms', '30000'], upgrade: { preflightOn: 'live' } });
      await job.untilReady();
      const { message } = await untilCondition(job, 'RolledBack');
      assert.match(message, /from generation 5 .* to generation 3 .*The cache has overflowed/);
      assert.match((await suite.get('flinkjob', 'orders')).status.job.restoredFrom, /\/chk-\d+$/);
      await job.assertExactlyOnce();
      const warnings = (await suite.events('orders')).filter(({ type }) => type === 'Warning');
      assert.equal(warnings.filter(({ reason }) => reason === 'RolledBack').length, 2);
      assert.match(await flinkYarn('history', 'orders'), /incident +JobRestarted +.*overflowed\n +3 times/);
    });

    it('is not rolled back when its topic falls idle, and is Degraded until a record comes', async () => {
      job.produce(0);
      await job.assertExactlyOnce();
      await job.edit({ upgrade: { stableTimeout: '30s' } });
      const { job: run } = await job.untilReady();
      assert.equal((await untilCondition(job, 'Degraded')).reason, 'NotReading');
      job.send(1);
      const { status } = await suite.untilJob('orders', (now) => !condition(now, 'Degraded'));
      assert.deepEqual([status.job.id, status.revision.generation], [run.id, 6]);
      await job.assertExactlyOnce();
    });
  });

  it('is rolled back when only its sink has the silent broker, and hangs in its restore', async () => {
    const job = await kafkaJob('stuck');
    job.produce(50);
    await job.create({ upgrade: { preflightOn: 'live' } });
    await job.untilReady();
    await eventually(() => job.counts.length > 0);
    await job.edit({ options: ['--to-brokers', silentBroker()] });
    const isOver = (now) => isReady(now) || condition(now, 'RolledBack');
    const after = await suite.untilJob('stuck', isOver, { timeoutMs: 240_000 });
    assert.match(condition(after, 'RolledBack').message, /to generation 1 .*sink cannot commit/);
    await job.assertExactlyOnce();
    await job.remove();
  });

  it('shows its backlog, and how far a savepoint has got under back pressure', async () => {
    const job = await kafkaJob('slow');
    job.send(44_000, 100);
    await job.create({
      options: ['--work-ms', '20'],
      job: { parallelism: 2 },
      taskManager: { slots: 2 },
      flinkConfiguration: UNALIGNED,
    });
    await job.untilReady();
    const { flow } = JSON.parse(await flinkYarn('status', 'slow', '-o', 'json')).live;
    // Each reader holds up to three fetches that are neither read nor counted as waiting.
    const known = flow.backlog + 11_000 * flow.unreadPartitions + flow.recordsIn;
    assert.ok(known > 39_000 && known <= 44_000, JSON.stringify(flow));
    assert.match(await flinkYarn('status', 'slow'), /Records in .*\/s.*\n +Records out .*\n +Backlog +[\d,]+ records/);
    const metric = async (name) => sumOf(await scrape(suite.operator), `flinkyarn_job_${name}`, { name: 'slow' });
    assert.ok((await eventually(() => metric('source_backlog'), Boolean, { timeoutMs: 120_000 })) > 0);
    assert.ok((await metric('records_in_total')) > (await metric('records_out_total')));

    await job.patch({ job: { state: 'suspended' } });
    await suite.untilJob('slow', (now) => /\d of 6 subtasks are done/.test(condition(now, 'Ready').message));
    await job.patch({ job: { upgradeMode: 'last-state' } });
    await suite.untilPhase('slow', 'Suspended');
    await job.remove();
  });

  describe('with the autoscaler', () => {
    const autoscaler = { mode: 'apply', window: '20s', catchUp: '2m', scaleDownDelay: '40s' };
    const spec = {
      job: { parallelism: 2 },
      taskManager: { slots: 16, memory: '2g' },
      flinkConfiguration: UNALIGNED,
      autoscaler,
    };
    const sizeOf = ({ status }, name) =>
      status.autoscaler?.vertices?.find((each) => each.name.includes(name))?.parallelism;

    it('clears a backlog within three decisions, and settles near the right size', async () => {
      const job = await kafkaJob('growing');
      // A subtask takes 20 records a second, so 100 need eight of them to be busy 70% of the time.
      job.send(1000, 16_000);
      job.produce(100, 16_000);
      await job.create({ ...spec, options: ['--work-ms', '50'] });
      await job.untilReady();
      await eventually(
        () => job.sent - job.counts.length,
        (behind) => behind < 1000,
        { timeoutMs: 300_000 },
      );
      const decisions = async () =>
        JSON.parse(await flinkYarn('history', 'growing', '-o', 'json')).filter(({ kind }) => kind === 'scaling');
      const made = await decisions();
      assert.ok(made.length >= 1 && made.length <= 3, JSON.stringify(made));
      await suite.untilJob('growing', (now) => isReady(now) && Math.abs(sizeOf(now, 'work') - 8) <= 0.3 * 8);
      console.log((await decisions()).map(({ at, message }) => `        ${at} ${message}`).join('\n'));
      await job.assertExactlyOnce();
      await job.remove();
    });

    it('does not overshoot when a source is blocked after an unaligned checkpoint', async () => {
      const job = await kafkaJob('restored');
      // Five subtasks take 100 records a second, and 180 need thirteen.
      const blocked = { ...spec, options: ['--work-ms', '50'], job: { parallelism: 5, upgradeMode: 'last-state' } };
      job.send(15_000, 600);
      job.produce(180, 600);
      await job.create({ ...blocked, autoscaler: undefined });
      await job.untilReady();
      await job.edit({ ...blocked, restartNonce: 1, autoscaler: { mode: 'advise', window: '20s', catchUp: '30m' } });
      const advised = await suite.untilJob('restored', (now) => sizeOf(now, 'work') > 5, { timeoutMs: 300_000 });
      assert.match(advised.status.job.restoredFrom, /\/chk-\d+$/);
      // A blocked source knows only part of its backlog, so the first decision can be too low.
      assert.ok(sizeOf(advised, 'work') <= 1.3 * 13, advised.status.autoscaler.message);
      await job.remove();
    });

    it('gives a busy source no more readers than partitions', async () => {
      const job = await kafkaJob('narrow', 4);
      // Four readers take 400 a second.
      job.produce(600, 2000);
      // The backlog alone must call for more than four: its growth is unknown while readers reach new partitions.
      await job.create({ ...spec, autoscaler: { ...autoscaler, catchUp: '20s' }, options: ['--read-ms', '10'] });
      const sized = await suite.untilJob('narrow', (now) => sizeOf(now, 'Source'));
      assert.equal(sizeOf(sized, 'Source'), 4);
      assert.match(sized.status.autoscaler.message, /it reads only 4 partitions/);
      await job.remove();
    });
  });
});
