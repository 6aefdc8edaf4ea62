/** What scaling keeps in the ledger. */
import { z } from 'zod';

/** How a revision's graph answers to the job's parallelism. */
export const shape = z.object({
  /**
   * The parallelism that each of its runs is submitted with, to be rescaled from there. Another could chain its
   * operators differently, and so lose the state of those that have no uid.
   */
  submitted: z.number(),
  /** The vertices whose parallelism is the job's. The program fixes that of the others. */
  follows: z.array(z.string()),
  /** Whether moving these gives all that a run with another parallelism would. */
  elastic: z.boolean(),
});
export type Shape = z.output<typeof shape>;

const limit = z.enum(['Breaks', 'Ineffective', 'KeyGroups', 'MaxParallelism', 'QueueFull']);
export type Limit = z.output<typeof limit>;

const sizing = z.object({
  name: z.string(),
  parallelism: z.number(),
  /** Why it has less than it needs. */
  limit: limit.optional(),
  /** How many a source reads. It gets no more subtasks, whatever else is asked for. */
  partitions: z.number().optional(),
  /** Its size before the last scale-up, until that has proved itself. */
  before: z.number().optional(),
  /** The job kept failing when it had more than this. */
  most: z.number().optional(),
  /** The scale-up that gave it this size, and the records a second that it could take before. */
  raised: z.object({ at: z.number(), from: z.number(), capacity: z.number() }).optional(),
});
export type Sizing = z.output<typeof sizing>;

export const decision = z.object({
  at: z.number(),
  reason: z.enum(['ScaleUp', 'ScaleDown', 'ScaleUpLimited', 'ScaleUpUndone', 'Reset']),
  message: z.string(),
  vertices: z.record(z.string(), sizing),
});
export type Decision = z.output<typeof decision>;

/** The last decision, and what it was made under. */
export const autoscaled = decision.extend({
  revision: z.string(),
  parallelism: z.number().optional(),
  resetNonce: z.number().optional(),
});
