/** A seeded source of chance (mulberry32): the same seed gives the same history. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x9e3779b1);
  }

  /** From 0 up to, but not including, 1. */
  next() {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  /** Another source. However much is drawn from that, this one goes on in the same way. */
  fork() {
    return new Random(this.between(0, 0xffffffff));
  }

  between(least, most) {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(probability) {
    return this.next() < probability;
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  hex(digits) {
    const word = () => this.between(0, 0xffffffff).toString(16).padStart(8, '0');
    return Array.from({ length: digits / 8 }, word).join('');
  }
}
