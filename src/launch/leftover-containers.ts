/** YARN calls an application ended while its processes still work. Only its NodeManagers know when they have stopped. */
import type { Flink } from '../flink/flink.ts';
import { type ApplicationReport, belongsTo, type Container, epochOf } from '../hadoop/yarn.ts';
import type { Host } from '../ledger/host.ts';
import { MINUTE, SECOND } from '../runtime/clock.ts';
import { askAll, type NodeView } from './node-scans.ts';
import type { TenantClients } from './tenant-clients.ts';

export type LeftoverContainers =
  | { is: 'none' }
  | { is: 'live'; node: string }
  /** These nodes are silent, or have restarted and lost track of their containers. */
  | { is: 'unknown'; nodes: string[] };

/** All the host's tasks were running at this time, and its containers were on these nodes. */
export interface Sighting {
  nodes: string[];
  at: number;
}

export interface Search {
  /** A job that the host has, or has had. */
  job?: string;
  now: number;
  /** Ask every node, since a container may have started after we last looked. Otherwise only those on record. */
  thorough: boolean;
  sighting?: Sighting;
}

/** NodeManagers try to reach a ResourceManager every 30 s, so a new one may not have heard from them all. */
const REGISTRATION = MINUTE;

async function isStillRegistering({ nodeScans }: TenantClients, host: Host, now: number): Promise<boolean> {
  const { value, since } = await nodeScans.epoch();
  return value !== epochOf(host.app) && now < since + REGISTRATION;
}

/** Where the host has containers, or has just lost one. */
const nodesOf = ({ nodes, left, graceMs }: Host, now: number): string[] => [
  ...nodes,
  ...(left && now < left.at + graceMs ? left.nodes : []),
];

const workersOf = (host: Host, now: number): string[] =>
  [...new Set(nodesOf(host, now))].filter((node) => node !== host.master?.node);

const knowsAll = async (flink: Flink, containers: Container[]): Promise<boolean> =>
  (await flink.overview()).taskManagers >= containers.length - 1;

/** Whether YARN and Flink agree that a running host has every TaskManager that it had. */
export async function isWhole({ yarn }: TenantClients, host: Host, flink: Flink, now: number): Promise<boolean> {
  const workers = workersOf(host, now);
  if (workers.length === 0) return true;
  const containers = await yarn.containers(host.app, host.master?.id);
  return workers.every((node) => containers.some((each) => each.node === node)) && knowsAll(flink, containers);
}

/** What each of a running host's nodes says. Nothing for one that is silent, or that YARN does not vouch for. */
async function askNodes(
  { yarn, nodeScans }: TenantClients,
  host: Host,
  nodes: string[],
): Promise<(NodeView | undefined)[]> {
  if (nodes.length === 0) return [];
  const listed = await nodeScans.active();
  // Knox blanks the list of nodes, but not that of a running application's containers.
  const active =
    listed.length > 0 ? listed : (await yarn.containers(host.app, host.master?.id)).map(({ node }) => node);
  return askAll(nodes, async (node) => (active.includes(node) ? nodeScans.node(node) : undefined));
}

/** Whether a node with one of a running host's TaskManagers does not answer. */
export const hasSilentNode = async (clients: TenantClients, host: Host, now: number): Promise<boolean> =>
  (await askNodes(clients, host, workersOf(host, now))).includes(undefined);

/** Whether a running host may have a TaskManager that it has given up: a node is silent, or runs a container that YARN does not count. */
export async function mayHaveStray(clients: TenantClients, host: Host, now: number): Promise<boolean> {
  const answers = await askNodes(clients, host, workersOf(host, now));
  if (answers.includes(undefined)) return true;
  const running = answers.flatMap((answer) => answer?.containers ?? []).filter((id) => belongsTo(id, host.app));
  // In this order, a container that has only just been given out is counted already.
  const counted = running.length > 0 ? await clients.yarn.containers(host.app, host.master?.id) : [];
  return counted.length > 0 && running.some((id) => !counted.some((each) => each.id === id));
}

