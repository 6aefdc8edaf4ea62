import { hostOf, withHost } from '../../../ledger/hosting.ts';
import { type Ledger, withCopies } from '../../../ledger/job.ts';
import { queueOf } from '../../admission/neighbours.ts';
import { ask, progress } from '../../loop/step.ts';
import { makePlan, type Planned } from '../actions/plan.ts';
import type { Planning } from '../check-spec.ts';
import type { Step, World } from '../world.ts';

function withPlan({ ledger: before, warming }: World, { plan, revision }: Planned): Ledger {
  const ledger = withCopies(before, plan.revision, revision);
  const known = hostOf(ledger, plan.host.app);
  if (!plan.host.owned) return { ...withHost(ledger, { ...(known ?? plan.host), releasedAt: undefined }), plan };
  // The host that it would reuse has gone meanwhile, or another job has begun to warm one: plan again.
  const isStale = known
    ? false
    : plan.host.stage === 'seen' ||
      plan.path === 'in-place' ||
      (plan.path === 'handover' && warming().includes(queueOf(plan.host)));
  return isStale ? ledger : { ...ledger, plan };
}

/** Checks the revision against the cluster, and notes how its run is to get a host. */
export const planRun = (world: World, { target }: Planning): Step =>
  ask(world, makePlan(world, target), progress('Preparing', 'Checking the spec against the cluster.'), (planned) =>
    withPlan(world, planned),
  );
