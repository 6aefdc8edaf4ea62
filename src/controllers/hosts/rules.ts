/** A host's life, from intended to swept away. */
import { assumeEndedHint, PAUSED } from '../../api/annotations.ts';
import type { ApplicationReport } from '../../hadoop/yarn.ts';
import type { Report } from '../../kube/conditions.ts';
import { takeoverOf } from '../../launch/causes.ts';
import { track } from '../../launch/life.ts';
import { addressTaken, type HostView, isEnded } from '../../launch/observe.ts';
import type { Host } from '../../ledger/host.ts';
import { type HostingLedger, withHost, withoutHost } from '../../ledger/hosting.ts';
import { SECOND } from '../../runtime/clock.ts';
import { sameJson } from '../../runtime/ids.ts';
import { ifPresent } from '../../runtime/observation.ts';
import {
  type Action,
  ask,
  attemptOf,
  failureOf,
  isNote,
  pollDelay,
  progress,
  retry,
  RETRY,
  stalled,
  type Step,
  unknown,
  type Wait,
  wait,
} from '../loop/step.ts';
import { fence, kill, launchKey, shutDown, sweep } from './actions.ts';
import { isGranted, outstays, revokeLease } from './lease.ts';
import { isInTransition } from './polls.ts';
import { type HostingWorld, isAssumedEnded, isFrozen, isPaused, viewOf } from './world.ts';
import { withZnodesOf } from './znodes.ts';

export function trackHosts<L extends HostingLedger>(world: HostingWorld<L>): Step<L> | undefined {
  const { ledger, now } = world;
  // A host that has just come from the journal would otherwise pass for an application that YARN has forgotten.
  const unobserved = ledger.hosts.find(({ app, stage }) => stage === 'seen' && !world.hosts[app]);
  if (unobserved) return wait(progress('Preparing', `Looking for ${unobserved.app} on YARN.`), 0);
  const hosts = ledger.hosts.map((host) => {
    const view = world.hosts[host.app];
    const known = view ? track(host, view, now) : host;
    return isAssumedEnded(world, host.app) ? { ...known, releasedAt: known.releasedAt ?? now } : known;
  });
  return sameJson(hosts, ledger.hosts) ? undefined : { ledger: { ...ledger, hosts } };
}

export const released = <L extends HostingLedger>({ ledger, now }: HostingWorld<L>, host: Host): L =>
  withHost(ledger, { ...host, releasedAt: host.releasedAt ?? now });

/** The scheduler puts the time in front and the queue's load behind, which would make status change all the time. */
export const steadyDiagnostics = ({ diagnostics }: ApplicationReport): string =>
  diagnostics.replace(/^\s*\[[^\]]*\]\s*|\s*Details : .*/gs, '').trim();

/** Until the next pass for a host that YARN is to start or to end. While a poll looks at it, passes only keep the deadlines. */
export const delayFor = (world: HostingWorld, host: Host): number =>
  isInTransition(world, host) ? 3 * SECOND : pollDelay(world, host.releasedAt ?? host.since);

/** Even on an empty cluster, a container is handed out only at a node's next heartbeat. */
const SCHEDULING = 5 * SECOND;

function startingReport({ now }: HostingWorld, { app, since }: Host, report: ApplicationReport): Report {
  if (report.masterContainer) {
    const { id, node } = report.masterContainer;
    return progress(
      'StartingJobManager',
      `The JobManager of ${app} has its container, ${id} on ${node}, and has not registered with YARN yet.`,
    );
  }
  if (report.allocatedMb > 0) return progress('StartingJobManager', `YARN is starting the JobManager of ${app}.`);
  const why = steadyDiagnostics(report);
  if (now < since + SCHEDULING && !/exceed/i.test(why))
    return progress('Launching', `YARN is finding a node for ${app}.`);
  return progress('WaitingForQueue', `${app} waits for room in the queue ${report.queue}. ${why}`.trim());
}

const outlookOf = ({ lease }: Host): string =>
  lease
    ? 'If it does not answer through HDFS either, it is taken over.'
    : 'It has no lease, so only YARN can give it up.';

/** Says why a host is not up. `whileSilent` is the wait for one that neither answers nor refuses. */
export function awaitJobManager(world: HostingWorld, host: Host, whileSilent?: number): Wait {
  const { report, jobManager } = viewOf(world, host.app);
  if (report.is === 'unreachable') return wait(unknown(report.problem), RETRY);
  const soon = pollDelay(world, host.since);
  if (report.is === 'absent' && host.stage === 'seen' && jobManager.is === 'unreachable') {
    const message = `YARN does not know ${host.app}, and its JobManager does not answer. ${assumeEndedHint(host.app)}`;
    return wait(stalled({ reason: 'EndUnproven', message }), RETRY);
  }
  if (report.is === 'absent')
    return wait(progress('Launching', `Looking for ${host.app} on YARN.`), world.hosts[host.app] ? soon : 0);
  if (jobManager.is === 'unreachable') {
    const after = jobManager.notListening ? undefined : whileSilent;
    const message = `${jobManager.problem.message} ${host.owned ? outlookOf(host) : ''}`.trim();
    return wait(unknown({ ...jobManager.problem, message }), after ?? pollDelay(world, host.since, whileSilent));
  }
  if (host.address === undefined) return wait(startingReport(world, host, report.value), delayFor(world, host));
  return wait(unknown(addressTaken(host)), soon);
}

