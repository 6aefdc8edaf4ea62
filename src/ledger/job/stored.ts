/** A FlinkJob's ledger as status and the journal hold it. Every later release must open it, so only optional fields are added. */
import { z } from 'zod';
import { host } from '../host.ts';
import { problem, storedHosting } from '../hosting.ts';
import { incident } from '../incident.ts';
import { revision } from '../revision.ts';
import { autoscaled } from '../scaling.ts';
import { finding, sizing } from '../sizing.ts';

const id = z.string().regex(/^[0-9a-f]{32}$/);

/** `named` is the spec's initialSavepointPath; `savepoint` is a stop's. */
const snapshot = z.object({
  kind: z.enum(['checkpoint', 'savepoint', 'named']),
  path: z.string(),
  /** For a copy on another cluster: where it came from. */
  original: z.string().optional(),
  /** For a deleted job's state that is not on the cluster of its journal. */
  cluster: z.string().optional(),
});
export type Snapshot = z.output<typeof snapshot>;

/** Where a run starts. `missing` means that there was state, and that we cannot find it. */
const restorePoint = z.union([snapshot, z.enum(['empty', 'missing'])]);
export type RestorePoint = z.output<typeof restorePoint>;

const figures = { netRuntimeMs: z.number(), accumulators: z.record(z.string(), z.string()) };
const part = z.object({ id: z.string(), name: z.string(), state: z.string(), ...figures });

const outcome = z.enum([
  'succeeded',
  /** Because we asked, or because somebody ran `flink stop`. */
  'stopped',
  /** main() gave no job, or not the one job that it should. */
  'refused',
  'failed',
  /** By somebody else. It counts as a restart, but says nothing against the revision. */
  'killed',
  /** With its node, its session or YARN's memory of it. It counts for nothing. */
  'lost',
  /** The job may have succeeded, so it is not run again. */
  'unknown',
]);

const ending = z.object({
  outcome,
  at: z.number(),
  /** Flink's last word, if it had one. */
  state: z.string().optional(),
  cause: problem.optional(),
  /** A more telling reason than that of the cause, such as KilledForMemory. */
  diagnosis: problem.shape.reason.optional(),
  result: z
    .object({ ...figures, jobs: z.array(part).optional() })
    .partial()
    .optional(),
  /** The savepoint that Flink reported for the stop. */
  savepoint: z.string().optional(),
  /** A lost TaskManager may work on until then, or a late request arrive. */
  silentAt: z.number().optional(),
  /** Nothing rules out that it ran to its end. */
  mayHaveFinished: z.boolean().optional(),
});
export type Ending = z.output<typeof ending>;

