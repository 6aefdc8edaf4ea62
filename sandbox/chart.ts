/** The Helm chart on the sandbox, which has no nodes: a local process stands in for the chart's pod. */
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { CHECKOUT } from './checkout.ts';
import { run } from './command.ts';
import { kubectl } from './kubernetes.ts';
import type { Manifest } from './manifests.ts';
import type { Kubernetes } from './state.ts';

const chartOf = (checkout: string): string => join(checkout, 'charts/flink-yarn-operator');

export const CHART = chartOf(CHECKOUT);

export interface Deployment {
  metadata: { namespace: string };
  spec: {
    template: {
      spec: {
        serviceAccountName: string;
        containers: { name: string; args: string[]; env: { name: string; value: string }[] }[];
      };
    };
  };
}

/** Runs the real Helm as the cluster's administrator, with `values` as a values file. */
export function helm({ bin, kubeconfig }: Kubernetes, args: string[], values?: object): Promise<string> {
  return run(join(bin, 'helm'), values ? [...args, '--values=-'] : args, {
    input: values && stringify(values),
    env: { KUBECONFIG: kubeconfig, KUBECACHEDIR: `${kubeconfig}.cache` },
  });
}

/** What the chart makes for a release that is named after its namespace. */
export async function renderChart(
  kubernetes: Kubernetes,
  namespace: string,
  values: object,
  checkout = CHECKOUT,
): Promise<Manifest[]> {
  const text = await helm(
    kubernetes,
    ['template', namespace, chartOf(checkout), '--include-crds', '--namespace', namespace],
    values,
  );
  return parseAllDocuments(text).flatMap((document) => (document.toJS() as Manifest | null) ?? []);
}

/** Writes a kubeconfig with the identity of a service account, and nothing else. */
export async function kubeconfigOf(
  kubernetes: Kubernetes,
  namespace: string,
  account: string,
  file: string,
): Promise<string> {
  const token = await kubectl(kubernetes, ['create', 'token', account, '-n', namespace, '--duration=24h']);
  const config = {
    ...(parse(await readFile(kubernetes.kubeconfig, 'utf8')) as object),
    users: [{ name: account, user: { token: token.trim() } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: account, namespace } }],
  };
  await writeFile(file, stringify(config), { mode: 0o600 });
  return file;
}

/** Writes a kubeconfig with the identity of a Deployment's pods, and gives one container's options and environment. */
export async function podOf(
  kubernetes: Kubernetes,
  { metadata: { namespace }, spec }: Deployment,
  kubeconfig: string,
  container = 'operator',
): Promise<{ args: string[]; env: Record<string, string> }> {
  const { serviceAccountName, containers } = spec.template.spec;
  const { args = [], env = [] } = containers.find(({ name }) => name === container) ?? {};
  await kubeconfigOf(kubernetes, namespace, serviceAccountName, kubeconfig);
  return {
    args: args.slice(args.indexOf(container) + 1),
    env: { ...Object.fromEntries(env.map(({ name, value }) => [name, value])), KUBECONFIG: kubeconfig },
  };
}
