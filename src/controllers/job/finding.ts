import { explainProgramError, rootCause } from '../../flink/errors.ts';
import type { JobResult, JobSummary } from '../../flink/flink.ts';
import type { Ending, Run } from '../../ledger/job.ts';

/** How a run ended by the evidence alone, before what we asked of it is taken into account. */
export interface Finding extends Omit<Ending, 'at'> {
  /** Flink has no trace of a stop with a savepoint. */
  neverStopped?: boolean;
}

export function findingOf({ id, state, tasks }: JobSummary, known: JobResult | undefined): Finding {
  const result = known && { netRuntimeMs: known.netRuntimeMs, accumulators: known.accumulators };
  if (state === 'FINISHED') return { outcome: 'succeeded', state, result };
  if (state !== 'FAILED') {
    return {
      outcome: 'killed',
      state,
      result,
      cause: { reason: 'JobCancelled', message: `Somebody cancelled job ${id}.` },
    };
  }
  const trace = known?.failure ?? '';
  // In application mode, a main() that fails shows as a job without tasks.
  const programError = tasks.total === 0 ? explainProgramError(trace) : undefined;
  if (programError) return { outcome: 'refused', state, cause: programError };
  return {
    outcome: 'failed',
    state,
    result,
    cause: { reason: 'JobFailed', message: `The job failed: ${rootCause(trace)}` },
  };
}

export function endingOf(run: Run, finding: Finding, at: number): Ending {
  const finished = finding.state === 'FINISHED';
  if (run.verdict && (!finished || run.verdict.outcome === 'refused')) return { ...finding, ...run.verdict, at };
  // A job that stops with a savepoint is FINISHED too.
  const wasAsked = finished ? run.stop !== undefined || finding.savepoint !== undefined : run.stage === 'stopping';
  return wasAsked ? { ...finding, outcome: 'stopped', cause: undefined, at } : { ...finding, at };
}
