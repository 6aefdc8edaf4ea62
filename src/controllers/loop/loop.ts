/** observe → decide → save → act, for any namespaced kind. */
import type { Namespaced } from '../../api/resource.ts';
import type { Condition } from '../../api/status.ts';
import { conditionOf, conditionsOf, type Report } from '../../kube/conditions.ts';
import { FINALIZER, type Key, keyOf, type Store } from '../../kube/store.ts';
import { type Cause, WorkQueue } from '../../kube/work-queue.ts';
import { referencesIn } from '../../launch/references.ts';
import { UNREADABLE } from '../../ledger/reader.ts';
import { sameJson } from '../../runtime/ids.ts';
import { NotYet, problemOf, Unreachable } from '../../runtime/problem.ts';
import type { Reason } from '../../runtime/reason.ts';
import type { Context, Controller } from '../context.ts';
import { LastObservation } from './last-observation.ts';
import { type Poll, Pollers } from './pollers.ts';
import { Redactor } from './redactor.ts';
import { settle } from './settle.ts';
import { type ActionContext, isNote, type Moment, RETRY, stalled, type Step } from './step.ts';
import { Tasks } from './tasks.ts';

type Reconciled = Namespaced<unknown, { observedGeneration?: number; conditions?: Condition[]; ledger?: unknown }>;

/** What is particular to one kind. Only `observe` does I/O. */
export interface Reconciler<R extends Reconciled, L, W extends Moment & { ledger: L }> {
  name: string;
  store: Store<R>;
  /** Nothing if it cannot be read. Then the resource is only reported as stalled, with `whileUnreadable` in its status. */
  ledgerOf(resource: R): L | undefined;
  whileUnreadable?: Partial<R['status']>;
  /** Whether a deletion could go ahead even so. */
  needsNoCleanup?(resource: R): boolean;
  /** The resource whose programs it quotes, if that is another one. */
  quotes?(resource: R): Namespaced | undefined;
  observe(resource: R, attempts: Moment['attempts']): Promise<W>;
  /** The world of the last pass, for one that follows only bookkeeping. Without this, every pass observes. */
  carryOver?(world: W, resource: R, attempts: Moment['attempts']): W;
  reconcile(world: W): Step<L>;
  /** Whether the operator is kept from working on it, so that no timeout should run. */
  isHeldUp?(world: W): boolean;
  present(world: W, report: Report): NonNullable<R['status']>;
  polls(world: W): Poll[];
  /** What would show, without a pass, that a resource which an earlier operator left Ready no longer is. */
  initialPoll?(resource: R): Poll | undefined;
  /** A ConfigMap to keep beside the resource; without data, to remove. */
  configMap?(world: W): { name: string; data: Record<string, string> | undefined };
}

/** What is kept of a resource between passes. */
interface Memory<W extends Moment> {
  uid: string;
  tasks: Tasks;
  redactor: Redactor;
  last: LastObservation<W>;
  workingSince: number;
}

/** A pass only waits for replies, so silent JobManagers must not be able to take every place. */
const CONCURRENCY = 1024;
/** Between the first passes over resources that are well. All at once, thousands would hold up those that are not. */
const STAGGER = 100;

/** The operator or Flink is at work on these, but somebody should know. */
const TROUBLE: Reason[] = ['BackingOff', 'CrashLooping', 'JobRestarting', 'NotProgressing', 'TaskManagerCannotStart'];

const wasLeftReady = ({ metadata, status }: Reconciled): boolean =>
  !metadata.deletionTimestamp &&
  (status?.conditions ?? []).some(
    (each) => each.type === 'Ready' && each.status === 'True' && each.observedGeneration === metadata.generation,
  );

export function actionContextOf(
  context: Context,
  store: Pick<Store<Reconciled>, 'fetch'>,
  resource: Reconciled,
): ActionContext {
  const { namespace, uid } = resource.metadata;
  return {
    context,
    resource,
    references: referencesIn(context.core, namespace),
    clients: (cluster) => context.tenants.get(cluster, namespace),
    async confirm(stands) {
      const fresh = await store.fetch(keyOf(resource));
      if (fresh?.metadata.uid === uid && stands(fresh)) return;
      throw new NotYet('Superseded', 'The resource changed while the operator was working on it.');
    },
  };
}

