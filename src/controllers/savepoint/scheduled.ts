/** How the FlinkSavepoints of a schedule are named, and whether their files go with them. */
import type { FlinkSavepoint } from '../../api/flink-savepoint.ts';
import { timestamp } from '../../kube/conditions.ts';
import { ledgerOf } from '../../ledger/savepoint.ts';
import { digest } from '../../runtime/ids.ts';

/** Leaves room for the time within the 253 characters of a name. */
const LONGEST_STEM = 220;

/** Such as `orders-20270131-140000`. The same time gives the same name, so no savepoint is taken twice. */
export function scheduledName(job: string, time: number): string {
  const stem = job.length > LONGEST_STEM ? job.slice(0, LONGEST_STEM) + digest(job) : job;
  return `${stem}-${timestamp(time).replace(/[-:Z]/g, '').replace('T', '-')}`;
}

/** The time in the savepoint's name, which is on the operator's clock. Nothing if a schedule gives no such name. */
export function scheduledTime({ metadata: { name }, spec }: FlinkSavepoint): number | undefined {
  const time = Date.parse(name.replace(/^.*-(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)$/, '$1-$2-$3T$4:$5:$6Z'));
  return !Number.isNaN(time) && name === scheduledName(spec.jobName, time) ? time : undefined;
}

/**
 * Whether a person, or retention, has set `disposeOnDelete`. The schedules of an earlier release set it on every
 * savepoint that they created. That does not count until the spec is edited, even if the label has been removed.
 */
export function isToBeDisposed(savepoint: FlinkSavepoint): boolean {
  const { generation, deletionTimestamp } = savepoint.metadata;
  // A deletion raises the generation too.
  const isEdited = generation > (deletionTimestamp ? 2 : 1);
  const isChosen = isEdited || ledgerOf(savepoint).createdDisposable || scheduledTime(savepoint) === undefined;
  return savepoint.spec.disposeOnDelete && isChosen;
}
