/** A job's operators and how hard they work, for people to look at. */
import { z } from 'zod';
import type { Vertex } from './flink.ts';
import type { Rest } from './rest.ts';

const withId = z.object({ id: z.string() });
const details = z.object({
  vertices: z.array(withId.extend({ name: z.string(), parallelism: z.number(), status: z.string() })),
  plan: z.object({ nodes: z.array(withId.extend({ inputs: z.array(withId).optional() })).optional() }).nullish(),
});
/** A figure that Flink cannot measure is the text "NaN". */
const metrics = z.array(withId.extend({ max: z.unknown() }));

const BUSY = 'busyTimeMsPerSecond';
const BACK_PRESSURED = 'backPressuredTimeMsPerSecond';

export async function readGraph(rest: Rest, jobPath: string): Promise<Vertex[] | undefined> {
  const job = await rest.find(jobPath, details);
  if (!job) return undefined;
  const vertices: Vertex[] = [];
  for (const { id, ...vertex } of job.vertices) {
    const query = `get=${BUSY},${BACK_PRESSURED}&agg=max`;
    const found = await rest.find(`${jobPath}/vertices/${encodeURIComponent(id)}/subtasks/metrics?${query}`, metrics);
    const share = (name: string): number | undefined => {
      const millis = found?.find((metric) => metric.id === name)?.max;
      return typeof millis === 'number' ? millis / 1000 : undefined;
    };
    const feeders = job.plan?.nodes?.find((node) => node.id === id)?.inputs ?? [];
    const inputs = feeders.map((input) => job.vertices.findIndex((each) => each.id === input.id));
    vertices.push({ ...vertex, inputs, busy: share(BUSY), backPressured: share(BACK_PRESSURED) });
  }
  return vertices;
}
