/** The threads of a JobManager or a TaskManager, from Flink's thread dump. */
import { z } from 'zod';
import type { Rest } from './rest.ts';

const thread = z.object({ threadName: z.string(), stringifiedThreadInfo: z.string() }).transform((info) => ({
  name: info.threadName,
  // The JDK puts a class loader and a module in front of a frame.
  frames: [...info.stringifiedThreadInfo.matchAll(/^\tat (?:[^\s(]*\/)?(.+)$/gm)].map(([, frame = '']) => frame),
}));
export type Thread = z.output<typeof thread>;

export const threadDump = z.object({ threadInfos: z.array(thread) }).transform(({ threadInfos }) => threadInfos);

export const has = ({ frames }: Thread, pattern: RegExp): boolean => frames.some((frame) => pattern.test(frame));

export const jobManagerThreads = (rest: Rest): Promise<Thread[]> => rest.ask('/jobmanager/thread-dump', threadDump);

/** The pools of Flink and of Hadoop's client, which start their threads as they need them. */
const POOLS =
  /^([Ff]link-|cluster-io-|jobmanager-(io|future)-|IPC (Client|Parameter)|LeaseRenewer:|org\.apache\.hadoop\.)/;
const EXITING = /^java\.lang\.(Shutdown|Runtime\.(exit|halt))/;
const IDLE_IN_COMMON_POOL = /ForkJoinPool\.awaitWork\(/;

/** The names of the threads that may be running a program's code, or that are ending the JVM. */
export const foreignAmong = (threads: Thread[]): string[] =>
  threads
    .filter((each) => has(each, EXITING) || !(POOLS.test(each.name) || has(each, IDLE_IN_COMMON_POOL)))
    .map(({ name }) => name);
