/** The metrics of resources. It follows what the controllers write, so that their rules need not count. */
import type { FlinkJob } from '../api/flink-job.ts';
import type { FlinkRollout } from '../api/flink-rollout.ts';
import type { Resource } from '../api/resource.ts';
import { type Condition, phase } from '../api/status.ts';
import type { Context } from '../controllers/context.ts';
import type { Hosted } from '../controllers/hosts/world.ts';
import type { Flow } from '../flink/flink.ts';
import { conditionOf } from '../kube/conditions.ts';
import { ledgerOf, readableLedgerOf } from '../ledger/job/codec.ts';
import { isStopping, type Run } from '../ledger/job/model.ts';
import { readableLedgerOf as rolloutLedgerOf } from '../ledger/rollout.ts';
import { MiB } from '../runtime/bytes.ts';
import { SECOND } from '../runtime/clock.ts';
import { metrics, secondsSince } from '../runtime/metrics.ts';
import { wasteOf } from '../runtime/waste.ts';

type Reporting = Resource<unknown, { conditions?: Condition[] }>;

type Watched = Pick<Context, 'clock' | 'jobs' | 'blueGreenJobs' | 'sessions' | 'clusters' | 'rollouts'>;

/** What has to be remembered of a job between its changes. */
interface Tally {
  restarts: number;
  flinkRestarts: number;
  flow?: Flow & { run: string };
  /** The stop that no run has followed yet. */
  stop?: { run: string; at: number };
  checkpoint?: { run: string; at: number };
}

const SAMPLED = (
  [
    'jobs',
    'state',
    'outdated',
    'memory',
    'vcores',
    'rollout',
    'restarts',
    'flinkRestarts',
    'stuck',
    'crashLooping',
    'checkpointAge',
    'recordsIn',
    'recordsOut',
    'backlog',
    'advice',
    'sizing',
    'findings',
  ] as const
).map((name) => metrics[name]);

function stateOf(resource: Reporting): string {
  if (conditionOf(resource, 'Stalled')) return 'stalled';
  const ready = conditionOf(resource, 'Ready')?.status ?? 'False';
  return { True: 'ready', False: 'progressing', Unknown: 'unknown' }[ready];
}

const runOf = (job: FlinkJob | undefined): Run | undefined => readableLedgerOf(job)?.run;

function isRestart(job: FlinkJob, run: Run, before: Run | undefined): boolean {
  if (!before || run.since === before.since) return false;
  const outcome = ledgerOf(job).past[0]?.outcome;
  return outcome !== undefined && outcome !== 'stopped' && outcome !== 'succeeded';
}

/** What an earlier operator has counted is not counted again. */
function newFailures(run: Run, before: Run | undefined): number {
  const counted = before?.id === run.id ? (before.failures?.count ?? 0) : 0;
  return before ? Math.max((run.failures?.count ?? 0) - counted, 0) : 0;
}

function sampleFlow(job: { namespace: string; name: string }, { recordsIn, recordsOut, backlog }: Flow): void {
  // A job can say anything, and a counter takes no figure below zero.
  metrics.recordsIn.inc(job, Math.max(recordsIn, 0));
  if (recordsOut !== undefined) metrics.recordsOut.inc(job, Math.max(recordsOut, 0));
  if (backlog !== undefined) metrics.backlog.set(job, backlog);
}

function sampleHost(resource: Hosted): void {
  const { kind, metadata, spec, status } = resource;
  const { namespace, name } = metadata;
  if (conditionOf(resource, 'Outdated')) metrics.outdated.set({ kind, namespace, name }, 1);
  if (!status?.usage) return;
  const holder = { cluster: spec.cluster, namespace, queue: status.application?.queue ?? '' };
  metrics.memory.inc(holder, status.usage.memoryMB * MiB);
  metrics.vcores.inc(holder, status.usage.vcores);
}

function sampleSizing({ metadata: { namespace, name }, status }: FlinkJob): void {
  for (const [figure, mb] of Object.entries<number | undefined>({ ...wasteOf(status) }))
    if (mb !== undefined) metrics.sizing.set({ namespace, name, figure }, mb * MiB);
  for (const { reason } of status?.findings ?? []) metrics.findings.inc({ namespace, name, reason });
}

function sampleRollout(rollout: FlinkRollout): void {
  const { done = 0, failures: failed = 0, turns = [] } = rolloutLedgerOf(rollout) ?? {};
  const waiting = Math.max((rollout.status?.total ?? 0) - done - failed - turns.length, 0);
  for (const [state, count] of Object.entries({ done, failed, moving: turns.length, waiting }))
    metrics.rollout.set({ name: rollout.metadata.name, state }, count);
}

export class FleetMeter {
  readonly #context: Watched;
  /** By UID. */
  readonly #tallies = new Map<string, Tally>();
  /** Those that overlap share one sample. */
  #scrapes = 0;

