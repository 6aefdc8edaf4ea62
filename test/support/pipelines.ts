/** Takes a manifest of examples/pipelines through ordinary life, while its source goes on changing. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { daemonNamed, killDaemon, startDaemon } from '../../sandbox/daemons.ts';
import { flinkJar } from '../../sandbox/downloads.ts';
import { eventually, Hopeless } from '../../sandbox/eventually.ts';
import { isReady } from './jobs.ts';
import { condition } from './kube.ts';
import { secret } from './programs.ts';

const PATIENCE = { timeoutMs: 240_000 };
const GROUPS = {
  hadoop: 'org.apache.hadoop',
  iceberg: 'org.apache.iceberg',
  mysql: 'com.mysql',
  paimon: 'org.apache.paimon',
  postgresql: 'org.postgresql',
};

async function uploadJars(suite, files) {
  for (const { uri } of files) {
    const [, path, name, version] = /^hdfs:\/\/(\/jobs\/(.+?(?:-1\.20)?)-(\d+\.\d+\.\d.*)\.jar)$/.exec(uri);
    const jar = await flinkJar(name, version, GROUPS[name.split('-')[0]]);
    if (!(await suite.hdfs.exists(path))) await suite.hdfs.upload(jar, path);
  }
}

/**
 * `setUp` starts the services, and gives the Secret's `variables`, the `source`'s daemon, `write` to add a few records,
 * and `assertExact`, which throws until the sink has what it should.
 */
export function livesThrough(suite, name, setUp) {
  const { spec } = parse(readFileSync(new URL(`../../examples/pipelines/${name}.yaml`, import.meta.url), 'utf8'));
  let pipeline;
  let status;

  const patch = (change) => suite.patch('flinkjob', name, { spec: change });
  const withFilter = (filter) => ({ sql: { script: spec.job.sql.script.replace("customer <> 'test'", filter) } });

  /** A new run is Ready only once it has read a record, so the source is written to meanwhile. */
  async function until(isMet) {
    const look = async () => {
      await pipeline.write();
      return suite.get('flinkjob', name);
    };
    const job = await eventually(look, (now) => now.status && isMet(now), { ...PATIENCE, intervalMs: 1000 });
    ({ status } = job);
    return job;
  }

  const isNext = (job) => job.status.job?.id !== status?.job.id;
  const untilNextRun = () =>
    until((job) => {
      if (condition(job, 'Stalled')) throw new Hopeless(condition(job, 'Stalled').message);
      return isReady(job) && isNext(job);
    });

  before(async () => {
    await uploadJars(suite, spec.files);
    pipeline = await setUp();
    await suite.apply(secret(name, pipeline.variables));
    await suite.applyJob(name, spec);
    await untilNextRun();
  });

  for (const upgradeMode of ['savepoint', 'last-state'])
    it(`is upgraded with ${upgradeMode}`, async () => {
      await patch({ job: { upgradeMode, ...withFilter(`customer <> 'test of ${upgradeMode}'`) } });
      await untilNextRun();
      await until((job) => job.status.job.operators);
      assert.doesNotMatch(status.job.operators.join('\n'), /^(dropped|new|It is not known)/m);
    });

  it('is rolled back from an edit that fails at its first record', async () => {
    await patch({ job: withFilter('CAST(customer AS INT) > 0') });
    const back = await until((job) => condition(job, 'RolledBack') && job.status.ledger.run.stable);
    assert.match(condition(back, 'RolledBack').message, /NumberFormatException/);
    await patch({ job: withFilter("customer <> 'test of last-state'") });
    await until(isReady);
  });

  it('is healed after a crash', async () => {
    process.kill(suite.yarn.containers(status.application.id).find(({ role }) => role === 'jobmanager').pid, 'SIGKILL');
    await untilNextRun();
  });

  it('is suspended and resumed', async () => {
    await patch({ job: { state: 'suspended' } });
    await until((job) => job.status.phase === 'Suspended');
    await patch({ job: { state: 'running' } });
    await untilNextRun();
  });

  it('outlasts an outage of its source', async () => {
    await killDaemon(suite.sandbox, pipeline.source);
    const checkpointed = async () =>
      JSON.stringify(await suite.hdfs.list(new URL(status.ledger.run.checkpointsIn).pathname));
    const seen = new Set();
    // Three checkpoints or a failure show that the job has lived through it.
    await eventually(
      async () =>
        (await suite.get('flinkjob', name)).status.ledger.run.failures ?? seen.add(await checkpointed()).size > 3,
      Boolean,
      PATIENCE,
    );
    await startDaemon(suite.sandbox, daemonNamed(suite.sandbox, pipeline.source));
    await eventually(pipeline.write, () => true);
    await until(isReady);
  });

  it('has lost and doubled no row', () => eventually(pipeline.assertExact, () => true, PATIENCE));
}
