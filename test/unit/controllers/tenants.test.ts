import assert from 'node:assert/strict';
import { cachedTenants } from '../../../src/controllers/tenants.ts';
import { Cache } from '../../../src/kube/cache.ts';
import { Refused, Unreachable } from '../../../src/runtime/problem.ts';
import { ManualClock } from '../manual-clock.ts';

const TENANTS = [
  { namespaces: ['orders'], user: 'orders' },
  { namespaces: ['*'], user: 'guest', stateDir: '/state/' },
];

function setUp(tenants = TENANTS) {
  const [clock, clusters] = [new ManualClock(), new Cache()];
  const world = { reads: 0, connections: 0, configMap: async () => ({ version: '1' }) };
  let version = 0;
  const write = (generation) =>
    clusters.put({
      metadata: { name: 'prod', uid: 'uid', generation, resourceVersion: String(++version) },
      spec: { tenants, hadoopConfigRef: { namespace: 'system', name: 'hadoop' } },
    });
  const core = { read: () => ++world.reads && world.configMap() };
  const hdfs = { qualify: (path) => (path.startsWith('/') ? `hdfs://nn${path}` : undefined) };
  async function connect() {
    if (!(await world.configMap())) throw new Refused('HadoopConfigNotFound', 'gone');
    return { hdfs, number: ++world.connections };
  }
  write(1);
  const sites = cachedTenants({ clock, core, clusters, connect });
  return { clock, world, write, sites, number: async () => (await sites.get('prod', 'orders')).number };
}

describe('tenants', () => {
  it('give a namespace its first tenant, with the defaults filled in', async () => {
    const { sites } = setUp();
    const [orders, other] = [await sites.get('prod', 'orders'), await sites.get('prod', 'other')];
    assert.deepEqual([orders.ownerId, orders.stateDir], ['uid', 'hdfs://nn/user/orders/flink-yarn']);
    assert.deepEqual([other.tenant.user, other.stateDir], ['guest', 'hdfs://nn/state']);
  });

  it('refuse an unknown cluster, a namespace with no tenant and a foreign stateDir, by name', async () => {
    const { sites } = setUp([{ namespaces: ['orders'], user: 'orders', stateDir: 's3://bucket' }]);
    await assert.rejects(sites.get('prd', 'orders'), { reason: 'ClusterNotFound', message: /"prd".*one of: prod/ });
    await assert.rejects(sites.get('prod', 'other'), { reason: 'NoTenant', message: /"other"/ });
    await assert.rejects(sites.get('prod', 'orders'), { reason: 'InvalidStateDir', message: /s3:\/\/bucket/ });
  });

  it('connect once for many callers, and again only for a new spec', async () => {
    const { number, write, world } = setUp();
    assert.deepEqual(await Promise.all([number(), number()]), [1, 1]);
    write(1);
    assert.deepEqual([await number(), world.reads], [1, 1]);
    write(2);
    assert.equal(await number(), 2);
  });

  it('follow the ConfigMap within ten seconds as it is edited, deleted and made again', async () => {
    const { number, world, clock } = setUp();
    const after = (configMap) => {
      world.configMap = async () => configMap;
      return clock.advance(10_000).then(number);
    };
    assert.deepEqual([await number(), await after({ version: '1' }), await after({ version: '2' })], [1, 1, 2]);
    await assert.rejects(after(undefined), { reason: 'HadoopConfigNotFound' });
    assert.equal(await after({ version: '3' }), 3);
  });

  it('keep the last good connection while the API server is down, and stop waiting for it', async () => {
    const { number, world, clock } = setUp();
    await number();
    world.configMap = () => Promise.reject(new Unreachable('KubernetesUnreachable', 'down'));
    assert.equal(await clock.advance(10_000).then(number), 1);
    world.configMap = () => new Promise(() => {});
    assert.equal(await clock.advance(10_000).then(number), 1);
  });
});
