/**
 * What a cluster's NodeManagers run. Jobs share the answers, so that calls grow with the nodes and not with the jobs.
 * Every time here is on the operator's clock. YARN's own times are only ever compared with each other.
 */
import PQueue from 'p-queue';
import type { AppId, ApplicationReport, Yarn } from '../hadoop/yarn.ts';
import { type Clock, MINUTE, SECOND, sleep } from '../runtime/clock.ts';
import { bestEffort } from '../runtime/observation.ts';
import { Silences } from './silences.ts';

export interface NodeView {
  /** The NodeManager started no later than this. */
  startedBy: number;
  /** Containers whose process may still be alive. */
  containers: string[];
}

export interface Scan {
  at: number;
  nodes: string[];
  /** It fills as the nodes answer. */
  reports: Map<string, NodeView>;
  /** It has run for a second. It then rests, unless somebody needs all of it. */
  prompt: Promise<unknown>;
  /** Until each node has answered or timed out. */
  complete(): Promise<unknown>;
}

const LIST_LIFE = SECOND;
const DRAINING_LIFE = 10 * SECOND;
const EPOCH_LIFE = 10 * SECOND;
/** Longer than any proof of an end takes. */
const END_LIFE = 15 * MINUTE;
const SCAN_LIFE = 20 * SECOND;
const PROMPT = SECOND;
/** The budget: the least time between two scans, in milliseconds for each node. */
const PER_NODE = 3;

const AT_ONCE = { concurrency: 32 };

export const askAll = <T>(
  nodes: string[],
  ask: (node: string) => Promise<T>,
  queue = new PQueue(AT_ONCE),
): Promise<T[]> => queue.addAll(nodes.map((node) => () => ask(node)));

export class NodeScans {
  /** Of NodeManagers and JobManagers. */
  readonly silences: Silences;
  readonly #clock: Clock;
  readonly #yarn: Yarn;
  #list?: { at: number; nodes: Promise<string[]> };
  #draining?: { at: number; nodes: Promise<string[]> };
  /** It may be waiting for its turn, which comes `at` that time. */
  #latest?: { at: number; scan: Promise<Scan> };
  #size = 0;
  #epoch?: { value: number; since: number };
  #epochAskedAt = Number.NEGATIVE_INFINITY;
  /** In the order in which this process learned of them. `finishedTime` is on the ResourceManager's clock. */
  readonly #ends = new Map<AppId, { finishedTime?: number; by: number }>();

  constructor(clock: Clock, yarn: Yarn) {
    this.#clock = clock;
    this.#yarn = yarn;
    this.silences = new Silences(clock);
  }

  /** The nodes that were in touch with the ResourceManager a moment ago. */
  active(): Promise<string[]> {
    const at = this.#clock.now();
    if (!this.#list || at >= this.#list.at + LIST_LIFE) this.#list = { at, nodes: this.#yarn.nodes() };
    return this.#list.nodes;
  }

  /** The nodes that were being decommissioned at most `maxAge` ago. */
  draining(maxAge = DRAINING_LIFE): Promise<string[]> {
    const at = this.#clock.now();
    if (!this.#draining || at >= this.#draining.at + maxAge) this.#draining = { at, nodes: this.#yarn.drainingNodes() };
    return this.#draining.nodes;
  }

  /** Nothing if the node does not answer. */
  async node(address: string): Promise<NodeView | undefined> {
    const report = await bestEffort(this.silences.ask(address, () => this.#yarn.node(address)));
    return report && { startedBy: this.#clock.now() - report.uptimeMs, containers: report.containers };
  }

  /** The active ResourceManager's epoch, and since when this process has known that epoch. */
  async epoch(): Promise<{ value: number; since: number }> {
    const { epoch } = await this.#yarn.info();
    if (this.#epoch?.value !== epoch) this.#epoch = { value: epoch, since: this.#clock.now() };
    return this.#epoch;
  }

  /** Asks for the epoch now and then, so that a failover is old news by the time that a proof depends on it. */
  async watchEpoch(): Promise<void> {
    if (this.#clock.now() < this.#epochAskedAt + EPOCH_LIFE) return;
    this.#epochAskedAt = this.#clock.now();
    await bestEffort(this.epoch());
  }

  /**
   * For an application that YARN has just reported as ended: a time by which it had. That is when this process first
   * learned of its end, or of another end that YARN dates no earlier. So jobs that end together share one scan.
   */
  endedBy({ id, finishedTime }: ApplicationReport): number {
    const now = this.#clock.now();
    for (const [each, { by }] of this.#ends) {
      if (now < by + END_LIFE) break;
      this.#ends.delete(each);
    }
    const known = this.#ends.get(id);
    if (known) return known.by;
    // An older end may have been dated by another ResourceManager, before a failover.
    const recent = [...this.#ends.values()].filter(({ by }) => now < by + SCAN_LIFE);
    const by = recent.find((other) => finishedTime && (other.finishedTime ?? 0) >= finishedTime)?.by ?? now;
    this.#ends.set(id, { finishedTime, by });
    return by;
  }

  /** A scan that began no earlier than this time, which is not in the future. */
  since(time: number): Promise<Scan> {
    const now = this.#clock.now();
    if (this.#latest && this.#latest.at >= Math.max(time, now - SCAN_LIFE)) return this.#latest.scan;
    const at = Math.max(now, (this.#latest?.at ?? 0) + this.#size * PER_NODE);
    const scan = sleep(this.#clock, at - now).then(() => this.#scan(at));
    this.#latest = { at, scan };
    scan.catch(() => {
      if (this.#latest?.scan === scan) this.#latest = undefined;
    });
    return scan;
  }

  async #scan(at: number): Promise<Scan> {
    const nodes = await this.#yarn.nodes();
    this.#size = nodes.length;
    const reports = new Map<string, NodeView>();
    const queue = new PQueue(AT_ONCE);
    const ask = async (node: string): Promise<void> => {
      const report = await this.node(node);
      if (report) reports.set(node, report);
    };
    const all = askAll(nodes, ask, queue);
    let isNeeded = false;
    const rest = sleep(this.#clock, PROMPT).then(() => isNeeded || queue.pause());
    const complete = (): Promise<unknown> => {
      isNeeded = true;
      queue.start();
      return all;
    };
    return { at, nodes, reports, complete, prompt: Promise.race([all.catch(() => {}), rest]) };
  }
}
