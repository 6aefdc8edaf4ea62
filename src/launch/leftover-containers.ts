/** YARN calls an application ended while its processes still work. Only its NodeManagers know when they have stopped. */
import PQueue from 'p-queue';
import type { Flink } from '../flink/flink.ts';
import { type ApplicationReport, belongsTo, epochOf } from '../hadoop/yarn.ts';
import type { Host } from '../ledger/host.ts';
import { MINUTE } from '../runtime/clock.ts';
import { bestEffort } from '../runtime/observation.ts';
import type { TenantClients } from './tenant-clients.ts';

export type LeftoverContainers =
  | { is: 'none' }
  | { is: 'live'; node: string }
  /** These nodes are silent, or have restarted and lost track of their containers. */
  | { is: 'unknown'; nodes: string[] };

export interface Search {
  now: number;
  /** Ask every node, since a container may have started after we last looked. Otherwise only those on record. */
  thorough: boolean;
}

/** NodeManagers try to reach a ResourceManager every 30 s, so a new one may not have heard from them all. */
const REGISTRATION = MINUTE;

async function isStillRegistering({ yarn }: TenantClients, host: Host, now: number): Promise<boolean> {
  const { epoch } = await yarn.info();
  return epoch !== epochOf(host.app) && now - epoch < REGISTRATION;
}

/** Where the host has containers, or has just lost one. */
const nodesOf = ({ nodes, left, graceMs }: Host, now: number): string[] => [
  ...nodes,
  ...(left && now < left.at + graceMs ? left.nodes : []),
];

/**
 * Flink reports no TaskManager that it loses while it cancels a job, and calls the job cancelled although that one may
 * work on. So if a running host is short of a TaskManager, this asks whether one of its nodes is silent.
 */
export async function hasSilentNode({ yarn }: TenantClients, host: Host, flink: Flink, now: number): Promise<boolean> {
  const workers = [...new Set(nodesOf(host, now))].filter((node) => node !== host.master?.node);
  if (workers.length === 0) return false;
  const { taskManagers } = await flink.overview();
  const containers = await yarn.containers(host.app, host.master?.id);
  const isWhole =
    taskManagers >= containers.length - 1 && workers.every((node) => containers.some((each) => each.node === node));
  if (isWhole) return false;
  const active = await yarn.nodes();
  const answers = await new PQueue({ concurrency: 32 }).addAll(
    workers.map((node) => async () => active.includes(node) && bestEffort(yarn.node(node))),
  );
  return answers.some((answer) => !answer);
}

export async function findLeftoverContainers(
  clients: TenantClients,
  host: Host,
  report: ApplicationReport | undefined,
  { now, thorough }: Search,
): Promise<LeftoverContainers> {
  const master = report?.masterContainer ?? host.master;
  const known = new Set([...nodesOf(host, now), ...(master ? [master.node] : [])]);
  // Only addresses that YARN vouches for are called: a ledger can come from a file that the tenant may write.
  const active = await clients.yarn.nodes();
  const asked = active.filter((node) => thorough || known.has(node));
  const answers = await new PQueue({ concurrency: 32 }).addAll(
    asked.map((node) => async () => ({ node, answer: await bestEffort(clients.yarn.node(node)) })),
  );

  const busy = answers.find(({ answer }) => answer?.containers.some((id) => belongsTo(id, host.app)));
  if (busy) return { is: 'live', node: busy.node };
  const distrusted = answers.filter(
    ({ node, answer }) => !answer || answer.startedAt > (known.has(node) ? host.since : now - host.graceMs),
  );
  const nodes = [...[...known].filter((node) => !active.includes(node)), ...distrusted.map(({ node }) => node)].sort();
  const incomplete = nodes.length > 0 || (thorough && (await isStillRegistering(clients, host, now)));
  return incomplete ? { is: 'unknown', nodes } : { is: 'none' };
}
