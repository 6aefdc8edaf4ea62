import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { issueCertificate, makeAuthority } from './certificates.ts';
import { CHECKOUT } from './checkout.ts';
import { run } from './command.ts';
import { killDaemon, restartDaemon, startDaemon } from './daemons.ts';
import { eventually } from './eventually.ts';
import { freeAddress, freePort, LOOPBACK } from './ports.ts';
import type { Home, Kubernetes, Machine, Sandbox } from './state.ts';

const etcdData = (home: Home): string => join(home.dir, 'data/etcd');

/** Runs the real kubectl as the cluster's administrator, and returns what it prints. */
export function kubectl({ bin, kubeconfig }: Kubernetes, args: string[], input?: string): Promise<string> {
  return run(join(bin, 'kubectl'), args, {
    input,
    env: { KUBECONFIG: kubeconfig, KUBECACHEDIR: `${kubeconfig}.cache` },
  });
}

/** One after another, as in a file. For a List, kubectl would first download the whole OpenAPI schema. */
export async function applyManifests(kubernetes: Kubernetes, items: object[]): Promise<void> {
  await kubectl(kubernetes, ['apply', '-f', '-'], items.map((item) => JSON.stringify(item)).join('\n'));
}

/** Applies crds/, and waits until the API server serves them. */
export async function applyCrds(kubernetes: Kubernetes, checkout = CHECKOUT): Promise<void> {
  const crds = join(checkout, 'crds');
  await kubectl(kubernetes, ['apply', '--server-side', '--force-conflicts', '-f', crds]);
  // kubectl fails, rather than waits, on a definition that has no conditions yet.
  const established = (): Promise<string> => kubectl(kubernetes, ['wait', '--for=condition=Established', '-f', crds]);
  await eventually(established, Boolean, { what: 'the CRDs to be established' });
}

async function untilReady(kubernetes: Kubernetes): Promise<void> {
  await eventually(() => kubectl(kubernetes, ['get', '--raw', '/readyz']), Boolean, { what: 'a ready kube-apiserver' });
}

