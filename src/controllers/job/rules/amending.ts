import { withRevision } from '../../../ledger/job/model.ts';
import { type Amending, surveying } from '../scaling/rescale.ts';
import type { Step, World } from '../world.ts';

/** Gives the live run's revision its new parallelism. The rule for a running job then tells Flink. */
export function amend(world: World, { subject, layout, parallelism }: Amending): Step {
  if (parallelism === undefined) return surveying(world, subject, layout);
  const { spec, shape } = subject.revision;
  const message = `job.parallelism goes from ${spec.parallelism ?? shape?.submitted} to ${parallelism}, in place.`;
  const ledger = withRevision(world.ledger, subject.run.revision, { spec: { ...spec, parallelism } });
  const isEdit = parallelism === world.declared.parallelism;
  return { ledger: isEdit ? { ...ledger, rescaled: { at: world.now, message } } : ledger };
}
