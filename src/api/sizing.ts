import { z } from 'zod';
import { duration, memory } from './fields.ts';
import { time } from './status.ts';

/** The defaults are not in the CRD, so that they change no stored spec. */
export const sizingSpec = z.object({
  mode: z
    .enum(['advise', 'apply', 'off'])
    .optional()
    .describe('advise only reports. apply resizes, by a planned move. off measures nothing. Default: advise.'),
  maxMemory: memory
    .optional()
    .describe('The most that a JobManager or a TaskManager is grown to. Default: the size that the spec gives it.'),
  window: duration
    .optional()
    .describe(
      'How long the job is measured before any advice, and before it shrinks. At least 1m is used. Default: 24h.',
    ),
});
export type SizingSpec = z.output<typeof sizingSpec>;

const processStatus = z.object({
  memory: z.int().describe('What each has now, in MiB.'),
  used: z.int().optional().describe('The most that one had used when the advice last changed, in MiB.'),
  advised: z.int().describe('What each should have, in MiB.'),
});

export const sizingStatus = z.object({
  jobManager: processStatus.optional().describe("The JobManager's memory."),
  taskManager: processStatus.optional().describe("A TaskManager's memory."),
  taskManagers: z.int().optional().describe('How many TaskManagers there were.'),
  message: z.string().describe('The reasons for the advice, or why there is none.'),
  flinkConfiguration: z
    .record(z.string(), z.string())
    .optional()
    .describe('The options that divide the advised memory. They go into the spec together with the two sizes.'),
});
export type SizingStatus = z.output<typeof sizingStatus>;

export const findingReason = z.enum(['HotKey', 'SlowSink', 'GarbageCollection', 'WatermarkStuck', 'StateGrowing']);

export const findingStatus = z.object({
  reason: findingReason.describe('What was found.'),
  vertex: z.string().optional().describe('The vertex that it is about, if it is about one.'),
  since: time.describe('When it was found.'),
  message: z.string().describe('The figures of that time, and what to do.'),
});
export type FindingStatus = z.output<typeof findingStatus>;
