import { isTerminal, type JobSummary } from '../../../flink/flink.ts';
import { keyOf } from '../../../kube/store.ts';
import { distributionLike, minorOf } from '../../../launch/distribution.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import type { Host } from '../../../ledger/host.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { digest } from '../../../runtime/ids.ts';
import { Refused } from '../../../runtime/problem.ts';
import { alreadyManaged, lockJob } from '../../admission/adoption-lock.ts';
import { managerOf } from '../../admission/neighbours.ts';
import type { Action } from '../../loop/step.ts';
import { styleOf } from '../../hosts/run-spec.ts';
import { findRunning, isSession } from './borrow.ts';
import { CHECKPOINT_DIR } from '../plan/snapshot-folders.ts';

export interface AdoptedJob {
  host: Host;
  id: string;
  checkpointsIn?: string;
  /** The one that its later runs get. */
  distribution: string;
  lock: string;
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

/** A job heals from its checkpoints, which are only sure to restore on the Flink that wrote them. */
async function distributionFor({ hdfs, cluster }: TenantClients, revision: Revision, running: string): Promise<string> {
  if (styleOf(revision).host === 'borrowed') return revision.distribution;
  const named = revision.spec.flinkVersion;
  const allowed = cluster.spec.distributions.filter(({ name }) => (named ?? name) === name);
  const match = await distributionLike(hdfs, allowed, running);
  if (match !== undefined) return match;
  const advice =
    named === undefined
      ? `YarnCluster ${cluster.metadata.name} has no distribution of Flink ${minorOf(running)}. Publish one.`
      : `flinkVersion names another. Adopt the job on its own version first, and change flinkVersion afterwards.`;
  throw new Refused('FlinkVersionMismatch', `The job runs on Flink ${running}, and ${advice}`);
}

/** Finds and locks a job that somebody else started. Its application becomes ours only if it exists for that job alone. */
export const findJobToAdopt = (
  revision: Revision,
  { applicationId, jobId }: { applicationId: string; jobId?: string },
): Action<AdoptedJob> => ({
  key: `adopt:${digest(revision)}:${applicationId}:${jobId}`,
  changes: 'unrecorded',
  async run(ctx) {
    const clients = await ctx.clients(revision.spec.cluster);
    const { host, settings } = await findRunning(ctx.context.clock, clients, applicationId);
    const flink = clients.flink(host.address);
    const { id } = pick(applicationId, await flink.jobs(), jobId);
    const manager = managerOf(ctx.context, id);
    if (manager) throw alreadyManaged(id, keyOf(manager));
    const distribution = await distributionFor(clients, revision, await flink.version());
    const lock = await lockJob(ctx, clients, applicationId, id);
    // A lock goes when its job has ended, so one that was free proves nothing unless the job still runs.
    const jobs = await flink.jobs();
    pick(applicationId, jobs, id);
    const isAlone = !isSession(settings) && jobs.every((job) => job.id === id || isTerminal(job));
    const dir = settings[CHECKPOINT_DIR]?.replace(/\/+$/, '');
    return {
      host: { ...host, ...(isAlone && { owned: true, applicationMode: true }) },
      id,
      checkpointsIn: dir && `${dir}/${id}`,
      distribution,
      lock,
    };
  },
});
