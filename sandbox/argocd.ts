/** Argo CD's application controller and repo server, with Redis. They listen only on a machine of the sandbox's network. */
import { mkdir } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { startDaemon } from './daemons.ts';
import { applyManifests, kubectl } from './kubernetes.ts';
import { namespaceManifest } from './manifests.ts';
import { on } from './network.ts';
import type { Machine, Sandbox } from './state.ts';
import { argoBin, helm3Bin } from './tools.ts';
import { eventually } from './eventually.ts';

const GROUP = 'argoproj.io';

/** Argo CD's own CRDs are not in its program, and it needs no schema. */
const crdOf = (kind: string): object => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${kind.toLowerCase()}s.${GROUP}` },
  spec: {
    group: GROUP,
    scope: 'Namespaced',
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

const named = (name: string): object => ({
  name,
  namespace: 'argocd',
  labels: { 'app.kubernetes.io/part-of': 'argocd' },
});

const PROJECT = {
  apiVersion: `${GROUP}/v1alpha1`,
  kind: 'AppProject',
  metadata: named('default'),
  spec: {
    sourceRepos: ['*'],
    destinations: [{ namespace: '*', server: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  },
};

/** `settings` are the data of the ConfigMap argocd-cm. */
export async function startArgoCd(sandbox: Sandbox, machine: Machine, settings: object): Promise<void> {
  const { kubernetes } = sandbox;
  const [bin, dir] = [await argoBin(), join(sandbox.dir, 'data/argocd')];
  await mkdir(dir);
  await applyManifests(kubernetes, [
    namespaceManifest('argocd'),
    ...['Application', 'AppProject'].map(crdOf),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: named('argocd-cm'), data: settings },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: named('argocd-secret'),
      stringData: { 'server.secretkey': sandbox.id },
    },
  ]);
  await eventually(
    () => applyManifests(kubernetes, [PROJECT]),
    () => true,
  );
  await kubectl(kubernetes, ['get', 'applications']);
  const env = {
    PATH: [bin, await helm3Bin(), process.env.PATH].join(delimiter),
    HOME: dir,
    TMPDIR: dir,
    KUBECONFIG: kubernetes.kubeconfig,
    ARGOCD_FAKE_IN_CLUSTER: 'true',
    ARGOCD_GPG_ENABLED: 'false',
    ARGOCD_PLUGINSOCKFILEPATH: dir,
  };
  const start = (name: string, ...flags: string[]): Promise<unknown> =>
    startDaemon(sandbox, {
      name,
      argv: [...on(machine), join(bin, 'argocd'), '--redis=127.0.0.1:6379', ...flags],
      env: { ...env, ARGOCD_BINARY_NAME: name },
    });
  await startDaemon(sandbox, {
    name: 'redis',
    // Redis writes its title over its environment, by which the sandbox finds what to stop.
    argv: [...on(machine), join(bin, 'redis-server'), '--bind', '127.0.0.1', '--save', '', '--set-proc-title', 'no'],
  });
  await start('argocd-repo-server', '--address=127.0.0.1', '--metrics-address=127.0.0.1', '--disable-tls');
  await start(
    'argocd-application-controller',
    '--namespace=argocd',
    '--repo-server=127.0.0.1:8081',
    '--repo-server-plaintext',
  );
}
