/** Whether a running cluster can take another program. Each may leak its classes, until the JVM dies of them. */
import type { Flink, JvmMemory, Usage } from '../flink/flink.ts';
import { MiB } from '../runtime/bytes.ts';
import { type Clock, SECOND, sleep } from '../runtime/clock.ts';
import { WARM_UP_JOB } from './gate.ts';

export interface Headroom {
  /** How many more times a program can be loaded. */
  loads: number;
  /** Whether the JobManager's heap is known to have room for a main() beside its jobs. */
  hasHeap: boolean;
}

export const UNUSED: Headroom = { loads: Number.POSITIVE_INFINITY, hasHeap: true };

/** A little less than the metaspace that Flink's and Hadoop's own classes take. */
const FLINK_ITSELF = 64 * MiB;
/** The share of each limit that has to be free. It also covers figures that are some seconds old. */
const RESERVE = 0.25;
/** For a cluster that reports no figures. */
const MOST_LOADS = 20;

/** The next program is taken to cost what those so far have, on average. */
function loadsIn({ used, max }: Usage, programs: number): number {
  if (max - used < RESERVE * max) return 0;
  return Math.floor((max - used) / Math.max((used - FLINK_ITSELF) / Math.max(programs, 1), 1));
}

export const headroomOf = ({ heap, metaspace, taskManagers }: JvmMemory, programs: number): Headroom => ({
  loads: Math.min(...[metaspace, ...taskManagers].map((usage) => loadsIn(usage, programs))),
  hasHeap: heap.max - heap.used >= RESERVE * heap.max,
});

/** The first request makes Flink fetch its figures, which usually takes some milliseconds. */
const FETCHING = [SECOND / 5, SECOND, SECOND, SECOND, 2 * SECOND];

/** `counted` is how many programs we have loaded there. */
export async function measureHeadroom(clock: Clock, flink: Flink, counted: number): Promise<Headroom> {
  const [jobs] = await Promise.all([flink.jobs(), flink.memory()]);
  for (const delay of FETCHING) {
    await sleep(clock, delay);
    const memory = await flink.memory();
    if (memory) return headroomOf(memory, jobs.filter(({ name }) => name !== WARM_UP_JOB).length);
  }
  return { loads: MOST_LOADS - counted, hasHeap: false };
}
