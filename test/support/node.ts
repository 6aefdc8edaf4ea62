import { join } from 'node:path';
import { IMAGE, requirePodman } from '../../sandbox/image.ts';
import { clusterManifests, namespaceManifest } from '../../sandbox/manifests.ts';
import { requireContainerd, startNode } from '../../sandbox/node.ts';
import { makeRelease } from '../../sandbox/release.ts';
import { Kube } from './kube.ts';
import { useOwnSandbox } from './shared-sandbox.ts';

/** A sandbox whose Kubernetes has a node with the image, and nothing of ours installed. */
export class Estate {
  /** The operator's namespace. */
  own = new Kube('flink-yarn');
  sandbox;
  node;
  release;

  in(namespace) {
    return new Kube(namespace).connect(this.sandbox);
  }

  /** The Hadoop ConfigMap, and the chart's values for it. */
  get hadoop() {
    const [configMap, { spec }] = clusterManifests(this.sandbox, {
      name: 'default',
      namespace: 'flink-yarn',
      tenantNamespaces: ['*'],
    });
    const { master, workers } = this.sandbox.hadoop.network;
    const values = {
      image: { repository: IMAGE, tag: 'latest', pullPolicy: 'Never' },
      hostAliases: [master, ...workers].map(({ address, name }) => ({ ip: address, hostnames: [name] })),
      yarnCluster: { create: true, spec },
    };
    return { configMap, values };
  }

  async pods(name = 'flink-yarn-operator') {
    return (await this.own.list('pods')).filter(({ metadata }) => metadata.labels['app.kubernetes.io/name'] === name);
  }
}

export function useNode() {
  before(() => [requirePodman(), requireContainerd()]);
  const sandbox = useOwnSandbox({ name: 'node', nodes: 1, hasPods: true, flinkVersions: ['1.20.3'] });
  const estate = new Estate();
  before('start a node, and build the release', async function () {
    this.timeout(20 * 60_000);
    estate.sandbox = sandbox();
    estate.own.connect(sandbox());
    estate.node = await startNode(sandbox());
    estate.release = await makeRelease(join(sandbox().dir, 'data/release'));
    await estate.own.apply(namespaceManifest('flink-yarn'), estate.hadoop.configMap);
  });
  after('stop the node', async () => {
    await estate.node?.stop();
    sandbox.release();
  });
  return estate;
}
