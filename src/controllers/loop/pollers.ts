import type { Cause } from '../../kube/work-queue.ts';
import type { Cancel, Clock } from '../../runtime/clock.ts';
import { Pacer, type Pace } from '../../runtime/pacer.ts';
import { observe, type Observation } from '../../runtime/observation.ts';

/** Something that a settled resource depends on. Resources that name the same `id` share one request. */
export interface Poll<T = unknown> {
  id: string;
  every: number;
  /** Asked after each read: the time until the next, if it is to come sooner. The budget holds even so. */
  sooner?(): number | undefined;
  /** For an answer that grows with the resources that share it: the least that the period must have for each. */
  perSharer?: number;
  /** How many of its kind may be made in one period. More take longer to get round, and cost no more. */
  budget?: number;
  /** Whether another poll brings the same news sooner, so that this one need not go to the front of the queue. */
  isRoutine?: boolean;
  /** The key of an action whose kept outcome no longer holds if the answer differs. */
  outdates?: string;
  /** A call of `hurry` brings the next read forward. */
  read(hurry: () => void): Promise<T>;
  /** The part of an answer that matters to this resource. */
  sign(answer: Observation<T>): string;
  /** What the pass saw, signed the same way; `unreachable` for silence. */
  expected: string;
  onExpected?(): void;
}

/** One request, and the keys of the resources that depend on it. */
interface Shared {
  id: string;
  watchers: Set<string>;
  cancel?: Cancel;
  hurry: () => void;
  /** Only every other read can be brought forward, so a server that hangs up each time cannot keep the operator busy. */
  wasHurried?: boolean;
}

/** The polls of one period and budget that are due. */
interface Line {
  due: Set<Shared>;
  pacer: Pacer;
  isServed?: boolean;
}

const paceOf = ({ every, budget = 2250 }: Poll): Pace => ({ perTurn: budget / 30, every: every / 30 });

type Wake = (key: string, cause: Cause, outdated?: string) => void;

/** Silence comes to hundreds at once, and so does its end. Neither must hold up the news of a failure. */
function causeOf(answer: Observation<unknown> | undefined, { expected, isRoutine }: Poll): Cause {
  const isSilence = !answer || (answer.is === 'unreachable' && !answer.notListening);
  return isRoutine || isSilence || expected === 'unreachable' ? 'routine' : 'news';
}

/** Wakes a resource when the world outside Kubernetes differs from what its last pass saw. It proves nothing. */
export class Pollers {
  readonly #shared = new Map<string, Shared>();
  readonly #watched = new Map<string, Poll[]>();
  readonly #lines = new Map<string, Line>();
  readonly #clock: Clock;
  readonly #wake: Wake;

  constructor(clock: Clock, wake: Wake) {
    this.#clock = clock;
    this.#wake = wake;
  }

  /** Replaces what the key watches. */
  watch(key: string, polls: Poll[]): void {
    for (const { id } of this.#watched.get(key) ?? []) if (!polls.some((poll) => poll.id === id)) this.#leave(key, id);
    if (polls.length > 0) this.#watched.set(key, polls);
    else this.#watched.delete(key);
    for (const { id } of polls) {
      const known = this.#shared.get(id);
      if (known) known.watchers.add(key);
      else this.#open(id, key);
    }
  }

  stop(): void {
    for (const { pacer } of this.#lines.values()) pacer.end();
    for (const key of this.#watched.keys()) this.watch(key, []);
  }

  #open(id: string, key: string): void {
    const shared: Shared = { id, watchers: new Set([key]), hurry: () => this.#hurry(shared) };
    this.#shared.set(id, shared);
    this.#schedule(shared);
  }

  #hurry(shared: Shared): void {
    const poll = this.#pollOf(shared);
    if (!poll || shared.wasHurried) return;
    const isWaiting = shared.cancel !== undefined || this.#lineOf(poll).due.delete(shared);
    if (!isWaiting) return;
    shared.cancel?.();
    shared.cancel = undefined;
    shared.wasHurried = true;
    void this.#read(shared);
  }

  #leave(key: string, id: string): void {
    const shared = this.#shared.get(id);
    shared?.watchers.delete(key);
    if (shared?.watchers.size !== 0) return;
    shared.cancel?.();
    this.#shared.delete(id);
  }

  /** The poll of any watcher will do. There is none once the last has left. */
  #pollOf({ id, watchers: [key = ''] }: Shared): Poll | undefined {
    return this.#watched.get(key)?.find((poll) => poll.id === id);
  }

  #lineOf(poll: Poll): Line {
    const kind = `${poll.every} ${poll.budget}`;
    const line = this.#lines.get(kind) ?? { due: new Set(), pacer: new Pacer(this.#clock, paceOf(poll)) };
    this.#lines.set(kind, line);
    return line;
  }

  #schedule(shared: Shared): void {
    const poll = this.#pollOf(shared);
    if (!poll) return;
    const line = this.#lineOf(poll);
    const every = Math.min(poll.every, poll.sooner?.() ?? poll.every);
    shared.cancel = this.#clock.after(Math.max(every, shared.watchers.size * (poll.perSharer ?? 0)), () => {
      shared.cancel = undefined;
      line.due.add(shared);
      if (!line.isServed) void this.#serve(line);
    });
  }

  /**
   * One loop waits for the whole line. A call that waited by itself would grow old meanwhile, and the garbage collector
   * would then keep its reply for as long as it keeps old garbage.
   */
  async #serve(line: Line): Promise<void> {
    line.isServed = true;
    for (const shared of line.due) {
      await line.pacer.turn();
      if (!line.due.delete(shared)) continue;
      shared.wasHurried = false;
      void this.#read(shared);
    }
    line.isServed = false;
  }

  async #read(shared: Shared): Promise<void> {
    const reading = this.#pollOf(shared)?.read(shared.hurry);
    // Whatever else goes wrong here goes wrong in the pass too, which logs it.
    const answer = reading && (await observe(reading).catch(() => undefined));
    for (const key of shared.watchers) {
      const polls = this.#watched.get(key)?.filter(({ id }) => id === shared.id) ?? [];
      const surprised = polls.find((poll) => !answer || poll.sign(answer) !== poll.expected);
      if (surprised) this.#wake(key, causeOf(answer, surprised), surprised.outdates);
      else for (const poll of polls) poll.onExpected?.();
    }
    this.#schedule(shared);
  }
}