/** Whether YARN counts no TaskManager but those that Flink still has, on nodes that answer. */
export async function hasLetGo(clients: TenantClients, host: Host, flink: Flink): Promise<boolean> {
  const containers = await clients.yarn.containers(host.app, host.master?.id);
  if (containers.length === 0 || !(await knowsAll(flink, containers))) return false;
  const workers = [...new Set(containers.map(({ node }) => node))].filter((node) => node !== host.master?.node);
  return !(await askNodes(clients, host, workers)).includes(undefined);
}

/** Two polls. For a task to move to another node, it has to fail, and a new TaskManager has to start there. */
const UNWATCHED = 15 * SECOND;

const runs = ({ app }: Host, node: NodeView | undefined): boolean =>
  node?.containers.some((id) => belongsTo(id, app)) ?? false;

/** Whether a node knows of every container that it has started since this time. */
const remembers = ({ hadoop }: TenantClients, node: NodeView | undefined, since: number): boolean =>
  node !== undefined && (hadoop.nodesRecover === true || node.startedBy <= since);

/** The nodes that are not on record. */
interface OtherNodes {
  /** They had one of the host's containers a moment ago. */
  busy: string[];
  /** They may have one, and cannot say. */
  doubtful: string[];
  isComplete: boolean;
}

const NOT_SEARCHED: OtherNodes = { busy: [], doubtful: [], isComplete: true };

/** Whether YARN can drop a silent node from its list before a TaskManager there has stopped itself. */
const dropsNodesEarly = ({ hadoop: { nodeExpiryMs = 10 * MINUTE } }: TenantClients, { graceMs }: Host): boolean =>
  nodeExpiryMs < graceMs;

async function searchOthers(
  clients: TenantClients,
  host: Host,
  report: ApplicationReport | undefined,
  { now, sighting }: Search,
): Promise<OtherNodes> {
  const endedAt = report ? clients.nodeScans.endedBy(report) : Math.min(host.goneAt ?? now, now);
  const wasWatched = report !== undefined && sighting !== undefined && endedAt - sighting.at <= UNWATCHED;
  const scan = await clients.nodeScans.since(endedAt);
  await (wasWatched ? scan.prompt : scan.complete());
  const { at, nodes, reports } = scan;
  // A list without a node proves nothing: a gateway may have blanked the addresses.
  const mayLackNodes = nodes.length === 0 || (!wasWatched && dropsNodesEarly(clients, host));
  return {
    busy: nodes.filter((node) => runs(host, reports.get(node))),
    doubtful: wasWatched ? [] : nodes.filter((node) => !remembers(clients, reports.get(node), now - host.graceMs)),
    isComplete: !mayLackNodes && !(await isStillRegistering(clients, host, at)),
  };
}

export async function findLeftoverContainers(
  clients: TenantClients,
  host: Host,
  report: ApplicationReport | undefined,
  search: Search,
): Promise<LeftoverContainers> {
  const { now, thorough, sighting } = search;
  const master = report?.masterContainer ?? host.master;
  const known = [...nodesOf(host, now), ...(sighting?.nodes ?? []), ...(master ? [master.node] : [])];
  const [active, others] = await Promise.all([
    clients.nodeScans.active(),
    thorough ? searchOthers(clients, host, report, search) : NOT_SEARCHED,
  ]);
  const answers = await askAll([...new Set([...known, ...others.busy])], async (node) => {
    // Only addresses that YARN vouches for are called: a ledger can come from a file that the tenant may write.
    const isVouchedFor = active.includes(node) || others.busy.includes(node);
    return { node, answer: isVouchedFor ? await clients.nodeScans.node(node) : undefined };
  });
  const busy = answers.find(({ answer }) => runs(host, answer));
  if (busy) return { is: 'live', node: busy.node };
  const distrusted = answers.filter(({ answer }) => !remembers(clients, answer, host.since)).map(({ node }) => node);
  const nodes = [...new Set([...distrusted, ...others.doubtful.filter((node) => !known.includes(node))])].sort();
  return nodes.length > 0 || !others.isComplete ? { is: 'unknown', nodes } : { is: 'none' };
}
