/** What jobs need to know of each other. It comes from the cache, so it is good for courtesies and never for proof. */
import type { FlinkJob } from '../../api/flink-job.ts';
import type { Namespaced } from '../../api/resource.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { type Lookup, lookup } from '../../kube/lookup.ts';
import type { Host } from '../../ledger/host.ts';
import { hostOf, isReleased } from '../../ledger/hosting.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { type Ledger, liveRun } from '../../ledger/job/model.ts';
import type { Context } from '../context.ts';
import { isPaused } from '../hosts/world.ts';

export const byLedger = (termsOf: (ledger: Ledger, job: FlinkJob) => (string | undefined)[]): Lookup<FlinkJob> =>
  lookup((job) => {
    const ledger = readableLedgerOf(job);
    return ledger ? termsOf(ledger, job).filter((term) => term !== undefined) : [];
  });

const WARMING = 'warming';

const byRun = byLedger(({ run }) => [run?.id]);
const byActivity = byLedger((ledger, job) => {
  const isBeside = ledger.plan?.path === 'handover' && liveRun(ledger)?.stage === 'live';
  // A job that waits for a person would keep its queue's turn for ever.
  return isBeside && !conditionOf(job, 'Stalled') && !isPaused({ resource: job }) ? [WARMING] : [];
});
/** The jobs that have an application among their hosts, or plan to. */
export const jobsAt = byLedger(({ hosts, plan }) => [...hosts.map(({ app }) => app), plan?.host.app]);
/** By the key of a FlinkSession: the jobs that have a preflight JobManager, which is launched from its files. */
export const preflightsFor = byLedger(({ hosts, revisions }, { metadata }) =>
  hosts.map(({ preflight, origin }) => {
    const session = preflight && origin && revisions[origin.revision]?.spec.session?.name;
    return session ? `${metadata.namespace}/${session}` : undefined;
  }),
);

const others = (jobs: FlinkJob[], { metadata }: Namespaced): Ledger[] =>
  jobs.filter((job) => job.metadata.uid !== metadata.uid).flatMap((job) => readableLedgerOf(job) ?? []);

export const queueOf = ({ cluster, origin }: Host): string => `${cluster}/${origin?.queue}`;

/** Two hosts that warm up at once could each take half of the room, and both wait for the rest. */
export const warmingQueues = ({ jobs }: Context, self: Namespaced): string[] =>
  others(byActivity(jobs, WARMING), self).flatMap(({ plan }) => (plan ? [queueOf(plan.host)] : []));

/** Stands for the checksum of the empty jar, with which Python and SQL are submitted. */
export const NO_JAR = '0'.repeat(64);

/** The checksums of the jars that a job runs, or is about to run, on a host. */
export function jarsOn(ledger: Ledger, app: string): string[] {
  const host = hostOf(ledger, app);
  if (!host || isReleased(host)) return [];
  return [ledger.run?.revision, ledger.plan?.revision]
    .flatMap((hash) => ledger.revisions[hash ?? ''] ?? [])
    .map(({ jar }) => jar?.sha256 ?? NO_JAR);
}

export const jarsOfOthers = ({ jobs }: Context, self: Namespaced, app: string): string[] =>
  others(jobsAt(jobs, app), self).flatMap((ledger) => jarsOn(ledger, app));

export const managerOf = ({ jobs }: Context, id: string): FlinkJob | undefined => byRun(jobs, id)[0];
