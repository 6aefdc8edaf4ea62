/** A job's vertices: how wide they run, how wide they are asked to run, and how much work they have done. */
import { z } from 'zod';
import { SECOND } from '../runtime/clock.ts';
import { readCommits } from './commits.ts';
import type { Counters, JobId, JobVertex, Scaling, Settings } from './flink.ts';
import { readFlow, readOffsets, readSource } from './flow.ts';
import * as replies from './replies.ts';
import { json, type Rest } from './rest.ts';
import { readActivity } from './read-activity.ts';

export const SCHEDULER = 'jobmanager.scheduler';

export const isAdaptive = (settings: Settings): boolean => settings[SCHEDULER]?.trim().toLowerCase() === 'adaptive';

const id = z.string().regex(/^[0-9a-f]{32}$/);
const size = z.int().max(32_768);
const node = z.object({ id, inputs: z.array(z.object({ id, ship_strategy: z.string().optional() })).optional() });

const vertices = z
  .object({
    vertices: z.array(
      z.object({
        id,
        name: z.string(),
        parallelism: size,
        maxParallelism: size,
        slotSharingGroupId: z.string().nullish(),
      }),
    ),
    // There is none while the adaptive scheduler waits for slots.
    plan: z.object({ nodes: z.array(node).nullish() }).nullish(),
  })
  .transform((job) =>
    job.vertices.map(({ slotSharingGroupId, ...vertex }): JobVertex => {
      const edges = job.plan?.nodes?.find((each) => each.id === vertex.id)?.inputs ?? [];
      const inputs = edges.map((edge) => ({ id: edge.id, by: edge.ship_strategy ?? '' }));
      return { ...vertex, group: slotSharingGroupId ?? '', inputs };
    }),
  );

const requirements = z.record(
  id,
  z.object({ parallelism: z.object({ upperBound: size }) }).transform(({ parallelism }) => parallelism.upperBound),
);

/** A figure that Flink cannot measure is the text "NaN". */
const figure = z.unknown().transform(Number);

const subtask = z.object({
  'read-records': z.number(),
  'read-records-complete': z.boolean(),
  'write-records': z.number(),
  'accumulated-busy-time': figure,
  'accumulated-idle-time': figure,
  'accumulated-backpressured-time': figure,
});
const subtasks = z.object({ subtasks: z.array(z.object({ status: z.string(), metrics: subtask })) });

async function readTasks(rest: Rest, path: string): Promise<Counters | undefined> {
  const all = (await rest.find(path, subtasks))?.subtasks ?? [];
  const isWhole = all.every(
    ({ status, metrics }) => status === 'FINISHED' || (status === 'RUNNING' && metrics['read-records-complete']),
  );
  if (all.length === 0 || !isWhole) return undefined;
  const sum = (name: keyof z.output<typeof subtask>): number =>
    all.reduce((total, { metrics }) => total + Number(metrics[name]), 0);
  const spent = sum('accumulated-busy-time') + sum('accumulated-idle-time') + sum('accumulated-backpressured-time');
  const busyMs = all.map(({ metrics }) => metrics['accumulated-busy-time']);
  return {
    subtasks: all.length,
    recordsIn: sum('read-records'),
    recordsOut: sum('write-records'),
    time: Number.isFinite(spent) ? { elapsedMs: spent / all.length, busyMs } : undefined,
  };
}

export const scaling = (rest: Rest, jobPath: (job: JobId) => string): Scaling => ({
  vertices: (job) => rest.find(jobPath(job), vertices),
  requirements: (job) => rest.find(`${jobPath(job)}/resource-requirements`, requirements),
  async require(job, sizes) {
    const bounds = Object.entries(sizes).map(([vertex, upperBound]) => [
      vertex,
      { parallelism: { lowerBound: 1, upperBound } },
    ]);
    const call = { ...json(Object.fromEntries(bounds)), method: 'PUT' as const, timeout: 15 * SECOND };
    await rest.ask(`${jobPath(job)}/resource-requirements`, replies.anything, call);
  },
  async counters(job, vertex) {
    const path = `${jobPath(job)}/vertices/${vertex.id}`;
    const tasks = await readTasks(rest, path);
    if (!tasks || vertex.inputs.length > 0) return tasks;
    const source = await readSource(rest, path);
    return source && { ...tasks, ...source };
  },
  flow: async (job, known) => readFlow(rest, jobPath(job), known ?? (await rest.find(jobPath(job), vertices)) ?? []),
  activity: (job, known) => readActivity(rest, jobPath(job), known),
  commits: async (job) => readCommits(rest, jobPath(job), (await rest.find(jobPath(job), vertices)) ?? []),
  offsets: async (job) => readOffsets(rest, jobPath(job), (await rest.find(jobPath(job), vertices)) ?? []),
});
