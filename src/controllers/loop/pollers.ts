import type { Cause } from '../../kube/work-queue.ts';
import type { Cancel, Clock } from '../../runtime/clock.ts';
import { Pace, type Rate } from '../../runtime/pace.ts';
import { look, type Seen } from '../../runtime/seen.ts';

/** Something that a settled resource depends on. Resources that name the same `id` share one request. */
export interface Probe<T = unknown> {
  id: string;
  every: number;
  /** For an answer that grows with the resources that share it: the least that the period must have for each. */
  perSharer?: number;
  read(): Promise<T>;
  /** The part of an answer that matters to this resource. */
  sign(answer: Seen<T>): string;
  /** What the pass saw, signed the same way; `unreachable` for silence. */
  expected: string;
}

interface Poll {
  watchers: Map<string, Probe[]>;
  cancel?: Cancel;
}

/** At most 2,250 polls in one period. More take longer to get round, and cost no more. */
const rateOf = (period: number): Rate => ({ perTurn: 75, every: period / 30 });

/** Silence comes to hundreds at once, and so does its end. Neither must hold up the news of a failure. */
function causeOf(answer: Seen<unknown> | undefined, { expected }: Probe): Cause {
  const isSilence = !answer || (answer.is === 'unreachable' && !answer.notListening);
  return isSilence || expected === 'unreachable' ? 'routine' : 'news';
}

/** Wakes a resource when the world outside Kubernetes differs from what its last pass saw. It proves nothing. */
export class Pollers {
  readonly #polls = new Map<string, Poll>();
  readonly #watched = new Map<string, string[]>();
  readonly #clock: Clock;
  /** By period. */
  readonly #paces = new Map<number, Pace>();
  readonly #wake: (key: string, cause: Cause) => void;

  constructor(clock: Clock, wake: (key: string, cause: Cause) => void) {
    this.#clock = clock;
    this.#wake = wake;
  }

  /** Replaces what the key watches. */
  watch(key: string, probes: Probe[]): void {
    const ids = probes.map(({ id }) => id);
    for (const id of this.#watched.get(key) ?? []) if (!ids.includes(id)) this.#leave(key, id);
    if (ids.length > 0) this.#watched.set(key, ids);
    else this.#watched.delete(key);
    for (const { id, every, perSharer } of probes) {
      const poll = this.#polls.get(id) ?? this.#open(id, every, perSharer);
      poll.watchers.set(
        key,
        probes.filter((probe) => probe.id === id),
      );
    }
  }

  stop(): void {
    for (const pace of this.#paces.values()) pace.end();
    for (const key of this.#watched.keys()) this.watch(key, []);
  }

  #leave(key: string, id: string): void {
    const poll = this.#polls.get(id);
    poll?.watchers.delete(key);
    if (poll?.watchers.size !== 0) return;
    poll.cancel?.();
    this.#polls.delete(id);
  }

  #open(id: string, every: number, perSharer = 0): Poll {
    const poll: Poll = { watchers: new Map() };
    const pace = this.#paces.get(every) ?? new Pace(this.#clock, rateOf(every));
    this.#paces.set(every, pace);
    const later = (): void => {
      if (this.#polls.get(id) !== poll) return;
      const delay = Math.max(every, poll.watchers.size * perSharer);
      poll.cancel = this.#clock.after(delay, () => void this.#read(poll, pace).then(later));
    };
    this.#polls.set(id, poll);
    later();
    return poll;
  }

  async #read({ watchers }: Poll, pace: Pace): Promise<void> {
    await pace.turn();
    const [first] = watchers.values();
    // Whatever else goes wrong here goes wrong in the pass too, which logs it.
    const answer = await look(first?.[0]?.read() ?? Promise.resolve(undefined)).catch(() => undefined);
    for (const [key, probes] of watchers) {
      const surprised = probes.find((probe) => !answer || probe.sign(answer) !== probe.expected);
      if (surprised) this.#wake(key, causeOf(answer, surprised));
    }
  }
}