/** One submission of the job to a host. */
const run = z.object({
  id,
  app: z.string(),
  revision: z.string(),
  since: z.number(),
  /** `intended` until Flink has reported it. Only until then may it be submitted again. */
  stage: z.enum(['intended', 'seen', 'stopping', 'over']),
  /** `missing` for an adopted run. */
  from: restorePoint,
  /** The run has taken that snapshot over, so its checkpoints refer to files in earlier runs' folders. */
  claims: z.boolean().optional(),
  allowNonRestoredState: z.boolean(),
  /** The revision whose run wrote `from`, if that is known. */
  writer: z.string().optional(),
  /** What has become of the state of each operator, unless the run carries on from its own revision. */
  stateReport: z.union([z.literal('awaited'), z.array(z.string())]).optional(),
  /** What Flink says that the run started from, if that is not `from`. */
  restored: z.string().optional(),
  /** The run's policy has been stateful at some time, so a start without its state drops that. */
  stateful: z.boolean().optional(),
  /** The option that gives the run the changelog backend. */
  changelog: z.string().optional(),
  checkpointsIn: z.string().optional(),
  /** The checkpoint folder as Flink is told it, if that has the marker of `s3.entropy.key`. */
  entropyDir: z.string().optional(),
  /** Each stop writes to its own folder under this one. */
  stopsIn: z.string(),
  name: z.string().optional(),
  batch: z.boolean().optional(),
  /** How the run checkpoints, as the live job says: main() can overrule the configuration. */
  checkpoints: z.enum(['retained', 'not-retained', 'off']).optional(),
  /** How many checkpoints in a row may fail before Flink restarts it. */
  tolerates: z.number().optional(),
  /** When HDFS last took no files during its trial, whose time counts from then. */
  outageAt: z.number().optional(),
  /** The versions of its Secrets and ConfigMaps when it was planned. */
  references: z.record(z.string(), z.string()).optional(),
  /** What it has got from outside the spec that the run before it had not. */
  pickedUp: z.array(z.string()).optional(),
  /** For the history: why it was started, the generation of the spec then, and how its revision differs from the last run's. */
  occasion: z.string().optional(),
  generation: z.number().optional(),
  changes: z.array(z.string()).optional(),
  processingSince: z.number().optional(),
  checkpointed: z.boolean().optional(),
  /** Set if the run was reading records when an edit was last planned. */
  wasReading: z.boolean().optional(),
  /** Set if the previous run was reading records. This run then becomes stable only after it has read one. */
  mustRead: z.boolean().optional(),
  hasRead: z.boolean().optional(),
  stable: z.boolean().optional(),
  /** Flink has called it FINISHED, although we had not stopped it. Its JobManager may die before it tells more. */
  seenFinished: z.literal(true).optional(),
  /** The failures that Flink has restarted the run from, up to `lastAt` on Flink's clock. Only the `own` ones may be the program's fault. */
  failures: z.object({ lastAt: z.number(), notedAt: z.number(), count: z.number(), own: z.number() }).optional(),
  /** The latest request to stop with a savepoint. It stays after a failure, since Flink may have carried it out all the same. */
  stop: z
    .object({
      trigger: id,
      format: z.enum(['native', 'canonical']),
      at: z.number(),
      tries: z.number().optional(),
      failure: problem.optional(),
    })
    .optional(),
  /** The latest roll call of the host's TaskManagers, and the loss that it followed. */
  rollCall: z.object({ loss: z.string(), at: z.number() }).optional(),
  /** The last attempt of its host's JobManager that has been noted as an incident. */
  attemptAt: z.number().optional(),
  /** Set while a task hangs. */
  hang: z.object({ since: z.number(), message: z.string() }).optional(),
  /** The run's session can neither start nor end it, so only the end of that session's cluster can. */
  blocksSession: z.boolean().optional(),
  /** Since when a stop has been waiting for the job to work again. */
  downSince: z.number().optional(),
  /** A planned move that has failed, and when it is tried again. */
  postponed: z.object({ until: z.number(), failure: z.string() }).optional(),
  cancelledAt: z.number().optional(),
  /** The cancellation is to follow a fresh checkpoint. */
  checkpointsFirst: z.boolean().optional(),
  /** Why the operator gave the run up while it was live. */
  verdict: z.object({ outcome, cause: problem }).optional(),
  ending: ending.optional(),
});
export type StoredRun = z.output<typeof run>;

const hasFieldsOfStage = ({ stage, ending, stop, cancelledAt }: StoredRun): boolean =>
  stage === 'over' ? ending !== undefined : stage !== 'stopping' || stop !== undefined || cancelledAt !== undefined;

/** How the next run gets its host. It exists only between the checks and that run's start. */
const plan = z.object({
  revision: z.string(),
  /** The digest of its PlanInputs. */
  terms: z.string(),
  /** The cause of its goal, which the run that has stopped for it no longer shows. */
  cause: z.string().optional(),
  path: z.enum(['in-place', 'handover', 'stop-first']),
  host,
  /** Whether the new host would fit if the old run were stopped first. */
  fitsInstead: z.boolean(),
  /** A JobManager of its own, in which main() has yet to be tried. */
  preflightHost: host.optional(),
  /** The host on which the jar has yet to be loaded, and main() tried, before the old run stops. */
  loadOn: z.string().optional(),
  /** That host only gets the jar: main() has been tried elsewhere, or must not be tried there. */
  uploadOnly: z.boolean().optional(),
  /** The old run's checkpoints, if the try of main() has to show that their state fits. */
  stateIn: z.string().optional(),
  /** The id of a job that has yet to warm the new TaskManagers up. */
  warmUp: id.optional(),
  checkpointDir: z.string(),
  entropyDir: z.string().optional(),
  /** Absent: in the job's folder on HDFS. */
  savepointDir: z.string().optional(),
  /** The run takes its checkpoint over, if it starts from one of the job's own. */
  claims: z.boolean().optional(),
  changelog: run.shape.changelog,
  references: run.shape.references,
  /** The new host's cluster cannot read the old run's checkpoints, so only a savepoint can take the state there. */
  copiesState: z.boolean().optional(),
  /** How far the state `of` has got on its way to that cluster. `result` is what the run starts from. */
  copy: z.object({ of: z.string(), bytes: z.number(), total: z.number(), result: snapshot.optional() }).optional(),
  /** The host's time to get ready counts from here: when it was chosen for reuse, or when `copy` was last noted. */
  hostAwaitedSince: z.number().optional(),
  /** The old run's checkpoints may hold records in flight, which another program must not get. */
  needsSavepoint: z.literal(true).optional(),
  /** Whether a snapshot of the old run's own form will do for the new. */
  sameRuntime: z.boolean(),
});
export type StoredPlan = z.output<typeof plan>;

