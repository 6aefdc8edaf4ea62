export const START = Date.UTC(2026, 0, 1);

/** Node runs a tick that a promise has asked for only once no promise is left to run. */
const drained = () => new Promise((resolve) => void Promise.resolve().then(() => process.nextTick(resolve)));

/** Time that jumps from one timer to the next. */
export class VirtualClock {
  #now = START;
  /** Latest first, so that the next one is taken from the end. */
  #timers = [];

  now() {
    return this.#now;
  }

  after(delay, callback) {
    const timer = { at: this.#now + Math.ceil(delay), callback };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => {
      timer.callback = undefined;
    };
  }

  /** Lets this much time pass, or less if `isDone` says so first. */
  async advance(time, isDone = () => false) {
    const end = this.#now + time;
    await drained();
    while (!isDone()) {
      if (!(this.#timers.at(-1)?.at <= end)) {
        this.#now = end;
        return;
      }
      const { at, callback } = this.#timers.pop();
      if (!callback) continue;
      this.#now = at;
      callback();
      await drained();
    }
  }
}
