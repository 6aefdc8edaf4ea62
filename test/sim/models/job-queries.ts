import { MiB } from '../../../src/runtime/bytes.ts';
import { SECOND } from '../../../src/runtime/clock.ts';
import { activityOf } from './memory.ts';
import { Server } from './network.ts';

/** What a JobManager answers about its jobs. */
export class JobQueries extends Server {
  /** The jobs, by id. */
  known = new Map();
  #cachedAt = new Map();
  #commits = new Map();

  /** Who is told when this JobManager closes its connections. */
  hangUps = new Set();

  jobs(onHangUp) {
    if (onHangUp) this.hangUps.add(onHangUp);
    return [...this.known.values()].map(({ summary }) => summary);
  }

  time(id) {
    this.#cached(id);
    return this.known.has(id) ? this.world.clock.now() : undefined;
  }

  isBatch(id) {
    return this.known.get(id)?.isBatch;
  }

  /** Flink answers from a copy of the job that it keeps for three seconds. Gives the time of that copy. */
  #cached(id) {
    const now = this.world.clock.now();
    if (!(now < this.#cachedAt.get(id) + 3 * SECOND)) this.#cachedAt.set(id, now);
    return this.#cachedAt.get(id);
  }

  result(id) {
    const job = this.known.get(id);
    return job?.endedAt <= this.#cached(id) ? job.result : undefined;
  }

  failures(id) {
    this.#cached(id);
    return this.known.get(id)?.failures ?? [];
  }

  checkpoints(id) {
    const job = this.known.get(id);
    const savepointing = job?.stopping ? { subtasks: 2, done: 1, bytes: 3 * MiB } : undefined;
    if (!job) return undefined;
    const { inProgress, latest, restoredFrom, stoppedWith, stoppedAt, failing } = job;
    return { inProgress, latest, restoredFrom, stoppedWith, stoppedAt, savepointing, failing };
  }

  mayHang(id) {
    return this.blockedTask(id)?.isStarting === false;
  }

  blockedTask(id) {
    this.#cached(id);
    return this.known.get(id)?.blockedTask;
  }

  checkpointSettings(id) {
    const job = this.known.get(id);
    return job && { intervalMs: job.intervalMs, retained: job.retains, backend: job.backend, tolerates: job.tolerates };
  }

  vertices(id) {
    return this.known.get(id)?.vertices.describe();
  }

  requirements(id) {
    return this.known.get(id)?.vertices.requirements();
  }

  counters(id, vertex) {
    return this.known.get(id)?.vertices.counters(vertex.id);
  }

  flow(id) {
    this.#cached(id);
    return this.hasLostMetrics ? undefined : this.known.get(id)?.flow;
  }

  activity(id) {
    return activityOf(this.known.get(id));
  }

  /** Flink fetches metrics when asked, but at most every ten seconds, and answers with those that it had. */
  commits(id) {
    const [job, now] = [this.known.get(id), this.world.clock.now()];
    this.#cached(id);
    if (!job?.program.commits) return undefined;
    const known = this.#commits.get(id) ?? { checkpoint: 0, pending: 0, ages: [0] };
    const pending = Number(job.owesCommit || job.inProgress > 0);
    if (job.isSteady && !this.hasLostMetrics && now >= known.ages[0] + 10 * SECOND)
      this.#commits.set(id, { checkpoint: job.latest?.id ?? 0, pending, ages: [now] });
    return known;
  }

  offsets(id) {
    const job = this.hasLostMetrics ? undefined : this.known.get(id);
    // The second topic gets a record every half minute.
    const second = job?.program.isDeafToSecond ? -1 : Math.floor(job?.world.clock.now() / 30_000);
    return job?.hasRead ? { 'topic.orders.partition.0': job.offset, 'topic.rates.partition.0': second } : {};
  }
}
