import { TooLong } from '../runtime/problem.ts';
import type { JobFailure } from './flink.ts';
import * as replies from './replies.ts';
import { isNotFound, type Rest } from './rest.ts';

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

/** Nothing if the reply is too long for us, or for the JobManager's heap. */
async function read(rest: Rest, path: string): Promise<JobFailure[] | undefined> {
  try {
    return await rest.ask(path, replies.failures, {}, (complaint): JobFailure[] | undefined => {
      if (isNotFound(complaint)) return [];
      if (complaint.trace.includes('OutOfMemoryError')) return undefined;
      throw rest.failure(complaint);
    });
  } catch (error) {
    if (error instanceof TooLong) return undefined;
    throw error;
  }
}

async function untold(rest: Rest, jobPath: string): Promise<JobFailure[]> {
  const job = await rest.find(jobPath, replies.details);
  const at = job?.timestamps?.RESTARTING || job?.timestamps?.FAILED;
  return at ? [{ at, trace: "An exception that is too long to read. The JobManager's log has it." }] : [];
}

/**
 * Flink has no shorter form of a trace, and a history of huge ones can fill the JobManager's heap. So the newest is read
 * first, and if that is huge, only three are. They still show a crash loop.
 */
export async function readFailures(rest: Rest, jobPath: string): Promise<JobFailure[]> {
  const path = `${jobPath}/exceptions`;
  const newest = await read(rest, `${path}?maxExceptions=1`);
  if (!newest?.[0]) return newest ?? untold(rest, jobPath);
  const all = newest[0].trace.length > KEPT_CHARACTERS ? undefined : await read(rest, path);
  return (all ?? (await read(rest, `${path}?maxExceptions=3`)) ?? newest).map(abridged);
}
