/** What an edit of the template means for the active side. `flink-yarn plan` asks the same. */
import { asksForSuspension, type FlinkJob, type FlinkJobSpec } from '../../api/flink-job.ts';
import type { Phase } from '../../api/status.ts';
import { changelogKey } from '../../flink/changelog.ts';
import { flatten } from '../../flink/settings.ts';
import type { Ledger } from '../../ledger/blue-green.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { type Ledger as JobLedger, liveRun, revisionOf, usedNonce } from '../../ledger/job/model.ts';
import { highestOf } from '../../ledger/revision.ts';
import { sameJson } from '../../runtime/ids.ts';
import { isRevisionOf, runSpecOf } from '../hosts/run-spec.ts';

const withJob = (spec: FlinkJobSpec, fields: Partial<FlinkJobSpec['job']>): FlinkJobSpec => ({
  ...spec,
  job: { ...spec.job, ...fields },
});

/** As with a FlinkJob, a nonce that is removed or lowered asks for nothing, and nor does putting it back. */
const nonceOf = ({ job }: FlinkJobSpec, { active, usedStart }: Ledger): number | undefined =>
  highestOf(job.savepointRedeployNonce, active.spec?.job.savepointRedeployNonce ?? usedStart?.nonce);

export const startOf = (template: FlinkJobSpec, ledger: Ledger): NonNullable<Ledger['usedStart']> => ({
  path: template.job.initialSavepointPath,
  nonce: nonceOf(template, ledger),
});

/** A side that is made again must resume from its own state, and not from a path that its predecessor has used. */
export function specForActive(template: FlinkJobSpec, ledger: Ledger): FlinkJobSpec {
  const start = startOf(template, ledger);
  const initialSavepointPath = sameJson(start, ledger.usedStart) ? undefined : start.path;
  return withJob(template, { initialSavepointPath, savepointRedeployNonce: start.nonce });
}

/** What that name has left from its last turn is out of date. Without a `flinkVersion`, it keeps the active side's Flink. */
export function specForNext(spec: FlinkJobSpec, active: FlinkJob | undefined, path?: string): FlinkJobSpec {
  const initialSavepointPath = path ?? spec.job.initialSavepointPath;
  const flinkVersion = spec.flinkVersion ?? (spec.session ? undefined : active?.status?.revision?.distribution);
  return withJob({ ...spec, flinkVersion }, { initialSavepointPath, previousState: 'ignore' });
}

/** What an edit once allowed for its own program must not let it drop a newer one's state, nor start from elsewhere. */
export function specForReturn(previous: FlinkJobSpec, { active }: Ledger): FlinkJobSpec {
  const { initialSavepointPath, savepointRedeployNonce } = active.spec?.job ?? {};
  const kept = { initialSavepointPath, savepointRedeployNonce };
  return withJob(previous, { ...kept, allowNonRestoredState: false, dropState: undefined });
}

/** It stops at once, and its deletion leaves no state. */
export const specForLeaving = (spec: FlinkJobSpec): FlinkJobSpec => ({
  ...withJob(spec, { state: 'suspended', upgradeMode: 'stateless' }),
  deletionPolicy: 'cancel',
});

export const carriesState = (template: FlinkJobSpec, ledger: Ledger): boolean =>
  template.job.upgradeMode !== 'stateless' &&
  nonceOf(template, ledger) === ledger.active.spec?.job.savepointRedeployNonce;

/** Only a FlinkJob can copy its state to another cluster, or restore it into the changelog backend. */
const isForOneJob = (template: FlinkJobSpec, before: FlinkJobSpec): boolean =>
  template.cluster !== before.cluster ||
  (template.job.upgradeMode !== 'stateless' && changelogKey(flatten(template.flinkConfiguration)) !== undefined);

/** A job that restarts once, or cannot be seen just now, is waited for. */
const AT_WORK: (Phase | undefined)[] = ['Running', 'Upgrading', 'Restarting', 'Unknown'];

function works({ status }: FlinkJob, ledger: JobLedger): boolean {
  const health = status?.job?.health;
  const keepsFailing = liveRun(ledger) ? health === 'crashLooping' || health === 'stuck' : ledger.retry !== undefined;
  return AT_WORK.includes(status?.phase) && !keepsFailing && ledger.lastGoodRevision !== undefined;
}

/** Whether the side's last run is of the revision that a spec describes. */
export function hasRun(side: FlinkJob, wanted: FlinkJobSpec): boolean {
  const ledger = readableLedgerOf(side);
  if (!ledger?.run) return false;
  const revision = revisionOf(ledger, ledger.run.revision);
  const redeployNonce = highestOf(wanted.job.savepointRedeployNonce, usedNonce(ledger));
  const spec = runSpecOf(wanted, side.spec.mode ? undefined : revision.spec.mode);
  return isRevisionOf({ ...spec, redeployNonce }, revision);
}

/** Whether the active side works, and would have to stop for the edit. Any other edit is simply passed on to it. */
export function needsSwitch(template: FlinkJobSpec, active: FlinkJob | undefined): boolean {
  const ledger = readableLedgerOf(active);
  if (!active || !ledger || asksForSuspension(template) || asksForSuspension(active.spec)) return false;
  const { run } = ledger;
  if (!run || run.batch || !works(active, ledger) || isForOneJob(template, active.spec)) return false;
  const redeployNonce = highestOf(template.job.savepointRedeployNonce, usedNonce(ledger));
  // Only a FlinkJob keeps the state that it starts without.
  if (run.stateful && (template.job.upgradeMode === 'stateless' || redeployNonce !== usedNonce(ledger))) return false;
  return !hasRun(active, template);
}
