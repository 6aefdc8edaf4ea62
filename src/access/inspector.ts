import { directInspector, type Inspector } from '../inspect/inspector.ts';
import { referencesIn } from '../launch/references.ts';
import type { TenantClients } from '../launch/tenant-clients.ts';
import { MINUTE, systemClock as clock } from '../runtime/clock.ts';
import type { Kubernetes } from './kubernetes.ts';
import { SelfService } from './self-service.ts';

/** Connecting can mean a Kerberos login, which is too much for each request of the console. */
const CLIENTS_KEPT = MINUTE;

/** A namespace's views: through self-service where that is there, and else directly. */
export function inspectorOf(kube: Kubernetes): Inspector {
  const kept = new Map<string, { clients: TenantClients; until: number }>();
  async function clientsOf(cluster: string): Promise<TenantClients> {
    const known = kept.get(cluster);
    if (known && clock.now() < known.until) return known.clients;
    const clients = await kube.clients(cluster);
    kept.set(cluster, { clients, until: clock.now() + CLIENTS_KEPT });
    return clients;
  }
  const direct = directInspector({
    clientsOf,
    references: referencesIn(kube.core, kube.namespace),
    resources: () => kube.jobsAndSessions(),
  });
  const service = new SelfService(kube);
  const either = <T>(view: (inspector: Inspector) => Promise<T>): Promise<T> =>
    service.orDirectly(view, () => view(direct));

  return {
    live: (resource) => either((inspector) => inspector.live(resource)),
    history: (job) =>
      service.orDirectly(
        () => service.history(job),
        async (why) => {
          const { entries, leftOut } = await direct.history(job);
          return { entries, leftOut: leftOut && why ? `${why}\nDirectly: ${leftOut}` : leftOut };
        },
      ),
    log: (resource, query, reader) => either((inspector) => inspector.log(resource, query, reader)),
    page: (resource, path) => either((inspector) => inspector.page(resource, path)),
    capacity: (cluster) => either((inspector) => inspector.capacity(cluster)),
  };
}
