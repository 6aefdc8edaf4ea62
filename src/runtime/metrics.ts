/** Every metric of the operator; docs/metrics.md describes them. They are only written to: no decision reads one. */
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { type Clock, SECOND } from './clock.ts';

export const registry = new Registry();

const named = (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
  name: `flinkyarn_${name}`,
  help,
  registers: [registry],
});
const counter = <L extends string>(name: string, help: string, ...labels: L[]): Counter<L> =>
  new Counter({ ...named(name, help), labelNames: labels });
const gauge = <L extends string>(name: string, help: string, ...labels: L[]): Gauge<L> =>
  new Gauge({ ...named(name, help), labelNames: labels });
const histogram = <L extends string>(name: string, help: string, buckets: number[], ...labels: L[]): Histogram<L> =>
  new Histogram({ ...named(name, help), labelNames: labels, buckets });

const QUICK = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30];
const SLOW = [0.5, 1, 2, 5, 10, 30, 60, 120, 300, 900];

export const metrics = {
  leader: gauge('leader', 'Whether this replica runs the controllers.'),
  reconciles: counter('reconciles_total', 'Passes over a resource, by result.', 'kind', 'result'),
  reconcileTime: histogram('reconcile_duration_seconds', 'How long a pass takes.', QUICK, 'kind'),
  waiting: gauge('queue_waiting', 'Resources that wait for a pass.', 'kind'),
  active: gauge('queue_active', 'Passes under way.', 'kind'),
  calls: counter('calls_total', 'HTTP calls, by status code, or "none" without an answer.', 'service', 'code'),
  callTime: histogram('call_duration_seconds', 'How long a service takes to begin its answer.', QUICK, 'service'),
  watchUp: gauge('watch_up', 'Whether the latest list or watch worked.', 'resource', 'scope'),
  watchFailures: counter('watch_failures_total', 'Lists and watches that failed or fell silent.', 'resource', 'scope'),
  jobs: gauge('jobs', 'FlinkJobs in each phase.', 'namespace', 'phase'),
  state: gauge('resource_state', 'What the conditions of a resource say.', 'kind', 'namespace', 'name', 'state'),
  outdated: gauge(
    'resource_outdated',
    'Jobs and sessions that have the condition Outdated.',
    'kind',
    'namespace',
    'name',
  ),
  memory: gauge(
    'usage_memory_bytes',
    'The memory that jobs and sessions hold on YARN.',
    'cluster',
    'namespace',
    'queue',
  ),
  vcores: gauge('usage_vcores', 'The virtual cores that they hold.', 'cluster', 'namespace', 'queue'),
  rollout: gauge('rollout_members', "A rollout's jobs and sessions, by how far they are.", 'name', 'state'),
  restarts: counter('job_restarts_total', 'Runs started after one that failed or was lost.', 'namespace', 'name'),
  flinkRestarts: counter(
    'job_flink_restarts_total',
    'Restarts of a job inside Flink, after a failure.',
    'namespace',
    'name',
  ),
  recordsIn: counter('job_records_in_total', "The records that a job's sources have read.", 'namespace', 'name'),
  recordsOut: counter('job_records_out_total', "The records that have reached a job's sinks.", 'namespace', 'name'),
  backlog: gauge('job_source_backlog', "The records that wait for a job's sources.", 'namespace', 'name'),
  advice: gauge('job_advised_parallelism', "The autoscaler's size for the widest vertex.", 'namespace', 'name'),
  sizing: gauge('job_memory_bytes', "A job's memory, as held, used and advised.", 'namespace', 'name', 'figure'),
  findings: gauge('job_findings', "A job's findings.", 'namespace', 'name', 'reason'),
  upgradePause: histogram('upgrade_pause_seconds', "From the stop of a run until the next one's tasks run.", SLOW),
  crashLooping: gauge(
    'job_crash_looping',
    'Whether the job keeps failing with no checkpoint between.',
    'namespace',
    'name',
  ),
  stuck: gauge('job_stuck', '1 while a task of the job hangs.', 'namespace', 'name'),
  checkpointAge: gauge('job_checkpoint_age_seconds', "The age of a run's last checkpoint.", 'namespace', 'name'),
};

export const secondsSince = (clock: Clock, start: number): number => (clock.now() - start) / SECOND;

/** Counts and times one call to a service, whatever its outcome. */
export async function metered<T>(
  clock: Clock,
  service: string,
  call: Promise<T>,
  codeOf: (answer: T) => number | undefined,
): Promise<T> {
  const start = clock.now();
  let code: number | undefined;
  try {
    const answer = await call;
    code = codeOf(answer);
    return answer;
  } finally {
    metrics.calls.inc({ service, code: code ?? 'none' });
    metrics.callTime.observe({ service }, secondsSince(clock, start));
  }
}
