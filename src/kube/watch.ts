import { backoff, type Cancel, type Clock, MINUTE, SECOND } from '../runtime/clock.ts';
import type { Log } from '../runtime/log.ts';
import { metrics } from '../runtime/metrics.ts';
import { messageOf } from '../runtime/problem.ts';
import { type ApiServer, Rejected } from './api-server.ts';
import { type Cache, slim, type Versioned } from './cache.ts';
import { type Collection, pathOf } from './collection.ts';

/** What every part of this layer works with. */
export interface Kube {
  api: ApiServer;
  clock: Clock;
  log: Log;
}

export interface Selection extends Collection {
  /** Absent: all. */
  namespace?: string;
  labelSelector?: string;
  /** For a kind that came with a later release: without its CRD, or the right to list it, there are none. */
  isOptional?: boolean;
}

interface Page<R> {
  items: R[];
  metadata: { resourceVersion: string; continue?: string };
}

type Change<R> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: R }
  | { type: 'ERROR'; object: { code: number; message: string } };

/** The server is asked to end each watch after this long, so one that outlasts it has gone silent. */
const WATCH_LENGTH = 20 * SECOND;
const WATCH_GRACE = 5 * SECOND;
/** Repairs whatever a watch has missed without an error. */
const RELIST_EVERY = 10 * MINUTE;
const LIST_TIMEOUT = 30 * SECOND;
const PAGE_SIZE = 250;
/** A round that ends sooner counts towards the back-off, whatever its outcome. */
const HEALTHY_ROUND = 2 * SECOND;

/** Keeps a cache equal to a selection of resources, from construction until `stop()`. */
export class Watch<R extends Versioned> {
  /** Resolves when the first list is in the cache. */
  readonly synced: Promise<void>;
  /** Why the cache may be stale, until the server is heard from again. */
  failure: string | undefined;
  readonly #kube: Kube;
  readonly #selection: Selection;
  readonly #cache: Cache<R>;
  readonly #stopping = new AbortController();
  #onSynced = (): void => {};
  #cancelNext: Cancel | undefined;
  /** Where to resume. Absent when a list is needed. */
  #version: string | undefined;
  #isMissing = false;
  #listedAt: number | undefined;
  #shortRounds = 0;

  constructor(kube: Kube, selection: Selection, cache: Cache<R>) {
    this.#kube = kube;
    this.#selection = selection;
    this.#cache = cache;
    this.synced = new Promise((resolve) => {
      this.#onSynced = resolve;
    });
    metrics.watchFailures.inc(this.#labels, 0);
    void this.#round();
  }

  stop(): void {
    this.#stopping.abort();
    this.#cancelNext?.();
  }

  async #round(): Promise<void> {
    const { clock } = this.#kube;
    const start = clock.now();
    try {
      if (this.#version === undefined || start - (this.#listedAt ?? 0) >= RELIST_EVERY) await this.#list();
      if (!this.#stopping.signal.aborted) await this.#follow();
      metrics.watchUp.set(this.#labels, 1);
      this.failure = undefined;
    } catch (error) {
      this.#recover(error);
    }
    if (this.#stopping.signal.aborted) return;
    this.#shortRounds = clock.now() - start < HEALTHY_ROUND ? this.#shortRounds + 1 : 0;
    const delay = this.#shortRounds === 0 ? 0 : backoff(this.#shortRounds, 100, 5 * SECOND);
    this.#cancelNext = clock.after(delay, () => void this.#round());
  }

  #recover(error: unknown): void {
    if (this.#stopping.signal.aborted) return;
    const { log } = this.#kube;
    const code = error instanceof Rejected ? error.code : undefined;
    if (code !== undefined) this.#version = undefined;
    const fields = { path: this.#path, error: messageOf(error) };
    if (code === 410) return log.debug('Watch expired', fields);
    if (this.#selection.isOptional && (code === 404 || code === 403)) {
      if (!this.#isMissing) log.info('Doing without a kind until it can be listed', fields);
      [this.#isMissing, this.failure] = [true, undefined];
      return this.#onSynced();
    }
    this.failure = fields.error;
    metrics.watchUp.set(this.#labels, 0);
    metrics.watchFailures.inc(this.#labels);
    if (code === 404) log.error('A CRD is missing: run `flink-yarn crds | kubectl apply -f -`', fields);
    else log.warn('Watch interrupted', fields);
  }

  get #labels(): { resource: string; scope: string } {
    return { resource: this.#selection.plural, scope: this.#selection.namespace ?? '*' };
  }

  get #path(): string {
    return pathOf(this.#selection, this.#selection.namespace);
  }

  async #list(): Promise<void> {
    const { namespace, labelSelector } = this.#selection;
    await this.#cache.reload(namespace, async () => {
      const items: R[] = [];
      let page: Page<R> | undefined;
      do {
        page = await this.#kube.api.send<Page<R>>({
          path: this.#path,
          query: { labelSelector, limit: String(PAGE_SIZE), continue: page?.metadata.continue },
          timeout: LIST_TIMEOUT,
          signal: this.#stopping.signal,
        });
        const listed = page.items.map((item) => this.#cache.sameAs(item) ?? slim(item));
        items.push(...listed);
        // Thousands take seconds. Whoever needs them all waits for `synced`, and the console shows what it has.
        if (this.#listedAt === undefined) for (const item of listed) this.#cache.put(item);
      } while (page.metadata.continue);
      this.#version = page.metadata.resourceVersion;
      return items;
    });
    // A list that works after a failure says nothing of the watch that follows it.
    if (this.#shortRounds === 0) metrics.watchUp.set(this.#labels, 1);
    this.failure = undefined;
    this.#listedAt = this.#kube.clock.now();
    this.#onSynced();
  }

  #follow(): Promise<void> {
    const query = {
      watch: 'true',
      labelSelector: this.#selection.labelSelector,
      resourceVersion: this.#version,
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(WATCH_LENGTH / SECOND),
    };
    return this.#kube.api.stream<Change<R>>(
      { path: this.#path, query, timeout: WATCH_LENGTH + WATCH_GRACE, signal: this.#stopping.signal },
      (change) => this.#apply(change),
    );
  }

  #apply({ type, object }: Change<R>): void {
    if (type === 'ERROR') throw new Rejected(object.code, object.message);
    if (type === 'DELETED') this.#cache.remove(object);
    else if (type !== 'BOOKMARK') this.#cache.put(slim(object));
    this.#version = object.metadata.resourceVersion;
    this.failure = undefined;
  }
}
