/** Whether two sides may work at once. The new one restores the active one's state, and with it whatever that holds outside Flink. */
import type { FlinkBlueGreenJobSpec } from '../../api/flink-blue-green-job.ts';
import type { FlinkJob } from '../../api/flink-job.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import type { Revision } from '../../ledger/revision.ts';
import type { Traits } from '../../ledger/traits.ts';
import type { Problem } from '../../runtime/problem.ts';
import { hasRun } from './edits.ts';

function recordedOf(active: FlinkJob | undefined): Revision['traits'] {
  const ledger = readableLedgerOf(active);
  return ledger?.run ? ledger.revisions[ledger.run.revision]?.traits : 'awaited';
}

export const awaitsTraits = (active: FlinkJob | undefined): boolean => recordedOf(active) === 'awaited';

const NOT_KNOWN = { message: "The active side's sources and sinks are not known.", isCertain: false };
const NOT_DEPLOYED = { message: "The active side's last edit has not been deployed.", isCertain: false };

/** During a switch, the active side may also be rolled back, or deploy an edit that it has been given before. */
function conflictOf(active: FlinkJob | undefined): Traits['conflict'] {
  const [ledger, traits] = [readableLedgerOf(active), recordedOf(active)];
  if (!active || !ledger || traits === 'awaited') return undefined;
  const fallbacks = [ledger.lastGoodRevision, ledger.probation?.previous].flatMap(
    (hash) => ledger.revisions[hash ?? ''] ?? [],
  );
  const conflicts = [traits, ...fallbacks.map((revision) => revision.traits)].map((each) =>
    typeof each === 'object' ? each.conflict : NOT_KNOWN,
  );
  return conflicts.find(Boolean) ?? (hasRun(active, active.spec) ? undefined : NOT_DEPLOYED);
}

/** Why an edit is an ordinary upgrade of the active side. */
export function whyNoOverlap({ cutover }: FlinkBlueGreenJobSpec, active: FlinkJob | undefined): string | undefined {
  const conflict = cutover.overlap === 'always' ? undefined : conflictOf(active);
  const advice = conflict?.isCertain ? '' : ' If two runs can work side by side, set cutover.overlap to always.';
  return conflict && `${conflict.message} So an edit is an ordinary upgrade, with a short pause.${advice}`;
}

/** For a switch that the spec insists on. */
export function dangerOfOverlap({ cutover }: FlinkBlueGreenJobSpec, active: FlinkJob | undefined): Problem | undefined {
  const conflict = conflictOf(active);
  if (cutover.overlap !== 'always' || !conflict?.isCertain) return undefined;
  const message = `${conflict.message} A switch can then lose or double records. Remove cutover.overlap.`;
  return { reason: 'TransactionalSink', message };
}
