import { assumeEndedHint } from '../api/annotations.ts';
import type { Flink, JobSummary, Settings } from '../flink/flink.ts';
import { type ApplicationReport, hasEnded } from '../hadoop/yarn.ts';
import type { Host } from '../ledger/host.ts';
import { SECOND } from '../runtime/clock.ts';
import { addressOf } from '../runtime/http-failure.ts';
import { bestEffort, ifPresent, type Observation, observe, unobservable } from '../runtime/observation.ts';
import { Refused, Unreachable } from '../runtime/problem.ts';
import { findLeftoverContainers, type LeftoverContainers, type Search } from './leftover-containers.ts';
import type { TenantClients } from './tenant-clients.ts';
import { zooKeeperOf } from './zookeeper.ts';

export interface JobManager {
  address: string;
  jobs: JobSummary[];
  taskManagers: number;
  slots: number;
  freeSlots: number;
  zooKeeper?: Host['zooKeeper'];
}

export interface HostView {
  report: Observation<ApplicationReport>;
  /** Absent if it has had no address yet, or if another cluster now answers there. */
  jobManager: Observation<JobManager>;
  /** Where its containers are now, if YARN says. */
  nodes?: string[];
  /** For a running host of ours, if YARN says: the nodes to leave, and how long YARN waits for one. */
  drain?: { nodes: string[]; allowedMs: number };
  /** Those that were asked. */
  resourceManagers?: string[];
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
const areSettingsOf = (settings: Settings, app: string): boolean =>
  [settings['high-availability.cluster-id'], ...(settings['io.tmp.dirs']?.split(/[/,:]/) ?? [])].includes(app);

export const isJobManagerOf = async (flink: Flink, app: string): Promise<boolean> =>
  areSettingsOf(await flink.configuration(), app);

export const addressTaken = ({ app, address }: Host): Unreachable =>
  new Unreachable(
    'JobManagerUnreachable',
    `Another Flink cluster answers at ${address}, where the JobManager of ${app} was.`,
  );

async function observeJobManager(
  clients: TenantClients,
  { app, lease }: Host,
  address: string | undefined,
  { job }: Search,
): Promise<JobManager | undefined> {
  if (address === undefined) return undefined;
  const flink = clients.flink(address);
  // Only this host can list our job, so its long list of settings can stay unread. A host without a lease may be of an
  // older release, whose ledger lacks what those settings say of ZooKeeper.
  const isKnownByJob = job !== undefined && lease !== undefined;
  const [asked, jobs, overview] = await clients.nodeScans.silences.ask(address, () =>
    Promise.all([isKnownByJob ? undefined : flink.configuration(), flink.jobs(), flink.overview()]),
  );
  if (isKnownByJob && jobs.some(({ id }) => id === job)) return { address, jobs, ...overview };
  const settings = asked ?? (await flink.configuration());
  return areSettingsOf(settings, app)
    ? { address, jobs, ...overview, zooKeeper: zooKeeperOf(settings, app) }
    : undefined;
}

/** Whether YARN has ended the application, or has forgotten one that it knew. Its processes may still run. */
export const isEnded = ({ stage }: Host, { report }: Pick<HostView, 'report'>): boolean =>
  report.is === 'present' ? hasEnded(report.value) : report.is === 'absent' && stage === 'seen';

export const resourceManagersOf = ({ hadoop }: TenantClients): string[] => hadoop.resourceManagers.map(addressOf);

const anotherCluster = ({ app, cluster }: Host, evidence: string): Unreachable =>
  new Unreachable('AnotherCluster', `The ResourceManager of YarnCluster ${cluster} does not know ${app}, ${evidence}`);

/** Throws if the YarnCluster now points at other ResourceManagers than those that have the host. */
export function requireItsCluster(clients: TenantClients, host: Host): void {
  const known = host.resourceManagers ?? [];
  if (known.length === 0 || resourceManagersOf(clients).some((each) => known.includes(each))) return;
  const way = `Point the YarnCluster back at it. ${assumeEndedHint(host.app)}`;
  throw anotherCluster(host, `which is on another cluster, that of ${known.join(', ')}. ${way}`);
}

/** Nothing only if the ResourceManager that should know the application is ready to answer, and does not know it. */
async function reportOn(clients: TenantClients, host: Host): Promise<ApplicationReport | undefined> {
  const report = await ownReport(clients, host.app);
  if (report) return report;
  requireItsCluster(clients, host);
  if (host.stage === 'intended') return undefined;
  // One that is still loading its state answers 404 too. It fails this call, or else has loaded by the next.
  await clients.yarn.info();
  return ownReport(clients, host.app);
}

const YARNS_DECOMMISSION_SECONDS = 3600;

export async function drainingNodes({ cluster, nodeScans }: TenantClients, maxAge?: number): Promise<string[]> {
  return cluster.spec.drainNodes === false ? [] : nodeScans.draining(maxAge);
}

async function observeDrain(clients: TenantClients, maxAge?: number): Promise<HostView['drain']> {
  const { decommissionSeconds = YARNS_DECOMMISSION_SECONDS } = clients.hadoop;
  return { nodes: await drainingNodes(clients, maxAge), allowedMs: decommissionSeconds * SECOND };
}

export async function observeHost(clients: TenantClients, host: Host, search: Search): Promise<HostView> {
  const report = await observe(reportOn(clients, host));
  const application = ifPresent(report);
  // After a ResourceManager failover, a running application can go a long while without an address.
  const address = application?.masterAddress ?? host.address;
  if (isEnded(host, { report })) {
    const [jobManager, leftoverContainers] = await Promise.all([
      observe(observeJobManager(clients, host, address, search)),
      observe(findLeftoverContainers(clients, host, application, search)),
    ]);
    if (application || jobManager.is !== 'present') return { report, jobManager, leftoverContainers };
    const doubt = 'but its JobManager still answers. This is another cluster, or it has restarted without recovery.';
    return { report: unobservable(anotherCluster(host, doubt)), jobManager };
  }
  const isRunning = application?.state === 'RUNNING';
  const [jobManager, containers, cached] = await Promise.all([
    observe(observeJobManager(clients, host, address, search)),
    isRunning ? bestEffort(clients.yarn.containers(host.app, application.masterContainer?.id)) : undefined,
    isRunning && host.owned && !host.preflight ? bestEffort(observeDrain(clients)) : undefined,
    application && clients.nodeScans.watchEpoch(),
  ]);
  const nodes = containers && [...new Set(containers.map(({ node }) => node))].sort();
  // The host may have come to the node after a decommission was called off, so a move needs a fresh list.
  const isNewlyHit = host.drainBy === undefined && (nodes ?? host.nodes).some((node) => cached?.nodes.includes(node));
  const drain = isNewlyHit ? await bestEffort(observeDrain(clients, 0)) : cached;
  return { report, jobManager, nodes, drain, resourceManagers: resourceManagersOf(clients) };
}
