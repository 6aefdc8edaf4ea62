import { type Amending, revised, surveying } from '../scaling/rescale.ts';
import type { Step, World } from '../world.ts';

/** Gives the live run's revision its new parallelism. The rule for a running job then tells Flink. */
export function amend(world: World, { subject, layout, parallelism }: Amending): Step {
  if (parallelism === undefined) return surveying(world, subject, layout);
  return { ledger: revised(world.ledger, subject, { spec: { ...subject.revision.spec, parallelism } }) };
}
