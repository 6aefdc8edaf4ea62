import type { Flink, JobSummary } from '../flink/flink.ts';
import { type ApplicationReport, hasEnded } from '../hadoop/yarn.ts';
import { Refused } from '../runtime/problem.ts';
import { bestEffort, ifPresent, observe, type Observation } from '../runtime/observation.ts';
import type { Host } from '../ledger/host.ts';
import { findLeftoverContainers, type LeftoverContainers, type Search } from './leftover-containers.ts';
import type { TenantClients } from './tenant-clients.ts';

export interface JobManager {
  address: string;
  jobs: JobSummary[];
  taskManagers: number;
  slots: number;
  freeSlots: number;
}

export interface HostView {
  report: Observation<ApplicationReport>;
  /** Absent if it has had no address yet, or if another cluster now answers there. */
  jobManager: Observation<JobManager>;
  /** Where its containers are now, if YARN says. */
  nodes?: string[];
  /** Looked for once YARN has ended or forgotten the application. */
  leftoverContainers?: Observation<LeftoverContainers>;
}

/** Refuses another user's application, so that nothing is ever done to it. */
export async function ownReport({ yarn, tenant }: TenantClients, app: string): Promise<ApplicationReport | undefined> {
  const report = await yarn.application(app);
  if (!report || report.user === tenant.user) return report;
  throw new Refused(
    'ForeignApplication',
    `Application ${app} belongs to the user ${report.user}, but this namespace runs as ${tenant.user}.`,
  );
}

/** Ports are reused. Whoever launched it, a JobManager has its application id among its settings, in YARN's folders. */
export async function isJobManagerOf(flink: Flink, app: string): Promise<boolean> {
  const settings = await flink.configuration();
  return [settings['high-availability.cluster-id'], ...(settings['io.tmp.dirs']?.split(/[/,:]/) ?? [])].includes(app);
}

async function observeJobManager(
  clients: TenantClients,
  app: string,
  address?: string,
): Promise<JobManager | undefined> {
  if (address === undefined) return undefined;
  const flink = clients.flink(address);
  const [ours, jobs, overview] = await Promise.all([isJobManagerOf(flink, app), flink.jobs(), flink.overview()]);
  return ours ? { address, jobs, ...overview } : undefined;
}

/** Whether YARN has ended the application, or has forgotten one that it knew. Its processes may still run. */
export const isEnded = ({ stage }: Host, { report }: Pick<HostView, 'report'>): boolean =>
  report.is === 'present' ? hasEnded(report.value) : report.is === 'absent' && stage === 'seen';

export async function observeHost(clients: TenantClients, host: Host, search: Search): Promise<HostView> {
  const report = await observe(ownReport(clients, host.app));
  const application = ifPresent(report);
  // After a ResourceManager failover, a running application can go a long while without an address.
  const address = application?.masterAddress ?? host.address;
  if (isEnded(host, { report })) {
    const [jobManager, leftoverContainers] = await Promise.all([
      observe(observeJobManager(clients, host.app, address)),
      observe(findLeftoverContainers(clients, host, application, search)),
    ]);
    return { report, jobManager, leftoverContainers };
  }
  const [jobManager, containers] = await Promise.all([
    observe(observeJobManager(clients, host.app, address)),
    application?.state === 'RUNNING'
      ? bestEffort(clients.yarn.containers(host.app, application.masterContainer?.id))
      : undefined,
  ]);
  return { report, jobManager, nodes: containers && [...new Set(containers.map(({ node }) => node))].sort() };
}
