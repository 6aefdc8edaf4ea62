import type { Cause } from '../../kube/work-queue.ts';
import type { Cancel, Clock } from '../../runtime/clock.ts';
import { RateLimiter, type Rate } from '../../runtime/rate-limiter.ts';
import { observe, type Observation } from '../../runtime/observation.ts';

/** Something that a settled resource depends on. Resources that name the same `id` share one request. */
export interface Poll<T = unknown> {
  id: string;
  every: number;
  /** For an answer that grows with the resources that share it: the least that the period must have for each. */
  perSharer?: number;
  /** How many of its kind may be made in one period. More take longer to get round, and cost no more. */
  budget?: number;
  /** The key of an action whose kept outcome no longer holds if the answer differs. */
  outdates?: string;
  read(): Promise<T>;
  /** The part of an answer that matters to this resource. */
  sign(answer: Observation<T>): string;
  /** What the pass saw, signed the same way; `unreachable` for silence. */
  expected: string;
}

interface Shared {
  watchers: Map<string, Poll[]>;
  cancel?: Cancel;
}

const rateOf = ({ every, budget = 2250 }: Poll): Rate => ({ perTurn: budget / 30, every: every / 30 });

type Wake = (key: string, cause: Cause, outdated?: string) => void;

/** Silence comes to hundreds at once, and so does its end. Neither must hold up the news of a failure. */
function causeOf(answer: Observation<unknown> | undefined, { expected }: Poll): Cause {
  const isSilence = !answer || (answer.is === 'unreachable' && !answer.notListening);
  return isSilence || expected === 'unreachable' ? 'routine' : 'news';
}

/** Wakes a resource when the world outside Kubernetes differs from what its last pass saw. It proves nothing. */
export class Pollers {
  readonly #polls = new Map<string, Shared>();
  readonly #watched = new Map<string, string[]>();
  readonly #clock: Clock;
  /** By period and budget. */
  readonly #limiters = new Map<string, RateLimiter>();
  readonly #wake: Wake;

  constructor(clock: Clock, wake: Wake) {
    this.#clock = clock;
    this.#wake = wake;
  }

  /** Replaces what the key watches. */
  watch(key: string, polls: Poll[]): void {
    const ids = polls.map(({ id }) => id);
    for (const id of this.#watched.get(key) ?? []) if (!ids.includes(id)) this.#leave(key, id);
    if (ids.length > 0) this.#watched.set(key, ids);
    else this.#watched.delete(key);
    for (const poll of polls) {
      const shared = this.#polls.get(poll.id) ?? this.#open(poll);
      shared.watchers.set(
        key,
        polls.filter(({ id }) => id === poll.id),
      );
    }
  }

  stop(): void {
    for (const limiter of this.#limiters.values()) limiter.end();
    for (const key of this.#watched.keys()) this.watch(key, []);
  }

  #leave(key: string, id: string): void {
    const shared = this.#polls.get(id);
    shared?.watchers.delete(key);
    if (shared?.watchers.size !== 0) return;
    shared.cancel?.();
    this.#polls.delete(id);
  }

  #open(poll: Poll): Shared {
    const { id, every, budget, perSharer = 0 } = poll;
    const kind = `${every} ${budget}`;
    const shared: Shared = { watchers: new Map() };
    const limiter = this.#limiters.get(kind) ?? new RateLimiter(this.#clock, rateOf(poll));
    this.#limiters.set(kind, limiter);
    const later = (): void => {
      if (this.#polls.get(id) !== shared) return;
      const delay = Math.max(every, shared.watchers.size * perSharer);
      shared.cancel = this.#clock.after(delay, () => void this.#read(shared, limiter).then(later));
    };
    this.#polls.set(id, shared);
    later();
    return shared;
  }

  async #read({ watchers }: Shared, limiter: RateLimiter): Promise<void> {
    await limiter.turn();
    const [first] = watchers.values();
    // Whatever else goes wrong here goes wrong in the pass too, which logs it.
    const answer = await observe(first?.[0]?.read() ?? Promise.resolve(undefined)).catch(() => undefined);
    for (const [key, polls] of watchers) {
      const surprised = polls.find((poll) => !answer || poll.sign(answer) !== poll.expected);
      if (surprised) this.#wake(key, causeOf(answer, surprised), surprised.outdates);
    }
  }
}