export class Loop<R extends Reconciled, L, W extends Moment & { ledger: L }> implements Controller {
  readonly #context: Context;
  readonly #kind: Reconciler<R, L, W>;
  readonly #startedAt: number;
  readonly #queue: WorkQueue;
  readonly #pollers: Pollers;
  readonly #memories = new Map<Key, Memory<W>>();
  readonly #writing = new Map<Key, R['status']>();

  constructor(context: Context, kind: Reconciler<R, L, W>) {
    const { clock, log } = context;
    this.#context = context;
    this.#kind = kind;
    this.#startedAt = clock.now();
    this.#queue = new WorkQueue({ clock, log, name: kind.name, concurrency: CONCURRENCY }, (key) => this.#pass(key));
    this.#pollers = new Pollers(clock, (key, cause, outdated) => {
      if (outdated !== undefined) this.#memories.get(key)?.tasks.discard(outdated);
      this.#wake(key, cause);
    });
    context.core.onPublishedChange?.(kind.name, (key) => this.#wake(key));
    kind.store.onChange((now, before) => {
      const changed = now ?? before;
      if (changed && !this.#isOwnWrite(now, before)) this.wake(changed);
    });
    this.#takeOver();
  }

  wake(resource: R): void {
    this.#wake(keyOf(resource), 'news');
  }

  /** For a change that may concern thousands. Those that are well must not hold up the news of a failure. */
  wakeAll(concerns: (resource: R) => boolean): void {
    for (const resource of this.#kind.store.list().filter(concerns))
      this.#wake(keyOf(resource), wasLeftReady(resource) ? 'routine' : 'news');
  }

  async stop(): Promise<void> {
    await this.#queue.stop();
    this.#pollers.stop();
  }

  #wake(key: Key, cause?: Cause): void {
    this.#memories.get(key)?.last.outdate();
    this.#queue.add(key, cause);
  }

  #takeOver(): void {
    let delay = 0;
    for (const resource of this.#kind.store.list()) {
      const poll = wasLeftReady(resource) ? this.#kind.initialPoll?.(resource) : undefined;
      if (poll) {
        this.#pollers.watch(keyOf(resource), [poll]);
        this.#queue.addAfter(keyOf(resource), delay);
        delay += STAGGER;
      } else this.wake(resource);
    }
  }

  /** The echo of our own status write needs no further pass. */
  #isOwnWrite(now: R | undefined, before: R | undefined): boolean {
    const written = now && this.#writing.get(keyOf(now));
    if (!written || !before) return false;
    const { resourceVersion } = now.metadata;
    return sameJson([now.metadata, now.status], [{ ...before.metadata, resourceVersion }, written]);
  }

  #memoryOf(resource: R): Memory<W> {
    const key = keyOf(resource);
    const { uid } = resource.metadata;
    const known = this.#memories.get(key);
    if (known?.uid === uid) return known;
    known?.redactor.forget(known.uid);
    const redactor = new Redactor(this.#context, resource.metadata.namespace);
    const tasks = new Tasks({ ...this.#context, log: redactor.log }, { kind: this.#kind.name, key }, (isBookkeeping) =>
      // A pass after bookkeeping is cheap only if it comes soon.
      isBookkeeping ? this.#queue.add(key, 'news') : this.#wake(key),
    );
    const last = new LastObservation<W>();
    const memory = { uid, tasks, redactor, last, workingSince: this.#context.clock.now() };
    this.#memories.set(key, memory);
    return memory;
  }

  async #pass(key: Key): Promise<number | undefined> {
    const { store } = this.#kind;
    const found = store.get(key);
    if (found?.metadata.finalizers?.includes(FINALIZER))
      return this.#kind.ledgerOf(found)
        ? this.#reconcile(found).catch(this.#memoryOf(found).redactor.failure)
        : this.#stall(found);
    if (found && !found.metadata.deletionTimestamp) {
      await store.setFinalizer(found, true);
      return 0;
    }
    const gone = this.#memories.get(key);
    gone?.redactor.forget(gone.uid);
    this.#memories.delete(key);
    this.#pollers.watch(key, []);
    return undefined;
  }

  async #stall(resource: R): Promise<undefined> {
    const { store, whileUnreadable } = this.#kind;
    const { generation, deletionTimestamp } = resource.metadata;
    this.#pollers.watch(keyOf(resource), []);
    if (deletionTimestamp && this.#kind.needsNoCleanup?.(resource)) {
      await store.setFinalizer(resource, false);
      return undefined;
    }
    const report = stalled(UNREADABLE);
    const conditions = conditionsOf(report, {
      before: resource.status?.conditions,
      generation,
      now: this.#context.clock.now(),
    });
    await this.#save(resource, { ...resource.status, ...whileUnreadable, observedGeneration: generation, conditions });
    this.#announce(resource, report);
    return undefined;
  }

  async #reconcile(resource: R): Promise<number | undefined> {
    const kind = this.#kind;
    const memory = this.#memoryOf(resource);
    const { tasks, redactor, last } = memory;
    const seen = tasks.snapshot();
    const known = last.take(this.#context.clock.now());
    await redactor.learn(kind.quotes ? kind.quotes(resource) : resource);
    const carried = known && kind.carryOver?.(known, resource, seen);
    const observed = carried ?? (await kind.observe(resource, seen));
    if (kind.isHeldUp?.(observed)) memory.workingSince = observed.now;
    const times = { workingSince: memory.workingSince, leadingSince: this.#startedAt };
    const { world, wait, used } = settle({ ...observed, ...times }, (each: W) => {
      const step = kind.reconcile(each);
      // The journal, the history and YARN's diagnostics get their words from the ledger.
      return isNote(step) ? { ...step, ledger: redactor.conceal(step.ledger) } : step;
    });
    if (wait.finished) {
      await kind.store.setFinalizer(resource, false);
      return 0;
    }
    // The ConfigMap goes first, so that whoever sees Ready finds it.
    const republishIn = await this.#publish(resource, world);
    const status = { ...kind.present(world, wait.report), operatorLease: this.#context.lease };
    const saved = await this.#save(resource, redactor.conceal(status));
    tasks.forget(seen, used, wait);
    const due = tasks.start(
      wait.wants.map((action) => redactor.guard(action)),
      seen,
      actionContextOf(this.#context, kind.store, saved),
    );
    this.#pollers.watch(keyOf(resource), kind.polls(world));
    this.#announce(resource, redactor.conceal(wait.report));
    const delays = [wait.after, due, republishIn].filter((delay) => delay !== undefined);
    if (wait.wants.some((action) => 'isBookkeeping' in action)) last.keep(world, delays);
    return delays.length > 0 ? Math.max(Math.min(...delays), 0) : undefined;
  }

  async #save(resource: R, status: NonNullable<R['status']>): Promise<R> {
    const key = keyOf(resource);
    this.#writing.set(key, status);
    try {
      return await this.#kind.store.writeStatus(resource, status);
    } catch (error) {
      if (error instanceof Unreachable) this.#memoryOf(resource).workingSince = this.#context.clock.now();
      throw error;
    } finally {
      this.#writing.delete(key);
    }
  }

  /** A job does not wait for its client configuration, so a failure only asks for another pass. */
  async #publish(resource: R, world: W): Promise<number | undefined> {
    const map = this.#kind.configMap?.(world);
    try {
      if (map) await this.#context.core.publish(resource, map.name, map.data);
      return undefined;
    } catch (error) {
      this.#context.log.warn('ConfigMap not published', { key: keyOf(resource), error: problemOf(error).message });
      return RETRY;
    }
  }

  #announce(before: R, { state, reason, message }: Report): void {
    if (conditionOf(before, 'Ready')?.reason === reason) return;
    const type = state === 'stalled' || state === 'unknown' || TROUBLE.includes(reason) ? 'Warning' : 'Normal';
    this.#context.core.emit(before, { type, reason, message });
  }
}
