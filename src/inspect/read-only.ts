/** Stand-ins for Kubernetes and for clients, for commands that must write nothing. */
import type { Resource } from '../api/resource.ts';
import type { Context } from '../controllers/context.ts';
import { refuse } from '../controllers/loop/reads.ts';
import { type Connect, cachedTenants } from '../controllers/tenants.ts';
import { diskSpool } from '../flink/spool.ts';
import { type Core, keyOf, type Store } from '../kube/store.ts';
import { systemClock as clock } from '../runtime/clock.ts';
import { randomIds } from '../runtime/ids.ts';
import type { Log } from '../runtime/log.ts';

const ignore = (): void => {};

export const SILENT: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

export function storeOf<R extends Resource>(resources: R[] = []): Store<R> {
  const get = (key: string): R | undefined => resources.find((resource) => keyOf(resource) === key);
  const writes = { writeStatus: refuse, setFinalizer: refuse, create: refuse, update: refuse, delete: refuse };
  return { ...writes, get, fetch: async (key) => get(key), list: () => resources, onChange: ignore };
}

export const readOnlyCore = (read: Core['read']): Core => ({
  read,
  writeSecret: refuse,
  publish: refuse,
  emit: ignore,
});

type Snapshot = { [Kind in 'clusters' | 'jobs' | 'sessions']?: ReturnType<Context[Kind]['list']> };

/** What the controllers' own code needs, over resources that have been read once. */
export function contextOf(core: Core, connect: Connect, snapshot: Snapshot): Context {
  const clusters = storeOf(snapshot.clusters);
  return {
    clock,
    ids: randomIds,
    log: SILENT,
    spool: diskSpool,
    core,
    clusters,
    jobs: storeOf(snapshot.jobs),
    sessions: storeOf(snapshot.sessions),
    blueGreenJobs: storeOf(),
    savepoints: storeOf(),
    rollouts: storeOf(),
    tenants: cachedTenants({ clock, core, clusters, connect }),
  };
}

/** A resource as the API server would hold it just after its creation. */
export const newResource = <Spec, Meta extends { name: string }>(
  { apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>,
  metadata: Meta,
  spec: Spec,
): Resource<Spec, never> & { metadata: Meta } => ({
  apiVersion,
  kind,
  metadata: { ...metadata, uid: 'UID', resourceVersion: '0', generation: 1, creationTimestamp: '' },
  spec,
});
