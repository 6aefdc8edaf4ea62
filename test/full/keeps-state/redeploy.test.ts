import assert from 'node:assert/strict';
import { assertContinuous, attemptsOf, CountingJob, eventually, NotedRun, useSuite } from '../../support/index.ts';

/** The steps share one job, and each starts where the one before ended. */
describe('a job that is redeployed without its state', () => {
  const suite = useSuite();
  let job;
  let kept;
  let run;
  const recordsOf = (...labels) => job.out.records().filter(({ label }) => labels.includes(label));

  before(async () => {
    job = new CountingJob(suite, 'orders');
    await job.create('first', { job: { savepointRedeployNonce: 1 }, upgrade: { preflightOn: 'live' } });
    await job.untilCounting('first');
    await job.edit('second', { job: { savepointRedeployNonce: 2 } });
    run = await NotedRun.of(job, 'second');
  });

  it('starts empty, after a savepoint that a warning names', async () => {
    assert.equal(recordsOf('second')[0].count, 1);
    const isDropped = ({ reason }) => reason === 'StateDropped';
    const event = await eventually(async () => (await suite.events(job.name)).find(isDropped), Boolean, {
      timeoutMs: 30_000,
    });
    assert.equal(event.type, 'Warning');
    [kept] = /\S+\/savepoint-\w+-\w+/.exec(event.message);
    assert.ok(await suite.hdfs.exists(`${kept.replace(/^\w+:(\/\/[^/]*)?/, '')}/_metadata`));
  });

  it('is left alone when only the nonce goes back', async () => {
    await job.patch({ job: { savepointRedeployNonce: 1 } });
    await job.untilCounting('second');
    await run.assertUndisturbed();
  });

  it('keeps its state when the whole manifest goes back', async () => {
    await job.edit('first');
    await job.untilCounting('first');
    assertContinuous(attemptsOf(job.out.records()).slice(1).flat());
  });

  it('gets its old state back from that savepoint, with a higher nonce', async () => {
    await job.edit('undone', { job: { savepointRedeployNonce: 3, initialSavepointPath: kept } });
    await job.untilCounting('undone');
    assertContinuous([...attemptsOf(job.out.records())[0], ...recordsOf('undone')]);
  });
});
