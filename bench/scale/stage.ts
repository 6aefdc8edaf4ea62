/** A real control plane and the built operator, with models of Hadoop and Flink in this process. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT } from '../../sandbox/checkout.ts';
import { applyCrds, applyManifests } from '../../sandbox/kubernetes.ts';
import { API_VERSION, namespaceManifest } from '../../sandbox/manifests.ts';
import { BUILT, Operator, type OperatorOptions } from '../../sandbox/operator.ts';
import { LOOPBACK } from '../../sandbox/ports.ts';
import { DEFAULTS, startControlPlane } from '../../sandbox/sandbox.ts';
import type { Kubernetes } from '../../sandbox/state.ts';
import { MiB } from '../../src/runtime/bytes.ts';
import { Fleet, JAR, NAMESPACES, type Name } from './fleet.ts';
import { HdfsModel } from './model/hdfs.ts';
import { type Application, USER, YarnModel } from './model/yarn.ts';

export interface Stage {
  kubernetes: Kubernetes;
  operator: Operator;
  fleet: Fleet;
  yarn: YarnModel;
  hdfs: HdfsModel;
}

const FLINK = '/flink/1.20.3';

const clusterOn = (yarn: YarnModel, hdfs: HdfsModel, more: object): object => ({
  apiVersion: API_VERSION,
  kind: 'YarnCluster',
  metadata: { name: 'default' },
  spec: {
    hadoopProperties: { 'fs.defaultFS': 'hdfs://modelled' },
    endpoints: { resourceManagers: [`http://${yarn.address}`], webHdfs: [`http://${hdfs.nameNode}/webhdfs/v1`] },
    distributions: [{ name: '1.20', path: `hdfs://${FLINK}` }],
    tenants: [{ namespaces: NAMESPACES, user: USER }],
    ...more,
  },
});

/** The build, with the environment and Node's options that its image has. */
function asInImage(checkout: string): Pick<OperatorOptions, 'program' | 'env'> {
  const dockerfile = readFileSync(join(checkout, 'Dockerfile'), 'utf8');
  const variables = [...dockerfile.matchAll(/^ENV (\w+)=(.+)$/gm)].map(
    ([, name = '', value = '']) => [name, value] as const,
  );
  const options = /^ENTRYPOINT .*/m.exec(dockerfile)?.[0].match(/--[^"]+/g) ?? [];
  return { program: [...options, ...BUILT.map((path) => join(checkout, path))], env: Object.fromEntries(variables) };
}

/** All of it ends with this process. `checkout` has the operator's build. */
export async function setStage({ nodes = 250, clusterSpec = {}, checkout = CHECKOUT } = {}): Promise<Stage> {
  const hdfs = new HdfsModel();
  const yarn = new YarnModel(hdfs);
  await Promise.all([hdfs.start(LOOPBACK), yarn.start(LOOPBACK, nodes)]);
  const others = Array.from({ length: 11 }, (_, n) => `library-${n}`);
  const libraries = ['flink-dist-1.20.3', 'flink-table-runtime-1.20.3', ...others];
  for (const path of [JAR, ...libraries.map((name) => `${FLINK}/lib/${name}.jar`)]) hdfs.writeJar(path, MiB);

  const plane = await startControlPlane(join(DEFAULTS.dir, 'scale'));
  const { kubernetes } = plane;
  await applyCrds(kubernetes, checkout);
  await applyManifests(kubernetes, [...NAMESPACES.map(namespaceManifest), clusterOn(yarn, hdfs, clusterSpec)]);
  const fleet = new Fleet(kubernetes);
  await fleet.watch();
  const operator = new Operator(plane, {
    name: 'operator',
    args: ['--leader-elect'],
    ...asInImage(checkout),
  });
  return { kubernetes, operator, fleet, yarn, hdfs };
}

export function applicationOf({ fleet, yarn }: Stage, name: Name): Application {
  const application = yarn.applications.get(fleet.get(name)?.status?.application?.id ?? '');
  if (!application) throw new Error(`${name.name} has no application`);
  return application;
}
