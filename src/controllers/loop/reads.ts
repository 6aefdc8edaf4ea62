/** An action that only finds things out gets clients that cannot write. */
import type { Connection } from '../../launch/tenant-clients.ts';
import { Refused } from '../../runtime/problem.ts';
import type { ActionContext } from './step.ts';

export const refuse = (): Promise<never> => Promise.reject(new Refused('ReadOnly', 'This client may only read.'));

/** The client with only the named methods and the replacements. Any other is refused, also one that is added later. */
export const restricted = <T extends object>(client: T, allowed: readonly (keyof T)[], instead: Partial<T> = {}): T =>
  new Proxy(client, {
    get(target, key) {
      const name = key as keyof T;
      return instead[name] ?? (allowed.includes(name) || !(name in target) ? target[name] : refuse);
    },
  });

/** An application id that is never submitted leaves no trace, and comes with YARN's limits. */
const YARN_READS = [
  'info',
  'size',
  'queue',
  'createsQueues',
  'newApplication',
  'application',
  'liveApplications',
  'containers',
  'nodes',
  'drainingNodes',
  'node',
  'diagnostics',
  'log',
  'openLog',
] as const;
export const FLINK_READS = [
  'configuration',
  'overview',
  'version',
  'memory',
  'jobs',
  'time',
  'offsets',
  'counters',
  'mainFailure',
  'vertices',
  'requirements',
  'flow',
  'activity',
  'isBatch',
  'result',
  'failures',
  'mayHang',
  'blockedTask',
  'checkpoints',
  'recentCheckpoints',
  'checkpointSettings',
  'savepoint',
] as const;

export const readOnly = <C extends Connection>(clients: C): C => ({
  ...clients,
  hdfs: restricted(clients.hdfs, ['qualify', 'status', 'list', 'open', 'readText']),
  objects: restricted(clients.objects, ['qualify', 'status', 'list', 'open']),
  yarn: restricted(clients.yarn, YARN_READS),
  flink: (address) => restricted(clients.flink(address), FLINK_READS),
});

export const forReading = (ctx: ActionContext): ActionContext => ({
  ...ctx,
  clients: async (cluster) => readOnly(await ctx.clients(cluster)),
});
