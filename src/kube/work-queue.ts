import PQueue from 'p-queue';
import { backoff, type Cancel, type Clock, SECOND } from '../runtime/clock.ts';
import type { Log } from '../runtime/log.ts';
import { metrics, secondsSince } from '../runtime/metrics.ts';
import { Pacer } from '../runtime/pacer.ts';
import { Failure, problemOf } from '../runtime/problem.ts';
import { FairQueue } from '../runtime/fair-queue.ts';
import { Conflict, type Key } from './store.ts';

/** One pass over a key. The result is the delay until the next, if one is wanted without a change. */
export type Handler = (key: Key) => Promise<number | undefined>;

export interface QueueOptions {
  clock: Clock;
  log: Log;
  name: string;
  concurrency: number;
}

/** News is a change that status does not show yet. Routine is the next step of work under way, of which there is far more. */
export type Cause = 'news' | 'routine';

/** Beyond so many passes at once, further ones are paced. More would get no more done, and would hold up news. */
const UNPACED = 4;

const namespaceOf = (key: Key): string => key.slice(0, key.indexOf('/') + 1);

/**
 * Runs a handler for keys: duplicates merge, and a key never runs twice at once.
 * News and routine take turns, and so do the namespaces within each.
 */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #handler: Handler;
  /** Holds one anonymous task for each waiting key. Which key a task gets is decided when it starts. */
  readonly #workers: PQueue;
  readonly #waiting = { news: new FairQueue<Key>(), routine: new FairQueue<Key>() };
  readonly #running = new Map<Key, { again?: Cause }>();
  readonly #timers = new Map<Key, Cancel>();
  readonly #failures = new Map<Key, number>();
  readonly #pacer: Pacer;
  #lastWasNews = false;
  #stopped = false;

  constructor(options: QueueOptions, handler: Handler) {
    this.#options = options;
    this.#handler = handler;
    this.#pacer = new Pacer(options.clock);
    this.#workers = new PQueue({ concurrency: options.concurrency });
    for (const result of ['success', 'conflict', 'error']) metrics.reconciles.inc({ kind: options.name, result }, 0);
  }

  /** Asks for a pass that starts after this call, and never inside it. */
  add(key: Key, cause: Cause = 'routine'): void {
    if (this.#stopped) return;
    const running = this.#running.get(key);
    if (running) {
      if (running.again !== 'news') running.again = cause;
      return;
    }
    const { news, routine } = this.#waiting;
    const namespace = namespaceOf(key);
    if (news.has(namespace, key)) return;
    const wasWaiting = routine.has(namespace, key);
    if (cause === 'news') routine.delete(namespace, key);
    this.#waiting[cause].add(namespace, key);
    if (wasWaiting) return;
    this.#timers.get(key)?.();
    this.#timers.delete(key);
    metrics.waiting.inc({ kind: this.#options.name });
    queueMicrotask(() => void this.#workers.add(() => this.#work()));
  }

  /** For a key that is idle. An earlier pass takes the place of this one. */
  addAfter(key: Key, delay: number): void {
    if (this.#stopped) return;
    const cancel = this.#options.clock.after(delay, () => this.add(key));
    this.#timers.set(key, cancel);
  }

  /** Drops what waits, and resolves when the passes under way have ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#pacer.end();
    for (const line of Object.values(this.#waiting)) line.clear();
    for (const cancel of this.#timers.values()) cancel();
    await this.#workers.onIdle();
  }

  #take(): Key | undefined {
    const { news, routine } = this.#waiting;
    this.#lastWasNews = !news.isEmpty && (routine.isEmpty || !this.#lastWasNews);
    return (this.#lastWasNews ? news : routine).take();
  }

  async #work(): Promise<void> {
    const { clock, name: kind } = this.#options;
    if (this.#running.size >= UNPACED) await this.#pacer.turn();
    metrics.waiting.dec({ kind });
    const key = this.#take();
    if (key === undefined) return;
    const pass: { again?: Cause } = {};
    this.#running.set(key, pass);
    const start = clock.now();
    metrics.active.inc({ kind });
    const delay = await this.#attempt(key);
    metrics.active.dec({ kind });
    metrics.reconcileTime.observe({ kind }, secondsSince(clock, start));
    this.#running.delete(key);
    if (pass.again) this.add(key, pass.again);
    else if (delay !== undefined) this.addAfter(key, delay);
  }

  async #attempt(key: Key): Promise<number | undefined> {
    const { log, name } = this.#options;
    try {
      const delay = await this.#handler(key);
      this.#failures.delete(key);
      metrics.reconciles.inc({ kind: name, result: 'success' });
      return delay;
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      metrics.reconciles.inc({ kind: name, result: error instanceof Conflict ? 'conflict' : 'error' });
      if (error instanceof Conflict) {
        log.debug('Resource changed during a pass', { queue: name, key });
        return backoff(failures, 10, 5 * SECOND);
      }
      const { reason, message } = problemOf(error);
      const stack = error instanceof Error && !(error instanceof Failure) ? error.stack : undefined;
      log.error('Pass failed', { queue: name, key, failures, reason, error: message, stack });
      return backoff(failures, 250, 30 * SECOND);
    }
  }
}
