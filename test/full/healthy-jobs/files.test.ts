import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import {
  assertContinuous,
  assertNothingRuns,
  COUNTER,
  CountingJob,
  condition,
  homeOf,
  NotedRun,
  useSuite,
} from '../../support/index.ts';

/** The operator looks at a job's files about once a minute. */
const NEXT_CHECK = { timeoutMs: 100_000 };

describe("a running job's files", () => {
  const suite = useSuite();
  const home = homeOf(suite, 'orders');
  const jarURI = `hdfs://${suite.hdfsDir}/orders.jar`;
  let job;
  let run;
  let work;

  const untilJob = (isMet, patience) => run.meanwhile(() => suite.get('flinkjob', job.name), isMet, patience);

  before(async () => {
    job = new CountingJob(suite, 'orders');
    await suite.hdfs.put(jarURI, await suite.hdfs.read(COUNTER));
    await job.create('first', {
      job: { jarURI, parallelism: 1 },
      taskManager: { slots: 2 },
      upgrade: { preflight: false },
      // So that it works on when HDFS takes no more files.
      flinkConfiguration: { 'execution.checkpointing.tolerable-failed-checkpoints': 1_000_000 },
    });
    await job.out.untilRecords();
    work = `${home}/work/${(await suite.get('flinkjob', job.name)).metadata.uid}`;
  });
  beforeEach(async () => {
    run = await NotedRun.of(job, job.out.records().at(-1).label);
  });

  it('include a client ConfigMap, which is put back when it is deleted', async () => {
    const name = `${job.name}-flink-client`;
    const { data } = await suite.get('configmap', name);
    await suite.delete('configmap', name, { wait: false });
    const patience = { what: `${name} to be put back`, timeoutMs: 30_000 };
    assert.deepEqual((await run.meanwhile(() => suite.get('configmap', name), Boolean, patience)).data, data);
  });

  it('are written again when the journal and the copy of the jar are deleted', async () => {
    await untilJob(({ status }) => !status.ledger.untidy);
    const folders = [`${home}/runs`, `${work}/files`];
    const copies = await suite.hdfs.list(`${work}/files`);
    assert.notDeepEqual(copies, []);
    for (const folder of folders) await suite.hdfs.remove(folder);
    await run.meanwhile(
      () => Promise.all(folders.map((folder) => suite.hdfs.list(folder))),
      ([journal, files]) => journal.length > 0 && copies.every((name) => files.includes(name)),
      { ...NEXT_CHECK, what: 'the journal and the copy to be written again' },
    );
    await run.assertUndisturbed();
  });

  it('are reported missing when all of work/ is deleted, and a restartNonce replaces them', async () => {
    await suite.hdfs.remove(`${home}/work`);
    const isReported = (now) => condition(now, 'Degraded')?.reason === 'FilesMissing';
    const degraded = await untilJob(isReported, { ...NEXT_CHECK, what: 'Degraded, with the reason FilesMissing' });
    assert.match(condition(degraded, 'Degraded').message, /restartNonce/);
    await run.assertUndisturbed();

    await job.patch({ restartNonce: 1 });
    await job.untilCounting(job.out.records().at(-1).label, (now) => now.application.id !== run.status.application.id);
    await suite.untilJob(job.name, (now) => !condition(now, 'Degraded'));
    assertContinuous(job.out.records());
  });

  it('stay as deployed when the jar is overwritten and the job is scaled, until a checksum asks for the new one', async () => {
    const rebuilt = await suite.hdfs.read('/jobs/rebuilt-counter.jar');
    await suite.hdfs.put(jarURI, rebuilt);
    await suite.kubectl('scale', 'flinkjob', job.name, '--replicas=2');
    await job.untilCounting('first', (now) => now.parallelism === 2 && now.job.id !== run.status.job.id);

    await job.patch({ job: { jarSha256: createHash('sha256').update(rebuilt).digest('hex') } });
    await job.untilCounting('rebuilt');
    assertContinuous(job.out.records());
  });

  it('are removed by a deletion with the policy cancel, though their name quota is used up', async () => {
    await suite.hdfs.setNameQuota(home, 1);
    await suite.delete('flinkjob', job.name, { wait: false });
    assert.match((await run.untilStalled()).message, /deletionPolicy/);
    await job.patch({ deletionPolicy: 'cancel' });
    await suite.until('flinkjob', job.name, (now) => now === undefined, { timeoutMs: 90_000 });
    await assertNothingRuns(suite, job.name);
    assert.equal(await suite.hdfs.exists(`${home}/work`), false);
  });
});

describe('a checkpoint folder that others use too', () => {
  const suite = useSuite();

  it('keeps their files when a job with create-subdir: false is deleted', async () => {
    const job = new CountingJob(suite, 'orders');
    const folder = `${suite.hdfsDir}/checkpoints`;
    for (const each of [suite.hdfsDir, folder]) await suite.hdfs.mkdir(each, 'flink');
    await suite.hdfs.put(`${folder}/theirs`, 'precious');
    const flinkConfiguration = { 'execution.checkpointing': { dir: `hdfs://${folder}`, 'create-subdir': false } };
    await job.create('only', { mode: 'application', flinkVersion: '2.3', flinkConfiguration });
    const status = await job.untilCounting('only');
    const whileRunning = await suite.hdfs.list(folder);

    await suite.delete('flinkjob', job.name);
    assert.deepEqual(await suite.hdfs.list(folder), ['theirs']);
    assert.deepEqual(whileRunning, [status.job.id, 'theirs']);
  });
});
