import { z } from 'zod';
import { autoscalerSpec, autoscalerStatus } from './autoscaler.ts';
import {
  applicationId,
  duration,
  exactlyOneOf,
  formatType,
  jobId,
  nonce,
  objectName,
  type Rule,
  rules,
  sha256,
  text,
  uri,
} from './fields.ts';
import { hostSpec } from './host-spec.ts';
import { ageColumn, column, type Kind, messageColumn, phaseColumn, readyColumns, wide } from './kind.ts';
import { pythonSpec, sqlSpec } from './programs.ts';
import type { Namespaced } from './resource.ts';
import { findingStatus, sizingSpec, sizingStatus } from './sizing.ts';
import { hostStatus, jobSummary, time } from './status.ts';

const job = z.object({
  jarURI: uri
    .optional()
    .describe("The program: a jar on HDFS, or under one of the tenant's objectStores or artifactSources."),
  python: pythonSpec.optional().describe('A PyFlink program, in place of a jar.'),
  sql: sqlSpec.optional().describe('A SQL script, in place of a jar.'),
  jarSha256: sha256.optional().describe('Refuses a jar with any other SHA-256.'),
  entryClass: text(1024)
    .optional()
    .describe("The class with main(). Default: the manifest's program-class, then its Main-Class."),
  args: z.array(z.string()).max(10_000).optional().describe('Arguments, which reach main() unchanged.'),
  parallelism: z
    .int()
    .min(0)
    .max(32_768)
    .optional()
    .describe(
      'The parallelism, which `kubectl scale` sets; 0 suspends the job. Default: the option parallelism.default.',
    ),
  state: z
    .enum(['running', 'suspended'])
    .default('running')
    .describe('A suspended job keeps its state and uses nothing on YARN.'),
  upgradeMode: z
    .enum(['savepoint', 'last-state', 'stateless'])
    .default('savepoint')
    .describe('What the next run starts from: a savepoint taken as this one stops, a fresh checkpoint, or nothing.'),
  initialSavepointPath: uri
    .optional()
    .describe('A snapshot for the first run to start from. Used again only when savepointRedeployNonce is raised.'),
  savepointRedeployNonce: nonce
    .optional()
    .describe(
      'Raise it to start from initialSavepointPath, or empty. The old state is kept for 7 days. Never rolled back.',
    ),
  previousState: z
    .enum(['resume', 'ignore'])
    .default('resume')
    .describe('Whether to start from the state that a deleted FlinkJob of this name left behind.'),
  allowNonRestoredState: z
    .boolean()
    .default(false)
    .describe(
      'Drops state that belongs to no operator of the new program. It does not cover a source whose table is still in the job.',
    ),
  dropState: z
    .array(
      z
        .string()
        .max(256)
        .regex(/[0-9a-fA-F]{6} *$/),
    )
    .max(200)
    .optional()
    .describe('The operators whose state may be dropped, as a refusal names them, such as "GroupAggregate 3f2a9c".'),
  claimState: z
    .boolean()
    .default(false)
    .describe(
      "A run that starts from one of the job's checkpoints takes its files over, and does not upload them again.",
    ),
  multiPart: z
    .boolean()
    .default(false)
    .describe('For a bounded, stateless main() that runs several jobs or calls collect(). Needs application mode.'),
});

const ONE_PROGRAM: Rule[] = [
  exactlyOneOf('jarURI', 'python', 'sql'),
  {
    rule: 'has(self.jarURI) || !(has(self.jarSha256) || has(self.entryClass))',
    message: 'jarSha256 and entryClass can only be set with jarURI',
  },
  { rule: '!(has(self.sql) && has(self.args))', message: 'a SQL script takes no args: use sql.variablesFrom' },
];

const upgrade = z.object({
  strategy: z
    .enum(['auto', 'new-cluster', 'stop-first'])
    .default('auto')
    .describe(
      'auto takes the shortest pause; new-cluster never reuses a cluster; stop-first never has two with TaskManagers at once.',
    ),
  preflight: z
    .boolean()
    .default(true)
    .describe('Runs the new main() once, without starting its job, before the old run is stopped.'),
  preflightOn: z
    .enum(['auto', 'live'])
    .default('auto')
    .describe(
      'auto tries main() in a JobManager of its own, where there is room; live deploys sooner, but a main() that ends its JVM ends the old run.',
    ),
  rollback: z.boolean().default(true).describe('Goes back to the last stable version if the new one fails.'),
  stableTimeout: duration
    .default('5m')
    .describe(
      'How long a new version has to complete its first checkpoint, and how long Ready waits for its first record.',
    ),
  probation: duration
    .default('10m')
    .describe('How long after its first checkpoint a new version is still rolled back if it fails; 0s for never.'),
});

