/** The JSON of Flink's REST API, which its job archives hold too. A tenant's code can forge it, so none is trusted. */
import { z } from 'zod';
import { shorten } from '../runtime/shorten.ts';
import { rootCause } from './errors.ts';
import {
  type Checkpoints,
  type CheckpointFigures,
  type CheckpointSettings,
  isTerminal,
  type JobFailure,
  type JobResult,
  type JobSummary,
  type Savepoint,
  type Settings,
} from './flink.ts';
import { withCurrentNames } from './names.ts';

/** These end up in a resource's status, which etcd limits. */
const MOST_ACCUMULATORS = 100;
const label = z.string().transform((text) => shorten(text, 256));
const path = z.string().max(4096);

const count = z.number().int().nonnegative();
const hexId = z.string().regex(/^[0-9a-f]{32}$/);
const jarId = z.string().regex(/^[^/]{1,300}\.jar$/i);

export const anything = z.unknown().transform(() => true);

export const errors = z.object({ errors: z.array(z.string()) }).transform((reply) => reply.errors.join('\n'));

export const configuration = z
  .array(z.object({ key: z.string(), value: z.string() }))
  .transform(
    (entries): Settings => withCurrentNames(Object.fromEntries(entries.map(({ key, value }) => [key, value]))),
  );

export const version = z.object({ 'flink-version': z.string().max(100) }).transform((reply) => reply['flink-version']);

export const overview = z
  .object({ taskmanagers: count, 'slots-total': count, 'slots-available': count })
  .transform((reply) => ({
    taskManagers: reply.taskmanagers,
    slots: reply['slots-total'],
    freeSlots: reply['slots-available'],
  }));

const state = z.enum([
  'INITIALIZING',
  'CREATED',
  'RUNNING',
  'FAILING',
  'FAILED',
  'CANCELLING',
  'CANCELED',
  'FINISHED',
  'RESTARTING',
  'SUSPENDED',
  'RECONCILING',
]);

const tasks = z
  .object({
    total: count,
    created: count,
    scheduled: count,
    deploying: count,
    initializing: count,
    running: count,
    finished: count,
  })
  .transform(({ total, created, scheduled, deploying, initializing, running, finished }) => ({
    total,
    waiting: created + scheduled,
    restoring: deploying + initializing,
    running,
    finished,
  }));

const time = z.number().optional();

/** The duration of a job that has not ended runs up to the moment of the answer. */
const job = z
  .object({ jid: hexId, name: label, state, tasks, 'last-modification': time, 'start-time': time, duration: time })
  .transform(({ jid: id, name, state, tasks, duration, ...times }): JobSummary => {
    const summary = { id, name, state, tasks, changedAt: times['last-modification'] };
    const startedAt = times['start-time'];
    if (isTerminal(summary) || startedAt === undefined || duration === undefined) return summary;
    return { ...summary, reportedAt: startedAt + duration };
  });

export const jobs = z.object({ jobs: z.array(job) }).transform((reply) => reply.jobs);

export const details = z.object({
  state,
  duration: z.number(),
  now: time,
  timestamps: z.object({ RUNNING: time, RESTARTING: time, FAILED: time }).optional(),
});
export type Details = z.output<typeof details>;

const vertexStart = z.object({ 'start-time': z.number(), tasks: z.record(z.string(), z.number()) });

/** `tasksSince` is when the last vertex was deployed. It is absent while a task has yet to run. */
export const deployment = details.extend({ vertices: z.array(vertexStart) }).transform(({ vertices, ...job }) => {
  const isStarting = vertices.some(({ tasks }) =>
    ['CREATED', 'SCHEDULED', 'DEPLOYING', 'INITIALIZING'].some((stage) => tasks[stage]),
  );
  const tasksSince = vertices.reduce((latest, vertex) => Math.max(latest, vertex['start-time']), 0);
  return { ...job, tasksSince: isStarting ? undefined : tasksSince };
});

/** A job that initialises has an empty plan. */
export const jobType = z
  .object({ plan: z.object({ type: z.string().nullish() }).nullish() })
  .transform(({ plan }) => ({ type: plan?.type }));

