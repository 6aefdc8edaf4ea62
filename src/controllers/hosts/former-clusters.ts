/** A resource that has moved has folders on its former clusters too. Those may be switched off for good. */
import type { TenantClients } from '../../launch/tenant-clients.ts';
import type { HostingLedger } from '../../ledger/hosting.ts';
import { Failure, NotYet } from '../../runtime/problem.ts';
import type { ActionContext } from '../loop/step.ts';

/** How often an action fails for a former cluster's sake before it goes on without that. This takes some minutes. */
const MOST_TRIES = 12;

/** The YarnCluster has been deleted, or has dropped the tenant. */
export const isDisowned = ({ reason }: Failure): boolean => reason === 'ClusterNotFound' || reason === 'NoTenant';

/** Cleans up on one cluster. If that is a former cluster and is given up, it gives the failure in place of throwing it. */
export async function cleanUpOn(
  ctx: ActionContext,
  { stateFolders }: HostingLedger,
  cluster: string,
  cleanUp: (clients: TenantClients) => Promise<unknown>,
): Promise<Failure | undefined> {
  try {
    await cleanUp(await ctx.clients(cluster));
    return undefined;
  } catch (error) {
    if (cluster === stateFolders[0]?.cluster || !(error instanceof Failure) || error instanceof NotYet) throw error;
    if (isDisowned(error) || (ctx.tries ?? 0) >= MOST_TRIES) return error;
    throw error;
  }
}

/** The state folders that are left once those on these clusters are forgotten. The current state folder always is. */
export const homesWithout = ({ stateFolders }: HostingLedger, clusters: string[]): HostingLedger['stateFolders'] =>
  stateFolders.filter(({ cluster }, index) => index === 0 || !clusters.includes(cluster));
