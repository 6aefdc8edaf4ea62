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

export const withRestoreEnforced = (call: Call): Call => callJava('Restore', asArguments(call));

/** Starts a run by a request. Where our class cannot be compiled, main() has not run yet, and is called directly. */
export const runProgram = (flink: Flink, jar: string, request: JobRequest): ReturnType<Flink['run']> =>
  flink.run(jar, { ...request, ...withRestoreEnforced(request) }).catch((error: unknown) => {
    if (error instanceof Refused && error.reason === 'CannotCompile') return flink.run(jar, request);
    throw error;
  });
