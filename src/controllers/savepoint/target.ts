/** Which run a savepoint can be taken of, or why there is none. */
import type { FlinkJob } from '../../api/flink-job.ts';
import type { Condition } from '../../api/status.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { hostOf } from '../../ledger/hosting.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { liveRun } from '../../ledger/job/model.ts';
import type { Ledger, Request } from '../../ledger/savepoint.ts';
import { SECOND } from '../../runtime/clock.ts';
import type { Reason } from '../../runtime/reason.ts';
import { progress, stalled, type Step, wait } from '../loop/step.ts';
import type { World } from './observe.ts';

export type Target = Pick<Request, 'run' | 'app' | 'cluster'> & { savepointDir: string };

/** A streaming run that has got going, and is not on its way out. */
export function targetOf(job: FlinkJob | undefined): Target | undefined {
  const ledger = readableLedgerOf(job);
  if (!ledger || job?.metadata.deletionTimestamp) return undefined;
  const run = liveRun(ledger);
  if (run?.stage !== 'live' || run.batch || run.processingSince === undefined || run.verdict) return undefined;
  const host = hostOf(ledger, run.app);
  return (
    host && { run: run.id, app: run.app, cluster: host.cluster, savepointDir: run.stopsIn.replace(/\/[^/]*$/, '') }
  );
}

/** A job that is created or edited along with its savepoint may reach us a moment later. */
const GRACE = 5 * SECOND;

const currentConditionOf = ({ metadata, status }: FlinkJob, wanted: string): Condition | undefined =>
  status?.conditions?.find(
    ({ type, observedGeneration }) => type === wanted && observedGeneration === metadata.generation,
  );

/** Fails where waiting is pointless. Otherwise it waits, and is stalled if only a person can start the job. */
export function awaitRun({ resource, ledger, job, now }: World): Step<Ledger> {
  const name = `FlinkJob ${resource.spec.jobName}`;
  const waiting = `Waiting for ${name} to run.`;
  // The operator has written this time itself, so it is on the same clock as `now`.
  const waitingSince = conditionOf(resource, 'Ready')?.lastTransitionTime;
  const grace = waitingSince === undefined ? GRACE : Date.parse(waitingSince) + GRACE - now;
  if (grace > 0) return wait(progress('WaitingForJob', waiting), grace);
  if (!job) {
    const message = `There is no ${name} in this namespace. The savepoint is taken once there is one, and it runs.`;
    return wait(stalled({ reason: 'JobNotFound', message }));
  }
  const fail = (reason: Reason, message: string): Step<Ledger> => ({
    ledger: { ...ledger, failure: { reason, message } },
  });
  const { run } = readableLedgerOf(job) ?? {};
  const isRunning = run !== undefined && !run.ending;
  const isComplete = currentConditionOf(job, 'Complete') !== undefined;
  const ready = currentConditionOf(job, 'Ready');
  if (run?.batch && (isComplete || ready?.reason === 'Running'))
    return fail('BatchJob', `${name} is a batch job or a multi-part program, of which Flink takes no savepoints.`);
  if (isComplete) return fail('JobEnded', `${name} has finished, and only a running job can take a savepoint.`);
  if (!isRunning && currentConditionOf(job, 'Stalled')) {
    const message = `${name} is stalled (${ready?.reason}), and does not run. The savepoint is taken once it does.`;
    return wait(stalled({ reason: 'JobNotRunning', message }));
  }
  return wait(progress('WaitingForJob', ready?.reason === 'Suspended' ? `${waiting} It is suspended.` : waiting));
}
