import { taskManagerMemory } from '../../../src/flink/memory.ts';

export const OUT_OF_HEAP = 'java.lang.OutOfMemoryError: Java heap space';

const IDLE = {
  live: 40,
  heap: 64,
  native: 200,
  children: 0,
  metaspace: 80,
  managed: 0,
  network: 0,
  collecting: 0,
  cores: 0.1,
};

export const heapOf = ({ settings }) => taskManagerMemory(settings).split.heap;

/** A program with `--needs MIB` runs out of a smaller heap, although it shows no more in use than any other. */
export const isShortOfHeap = ({ program, manager }) => program.needsMb > 0 && heapOf(manager) < program.needsMb;

/** `world.activity` may change what a job shows. */
export function activityOf(job) {
  if (!job?.isSteady) return { taskManagers: 0, vertices: [] };
  if (isResized(job.manager)) job.world.trace.count('a job is resized');
  const gauges = job.settings['metrics.reporter.flinkyarn.factory.class'] && { jobManager: IDLE, taskManager: IDLE };
  const usual = { ...gauges, taskManagers: new Set(job.taskManagers).size, vertices: job.vertices.describe() };
  const shown = job.world.activity?.(usual, job) ?? usual;
  const lacksManaged = shown.state?.isOnHeap === false && job.settings['taskmanager.memory.managed.size'] === '0m';
  job.isStrained = shown.taskManager?.collecting >= 0.1 || job.backlog > 1000 || lacksManaged;
  return shown;
}

export const isResized = ({ settings }) => 'taskmanager.memory.network.max' in settings;

/** Growth never takes from the metaspace. */
export const isShrunk = (manager) => isResized(manager) && taskManagerMemory(manager.settings).split.metaspace < 256;
