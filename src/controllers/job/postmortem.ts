import { explainProgramError, rootCause } from '../../flink/errors.ts';
import type { JobResult, JobSummary } from '../../flink/flink.ts';
import { isClustersFault, knownCause } from '../../launch/causes.ts';
import { isStopping, type Run } from '../../ledger/job/model.ts';
import type { Ending } from '../../ledger/job/stored.ts';
import type { Problem } from '../../runtime/problem.ts';

/** How a run ended by the evidence alone, before what we asked of it is taken into account. */
export interface Postmortem extends Omit<Ending, 'at'> {
  /** Flink has no trace of a stop with a savepoint. */
  neverStopped?: boolean;
}

/** Puts a known cause in the place of the bare words. The reason stays, since people match on it. */
export function withDiagnosis(postmortem: Postmortem, known: Problem | undefined): Postmortem {
  const { cause, outcome } = postmortem;
  if (!known || !cause) return postmortem;
  const message = `${outcome === 'refused' ? 'The job could not start' : 'The job failed'}. ${known.message}`;
  return {
    ...postmortem,
    outcome: isClustersFault(known) ? 'lost' : outcome,
    cause: { ...cause, message },
    diagnosis: known.reason,
  };
}

export function postmortemOf({ id, state, tasks }: JobSummary, known: JobResult | undefined): Postmortem {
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

export function endingOf(run: Run, postmortem: Postmortem, at: number): Ending {
  const finished = postmortem.state === 'FINISHED';
  if (run.verdict && (!finished || run.verdict.outcome === 'refused')) return { ...postmortem, ...run.verdict, at };
  // A job that stops with a savepoint is FINISHED too.
  const wasAsked = finished ? run.stop !== undefined || postmortem.savepoint !== undefined : isStopping(run);
  return wasAsked ? { ...postmortem, outcome: 'stopped', cause: undefined, at } : { ...postmortem, at };
}
