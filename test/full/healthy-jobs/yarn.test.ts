import assert from 'node:assert/strict';
import { addResourceManager } from '../../../sandbox/extra-daemons.ts';
import { restartIntoLoading, withRecovery } from '../../../sandbox/recovery.ts';
import { CountingJob, condition, killDaemon, NotedRun, useSuite } from '../../support/index.ts';
import { scrape, sumOf } from '../../support/metrics.ts';

describe('a job that the ResourceManager does not know', () => {
  const suite = useSuite({ sandbox: { name: 'recovery', flinkVersions: ['1.20.3'], adjustHadoop: withRecovery } });
  let job;
  let run;

  const notFound = async () =>
    sumOf(await scrape(suite.operator), 'flinkyarn_calls_total', { service: 'ResourceManager', code: 404 }) ?? 0;

  /** Gives the Ready condition, once the operator has been told more than once that there is no such application. */
  async function untilDenied() {
    const before = await notFound();
    await run.meanwhile(notFound, (count) => count >= before + 3, { what: 'the operator to get 404 three times' });
    return condition(await suite.get('flinkjob', job.name), 'Ready');
  }

  async function assertRunsOn() {
    assert.equal((await job.untilCounting('only')).job.id, run.status.job.id, 'The job was started again.');
    await run.assertUndisturbed();
  }

  before(async () => {
    job = new CountingJob(suite, 'orders');
    await job.create('only');
  });
  beforeEach(async () => {
    run = await NotedRun.of(job, 'only');
  });

  it("runs on while its YarnCluster points at another cluster's, and afterwards", async () => {
    const address = await addResourceManager(suite.sandbox, 'another-resourcemanager');
    await suite.applyCluster({ hadoopProperties: { 'yarn.resourcemanager.webapp.address': address } });
    const ready = await untilDenied().finally(() => suite.applyCluster());
    await assertRunsOn().finally(() => killDaemon(suite.sandbox, 'another-resourcemanager'));
    assert.deepEqual([ready.status, ready.reason], ['Unknown', 'AnotherCluster']);
  });

  it('runs on while its own has restarted and is loading its state, and afterwards', async () => {
    const finishLoading = await restartIntoLoading(suite.sandbox, run.status.application.id);
    const ready = await untilDenied().finally(finishLoading);
    await assertRunsOn();
    assert.deepEqual([ready.status, ready.reason], ['Unknown', 'YarnUnreachable']);
  });
});
