import { z } from 'zod';
import { problem } from './hosting.ts';

/** Something that went wrong with a run. Its repeats are counted in it. */
export const incident = problem.extend({
  at: z.number(),
  lastAt: z.number(),
  count: z.number(),
  /** The id of the run. */
  job: z.string(),
  revision: z.string(),
});
export type Incident = z.output<typeof incident>;

/** So many failures, or failed checkpoints, in a row are a pattern. */
export const PATTERN = 3;
