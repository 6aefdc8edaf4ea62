import type { FlinkJobSpec } from '../../api/flink-job.ts';
import type { Assignment, Leaving, Next } from '../../ledger/blue-green.ts';
import { digest } from '../../runtime/ids.ts';
import type { Problem } from '../../runtime/problem.ts';
import { isDeleting } from '../hosts/world.ts';
import { needsSwitch } from './edits.ts';
import { whyNoOverlap } from './overlap.ts';
import { failedProbation } from './probation.ts';
import { knowsItsPast } from './sides.ts';
import { activeJob, jobOn, otherSide, type World } from './world.ts';

export type State =
  /** The other side is being stopped and deleted. */
  | { is: 'Leaving'; leaving: Leaving }
  /** The other side is not wanted, or no longer. */
  | { is: 'Abandoning'; other: Leaving }
  | { is: 'Deleting' }
  | { is: 'Savepointing'; next: Next; name: string }
  | { is: 'CatchingUp'; next: Next; spec: FlinkJobSpec }
  /** The template has been edited, in a way that needs the other side. */
  | { is: 'Switching' }
  /** It has been edited in another way, or is new. */
  | { is: 'Amending' }
  /** The active side has failed its probation. */
  | { is: 'Returning'; previous: Assignment; cause: Problem }
  | { is: 'Rejected'; cause: Problem }
  | { is: 'Serving' };

function duringSwitch(world: World, next: Next): State {
  const [template, job] = [world.resource.spec, activeJob(world)];
  const { spec, savepoint } = next;
  if (!isDeleting(world) && next.template === digest(template)) {
    if (spec) return { is: 'CatchingUp', next, spec };
    // An active side that has stopped working gives no savepoint, and the edit may be its cure.
    if (savepoint && (!knowsItsPast(job) || needsSwitch(template, job)))
      return { is: 'Savepointing', next, name: savepoint };
  }
  return { is: 'Abandoning', other: { spec, savepoint } };
}

function whileServing(world: World): State {
  const [previous, cause] = [world.ledger.active.probation?.previous, failedProbation(world)];
  return previous && cause ? { is: 'Returning', previous, cause } : { is: 'Serving' };
}

export function stateOf(world: World): State {
  const { active, next, leaving, rejected } = world.ledger;
  const [template, job] = [world.resource.spec, activeJob(world)];
  if (leaving) return { is: 'Leaving', leaving };
  if (next) return duringSwitch(world, next);
  // A request to create it has come late, or Kubernetes has been restored from a backup.
  const unwanted = jobOn(world, otherSide(world));
  if (unwanted) return { is: 'Abandoning', other: { spec: unwanted.spec } };
  if (isDeleting(world)) return { is: 'Deleting' };
  if (active.template === digest(template)) return whileServing(world);
  if (rejected?.spec === digest(world.declared)) return { is: 'Rejected', cause: rejected.cause };
  return active.spec && needsSwitch(template, job) && !whyNoOverlap(world.declared, job)
    ? { is: 'Switching' }
    : { is: 'Amending' };
}
