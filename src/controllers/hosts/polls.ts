/** What wakes a settled resource. These live long, so they hold on to names only, never to a whole observation. */
import type { JobSummary } from '../../flink/flink.ts';
import { type ApplicationReport, hasEnded } from '../../hadoop/yarn.ts';
import { drainingNodes } from '../../launch/observe.ts';
import { APPLICATION_TYPE, type Host } from '../../ledger/host.ts';
import { isReleased } from '../../ledger/hosting.ts';
import { SECOND } from '../../runtime/clock.ts';
import { ifPresent, type Observation } from '../../runtime/observation.ts';
import type { Context } from '../context.ts';
import type { Poll } from '../loop/pollers.ts';
import { type HostingWorld, viewOf } from './world.ts';

const EVERY = 5 * SECOND;

const signReport = (report: ApplicationReport | undefined): string =>
  report ? `${report.state} ${report.masterAddress} ${report.allocatedMb}` : 'absent';

const jobsSigner =
  (matters: (job: JobSummary) => boolean) =>
  (jobs: JobSummary[]): string =>
    jobs
      .filter(matters)
      .map(({ id, state, tasks, changedAt }) => `${id} ${state} ${changedAt} ${tasks.running}/${tasks.total}`)
      .sort()
      .join();

const tenantOf = ({ clusters }: Context, cluster: string, namespace: string): string =>
  `${cluster} ${clusters.get(cluster)?.spec.tenants.findIndex(({ namespaces }) => namespaces.includes(namespace) || namespaces.includes('*'))}`;

/** One list of the nodes that are being decommissioned, for each tenant. */
function drainPoll(context: Context, namespace: string, { cluster, nodes, drainBy }: Host): Poll<string[]> {
  const expected = String(drainBy !== undefined);
  return {
    id: `draining ${tenantOf(context, cluster, namespace)}`,
    every: 3 * EVERY,
    isRoutine: true,
    read: async () => drainingNodes(await context.tenants.get(cluster, namespace)),
    sign: (answer) => (answer.is === 'present' ? String(nodes.some((node) => answer.value.includes(node))) : expected),
    expected,
  };
}

function resourceManagerPoll(
  context: Context,
  namespace: string,
  { app, cluster }: Pick<Host, 'app' | 'cluster'>,
  expected: string,
): Poll<Map<string, string>> {
  return {
    id: `applications ${tenantOf(context, cluster, namespace)}`,
    every: EVERY,
    // Thousands make it megabytes long, and the poll of a JobManager notices the end of its application too.
    perSharer: 4,
    isRoutine: true,
    async read() {
      const reports = await (await context.tenants.get(cluster, namespace)).yarn.liveApplications(APPLICATION_TYPE);
      return new Map(reports.map((report) => [report.id, signReport(report)]));
    },
    sign: (answer) => (answer.is === 'present' ? (answer.value.get(app) ?? 'absent') : answer.is),
    expected,
  };
}

/** A JVM takes seconds to start or to end. One that takes longer than this is left to passes, which come less and less often. */
const TRANSITION = 30 * SECOND;

/** Whether the host's JobManager is starting or shutting down, so that `transitionPoll` looks at its application. */
export function isInTransition(world: HostingWorld, { app, owned, address, since, releasedAt }: Host): boolean {
  const report = ifPresent(viewOf(world, app).report);
  const isChanging =
    owned && report !== undefined && !hasEnded(report) && (address === undefined || releasedAt !== undefined);
  return isChanging && world.now < (releasedAt ?? since) + TRANSITION;
}

/** One request, where a pass makes up to a dozen. When hundreds start at once, they share the budget. */
const transitionPoll = (
  { tenants }: Context,
  namespace: string,
  { app, cluster }: Host,
  expected: string,
): Poll<ApplicationReport | undefined> => ({
  id: `application ${cluster} ${app}`,
  every: 150,
  budget: 30,
  isRoutine: true,
  read: async () => (await tenants.get(cluster, namespace)).yarn.application(app),
  sign: (answer) => (answer.is === 'unreachable' ? answer.is : signReport(ifPresent(answer))),
  expected,
});

export function jobManagerPoll(
  { tenants }: Context,
  { namespace, cluster, address }: Record<'namespace' | 'cluster' | 'address', string>,
  sign: (jobs: JobSummary[]) => string,
  expected: string,
): Poll<JobSummary[]> {
  return {
    id: `jobs ${cluster} ${address}`,
    every: EVERY,
    async read(hurry) {
      const clients = await tenants.get(cluster, namespace);
      return clients.nodeScans.silences.watch(address, clients.flink(address).jobs(hurry));
    },
    sign: (answer: Observation<JobSummary[]>) => (answer.is === 'present' ? sign(answer.value) : answer.is),
    expected,
  };
}

const noting =
  ({ sightings }: Context, uid: string, app: string) =>
  (): void =>
    sightings?.unchanged(uid, app);

/** One list of applications for each tenant, and one list of jobs for each JobManager. `matters` narrows the latter. */
export function hostPolls(
  context: Context,
  world: HostingWorld,
  matters: (job: JobSummary) => boolean = () => true,
): Poll[] {
  const { namespace, uid } = world.resource.metadata;
  const ofTransitions = world.ledger.hosts
    .filter((host) => isInTransition(world, host))
    .map((host) => transitionPoll(context, namespace, host, signReport(ifPresent(viewOf(world, host.app).report))));
  const ofUsed = world.ledger.hosts
    .filter((host) => !isReleased(host))
    .flatMap((host) => {
      const { app, cluster, address: lastKnown } = host;
      const { report, jobManager } = viewOf(world, app);
      const signed = report.is === 'unreachable' ? report.is : signReport(ifPresent(report));
      const polls: Poll[] = [resourceManagerPoll(context, namespace, { app, cluster }, signed)];
      if (host.owned && !host.preflight && ifPresent(report)?.state === 'RUNNING')
        polls.push(drainPoll(context, namespace, host));
      const address = ifPresent(jobManager)?.address ?? lastKnown;
      if (jobManager.is === 'absent' || address === undefined) return polls;
      const sign = jobsSigner(matters);
      const expected = jobManager.is === 'present' ? sign(jobManager.value.jobs) : jobManager.is;
      const poll = jobManagerPoll(context, { namespace, cluster, address }, sign, expected);
      return [...polls, jobManager.is === 'present' ? { onExpected: noting(context, uid, app), ...poll } : poll];
    });
  return [...ofTransitions, ...ofUsed];
}
