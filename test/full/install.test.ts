import assert from 'node:assert/strict';
import { join } from 'node:path';
import { helm } from '../../sandbox/chart.ts';
import { builtCommit } from '../../sandbox/checkout.ts';
import { kubectl } from '../../sandbox/kubernetes.ts';
import { makeRelease } from '../../sandbox/release.ts';
import { DEFAULTS, startControlPlane } from '../../sandbox/sandbox.ts';
import { helm3Bin } from '../../sandbox/tools.ts';
import { KINDS } from '../../src/api/crds.ts';
import { Kube } from '../support/index.ts';

const NAME = 'flink-yarn-operator';
const SPEC = {
  distributions: [{ name: '1.20', path: 'hdfs:///flink' }],
  tenants: [{ namespaces: ['a'], user: 'flink' }],
};
const values = (more) => ({ yarnCluster: { create: true, spec: { ...SPEC, ...more } } });

/** No pod ever becomes ready here. */
describe('the release, on a Kubernetes without our CRDs', function () {
  this.timeout(10 * 60_000);
  const kube = new Kube('flink-yarn');
  const cluster = () => kube.get('yarncluster', 'default');
  let plane, release;

  async function withHelm(major, args, given) {
    const bin = major === 3 ? await helm3Bin() : plane.kubernetes.bin;
    return helm({ ...plane.kubernetes, bin }, [...args, '--namespace', 'flink-yarn'], given);
  }

  before(async () => {
    plane = await startControlPlane(join(DEFAULTS.dir, 'install'));
    kube.connect(plane);
    release = await makeRelease(join(plane.dir, 'data/release'), 'registry.example.com/operator');
  });

  afterEach(async () => {
    await withHelm(3, ['uninstall', NAME, '--ignore-not-found']);
    await kube.kubectl('delete', 'crd', '--all');
  });

  after(() => plane.release());

  for (const major of [3, 4])
    it(`is installed by one command of Helm ${major}, which edits the YarnCluster and keeps it`, async () => {
      await withHelm(major, ['install', NAME, release.chart, '--create-namespace'], values());
      const { metadata } = await cluster();
      assert.equal((await withHelm(major, ['get', 'hooks', NAME])).trim(), '');
      await withHelm(major, ['upgrade', NAME, release.chart], values({ maintenance: 'hold' }));
      await withHelm(major, ['uninstall', NAME]);
      const kept = await cluster();
      assert.deepEqual([kept.metadata.uid, kept.spec.maintenance], [metadata.uid, 'hold']);
      assert.equal((await kube.list('crd')).length, KINDS.length);
    });

  it('upgrades a release of the chart that had a hook, and leaves its YarnCluster and its jobs alone', async () => {
    const old = join(await builtCommit('3a5cc07'), 'charts', NAME);
    await withHelm(3, ['install', NAME, old, '--create-namespace'], values());
    await kube.apply({
      apiVersion: 'flinkyarn.io/v1beta1',
      kind: 'FlinkJob',
      metadata: { name: 'a' },
      spec: { job: { jarURI: 'hdfs:///a.jar' } },
    });
    const identities = async () =>
      [await cluster(), await kube.get('flinkjob', 'a')].map(({ metadata }) => [metadata.uid, metadata.generation]);
    const before = await identities();
    await withHelm(3, ['upgrade', NAME, release.chart], values());
    assert.deepEqual(await identities(), before);
    await withHelm(3, ['upgrade', NAME, release.chart], values({ maintenance: 'hold' }));
    assert.equal((await cluster()).spec.maintenance, 'hold');
  });

  it('is installed by one kubectl apply', async () => {
    await kubectl(plane.kubernetes, ['apply', '--server-side', '-f', release.install]);
    const [{ image }] = (await kube.get('deployment', NAME)).spec.template.spec.containers;
    assert.deepEqual([image, (await kube.list('crd')).length], [release.image, KINDS.length]);
  });
});
