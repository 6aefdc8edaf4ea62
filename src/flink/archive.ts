import { z } from 'zod';
import type { Checkpoints, JobResult, JobSummary } from './flink.ts';
import { parseJson } from './json.ts';
import * as replies from './replies.ts';

/** An archive holds the last answer to each REST request about a job. */
const answers = z.object({ archive: z.array(z.object({ path: z.string(), json: z.string() })) });

export interface ArchivedJob extends JobSummary, JobResult {
  checkpoints?: Checkpoints;
}

/** Reads a file from `jobmanager.archive.fs.dir`. `undefined` if it is no job's archive, or not a whole one yet. */
export function parseArchive(text: string): ArchivedJob | undefined {
  const archive = parseJson(answers, text)?.archive ?? [];
  const read = <T>(path: string, schema: z.ZodType<T>): T | undefined =>
    parseJson(schema, archive.find((answer) => answer.path === path)?.json ?? '');

  const [job] = read('/jobs/overview', replies.jobs) ?? [];
  const details = job && read(`/jobs/${job.id}`, replies.details);
  if (!job || !details) return undefined;
  const accumulators = read(`/jobs/${job.id}/accumulators`, replies.accumulators) ?? {};
  const failures = read(`/jobs/${job.id}/exceptions`, replies.failures) ?? [];
  const checkpoints = read(`/jobs/${job.id}/checkpoints`, replies.checkpoints);
  return { ...job, ...replies.resultOf(details, accumulators, failures), ...(checkpoints && { checkpoints }) };
}
