/** Which spec a revision goes by. Rules ask here and never read the live spec, so an edit that is refused changes nothing. */
import type { FlinkJobSpec } from '../../api/flink-job.ts';
import { assumedPolicy } from '../../ledger/job/codec.ts';
import type { Policy } from '../../ledger/revision.ts';
import { digest } from '../../runtime/ids.ts';
import { memoized } from '../../runtime/memoized.ts';
import type { Problem } from '../../runtime/problem.ts';
import type { World } from './world.ts';

export const policyIn = memoized((spec: FlinkJobSpec): Policy => {
  const { job, upgrade, restartPolicy, savepoints, autoscaler, recovery, sizing } = spec;
  const { upgradeMode, claimState, allowNonRestoredState, initialSavepointPath, previousState } = job;
  return {
    stateful: upgradeMode !== 'stateless' && !job.multiPart,
    upgradeMode,
    claimState,
    allowNonRestoredState,
    dropState: job.dropState?.length ? job.dropState : undefined,
    initialSavepointPath,
    previousState,
    upgrade,
    restartPolicy,
    savepoints: { formatType: savepoints.formatType, keep: savepoints.keep },
    standby: recovery?.standby || undefined,
    autoscaler,
    sizing,
  };
});

/** Without a revision, as before the first run, there is only the spec to go by. */
export function policyOf({ ledger, resource }: Pick<World, 'ledger' | 'resource'>, hash: string | undefined): Policy {
  const revision = ledger.revisions[hash ?? ''];
  if (!revision) return policyIn(resource.spec);
  return revision.policy ?? assumedPolicy(ledger, revision, policyIn(resource.spec));
}

/** Whether a run of the revision carries on from the last run. A batch job leaves nothing of its own to carry on from. */
export function isStateful(world: World, hash: string | undefined): boolean {
  const { run } = world.ledger;
  return policyOf(world, hash).stateful && (run?.batch !== true || typeof run.resume === 'object');
}

export const stableTimeoutOf = (world: World, hash: string | undefined): string =>
  policyOf(world, hash).upgrade.stableTimeout;

export const mayDropState = ({ allowNonRestoredState, dropState }: Policy): boolean =>
  allowNonRestoredState || dropState !== undefined;

/** A digest of which state a run may drop. */
export const permissionsOf = (policy: Policy): string | undefined =>
  mayDropState(policy) ? digest([policy.allowNonRestoredState, policy.dropState]) : undefined;

export const gaveUp = ({ maxRestarts, window }: Policy['restartPolicy'], why: string): Problem => ({
  reason: 'OutOfRestarts',
  message: `Gave up after ${maxRestarts} restarts in ${window}; edit the spec or change restartNonce to try again. ${why}`,
});
