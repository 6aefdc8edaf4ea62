/** Refuses what Flink would accept and then fail on, or ignore. Only a new revision is checked, so one that runs can still be healed. */
import type { HostSpec } from '../api/host-spec.ts';
import type { Distribution } from '../api/yarn-cluster.ts';
import { flatten } from '../flink/settings.ts';
import { Refused } from '../runtime/problem.ts';
import { readDistribution } from './distribution.ts';
import type { TenantClients } from './tenant-clients.ts';

const LOCAL = /^\s*file:/i;
const ON_ONE_DISK = "is on one node's own disk, and the next container may run on another. Use HDFS or an object store";

const OPTIONS: [key: string, value: RegExp, why: string][] = [
  ['scheduler-mode', /reactive/i, 'cannot be reactive on YARN. Use autoscaler, or kubectl scale'],
  ['high-availability.storageDir', LOCAL, ON_ONE_DISK],
  [
    'security.kerberos.krb5-conf.path',
    /./,
    "names a file on the machine of Flink's client. Ship it under files as krb5.conf, and add -Djava.security.krb5.conf=krb5.conf to env.java.opts.all",
  ],
];

export function refuseLocalSnapshot(path: string | undefined): void {
  if (LOCAL.test(path ?? '')) throw new Refused('InvalidPath', `job.initialSavepointPath ${ON_ONE_DISK}.`);
}

async function requireLogback({ hdfs }: TenantClients, spec: HostSpec, distribution: Distribution): Promise<void> {
  const { logConfiguration = {}, files = [] } = spec;
  if (!('logback.xml' in logConfiguration) || 'log4j.properties' in logConfiguration) return;
  const jars = [...files.map(({ name }) => name), ...Object.keys((await readDistribution(hdfs, distribution)).files)];
  if (jars.some((name) => name.includes('logback-classic'))) return;
  throw new Refused(
    'InvalidConfiguration',
    'logConfiguration has only logback.xml, and the distribution is not known to have Logback, so there would be no log. Give a log4j.properties too.',
  );
}

export async function refuseUnworkable(
  clients: TenantClients,
  spec: HostSpec,
  distribution: Distribution,
): Promise<void> {
  const options = flatten(spec.flinkConfiguration);
  const [key, , why] = OPTIONS.find(([name, value]) => value.test(options[name] ?? '')) ?? [];
  if (key) throw new Refused('InvalidConfiguration', `The Flink setting ${key} ${why}.`);
  await requireLogback(clients, spec, distribution);
}
