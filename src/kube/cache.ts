import { sameJson } from '../runtime/ids.ts';
import { type Key, keyOf } from './store.ts';

export interface Versioned {
  metadata: { name: string; namespace?: string; uid: string; resourceVersion: string; managedFields?: unknown };
}

export type Listener<R> = (now: R | undefined, before: R | undefined) => void;

const versionOf = ({ metadata }: Versioned): bigint => BigInt(metadata.resourceVersion);

/** Nothing here reads managedFields, which often outweigh the rest of a resource. */
export function slim<R extends Versioned>(resource: R): R {
  const { managedFields: _, ...metadata } = resource.metadata;
  return { ...resource, metadata };
}

/** The newest known version of each resource. Watches and replies feed it in any order, and it never steps back. */
export class Cache<R extends Versioned> {
  readonly #items = new Map<Key, R>();
  /** The last version of what has been removed since the last list, since a lagging watch may still report it. */
  readonly #removed = new Map<Key, bigint>();
  readonly #sent = new Map<Key, Partial<R>>();
  readonly #listeners: Listener<R>[] = [];

  get(key: Key): R | undefined {
    return this.#items.get(key);
  }

  /** Our own copy of this very version. A list that uses it does not hold everything in memory twice. */
  sameAs(resource: R): R | undefined {
    const known = this.get(keyOf(resource));
    return known?.metadata.resourceVersion === resource.metadata.resourceVersion ? known : undefined;
  }

  list(): R[] {
    return [...this.#items.values()];
  }

  onChange(listener: Listener<R>): void {
    this.#listeners.push(listener);
  }

  put(resource: R): void {
    const known = this.get(keyOf(resource));
    const newest = known ? versionOf(known) : (this.#removed.get(keyOf(resource)) ?? -1n);
    if (versionOf(resource) > newest) this.#set(keyOf(resource), this.withSentParts(resource));
  }

  /**
   * While a write is under way, its own parts stand in for equal ones, whether the reply or a watch brings those first. What
   * is worked out from a spec or a status is memoized, and a second copy would take memory.
   */
  async sending<T>(key: Key, parts: Partial<R>, write: () => Promise<T>): Promise<T> {
    this.#sent.set(key, parts);
    try {
      return await write();
    } finally {
      this.#sent.delete(key);
    }
  }

  withSentParts(resource: R): R {
    const parts = this.#sent.get(keyOf(resource));
    const own = parts && { ...resource, ...parts };
    return own && sameJson(own, resource) ? own : resource;
  }

  /** For a reply, which the news of a deletion may have overtaken: it brings nothing back. */
  update(resource: R): void {
    if (this.get(keyOf(resource))) this.put(resource);
  }

  /** Leaves a namesake alone. */
  remove(resource: R): void {
    const key = keyOf(resource);
    const known = this.get(key);
    if (known?.metadata.uid !== resource.metadata.uid) return;
    this.#removed.set(key, versionOf(versionOf(known) > versionOf(resource) ? known : resource));
    this.#set(key, undefined);
  }

  /**
   * Replaces a namespace's resources, or all, with a fresh list. The list wins even with lower versions, as after
   * a restore of etcd, except over what was written while it was being read.
   */
  async reload(namespace: string | undefined, read: () => Promise<R[]>): Promise<void> {
    this.#removed.clear();
    const before = new Map(this.#items);
    const listed = new Map((await read()).map((resource) => [keyOf(resource), resource]));
    const untouched = (key: Key): boolean => this.get(key) === before.get(key);
    for (const [key, { metadata }] of before) {
      const covered = namespace === undefined || metadata.namespace === namespace;
      if (covered && !listed.has(key) && untouched(key)) this.#set(key, undefined);
    }
    for (const [key, resource] of listed) {
      if (!untouched(key)) this.update(resource);
      else if (!this.sameAs(resource)) this.#set(key, resource);
    }
  }

  #set(key: Key, now: R | undefined): void {
    const before = this.get(key);
    if (now) this.#items.set(key, now);
    else this.#items.delete(key);
    for (const listener of this.#listeners) listener(now, before);
  }
}
