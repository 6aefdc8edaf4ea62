import { explainProgramError, rootCause } from '../../flink/errors.ts';
import type { JobResult, JobSummary } from '../../flink/flink.ts';
import { isClustersFault, knownCause } from '../../launch/causes.ts';
import { isStopping, type Run } from '../../ledger/job/model.ts';
import type { Ending } from '../../ledger/job/stored.ts';
import type { Problem } from '../../runtime/problem.ts';

/** How a run ended by the evidence alone, before what we asked of it is taken into account. */
export interface Finding extends Omit<Ending, 'at'> {
  /** Flink has no trace of a stop with a savepoint. */
  neverStopped?: boolean;
}

/** Puts a known cause in the place of the bare words. The reason stays, since people match on it. */
export function withDiagnosis(finding: Finding, known: Problem | undefined): Finding {
  const { cause, outcome } = finding;
  if (!known || !cause) return finding;
  const message = `${outcome === 'refused' ? 'The job could not start' : 'The job failed'}. ${known.message}`;
  return {
    ...finding,
    outcome: isClustersFault(known) ? 'lost' : outcome,
    cause: { ...cause, message },
    diagnosis: known.reason,
  };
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
  if (programError)
    return withDiagnosis(
      { outcome: 'refused', state, cause: programError },
      knownCause({ process: 'JobManager', output: trace }),
    );
  const cause: Problem = { reason: 'JobFailed', message: `The job failed: ${rootCause(trace)}` };
  return withDiagnosis(
    { outcome: 'failed', state, result, cause },
    knownCause({ process: 'TaskManager', output: trace }),
  );
}

export function endingOf(run: Run, finding: Finding, at: number): Ending {
  const finished = finding.state === 'FINISHED';
  if (run.verdict && (!finished || run.verdict.outcome === 'refused')) return { ...finding, ...run.verdict, at };
  // A job that stops with a savepoint is FINISHED too.
  const wasAsked = finished ? run.stop !== undefined || finding.savepoint !== undefined : isStopping(run);
  return wasAsked ? { ...finding, outcome: 'stopped', cause: undefined, at } : { ...finding, at };
}
