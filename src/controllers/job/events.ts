/** The Events of a FlinkJob beyond those of its Ready condition. Each is sent once its cause has been saved. */
import type { FlinkJob } from '../../api/flink-job.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { usedNonce } from '../../ledger/job/model.ts';
import { sameJson } from '../../runtime/ids.ts';
import type { Context } from '../context.ts';

export function remarksOnNonce(job: FlinkJob): string[] {
  const ledger = readableLedgerOf(job);
  const [nonce, used] = [job.spec.job.savepointRedeployNonce, ledger && usedNonce(ledger)];
  if (nonce === undefined || used === undefined || nonce >= used) return [];
  return [
    `job.savepointRedeployNonce ${nonce} redeploys nothing, since ${used} has been used. To redeploy, set it to ${used + 1}.`,
  ];
}

export function announceTrouble({ core }: Context, now: FlinkJob | undefined, before: FlinkJob | undefined): void {
  // A ledger that has just come from the journal brings incidents that are no news.
  if (
    !now?.status?.job ||
    !before ||
    !readableLedgerOf(before)?.stateFolders.length ||
    now.metadata.uid !== before.metadata.uid
  )
    return;
  const known = readableLedgerOf(before)?.incidents ?? [];
  const incidents = (readableLedgerOf(now)?.incidents ?? []).filter(
    (each) => !known.some((old) => sameJson(old, each)),
  );
  const degraded = conditionOf(now, 'Degraded');
  const isNews =
    degraded &&
    degraded.reason !== conditionOf(before, 'Degraded')?.reason &&
    !incidents.some(({ reason }) => reason === degraded.reason);
  // The change of Ready has an Event of its own.
  const ready = conditionOf(now, 'Ready');
  const unsaid = incidents.filter(({ reason }) => reason !== 'NotProgressing' || reason !== ready?.reason);
  for (const { reason, message } of [...unsaid.toReversed(), ...(isNews ? [degraded] : [])])
    core.emit(now, { type: 'Warning', reason, message });
}
