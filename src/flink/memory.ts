/** Flink's division of a process's memory. Flink's client does this before a launch, and we stand in for it. */
import { MiB } from '../runtime/bytes.ts';
import { Refused } from '../runtime/problem.ts';
import type { Settings } from './flink.ts';
import { type Split, totalOf } from './split.ts';
import { parseMemory } from './units.ts';

/** Sizes in bytes, under the names that a message gives them. */
type Parts = Record<string, number>;

/** A part that takes a fraction of the whole, within bounds. */
interface Share {
  name: string;
  min: number;
  max: number;
  fraction: number;
}

const sum = (parts: Parts): number => Object.values(parts).reduce((total, size) => total + size, 0);

const shown = (bytes: number): string =>
  bytes > 0 && bytes < MiB ? `${bytes} bytes` : `${Number((bytes / MiB).toFixed(1))} MiB`;

const listed = (parts: Parts): string =>
  Object.entries(parts)
    .filter(([, size]) => size > 0)
    .map(([name, size]) => `${name} ${shown(size)}`)
    .join(' + ');

const clamp = ({ min, max }: Share, bytes: number): number => Math.min(Math.max(Math.floor(bytes), min), max);

const shareOf = (share: Share, whole: number): number => clamp(share, whole * share.fraction);

/** The share's size when only the sum of the other parts is known. */
const shareBeside = (share: Share, rest: number): number =>
  clamp(share, rest * (share.fraction / (1 - share.fraction)));

/** The memory settings of one kind of process. */
class Budget {
  readonly #process: string;
  readonly #settings: Settings;

  constructor(process: 'JobManager' | 'TaskManager', settings: Settings) {
    this.#process = process;
    this.#settings = settings;
  }

  key(name: string): string {
    return `${this.#process.toLowerCase()}.memory.${name}`;
  }

  size(name: string): number | undefined {
    const text = this.#settings[this.key(name)];
    return text === undefined ? undefined : parseMemory(text, this.key(name));
  }

  share(name: string, defaults: Omit<Share, 'name'>): Share {
    const key = this.key(`${name}.fraction`);
    const text = this.#settings[key] ?? String(defaults.fraction);
    // Flink reads fractions as 32-bit floats.
    const fraction = text.trim() === '' ? Number.NaN : Math.fround(Number(text));
    if (!(fraction >= 0 && fraction < 1)) this.refuse(`${key} is "${text}", but must be at least 0 and less than 1`);
    const min = this.size(`${name}.min`) ?? defaults.min;
    const max = this.size(`${name}.max`) ?? defaults.max;
    if (min > max) this.refuse(`${this.key(name)}.min (${shown(min)}) is more than its max (${shown(max)})`);
    return { name, min, max, fraction };
  }

  /** What the parts leave of the whole. */
  rest(whole: number, parts: Parts): number {
    if (sum(parts) <= whole) return whole - sum(parts);
    return this.refuse(
      `${listed(parts)} = ${shown(sum(parts))}, which is more than the ${shown(whole)} there is for them`,
    );
  }

  /** What the parts leave of the whole, when all of that must go to one share. */
  restFor({ name, min, max }: Share, whole: number, parts: Parts): number {
    const rest = this.rest(whole, parts);
    if (rest >= min && rest <= max) return rest;
    const bound = rest < min ? `min is ${shown(min)}` : `max is ${shown(max)}`;
    return this.refuse(
      `${listed(parts)} leave ${shown(rest)} of ${shown(whole)} for ${name}, but ${this.key(name)}.${bound}`,
    );
  }

  refuse(why: string): never {
    const total = this.size('process.size');
    const of = total === undefined ? '' : ` of ${shown(total)}`;
    throw new Refused('InvalidMemory', `The ${this.#process}'s memory${of} does not add up: ${why}.`);
  }
}

/** Splits a process between the JVM and Flink. Flink's part is what the process size leaves, unless it is given. */
function divide(budget: Budget, given: number | undefined): { flink: number; metaspace: number; overhead: number } {
  const metaspace = budget.size('jvm-metaspace.size') ?? 256 * MiB;
  const share = budget.share('jvm-overhead', { min: 192 * MiB, max: 1024 * MiB, fraction: 0.1 });
  const total = budget.size('process.size');
  if (given !== undefined) {
    const overhead =
      total === undefined
        ? shareBeside(share, given + metaspace)
        : budget.restFor(share, total, { 'Flink memory': given, metaspace });
    return { flink: given, metaspace, overhead };
  }
  if (total === undefined) return budget.refuse(`${budget.key('process.size')} is not set`);
  const overhead = shareOf(share, total);
  return { flink: budget.rest(total, { metaspace, 'JVM overhead': overhead }), metaspace, overhead };
}

/** In whole MiB. The heap gets what rounding leaves. */
function splitOf(process: number, parts: Omit<Split, 'heap'>): Split {
  const rounded = Object.entries(parts).map(([part, bytes]) => [part, Math.round(bytes / MiB)]);
  const others = Object.fromEntries(rounded) as typeof parts;
  return { heap: Math.floor(process / MiB) - sum(others), ...others };
}

