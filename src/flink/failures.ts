import { TooLong } from '../runtime/problem.ts';
import type { JobFailure } from './flink.ts';
import * as replies from './replies.ts';
import type { Rest } from './rest.ts';

/** Flink has no shorter form of a trace, so a job with huge ones is asked for fewer. Three still show a crash loop. */
const QUERIES = ['', '?maxExceptions=3', '?maxExceptions=1'];

/** No more of a trace is ever looked at. Its root cause is at its end. */
const KEPT_CHARACTERS = 128 * 1024;
const LONGEST_LINE = 4096;

const abridged = ({ trace, ...failure }: JobFailure): JobFailure => ({
  ...failure,
  trace:
    trace.length > KEPT_CHARACTERS
      ? trace
          .split('\n')
          .map((line) => line.slice(0, LONGEST_LINE))
          .join('\n')
          .slice(-KEPT_CHARACTERS)
      : trace,
});

export async function readFailures(rest: Rest, jobPath: string): Promise<JobFailure[]> {
  for (const query of QUERIES) {
    try {
      return ((await rest.find(`${jobPath}/exceptions${query}`, replies.failures)) ?? []).map(abridged);
    } catch (error) {
      if (!(error instanceof TooLong)) throw error;
    }
  }
  const job = await rest.find(jobPath, replies.details);
  const at = job?.timestamps?.RESTARTING || job?.timestamps?.FAILED;
  return at ? [{ at, trace: "An exception that is too long to read. The JobManager's log has it." }] : [];
}
