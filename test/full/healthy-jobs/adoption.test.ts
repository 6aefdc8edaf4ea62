import assert from 'node:assert/strict';
import {
  askJobManager,
  assertContinuous,
  CountingJob,
  condition,
  isReady,
  NotedRun,
  testJars,
  useSuite,
} from '../../support/index.ts';

describe("a job of Flink 1.20 that is adopted where the cluster's first distribution is 2.3", () => {
  const newestFirst = ({ flinks }) => flinks.map(({ name, path }) => ({ name, path: `hdfs://${path}` })).reverse();
  const suite = useSuite({ cluster: ({ sandbox }) => ({ distributions: newestFirst(sandbox) }) });
  let job;
  let adopt;

  const jobManager = () => suite.yarn.containers(adopt.applicationId).find(({ role }) => role === 'jobmanager');
  const untilSettled = (name, isMet = isReady) =>
    suite.untilJob(name, (now) => isMet(now) || condition(now, 'Stalled'));

  before(async () => {
    job = new CountingJob(suite, 'legacy');
    const config = {
      'yarn.application.name': `${suite.namespace} legacy`,
      'execution.checkpointing.dir': `hdfs:///user/flink/${suite.namespace}`,
      'execution.checkpointing.externalized-checkpoint-retention': 'RETAIN_ON_CANCELLATION',
    };
    const program = [`${await testJars()}/counter.jar`, '--out', job.out.path, '--label', 'only'];
    adopt = { applicationId: await suite.flinkCli('1.20').startApplication(program, config) };
    await job.out.untilRecords();
  });

  it('is left alone by a FlinkJob that names another version', async () => {
    const { pid } = jobManager();
    const mistaken = new CountingJob(suite, 'mistaken');
    await mistaken.create('never', { mode: 'application', flinkVersion: '2.3', adopt, deletionPolicy: 'orphan' });
    const settled = await untilSettled(mistaken.name);
    await suite.delete('flinkjob', mistaken.name);
    assert.equal(condition(settled, 'Stalled')?.reason, 'FlinkVersionMismatch');
    assert.match(condition(settled, 'Stalled').message, /1\.20/);
    assertContinuous(await job.out.untilRecords(job.out.records().length + 5));
    assert.equal(jobManager().pid, pid);
  });

  it('comes back on 1.20 when its JobManager is killed', async () => {
    await job.create('only', { mode: 'application', adopt });
    const adopted = await NotedRun.of(job, 'only');
    assert.equal(adopted.status.application.id, adopt.applicationId);
    await adopted.assertUndisturbed();
    process.kill(jobManager().pid, 'SIGKILL');

    const healed = await untilSettled(
      job.name,
      (now) => isReady(now) && now.status.application.id !== adopt.applicationId,
    );
    assert.equal(condition(healed, 'Stalled')?.message, undefined);
    assert.match((await askJobManager(healed.status, '/config'))['flink-version'], /^1\.20\./);
    assert.match((await job.untilCounting('only')).job.restoredFrom, /chk-\d+$/);
    assertContinuous(job.out.records(), { replay: true });
  });
});
