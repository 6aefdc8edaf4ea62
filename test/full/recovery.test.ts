import assert from 'node:assert/strict';
import { applyCrds } from '../../sandbox/kubernetes.ts';
import { freeAddress } from '../../sandbox/ports.ts';
import { startZooKeeper, znodesIn } from '../../sandbox/zookeeper.ts';
import { cli } from '../support/cli.ts';
import {
  assertContinuous,
  assertNothingRuns,
  attemptsOf,
  CountingJob,
  condition,
  eventually,
  killDaemon,
  useSuite,
  wipeKubernetes,
} from '../support/index.ts';

describe('a job with ZooKeeper high availability', function () {
  this.timeout(300_000);
  const suite = useSuite();
  let quorum;

  before(async () => {
    quorum = await freeAddress();
    await startZooKeeper(suite.sandbox, quorum);
  });
  after(() => killDaemon(suite.sandbox, 'zookeeper'));

  it('is followed to the next attempt of its JobManager, and is not started again', async () => {
    const [job, env] = [new CountingJob(suite, 'orders'), { KUBECONFIG: suite.sandbox.kubernetes.kubeconfig }];
    const flinkConfiguration = {
      'high-availability': {
        type: 'zookeeper',
        storageDir: `hdfs:///user/flink/${suite.namespace}`,
        'zookeeper.quorum': quorum,
      },
    };
    await job.create('only', { flinkConfiguration });
    const before = await job.untilCounting('only');
    const { pid, id } = suite.yarn.containers(before.application.id).find(({ role }) => role === 'jobmanager');
    process.kill(pid, 'SIGKILL');

    const after = await job.untilCounting(
      'only',
      ({ jobManager }) => jobManager.restPort !== before.jobManager.restPort,
    );
    assert.deepEqual([after.application.id, after.job.id], [before.application.id, before.job.id]);
    assert.match(
      (await suite.get('configmap', 'orders-flink-client')).data['config.yaml'],
      new RegExp(`rest.port: ${after.jobManager.restPort}`),
    );
    assert.equal(job.out.invocations().length, 1);
    assert.match(
      (await cli(['history', 'orders', '-n', suite.namespace], { env })).out,
      new RegExp(`JobManagerRestarted .*${id}`),
    );
    const { out } = await cli(['logs', 'orders', '-p', '-n', suite.namespace], { env });
    assert.match(out, new RegExp(`log.file=.*${id}/jobmanager.log`));
    assertContinuous(job.out.records(), { replay: true });
    await suite.delete('flinkjob', 'orders');
    await assertNothingRuns(suite, 'orders');
  });

  for (const flinkVersion of ['1.20', '2.3']) {
    it(`leaves neither a folder nor znodes when its session of Flink ${flinkVersion} is killed`, async () => {
      const name = `killed-${flinkVersion.replace('.', '-')}`;
      const [storageDir, root] = [`/user/flink/${suite.namespace}/${name}`, `/${suite.namespace}/${name}`];
      const zooKeeper = { 'zookeeper.quorum': quorum, 'zookeeper.path.root': root };
      const flinkConfiguration = {
        'high-availability': { type: 'zookeeper', storageDir: `hdfs://${storageDir}`, ...zooKeeper },
      };
      const { apiVersion } = suite.job('any', {});
      const spec = { cluster: suite.cluster, flinkVersion, flinkConfiguration };
      await suite.apply({ apiVersion, kind: 'FlinkSession', metadata: { name }, spec });
      const job = new CountingJob(suite, `in-${name}`);
      const owners = async () => {
        const folders = [storageDir, `${storageDir}/application-result-store`].map((each) => suite.hdfs.list(each));
        const apps = (await Promise.all(folders)).flat().filter((each) => each.startsWith('application_'));
        return [[...new Set(apps)], await znodesIn(suite.sandbox, quorum, root)];
      };
      await job.create('only', { session: { name } });
      const first = (await job.untilCounting('only')).application.id;
      assert.deepEqual(await owners(), [[first], [first]]);

      await suite.yarn.kill(first);
      const second = (await job.untilCounting('only', ({ application }) => application.id !== first)).application.id;
      await eventually(owners, (all) => !all.flat().includes(first));
      assert.deepEqual(await owners(), [[second], [second]]);
      assertContinuous(job.out.records(), { replay: true });
      await suite.delete('flinkjob', job.name);
      await suite.delete('flinksession', name);
    });
  }
});

describe('a cluster in maintenance, and a Kubernetes that is lost', function () {
  this.timeout(400_000);
  this.bail(true);
  const ownerId = 'prod-east';
  const suite = useSuite({ cluster: { ownerId } });
  const session = { name: 'shared' };
  let running;
  let dead;
  let finished;

  async function applyAll() {
    const { apiVersion } = suite.job('any', {});
    const spec = { cluster: suite.cluster, taskManager: { slots: 2 } };
    await suite.apply({ apiVersion, kind: 'FlinkSession', metadata: session, spec });
    await running.create('running', { session });
    await dead.create('dead');
    await finished.create('finished', { session, options: ['--records', '20'] });
  }

  before(async () => {
    [running, dead, finished] = ['running', 'dead', 'finished'].map((name) => new CountingJob(suite, name));
    await applyAll();
    await suite.untilPhase('finished', 'Succeeded');
    await dead.untilCounting('dead');
  });

  it('starts and stops nothing on hold, suspends every job with a savepoint, and resumes them', async () => {
    const before = await running.untilCounting('running');
    await suite.applyCluster({ ownerId, maintenance: 'hold' });
    await running.patch({ job: { state: 'suspended' } });
    const held = await suite.untilJob('running', (job) => condition(job, 'Ready').reason === 'MaintenanceHold');
    assert.deepEqual([held.status.job.id, held.status.job.state], [before.job.id, 'RUNNING']);
    await running.patch({ job: { state: 'running' } });

    await suite.applyCluster({ ownerId, maintenance: 'suspend' });
    for (const name of ['running', 'dead']) await suite.untilPhase(name, 'Suspended');
    await suite.until('flinksession', 'shared', ({ status }) => status.phase === 'Suspended');
    await assertNothingRuns(suite);

    await suite.applyCluster({ ownerId });
    for (const job of [running, dead]) {
      await job.untilCounting(job.name, ({ phase }) => phase === 'Running');
      assertContinuous(job.out.records());
    }
  });

  it('picks up running jobs, resumes dead ones and leaves finished ones, after etcd is wiped', async () => {
    const before = await running.untilCounting('running');
    const { application } = await dead.untilCounting('dead');
    await suite.operator.kill();
    await wipeKubernetes(suite.sandbox);
    await suite.yarn.kill(application.id);

    await applyCrds(suite.sandbox.kubernetes);
    await suite.install();
    await suite.applyCluster({ ownerId });
    await suite.operator.start();
    await applyAll();
    assert.equal((await running.untilCounting('running')).job.id, before.job.id);
    assert.equal(attemptsOf(running.out.records()).length, 2);
    assert.match((await dead.untilCounting('dead')).job.restoredFrom, /chk-\d+$/);
    assertContinuous(dead.out.records(), { replay: true });
    assert.equal((await suite.untilPhase('finished', 'Succeeded')).status.result.accumulators.seen, '20');
    assert.equal(finished.out.invocations().length, 1);
  });
});