/** For a host that is not up: submits it until YARN has reported it, then waits for its JobManager. */
export function bringUp<L extends HostingLedger>(
  world: HostingWorld<L>,
  host: Host,
  launch: Action<'sent' | 'expired'> | undefined,
): Step<L> {
  if (!launch || host.stage === 'seen' || viewOf(world, host.app).report.is !== 'absent')
    return awaitJobManager(world, host);
  const outcome = attemptOf(world, launch)?.outcome;
  if (outcome && 'value' in outcome && outcome.value === 'expired') return { ledger: released(world, host) };
  return retry(world, launch, progress('Launching', `Submitting ${host.app} to YARN.`), outcome && 100);
}

/** How long a JobManager gets to shut down by itself, which lets it clear its data from ZooKeeper. */
const GRACEFUL = 15 * SECOND;

export interface Parting {
  /** Something still needs its folder. */
  inUse: boolean;
  /** Kill it, with these diagnostics. Shutting it down would make YARN call it a success. */
  failure?: string;
}

function end(world: HostingWorld, host: Host, { report, jobManager }: HostView, failure?: string): Wait {
  const since = host.releasedAt ?? world.now;
  const doing = progress('Stopping', `Waiting for YARN to end ${host.app}.`);
  const soon = delayFor(world, host);
  if (report.is === 'absent') return retry(world, fence(host), doing, soon);
  // A JobManager that has been told closes its port a moment before it tells YARN.
  const address = ifPresent(jobManager)?.address ?? host.address;
  const gently = address && !failure && world.now < since + GRACEFUL && shutDown(host, address);
  if (gently && jobManager.is === 'present') return { report: doing, wants: [gently], after: soon };
  if (gently && attemptOf(world, gently)) return { report: doing, wants: [], held: [gently], after: soon };
  return retry(world, kill(host, failure ?? 'No longer wanted by flink-yarn-operator.'), doing, soon);
}

/** Ends one of our own hosts that has been released, removes its folder and drops it from the ledger. */
export function dismantle<L extends HostingLedger>(
  world: HostingWorld<L>,
  host: Host,
  { inUse, failure }: Parting,
): Step<L> {
  const view = viewOf(world, host.app);
  const soon = pollDelay(world, host.releasedAt ?? world.now);
  const doing = progress('Stopping', `Waiting for the containers of ${host.app} to stop.`);
  if (world.attempts.get(launchKey(host.app))?.running) return wait(doing);
  if (view.report.is === 'unreachable' && !isAssumedEnded(world, host.app)) {
    const { reason, message } = view.report.problem;
    const hint = reason === 'AnotherCluster' ? '' : ` ${assumeEndedHint(host.app)}`;
    return wait(unknown({ reason, message: message + hint }), RETRY);
  }
  if (view.report.is !== 'unreachable' && !isEnded(host, view))
    return end(world, host, view, takeoverOf(host) ?? failure);
  const lingers = ifPresent(view.leftoverContainers)?.is === 'live' && !isAssumedEnded(world, host.app);
  if (lingers && isGranted(host) && outstays(world, host)) return revokeLease(world, host);
  if (inUse || lingers) return wait(doing, soon);
  const isOnLostCluster = isAssumedEnded(world, host.app) && host.cluster !== world.resource.spec.cluster;
  if (isOnLostCluster && failureOf(world, sweep(host))) return { ledger: withoutHost(world.ledger, host) };
  return ask(world, sweep(host), progress('Stopping', `Removing the files of ${host.app}.`), () =>
    withoutHost(withZnodesOf(world, host), host),
  );
}

/** While paused or on hold, a step that would change anything becomes a report of why it does not. */
export function unlessFrozen<L extends HostingLedger>(
  world: HostingWorld<L>,
  step: Step<L>,
  looking?: Step<L>,
): Step<L> {
  if (!isFrozen(world)) return step;
  if (looking) return looking;
  if (!isNote(step) && step.report.state !== 'progressing')
    return { ...step, wants: [], held: [...step.wants, ...(step.held ?? [])] };
  const until = isPaused(world) ? `the annotation ${PAUSED} is removed` : 'the YarnCluster is no longer on hold';
  // A wait that asks for nothing is an observation, and worth passing on.
  const observed = isNote(step) || step.wants.length > 0 ? 'There is work to do.' : step.report.message;
  const reason = isPaused(world) ? 'Paused' : 'MaintenanceHold';
  return wait(progress(reason, `${observed} Nothing is started or stopped until ${until}.`), RETRY);
}

/** Whether a resource that is being deleted never got a place on HDFS, and so has nothing to clear. */
export function hasNoStateFolder<L extends HostingLedger>(search: Step<L> | undefined): boolean {
  return search !== undefined && !isNote(search) && search.report.state === 'stalled';
}
