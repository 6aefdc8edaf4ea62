import { z } from 'zod';

/** What a revision's sources and sinks say about it. */
export const traits = z.object({
  /** Whether every source ends. */
  isBounded: z.boolean(),
  /** Why two runs must not work side by side, if there is a cause or a doubt. */
  conflict: z.object({ message: z.string(), isCertain: z.boolean() }).optional(),
  /** Of its widest operator. */
  parallelism: z.number(),
});
export type Traits = z.output<typeof traits>;
