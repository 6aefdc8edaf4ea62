import { type Clock, MINUTE, SECOND } from '../../runtime/clock.ts';
import { FairQueue } from '../../runtime/fair-queue.ts';

/** A cluster that has been quiet takes so much of its allowance at once. */
const BURST = 10 * SECOND;

/** Spaces out the launches on one cluster. Those that have to wait go through by namespace, in turns. */
export class LaunchGate {
  readonly #clock: Clock;
  readonly #line = new FairQueue<() => void>();
  #interval = 0;
  /** When the launches so far would be through, had they been evenly spaced. */
  #busyUntil = 0;
  #isTicking = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  limit(perMinute: number): void {
    this.#interval = MINUTE / perMinute;
  }

  /** Takes a turn, if one is free now and nobody is waiting. */
  pass(): boolean {
    return this.#line.isEmpty && this.#take();
  }

  /** Resolves to true with a turn, or to false when the caller leaves the line. */
  wait(namespace: string, leaves?: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const admit = (): void => resolve(true);
      this.#line.add(namespace, admit);
      leaves?.addEventListener('abort', () => {
        this.#line.delete(namespace, admit);
        resolve(false);
      });
      if (!this.#isTicking) this.#tick();
    });
  }

  #untilFree(): number {
    return this.#busyUntil - Math.max(BURST - this.#interval, 0) - this.#clock.now();
  }

  #take(): boolean {
    if (this.#untilFree() > 0) return false;
    this.#busyUntil = Math.max(this.#busyUntil, this.#clock.now()) + this.#interval;
    return true;
  }

  #tick(): void {
    while (!this.#line.isEmpty && this.#take()) this.#line.take()?.();
    this.#isTicking = !this.#line.isEmpty;
    if (this.#isTicking) this.#clock.after(this.#untilFree(), () => this.#tick());
  }
}

/** Gives each YarnCluster's gate, set to its present limit. */
export type LaunchGates = (cluster: string, perMinute: number) => LaunchGate;

export function launchGates(clock: Clock): LaunchGates {
  const gates = new Map<string, LaunchGate>();
  return (cluster, perMinute) => {
    const gate = gates.get(cluster) ?? new LaunchGate(clock);
    gates.set(cluster, gate);
    gate.limit(perMinute);
    return gate;
  };
}
