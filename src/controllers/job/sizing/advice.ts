/** How much memory a job should have, from the most that it has used. Pure. Sizes are in MiB. */
import { type Part, PARTS, type ProcessKind, type Split, totalOf } from '../../../flink/split.ts';
import type { Floors, Period, Splits } from '../../../ledger/sizing.ts';
import { figure } from '../../../runtime/words.ts';

/** What the sizes of a revision's processes must fit into. */
export interface Frame {
  /** What the spec and the YarnCluster give them. */
  declared: Splits;
  /** YARN rounds each container up to a multiple of this. */
  step: number;
  /** The most that each may be grown to. */
  most: Record<ProcessKind, number>;
  slots: number;
}

export interface Case {
  frame: Frame;
  current: Splits;
  peaks?: Period;
  /** Whether those are of a whole window. Until then, they only tell whether managed memory is used. */
  isSeen: boolean;
  floors?: Floors;
  isPython: boolean;
  /** The autoscaler may give a TaskManager twice the state, and twice the channels. */
  isAutoscaled: boolean;
}

/** Less leaves no room for a restore or a catch-up, whatever steady work takes. */
const LEAST = { heap: 256, metaspace: 160, overhead: 96, network: 64 };
/** The part of the heap that state may fill. A checkpoint copies what changes meanwhile, and a restore reads it all at once. */
const STATE_FILL = 0.4;
/** The part that the highest peak may fill. That peak has those copies in it, and some garbage. */
const PEAK_FILL = 0.6;
/** Objects on the heap are so much larger than the checkpoint that has them. */
const UNPACKED = 3;
/** RocksDB's blocks are larger unpacked too, but its checkpoint also has the old values that it has yet to compact away. */
const CACHED = 2;
/** For RocksDB's write buffers, or an operator's own, in each slot. */
const MANAGED_PER_SLOT = 128;
/** PyFlink's driver runs beside a JobManager for a few seconds, which no measurement catches. */
const PYTHON_DRIVER = 256;
const MARGIN = 1.25;

/** What each part needs, but for the overhead, which depends on the others. */
function needsOf({ frame, peaks, isAutoscaled, current }: Case & { peaks: Period }, kind: ProcessKind): Split {
  const { live, metaspace, managed, network, children } = peaks[kind];
  const isWorker = kind === 'taskManager';
  const rescale = isWorker && isAutoscaled ? 2 : 1;
  const state = isWorker ? UNPACKED * peaks.heapState : 0;
  const cache = Math.max(MANAGED_PER_SLOT * frame.slots, rescale * CACHED * peaks.diskState);
  return {
    ...current[kind],
    heap: Math.max(LEAST.heap, Math.max(live / PEAK_FILL, state / STATE_FILL) + ((rescale - 1) * state) / STATE_FILL),
    // A cluster that is reused loads the program once more.
    metaspace: Math.max(LEAST.metaspace, 1.75 * metaspace),
    managed: managed > 0 ? cache + MARGIN * children : 0,
    network: Math.max(LEAST.network, 2 * rescale * network),
  };
}

/** Whether the process has less of some part than its floor. */
export const isShort = ({ floors, current }: Case, kind: ProcessKind): boolean =>
  PARTS.some((part) => (floors?.[kind][part] ?? 0) > current[kind][part]);

const eachPart = (sizeOf: (part: Part) => number): Split =>
  Object.fromEntries(PARTS.map((part) => [part, sizeOf(part)])) as Split;

/** A JVM with plenty of heap collects late, so a full heap proves no need. Only a floor raises a part. */
function wantedOf(given: Case, kind: ProcessKind): Split {
  const { current, peaks, floors, isPython, isSeen } = given;
  const bounded = (part: Part, need: number): number =>
    Math.max(Math.min(16 * Math.ceil(need / 16), current[kind][part]), floors?.[kind][part] ?? 0);
  if (!peaks || !isSeen) {
    const kept = { ...current[kind], ...(isShort(given, kind) && peaks?.[kind].managed === 0 && { managed: 0 }) };
    return eachPart((part) => Math.max(kept[part], part === 'managed' ? 0 : (floors?.[kind][part] ?? 0)));
  }
  const needs = needsOf({ ...given, peaks }, kind);
  const split = eachPart((part) => bounded(part, needs[part]));
  const driver = isPython && kind === 'jobManager' ? PYTHON_DRIVER : 0;
  const native = Math.max(MARGIN * peaks[kind].native, peaks[kind].native + driver);
  const { metaspace, offHeap, managed } = split;
  // Native memory may have lived on the unused room of other parts, so the overhead can take that over.
  const room = totalOf(current[kind]) - totalOf({ ...split, overhead: 0 });
  const need = Math.max(LEAST.overhead, 16 * Math.ceil((native - metaspace - offHeap - managed) / 16));
  const overhead = Math.min(need, Math.max(room, current[kind].overhead));
  return { ...split, overhead: Math.max(overhead, floors?.[kind].overhead ?? 0) };
}

/** YARN charges for a whole step, so the heap gets what is left of it. A part that has grown gives way to the limit. */
function fitted({ frame, current, isSeen }: Case, kind: ProcessKind, wanted: Split): Split {
  const had = current[kind];
  const limit = Math.max(frame.most[kind], totalOf(had));
  const hasGrown = totalOf(wanted) > totalOf(had);
  const rounded = frame.step * Math.ceil(totalOf(wanted) / frame.step);
  const total = hasGrown ? Math.min(rounded, limit) : Math.min(isSeen ? rounded : limit, totalOf(had));
  const split = { ...wanted, heap: wanted.heap + Math.max(total - totalOf(wanted), 0) };
  for (const part of PARTS) split[part] -= Math.max(Math.min(totalOf(split) - total, split[part] - had[part]), 0);
  return split;
}

export const advise = (given: Case): Splits => ({
  jobManager: fitted(given, 'jobManager', wantedOf(given, 'jobManager')),
  taskManager: fitted(given, 'taskManager', wantedOf(given, 'taskManager')),
});

/** The most that a process has needed at once. */
export const usedBy = (peaks: Period, kind: ProcessKind): number =>
  peaks[kind].live + peaks[kind].native + peaks[kind].network;

export function reasonsOf({ jobManager, taskManager, heapState, diskState }: Period): string {
  const state = `${figure(Math.max(heapState, diskState))} MiB of state${heapState > diskState ? ' on the heap' : ''}`;
  const others = taskManager.children > 0 ? `, of which other processes had ${figure(taskManager.children)}` : '';
  return (
    `At most, the JobManager had ${figure(jobManager.live)} MiB of live heap and ${figure(jobManager.native)} outside it. ` +
    `A TaskManager had ${figure(taskManager.live)} MiB of live heap and ${figure(taskManager.native)} outside it${others}. ` +
    `It kept ${state}, and used ${taskManager.managed > 0 ? 'its' : 'no'} managed memory.`
  );
}
