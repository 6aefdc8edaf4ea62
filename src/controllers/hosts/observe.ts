import { type HostView, observeHost } from '../../launch/observe.ts';
import type { Host } from '../../ledger/host.ts';
import type { HostingLedger } from '../../ledger/hosting.ts';
import { observe } from '../../runtime/observation.ts';
import { Failure, problemOf, Refused } from '../../runtime/problem.ts';
import { turnsOf } from '../admission/rollout-turns.ts';
import { demandForRoom } from '../admission/standbys.ts';
import type { Context } from '../context.ts';
import { stalled, unknown } from '../loop/step.ts';
import { differencesOf } from './outdated.ts';
import type { Serving } from './serving.ts';
import type { Hosted, HostingWorld } from './world.ts';

type Surroundings = Pick<
  HostingWorld,
  'location' | 'maintenance' | 'hosts' | 'turns' | 'differences' | 'demandForRoom'
>;

async function observeLocation(
  { tenants }: Context,
  { metadata, spec }: Hosted,
  path: string,
): Promise<HostingWorld['location']> {
  try {
    const { stateDir, cluster } = await tenants.get(spec.cluster, metadata.namespace);
    const stateFolder = { cluster: spec.cluster, folder: `${stateDir}/${metadata.namespace}/${path}` };
    return { stateFolder, generation: cluster.metadata.generation };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { failure: (error instanceof Refused ? stalled : unknown)(problemOf(error)) };
  }
}

/**
 * @param path The resource's folder, under its namespace's.
 * @param proving The host whose end has to be proved, because a run may be on it.
 * @param run The last run that Flink has reported.
 * @param serving The host to compare with a new one.
 */
export async function observeSurroundings(
  context: Context,
  resource: Hosted,
  ledger: HostingLedger,
  {
    path,
    proving,
    serving,
    run,
  }: { path: string; proving?: string; serving?: Serving; run?: Record<'id' | 'app', string> },
): Promise<Surroundings> {
  const view = async (host: Host): Promise<[string, HostView]> => {
    const clients = await observe(context.tenants.get(host.cluster, resource.metadata.namespace));
    if (clients.is !== 'present') return [host.app, { report: clients, jobManager: clients }];
    const [now, { uid }] = [context.clock.now(), resource.metadata];
    const sighting = context.sightings?.of(uid, host.app);
    const job = run?.app === host.app ? run.id : undefined;
    const seen = await observeHost(clients.value, host, { now, thorough: host.app === proving, sighting, job });
    context.sightings?.observed(uid, host.app, seen, now);
    return [host.app, seen];
  };
  const [location, views, differences] = await Promise.all([
    observeLocation(context, resource, path),
    Promise.all(ledger.hosts.map(view)),
    serving && observe(differencesOf(context, serving)),
  ]);
  const maintenanceOf = (cluster: string): Surroundings['maintenance'] =>
    context.clusters.get(cluster)?.spec.maintenance;
  // A spec that names no usable cluster leaves the resource where it was.
  const cluster = ('failure' in location && ledger.stateFolders[0]?.cluster) || resource.spec.cluster;
  const isHeld = ledger.hosts.some((host) => maintenanceOf(host.cluster) === 'hold');
  const maintenance = isHeld ? 'hold' : maintenanceOf(cluster);
  return {
    location,
    hosts: Object.fromEntries(views),
    maintenance,
    differences,
    turns: turnsOf(context, resource),
    demandForRoom: () => demandForRoom(context, resource),
  };
}
