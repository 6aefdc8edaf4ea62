/** The chart's self-service on the sandbox, which has no pods: its Service leads to a local process instead. */
import { join } from 'node:path';
import { type Deployment, podOf, renderChart } from './chart.ts';
import { CHECKOUT } from './checkout.ts';
import { killDaemon, startDaemon } from './daemons.ts';
import { eventually } from './eventually.ts';
import { applyManifests, kubectl } from './kubernetes.ts';
import type { Manifest } from './manifests.ts';
import { BUILT } from './operator.ts';
import { freePort, LOOPBACK } from './ports.ts';
import type { ControlPlane } from './state.ts';

export const API_SERVICE = 'v1beta1.subresources.flinkyarn.io';

export interface SelfService {
  port: number;
  /** The name of its daemon. */
  daemon: string;
  /** Call it in every case: an APIService that nobody serves holds up the deletion of every namespace. */
  remove: () => Promise<void>;
}

function locally(manifest: Manifest, port: number): Manifest[] {
  if (manifest.kind === 'Service')
    return manifest.metadata.name.endsWith('-self-service')
      ? [{ ...manifest, spec: { type: 'ExternalName', externalName: 'localhost' } }]
      : [];
  if (manifest.kind !== 'APIService') return /^ServiceAccount$|Role/.test(manifest.kind) ? [manifest] : [];
  const spec = manifest.spec as { service: object };
  return [{ ...manifest, spec: { ...spec, service: { ...spec.service, port } } }];
}

/** For the release that is named after `namespace`. Returns once the API server finds it available. */
export async function startSelfService(plane: ControlPlane, namespace: string, values: object): Promise<SelfService> {
  const { kubernetes } = plane;
  const port = await freePort();
  const chart = await renderChart(kubernetes, namespace, {
    crds: { install: false },
    selfService: { enabled: true },
    ...values,
  });
  await applyManifests(
    kubernetes,
    chart.flatMap((manifest) => locally(manifest, port)),
  );
  const daemon = `${namespace}-self-service`;
  async function remove(): Promise<void> {
    await kubectl(kubernetes, ['delete', 'apiservice', API_SERVICE, '--ignore-not-found']);
    await kubectl(kubernetes, [
      'delete',
      'rolebinding',
      '-n=kube-system',
      `--selector=app.kubernetes.io/instance=${namespace}`,
    ]);
    await killDaemon(plane, daemon);
  }
  try {
    const deployment = chart.findLast(({ kind }) => kind === 'Deployment') as Manifest & Deployment;
    const { args, env } = await podOf(
      kubernetes,
      deployment,
      join(plane.dir, 'data', `${daemon}.kubeconfig`),
      'self-service',
    );
    const address = `${LOOPBACK}:${port}`;
    const program = BUILT.map((file) => join(CHECKOUT, file));
    await startDaemon(plane, {
      name: daemon,
      address,
      env,
      argv: [process.execPath, ...program, 'self-service', ...args, `--listen=${address}`],
    });
    await untilAvailable(plane);
  } catch (error) {
    await remove();
    throw error;
  }
  return { port, daemon, remove };
}

export async function untilAvailable({ kubernetes }: ControlPlane): Promise<void> {
  const ask = (): Promise<string> => kubectl(kubernetes, ['get', '--raw', '/apis/subresources.flinkyarn.io/v1beta1']);
  await eventually(ask, Boolean, { what: 'self-service to be available', intervalMs: 500 });
}
