import { progress, wait } from '../../loop/step.ts';
import type { CheckedGoal } from '../check-spec.ts';
import { releaseHosts } from '../release.ts';
import type { Step, World } from '../world.ts';

/** A job with no run is not at rest until its hosts are gone, so here their release is what status reports. */
export const awaitRelease = (world: World, { goal }: Partial<CheckedGoal>): Step =>
  releaseHosts(world, goal) ?? wait(progress('Stopping', 'Letting go of the last cluster.'), 0);