const pastRun = run
  .pick({
    id: true,
    app: true,
    revision: true,
    since: true,
    claims: true,
    pickedUp: true,
    occasion: true,
    generation: true,
  })
  .extend({
    outcome,
    endedAt: z.number(),
    cause: problem.optional(),
    /** The run's folders, until they are pruned. */
    checkpointsIn: z.string().optional(),
    stopsIn: z.string().optional(),
  });
export type PastRun = z.output<typeof pastRun>;

export const storedLedger = storedHosting.extend({
  revisions: z.record(z.string(), revision),
  /** The current or last run. There are never two. */
  run: run.refine(hasFieldsOfStage).optional(),
  /** Newest first. */
  past: z.array(pastRun),
  /** The state that the last run, or a deleted namesake, left. Absent until that has been looked for. */
  resume: restorePoint.optional(),
  /** The initialSavepointPath that has been used. */
  initial: z.string().optional(),
  /** The highest savepointRedeployNonce that a deleted namesake has used. */
  inheritedNonce: z.number().optional(),
  /** The state that later runs have started without, each with the id of the run that left it. Newest first. */
  dropped: z.array(z.object({ snapshot, job: z.string().optional(), keptUntil: z.number() })).optional(),
  /** The names of the SQL migrations that have run. */
  migrated: z.array(z.string()).optional(),
  plan: plan.optional(),
  /** The revision to roll back to. */
  stable: z.string().optional(),
  /** While the stable revision is on probation: the one before it, and how often it has failed. */
  probation: z.object({ previous: z.string(), since: z.number(), strikes: z.number() }).optional(),
  /** How many failures so far would have counted in a probation. A FlinkBlueGreenJob judges its side by these. */
  strikes: z.number().optional(),
  /** The last rollback since the spec was edited. After a `failure`, the job has returned to `from`. */
  rollback: z
    .object({
      from: z.string(),
      to: z.string(),
      at: z.number(),
      failure: problem.optional(),
    })
    .optional(),
  /** A rejected revision whose failure the revision that ran next has had too. */
  cleared: z.string().optional(),
  /** How often a cleared revision has been deployed again since the spec was edited. */
  secondChances: z.number().optional(),
  /** The revision that had been rolled back when the spec was edited. The edit keeps its bytes, like those that run. */
  rolledBackFrom: z.string().optional(),
  /** Newest first. The history has the older ones. */
  incidents: z.array(incident).optional(),
  /** Revisions that will not be tried again until the spec changes. */
  rejected: z.record(z.string(), problem),
  restarts: z.array(z.number()),
  retry: z.object({ at: z.number(), cause: problem }).optional(),
  /** Digests of the spec that `rejected`, `restarts` and `retry` are about: of all of it, and of what bears on a run. */
  basis: z.object({ spec: z.string(), run: z.string() }).optional(),
  /** How often the standby has been launched again, to get it onto another node. */
  standbyRelaunches: z.number().optional(),
  /** Set while the job is down and waits for room in its queue, so that standbys there give way. */
  lacksRoom: z.literal(true).optional(),
  activeSince: z.number().optional(),
  lastSavepoint: z.object({ path: z.string(), at: z.number() }).optional(),
  autoscaled: autoscaled.optional(),
  sizing: sizing.optional(),
  findings: z.array(finding).optional(),
  /** The last edit of the parallelism that was carried out in place. */
  rescaled: z.object({ at: z.number(), message: z.string() }).optional(),
  /** The application of an adoption that has been carried out. */
  adopted: z.string().optional(),
  /** The folder with our claim on the adopted job, until a later run has taken its place. */
  claim: z.string().optional(),
  /** Folders of state that none of the runs wrote, until they are pruned: a copy from another cluster, or a namesake's. */
  otherState: z.array(z.string()).optional(),
  /** Older runs' files have yet to be pruned. */
  untidy: z.boolean().optional(),
});
export type StoredLedger = z.output<typeof storedLedger>;
