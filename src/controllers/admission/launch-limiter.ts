import { type Clock, MINUTE, SECOND } from '../../runtime/clock.ts';
import { FairQueue } from '../../runtime/fair-queue.ts';
import { type Rate, RateLimiter } from '../../runtime/rate-limiter.ts';

/** A cluster that has been quiet takes so much of its allowance at once. */
const BURST = 10 * SECOND;

const rateOf = (perMinute: number): Rate => ({
  every: MINUTE / perMinute,
  ahead: Math.max(BURST - MINUTE / perMinute, 0),
});

/** Spaces out the launches on one cluster. Those that have to wait go through by namespace, in turns. */
export class LaunchLimiter {
  readonly #clock: Clock;
  readonly #launches: RateLimiter;
  readonly #waiting = new FairQueue<() => void>();
  #isTicking = false;

  constructor(clock: Clock, perMinute: number) {
    this.#clock = clock;
    this.#launches = new RateLimiter(clock, rateOf(perMinute));
  }

  limit(perMinute: number): void {
    this.#launches.rate = rateOf(perMinute);
  }

  /** Takes a turn, if one is free now and nobody is waiting. */
  pass(): boolean {
    return this.#waiting.isEmpty && this.#launches.take();
  }

  /** Resolves to true with a turn, or to false when the caller stops waiting. */
  wait(namespace: string, leaves?: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const admit = (): void => resolve(true);
      this.#waiting.add(namespace, admit);
      leaves?.addEventListener('abort', () => {
        this.#waiting.delete(namespace, admit);
        resolve(false);
      });
      if (!this.#isTicking) this.#tick();
    });
  }

  #tick(): void {
    while (!this.#waiting.isEmpty && this.#launches.take()) this.#waiting.take()?.();
    this.#isTicking = !this.#waiting.isEmpty;
    if (this.#isTicking) this.#clock.after(this.#launches.delay(), () => this.#tick());
  }
}

/** Gives each YarnCluster's limiter, set to its present limit. */
export type LaunchLimiters = (cluster: string, perMinute: number) => LaunchLimiter;

export function launchLimiters(clock: Clock): LaunchLimiters {
  const limiters = new Map<string, LaunchLimiter>();
  return (cluster, perMinute) => {
    const limiter = limiters.get(cluster) ?? new LaunchLimiter(clock, perMinute);
    limiters.set(cluster, limiter);
    limiter.limit(perMinute);
    return limiter;
  };
}
