import type { FlinkJob } from '../api/flink-job.ts';
import type { Page } from '../flink/flink.ts';
import { checkPage, STATIC_FILES } from '../flink/web-ui.ts';
import { Refused } from '../runtime/problem.ts';
import { type Capacity, capacityOf } from './capacity.ts';
import { type History, historyOf } from './history.ts';
import { jobManagerOf, type LiveStatus, liveStatusOf } from './live-status.ts';
import type { LogReader } from './log-text.ts';
import { type LogQuery, readLog } from './logs.ts';
import { Masking, type Sources } from './masking.ts';
import { applicationsOf, type JobOrSession } from './summary.ts';

/** One namespace's views of Hadoop and Flink. They are the same whether they come directly or through self-service. */
export interface Inspector {
  live(resource: JobOrSession): Promise<LiveStatus>;
  history(job: FlinkJob): Promise<History>;
  log(resource: JobOrSession, query: LogQuery, reader: LogReader): Promise<void>;
  /** `path` starts with a slash, and may have a query. */
  page(resource: JobOrSession, path: string): Promise<Page>;
  capacity(cluster: string): Promise<Capacity>;
}

/** Every view that has words of a program is masked here, so both routes show the same. */
export function directInspector(sources: Sources): Inspector {
  function masked<T>(resource: JobOrSession, view: (masking: Masking) => Promise<T>): Promise<T> {
    const masking = new Masking(sources, resource);
    return view(masking).catch(masking.failure);
  }
  return {
    live: (resource) =>
      masked(resource, async (masking) => masking.view(await liveStatusOf(resource, masking.clientsOf))),
    history: (job) => masked(job, async (masking) => masking.view(await historyOf(job, masking.clientsOf))),
    log: (resource, query, reader) =>
      masked(resource, (masking) =>
        readLog(resource, masking.clientsOf, query, {
          signal: reader.signal,
          receive: async (part) => reader.receive('text' in part ? { text: await masking.log(part) } : part),
        }),
      ),
    page: (resource, path) =>
      masked(resource, async (masking) => {
        const page = await (await jobManagerOf(resource, masking.clientsOf)).page(path);
        if (!page) throw new Refused('NotFound', 'Flink has no such page.');
        return STATIC_FILES.test(checkPage(path)) ? page : masking.page(page);
      }),
    capacity: async (cluster) =>
      capacityOf(await sources.clientsOf(cluster), (await sources.resources()).flatMap(applicationsOf)),
  };
}
