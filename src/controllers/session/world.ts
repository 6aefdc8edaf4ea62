import type { FlinkSession } from '../../api/flink-session.ts';
import { isTerminal, type JobSummary } from '../../flink/flink.ts';
import { keyOf } from '../../kube/store.ts';
import { WARM_UP_JOB } from '../../launch/gate.ts';
import type { Host } from '../../ledger/host.ts';
import { ledgerOf as jobLedgerOf } from '../../ledger/job/codec.ts';
import { liveRun } from '../../ledger/job/model.ts';
import { type Ledger, ledgerOf } from '../../ledger/session.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { jobsAt, preflightsFor } from '../admission/neighbours.ts';
import type { Context } from '../context.ts';
import { observeSurroundings } from '../hosts/observe.ts';
import { servingSession } from '../hosts/serving.ts';
import { type HostingWorld, viewOf } from '../hosts/world.ts';
import type { Step as AnyStep, Moment } from '../loop/step.ts';

/** A FlinkJob that has a run on one of the session's hosts, or is about to. */
export interface ManagedJob {
  name: string;
  app: string;
  job?: string;
  /** Flink can neither start nor end it. */
  blocks?: boolean;
}

export interface World extends HostingWorld<Ledger> {
  resource: FlinkSession;
  managedJobs: ManagedJob[];
  /** The FlinkJobs that have a preflight JobManager, which is launched from the session's files. */
  preflights: string[];
}

export type Step = AnyStep<Ledger>;

function managedJobsOf({ jobs }: Context, { metadata }: FlinkSession, { hosts }: Ledger): ManagedJob[] {
  return [...new Set(hosts.flatMap(({ app }) => jobsAt(jobs, app)))]
    .filter((job) => job.metadata.namespace === metadata.namespace)
    .flatMap((job) => {
      const ledger = jobLedgerOf(job);
      const run = liveRun(ledger);
      const { name } = job.metadata;
      return [
        ...(run ? [{ name, app: run.app, job: run.id, blocks: run.blocksSession }] : []),
        ...(ledger.plan ? [{ name, app: ledger.plan.host.app }] : []),
      ];
    })
    .filter(({ app }) => hosts.some((host) => host.app === app));
}

export async function observeSession(
  context: Context,
  resource: FlinkSession,
  attempts: Moment['attempts'],
): Promise<World> {
  const ledger = ledgerOf(resource);
  // No FlinkJob can have this name, so the two kinds never share a folder.
  const surroundings = await observeSurroundings(context, resource, ledger, {
    path: `_sessions/${resource.metadata.name}`,
    serving: servingSession(resource),
  });
  return {
    ...surroundings,
    resource,
    ledger,
    attempts,
    now: context.clock.now(),
    managedJobs: managedJobsOf(context, resource, ledger),
    preflights: preflightsFor(context.jobs, keyOf(resource)).map(({ metadata }) => metadata.name),
  };
}

/** A warm-up that waits for slots can outlast the upgrade that started it, and nobody needs its result. */
const isWorthWaitingFor = (job: JobSummary): boolean => !isTerminal(job) && job.name !== WARM_UP_JOB;

/** The jobs that ending the host would end, in words. `undefined` if its JobManager does not say. */
export function jobsKeeping(world: World, { app, address }: Host): string[] | undefined {
  const managed = world.managedJobs.filter((each) => each.app === app);
  const jobs = address === undefined ? [] : ifPresent(viewOf(world, app).jobManager)?.jobs;
  const unmanaged = jobs?.filter((job) => isWorthWaitingFor(job) && !managed.some((each) => each.job === job.id));
  // The plan of a job that blocks the host waits for that host's end too.
  const isBlocking = ({ name }: ManagedJob): boolean => managed.some((each) => each.name === name && each.blocks);
  const names = [
    ...managed.filter((each) => !isBlocking(each)).map(({ name }) => `FlinkJob ${name}`),
    ...(unmanaged ?? []).map(({ id, name }) => `unmanaged job ${id} (${name})`),
  ];
  return unmanaged || names.length > 0 ? [...new Set(names)].sort() : undefined;
}
