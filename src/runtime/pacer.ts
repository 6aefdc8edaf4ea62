import { type Clock, SECOND, sleep } from './clock.ts';
import { RateLimiter } from './rate-limiter.ts';

export interface Pace {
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
export class Pacer {
  readonly #clock: Clock;
  readonly #perTurn: number;
  readonly #turns: RateLimiter;
  #callers = 0;
  #last = Promise.resolve();
  #ended = false;

  constructor(clock: Clock, { perTurn, every }: Pace = { perTurn: 1, every: 0 }) {
    this.#clock = clock;
    this.#perTurn = perTurn;
    this.#turns = new RateLimiter(clock, { every, ahead: CATCH_UP });
  }

  turn(): Promise<void> {
    if (this.#callers++ % this.#perTurn === 0) {
      this.#last = this.#last.then(() => (this.#ended ? undefined : sleep(this.#clock, this.#turns.reserve())));
    }
    return this.#last;
  }

  /** Lets everybody go on at once. */
  end(): void {
    this.#ended = true;
  }
}
