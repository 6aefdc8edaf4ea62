/** Applies one FlinkJob and follows it: the one line for Airflow, cron and CI. */
import { restart } from '../access/actions.ts';
import { type KubeOptions, Kubernetes } from '../access/kubernetes.ts';
import { type FlinkJob, flinkJobKind } from '../api/flink-job.ts';
import { isObserved } from '../inspect/summary.ts';
import { tolerate } from '../kube/api-server.ts';
import { conditionOf } from '../kube/conditions.ts';
import { readableLedgerOf } from '../ledger/job/codec.ts';
import { isBounded } from '../ledger/job/model.ts';
import { applied, LAST_APPLIED } from '../manifests/applied.ts';
import { refuseAny } from '../manifests/mistakes.ts';
import { type FileOptions, readManifests } from '../manifests/read.ts';
import { admitAll, type Admitted } from '../manifests/review.ts';
import { Refused } from '../runtime/problem.ts';
import { follow } from './follow.ts';
import { harmless, print, remark } from './terminal.ts';

type Options = FileOptions & KubeOptions & { for?: 'ready' | 'complete'; timeout?: string };

/** A run whose outcome is unknown may have done its work, so only a person runs it again. */
const hasFailed = (job: FlinkJob): boolean =>
  isObserved(job) && job.status?.phase === 'Failed' && conditionOf(job, 'Stalled')?.reason !== 'OutcomeUnknown';

/** Whether Ready is all that the job will come to. That is known a moment after it has started. */
function runsForEver(job: FlinkJob): boolean {
  const ledger = readableLedgerOf(job);
  const isFinite = job.spec.ttlSecondsAfterFinished !== undefined || job.spec.activeDeadlineSeconds !== undefined;
  if (job.status?.phase !== 'Running' || !ledger?.run) return true;
  return !isFinite && !isBounded(ledger, ledger.run) && ledger.revisions[ledger.run.revision]?.traits !== 'awaited';
}

/** Does what `kubectl apply` does, so that either can follow the other. */
async function apply(kube: Kubernetes, item: Admitted, tries = 5): Promise<FlinkJob> {
  const { name, labels } = item.resource.metadata;
  const live = await kube.send<FlinkJob>(flinkJobKind, name).catch(tolerate(404));
  const job = applied(item, live);
  const annotations = { ...job.metadata.annotations, [LAST_APPLIED]: JSON.stringify(item.manifest.value) };
  if (!live) {
    const body = { ...item.manifest.value, metadata: { name, labels, annotations } };
    return kube.send(flinkJobKind, undefined, { method: 'POST', body });
  }
  const body = { ...job, metadata: { ...job.metadata, labels: { ...live.metadata.labels, ...labels }, annotations } };
  const writing = kube.send<FlinkJob>(flinkJobKind, name, { method: 'PUT', body });
  // The operator writes the status meanwhile, which is a conflict too.
  return tries > 1 ? ((await writing.catch(tolerate(409))) ?? apply(kube, item, tries - 1)) : writing;
}

export async function run(options: Options): Promise<void> {
  const reading = await readManifests(options);
  const base = new Kubernetes(options);
  const [[item, ...others], mistakes] = admitAll(reading, base.namespace);
  refuseAny(mistakes);
  if (item?.resource.kind !== flinkJobKind.kind || others.length > 0)
    throw new Refused('Usage', 'run takes one FlinkJob and nothing else. Apply the rest with kubectl.');
  const kube = base.in(item.resource.metadata.namespace);
  const found = await apply(kube, item);
  if (hasFailed(found)) remark('Its last run has failed, so it is run again.');
  const job = hasFailed(found) ? await restart(kube, found) : found;
  const until = options.for === 'ready' ? 'Ready' : 'Complete';
  const settled = await follow(kube, flinkJobKind, job, {
    ...options,
    until,
    settlesForReady: options.for ? undefined : runsForEver,
  });
  print(harmless(conditionOf(settled, 'Ready')?.message ?? ''));
}
