/** The last few things that went wrong, as the ledger keeps them. Status, Events, metrics and the history start from these. */
import { isBlameless, isClustersFault } from '../../launch/causes.ts';
import type { Incident } from '../../ledger/incident.ts';
import type { Ledger, Run } from '../../ledger/job/model.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { mayBe } from '../../runtime/mask.ts';
import type { Problem } from '../../runtime/problem.ts';
import type { Reason } from '../../runtime/reason.ts';
import { shorten } from '../../runtime/shorten.ts';

/** A job that has gone so long without a failure has recovered. */
export const RECOVERY = 15 * MINUTE;

const KEPT = 5;

/** Ids, times and offsets differ from one repeat to the next. So do the first words, if Flink ends the job. */
const gist = ({ message }: Problem): string =>
  message.replace(/^The job (failed|could not start)[:.] /, '').replace(/\w*\d\w*/g, '');

export function withIncident(ledger: Ledger, run: Pick<Run, 'id' | 'revision'>, at: number, cause: Problem): Ledger {
  const { reason } = cause;
  const message = shorten(cause.message, 1000);
  const added: Incident = { reason, message, at, lastAt: at, count: 1, job: run.id, revision: run.revision };
  const known = ledger.incidents ?? [];
  const repeated = known.find(
    (each) =>
      each.revision === run.revision &&
      each.reason === reason &&
      at < each.lastAt + RECOVERY &&
      mayBe(gist(each), gist(added)),
  );
  const newest = repeated ? { ...added, at: repeated.at, count: repeated.count + 1 } : added;
  return { ...ledger, incidents: [newest, ...known.filter((each) => each !== repeated)].slice(0, KEPT) };
}

const isFailure = ({ reason }: Incident): boolean =>
  ![
    'RolledBack',
    'RollbackFailed',
    'RolloutFailed',
    'CheckpointNotFresh',
    'CommitUnconfirmed',
    'NotProgressing',
    'StateDropped',
    'NoRollback',
    'ReferenceChanged',
    'RestartedOnPurpose',
    'TryingAgain',
  ].includes(reason);

/** The failures of the last run's revision that it has not recovered from, or left behind with a rollout's host. Newest first. */
export function recentFailures({ incidents = [], run }: Ledger, now: number): Incident[] {
  const givenUp = incidents.find(({ reason, job }) => reason === 'RolloutFailed' && job !== run?.id)?.job;
  return incidents.filter(
    (each) =>
      isFailure(each) && each.revision === run?.revision && each.job !== givenUp && now < each.lastAt + RECOVERY,
  );
}

export const countOf = (incidents: Incident[]): number => incidents.reduce((sum, { count }) => sum + count, 0);

/** One revision's exception may add a detail of its own, such as the user's name. A bare class is too little to go by. */
function isAlike(one: string, other: string): boolean {
  const [shorter = '', longer = ''] = [one, other].sort((a, b) => a.length - b.length);
  return mayBe(one, other) || (shorter.includes(': ') && longer.startsWith(shorter));
}

const FROM_OUTSIDE: Reason[] = [
  'ApplicationKilled',
  'ApplicationForgotten',
  'ClusterShutDown',
  'JobCancelled',
  'JobVanished',
];

/** No revision is rolled back for what a person or the cluster has done to it, so that clears none either. */
const mayBeOfProgram = (incident: Incident): boolean =>
  isFailure(incident) &&
  !isClustersFault(incident) &&
  !isBlameless(incident.reason) &&
  !FROM_OUTSIDE.includes(incident.reason);

/** Whether another revision has failed since this one did, and in the same way. */
export function failedAlike({ incidents = [] }: Ledger, hash: string): boolean {
  const failures = incidents.filter(mayBeOfProgram);
  const isRepeated = (own: Incident): boolean =>
    failures.some((later) => later.revision !== hash && later.lastAt > own.lastAt && isAlike(gist(later), gist(own)));
  return failures.some((own) => own.revision === hash && isRepeated(own));
}
