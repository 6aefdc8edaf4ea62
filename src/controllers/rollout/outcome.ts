/** How far a job or a session has got with its turn, by its own status. */
import type { FlinkJob } from '../../api/flink-job.ts';
import type { FlinkSession } from '../../api/flink-session.ts';
import { conditionOf } from '../../kube/conditions.ts';
import type { RolloutMove } from '../../ledger/hosting.ts';
import { readableLedgerOf as jobLedgerOf } from '../../ledger/job/codec.ts';
import { liveRun } from '../../ledger/job/model.ts';
import type { Turn } from '../../ledger/rollout.ts';
import { offerOf, readableLedgerOf as sessionLedgerOf } from '../../ledger/session.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { jobsAt } from '../admission/neighbours.ts';
import type { Context } from '../context.ts';
import type { Dependant } from '../hosts/dependants.ts';
import { isPaused } from '../hosts/world.ts';
import { isJob, resourceOf } from './members.ts';

export type Outcome =
  /** `dropped`: it has been suspended or deleted, or has finished, so there is nothing to move. */
  | { is: 'done' | 'dropped' }
  | { is: 'failed'; message: string }
  /** A move that is getting on has its own timeouts. Any other wait has `allowedMs`, from its turn or from `since`. */
  | { is: 'moving'; message: string; allowedMs?: number; since?: number };

const ALLOWED = 10 * MINUTE;

const said = (resource: Dependant): string => conditionOf(resource, 'Ready')?.message ?? '';
const isReady = (resource: Dependant): boolean => conditionOf(resource, 'Ready')?.status === 'True';

/** A job that is stalled by an edit runs on, and can be moved all the same. */
const works = (job: FlinkJob): boolean =>
  isReady(job) || (conditionOf(job, 'Stalled') !== undefined && job.status?.job?.health === 'working');

function ofJob(job: FlinkJob, { app }: Turn): Outcome {
  const ledger = jobLedgerOf(job);
  const run = ledger && liveRun(ledger);
  if (run && run.app !== app && works(job)) return { is: 'done' };
  if (!run && isReady(job)) return { is: 'dropped' };
  if (!run && conditionOf(job, 'Stalled')) return { is: 'failed', message: said(job) };
  return { is: 'moving', message: said(job), allowedMs: ALLOWED };
}

function ofSession({ jobs }: Context, session: FlinkSession, { app }: Turn): Outcome {
  const offered = offerOf(session)?.host.app;
  if (offered === undefined && isReady(session)) return { is: 'dropped' };
  if (offered === undefined || offered === app) return { is: 'moving', message: said(session), allowedMs: ALLOWED };
  const sessionJobs = [...new Set([app, offered].flatMap((each) => jobsAt(jobs, each)))];
  const hasArrived = (job: FlinkJob): boolean => {
    const { run } = jobLedgerOf(job) ?? {};
    // A batch job finishes where it is.
    return run?.batch === true || ((run?.app !== app || run.ending !== undefined) && works(job));
  };
  const stuck = sessionJobs.find((job) => conditionOf(job, 'Degraded')?.reason === 'HandoverFailed');
  if (stuck)
    return { is: 'failed', message: `FlinkJob ${stuck.metadata.name}: ${conditionOf(stuck, 'Degraded')?.message}` };
  const late = sessionJobs.find((job) => !hasArrived(job));
  if (!late) return { is: 'done' };
  return {
    is: 'moving',
    message: `FlinkJob ${late.metadata.name}: ${said(late)}`,
    allowedMs: ALLOWED + sessionJobs.length * MINUTE,
  };
}

function ofMove(resource: Dependant, { failure }: RolloutMove): Outcome {
  if (failure) return { is: 'failed', message: failure.message };
  const ready = conditionOf(resource, 'Ready');
  const isHeldUp = ready?.status === 'Unknown' || isPaused({ resource });
  const holdUp = conditionOf(resource, 'Stalled') ?? (isHeldUp ? ready : undefined);
  const limit = holdUp && { allowedMs: ALLOWED, since: Date.parse(holdUp.lastTransitionTime) };
  return { is: 'moving', message: said(resource), ...limit };
}

export function outcomeOf(context: Context, id: string, turn: Turn): Outcome {
  const resource = resourceOf(context, turn);
  if (!resource || resource.metadata.deletionTimestamp) return { is: 'dropped' };
  const move: RolloutMove | undefined = (isJob(resource) ? jobLedgerOf(resource) : sessionLedgerOf(resource))?.rollout;
  if (move?.id === id) return ofMove(resource, move);
  return isJob(resource) ? ofJob(resource, turn) : ofSession(context, resource, turn);
}