  constructor(context: Watched) {
    this.#context = context;
    for (const job of context.jobs.list()) this.#follow(job, undefined);
    context.jobs.onChange((now, before) => {
      const isSame = now?.metadata.uid === before?.metadata.uid;
      if (before && !isSame) this.#tallies.delete(before.metadata.uid);
      if (now) this.#follow(now, isSame ? runOf(before) : undefined);
    });
  }

  /** Flink has said when a run last completed a checkpoint. */
  checkpointed(uid: string, run: string, at: number): void {
    const tally = this.#tallies.get(uid);
    if (tally) tally.checkpoint = { run, at };
  }

  measured(uid: string, run: string, flow: Flow): void {
    const tally = this.#tallies.get(uid);
    if (tally) tally.flow = { run, ...flow };
  }

  /** The metrics are filled only for a scrape. So nothing remains of a deleted resource, and they hold no memory meanwhile. */
  async during<T>(scrape: () => Promise<T>): Promise<T> {
    if (this.#scrapes++ === 0) this.#sample();
    try {
      return await scrape();
    } finally {
      if (--this.#scrapes === 0) for (const metric of SAMPLED) metric.reset();
    }
  }

  #sample(): void {
    const { jobs, blueGreenJobs, sessions, clusters, rollouts } = this.#context;
    for (const resource of [clusters, rollouts, sessions, blueGreenJobs, jobs].flatMap(
      (store): (Resource & Reporting)[] => store.list(),
    )) {
      const { namespace = '', name } = resource.metadata;
      metrics.state.set({ kind: resource.kind, namespace, name, state: stateOf(resource) }, 1);
    }
    for (const namespace of new Set(jobs.list().map(({ metadata }) => metadata.namespace))) {
      for (const each of phase.options) metrics.jobs.set({ namespace, phase: each }, 0);
    }
    for (const job of jobs.list()) this.#sampleJob(job);
    for (const resource of [...sessions.list(), ...jobs.list()]) sampleHost(resource);
    for (const rollout of rollouts.list()) sampleRollout(rollout);
  }

  #sampleJob(job: FlinkJob): void {
    const { namespace, name } = job.metadata;
    const { restarts, flinkRestarts } = this.#tallyOf(job);
    metrics.jobs.inc({ namespace, phase: job.status?.phase ?? 'Pending' });
    metrics.restarts.inc({ namespace, name }, restarts);
    metrics.flinkRestarts.inc({ namespace, name }, flinkRestarts);
    const advised = job.status?.autoscaler?.vertices?.map(({ parallelism }) => parallelism) ?? [];
    if (advised.length > 0) metrics.advice.set({ namespace, name }, Math.max(...advised));
    if (job.status?.job?.health === 'stuck') metrics.stuck.set({ namespace, name }, 1);
    if (job.status?.job?.health === 'crashLooping') metrics.crashLooping.set({ namespace, name }, 1);
    sampleSizing(job);
    this.#sampleRun(job);
  }

  #sampleRun(job: FlinkJob): void {
    const { namespace, name } = job.metadata;
    const { checkpoint, flow } = this.#tallyOf(job);
    const run = runOf(job);
    if (run?.stage !== 'live' || run.batch) return;
    if (flow?.run === run.id) sampleFlow({ namespace, name }, flow);
    if (run.checkpoints === 'off') return;
    // A run that never manages a checkpoint must age too.
    const start = run.checkpoints && !run.checkpointed ? run.processingSince : undefined;
    const at = checkpoint?.run === run.id ? checkpoint.at : start;
    if (at !== undefined) metrics.checkpointAge.set({ namespace, name }, secondsSince(this.#context.clock, at));
  }

  #tallyOf({ metadata: { uid } }: FlinkJob): Tally {
    const tally = this.#tallies.get(uid) ?? { restarts: 0, flinkRestarts: 0 };
    this.#tallies.set(uid, tally);
    return tally;
  }

  #follow(job: FlinkJob, before: Run | undefined): void {
    const tally = this.#tallyOf(job);
    const run = runOf(job);
    if (!run) return;
    if (isRestart(job, run, before)) tally.restarts += 1;
    tally.flinkRestarts += newFailures(run, before);
    const { stop } = tally;
    const stoppedAt = isStopping(run) && !run.verdict ? (run.cancelledAt ?? run.stop?.at) : undefined;
    if (conditionOf(job, 'Ready')?.reason === 'Suspended') tally.stop = undefined;
    else if (stoppedAt !== undefined) tally.stop ??= { run: run.id, at: stoppedAt };
    else if (stop && run.stage === 'live' && run.processingSince !== undefined) {
      if (run.id !== stop.run) metrics.upgradePause.observe((run.processingSince - stop.at) / SECOND);
      tally.stop = undefined;
    }
  }
}
