/** A FlinkJob's ledger as the rules see it. stored.ts explains the fields that the two have in common. */

import { shorten } from '../../runtime/shorten.ts';
import type { Host } from '../host.ts';
import type { Decoded } from '../hosting.ts';
import { highestOf, type Revision } from '../revision.ts';
import type { Traits } from '../traits.ts';
import type { Ending, PastRun, RestorePoint, StoredLedger, StoredPlan, StoredRun } from './stored.ts';

export type StopRequest = NonNullable<StoredRun['stop']>;

/** The fields that only some stages of a run have. */
type StageField = 'postponed' | 'downSince' | 'cancelledAt' | 'checkpointsFirst' | 'ending' | 'resume' | 'obsolete';
type Only<T> = T & { [Field in Exclude<StageField, keyof T | 'obsolete'>]?: undefined };

export type Stage =
  /** Flink has not reported the run. Only now may it be submitted again. */
  | Only<{ stage: 'intended' }>
  | Only<{ stage: 'live' } & Pick<StoredRun, 'postponed' | 'downSince'>>
  | Only<{ stage: 'savepointing'; stop: StopRequest }>
  | Only<{ stage: 'cancelling'; cancelledAt: number; checkpointsFirst?: boolean }>
  /** The end is proved, and the state that the run left has yet to be looked for. */
  | Only<{ stage: 'ended'; ending: Ending }>
  | Only<{ stage: 'concluded'; ending: Ending; resume: RestorePoint }>;

/** What is known of a run in every stage. */
export type RunFacts = Omit<StoredRun, 'stage' | StageField>;

/** One submission of the job to a host. `obsolete` is the codec's: fields that an older release left from earlier stages. */
export type Run = RunFacts & Stage & { obsolete?: Partial<StoredRun> };
export type RunAt<Name extends Stage['stage']> = Run & { stage: Name };

export type PlanStep =
  /** Try main() in a JobManager of its own. */
  | { is: 'preflight'; host: Host }
  /** Upload the jar to a running host and, unless that is done or must not be done there, try main(). */
  | { is: 'load'; app: string; uploadOnly?: boolean }
  /** Run a throwaway job with this id on the new TaskManagers. */
  | { is: 'warmUp'; job: string };

/** How the next run gets its host. It exists only between the checks and that run's start. */
export interface Plan
  extends Omit<
    StoredPlan,
    'host' | 'terms' | 'preflightHost' | 'loadOn' | 'uploadOnly' | 'warmUp' | 'hostAwaitedSince'
  > {
  host: Host;
  /** The digest of the PlanInputs. The plan is outdated when they change. */
  inputs: string;
  /** What is left to do before the old run stops, in this order. */
  todo: PlanStep[];
  /** When the wait for the host began anew: as it was chosen for reuse, or as a copy got further. */
  stepSince?: number;
  /** The codec's, like a run's. */
  obsolete?: Partial<StoredPlan>;
}

export interface Ledger
  extends Omit<Decoded<StoredLedger>, 'run' | 'resume' | 'plan' | 'stable' | 'basis' | 'claim' | 'untidy'> {
  /** The current or last run. There are never two. */
  run?: Run;
  /** The state that a deleted namesake left, until there is a run. */
  inherited?: RestorePoint;
  plan?: Plan;
  lastGoodRevision?: StoredLedger['stable'];
  specDigests?: StoredLedger['basis'];
  adoptionLock?: StoredLedger['claim'];
  needsPrune?: StoredLedger['untidy'];
}

export const liveRun = ({ run }: Ledger): Run | undefined => (run?.ending ? undefined : run);

export const isStopping = (run: Run | undefined): boolean =>
  run?.stage === 'savepointing' || run?.stage === 'cancelling';

/** Since when the run has worked without a failure that is noted. */
export const faultlessSince = ({ processingSince, failures }: Run, now: number): number =>
  Math.max(processingSince ?? now, failures?.notedAt ?? 0);

export const withFacts = (ledger: Ledger, run: Run, facts: Partial<RunFacts>): Ledger => ({
  ...ledger,
  run: Object.assign({}, run, facts),
});

