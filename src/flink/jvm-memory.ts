/** How full the JVMs of a running cluster are. */
import { z } from 'zod';
import type { JvmMemory, Usage } from './flink.ts';
import * as replies from './replies.ts';
import { Rest } from './rest.ts';

const figure = z.coerce.number().optional();
const metrics = z.array(z.object({ id: z.string(), value: figure, min: figure, max: figure }));
type Metrics = z.output<typeof metrics>;

const namesOf = (area: string): string[] => ['Used', 'Max'].map((name) => `Status.JVM.Memory.${area}.${name}`);

function usageOf(found: Metrics, area: string): Usage | undefined {
  const [inUse, limit] = namesOf(area).map((name) => found.find(({ id }) => id === name));
  const [used, max] = [inUse?.value ?? inUse?.max, limit?.value ?? limit?.min];
  if (used === undefined || max === undefined) return undefined;
  // The JVM gives -1 for no limit.
  return { used, max: max < 0 ? Number.MAX_SAFE_INTEGER : max };
}

export async function readJvmMemory(rest: Rest): Promise<JvmMemory | undefined> {
  const [ofJobManager, ofTaskManagers, overview] = await Promise.all([
    rest.ask(`/jobmanager/metrics?get=${['Heap', 'Metaspace'].flatMap(namesOf).join()}`, metrics),
    rest.ask(`/taskmanagers/metrics?agg=min,max&get=${namesOf('Metaspace').join()}`, metrics),
    rest.ask('/overview', replies.overview),
  ]);
  const [heap, metaspace] = [usageOf(ofJobManager, 'Heap'), usageOf(ofJobManager, 'Metaspace')];
  const fullest = usageOf(ofTaskManagers, 'Metaspace');
  if (!heap || !metaspace || (!fullest && overview.taskManagers > 0)) return undefined;
  return { heap, metaspace, taskManagers: fullest ? [fullest] : [] };
}
