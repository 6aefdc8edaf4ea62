/** What can be done to a host. Each is safe to repeat, and safe if it arrives late. */
import { isAdaptive } from '../../flink/scaling.ts';
import { type AppId, epochOf } from '../../hadoop/yarn.ts';
import type { Blueprint } from '../../launch/blueprint.ts';
import type { Launch } from '../../launch/launch-context.ts';
import { isJobManagerOf, ownReport, requireItsCluster, resourceManagersOf } from '../../launch/observe.ts';
import { checkSizes, DEFAULT_QUEUE } from '../../launch/placement.ts';
import { graceOf } from '../../launch/settings.ts';
import { rehearse, stage, urisOf } from '../../launch/staging.ts';
import { filesAt, type TenantClients } from '../../launch/tenant-clients.ts';
import { zooKeeperOf } from '../../launch/zookeeper.ts';
import type { Host } from '../../ledger/host.ts';
import { hostingOf, isReleased } from '../../ledger/hosting.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { sameJson } from '../../runtime/ids.ts';
import { Refused, unlessRefused } from '../../runtime/problem.ts';
import type { Action, ActionContext } from '../loop/step.ts';
import { USABLE_LIFE } from './renewal.ts';

type Origin = NonNullable<Host['origin']>;
export type Launchable = Host & { origin: Origin; archive: string };

export const isLaunchable = (host: Host): host is Launchable => host.origin !== undefined && host.archive !== undefined;

export interface Design {
  blueprint: Blueprint;
  boot?: Launch['boot'];
}

export function launchOf(
  { resource }: ActionContext,
  { app, origin, archive, lease }: Launchable,
  boot: Launch['boot'],
): Launch {
  const { namespace, name, uid } = resource.metadata;
  return { app, owner: { kind: resource.kind, namespace, name, uid }, folder: origin.folder, archive, boot, lease };
}

/** A host that has an id and has passed every check, but that YARN has not heard of. */
export async function draft(
  ctx: ActionContext,
  clients: TenantClients,
  { blueprint, boot }: Design,
  { revision, work, keepsArchive = false }: { revision: string; work: string; keepsArchive?: boolean },
): Promise<Launchable> {
  const { hash, inputs, sizes, settings, keptSlots: slots, placement, leaseMillis } = blueprint;
  const { name, deletionTimestamp } = clients.cluster.metadata;
  if (deletionTimestamp)
    throw new Refused('ClusterDeleting', `YarnCluster ${name} is being deleted, and starts nothing new.`);
  const [{ id: app, maximum }, queue] = await Promise.all([
    clients.yarn.newApplication(),
    placement.queue === DEFAULT_QUEUE ? undefined : clients.yarn.queue(placement.queue),
  ]);
  checkSizes(settings, maximum, "YARN's maximum");
  if (queue?.largestContainer) checkSizes(settings, queue.largestContainer, `the maximum of the queue ${queue.path}`);
  const folder = `${work}/hosts/${app}`;
  const host: Launchable = {
    app,
    cluster: name,
    resourceManagers: resourceManagersOf(clients),
    owned: true,
    stage: 'intended',
    since: ctx.context.clock.now(),
    ...(boot && { applicationMode: true }),
    origin: {
      revision,
      hash,
      inputs,
      sizes,
      folder,
      slots,
      queue: placement.queue,
      adaptive: isAdaptive(settings) || undefined,
    },
    archive: settings['jobmanager.archive.fs.dir'] ?? (keepsArchive ? `${work}/archive` : `${folder}/archive`),
    zooKeeper: zooKeeperOf(settings, app),
    graceMs: graceOf(settings),
    lease: leaseMillis === undefined ? undefined : { folder: `${folder}/lease`, millis: leaseMillis },
    loads: 0,
    nodes: [],
  };
  const submission = rehearse(blueprint, launchOf(ctx, host, boot));
  const life = await clients.kerberos?.tokens.life(urisOf(submission));
  return life === undefined ? host : { ...host, renewal: { at: host.since + Math.round(life * USABLE_LIFE) } };
}

/** YARN forgets old applications, and all of them if it restarts without recovery. It would then start the id anew. */
const SAFE_TO_REPEAT = 10 * MINUTE;

export const launchKey = (app: AppId): string => `launch:${app}`;

export const launch = (
  host: Launchable,
  design: (ctx: ActionContext, clients: TenantClients) => Promise<Design>,
): Action<'sent' | 'expired'> => ({
  key: launchKey(host.app),
  changes: 'anything',
  async run(ctx) {
    const clients = await ctx.clients(host.cluster);
    requireItsCluster(clients, host);
    const { blueprint, boot } = await design(ctx, clients);
    // A rollout that fails goes back to the distribution on record.
    if (!sameJson(blueprint.distribution, host.origin.inputs?.distribution ?? blueprint.distribution)) return 'expired';
    await clients.hdfs.makeFolder(host.origin.folder, 0o700);
    const submission = await stage(clients, blueprint, launchOf(ctx, host, boot));
    // The files are staged first: whoever gives the host up after this point removes them, which voids the submission.
    const [{ epoch, recovers }] = await Promise.all([
      clients.yarn.info(),
      ctx.confirm(({ status }) => {
        const saved = hostingOf(status?.ledger)?.hosts.find(({ app }) => app === host.app);
        return saved?.stage === 'intended' && !isReleased(saved);
      }),
    ]);
    const mayHaveForgotten = !recovers && epoch !== epochOf(host.app);
    if (mayHaveForgotten || ctx.context.clock.now() - host.since > SAFE_TO_REPEAT) return 'expired';
    await clients.yarn.submit(submission);
    return 'sent';
  },
});

const onHost = (verb: string, host: Host, run: (clients: TenantClients) => Promise<void>): Action<void> => ({
  key: `${verb}:${host.app}`,
  changes: 'ends',
  run: async (ctx) => run(await ctx.clients(host.cluster)),
});

/** A submission may still be on its way, so an id that YARN has not reported is used up before it is dropped. */
export const fence = (host: Host): Action<void> =>
  onHost('fence', host, async (clients) => {
    requireItsCluster(clients, host);
    await clients.yarn.fence(host.app);
  });

export const kill = (host: Host, why: string): Action<void> =>
  onHost('kill', host, async (clients) => {
    if (await ownReport(clients, host.app)) await clients.yarn.kill(host.app, why);
  });

export const shutDown = (host: Host, address: string): Action<void> =>
  onHost('shut-down', host, async (clients) => {
    const flink = clients.flink(address);
    if (await isJobManagerOf(flink, host.app)) await flink.shutDown();
  });

/** Where under `storageDir` Flink makes a folder for each cluster. Only Flink 2 has the last. */
const STORES = ['', '/job-result-store', '/application-result-store'];

/** These folders are outside ours, so the operator may be unable to reach them or forbidden to remove them. They then stay. */
async function removeStorage(clients: TenantClients, { app, zooKeeper }: Host): Promise<void> {
  const storageDir = zooKeeper?.storageDir;
  if (storageDir)
    for (const store of STORES) await filesAt(clients, storageDir)?.remove(`${storageDir}${store}/${app}`);
}

/** Removes the files of a host that has ended. An adopted application was staged where Flink's own client does it. */
export const sweep = (host: Host): Action<void> => ({
  ...onHost('sweep', host, async (clients) => {
    await clients.hdfs.remove(host.origin?.folder ?? `/user/${clients.tenant.user}/.flink/${host.app}`);
    await removeStorage(clients, host).catch(unlessRefused);
  }),
  changes: 'removes',
  isBookkeeping: () => true,
});
