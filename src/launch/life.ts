/** What can be concluded about a host from one look at it. All pure. */
import type { ApplicationReport } from '../hadoop/yarn.ts';
import { SECOND } from '../runtime/clock.ts';
import { ifPresent } from '../runtime/observation.ts';
import type { Host } from '../ledger/host.ts';
import { type HostView, isEnded } from './observe.ts';

function isJobManagerGone(host: Host, view: HostView): boolean {
  const leftoverContainers = ifPresent(view.leftoverContainers);
  if (!leftoverContainers || leftoverContainers.is === 'live' || view.jobManager.is === 'present') return false;
  // One that has had an address and no container was on a node that a gateway hides.
  const isOnDoubtfulNode =
    leftoverContainers.is === 'unknown' &&
    (host.master ? leftoverContainers.nodes.includes(host.master.node) : host.address !== undefined);
  if (!isOnDoubtfulNode) return true;
  // Without an address, as after the journal has been read, nobody has been asked.
  return view.jobManager.is === 'absent' ? host.address !== undefined : view.jobManager.notListening;
}

function trackNodes(host: Host, { nodes }: HostView, now: number): Partial<Host> {
  if (!nodes?.length) return {};
  const lost = host.nodes.filter((node) => !nodes.includes(node));
  if (lost.length === 0) return { nodes };
  const earlier = host.left && now < host.left.at + host.graceMs ? host.left.nodes : [];
  return { nodes, left: { nodes: [...new Set([...earlier, ...lost])], at: now } };
}

/** YARN's REST API does not say when a decommission began or will end, so the time counts from when we first see it. */
function trackDrain({ drainBy, ...host }: Host, { drain, nodes }: HostView, now: number): Partial<Host> {
  if (!drain) return {};
  const isHit = (nodes?.length ? nodes : host.nodes).some((node) => drain.nodes.includes(node));
  return { drainBy: isHit ? (drainBy ?? now + drain.allowedMs) : undefined };
}

function trackMaster(host: Host, master: Host['master'], now: number): Partial<Host> {
  const isLaterAttempt = master && host.master && master.id !== host.master.id;
  return { master: master ?? host.master, ...(isLaterAttempt && { attemptAt: now, formerMaster: host.master }) };
}

/** For a host that was adopted, or launched by a release that did not record this. */
function trackZooKeeper(host: Host, { jobManager }: HostView): Partial<Host> {
  const zooKeeper = ifPresent(jobManager)?.zooKeeper;
  return host.owned && !host.zooKeeper && zooKeeper ? { zooKeeper } : {};
}

const trackOutcome = ({ applicationMode }: Host, report: ApplicationReport | undefined): Partial<Host> =>
  applicationMode && report?.finalStatus === 'SUCCEEDED' ? { succeeded: true } : {};

/** The record, brought up to date with the facts that YARN will not keep for us. */
export function track(host: Host, view: HostView, now: number): Host {
  const report = ifPresent(view.report);
  const known: Host = {
    ...host,
    ...trackNodes(host, view, now),
    ...trackDrain(host, view, now),
    stage: report || view.jobManager.is === 'present' ? 'seen' : host.stage,
    address: report?.masterAddress ?? host.address,
    ...trackMaster(host, report?.masterContainer, now),
    ...trackZooKeeper(host, view),
    ...trackOutcome(host, report),
    // A record without them stays so, or an upgrade of the operator would write to every resource.
    resourceManagers: host.resourceManagers && ((report && view.resourceManagers) ?? host.resourceManagers),
  };
  if (!isEnded(known, view)) return known;
  const goneAt = host.goneAt ?? (isJobManagerGone(known, view) ? now : undefined);
  // A release is final. So YARN's not knowing a host is not enough while its JobManager may only be slow to answer.
  const isOver = report !== undefined || goneAt !== undefined || known.address === undefined;
  return { ...known, releasedAt: host.releasedAt ?? (isOver ? now : undefined), goneAt };
}

/** Flink's own client starts containers under a shell, and YARN lets go of those a little before their JVMs end. */
const SHELL_LAG = 10 * SECOND;

/** When no process of the host can be working any more, if that can be told. */
export function silentAt({ goneAt, graceMs, origin, archive }: Host, view: HostView): number | undefined {
  const leftoverContainers = ifPresent(view.leftoverContainers);
  if (goneAt === undefined || !leftoverContainers || leftoverContainers.is === 'live') return undefined;
  if (leftoverContainers.is === 'unknown') return goneAt + graceMs;
  return goneAt + (origin || archive ? 0 : SHELL_LAG);
}
