/** Whether an operator is at work. A status cannot say so itself, since a settled one is never written. */
import type { Workload } from '../inspect/summary.ts';
import { ApiServer, Rejected, tolerate } from '../kube/api-server.ts';
import { pathOf } from '../kube/collection.ts';
import { timestamp } from '../kube/conditions.ts';
import { type Lease, LEASES } from '../kube/election.ts';
import { systemClock as clock, SECOND } from '../runtime/clock.ts';

/** Longer than another replica needs to take over, with room for a clock that is off. */
const LAPSED = 30 * SECOND;

/** `lease` is the `namespace/name` from a status. Gives nothing while it is renewed, or if the user may not read it. */
export async function absenceOf(api: ApiServer, lease: string | undefined): Promise<string | undefined> {
  const [namespace, name] = lease?.split('/') ?? [];
  if (!namespace || !name) return undefined;
  const found = await api.send<Lease>({ path: pathOf(LEASES, namespace, name) }).catch((error: unknown) => {
    if (error instanceof Rejected && error.code === 404) return { spec: undefined };
    return tolerate(403)(error);
  });
  const renewed = Date.parse(found?.spec?.renewTime ?? '');
  if (!found || clock.now() < renewed + LAPSED) return undefined;
  const since = Number.isNaN(renewed) ? '' : ` since ${timestamp(renewed)}`;
  return `No operator has been at work${since}. Nothing has kept the status current, heals a job, or carries out an edit. See docs/runbook.md#the-operator-does-not-work.`;
}

export const leaseOf = ({ status }: Workload): string | undefined => status?.operatorLease;
