/** What sizing and the findings keep in the ledger, and in the job's folder. Sizes are in MiB. */
import { z } from 'zod';
import { findingReason } from '../api/sizing.ts';

const mib = z.number();
const split = z.object({ heap: mib, metaspace: mib, offHeap: mib, overhead: mib, managed: mib, network: mib });

const byProcess = <T extends z.ZodType>(each: T): z.ZodObject<Record<'jobManager' | 'taskManager', T>> =>
  z.object({ jobManager: each, taskManager: each });

/** How the memory of a host's processes is divided. */
export const splits = byProcess(split);
export type Splits = z.output<typeof splits>;

/** The sizes that the operator has given a revision, in place of its spec's. */
const applied = z.object({
  /** Absent: the spec's again. */
  splits: splits.optional(),
  /** When they were decided, and the id of the run that had the sizes before. */
  at: z.number(),
  from: z.string(),
  reason: z.enum(['Shrunk', 'Grown', 'TakenBack', 'NotResized']),
  message: z.string(),
  /** Set while smaller sizes are on probation: what `splits` was before, and the sizes that this meant. */
  before: z.object({ splits: splits.optional(), had: splits }).optional(),
  /** What a later revision gets, if the digest of its memory settings is the same. Set once a part has grown. */
  inherited: z.object({ digest: z.string(), splits }).optional(),
});
export type Applied = z.output<typeof applied>;

export const sizing = z.object({
  revision: z.string(),
  advice: z
    .object({ had: splits, splits, used: byProcess(mib).optional(), taskManagers: z.number(), message: z.string() })
    .optional(),
  /** The least that each part gets, since the job has done badly with less. */
  floors: byProcess(split.partial()).optional(),
  applied: applied.optional(),
});
export type MemorySizing = z.output<typeof sizing>;
export type Advice = NonNullable<MemorySizing['advice']>;
export type Floors = NonNullable<MemorySizing['floors']>;

export const finding = z.object({
  reason: findingReason,
  /** The id of its vertex, or the kind of its process. */
  subject: z.string(),
  vertex: z.string().optional(),
  since: z.number(),
  message: z.string(),
});
export type Finding = z.output<typeof finding>;

const peak = z.object({ live: mib, native: mib, children: mib, metaspace: mib, managed: mib, network: mib });
export type Peak = z.output<typeof peak>;

/** The most that a job has used in a span of time. The two sizes of state are of one TaskManager. */
const period = byProcess(peak).extend({
  from: z.number(),
  until: z.number(),
  heapState: mib,
  diskState: mib,
  /** The least state that the whole job had. */
  leastState: mib.optional(),
  /** The records that its sources read in a second, and that waited for them. */
  rate: z.number().optional(),
  backlog: z.number().optional(),
});
export type Period = z.output<typeof period>;

/** The file `memory/<time>.json` in the job's work folder. */
export const storedPeriods = z.object({ format: z.literal(1), periods: z.array(period) });
