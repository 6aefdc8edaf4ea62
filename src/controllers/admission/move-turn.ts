/**
 * A drain or a session's successor makes many jobs due to move at once. They go a few at a time, in the order of their
 * names, and stay Ready while they wait. Each works its place out from the cache, which is good enough for a pace.
 */
import type { FlinkJob } from '../../api/flink-job.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { keyOf } from '../../kube/store.ts';
import { hostOf, isReleased } from '../../ledger/hosting.ts';
import { ledgerOf, readableLedgerOf } from '../../ledger/job/codec.ts';
import { type Ledger, liveRun } from '../../ledger/job/model.ts';
import { offerOf, readableLedgerOf as sessionLedgerOf } from '../../ledger/session.ts';
import { HOUR, MINUTE, SECOND } from '../../runtime/clock.ts';
import { ifPresent } from '../../runtime/observation.ts';
import type { Context } from '../context.ts';
import { isPaused } from '../hosts/world.ts';
import type { Poll } from '../loop/pollers.ts';
import { byLedger } from './neighbours.ts';

const AT_LEAST = 2;
/** Twice what a move usually takes, so the line is through in half of the time that is left. */
const PER_MOVE = 2 * MINUTE;
/** A new run that is not stable after this time no longer holds the others up. */
const SETTLING = 2 * MINUTE;

const sessionOf = ({ run, revisions }: Ledger, { metadata }: FlinkJob): string | undefined => {
  const name = revisions[run?.revision ?? '']?.spec.session?.name;
  return name && `${metadata.namespace}/${name}`;
};

const bySession = byLedger((ledger, job) => [sessionOf(ledger, job)]);
const byDrain = byLedger(({ hosts }) =>
  hosts.map((host) => (host.drainBy === undefined || isReleased(host) ? undefined : host.cluster)),
);

interface Line {
  jobs: FlinkJob[];
  /** Whether a job's live run has yet to move. */
  isDue(ledger: Ledger, app: string): boolean;
  deadline: number;
}

function lineOf({ jobs, sessions }: Context, job: FlinkJob): Line | undefined {
  const ledger = readableLedgerOf(job);
  const host = ledger && hostOf(ledger, liveRun(ledger)?.app);
  if (!ledger || !host) return undefined;
  const key = sessionOf(ledger, job) ?? '';
  const offered = offerOf(sessions.get(key))?.host;
  if (offered && offered.app !== host.app) {
    const { drainBy = offered.since + HOUR } =
      sessionLedgerOf(sessions.get(key))?.hosts.find(({ app }) => app === host.app) ?? {};
    return { jobs: bySession(jobs, key), isDue: (_other, app) => app !== offered.app, deadline: drainBy };
  }
  if (host.drainBy === undefined) return undefined;
  const isDue = (other: Ledger, app: string): boolean => hostOf(other, app)?.drainBy !== undefined;
  return { jobs: byDrain(jobs, host.cluster), isDue, deadline: host.drainBy };
}

/** A job whose move has failed, or that cannot move, has no place in the line. It tries again by itself. */
const isStuck = (job: FlinkJob): boolean =>
  isPaused({ resource: job }) ||
  ledgerOf(job).run?.postponed !== undefined ||
  conditionOf(job, 'Degraded')?.reason === 'HandoverFailed' ||
  conditionOf(job, 'Ready')?.status === 'Unknown';

function placeOf(job: FlinkJob, line: Line, now: number): 'moving' | 'waiting' | undefined {
  const ledger = ledgerOf(job);
  const run = liveRun(ledger);
  if (ledger.plan) return isStuck(job) ? undefined : 'moving';
  if (run?.batch) return undefined;
  if (run && line.isDue(ledger, run.app)) return isStuck(job) ? undefined : 'waiting';
  return run && !run.stable && now < run.since + SETTLING ? 'moving' : undefined;
}

/** False for a job whose saved ledger does not show yet that it is due. By the time it does, so do its neighbours'. */
export function mayMove(context: Context, job: FlinkJob): boolean {
  const [line, now] = [lineOf(context, job), context.clock.now()];
  if (!line) return false;
  if (placeOf(job, line, now) !== 'waiting') return true;
  const places = line.jobs.map((other) => ({ key: keyOf(other), place: placeOf(other, line, now) }));
  const ahead = places.filter(({ key, place }) => place === 'moving' || (place === 'waiting' && key < keyOf(job)));
  const left = places.filter(({ place }) => place !== undefined).length;
  return ahead.length < Math.max(AT_LEAST, (left * PER_MOVE) / Math.max(line.deadline - now, 1));
}

/** For a job that waits. It asks no server. */
export const turnPoll = (context: Context, key: string): Poll<boolean> => ({
  id: `turn ${key}`,
  every: 2 * SECOND,
  budget: 90,
  async read() {
    const job = context.jobs.get(key);
    return job !== undefined && mayMove(context, job);
  },
  sign: (answer) => String(ifPresent(answer)),
  expected: 'false',
});
