/** Creates and prunes the FlinkSavepoints of `savepoints.schedule`. They are its only record: it writes no status. */
import { SCHEDULED } from '../../api/annotations.ts';
import { asksForSuspension, type FlinkJob } from '../../api/flink-job.ts';
import type { FlinkSavepoint } from '../../api/flink-savepoint.ts';
import { type Key, keyOf } from '../../kube/store.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import { readableLedgerOf as jobLedgerOf } from '../../ledger/job/codec.ts';
import { isFinal, ledgerOf, readableLedgerOf } from '../../ledger/savepoint.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { Refused } from '../../runtime/problem.ts';
import { jobKeyOf, savepointsOf } from '../../snapshots/catalogue.ts';
import { scheduleOf } from '../../snapshots/schedule.ts';
import type { Context, Controller } from '../context.ts';
import { clustersOf } from '../hosts/dependants.ts';
import { isDeleting, isPaused } from '../hosts/world.ts';
import { jobsNeeding } from './needs.ts';
import { isToBeDisposed, scheduledName, scheduledTime } from './scheduled.ts';
import { targetOf } from './target.ts';

/** A timer cannot be set for months ahead, and does not notice when the clock is put right. */
const LONGEST_SLEEP = 10 * MINUTE;

const createdAt = ({ metadata }: FlinkSavepoint): number => Date.parse(metadata.creationTimestamp);

/** When the earliest run on record began. Unlike the job's `creationTimestamp`, that is on the operator's clock. */
function runningSince(job: FlinkJob): number | undefined {
  const ledger = jobLedgerOf(job);
  return (ledger?.past.at(-1) ?? ledger?.run)?.since;
}

/** Newest first. */
const scheduledOf = ({ savepoints }: Context, job: FlinkJob): FlinkSavepoint[] =>
  savepointsOf(savepoints, job)
    .filter(({ metadata }) => metadata.labels?.[SCHEDULED] === 'true')
    .filter((each) => readableLedgerOf(each))
    .sort((a, b) => createdAt(b) - createdAt(a) || b.metadata.name.localeCompare(a.metadata.name));

function isResting({ clusters }: Context, resource: FlinkJob): boolean {
  const used = [resource.spec.cluster, ...clustersOf(resource)];
  const inMaintenance = used.some((name) => clusters.get(name)?.spec.maintenance !== undefined);
  return inMaintenance || asksForSuspension(resource.spec) || isPaused({ resource }) || isDeleting({ resource });
}

/** Failures push out no savepoint, and the latest failure stays for people to read. Without a schedule, all stay. */
function expired({ jobs }: Context, job: FlinkJob, scheduled: FlinkSavepoint[]): FlinkSavepoint[] {
  if (job.spec.savepoints.schedule === undefined) return [];
  const staying = scheduled.filter(({ metadata }) => !metadata.deletionTimestamp);
  const completed = staying.filter((each) => ledgerOf(each).path !== undefined);
  const failed = staying.filter((each) => ledgerOf(each).failure);
  return [...completed.slice(job.spec.savepoints.keep), ...failed.slice(1)].filter((each) => {
    const { request } = ledgerOf(each);
    return !request || jobsNeeding(request, jobs.list()).length === 0;
  });
}

export function savepointScheduler(context: Context): Controller {
  const { clock, log, jobs, savepoints, clusters } = context;
  const queue = new WorkQueue({ clock, log, name: 'SavepointSchedule', concurrency: 16 }, pass);
  /** By the job's UID: the time up to which its schedule is dealt with, even if somebody deletes the savepoint. */
  const handled = new Map<string, number>();

  /** However many times were missed, only the latest is made up for. One savepoint is under way at a time. */
  async function takeIfDue(job: FlinkJob, time: number, scheduled: FlinkSavepoint[]): Promise<void> {
    const { namespace, name, uid } = job.metadata;
    // A time in the future is from before the clock was put right.
    const isHandled = [handled.get(uid), runningSince(job), ...scheduled.slice(0, 1).map(scheduledTime)].some(
      (until = 0) => time <= until && until <= clock.now(),
    );
    if (isHandled || !targetOf(job) || !scheduled.every((each) => isFinal(ledgerOf(each)))) return;
    await savepoints.create({
      metadata: { namespace, name: scheduledName(name, time), labels: { [SCHEDULED]: 'true' } },
      spec: { jobName: name, formatType: job.spec.savepoints.formatType, disposeOnDelete: false },
    });
    handled.set(uid, time);
  }

  /** Makes the next write towards that, which wakes the job again. A `disposeOnDelete` that does not count is cleared first. */
  function removeWithFiles(savepoint: FlinkSavepoint): Promise<void> {
    if (isToBeDisposed(savepoint)) return savepoints.delete(savepoint);
    const { metadata, spec } = savepoint;
    return savepoints.update(savepoint, { metadata, spec: { ...spec, disposeOnDelete: !spec.disposeOnDelete } });
  }

  async function pass(key: Key): Promise<number | undefined> {
    const job = jobs.get(key);
    if (!job || isResting(context, job)) return undefined;
    const scheduled = scheduledOf(context, job);
    const schedule = scheduleOf(job, clock.now());
    const { last, next } = schedule instanceof Refused ? {} : (schedule ?? {});
    if (last !== undefined) await takeIfDue(job, last, scheduled);
    for (const each of expired(context, job, scheduled)) await removeWithFiles(each);
    return next === undefined ? undefined : Math.min(Math.max(next - clock.now(), 0), LONGEST_SLEEP);
  }

  function wake(job: FlinkJob | undefined): void {
    if (job?.spec.savepoints.schedule) queue.add(keyOf(job));
  }

  jobs.onChange((now, before) => {
    if (before && now?.metadata.uid !== before.metadata.uid) handled.delete(before.metadata.uid);
    // A new schedule has missed nothing. A job that has a status is not new, even if this process has just met it.
    const isNew = before ? now?.spec.savepoints.schedule !== before.spec.savepoints.schedule : !now?.status;
    if (now && isNew) handled.set(now.metadata.uid, clock.now());
    wake(now);
  });
  savepoints.onChange((now, before) => {
    const changed = now ?? before;
    if (changed) wake(jobs.get(jobKeyOf(changed)));
  });
  clusters.onChange((now, before) => {
    if (now?.spec.maintenance !== before?.spec.maintenance) jobs.list().forEach(wake);
  });
  jobs.list().forEach(wake);
  return queue;
}