export function factsOf(run: Run | (StoredRun & { resume?: undefined; obsolete?: undefined })): RunFacts {
  const { stage: _stage, postponed: _postponed, downSince: _downSince, cancelledAt: _cancelledAt, ...rest } = run;
  const { checkpointsFirst: _checkpointsFirst, ending: _ending, resume: _resume, obsolete: _obsolete, ...facts } = rest;
  return facts;
}

/** Nothing of the stage before outlives it. */
export const withStage = (ledger: Ledger, run: Run, stage: Stage): Ledger => ({
  ...ledger,
  run: { ...factsOf(run), ...stage },
});

/** The state that the last run, or a deleted namesake, left. Absent until that has been looked for. */
export const stateLeft = ({ run, inherited }: Ledger): RestorePoint | undefined => (run ? run.resume : inherited);

/** The highest savepointRedeployNonce that has been used. Each later revision carries it on. */
export const usedNonce = ({ run, revisions, inheritedNonce }: Ledger): number | undefined =>
  highestOf(revisions[run?.revision ?? '']?.spec.redeployNonce, inheritedNonce);

export const stepOf = <Name extends PlanStep['is']>(
  plan: Plan | undefined,
  name: Name,
): (PlanStep & { is: Name }) | undefined =>
  plan?.todo.find((step): step is PlanStep & { is: Name } => step.is === name);

export function revisionOf({ revisions }: Ledger, hash: string): Revision {
  const found = revisions[hash];
  if (!found) throw new Error(`The ledger has no revision ${hash}`);
  return found;
}

export const withRevision = (ledger: Ledger, hash: string, change: Partial<Revision>): Ledger => ({
  ...ledger,
  revisions: { ...ledger.revisions, [hash]: { ...revisionOf(ledger, hash), ...change } },
});

/** The revisions that a run, a host, a plan or a rollback still needs, and the given ones. */
export function neededRevisions(ledger: Ledger, ...others: (string | undefined)[]): Ledger['revisions'] {
  const needed = [
    ledger.run?.revision,
    ledger.run?.checkpointed ? undefined : ledger.run?.writer,
    ledger.plan?.revision,
    ledger.lastGoodRevision,
    ledger.probation?.previous,
    ledger.rollback?.to,
    ...ledger.hosts.map(({ origin }) => origin?.revision),
    ...Object.keys(ledger.rejected),
    ...others,
  ];
  return Object.fromEntries(Object.entries(ledger.revisions).filter(([hash]) => needed.includes(hash)));
}

/** The YarnCluster that can read the state that is left, unless that is the job's own. */
export const clusterOfState = ({ run, inherited, revisions }: Ledger): string | undefined =>
  run ? revisions[run.revision]?.spec.cluster : typeof inherited === 'object' ? inherited.cluster : undefined;

export const pathOf = (point: RestorePoint | undefined): string | undefined =>
  typeof point === 'object' ? point.path : undefined;

/** The past runs, with the last one among them once it has ended. */
export function history({ run, past }: Ledger): PastRun[] {
  if (!run?.ending) return past;
  const { id, app, revision, since, claims, pickedUp, occasion, generation, ending } = run;
  const cause = ending.cause && { ...ending.cause, message: shorten(ending.cause.message, 200) };
  // An adopted job's checkpoints are not ours to prune.
  const folders = {
    checkpointsIn: run.from === 'missing' ? undefined : run.checkpointsIn,
    stopsIn: run.stop && run.stopsIn,
  };
  const latest = {
    id,
    app,
    revision,
    since,
    claims,
    pickedUp,
    occasion,
    generation,
    outcome: ending.outcome,
    endedAt: ending.at,
    cause,
    ...folders,
  };
  return [latest, ...past];
}

export const operatorsOf = ({ stateReport }: Run): string[] | undefined =>
  stateReport === 'awaited' ? undefined : stateReport;

export function traitsOf(ledger: Ledger, run: Run): Traits | undefined {
  const { traits } = revisionOf(ledger, run.revision);
  return traits === 'awaited' ? undefined : traits;
}

/** Whether the run is known to end by itself. */
export const isBounded = (ledger: Ledger, run: Run): boolean =>
  run.batch === true || traitsOf(ledger, run)?.isBounded === true;
