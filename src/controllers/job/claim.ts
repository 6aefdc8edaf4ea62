/** Whether a run takes the checkpoint over that it starts from. Flink then deletes that checkpoint, so it must be the job's own. */
import { changelogKey } from '../../flink/changelog.ts';
import type { Settings } from '../../flink/flink.ts';
import { history, type Ledger, type Plan } from '../../ledger/job/model.ts';
import type { RestorePoint } from '../../ledger/job/stored.ts';
import type { Policy, Revision } from '../../ledger/revision.ts';
import { Refused } from '../../runtime/problem.ts';
import { holds } from '../../snapshots/store.ts';
import { ownCheckpoints } from './housekeeping/prune.ts';

const isSet = (settings: Settings, key: string, value: string): boolean =>
  settings[key]?.trim().toLowerCase() === value;

/** A run that does not retain its checkpoints would delete the claimed one as it ends, and a rollback would find none. */
export const mayClaim = ({ claimState }: Policy, settings: Settings): boolean =>
  claimState && isSet(settings, 'execution.checkpointing.externalized-checkpoint-retention', 'retain_on_cancellation');

function isOwnCheckpoint(ledger: Ledger, from: RestorePoint): boolean {
  if (typeof from !== 'object' || from.kind !== 'checkpoint') return false;
  const ours = [...history(ledger).map(ownCheckpoints), ...(ledger.otherState ?? [])];
  return ours.some((folder) => folder !== undefined && holds(folder, from.path));
}

export const claims = (ledger: Ledger, plan: Plan, from: RestorePoint): boolean =>
  plan.claims === true && isOwnCheckpoint(ledger, from);

/** What a run starts from, as far as the changelog backend cares. */
export type StartKind = 'empty' | 'ownCheckpoint' | 'another';

export const kindOfStart = (ledger: Ledger, from: RestorePoint): StartKind =>
  typeof from !== 'object' ? 'empty' : isOwnCheckpoint(ledger, from) ? 'ownCheckpoint' : 'another';

/** The option that turns the changelog backend on, for a program that may have to restore. */
export const changelogOf = ({ spec }: Revision, settings: Settings): string | undefined =>
  spec.program.multiPart || isSet(settings, 'execution.runtime-mode', 'batch') ? undefined : changelogKey(settings);

/**
 * The changelog backend restores only what it may claim. After it has claimed a savepoint, its checkpoints name that
 * savepoint's files by a wrong path, and cannot be restored.
 */
export function refusalOfChangelog(
  option: string | undefined,
  { upgradeMode, claims: mayClaimState }: Pick<Policy, 'upgradeMode'> & { claims: boolean },
  start: StartKind,
): Refused | undefined {
  if (option === undefined || (upgradeMode === 'stateless' && start === 'empty')) return undefined;
  const refusal = (advice: string): Refused =>
    new Refused(
      'InvalidConfiguration',
      `With ${option}, Flink can restore only a checkpoint that it claims. ${advice}`,
    );
  if (upgradeMode !== 'last-state' || !mayClaimState)
    return refusal('Set job.claimState and job.upgradeMode: last-state, and retain checkpoints.');
  if (start !== 'another') return undefined;
  return refusal("This run would start from a savepoint, or from another's checkpoint. Turn it on in a later edit.");
}
