/** Gets a job's state to a run on another cluster. */
import { filesAt, type TenantClients } from '../../../launch/tenant-clients.ts';
import type { Plan } from '../../../ledger/job/model.ts';
import type { Snapshot } from '../../../ledger/job/stored.ts';
import { Refused, unlessRefused } from '../../../runtime/problem.ts';
import { copySome } from '../../../snapshots/copy.ts';
import { snapshotStoreFor } from '../../../snapshots/store.ts';
import type { Action } from '../../loop/step.ts';

/** Two clusters may give their file systems one name, so the name alone does not tell whether they share one. */
export async function findOn(
  clients: TenantClients,
  { kind, path, original }: Snapshot,
): Promise<Snapshot | undefined> {
  for (const each of original === undefined ? [path] : [path, original])
    if (await snapshotStoreFor(clients, each)?.has(each).catch(unlessRefused)) return { kind, path: each };
  return undefined;
}

export const cannotCopy = ({ path }: Snapshot, cluster: string): Refused =>
  new Refused(
    'StateUnreachable',
    `YarnCluster ${cluster} cannot read the job's state in ${path}, and only the savepoint of a stop can be copied. The job moves once it has run on its old cluster again.`,
  );

export interface Route {
  snapshot: Snapshot;
  /** The two YarnClusters. */
  from: string;
  to: string;
  /** Where a copy goes. */
  folder: string;
}

export const bringState = ({ snapshot, from, to, folder }: Route): Action<NonNullable<Plan['copy']>> => ({
  key: `bring-state:${folder}`,
  changes: 'anything',
  async run(ctx) {
    const { kind, path } = snapshot;
    const target = await ctx.clients(to);
    const found = await findOn(target, snapshot);
    if (found) return { of: path, bytes: 0, total: 0, result: found };
    const source = kind === 'savepoint' && filesAt(await ctx.clients(from), path);
    if (!source) throw cannotCopy(snapshot, to);
    const copy = `${folder}/${path.split('/').at(-1)}`;
    const { isComplete, ...progress } = await copySome(ctx.context.clock, {
      source,
      from: path,
      target: target.hdfs,
      to: copy,
    });
    return { of: path, ...progress, ...(isComplete && { result: { kind, path: copy, original: path } }) };
  },
});
