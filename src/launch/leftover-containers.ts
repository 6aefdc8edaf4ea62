/** YARN calls an application ended while its processes still work. Only its NodeManagers know when they have stopped. */
import PQueue from 'p-queue';
import { type ApplicationReport, belongsTo, epochOf } from '../hadoop/yarn.ts';
import { MINUTE } from '../runtime/clock.ts';
import { bestEffort } from '../runtime/observation.ts';
import type { Host } from '../ledger/host.ts';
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

export async function findLeftoverContainers(
  clients: TenantClients,
  host: Host,
  report: ApplicationReport | undefined,
  { now, thorough }: Search,
): Promise<LeftoverContainers> {
  const lately = host.left && now < host.left.at + host.graceMs ? host.left.nodes : [];
  const master = report?.masterContainer ?? host.master;
  const known = new Set([...host.nodes, ...lately, ...(master ? [master.node] : [])]);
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
