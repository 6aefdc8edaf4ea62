import type { Settings } from '../../../flink/flink.ts';
import { type ApplicationReport, hasEnded } from '../../../hadoop/yarn.ts';
import { isJobManagerOf, ownReport, resourceManagersOf } from '../../../launch/observe.ts';
import { graceOf } from '../../../launch/settings.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import type { Host } from '../../../ledger/host.ts';
import type { Revision } from '../../../ledger/revision.ts';
import type { Clock } from '../../../runtime/clock.ts';
import { NotYet, Refused } from '../../../runtime/problem.ts';
import type { ActionContext } from '../../loop/step.ts';
import { offerFor } from './program.ts';

export interface Running {
  host: Host & { address: string };
  report: ApplicationReport;
  settings: Settings;
}

/** A Flink cluster that is up, and that the tenant's user runs. */
export async function findRunning(clock: Clock, clients: TenantClients, app: string): Promise<Running> {
  const askedAt = clock.now();
  const report = await ownReport(clients, app);
  if (!report) throw new Refused('ApplicationNotFound', `YARN knows no application ${app}.`);
  if (report.finalStatus !== 'UNDEFINED' || hasEnded(report)) {
    throw new Refused(
      'ApplicationEnded',
      `The application ${app} doesn't run anymore. Its final status is ${report.finalStatus}.`,
    );
  }
  if (!/flink/i.test(report.type)) {
    throw new Refused('NotFlink', `The application ${app} is of the type "${report.type}", which is not Flink's.`);
  }
  const address = report.masterAddress;
  const flink = address === undefined ? undefined : clients.flink(address);
  if (!address || !flink || !(await isJobManagerOf(flink, app))) {
    throw new NotYet('WaitingForSession', `The JobManager of ${app} is not up yet.`);
  }
  const settings = await flink.configuration();
  const cluster = clients.cluster.metadata.name;
  const since = askedAt - report.elapsedMs;
  const host = { app, cluster, address, since, graceMs: graceOf(settings), loads: 0, nodes: [] };
  return {
    host: { ...host, resourceManagers: resourceManagersOf(clients), owned: false, stage: 'seen' },
    report,
    settings,
  };
}

export const isSession = (settings: Settings): boolean =>
  !/embedded|application|per-job/.test(settings['execution.target'] ?? '');

/** The session that a revision names. We never stop it. */
export async function borrow(ctx: ActionContext, clients: TenantClients, revision: Revision): Promise<Running> {
  const { name, applicationId } = revision.spec.session ?? {};
  if (applicationId !== undefined) {
    const running = await findRunning(ctx.context.clock, clients, applicationId);
    if (isSession(running.settings)) return running;
    throw new Refused(
      'NotASession',
      `${applicationId} runs one program and takes no other. To take its job over, use adopt.`,
    );
  }
  const session = ctx.context.sessions.get(`${ctx.resource.metadata.namespace}/${name}`);
  const offer = offerFor(ctx, revision);
  const waiting = (why: string): NotYet =>
    new NotYet('WaitingForSession', `Waiting for FlinkSession ${name}, which ${why}.`);
  if (!session) throw waiting('does not exist yet');
  if (session.metadata.deletionTimestamp) throw waiting('is being deleted');
  if (!offer) throw waiting('is not up');
  if (offer.host.cluster !== revision.spec.cluster) {
    throw new Refused(
      'WrongCluster',
      `FlinkSession ${name} runs on YarnCluster ${offer.host.cluster}. Set spec.cluster to that.`,
    );
  }
  const running = await findRunning(ctx.context.clock, clients, offer.host.app).catch((error: unknown) => {
    const isGone =
      error instanceof Refused && (error.reason === 'ApplicationNotFound' || error.reason === 'ApplicationEnded');
    throw isGone ? waiting('is not up') : error;
  });
  const { archive, nodes, lease } = offer.host;
  return { ...running, host: { ...running.host, archive, nodes, lease } };
}
