import { isTerminal, type JobSummary } from '../../../flink/flink.ts';
import type { Host } from '../../../ledger/host.ts';
import { keyOf } from '../../../kube/store.ts';
import { Refused } from '../../../runtime/problem.ts';
import type { Action } from '../../loop/step.ts';
import { managerOf } from '../../admission/neighbours.ts';
import { findRunning, isSession } from './borrow.ts';
import { CHECKPOINT_DIR } from './program.ts';

export interface AdoptedJob {
  host: Host;
  id: string;
  checkpointsIn?: string;
}

function pick(app: string, jobs: JobSummary[], wanted: string | undefined): JobSummary {
  const live = jobs.filter((job) => !isTerminal(job));
  const [job, another] = live.filter(({ id }) => wanted === undefined || id === wanted.toLowerCase());
  if (job && !another) return job;
  const listed =
    live
      .map(({ id, name }) => `${id} (${name})`)
      .sort()
      .join(', ') || 'none';
  throw job
    ? new Refused('AmbiguousAdoption', `${app} runs several jobs. Set adopt.jobId to one of: ${listed}.`)
    : new Refused(
        'JobNotFound',
        `${app} runs no ${wanted ? `job ${wanted}` : 'job'} to adopt. Its running jobs: ${listed}.`,
      );
}

/** Finds a job that somebody else started. Its application becomes ours only if it exists for that job alone. */
export const findJobToAdopt = (
  cluster: string,
  { applicationId, jobId }: { applicationId: string; jobId?: string },
): Action<AdoptedJob> => ({
  key: `adopt:${cluster}:${applicationId}:${jobId}`,
  changes: 'nothing',
  async run(ctx) {
    const clients = await ctx.clients(cluster);
    const { host, settings } = await findRunning(clients, applicationId);
    const jobs = await clients.flink(host.address).jobs();
    const { id } = pick(applicationId, jobs, jobId);
    const manager = managerOf(ctx.context, id);
    if (manager) throw new Refused('AlreadyManaged', `Job ${id} belongs to FlinkJob ${keyOf(manager)}.`);
    const isAlone = !isSession(settings) && jobs.every((job) => job.id === id || isTerminal(job));
    const dir = settings[CHECKPOINT_DIR]?.replace(/\/+$/, '');
    return {
      host: { ...host, ...(isAlone && { owned: true, boots: true }) },
      id,
      checkpointsIn: dir && `${dir}/${id}`,
    };
  },
});
