/** The size that each vertex should have: the revision's, with the autoscaler's decision laid over it. */
import type { JobVertex, Sizes } from '../../../flink/flink.ts';
import type { Run } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import type { Problem } from '../../../runtime/problem.ts';
import { isStateful } from '../policy.ts';
import type { Layout, World } from '../world.ts';
import { autoscalerOf } from './layout.ts';
import { bounded, settingsOf, withPartitions } from './policy.ts';

/** Why the run cannot be rescaled in place. */
export function hindrance(world: World, run: Run, { required }: Layout): Problem | undefined {
  if (!required) {
    const message =
      "The job's cluster lacks the adaptive scheduler. Set jobmanager.scheduler: adaptive on its session.";
    return { reason: 'NotAdaptive', message };
  }
  if (run.checkpoints !== 'off' || !isStateful(world, run.revision)) return undefined;
  return { reason: 'CheckpointsOff', message: 'A rescale resumes from a checkpoint, and the job takes none.' };
}

export const followersOf = ({ shape }: Revision, { vertices }: Layout): JobVertex[] =>
  vertices.filter(({ id }) => shape?.follows.includes(id));

const declaredSize = ({ spec, shape }: Revision): number => spec.parallelism ?? shape?.submitted ?? 1;

/** What the autoscaler gives the vertices that it may size, or in mode advise would give them. */
export function autoscaledSizes(world: World, revision: Revision, layout: Layout): Sizes {
  const [{ ledger }, autoscaler] = [world, autoscalerOf(world)];
  if (!autoscaler) return {};
  const size = (vertex: JobVertex): number =>
    bounded(
      settingsOf(autoscaler),
      vertex,
      ledger.autoscaled?.vertices[vertex.id]?.parallelism ?? declaredSize(revision),
    );
  const followers = withPartitions(followersOf(revision, layout), ledger.autoscaled?.vertices);
  return Object.fromEntries(followers.map((vertex) => [vertex.id, size(vertex)]));
}

export const wantedSizes = (world: World, revision: Revision, layout: Layout): Sizes => ({
  ...layout.required,
  ...Object.fromEntries(followersOf(revision, layout).map(({ id }) => [id, declaredSize(revision)])),
  ...(autoscalerOf(world)?.mode === 'apply' && autoscaledSizes(world, revision, layout)),
});
