/** How much one namespace may ask of one replica. What is over the limit is refused at once, and nothing waits. */
import { type Clock, SECOND } from '../runtime/clock.ts';
import { Declined } from '../runtime/http-server.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';

/** A read is quick. A followed log stays open. A plan or an upload handles a whole jar. */
export type Weight = 'read' | 'follow' | 'jar';

const PER_SECOND = 20;
/** Flink's web UI loads dozens of files at its start. */
const BURST = 200;
const RATE = { every: SECOND / PER_SECOND, ahead: ((BURST - 1) * SECOND) / PER_SECOND };
const AT_ONCE: Record<Weight, { inNamespace: number; inAll: number }> = {
  read: { inNamespace: 12, inAll: 48 },
  follow: { inNamespace: 6, inAll: 48 },
  // So many fit the chart's volume of 8 GiB.
  jar: { inNamespace: 2, inAll: 4 },
};

export class Quota {
  readonly #clock: Clock;
  /** Of the namespaces that have used some of their burst. */
  readonly #limiters = new Map<string, RateLimiter>();
  readonly #open = new Set<{ namespace: string; weight: Weight }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Counts a request against the rate. */
  admit(namespace: string): void {
    for (const [each, { isRested }] of this.#limiters) if (isRested) this.#limiters.delete(each);
    const limiter = this.#limiters.get(namespace) ?? new RateLimiter(this.#clock, RATE);
    this.#limiters.set(namespace, limiter);
    if (!limiter.take())
      throw new Declined(
        429,
        `Namespace ${namespace} sends more than ${PER_SECOND} requests a second. Try again soon.`,
      );
  }

  async within<T>(namespace: string, weight: Weight, work: () => Promise<T>): Promise<T> {
    const { inNamespace, inAll } = AT_ONCE[weight];
    const alike = [...this.#open].filter((each) => each.weight === weight);
    if (alike.filter((each) => each.namespace === namespace).length >= inNamespace)
      throw new Declined(429, `Namespace ${namespace} has ${inNamespace} such requests under way. Try again soon.`);
    if (alike.length >= inAll) throw new Declined(429, 'Self-service is busy. Try again soon.');
    const request = { namespace, weight };
    this.#open.add(request);
    return work().finally(() => this.#open.delete(request));
  }
}
