/** Flink's configuration in layers: our defaults, the YarnCluster's, the tenant's, then the resource's own. */
import type { HostSpec } from '../api/host-spec.ts';
import type { Settings } from '../flink/flink.ts';
import { withOldSizes } from '../flink/memory.ts';
import { currentName } from '../flink/names.ts';
import { SCHEDULER } from '../flink/scaling.ts';
import { flatten, parseDuration, parseMemory } from '../flink/settings.ts';
import { SECOND } from '../runtime/clock.ts';
import { Refused } from '../runtime/problem.ts';
import { type References, readKey, textOf } from './references.ts';
import { scriptSafe } from './shell.ts';
import type { TenantClients } from './tenant-clients.ts';

const DEFAULTS: Settings = {
  'execution.checkpointing.interval': '60s',
  'execution.checkpointing.externalized-checkpoint-retention': 'RETAIN_ON_CANCELLATION',
  // Flink would ask for a core per slot, and wait in silence if that is more than YARN allows.
  'yarn.containers.vcores': '1',
  'cluster.intercept-user-system-exit': 'THROW',
  'rest.cache.checkpoint-statistics.timeout': '500ms',
  // A job id that the cluster has forgotten could be started again by a request that arrives late.
  // Flink's timers reach no further than 248 days.
  'jobstore.expiration-time': String(200 * 24 * 60 * 60),
};

/** Options that only Flink's own client reads, or that the promises depend on, and what to use in their place. */
const RESERVED: [RegExp, string][] = [
  [/^\$internal\.|^pipeline\.jars$/, 'use the fields under job'],
  [/^execution\.target$/, 'use mode'],
  [/^execution\.state-recovery\.path$/, 'use job.initialSavepointPath'],
  [/^execution\.state-recovery\.ignore-unclaimed-state$/, 'use job.allowNonRestoredState'],
  [/^execution\.state-recovery\.claim-mode$/, 'use job.claimState'],
  [
    /^yarn\.application\.(queue|priority|node-label)$|^yarn\.(tags|view\.acls|modify\.acls)$/,
    'use the fields under yarn',
  ],
  [/^yarn\.application\.id$/, 'use session.applicationId'],
  [/^yarn\.(ship-|provided\.|flink-dist-jar$)/, "use files, or the YarnCluster's distributions"],
  [/^security\.kerberos\.login\.(keytab|principal)$/, "a job's identity comes from its tenant in the YarnCluster"],
  [
    /^(high-availability\.cluster-id|cluster\.id|yarn\.container-start-command-template|job-result-store\..*)$/,
    'the operator sets it for each cluster',
  ],
  [
    /^execution\.(shutdown-on-application-finish|submit-failed-job-on-application-error)$/,
    'the operator decides when a cluster ends',
  ],
];

export const adviceOnReserved = (key: string): string | undefined =>
  RESERVED.find(([pattern]) => pattern.test(currentName(key)))?.[1];

function withoutReserved(settings: Settings): Settings {
  for (const key of Object.keys(settings)) {
    const advice = adviceOnReserved(key);
    if (advice) throw new Refused('InvalidConfiguration', `The Flink setting ${key} cannot be set: ${advice}.`);
  }
  return settings;
}

export const STOCK_REST_PORT = '8081';

/** Flink's stock file is for a cluster on one machine. Its own YARN client drops these too. */
const isStockLocalhost = ([key, value]: [string, string]): boolean =>
  value === 'localhost' && /^(jobmanager|taskmanager|rest)\.(bind-)?(rpc\.address|address|host)$/.test(key);

const layer = (raw: Record<string, unknown> | undefined): Settings =>
  withoutReserved(Object.fromEntries(Object.entries(flatten(raw)).filter((entry) => !isStockLocalhost(entry))));

const bytes = (size: string | number | undefined, field: string): string | undefined =>
  size === undefined ? undefined : `${parseMemory(String(size), field)}b`;

/** What the resource itself asks for. A field wins over the option that it stands for. */
export const declaredSettings = ({
  flinkConfiguration,
  jobManager,
  taskManager,
  adaptive,
}: HostSpec & { adaptive?: boolean }): Settings => ({
  ...layer(flinkConfiguration),
  ...flatten({
    'jobmanager.memory.process.size': bytes(jobManager?.memory, 'jobManager.memory'),
    'yarn.appmaster.vcores': jobManager?.cpu,
    'taskmanager.memory.process.size': bytes(taskManager?.memory, 'taskManager.memory'),
    'yarn.containers.vcores': taskManager?.cpu,
    'taskmanager.numberOfTaskSlots': taskManager?.slots,
    [SCHEDULER]: adaptive ? 'adaptive' : undefined,
  }),
});

/** Flink has no default size, and a total beside sizes of the parts would have to agree with them. */
function withSizes(settings: Settings): Settings {
  const unsized = (process: string): boolean =>
    !['process', 'flink', 'heap', 'task.heap'].some((part) => `${process}.memory.${part}.size` in settings);
  return {
    ...(unsized('jobmanager') && { 'jobmanager.memory.process.size': '1600m' }),
    ...(unsized('taskmanager') && { 'taskmanager.memory.process.size': '1728m' }),
    ...settings,
  };
}

export interface Resolved {
  settings: Settings;
  /** The same with a Secret's version in place of its value, so that a hash of it gives nothing away. */
  masked: Settings;
}

export const inheritedSettings = ({ cluster, tenant }: TenantClients): Settings => ({
  ...withOldSizes(layer(cluster.spec.flinkConfiguration)),
  ...withOldSizes(layer(tenant.flinkConfiguration)),
});

/** Later specs win: a job's comes after its session's. */
export async function resolveSettings(
  clients: TenantClients,
  references: References,
  specs: HostSpec[],
): Promise<Resolved> {
  const settings = { ...DEFAULTS, ...inheritedSettings(clients) };
  const masked = { ...settings };
  for (const spec of specs) {
    const declared = scriptSafe(withOldSizes(declaredSettings(spec)));
    Object.assign(settings, declared);
    Object.assign(masked, declared);
    for (const { key, secretKeyRef } of spec.flinkConfigurationFrom ?? []) {
      const { content, version } = await readKey(references, 'Secret', secretKeyRef);
      Object.assign(settings, scriptSafe(withOldSizes(layer({ [key]: textOf(content) }))));
      Object.assign(masked, withOldSizes(layer({ [key]: version })));
    }
  }
  return { settings: withSizes(settings), masked: withSizes(masked) };
}

export function wholeNumber(settings: Settings, key: string, fallback: number): number {
  const value = Number(settings[key] ?? fallback);
  if (Number.isInteger(value) && value > 0) return value;
  throw new Refused(
    'InvalidConfiguration',
    `The Flink setting ${key} must be a whole number above 0, not "${settings[key]}".`,
  );
}

/** A TaskManager takes this long to notice that it is alone and to end its tasks, by force if need be. */
export function graceOf(settings: Settings): number {
  const duration = (key: string, fallback: string): number => parseDuration(settings[key] ?? fallback, key);
  return duration('heartbeat.timeout', '50s') + duration('task.cancellation.timeout', '180s') + 5 * SECOND;
}

export const selectSettings = (settings: Settings, wanted: (key: string) => boolean): Settings =>
  Object.fromEntries(Object.entries(settings).filter(([key]) => wanted(key)));
