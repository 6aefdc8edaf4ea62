import { type Clock, SECOND, sleep } from '../runtime/clock.ts';
import { NotListening, Unreachable } from '../runtime/problem.ts';

/** A call that fails after so long has waited in vain. */
const IN_VAIN = 2 * SECOND;
const REMEMBERED = 30 * SECOND;
/** How often a silent server is tried again, and how long the caller waits for that. */
const BETWEEN_TRIES = SECOND;
const MOMENT = 100;

interface Silence {
  failure: Unreachable;
  failedAt: number;
  triedAt: number;
}

/** The servers whose last call has timed out. A pass that waited for a dead machine each time could not replace it quickly. */
export class Silences {
  readonly #clock: Clock;
  /** By address, oldest first. */
  readonly #known = new Map<string, Silence>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Waits for a call in full, and remembers how it went. */
  async watch<T>(address: string, call: Promise<T>): Promise<T> {
    const began = this.#clock.now();
    try {
      const value = await call;
      this.#known.delete(address);
      return value;
    } catch (failure) {
      const now = this.#clock.now();
      const isSilence = failure instanceof Unreachable && !(failure instanceof NotListening) && now >= began + IN_VAIN;
      this.#known.delete(address);
      if (isSilence) this.#known.set(address, { failure, failedAt: now, triedAt: now });
      throw failure;
    }
  }

  /** The same, except that the call to a silent server fails as the last one did, unless it is answered at once. */
  ask<T>(address: string, call: () => Promise<T>): Promise<T> {
    const now = this.#clock.now();
    for (const [each, { failedAt }] of this.#known) {
      if (now < failedAt + REMEMBERED) break;
      this.#known.delete(each);
    }
    const silence = this.#known.get(address);
    if (!silence) return this.watch(address, call());
    if (now < silence.triedAt + BETWEEN_TRIES) return Promise.reject(silence.failure);
    silence.triedAt = now;
    const givingUp = sleep(this.#clock, MOMENT).then(() => Promise.reject(silence.failure));
    return Promise.race([this.watch(address, call()), givingUp]);
  }
}
