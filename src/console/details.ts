/** What the page of one job or session gets from Kubernetes. */
import * as actions from '../access/actions.ts';
import type { Kubernetes } from '../access/kubernetes.ts';
import { asksForSuspension, type FlinkJob, type FlinkJobStatus, flinkJobKind } from '../api/flink-job.ts';
import { type FlinkSavepoint, flinkSavepointKind } from '../api/flink-savepoint.ts';
import type { FlinkSessionStatus } from '../api/flink-session.ts';
import { GROUP, type Metadata } from '../api/resource.ts';
import { policyIn } from '../controllers/job/policy.ts';
import { type NextStep, nextStepOf } from '../inspect/runbook.ts';
import { isJob, isObserved, ownerOf, UNOBSERVED, type Workload } from '../inspect/summary.ts';
import { isAllowed } from '../kube/access-review.ts';
import { conditionOf } from '../kube/conditions.ts';
import { readableLedgerOf } from '../ledger/job/codec.ts';
import { type Row, rowOf } from './rows.ts';

export const ACTIONS = actions;
export type Action = keyof typeof ACTIONS;

export interface Details extends Row {
  /** Without the ledger. */
  status?: FlinkJobStatus & FlinkSessionStatus;
  /** Those that the user may take, and that make sense now. */
  actions: Action[];
  /** The tool that applies it from Git, if one does. */
  gitOps?: string;
  /** Whether a run of the job carries on from the one before. */
  isStateful: boolean;
  /** Set until the operator has seen the spec. */
  waiting?: string;
  next?: NextStep;
}

export interface SavepointRow {
  name: string;
  createdAt: string;
  phase: string;
  /** Its path, or else how far it is. */
  detail?: string;
}

export function gitOpsOf({ labels, annotations }: Pick<Metadata, 'labels' | 'annotations'>): string | undefined {
  const keys = Object.keys({ ...labels, ...annotations });
  if (keys.some((key) => key.endsWith('.toolkit.fluxcd.io/name'))) return 'Flux';
  return keys.some((key) => key.startsWith('argocd.argoproj.io/')) ? 'Argo CD' : undefined;
}

async function actionsOn({ api }: Kubernetes, job: FlinkJob): Promise<Action[]> {
  const { metadata, spec, status } = job;
  if (metadata.deletionTimestamp) return [];
  const { namespace, name } = metadata;
  const [mayEdit, maySavepoint] = await Promise.all([
    isAllowed(api, { verb: 'patch', group: GROUP, resource: flinkJobKind.plural, namespace, name }),
    isAllowed(api, { verb: 'create', group: GROUP, resource: flinkSavepointKind.plural, namespace }),
  ]);
  const active: Action[] = asksForSuspension(spec) ? ['resume'] : ['restart', 'suspend'];
  const edits: Action[] = status?.phase === 'Succeeded' ? ['restart'] : active;
  return [
    ...(maySavepoint && status?.phase === 'Running' ? ['savepoint' as const] : []),
    ...(mayEdit && !ownerOf(job) ? edits : []),
  ];
}

export async function detailsOf(kube: Kubernetes, resource: Workload): Promise<Details> {
  return {
    ...rowOf(resource),
    status: resource.status && { ...resource.status, ledger: undefined },
    actions: isJob(resource) ? await actionsOn(kube, resource) : [],
    gitOps: gitOpsOf(resource.metadata),
    isStateful: isJob(resource) && policyIn(resource.spec).stateful && !readableLedgerOf(resource)?.run?.batch,
    waiting: isObserved(resource) ? undefined : UNOBSERVED,
    next: nextStepOf(resource),
  };
}

/** Newest first. */
export async function savepointsOf(kube: Kubernetes, job: string): Promise<SavepointRow[]> {
  return (await kube.list<FlinkSavepoint>(flinkSavepointKind, kube.namespace))
    .filter(({ spec }) => spec.jobName === job)
    .map((each) => ({
      name: each.metadata.name,
      createdAt: each.metadata.creationTimestamp,
      phase: each.status?.phase ?? 'Pending',
      detail: each.status?.path ?? conditionOf(each, 'Ready')?.message,
    }))
    .sort((a, b) => b.createdAt.localeCompare(a.createdAt));
}
