import assert from 'node:assert/strict';
import { eventually, Hopeless } from '../../sandbox/eventually.ts';
import { condition } from './kube.ts';

/** Calls the JobManager that a status names. */
export async function askJobManager({ jobManager: { address, restPort } }, path) {
  const reply = await fetch(`http://${address}:${restPort}${path}`, { signal: AbortSignal.timeout(30_000) });
  assert.equal(reply.status, 200, path);
  return reply.json();
}

/** The run that a CountingJob has at one moment, for tests of what must leave it alone. */
export class NotedRun {
  #job;
  #known;

  /** `status` is the job's, and names a run that has written records. */
  constructor(job, status) {
    this.#job = job;
    this.#known = job.out.records().length;
    this.status = status;
  }

  /** Waits until the job is Ready and counts with that label. */
  static async of(job, label) {
    return new NotedRun(job, await job.untilCounting(label));
  }

  #harm() {
    const { suite, name, out } = this.#job;
    if (!suite.yarn.containers(this.status.application.id).some(({ role }) => role === 'jobmanager')) {
      return `The JobManager of ${name} has ended.`;
    }
    const [last, ...since] = out.records().slice(this.#known - 1);
    return since.some(({ attempt }) => attempt !== last.attempt) && `The tasks of ${name} were restarted.`;
  }

  /** Like `eventually`, but gives up as soon as the run is disturbed. */
  meanwhile(probe, isMet, patience = {}) {
    const guarded = () => {
      const harm = this.#harm();
      if (harm) throw new Hopeless(harm);
      return probe();
    };
    return eventually(guarded, isMet, { intervalMs: 500, timeoutMs: 180_000, ...patience });
  }

  /** Waits for the FlinkJob of that name to stall, and returns the condition. */
  async untilStalled(name = this.#job.name) {
    const stalled = (job) => job.status.observedGeneration === job.metadata.generation && condition(job, 'Stalled');
    const look = () => this.#job.suite.get('flinkjob', name);
    return stalled(await this.meanwhile(look, stalled, { what: `${name} to stall` }));
  }

  /** The same tasks still count, their JobManager still completes checkpoints, and status still names the run. */
  async assertUndisturbed() {
    const { suite, name, out } = this.#job;
    const progress = async () => ({
      records: out.records().length,
      checkpoints: (await askJobManager(this.status, `/jobs/${this.status.job.id}/checkpoints`)).counts.completed,
    });
    const patience = { what: `${name} to go on counting and taking checkpoints`, timeoutMs: 60_000 };
    const before = await this.meanwhile(progress, Boolean, patience);
    const hasAdvanced = (now) => now.records > before.records && now.checkpoints > before.checkpoints;
    await this.meanwhile(progress, hasAdvanced, patience);
    assert.equal(this.#harm(), false);
    const { status } = await suite.get('flinkjob', name);
    assert.deepEqual([status.application?.id, status.job?.id], [this.status.application.id, this.status.job.id]);
  }
}
