import { CHECKOUT } from './checkout.ts';
import { applyCrds, applyManifests } from './kubernetes.ts';
import { clusterManifests, namespaceManifest } from './manifests.ts';
import { on } from './network.ts';
import { Operator } from './operator.ts';
import type { Sandbox } from './state.ts';

/** The CRDs, the YarnCluster `default`, and the built operator, for jobs in the namespace `default`. */
export async function install(sandbox: Sandbox): Promise<Operator> {
  await applyCrds(sandbox.kubernetes);
  const cluster = clusterManifests(sandbox, { name: 'default', namespace: 'flink-yarn', tenantNamespaces: ['*'] });
  await applyManifests(sandbox.kubernetes, [namespaceManifest('flink-yarn'), ...cluster]);
  const { network } = sandbox.hadoop;
  const operator = new Operator(sandbox, {
    name: 'operator',
    node: network && [...on(network.master), `--wd=${CHECKOUT}`, process.execPath],
    args: ['--namespaces', 'default,flink-yarn'],
  });
  await operator.start();
  return operator;
}
