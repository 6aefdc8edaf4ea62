/** One line of the fleet for each job and session. */
import { leaseOf } from '../access/attendance.ts';
import type { Side } from '../api/flink-blue-green-job.ts';
import type { FlinkRollout, Member } from '../api/flink-rollout.ts';
import type { HostStatus } from '../api/status.ts';
import { type NextStep, nextStepOf } from '../inspect/runbook.ts';
import {
  concernOf,
  hostsOf,
  isBlueGreen,
  isJob,
  isObserved,
  type JobOrSession,
  kindOf,
  ownerOf,
  type Workload,
} from '../inspect/summary.ts';
import { conditionOf } from '../kube/conditions.ts';
import { keyOf } from '../kube/store.ts';
import { offerOf } from '../ledger/session.ts';
import { shorten } from '../runtime/shorten.ts';
import { type Waste, wasteOf } from '../runtime/waste.ts';

export type Health = 'stalled' | 'degraded' | 'progressing' | 'healthy' | 'resting';

export interface Row {
  /** `plural/namespace/name`, which is also the path of its page. */
  id: string;
  isSession: boolean;
  /** For a FlinkBlueGreenJob, its active side. */
  active?: Side;
  /** For a side, the FlinkBlueGreenJob's name. */
  owner?: string;
  namespace: string;
  name: string;
  labels?: Record<string, string>;
  phase: string;
  health: Health;
  concern?: string;
  cluster: string;
  /** Without `root.`. For one that does not run, the queue that its spec names. */
  queue?: string;
  application?: string;
  distribution?: string;
  version?: string;
  /** The FlinkSession that a job runs in. */
  session?: string;
  /** Absent for one that has no application of its own at work. */
  currency?: 'Outdated' | 'Up to date';
  outdated?: string;
  usage?: HostStatus['usage'];
  nodes?: string[];
  createdAt: string;
  /** The Lease of its operator. */
  lease?: string;
  waste?: Waste;
  /** The reasons of its findings. */
  findings?: string[];
}

const LONGEST_CONCERN = 1000;

export const idOf = (resource: Workload): string => `${kindOf(resource).plural}/${keyOf(resource)}`;

function healthOf(resource: Workload): Health {
  const holds = (type: string): boolean => conditionOf(resource, type)?.status === 'True';
  const phase = resource.status?.phase;
  if (holds('Stalled')) return 'stalled';
  if (holds('Degraded') || phase === 'Unknown') return 'degraded';
  if (!isObserved(resource)) return 'progressing';
  if (phase === 'Suspended' || phase === 'Succeeded') return 'resting';
  return holds('Ready') ? 'healthy' : 'progressing';
}

const flinkOf = (resource: JobOrSession): { distribution?: string; flinkVersion?: string } | undefined =>
  isJob(resource) ? resource.status?.revision : offerOf(resource)?.revision;

function holdingsOf(resource: JobOrSession): Pick<Row, 'currency' | 'outdated' | 'usage' | 'nodes'> {
  const [outdated, usage] = [conditionOf(resource, 'Outdated')?.message, resource.status?.usage];
  return {
    currency: outdated ? 'Outdated' : usage && 'Up to date',
    outdated: outdated && shorten(outdated, LONGEST_CONCERN),
    usage,
    nodes: hostsOf(resource).flatMap(({ nodes }) => nodes),
  };
}

function placeOf(resource: JobOrSession): Partial<Row> & Pick<Row, 'cluster'> {
  const { spec, status } = resource;
  const { distribution = spec.flinkVersion?.toString(), flinkVersion } = flinkOf(resource) ?? {};
  return {
    cluster: spec.cluster,
    queue: (status?.application?.queue ?? spec.yarn?.queue)?.replace(/^root\./, ''),
    application: status?.application?.id,
    distribution,
    version: flinkVersion ?? distribution,
    waste: wasteOf(status),
    findings: isJob(resource) ? resource.status?.findings?.map(({ reason }) => reason) : undefined,
    ...(isJob(resource) ? { session: resource.spec.session?.name, owner: ownerOf(resource) } : { isSession: true }),
    ...holdingsOf(resource),
  };
}

export function rowOf(resource: Workload): Row {
  const { metadata, status } = resource;
  const concern = concernOf(resource);
  return {
    id: idOf(resource),
    isSession: false,
    namespace: metadata.namespace,
    name: metadata.name,
    labels: metadata.labels,
    phase: status?.phase ?? 'Pending',
    health: healthOf(resource),
    concern: concern && shorten(concern, LONGEST_CONCERN),
    createdAt: metadata.creationTimestamp,
    lease: leaseOf(resource),
    ...(isBlueGreen(resource)
      ? { cluster: resource.spec.template.spec.cluster, active: resource.status?.active ?? 'blue' }
      : placeOf(resource)),
  };
}

export interface RolloutRow {
  name: string;
  health: Health;
  reason: string;
  message?: string;
  done: number;
  total: number;
  moving: Member[];
  failed: (Member & { message: string })[];
  next?: NextStep;
}

export function rolloutRowOf(rollout: FlinkRollout): RolloutRow {
  const { done = 0, total = 0, inProgress: moving = [], failed = [] } = rollout.status ?? {};
  const { status, reason = 'Pending', message } = conditionOf(rollout, 'Ready') ?? {};
  const isStalled = conditionOf(rollout, 'Stalled') !== undefined;
  const health = isStalled ? 'stalled' : status === 'True' ? 'resting' : 'progressing';
  const next = isStalled ? nextStepOf(rollout) : undefined;
  return { name: rollout.metadata.name, health, reason, message, done, total, moving, failed, next };
}