const restartPolicy = z.object({
  maxRestarts: z
    .int()
    .min(0)
    .max(1000)
    .default(5)
    .describe('Restarts allowed within the window. Lost nodes and pre-emption do not count.'),
  window: duration.default('30m').describe('How long a restart counts.'),
});

const savepoints = z.object({
  formatType: formatType
    .default('native')
    .describe('native is quicker; canonical can move between state backends and Flink versions.'),
  schedule: text(256).optional().describe('A cron expression, in UTC, for periodic savepoints.'),
  keep: z
    .int()
    .min(1)
    .max(10_000)
    .default(10)
    .describe('How many scheduled savepoints to keep, and how many of earlier stops.'),
});

const session = z
  .object({
    name: objectName.optional().describe('A FlinkSession in this namespace.'),
    applicationId: applicationId.optional().describe('A Flink session on YARN that was started elsewhere.'),
  })
  .meta(rules(exactlyOneOf('name', 'applicationId')));

/** Without `dyn`, CEL cannot see a field that has no type, as flinkVersion has none. */
const belongsToSession = (field: string): Rule => ({
  rule: `!(has(self.session) && has(dyn(self).${field}))`,
  message: `${field} cannot be set for a job in a session: it goes on the FlinkSession`,
});

export const flinkJobSpec = hostSpec
  .extend({
    mode: z
      .enum(['per-job', 'application', 'session'])
      .optional()
      .describe(
        'How the job runs. Default: session with `session`, application with `multiPart`, otherwise per-job, or application for a kerberised tenant without flinkRest.',
      ),
    session: session.optional().describe('The shared cluster to run in.'),
    job: job.meta(rules(...ONE_PROGRAM)).describe('The program and its state.'),
    upgrade: upgrade.prefault({}).describe('How a change of the spec is rolled out.'),
    restartPolicy: restartPolicy.prefault({}).describe('How often a failed job is started again.'),
    savepoints: savepoints.prefault({}).describe('The savepoints that the operator takes.'),
    deletionPolicy: z
      .enum(['savepoint', 'cancel', 'orphan'])
      .optional()
      .describe('What deletion does; orphan leaves the job running. Default: savepoint, or cancel without state.'),
    activeDeadlineSeconds: z.int32().min(1).optional().describe('Fails a job that has not ended after this long.'),
    ttlSecondsAfterFinished: z
      .int32()
      .min(0)
      .optional()
      .describe('Deletes this resource so long after the job has ended for good.'),
    adopt: z
      .object({
        applicationId: applicationId.describe('The YARN application that runs it.'),
        jobId: jobId.optional().describe('The job, if the application runs several.'),
      })
      .optional()
      .describe('Takes over a running job. Used once, so it may stay in the manifest.'),
    autoscaler: autoscalerSpec.optional().describe('Sizes each vertex of a streaming job by its load. Default: off.'),
    sizing: sizingSpec.optional().describe('Measures a streaming job, advises on its memory, and can resize it.'),
  })
  .meta(
    rules(
      {
        rule: "!has(self.mode) || self.mode != 'session' || has(self.session)",
        message: 'mode session needs session.name or session.applicationId',
      },
      {
        rule: "!has(self.mode) || self.mode == 'session' || !has(self.session)",
        message: 'session can only be set in mode session: remove one of the two',
      },
      {
        rule: "!self.job.multiPart || (!has(self.session) && (!has(self.mode) || self.mode == 'application'))",
        message: 'job.multiPart needs mode: application, where main() runs in a JobManager of its own',
      },
      {
        rule: '!self.job.multiPart || !has(self.autoscaler)',
        message: 'the autoscaler is for streaming jobs, and job.multiPart for bounded ones: remove one of the two',
      },
      {
        rule: "!has(self.session) || !has(self.sizing) || !has(self.sizing.mode) || self.sizing.mode != 'apply'",
        message: 'sizing.mode apply cannot be set for a job in a session, whose memory is that of the FlinkSession',
      },
      ...['jobManager', 'taskManager', 'yarn', 'logConfiguration', 'flinkVersion', 'recovery'].map(belongsToSession),
      { ...belongsToSession('files'), rule: '!(has(self.session) && has(self.files)) || has(self.job.python)' },
    ),
  );