export const accumulators = z
  .object({ 'user-task-accumulators': z.array(z.object({ name: label, value: z.string().nullable() })) })
  .transform((reply): JobResult['accumulators'] =>
    Object.fromEntries(
      reply['user-task-accumulators']
        .toSorted((a, b) => (a.name < b.name ? -1 : 1))
        .slice(0, MOST_ACCUMULATORS)
        .map(({ name, value }) => [name, shorten(String(value), 1024)]),
    ),
  );

const failure = z
  .object({ timestamp: z.number(), stacktrace: z.string(), taskManagerId: z.string().nullish() })
  .transform(
    ({ timestamp: at, stacktrace: trace, taskManagerId }): JobFailure => ({
      at,
      trace,
      ...(taskManagerId && { taskManager: taskManagerId }),
    }),
  );

export const failures = z
  .object({
    exceptionHistory: z.object({ entries: z.array(failure) }),
  })
  .transform(({ exceptionHistory }) => exceptionHistory.entries);

export const applications = z
  .object({ applications: z.array(z.object({ id: z.string().regex(/^[0-9a-f]{32}$/), status: z.string() })) })
  .transform((reply) => reply.applications);

/** A job that has not failed may still have a history of failures that it recovered from. */
export function resultOf(
  ended: Details,
  accumulated: JobResult['accumulators'],
  history: z.output<typeof failures>,
): JobResult {
  const result = { netRuntimeMs: Math.max(ended.duration, 0), accumulators: accumulated };
  return ended.state === 'FAILED' ? { ...result, failure: history[0]?.trace ?? 'Flink recorded no cause.' } : result;
}

const completed = z.object({
  id: count,
  is_savepoint: z.boolean(),
  checkpoint_type: z.string().optional(),
  discarded: z.boolean(),
  external_path: path.nullish(),
  latest_ack_timestamp: z.number(),
});

const attempt = z.object({
  id: count,
  status: z.string(),
  is_savepoint: z.boolean(),
  failure_message: z.string().nullish(),
  num_subtasks: count.default(0),
  num_acknowledged_subtasks: count.default(0),
  checkpointed_size: z.number().default(0),
});

function savepointingOf(history: z.output<typeof attempt>[]): Pick<Checkpoints, 'savepointing'> {
  const taken = history.find(({ status, is_savepoint }) => is_savepoint && status === 'IN_PROGRESS');
  if (!taken) return {};
  const { num_subtasks: subtasks, num_acknowledged_subtasks: done, checkpointed_size: bytes } = taken;
  return { savepointing: { subtasks, done, bytes } };
}

function acknowledgedOf(history: z.output<typeof attempt>[]): Pick<Checkpoints, 'acknowledged'> {
  const underWay = history.filter(({ status }) => status === 'IN_PROGRESS');
  const acknowledged = underWay.reduce((sum, each) => sum + each.num_acknowledged_subtasks, 0);
  return acknowledged > 0 ? { acknowledged } : {};
}

/** A checkpoint that is kept in memory has a remark in angle brackets for a path. */
const isOnFileSystem = (external: string | null | undefined): external is string => /^[^<]/.test(external ?? '');

function latestOf(checkpoint: z.output<typeof completed> | null | undefined): Pick<Checkpoints, 'latest'> {
  if (!checkpoint || checkpoint.discarded || checkpoint.is_savepoint) return {};
  const { id, external_path, latest_ack_timestamp: at } = checkpoint;
  return { latest: isOnFileSystem(external_path) ? { id, path: external_path, at } : { id, at } };
}

const restored = z.object({ external_path: path.nullish() }).transform(({ external_path }) => external_path);

export const checkpoints = z
  .object({
    counts: z.object({ in_progress: count, failed: count.default(0) }),
    latest: z.object({ completed: completed.nullish(), savepoint: completed.nullish(), restored: restored.nullish() }),
    history: z.array(attempt),
  })
  .transform(({ counts, latest, history }): Checkpoints & { failedEver: number } => {
    const failed = history
      .filter(
        ({ id, status, is_savepoint }) => status === 'FAILED' && !is_savepoint && id > (latest.completed?.id ?? 0),
      )
      .toSorted((a, b) => b.id - a.id);
    const cause = rootCause(failed[0]?.failure_message ?? 'Flink recorded no cause.');
    return {
      inProgress: counts.in_progress,
      failedEver: counts.failed,
      ...acknowledgedOf(history),
      ...(failed.length > 0 && { failing: { count: failed.length, cause } }),
      ...latestOf(latest.completed),
      ...(isOnFileSystem(latest.restored) && { restoredFrom: latest.restored }),
      ...savepointingOf(history),
      ...(latest.savepoint?.checkpoint_type === 'SYNC_SAVEPOINT' && {
        stoppedWith: latest.savepoint.external_path ?? undefined,
        stoppedAt: latest.savepoint.latest_ack_timestamp,
      }),
    };
  });

