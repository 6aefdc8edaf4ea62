import { openRollout } from '../../../ledger/hosting.ts';
import { revisionOf } from '../../../ledger/job/model.ts';
import type { Policy } from '../../../ledger/revision.ts';
import type { Splits } from '../../../ledger/sizing.ts';
import { digest } from '../../../runtime/ids.ts';
import { policyOf } from '../policy.ts';
import { sizesOf } from '../sizing/overlay.ts';
import type { World } from '../world.ts';

/** What a plan is made for. It is made again when one of these changes. */
export interface PlanInputs {
  revision: string;
  policy: Policy;
  location: World['location'];
  /** The application that the revision's FlinkSession offers. */
  session?: string;
  /** The UID of the FlinkRollout that is moving the job. */
  rollout?: string;
  sizes?: Splits;
}

export const planInputsOf = (world: World, revision: string): PlanInputs => ({
  revision,
  policy: policyOf(world, revision),
  location: world.location,
  session: world.sessions[revisionOf(world.ledger, revision).spec.session?.name ?? ''],
  rollout: openRollout(world.ledger)?.id,
  sizes: sizesOf(world, revision),
});

/** Of the policy, only what bears on the choice counts. Stored plans must keep their digests, so names stay, and what is usual is left out. */
export function digestOfInputs({ revision, policy, location, session, rollout, sizes }: PlanInputs): string {
  const { upgrade, initialSavepointPath, upgradeMode, claimState } = policy;
  const unusual = [upgrade.preflightOn === 'live' && 'live', claimState && 'claim', rollout, sizes].filter(Boolean);
  const place = 'failure' in location ? location : { home: location.stateFolder, generation: location.generation };
  return digest([revision, place, upgrade.strategy, session, initialSavepointPath, upgradeMode, ...unusual]);
}
