/** What a resource's status comes to, with no further request. */
import { SIDE } from '../api/annotations.ts';
import { type FlinkBlueGreenJob, flinkBlueGreenJobKind, nameOfSide } from '../api/flink-blue-green-job.ts';
import { type FlinkJob, flinkJobKind } from '../api/flink-job.ts';
import { type FlinkSession, flinkSessionKind } from '../api/flink-session.ts';
import type { Kind } from '../api/kind.ts';
import type { Resource } from '../api/resource.ts';
import type { Condition } from '../api/status.ts';
import { conditionOf } from '../kube/conditions.ts';
import type { Host } from '../ledger/host.ts';
import { readableLedgerOf } from '../ledger/job/codec.ts';
import { readableLedgerOf as sessionLedgerOf } from '../ledger/session.ts';

export type JobOrSession = FlinkJob | FlinkSession;

export const isJob = (resource: Resource): resource is FlinkJob => resource.kind === flinkJobKind.kind;

export const isBlueGreen = (resource: Resource): resource is FlinkBlueGreenJob =>
  resource.kind === flinkBlueGreenJobKind.kind;

/** All that a person thinks of as running. */
export type Workload = JobOrSession | FlinkBlueGreenJob;
export const WORKLOADS = [flinkJobKind, flinkSessionKind, flinkBlueGreenJobKind];

export const kindOf = (resource: Workload): Kind =>
  isBlueGreen(resource) ? flinkBlueGreenJobKind : isJob(resource) ? flinkJobKind : flinkSessionKind;

export const activeNameOf = ({ metadata, status }: FlinkBlueGreenJob): string =>
  nameOfSide(metadata.name, status?.active ?? 'blue');

/** The name of the FlinkBlueGreenJob whose side it is. */
export const ownerOf = ({ metadata: { name, labels } }: Resource): string | undefined =>
  labels?.[SIDE] && name.endsWith(`-${labels[SIDE]}`) ? name.replace(/-\w+$/, '') : undefined;

export type Reported = Resource<unknown, { observedGeneration: number; conditions?: Condition[] }>;

export const isObserved = ({ metadata, status }: Reported): boolean =>
  (status?.observedGeneration ?? -1) >= metadata.generation;

export const UNOBSERVED = 'The operator has not seen this spec yet. Is it running, and watching this namespace?';

export function causeOf(resource: Reported, type = 'Ready'): string | undefined {
  const condition = conditionOf(resource, type);
  return condition && `${condition.reason}: ${condition.message}`;
}

export function concernOf(resource: Reported): string | undefined {
  if (!isObserved(resource)) return UNOBSERVED;
  const [ready, degraded] = [conditionOf(resource, 'Ready'), conditionOf(resource, 'Degraded')];
  if (ready?.status === 'True') return causeOf(resource, 'Degraded');
  return degraded && ready ? `${degraded.reason} and ${causeOf(resource)}` : causeOf(resource);
}

export function hostsOf(resource: Workload): Host[] {
  if (isBlueGreen(resource)) return [];
  return (isJob(resource) ? readableLedgerOf(resource) : sessionLedgerOf(resource))?.hosts ?? [];
}

/** The YARN applications that it runs in, and those that are being made ready for it. */
export function applicationsOf(resource: JobOrSession): string[] {
  const hosts = isJob(resource) ? (readableLedgerOf(resource)?.hosts ?? []) : [];
  return [...new Set([resource.status?.application?.id ?? [], ...hosts.map(({ app }) => app)].flat())];
}
