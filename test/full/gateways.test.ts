import assert from 'node:assert/strict';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { adding } from '../../sandbox/hadoop-config.ts';
import { startKnox } from '../../sandbox/knox.ts';
import { startHdfsRouter, startYarnRouter } from '../../sandbox/routers.ts';
import { assertContinuous, CountingJob, condition, eventually, isReady, NotedRun, useSuite } from '../support/index.ts';
import { secret } from '../support/security.ts';

const ALLOCATIONS = `<allocations>
  <queue name="default"/>
  <queue name="capped">
    <maxResources>5120 mb, 8 vcores</maxResources>
    <maxContainerAllocation>2048 mb, 4 vcores</maxContainerAllocation>
    <maxAMShare>-1</maxAMShare>
  </queue>
</allocations>`;

function adjustHadoop(sites) {
  const allocations = join(mkdtempSync(`${sites['core-site']['hadoop.tmp.dir']}-`), 'fair-scheduler.xml');
  writeFileSync(allocations, ALLOCATIONS);
  return adding({
    // HDFS's Router acts for its callers.
    'core-site': { 'hadoop.proxyuser.hdfs.hosts': '*', 'hadoop.proxyuser.hdfs.users': '*' },
    'yarn-site': {
      'yarn.resourcemanager.scheduler.class':
        'org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler',
      'yarn.scheduler.fair.allocation.file': allocations,
      'yarn.scheduler.increment-allocation-mb': 128,
    },
  })(sites);
}

describe("the Fair Scheduler, Knox and Hadoop's Routers", () => {
  const suite = useSuite({
    sandbox: { name: 'gateways', hadoopVersion: '3.3.6', flinkVersions: ['1.20.3'], adjustHadoop },
  });
  const doctor = async (code) => (await suite.cli(['doctor', '--cluster', suite.cluster], { code })).out;
  // Only the lease can then prove an end behind Knox before a test gives up.
  const flinkConfiguration = { 'heartbeat.timeout': '15s', 'task.cancellation.timeout': '1h' };
  let job;

  async function useEndpoints(endpoints) {
    await suite.applyCluster({ endpoints });
    const isCurrent = ({ status, metadata }) => status.observedGeneration === metadata.generation;
    await suite.until('yarncluster', suite.cluster, (cluster) => isCurrent(cluster) && isReady(cluster));
  }

  /** Sends the JobManager a signal, after which the job has to resume from a checkpoint. */
  async function strike(label, signal) {
    const { application } = await job.untilCounting(label);
    process.kill(suite.yarn.containers(application.id).find(({ role }) => role === 'jobmanager').pid, signal);
    const status = await job.untilCounting(label, (now) => now.application.id !== application.id);
    assert.match(status.job.restoredFrom, /chk-\d+$/);
    assertContinuous(job.out.records(), { replay: true });
  }

  async function upgradeAndCrash(label) {
    await job.edit(label);
    await strike(label, 'SIGKILL');
  }

  it('the Fair Scheduler has what does not fit a queue refused, and what fits handed over', async () => {
    job = new CountingJob(suite, 'orders');
    await job.create('first', { flinkConfiguration, yarn: { queue: 'capped' }, upgrade: { preflightOn: 'live' } });
    const run = await NotedRun.of(job, 'first');
    await job.edit('never', { taskManager: { memory: '3g' } });
    assert.match(
      (await run.untilStalled()).message,
      /the maximum of the queue root.capped for a container is 2048 MiB/,
    );
    const cores = (vcores) => ({ flinkConfiguration: { 'yarn.containers.vcores': vcores } });
    await job.edit('never', { taskManager: { memory: '1g' }, job: { parallelism: 2 }, ...cores(4) });
    assert.match((await run.untilStalled()).message, /needs 9 cores/);
    await job.edit('larger', { taskManager: { memory: '2g' }, job: { parallelism: 1 }, ...cores(null) });
    assert.notEqual((await job.untilCounting('larger')).application.id, run.status.application.id);
    assertContinuous(job.out.records());
  });

  it("HDFS's Router carries an upgrade and a recovery", async () => {
    await useEndpoints({ webHdfs: [await startHdfsRouter(suite.sandbox)] });
    await upgradeAndCrash('routed');
  });

  it('Knox carries an upgrade and a recovery, and doctor says what it hides', async () => {
    const prefix = await startKnox(suite.sandbox, { flink: 'flink-password' });
    await suite.apply(secret('knox', { username: 'flink', password: 'flink-password' }));
    await useEndpoints({
      resourceManagers: [`${prefix}/resourcemanager/v1/cluster`],
      webHdfs: [`${prefix}/webhdfs/v1`],
      basicAuthSecretRef: { namespace: suite.namespace, name: 'knox' },
    });
    await upgradeAndCrash('gated');
    assert.match(await doctor(1), /A gateway hides the nodes' addresses/);
  });

  it('behind Knox, a silent JobManager is taken over by its lease', () => strike('gated', 'SIGSTOP'));

  it("YARN's Router is refused, and the job runs on", async () => {
    const run = await NotedRun.of(job, 'gated');
    await suite.applyCluster({ endpoints: { resourceManagers: [await startYarnRouter(suite.sandbox)] } });
    const stalled = async () => condition(await suite.get('yarncluster', suite.cluster), 'Stalled');
    await eventually(stalled, ({ reason }) => reason === 'YarnRouter');
    assert.match(await doctor(1), /is YARN's Router, which is not supported/);
    await run.assertUndisturbed();
  });
});
