/** The words in which pure rules say what should happen next. */
import type { Namespaced } from '../../api/resource.ts';
import type { Report } from '../../kube/conditions.ts';
import type { References } from '../../launch/references.ts';
import type { TenantClients } from '../../launch/tenant-clients.ts';
import { SECOND } from '../../runtime/clock.ts';
import type { Problem } from '../../runtime/problem.ts';
import type { Reason } from '../../runtime/reason.ts';
import type { Context } from '../context.ts';

/** What an action has to work with. */
export interface ActionContext {
  context: Context;
  resource: Namespaced;
  references: References;
  clients(cluster: string): Promise<TenantClients>;
  /** Aborts when no rule wants the action any more. Only an action that merely waits should heed it. */
  unwanted?: AbortSignal;
  /** How often this process has run the action before. */
  tries?: number;
  /** Asks the API server whether the decision still stands, and throws if it does not. */
  confirm(stands: (fresh: Namespaced<unknown, { ledger?: unknown }>) => boolean): Promise<void>;
}

/** One piece of I/O, ready to run in the background. Rules make these and never run them. */
export interface Action<T = unknown> {
  /** `verb:subject`. The same key means the same action. */
  key: string;
  /**
   * - `nothing`: a read. Its clients cannot write.
   * - `unrecorded`: it writes only what the ledger need not know of first: the journal itself, copies of files, a lock or a checkpoint.
   * - Any other is an effect, and waits until the journal has the ledger. `ends` does not in a deletion whose journal
   *   cannot be written. With HDFS's quota full, nor does `removes`, since both make room.
   */
  changes: 'nothing' | 'unrecorded' | 'ends' | 'removes' | 'anything';
  /** For an action that measures: the rest between its runs, in place of a back-off. */
  every?: number;
  run(ctx: ActionContext): Promise<T>;
  /** Whether it has ended without changing anything in YARN or Flink, so that a recent observation still holds. */
  isBookkeeping?(value: T): boolean;
}

export const needsJournal = ({ changes }: Action): boolean => changes !== 'nothing' && changes !== 'unrecorded';

export type Outcome<T = unknown> = { value: T } | { failure: Report };

/** An action that is under way or done. While it is tried again, it keeps its last outcome. */
export interface Attempt<T = unknown> {
  running: boolean;
  outcome?: Outcome<T>;
  /** How often this process has run it to an outcome. */
  tries?: number;
}

export interface Moment {
  now: number;
  /** By key, as they stood before anything was observed: only bookkeeping can have an outcome newer than that. */
  attempts: ReadonlyMap<string, Attempt>;
  /** Since when this process has been able to work on the resource without a break. */
  workingSince?: number;
  /** Since when it has been the leader. */
  leadingSince?: number;
}

/** Write this down, then decide again. */
export interface Note<L> {
  ledger: L;
  /** The key of the action whose outcome this takes in. */
  used?: string;
}

/** Nothing more can be decided until an action ends, something changes or the time has passed. */
export interface Wait {
  report: Report;
  wants: Action[];
  /** Still wanted, so their outcomes are kept, but not to be started now. */
  held?: Action[];
  after?: number;
  /** The resource may go. */
  finished?: boolean;
}

export type Step<L> = Note<L> | Wait;

export const isNote = <L>(step: Step<L> | undefined): step is Note<L> => step !== undefined && 'ledger' in step;

export const ready = (reason: Reason, message: string): Report => ({ state: 'ready', reason, message });
export const progress = (reason: Reason, message: string): Report => ({ state: 'progressing', reason, message });
export const stalled = ({ reason, message }: Problem): Report => ({ state: 'stalled', reason, message });
export const unknown = ({ reason, message }: Problem): Report => ({ state: 'unknown', reason, message });

export const wait = (report: Report, after?: number): Wait => ({ report, wants: [], after });

/** How long to leave an unreachable service alone. */
export const RETRY = 5 * SECOND;

/** How soon to look again at something that began at `since`: often at first, less so as it drags on. */
export const pollDelay = ({ now }: Moment, since: number, atMost = 5 * SECOND): number =>
  Math.min(Math.max((now - since) / 40, 100), atMost);

/** The least time between looks at a new host while the old run works. Each costs a dozen requests, and no pause waits. */
const UNHURRIED = 500;

export const unhurried = <S extends Step<unknown> | undefined>(step: S): S =>
  step && 'after' in step && step.after ? { ...step, after: Math.max(step.after, UNHURRIED) } : step;

/** When something that began at `since` has had its time. The operator's downtime, a pause or an outage start it anew. */
export const deadline = ({ workingSince = 0 }: Moment, since: number, allowed: number): number =>
  Math.max(since, workingSince) + allowed;

export const attemptOf = <T>({ attempts }: Moment, { key }: Action<T>): Attempt<T> | undefined =>
  attempts.get(key) as Attempt<T> | undefined;

export function valueOf<T>({ attempts }: Moment, { key }: Pick<Action<T>, 'key'> & Partial<Action<T>>): T | undefined {
  const outcome = attempts.get(key)?.outcome;
  return outcome && 'value' in outcome ? (outcome.value as T) : undefined;
}

export function failureOf({ attempts }: Moment, { key }: Pick<Action, 'key'>): Report | undefined {
  const outcome = attempts.get(key)?.outcome;
  return outcome && 'failure' in outcome ? outcome.failure : undefined;
}

/** The action's definite no, unless it is being tried again. */
export function refusalOf(moment: Moment, action: Pick<Action, 'key'>): Problem | undefined {
  const failure = moment.attempts.get(action.key)?.running ? undefined : failureOf(moment, action);
  return failure?.state === 'stalled' ? { reason: failure.reason, message: failure.message } : undefined;
}

/**
 * Whether an action that was noted a moment ago has yet to be carried out. Flink logs an error when it is asked about
 * a trigger that it has not got, so nobody asks until then.
 */
export const isAboutToRun = ({ attempts, now }: Moment, key: string, notedAt: number): boolean =>
  !attempts.get(key)?.outcome && now < notedAt + 3 * SECOND;

/** Repeats an action, with back-off, for as long as a rule keeps asking: until its effect is observed. */
export const retry = (moment: Moment, action: Action, doing: Report, after?: number): Wait => ({
  report: failureOf(moment, action) ?? doing,
  wants: [action],
  after,
});

/** Repeats an action until it has a result, and takes that into the ledger. */
export function ask<T, L>(moment: Moment, action: Action<T>, doing: Report, takeIn: (value: T) => L): Step<L> {
  const outcome = attemptOf(moment, action)?.outcome;
  return outcome && 'value' in outcome
    ? { ledger: takeIn(outcome.value), used: action.key }
    : retry(moment, action, doing);
}

/** Lets other steps go on in the background of the main one, which does the reporting. */
export function alongside<L>(main: Step<L>, ...others: (Step<L> | undefined)[]): Step<L> {
  const steps = [...others, main].filter((step) => step !== undefined);
  const note = steps.find(isNote);
  if (note) return note;
  const waits = steps.filter((step): step is Wait => !isNote(step));
  const delays = waits.flatMap(({ after }) => after ?? []);
  return {
    ...(main as Wait),
    wants: waits.flatMap(({ wants }) => wants),
    held: waits.flatMap(({ held = [] }) => held),
    after: delays.length > 0 ? Math.min(...delays) : undefined,
  };
}
