import type { Clock } from './clock.ts';

export interface Rate {
  /** The time between two events, on average. */
  every: number;
  /** How far events may run ahead of that even spacing, which allows a burst after a quiet time. */
  ahead: number;
}

/** Keeps events to a rate. It only counts: its caller decides whether an event that is too early waits or is refused. */
export class RateLimiter {
  /** A new rate applies from the next event on. */
  rate: Rate;
  readonly #clock: Clock;
  /** When the events so far would be over, had they been evenly spaced. */
  #busyUntil = 0;

  constructor(clock: Clock, rate: Rate) {
    this.#clock = clock;
    this.rate = rate;
  }

  /** Whether it allows as much as a new limiter would. */
  get isRested(): boolean {
    return this.#busyUntil <= this.#clock.now();
  }

  /** How long the next event has to wait. That is never longer than `every`, even if the clock has been set back. */
  delay(): number {
    const { every, ahead } = this.rate;
    const limit = this.#clock.now() + ahead;
    this.#busyUntil = Math.min(this.#busyUntil, limit + every);
    return Math.max(this.#busyUntil - limit, 0);
  }

  /** Counts an event, and gives the time that it has to wait. */
  reserve(): number {
    const delay = this.delay();
    this.#busyUntil = Math.max(this.#busyUntil, this.#clock.now()) + this.rate.every;
    return delay;
  }

  /** Counts an event only if it need not wait. */
  take(): boolean {
    if (this.delay() > 0) return false;
    this.reserve();
    return true;
  }
}
