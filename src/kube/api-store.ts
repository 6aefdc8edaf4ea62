import type { Kind } from '../api/kind.ts';
import { API_VERSION, type Resource } from '../api/resource.ts';
import { sameJson } from '../runtime/ids.ts';
import { type ApiServer, type Call, tolerate } from './api-server.ts';
import { type Cache, type Listener, slim } from './cache.ts';
import { collectionOf, ownedBy, pathOf } from './collection.ts';
import { Conflict, FINALIZER, type Key, keyOf, type NewResource, type Store } from './store.ts';

/** The Store of one of our kinds on a real API server. */
export class ApiStore<R extends Resource> implements Store<R> {
  readonly #api: ApiServer;
  readonly #kind: Kind;
  readonly #cache: Cache<R>;

  constructor(api: ApiServer, kind: Kind, cache: Cache<R>) {
    this.#api = api;
    this.#kind = kind;
    this.#cache = cache;
  }

  get(key: Key): R | undefined {
    return this.#cache.get(key);
  }

  list(): R[] {
    return this.#cache.list();
  }

  onChange(listener: Listener<R>): void {
    this.#cache.onChange(listener);
  }

  async fetch(key: Key): Promise<R | undefined> {
    const known = this.get(key);
    const found = await this.#api.send<R>({ path: this.#path(key) }).then(slim, tolerate(404));
    if (found) this.#cache.update(found);
    else if (known) this.#cache.remove(known);
    return found;
  }

  async writeStatus(resource: R, status: NonNullable<R['status']>): Promise<R> {
    if (sameJson(status, resource.status)) return resource;
    // A label or annotation that is left out stays, but whoever applied it no longer owns it, and cannot remove it.
    const { apiVersion, kind, metadata } = resource;
    const path = `${this.#path(keyOf(resource))}/status`;
    return this.#write(resource, { method: 'PUT', path, body: { apiVersion, kind, metadata, status } }, status);
  }

  async setFinalizer(resource: R, present: boolean): Promise<R> {
    const { resourceVersion, finalizers = [] } = resource.metadata;
    if (finalizers.includes(FINALIZER) === present) return resource;
    const wanted = present ? [...finalizers, FINALIZER] : finalizers.filter((name) => name !== FINALIZER);
    const written = await this.#write(resource, {
      method: 'PATCH',
      path: this.#path(keyOf(resource)),
      // No namesake can have this version, so it stands for the UID too.
      body: { metadata: { resourceVersion, finalizers: wanted } },
    });
    // The write that completes a deletion is answered with a resource that no longer exists.
    if (written.metadata.deletionTimestamp && wanted.length === 0) this.#cache.remove(written);
    return written;
  }

  async create({ metadata: { owner, ...metadata }, spec }: NewResource<R>): Promise<void> {
    const body = {
      apiVersion: API_VERSION,
      kind: this.#kind.kind,
      metadata: { ...metadata, ownerReferences: owner && ownedBy(owner) },
      spec,
    };
    const path = pathOf(collectionOf(this.#kind), metadata.namespace);
    const created = await this.#api.send<R>({ method: 'POST', path, body }).then(slim, tolerate(409));
    if (created) this.#cache.put(created);
  }

  async update(resource: R, { metadata: { owner, labels }, spec }: NewResource<R>): Promise<void> {
    const metadata = {
      ...resource.metadata,
      labels: { ...resource.metadata.labels, ...labels },
      ownerReferences: owner && ownedBy(owner),
    };
    await this.#write(resource, {
      method: 'PUT',
      path: this.#path(keyOf(resource)),
      body: { ...resource, metadata, spec },
    });
  }

  async delete(resource: R): Promise<void> {
    const body = { preconditions: { uid: resource.metadata.uid } };
    await this.#api.send({ method: 'DELETE', path: this.#path(keyOf(resource)), body }).catch(tolerate(404, 409));
    await this.fetch(keyOf(resource));
  }

  async #write(resource: R, call: Call, status = resource.status): Promise<R> {
    const sent = { spec: resource.spec, status } as Partial<R>;
    const written = await this.#cache.sending(keyOf(resource), sent, async () => {
      const reply = await this.#api.send<R>(call).then(slim, tolerate(404, 409));
      const own = reply && this.#cache.withSentParts(reply);
      if (own) this.#cache.update(own);
      return own;
    });
    if (written) return written;
    // The next pass then starts from the truth, even if the watch is lagging.
    await this.fetch(keyOf(resource));
    throw new Conflict(`${resource.kind} ${keyOf(resource)} has changed`);
  }

  #path(key: Key): string {
    const [name, namespace] = key.split('/').reverse();
    return pathOf(collectionOf(this.#kind), namespace, name);
  }
}
