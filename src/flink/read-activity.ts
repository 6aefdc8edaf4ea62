/** Reads a job's activity from Flink's metrics. */
import { z } from 'zod';
import { MiB } from '../runtime/bytes.ts';
import type { Activity, ProcessActivity, Spread, VertexActivity } from './activity.ts';
import type { JobVertex } from './flink.ts';
import * as replies from './replies.ts';
import type { Rest } from './rest.ts';

/** These options start java/Gauges.java. */
export const GAUGES = {
  'metrics.reporter.flinkyarn.factory.class': 'flinkyarn.Gauges',
  'metrics.reporter.flinkyarn.interval': '5 s',
};

/** A figure that Flink cannot measure is the text "NaN". */
const figure = z.unknown().transform(Number).optional();
const metrics = z.array(z.object({ id: z.string(), value: figure, min: figure, avg: figure, max: figure }));

const OF_JVM = [
  'Heap.Live',
  'Heap.Outside',
  'Heap.Children',
  'Heap.Collecting',
  'Heap.Cores',
  'Heap.Max',
  'Metaspace.Used',
].map((name) => `Status.JVM.Memory.${name}`);
const OF_TASKS = ['Flink.Memory.Managed.Used', 'Shuffle.Netty.UsedMemory', 'Shuffle.Netty.TotalMemory'].map(
  (name) => `Status.${name}`,
);

async function readProcess(rest: Rest, query: string, names: string[]): Promise<ProcessActivity | undefined> {
  const found = new Map(
    (await rest.ask(query + names.join(), metrics)).map(({ id, value, max }) => [id, value ?? max]),
  );
  const figures = names.map((name) => found.get(name) ?? Number.NaN);
  if (!figures.every((each) => Math.abs(each) < 2 ** 50)) return undefined;
  const [live = 0, outside = 0, children = 0, collecting = 0, cores = 0, heap = 0, metaspace = 0, ...ofTasks] = figures;
  const [managed = 0, network = 0, buffers = 0] = ofTasks;
  const mib = (bytes: number): number => Math.max(Math.ceil(bytes / MiB), 0);
  return {
    live: mib(live),
    heap: mib(heap),
    native: mib(outside - buffers),
    children: mib(children),
    metaspace: mib(metaspace),
    managed: mib(managed),
    network: mib(network),
    collecting,
    cores: cores < 0 ? undefined : cores,
  };
}

const [BUSY, WATERMARK] = ['busyTimeMsPerSecond', 'currentInputWatermark'];

async function readVertex(rest: Rest, jobPath: string, vertex: JobVertex): Promise<VertexActivity> {
  const { id, name, parallelism, inputs } = vertex;
  const records = inputs.length > 0 ? 'numRecordsInPerSecond' : 'numRecordsOutPerSecond';
  // One unknown name would empty the whole reply.
  const names = [BUSY, records, ...(inputs.length > 0 ? [WATERMARK] : [])];
  const found = await rest.find(
    `${jobPath}/vertices/${id}/subtasks/metrics?agg=min,avg,max&get=${names.join()}`,
    metrics,
  );
  function spreadOf(metric: string, unit = 1): Spread | undefined {
    const { min = Number.NaN, avg = Number.NaN, max = Number.NaN } = found?.find((each) => each.id === metric) ?? {};
    return Number.isFinite(min + avg + max) ? { min: min / unit, avg: avg / unit, max: max / unit } : undefined;
  }
  const lowest = spreadOf(WATERMARK)?.min ?? -1;
  const watermark = lowest >= 0 ? lowest : undefined;
  return { id, name, parallelism, inputs, busy: spreadOf(BUSY, 1000), records: spreadOf(records), watermark };
}

const stateSizes = z.object({ tasks: z.record(z.string(), z.object({ state_size: z.number() })) });

/** A smaller state is not worth the request that says whose it is. */
const NOTABLE_STATE = 4;

async function readState(rest: Rest, jobPath: string): Promise<Activity['state']> {
  const latest = (await rest.find(`${jobPath}/checkpoints`, replies.recentCheckpoints))?.at(-1);
  if (!latest) return undefined;
  const size = latest.bytes / MiB;
  if (size < NOTABLE_STATE) return { size };
  const { backend = '' } = (await rest.find(`${jobPath}/checkpoints/config`, replies.checkpointSettings)) ?? {};
  const { tasks = {} } = (await rest.find(`${jobPath}/checkpoints/details/${latest.id}`, stateSizes)) ?? {};
  const [largest] = Object.entries(tasks).sort(([, a], [, b]) => b.state_size - a.state_size);
  return { size, isOnHeap: !/RocksDB|ForSt/.test(backend), largest: largest?.[0] };
}

/** Each takes a request. */
const MOST_VERTICES = 50;

export async function readActivity(rest: Rest, jobPath: string, all: JobVertex[]): Promise<Activity> {
  const vertices: VertexActivity[] = [];
  for (const vertex of all.slice(0, MOST_VERTICES)) vertices.push(await readVertex(rest, jobPath, vertex));
  return {
    vertices,
    jobManager: await readProcess(rest, '/jobmanager/metrics?get=', OF_JVM),
    taskManager: await readProcess(rest, '/taskmanagers/metrics?agg=max&get=', [...OF_JVM, ...OF_TASKS]),
    taskManagers: (await rest.ask('/overview', replies.overview)).taskManagers,
    state: await readState(rest, jobPath),
  };
}
