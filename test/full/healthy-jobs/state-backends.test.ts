import assert from 'node:assert/strict';
import { assertContinuous, CountingJob, condition, isReady, NotedRun, useSuite } from '../../support/index.ts';

describe('a job on ForSt, which has no canonical savepoints', () => {
  // To the operator, another distribution is another version of Flink.
  const distributions = ({ sandbox }) => {
    const { path } = sandbox.flinks.find(({ name }) => name === '2.3');
    return ['this', 'next'].map((name) => ({ name, path: `hdfs://${path}` }));
  };
  const suite = useSuite({ cluster: (own) => ({ distributions: distributions(own) }) });
  let job;
  let run;

  before(async () => {
    job = new CountingJob(suite, 'orders');
    const flinkConfiguration = { 'state.backend.type': 'forst' };
    await job.create('only', { options: ['--state-mb', '1'], flinkConfiguration });
  });
  beforeEach(async () => {
    run = await NotedRun.of(job, 'only');
  });

  it('completes a FlinkSavepoint that names no format, and runs on', async () => {
    const savepoint = await suite.takeSavepoint('default', { jobName: job.name });
    assert.equal(savepoint.status.phase, 'Completed', condition(savepoint, 'Ready').message);
    assert.ok(await suite.hdfs.exists(`${savepoint.status.path}/_metadata`));
    await run.assertUndisturbed();
  });

  it('moves to another distribution with exact state', async () => {
    await job.patch({ flinkVersion: 'next' });
    const settled = await suite.untilJob(job.name, (now) => isReady(now) || condition(now, 'Stalled'));
    assert.equal(condition(settled, 'Stalled')?.message, undefined);
    const status = await job.untilCounting('only');
    assert.notEqual(status.application.id, run.status.application.id);
    assert.equal(status.job.restoredFrom, status.lastSavepoint.path);
    assertContinuous(job.out.records());
  });
});