export interface JobManagerMemory {
  processMb: number;
  split: Split;
  jvmFlags: string[];
  /** The entrypoint's arguments, each `-D key=value`. */
  dynamicProperties: string[];
}

function jobManagerParts(budget: Budget, flink: number): { heap: number; offHeap: number } {
  const heap = budget.size('heap.size');
  const offHeap = budget.size('off-heap.size');
  if (heap === undefined) {
    const taken = offHeap ?? 128 * MiB;
    return { heap: budget.rest(flink, { 'off-heap': taken }), offHeap: taken };
  }
  if (offHeap !== undefined && heap + offHeap !== flink) {
    budget.refuse(`${listed({ heap, 'off-heap': offHeap })} is not ${budget.key('flink.size')}, ${shown(flink)}`);
  }
  return { heap, offHeap: budget.rest(flink, { heap }) };
}

export function jobManagerMemory(settings: Settings): JobManagerMemory {
  const budget = new Budget('JobManager', settings);
  const givenHeap = budget.size('heap.size');
  const byParts = givenHeap === undefined ? undefined : givenHeap + (budget.size('off-heap.size') ?? 128 * MiB);
  const { flink, metaspace, overhead } = divide(budget, budget.size('flink.size') ?? byParts);
  const { heap, offHeap } = jobManagerParts(budget, flink);
  if (heap < MiB)
    budget.refuse(`${listed({ 'off-heap': offHeap, metaspace, 'JVM overhead': overhead })} leave no heap`);
  const limitsDirect = settings[budget.key('enable-jvm-direct-memory-limit')]?.toLowerCase() === 'true';
  const derived = {
    'off-heap.size': offHeap,
    'jvm-overhead.min': overhead,
    'jvm-metaspace.size': metaspace,
    'heap.size': heap,
    'jvm-overhead.max': overhead,
  };
  return {
    processMb: Math.floor((flink + metaspace + overhead) / MiB),
    split: splitOf(flink + metaspace + overhead, { metaspace, offHeap, overhead, managed: 0, network: 0 }),
    jvmFlags: [
      `-Xmx${heap}`,
      `-Xms${heap}`,
      ...(limitsDirect ? [`-XX:MaxDirectMemorySize=${offHeap}`] : []),
      `-XX:MaxMetaspaceSize=${metaspace}`,
    ],
    dynamicProperties: Object.entries(derived).map(([name, bytes]) => `-D ${budget.key(name)}=${bytes}b`),
  };
}

/** The JobManager sizes its TaskManagers itself. This tells beforehand what it will ask for, or why it will fail. */
export function taskManagerMemory(settings: Settings): { processMb: number; split: Split } {
  const budget = new Budget('TaskManager', settings);
  const network = budget.share('network', { min: 64 * MiB, max: Number.POSITIVE_INFINITY, fraction: 0.1 });
  const taskHeap = budget.size('task.heap.size');
  const givenManaged = budget.size('managed.size');
  const fixed = {
    'framework heap': budget.size('framework.heap.size') ?? 128 * MiB,
    'framework off-heap': budget.size('framework.off-heap.size') ?? 128 * MiB,
    'task off-heap': budget.size('task.off-heap.size') ?? 0,
  };
  const known = taskHeap === undefined || givenManaged === undefined ? undefined : sum(fixed) + taskHeap + givenManaged;
  const byParts = known === undefined ? undefined : known + shareBeside(network, known);
  const { flink, metaspace, overhead } = divide(budget, budget.size('flink.size') ?? byParts);
  const managed =
    givenManaged ?? shareOf(budget.share('managed', { min: 0, max: Number.POSITIVE_INFINITY, fraction: 0.4 }), flink);
  const buffers =
    taskHeap === undefined
      ? shareOf(network, flink)
      : budget.restFor(network, flink, { ...fixed, managed, 'task heap': taskHeap });
  budget.rest(flink, { ...fixed, managed, network: buffers });
  const offHeap = fixed['framework off-heap'] + fixed['task off-heap'];
  const split = splitOf(flink + metaspace + overhead, { metaspace, offHeap, overhead, managed, network: buffers });
  return { processMb: totalOf(split), split };
}

/**
 * Flink 1's client on YARN takes these options, in spite of their names, for the size of the whole process. Each stands
 * for `key`, unless that is set too. Of two for one process, the later one here counts.
 */
export const OLD_SIZES = ['jobmanager', 'taskmanager'].flatMap((process) => [
  { old: `${process}.heap.mb`, unit: 'm', key: `${process}.memory.process.size` },
  { old: `${process}.heap.size`, unit: '', key: `${process}.memory.process.size` },
]);

/** Adds the process sizes that old options stand for. */
export const withOldSizes = (settings: Settings): Settings => ({
  ...Object.fromEntries(
    OLD_SIZES.flatMap(({ old, unit, key }) => (old in settings ? [[key, settings[old] + unit]] : [])),
  ),
  ...settings,
});