const figures = attempt.extend({
  latest_ack_timestamp: z.number(),
  state_size: z.number(),
  end_to_end_duration: z.number(),
});

export const recentCheckpoints = z.object({ history: z.array(figures) }).transform(({ history }): CheckpointFigures[] =>
  history
    .filter(({ status, is_savepoint }) => status === 'COMPLETED' && !is_savepoint)
    .map(
      ({
        id,
        latest_ack_timestamp: at,
        state_size: bytes,
        checkpointed_size: uploaded,
        end_to_end_duration: millis,
      }) => ({
        id,
        at,
        bytes,
        uploaded,
        millis,
      }),
    )
    .sort((a, b) => a.id - b.id),
);

/** The time between two checkpoints, if they take none themselves. */
export const checkpointPace = z
  .object({ interval: z.number(), min_pause: z.number().default(0) })
  .transform(({ interval, min_pause: pause }) => Math.max(interval, pause));

export const checkpointSettings = z
  .object({
    interval: z.number(),
    state_backend: z.string().nullish(),
    unaligned_checkpoints: z.boolean().optional(),
    tolerable_failed_checkpoints: z.number().optional(),
    externalization: z.object({ enabled: z.boolean(), delete_on_cancellation: z.boolean() }),
  })
  .transform(
    ({
      interval,
      externalization,
      state_backend: backend,
      unaligned_checkpoints: unaligned,
      tolerable_failed_checkpoints: tolerates,
    }): CheckpointSettings => ({
      // "Never" is the largest long.
      ...(interval > 0 && Number.isSafeInteger(interval) && { intervalMs: interval }),
      retained: externalization.enabled && !externalization.delete_on_cancellation,
      ...(unaligned && { unaligned }),
      ...(backend && { backend }),
      ...(tolerates !== undefined && { tolerates }),
    }),
  );

export const trigger = z.object({ 'request-id': hexId }).transform((reply) => reply['request-id']);

export const progress = z
  .object({ status: z.object({ id: z.enum(['IN_PROGRESS', 'COMPLETED']) }) })
  .transform(({ status }) => status.id);

const failureCause = z.object({ 'stack-trace': z.string() });

export const triggeredCheckpoint = z
  .object({ operation: z.object({ failureCause: failureCause.nullish() }).nullish() })
  .transform(({ operation }) => {
    const trace = operation?.failureCause?.['stack-trace'];
    return { failure: trace && rootCause(trace) };
  });

export const savepoint = z.union([
  z.object({ status: z.object({ id: z.literal('IN_PROGRESS') }) }).transform((): Savepoint => ({ is: 'pending' })),
  z
    .object({ operation: z.object({ location: path }) })
    .transform(({ operation }): Savepoint => ({ is: 'written', path: operation.location })),
  z
    .object({ operation: z.object({ 'failure-cause': failureCause }) })
    .transform(({ operation }): Savepoint => ({ is: 'failed', trace: operation['failure-cause']['stack-trace'] })),
]);

export const jars = z
  .object({ files: z.array(z.object({ id: jarId, name: z.string() })) })
  .transform(({ files }) => files);

/** The jar's id is the last part of its path on the JobManager. */
export const uploaded = z
  .object({ filename: z.string() })
  .transform(({ filename }) => filename.slice(filename.lastIndexOf('/') + 1))
  .pipe(jarId);

const plannedVertex = z.object({ id: z.string(), parallelism: z.number().int(), description: z.string().optional() });
export const plan = z
  .object({ plan: z.object({ nodes: z.array(plannedVertex) }) })
  .transform((reply) => reply.plan.nodes);

export const started = z.object({ jobid: hexId }).transform(() => 'started' as const);
