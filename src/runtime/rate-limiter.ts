import { type Clock, SECOND, sleep } from './clock.ts';

export interface Rate {
  perTurn: number;
  /** The least time between turns, on average. */
  every: number;
}

/** Turns that were missed for so long are made up for. */
const CATCH_UP = SECOND;

/**
 * Lets so many callers go on in each turn of the event loop. Work that only waits leaves the turns short, and holds
 * nobody up. Busy work makes them long, and so never piles up until its calls time out.
 */
export class RateLimiter {
  readonly #clock: Clock;
  readonly #rate: Rate;
  #callers = 0;
  #dueAt = 0;
  #last = Promise.resolve();
  #ended = false;

  constructor(clock: Clock, rate: Rate = { perTurn: 1, every: 0 }) {
    this.#clock = clock;
    this.#rate = rate;
  }

  turn(): Promise<void> {
    if (this.#callers++ % this.#rate.perTurn === 0) {
      this.#last = this.#last.then(() => (this.#ended ? undefined : sleep(this.#clock, this.#untilDue())));
    }
    return this.#last;
  }

  /** Lets everybody go on at once. */
  end(): void {
    this.#ended = true;
  }

  #untilDue(): number {
    const { every } = this.#rate;
    const now = this.#clock.now();
    // The upper bound is for a clock that has been set back.
    this.#dueAt = Math.min(Math.max(this.#dueAt + every, now - CATCH_UP), now + every);
    return Math.max(this.#dueAt - now, 0);
  }
}
