import assert from 'node:assert/strict';
import { eventually, useSuite } from '../../support/index.ts';
import { useKafka } from '../../support/kafka.ts';

describe('a last-state job with an exactly-once Kafka sink that is slow to commit', () => {
  const suite = useSuite();
  const kafkaJob = useKafka(suite);
  const spec = (millis, state) => ({
    options: ['--work-ms', String(millis)],
    job: { entryClass: 'kafka.SlowSink', upgradeMode: 'last-state', state },
    flinkConfiguration: { 'execution.checkpointing.interval': '60s', 'state.backend.type': 'hashmap' },
  });

  it('loses no record when it is suspended for longer than its transactions last', async () => {
    const job = await kafkaJob('slow', 1);
    // Fewer than there are customers, so that each count is 1.
    job.send(90);
    await job.create(spec(5000, 'running'));
    await job.untilReady();
    await eventually(() => job.counts.length > 0, Boolean, { what: 'a first commit', timeoutMs: 180_000 });

    await job.patch({ job: { state: 'suspended' } });
    const suspended = await suite.untilPhase('slow', 'Suspended');
    await job.untilTransactionsEnd();

    await job.edit(spec(0, 'running'));
    assert.match((await job.untilReady()).job.restoredFrom, /\/chk-\d+$/);
    await eventually(() => job.counts.at(-1)[1] === '89', Boolean, { what: 'the last order', timeoutMs: 180_000 });
    assert.equal(job.counts.length, 90);
    await job.assertExactlyOnce();
    assert.equal(suspended.status.lastIncident, undefined);
    await job.remove();
  }).timeout(12 * 60_000);
});
