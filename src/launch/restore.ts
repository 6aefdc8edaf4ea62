/** Where a run starts is the operator's choice. java/Restore.java keeps the program from overruling it. */
import type { Flink, JobRequest, Settings } from '../flink/flink.ts';
import { asArguments, type Call, callJava } from '../flink/java.ts';
import { Refused } from '../runtime/problem.ts';

export type Restore = Pick<JobRequest, 'restoreFrom' | 'claims' | 'allowNonRestoredState'>;

export const restoreSettings = ({ restoreFrom, claims, allowNonRestoredState }: Restore): Settings =>
  restoreFrom === undefined
    ? {}
    : {
        'execution.state-recovery.path': restoreFrom,
        'execution.state-recovery.claim-mode': claims ? 'CLAIM' : 'NO_CLAIM',
        'execution.state-recovery.ignore-unclaimed-state': String(allowNonRestoredState),
      };

/** What java/StateCheck.java is told. */
export interface StateRequest {
  /** The id of the run, and the file in which to record its operators. A preflight has neither. */
  run?: string;
  record?: string;
  /** The record of the run that wrote the snapshot. */
  previousRecord?: string;
  /** Whether the program is a SQL script, whose operators get uids, and whether that run had the same. */
  isScript: boolean;
  isSameScript?: boolean;
  /** Set if the settings also have that run's script. */
  previousParallelism?: number;
  /** Only then may a file be added to the snapshot. */
  isOwnSnapshot?: boolean;
  allowNonRestoredState?: boolean;
  /** The starts of the ids of the operators whose state may be dropped. */
  dropState?: string[];
}

export const recordOf = ({ folder }: { folder: string }): string => `${folder}/operators.json`;

/** main() may read the last two. */
export const stateSettings = (request: StateRequest, isRestored: boolean): Settings => ({
  'flinkyarn.state': encodeURIComponent(JSON.stringify(request)),
  'flinkyarn.preflight': 'false',
  'flinkyarn.restored': String(isRestored),
});

export const withRestoreEnforced = (call: Call): Call => callJava('Restore', asArguments(call));

/** Starts a run by a request. Where our class cannot be compiled, main() has not run yet, and is called directly. */
export const runProgram = (flink: Flink, jar: string, request: JobRequest): ReturnType<Flink['run']> =>
  flink.run(jar, { ...request, ...withRestoreEnforced(request) }).catch((error: unknown) => {
    if (error instanceof Refused && error.reason === 'CannotCompile') return flink.run(jar, request);
    throw error;
  });
