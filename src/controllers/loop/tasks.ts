import type { Report } from '../../kube/conditions.ts';
import { backoff, type Clock, SECOND } from '../../runtime/clock.ts';
import type { Fields, Log } from '../../runtime/log.ts';
import { Failure, NotYet, problemOf, Refused } from '../../runtime/problem.ts';
import { forReading } from './reads.ts';
import { type Action, type ActionContext, type Attempt, needsJournal, type Outcome, type Wait } from './step.ts';

interface Task extends Attempt {
  tries: number;
  dueAt: number;
  interest?: AbortController;
}

export const reportOf = (error: unknown): Report => ({
  ...problemOf(error),
  state: error instanceof Refused ? 'stalled' : error instanceof NotYet ? 'progressing' : 'unknown',
});

/** The background actions of one resource. They are memory only: all that must survive is in the ledger. */
export class Tasks {
  readonly #tasks = new Map<string, Task>();
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #fields: Fields;
  readonly #wake: (isBookkeeping: boolean) => void;

  constructor({ clock, log }: { clock: Clock; log: Log }, fields: Fields, wake: (isBookkeeping: boolean) => void) {
    this.#clock = clock;
    this.#log = log;
    this.#fields = fields;
    this.#wake = wake;
  }

  /** Entries are replaced and never changed, so this stays as it is. */
  snapshot(): Map<string, Attempt> {
    return new Map(this.#tasks);
  }

  /** Forgets the outcomes that a pass saw, and then either took in or did not want. */
  forget(seen: ReadonlyMap<string, Attempt>, used: string[], { wants, held = [] }: Wait): void {
    const wanted = new Set([...wants, ...held].map(({ key }) => key));
    for (const [key, attempt] of seen) {
      const spent = used.includes(key) || !wanted.has(key);
      const task = this.#tasks.get(key);
      if (!spent || task !== attempt) continue;
      if (task.running) task.interest?.abort();
      else this.#tasks.delete(key);
    }
  }

  /** Drops an outcome that no longer holds, so that the action runs again. */
  discard(key: string): void {
    if (!this.#tasks.get(key)?.running) this.#tasks.delete(key);
  }

  /** Starts the actions that are due, and says how long it is until the next one is. */
  start(actions: Action[], seen: ReadonlyMap<string, Attempt>, ctx: ActionContext): number | undefined {
    const delays = actions.flatMap((action) => {
      const task = this.#tasks.get(action.key);
      // An outcome that the pass did not see has asked for another pass already.
      if (task && (task.running || task !== seen.get(action.key))) return [];
      const delay = (task?.dueAt ?? 0) - this.#clock.now();
      if (delay > 0) return [delay];
      void this.#run(action, task ?? { running: false, tries: 0, dueAt: 0 }, ctx);
      return [];
    });
    return delays.length > 0 ? Math.min(...delays) : undefined;
  }

  async #run(action: Action, task: Task, ctx: ActionContext): Promise<void> {
    const interest = new AbortController();
    this.#tasks.set(action.key, { ...task, running: true, interest });
    const began = this.#clock.now();
    const outcome = await this.#attempt(action, { ...ctx, unwanted: interest.signal, tries: task.tries });
    const now = this.#clock.now();
    const took = now - began;
    const failure = 'failure' in outcome ? outcome.failure : undefined;
    const level = failure ? (task.tries === 0 ? 'warn' : 'debug') : needsJournal(action) ? 'info' : 'debug';
    const fields = { ...this.#fields, action: action.key, took, reason: failure?.reason, error: failure?.message };
    this.#log[level](failure ? 'Action failed' : 'Action done', fields);
    // A large download that ends in a refusal should not take up most of the time.
    const rest = Math.max(backoff(task.tries + 1, 500, 20 * SECOND), failure?.state === 'stalled' ? 5 * took : 0);
    this.#tasks.set(action.key, {
      running: false,
      outcome,
      tries: task.tries + 1,
      dueAt: now + (action.every ?? rest),
    });
    this.#wake('value' in outcome && action.isBookkeeping?.(outcome.value) === true);
  }

  async #attempt(action: Action, ctx: ActionContext): Promise<Outcome> {
    try {
      return { value: await action.run(action.changes === 'nothing' ? forReading(ctx) : ctx) };
    } catch (error) {
      if (error instanceof Error && !(error instanceof Failure)) {
        this.#log.error('Action threw', { ...this.#fields, action: action.key, stack: error.stack });
      }
      return { failure: reportOf(error) };
    }
  }
}
