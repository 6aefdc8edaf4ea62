import assert from 'node:assert/strict';
import { KubeConfig } from '@kubernetes/client-node';
import { connector } from '../../src/operator/connect.ts';
import { clusterController } from '../../src/controllers/cluster/controller.ts';
import { cachedTenants } from '../../src/controllers/tenants.ts';
import { ApiServer } from '../../src/kube/api-server.ts';
import { openStores } from '../../src/kube/stores.ts';
import { systemClock as clock } from '../../src/runtime/clock.ts';
import { condition, eventually, useSuite } from '../support/index.ts';
import { closedPort } from '../unit/local-servers.ts';
import { recordedLog } from '../unit/recorded-log.ts';

/** Only this controller runs, so that a test can write a job's ledger itself. */
describe('a YarnCluster', () => {
  const suite = useSuite({ operator: false });
  let opened;
  let controller;

  function startController() {
    const log = recordedLog();
    const { stores } = opened;
    const tenants = cachedTenants({ ...stores, clock, connect: connector(stores.core) });
    controller = clusterController({ ...stores, clock, log, tenants, namespaces: [suite.namespace] });
  }

  before(async () => {
    const config = new KubeConfig();
    config.loadFromFile(suite.sandbox.kubernetes.kubeconfig);
    opened = openStores({ api: new ApiServer(() => config, clock), clock, log: recordedLog() }, [suite.namespace]);
    await opened.synced;
    startController();
  });
  after(() => controller?.stop().then(opened.close));

  const untilReady = (name, isMet) =>
    suite.until('yarncluster', name, (cluster) => {
      const ready = condition(cluster, 'Ready');
      return ready.observedGeneration === cluster.metadata.generation && isMet(ready);
    });
  const usable = ({ status }) => status === 'True';

  async function another(suffix, spec) {
    const name = `${suite.cluster}-${suffix}`;
    await suite.applyCluster(spec, name);
    return name;
  }

  it('shows the versions and the size, and is not written again while they stay', async () => {
    const { status, metadata } = await untilReady(suite.cluster, usable);
    assert.equal(status.hadoopVersion, suite.sandbox.hadoop.version);
    assert.deepEqual([status.resourceManager, status.hdfs], [{ usable: true }, { usable: true }]);
    assert.ok(status.size.nodes >= 1 && status.size.memoryMB >= 1024 && status.size.vcores >= 1);
    assert.deepEqual(
      status.distributions,
      suite.sandbox.flinks.map(({ name, version }) => ({ name, version, usable: true })),
    );
    await controller.stop();
    startController();
    // Passes start in order, and stopping waits for those that have started.
    await untilReady(await another('later'), usable);
    await controller.stop();
    startController();
    assert.equal((await suite.get('yarncluster', suite.cluster)).metadata.resourceVersion, metadata.resourceVersion);
  });

  it('stalls on a distribution that is not there, and names its path', async () => {
    const name = await another('typo', { distributions: [{ name: 'x', path: 'hdfs:///flink/nowhere' }] });
    const cluster = await untilReady(name, Boolean);
    assert.match(condition(cluster, 'Stalled').message, /\/flink\/nowhere/);
    assert.deepEqual([cluster.status.hdfs.usable, cluster.status.distributions[0].usable], [true, false]);
  });

  it('takes a Flink that is newer than any that it knows, with a warning', async () => {
    await suite.hdfs.put(`${suite.hdfsDir}/future/lib/flink-dist-9.1.0.jar`, '');
    const name = await another('future', { distributions: [{ name: 'x', path: `hdfs://${suite.hdfsDir}/future` }] });
    const cluster = await untilReady(name, usable);
    assert.equal(condition(cluster, 'Ready').reason, 'UntestedFlinkVersion');
    assert.match(cluster.status.distributions[0].message, /Flink 9.1.0 is newer/);
  });

  it('is Unknown while its ResourceManager does not answer, and recovers with the address', async () => {
    const address = new URL(await closedPort()).host;
    const name = await another('down', { hadoopProperties: { 'yarn.resourcemanager.webapp.address': address } });
    const { status } = await untilReady(name, (ready) => ready.status === 'Unknown');
    assert.deepEqual([status.resourceManager.usable, status.hdfs.usable], [false, true]);
    assert.ok(status.resourceManager.message.includes(address), status.resourceManager.message);
    await suite.patch('yarncluster', name, { spec: { hadoopProperties: null } });
    await untilReady(name, usable);
  });

  it('says how to make a missing ConfigMap, and recovers when it appears', async () => {
    const hadoopConfigRef = { namespace: suite.namespace, name: 'late' };
    const name = await another('late', { hadoopConfigRef });
    const cluster = await untilReady(name, Boolean);
    assert.match(condition(cluster, 'Stalled').message, /kubectl create configmap late/);
    await suite.apply({ ...suite.clusterManifests()[0], metadata: hadoopConfigRef });
    await untilReady(name, usable);
  });

  it('is not deleted while a job depends on it, and says which', async () => {
    const name = await another('used');
    await untilReady(name, usable);
    await suite.applyJob('orders', { job: { jarURI: 'hdfs:///jobs/a.jar' } });
    const { jobs } = opened.stores;
    const job = await eventually(() => jobs.get(`${suite.namespace}/orders`));
    const hosted = await jobs.writeStatus(job, { observedGeneration: 1, ledger: { hosts: [{ cluster: name }] } });
    await suite.delete('yarncluster', name, { wait: false });
    const waiting = await untilReady(name, ({ reason }) => reason === 'InUse');
    assert.ok(condition(waiting, 'Ready').message.includes(`FlinkJob ${suite.namespace}/orders`));
    await jobs.writeStatus(hosted, { observedGeneration: 1, ledger: { hosts: [] } });
    await suite.until('yarncluster', name, (cluster) => cluster === undefined);
  });

  it('is left alone by an operator for other namespaces', async () => {
    const name = await another('foreign', { tenants: [{ namespaces: [`${suite.namespace}-other`], user: 'flink' }] });
    await untilReady(await another('marker'), usable);
    const { metadata, status } = await suite.get('yarncluster', name);
    assert.deepEqual([metadata.finalizers, status], [undefined, { observedGeneration: -1 }]);
  });
});
