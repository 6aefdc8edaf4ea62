/**
 * Refuses a number that was rounded on its way to us. Only a new revision is checked, so one that already runs with such
 * a number can still be healed.
 */
import { remarkOnRounded, roundedIn } from '../flink/settings.ts';
import type { RunSpec } from '../ledger/revision.ts';
import { Refused } from '../runtime/problem.ts';
import type { TenantClients } from './tenant-clients.ts';

function refuseAny(fields: object, where = ''): void {
  const [path] = roundedIn(fields);
  if (path) throw new Refused('InvalidConfiguration', remarkOnRounded(path) + where);
}

/** `deployed` is the spec of the last revision. */
export function requireExactNumbers(
  { cluster, tenant }: TenantClients,
  spec: Partial<RunSpec> = {},
  deployed: Partial<RunSpec> = {},
): void {
  const { flinkConfiguration, restartNonce, jobManager, taskManager } = spec;
  refuseAny({ flinkConfiguration, restartNonce, jobManager, taskManager });
  // A redeploy needs a higher nonce, so a job that has used such a large one must be able to go on from there.
  if (roundedIn(deployed.redeployNonce).length === 0)
    refuseAny({ job: { savepointRedeployNonce: spec.redeployNonce } });
  // Another tenant's mistake is not this one's.
  const inherited = { ...cluster.spec, tenants: undefined, tenant };
  refuseAny(inherited, ` It is in YarnCluster ${cluster.metadata.name}.`);
}
