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

interface Deployment {
  metadata: { namespace: string };
  spec: {
    template: {
      spec: { serviceAccountName: string; containers: [{ args: string[]; env: { name: string; value: string }[] }] };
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
  const text = await helm(kubernetes, ['template', namespace, chartOf(checkout), '--namespace', namespace], values);
  return parseAllDocuments(text).flatMap((document) => (document.toJS() as Manifest | null) ?? []);
}

/** Writes a kubeconfig with the identity of a Deployment's pods, and gives their options and environment. */
export async function podOf(
  kubernetes: Kubernetes,
  { metadata: { namespace }, spec }: Deployment,
  kubeconfig: string,
): Promise<{ args: string[]; env: Record<string, string> }> {
  const { serviceAccountName, containers } = spec.template.spec;
  const [{ args, env }] = containers;
  const token = await kubectl(kubernetes, ['create', 'token', serviceAccountName, '-n', namespace, '--duration=24h']);
  const config = {
    ...(parse(await readFile(kubernetes.kubeconfig, 'utf8')) as object),
    users: [{ name: 'pod', user: { token: token.trim() } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'pod', namespace } }],
  };
  await writeFile(kubeconfig, stringify(config), { mode: 0o600 });
  return {
    args: args.slice(args.indexOf('operator') + 1),
    env: { ...Object.fromEntries(env.map(({ name, value }) => [name, value])), KUBECONFIG: kubeconfig },
  };
}
