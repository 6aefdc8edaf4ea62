/** The parts of a process's memory, in MiB, and the options that give it exactly those. */
import type { Settings } from './flink.ts';

export const PROCESS_KINDS = ['jobManager', 'taskManager'] as const;
export type ProcessKind = (typeof PROCESS_KINDS)[number];

/** A JobManager has none of the last two. */
export const PARTS = ['heap', 'metaspace', 'offHeap', 'overhead', 'managed', 'network'] as const;
export type Part = (typeof PARTS)[number];
export type Split = Record<Part, number>;

export const totalOf = (split: Split): number => PARTS.reduce((sum, part) => sum + split[part], 0);

/** Flink gives the heap what these leave of the process's size. */
export function optionsOf(kind: ProcessKind, { metaspace, offHeap, overhead, managed, network }: Split): Settings {
  const own =
    kind === 'jobManager'
      ? { 'off-heap.size': offHeap }
      : { 'framework.off-heap.size': offHeap, 'managed.size': managed, 'network.min': network, 'network.max': network };
  const parts = { 'jvm-metaspace.size': metaspace, 'jvm-overhead.min': overhead, 'jvm-overhead.max': overhead, ...own };
  return Object.fromEntries(
    Object.entries(parts).map(([name, size]) => [`${kind.toLowerCase()}.memory.${name}`, `${size}m`]),
  );
}

/** These would have to agree with the other parts. */
export const OVERRULED = /^(job|task)manager\.memory\.(flink|heap|task\.heap|framework\.heap|task\.off-heap)\.size$/;

export function withSplits(settings: Settings, splits: Record<ProcessKind, Split> | undefined): Settings {
  if (!splits) return settings;
  const options = PROCESS_KINDS.flatMap((kind) => [
    [`${kind.toLowerCase()}.memory.process.size`, `${totalOf(splits[kind])}m`],
    ...Object.entries(optionsOf(kind, splits[kind])),
  ]);
  return Object.fromEntries([
    ...Object.entries(settings).filter(([key]) => !OVERRULED.test(key)),
    ...options,
  ]) as Settings;
}
