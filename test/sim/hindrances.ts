import { SECOND } from '../../src/runtime/clock.ts';

/** How far behind an operator can be when it acts: a watch that lags, and then a reply that does not come. */
export const STALE = 40 * SECOND;

/** When the operator could not act: it was down or told to hold still, or its calls got no answer. */
export class Hindrances {
  #clock;
  #lasting = new Set();
  /** The last stretch of hindrances, with no gap longer than STALE in it. */
  #from = Number.NEGATIVE_INFINITY;
  #until = Number.NEGATIVE_INFINITY;
  /** The stretches before it. */
  #earlier = [];

  constructor(clock) {
    this.#clock = clock;
  }

  get #isHindered() {
    return this.#lasting.size > 0 || this.#clock.now() <= this.#until + STALE;
  }

  note() {
    if (!this.#isHindered) {
      this.#earlier.push([this.#from, this.#until]);
      this.#from = this.#clock.now();
    }
    this.#until = this.#clock.now();
  }

  /** A hindrance that lasts until it is set to false. */
  set(key, holds) {
    if (holds || this.#lasting.has(key)) this.note();
    if (holds) this.#lasting.add(key);
    else this.#lasting.delete(key);
  }

  /** For how much of the time between the two the operator was hindered. */
  lengthBetween(start, end) {
    const stretches = [...this.#earlier, [this.#from, this.#lasting.size > 0 ? end : this.#until]];
    return stretches.reduce((sum, [from, until]) => sum + Math.max(Math.min(until, end) - Math.max(from, start), 0), 0);
  }

  isClearSince(time) {
    return this.#lasting.size === 0 && this.#until < time;
  }

  /** The operator has had its chance to learn, and to act on, all that happened before this time. */
  get horizon() {
    return (this.#isHindered ? this.#from : this.#clock.now()) - STALE;
  }
}
