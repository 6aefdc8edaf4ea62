import { type FleetOptions, type KubeOptions, Kubernetes } from '../access/kubernetes.ts';
import type { JobOrSession } from '../inspect/summary.ts';
import { sharesOf } from '../runtime/usage.ts';
import { memory } from '../runtime/words.ts';
import { type Format, harmless, heading, print, printData, remark, table } from './terminal.ts';
import { showJobs } from './waste.ts';

type Options = KubeOptions & FleetOptions & { by: string; waste?: boolean; output?: Format };

function groupOf({ metadata, spec, status }: JobOrSession, by: string): string | undefined {
  if (by === 'namespace') return metadata.namespace;
  if (by === 'cluster') return spec.cluster;
  if (by === 'queue') return status?.application?.queue;
  return new Map(Object.entries(metadata.labels ?? {})).get(by.replace(/^label[=:]/, ''));
}

export async function run(options: Options): Promise<void> {
  const { by, waste = false, output, allNamespaces } = options;
  const kube = new Kubernetes(options);
  const all = await kube.jobsAndSessions(options);
  if (waste || by === 'job') return showJobs(all, waste, output);
  const shares = sharesOf(all.map((each) => ({ name: groupOf(each, by) ?? '<none>', usage: each.status?.usage })));
  if (output) return printData(output, shares);
  if (shares.length === 0)
    return remark(
      `Nothing is held${allNamespaces ? '' : ` in namespace "${kube.namespace}". -A looks in all namespaces`}.`,
    );
  const total = shares.length > 1 ? sharesOf(all.map(({ status }) => ({ name: 'Total', usage: status?.usage }))) : [];
  const rows = [...shares, ...total].map(({ name, holders, memoryMB, vcores }) => [
    harmless(name),
    String(holders),
    memory(memoryMB),
    String(vcores),
  ]);
  print(
    ...table([heading(by.replace(/^label[=:]/, '').toUpperCase(), 'JOBS AND SESSIONS', 'MEMORY', 'CORES'), ...rows]),
  );
}