async function startEtcd(home: Home, bin: string): Promise<string> {
  const [address, peer] = [await freeAddress(), `http://${await freeAddress()}`];
  await startDaemon(home, {
    name: 'etcd',
    address,
    argv: [
      join(bin, 'etcd'),
      `--data-dir=${etcdData(home)}`,
      `--listen-client-urls=http://${address}`,
      `--advertise-client-urls=http://${address}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
    ],
  });
  return `http://${address}`;
}

/** Writes the API server's token file and signing key into `dir`, and the kubeconfig that goes with them. */
async function writeCredentials(dir: string, server: string): Promise<string> {
  const token = randomUUID();
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' });
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority': join(dir, 'apiserver.crt') } }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'admin' } }],
    'current-context': 'sandbox',
  };
  await mkdir(dir, { mode: 0o700 });
  await writeFile(join(dir, 'tokens.csv'), `${token},admin,1,"system:masters"\n`);
  await writeFile(join(dir, 'sa.key'), key);
  await writeFile(join(dir, 'kubeconfig'), stringify(kubeconfig), { mode: 0o600 });
  return join(dir, 'kubeconfig');
}

/** The folder with the authority and the certificate with which the API server calls an aggregated API. */
export const frontProxyDir = (home: Home): string => join(home.dir, 'data/kubernetes/front-proxy');

async function aggregationFlags(dir: string): Promise<string[]> {
  await makeAuthority(dir);
  await issueCertificate(dir, 'front-proxy');
  return [
    `--requestheader-client-ca-file=${dir}/ca.crt`,
    '--requestheader-allowed-names=front-proxy',
    '--requestheader-username-headers=X-Remote-User',
    '--requestheader-group-headers=X-Remote-Group',
    '--requestheader-extra-headers-prefix=X-Remote-Extra-',
    `--proxy-client-cert-file=${dir}/front-proxy.crt`,
    `--proxy-client-key-file=${dir}/front-proxy.key`,
  ];
}

const SINCE_1_27 = [
  '--shutdown-watch-termination-grace-period=1s',
  // Streaming lists need a newer etcd than conda-forge has.
  '--feature-gates=WatchList=false',
];

const WITHOUT_PODS = ['--service-cluster-ip-range=10.0.0.0/24', '--disable-admission-plugins=ServiceAccount'];

/** The Service `kubernetes` gets the first address of its range. That is the master's own, so a node needs no kube-proxy. */
const forPods = ({ address }: Machine): string[] => [
  `--service-cluster-ip-range=${address.replace(/\d+$/, '0/27')}`,
  '--enable-aggregator-routing',
  '--kubelet-preferred-address-types=InternalIP',
];

const CONTROLLERS = 'garbagecollector,namespace,clusterrole-aggregation';
const OF_PODS = 'deployment,replicaset,disruption,endpoint,endpointslice,serviceaccount,root-ca-cert-publisher';

async function startControllers(home: Home, { bin, kubeconfig }: Kubernetes, hasPods: boolean): Promise<void> {
  const start = (name: string, ...flags: string[]): Promise<unknown> =>
    startDaemon(home, {
      name,
      argv: [join(bin, name), `--kubeconfig=${kubeconfig}`, '--secure-port=0', '--leader-elect=false', ...flags],
    });
  const ca = `--root-ca-file=${join(dirname(kubeconfig), 'apiserver.crt')}`;
  await start('kube-controller-manager', ca, `--controllers=${CONTROLLERS}${hasPods ? `,${OF_PODS}` : ''}`);
  if (hasPods) await start('kube-scheduler');
}

/**
 * A control plane that is enough for custom resources, RBAC, owner references and deleting namespaces. On the `master`
 * of a sandbox's network, it can have a node and pods too.
 */
export async function startKubernetes(home: Home, bin: string, master?: Machine): Promise<Kubernetes> {
  const dir = join(home.dir, 'data/kubernetes');
  const [host, port] = master ? [master.address, 443] : [LOOPBACK, await freePort()];
  const address = `${host}:${port}`;
  const kubernetes = { bin, kubeconfig: await writeCredentials(dir, `https://${address}`) };
  await startDaemon(home, {
    name: 'kube-apiserver',
    address,
    argv: [
      join(bin, 'kube-apiserver'),
      `--etcd-servers=${await startEtcd(home, bin)}`,
      `--bind-address=${host}`,
      `--advertise-address=${host}`,
      `--secure-port=${port}`,
      '--endpoint-reconciler-type=none',
      `--cert-dir=${dir}`,
      `--token-auth-file=${dir}/tokens.csv`,
      '--authorization-mode=RBAC',
      `--service-account-issuer=https://${address}`,
      `--service-account-key-file=${dir}/sa.key`,
      `--service-account-signing-key-file=${dir}/sa.key`,
      ...(master ? forPods(master) : WITHOUT_PODS),
      ...(await aggregationFlags(frontProxyDir(home))),
      ...(/v1\.2[0-6]\./.test(await run(join(bin, 'kube-apiserver'), ['--version'])) ? [] : SINCE_1_27),
    ],
  });
  await untilReady(kubernetes);
  await startControllers(home, kubernetes, master !== undefined);
  return kubernetes;
}

/** Loses everything that Kubernetes knew, CRDs included, and keeps its address and credentials. */
export async function wipeKubernetes(sandbox: Sandbox): Promise<void> {
  for (const name of ['kube-controller-manager', 'kube-apiserver', 'etcd']) await killDaemon(sandbox, name);
  await rm(etcdData(sandbox), { recursive: true });
  await restartDaemon(sandbox, 'etcd');
  await restartDaemon(sandbox, 'kube-apiserver');
  await untilReady(sandbox.kubernetes);
  await restartDaemon(sandbox, 'kube-controller-manager');
}
