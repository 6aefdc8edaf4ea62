/** Standbys give their room to a job or a session that is down. They go one at a time, so that no more go than must. */
import type { FlinkJob } from '../../api/flink-job.ts';
import type { FlinkSession } from '../../api/flink-session.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { lookup } from '../../kube/lookup.ts';
import { keyOf } from '../../kube/store.ts';
import type { HostingLedger } from '../../ledger/hosting.ts';
import { readableLedgerOf as jobLedgerOf } from '../../ledger/job/codec.ts';
import { readableLedgerOf as sessionLedgerOf } from '../../ledger/session.ts';
import { SECOND } from '../../runtime/clock.ts';
import type { Context } from '../context.ts';
import { standbyOf } from '../hosts/standby.ts';
import type { Hosted } from '../hosts/world.ts';

/** As YARN names it, after its placement rules. */
const queueOf = ({ spec, status }: Hosted): string => `${spec.cluster}/${status?.application?.queue}`;

const isJobInNeed = (job: FlinkJob): boolean => jobLedgerOf(job)?.lacksRoom === true;

const isSessionInNeed = (session: FlinkSession): boolean =>
  sessionLedgerOf(session)?.current === undefined && conditionOf(session, 'Ready')?.reason === 'WaitingForQueue';

const termsOf = (resource: Hosted, ledger: HostingLedger | undefined, isInNeed: boolean): string[] => [
  ...(isInNeed ? [`need ${queueOf(resource)}`] : []),
  ...(ledger && (standbyOf(ledger) || ledger.noStandby) ? [`standby ${queueOf(resource)}`] : []),
];

const jobsBy = lookup((job: FlinkJob) => termsOf(job, jobLedgerOf(job), isJobInNeed(job)));
const sessionsBy = lookup((each: FlinkSession) => termsOf(each, sessionLedgerOf(each), isSessionInNeed(each)));

/** By then, the room that one standby has left is taken, and whoever took it has said so. */
const BETWEEN_TURNS = 15 * SECOND;

/** Nothing if nobody in the resource's queue is down for lack of room. Otherwise, whether its standby is the next to go. */
export function demandForRoom({ jobs, sessions, clock }: Context, self: Hosted): 'now' | 'later' | undefined {
  const [need, standby] = [`need ${queueOf(self)}`, `standby ${queueOf(self)}`];
  if (jobsBy(jobs, need).length + sessionsBy(sessions, need).length === 0) return undefined;
  const holders = [
    ...jobsBy(jobs, standby).map((resource) => ({ resource, ledger: jobLedgerOf(resource) })),
    ...sessionsBy(sessions, standby).map((resource) => ({ resource, ledger: sessionLedgerOf(resource) })),
  ];
  const nameOf = (resource: Hosted): string => `${keyOf(resource)} ${resource.kind}`;
  const isAhead = ({ resource, ledger }: (typeof holders)[number]): boolean =>
    ledger && standbyOf(ledger)
      ? nameOf(resource) < nameOf(self) && conditionOf(resource, 'Ready')?.reason === 'Running'
      : clock.now() < (ledger?.noStandby?.at ?? 0) + BETWEEN_TURNS;
  return holders.some(isAhead) ? 'later' : 'now';
}

/** Calls `wake` for the jobs and the sessions that keep a standby in a queue, when something there comes to need room. */
export function onDemandForRoom(
  { jobs, sessions }: Context,
  wake: { job?: (job: FlinkJob) => void; session?: (session: FlinkSession) => void },
): void {
  function wakeHolders(needy: Hosted): void {
    for (const job of jobsBy(jobs, `standby ${queueOf(needy)}`)) wake.job?.(job);
    for (const session of sessionsBy(sessions, `standby ${queueOf(needy)}`)) wake.session?.(session);
  }
  jobs.onChange((now, before) => {
    if (now && isJobInNeed(now) && !(before && isJobInNeed(before))) wakeHolders(now);
  });
  sessions.onChange((now, before) => {
    if (now && isSessionInNeed(now) && !(before && isSessionInNeed(before))) wakeHolders(now);
  });
}