export type FlinkJobSpec = z.output<typeof flinkJobSpec>;

const outcome = {
  netRuntimeMs: z.int().optional().describe('How long it ran, in milliseconds.'),
  accumulators: z.record(z.string(), z.string()).optional().describe('The final values of its accumulators.'),
};

const health = z.enum(['starting', 'working', 'stuck', 'restarting', 'crashLooping', 'unknown']);
export type Health = z.output<typeof health>;

export const flinkJobStatus = hostStatus.extend({
  job: jobSummary
    .extend({
      restoredFrom: z.string().optional().describe('The snapshot that this run started from.'),
      operators: z
        .array(z.string())
        .optional()
        .describe(
          "For a run that has taken over another revision's state: what has become of each stateful operator's.",
        ),
      health: health
        .optional()
        .describe('How the run is doing, whatever has become of the last edit. Absent once it has ended.'),
    })
    .optional()
    .describe('The current or last run.'),
  revision: z
    .object({
      generation: z.int().optional().describe('The newest generation of the spec that asked for it.'),
      jarURI: z.string().optional().describe('Where its jar came from.'),
      jarSha256: z.string().optional().describe('The SHA-256 of that jar.'),
      distribution: z.string().optional().describe("The YarnCluster's name for its Flink; absent in a session."),
      flinkVersion: z.string().optional().describe('The version that its JobManager reports.'),
    })
    .optional()
    .describe('What runs now. After a rollback, that is not what the spec asks for.'),
  lastIncident: z
    .object({
      time: time.describe('When it last happened.'),
      reason: z.string().describe('The cause, as one CamelCase word.'),
      message: z.string().describe('The cause, for a person.'),
    })
    .optional()
    .describe('The last failure, restart or rollback. `flink-yarn history` has the earlier ones.'),
  result: z
    .object({
      ...outcome,
      jobs: z.array(jobSummary.extend(outcome)).optional().describe('Each job of a multi-part program.'),
    })
    .optional()
    .describe('What the job produced, once it has ended.'),
  lastSavepoint: z
    .object({
      path: z.string().describe('Where it is.'),
      time: time.optional().describe('When it was taken.'),
    })
    .optional()
    .describe('The newest savepoint of a stop or of a FlinkSavepoint.'),
  parallelism: z.int32().optional().describe('The parallelism that it runs with, for the scale subresource.'),
  selector: z.string().optional().describe('A label selector that matches no pod. HPA and KEDA require one.'),
  autoscaler: autoscalerStatus.optional().describe('What the autoscaler has decided.'),
  sizing: sizingStatus.optional().describe('The memory that its own cluster has, has used, and should have.'),
  findings: z.array(findingStatus).optional().describe('Why it is slow, or will be. A healthy job has none.'),
});
export type FlinkJobStatus = z.output<typeof flinkJobStatus>;

export type FlinkJob = Namespaced<FlinkJobSpec, FlinkJobStatus>;

export const flinkJobKind: Kind = {
  kind: 'FlinkJob',
  plural: 'flinkjobs',
  shortNames: ['fj'],
  scope: 'Namespaced',
  description: 'An Apache Flink job that runs on Hadoop YARN.',
  spec: flinkJobSpec,
  status: flinkJobStatus,
  scale: {
    specReplicasPath: '.spec.job.parallelism',
    statusReplicasPath: '.status.parallelism',
    labelSelectorPath: '.status.selector',
  },
  columns: [
    phaseColumn,
    ...readyColumns,
    column('Application', '.status.application.id'),
    ageColumn,
    wide(column('Job', '.status.job.id')),
    wide(column('URL', '.status.application.trackingUrl')),
    messageColumn,
  ],
};

export const asksForSuspension = ({ job }: FlinkJobSpec): boolean => job.state === 'suspended' || job.parallelism === 0;
