/** What a host is launched from, and what a run executes. */
import { z } from 'zod';
import type { FlinkJobSpec } from '../api/flink-job.ts';
import { hostSpec } from '../api/host-spec.ts';
import { pythonSpec, sqlSpec } from '../api/programs.ts';
import { sizingSpec } from '../api/sizing.ts';
import { distribution } from '../api/yarn-cluster.ts';
import { shape } from './scaling.ts';
import { traits } from './traits.ts';

/** Our own copy of a user's file. It never changes, so a restart or a rollback gets the bytes that were deployed. */
export const stored = z.object({ uri: z.string(), sha256: z.string(), size: z.number(), modifiedAt: z.number() });
export type Stored = z.output<typeof stored>;

/** A spec with what it points to pinned down: the distribution, and our own copy of each file. */
export const hostRevision = z.object({
  spec: hostSpec,
  distribution: z.string(),
  /** What that name stood for before a rollout that failed. It is used until the next rollout. */
  keptDistribution: distribution.optional(),
  files: z.record(z.string(), stored),
  /** Holds the copies. No other revision shares it, so removing it late can harm none. */
  folder: z.string(),
});
export type HostRevision = z.output<typeof hostRevision>;

const mode = z.enum(['per-job', 'application', 'session']);

const program = z.object({
  jarURI: z.string().optional(),
  python: pythonSpec.optional(),
  sql: sqlSpec.optional(),
  jarSha256: z.string().optional(),
  entryClass: z.string().optional(),
  args: z.array(z.string()).optional(),
  multiPart: z.boolean(),
});

/** The parts of the spec that a run executes. An edit of any other part restarts nothing. */
export const runSpec = hostSpec.extend({
  mode,
  session: z.object({ name: z.string().optional(), applicationId: z.string().optional() }).optional(),
  program,
  parallelism: z.number().optional(),
  /** The autoscaler needs the adaptive scheduler on the job's own cluster. */
  adaptive: z.boolean().optional(),
  redeployNonce: z.number().optional(),
});
export type RunSpec = z.output<typeof runSpec>;

/** Any nonce is higher than none. */
export const highestOf = (one: number | undefined, other: number | undefined): number | undefined =>
  one === undefined || other === undefined ? (one ?? other) : Math.max(one, other);

/** The rest of what a revision needs to be run, healed and stopped. The fields have the names that they have in the spec. */
const policy = z.object({
  /** Whether a run carries on from the one before. */
  stateful: z.boolean(),
  upgradeMode: z.enum(['savepoint', 'last-state', 'stateless']),
  claimState: z.boolean(),
  allowNonRestoredState: z.boolean(),
  dropState: z.array(z.string()).optional(),
  initialSavepointPath: z.string().optional(),
  previousState: z.enum(['resume', 'ignore']),
  upgrade: z.object({
    strategy: z.enum(['auto', 'new-cluster', 'stop-first']),
    preflight: z.boolean(),
    preflightOn: z.enum(['auto', 'live']),
    rollback: z.boolean(),
    stableTimeout: z.string(),
    probation: z.string(),
  }),
  restartPolicy: z.object({ maxRestarts: z.number(), window: z.string() }),
  savepoints: z.object({ formatType: z.enum(['native', 'canonical']), keep: z.number() }),
  standby: z.literal(true).optional(),
  sizing: sizingSpec.optional(),
  autoscaler: z.custom<FlinkJobSpec['autoscaler']>((spec) => typeof spec === 'object' && spec !== null).optional(),
});
export type Policy = z.output<typeof policy>;

export const revision = hostRevision.extend({
  spec: runSpec,
  /** From the last spec that described this revision. Absent only in a ledger of an older release. */
  policy: policy.optional(),
  /** Absent for Python and SQL, whose entry class is not the user's. */
  jar: stored.optional(),
  entryClass: z.string(),
  /** A SQL script as its ConfigMap had it. */
  script: z.string().optional(),
  /** The options that its script sets and that the operator has to know of. */
  scriptSettings: z.record(z.string(), z.string()).optional(),
  shape: shape.optional(),
  /** Absent if no run of it has left a record. */
  traits: z.union([z.literal('awaited'), traits]).optional(),
  /** A gate could not be compiled beside its classes. */
  gateless: z.boolean().optional(),
  /** The last generation of the spec that asked for it, once a later one has come. */
  generation: z.number().optional(),
});
export type Revision = z.output<typeof revision>;
