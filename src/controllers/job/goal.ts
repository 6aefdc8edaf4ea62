/** Features are goals: rollback aims at the stable revision, healing at the same one, suspension and deletion at none. */
import { asksForSuspension } from '../../api/flink-job.ts';
import { hostOf, withHost } from '../../ledger/hosting.ts';
import { journalFormat, type Ledger, liveRun, neededRevisions, type Plan, revisionOf } from '../../ledger/job.ts';
import { SECOND } from '../../runtime/clock.ts';
import { digest } from '../../runtime/ids.ts';
import { inTurn, WAITING_TO_LAUNCH } from '../admission/launch-turn.ts';
import { queueOf } from '../admission/neighbours.ts';
import { moveHome } from '../hosts/journal.ts';
import { isWornOut } from '../hosts/renewal.ts';
import { isDeleting } from '../hosts/world.ts';
import { ask, failureOf, isNote, progress, stalled, type Wait, wait } from '../loop/step.ts';
import { makePlan, termsOf } from './actions/plan.ts';
import { resolve } from './actions/resolve.ts';
import { isRevisionOf, isSameProgram } from './revision.ts';
import { amend } from './scaling/rescale.ts';
import type { Step, World } from './world.ts';

export interface Goal {
  /** The revision that should be running, if any should. */
  revision?: string;
  /** The goal is still being worked out, by this step. Until it is, nothing is started, stopped or released. */
  pending?: Step;
  /** Why the goal falls short of the spec, with whatever may yet cure that. */
  obstacle?: Wait;
}

export const isSuspended = ({ resource: { spec }, maintenance }: Pick<World, 'resource' | 'maintenance'>): boolean =>
  asksForSuspension(spec) || maintenance === 'suspend';

/** The program has run to its end, or may have. */
export function isDone({ ledger, declared }: World): boolean {
  const { run } = ledger;
  const isFinal = run?.ending?.outcome === 'succeeded' || run?.ending?.outcome === 'unknown';
  return isFinal && isSameProgram(declared, revisionOf(ledger, run.revision));
}

export function deadlineOf({ resource, ledger }: World): number | undefined {
  const seconds = resource.spec.activeDeadlineSeconds;
  return seconds === undefined || ledger.activeSince === undefined ? undefined : ledger.activeSince + seconds * SECOND;
}

export function declaredRevision({ ledger, declared }: World): string | undefined {
  const hashes = [ledger.run?.revision, ledger.stable, ...Object.keys(ledger.revisions)];
  return hashes.find((hash) => hash !== undefined && isRevisionOf(declared, revisionOf(ledger, hash)));
}

/** Whether the live run is all that a revision asks for. It is not once its session offers a successor, or its host is worn out. */
export function isServing(world: World, hash: string | undefined): boolean {
  const { ledger, sessions } = world;
  const run = liveRun(ledger);
  if (!run || run.revision !== hash || run.stage === 'stopping') return false;
  // A batch job would have to start again, so it is left to finish.
  if (run.stage === 'seen' && !run.batch && isWornOut(world, hostOf(ledger, run.app))) return false;
  return (sessions[revisionOf(ledger, hash).spec.session?.name ?? ''] ?? run.app) === run.app;
}

export const fetching = (world: World): Step =>
  ask(world, resolve(world), progress('Preparing', "Fetching the job's files."), (revision): Ledger => {
    return {
      ...world.ledger,
      revisions: { ...neededRevisions(world.ledger), [digest(revision)]: revision },
      untidy: true,
    };
  });

function planned({ ledger, warming }: World, plan: Plan): Ledger {
  const known = hostOf(ledger, plan.host.app);
  if (!plan.host.owned) return { ...withHost(ledger, { ...(known ?? plan.host), releasedAt: undefined }), plan };
  // The host that it would reuse has gone meanwhile, or another job has begun to warm one: plan again.
  const isStale = known
    ? false
    : plan.host.stage === 'seen' ||
      plan.path === 'in-place' ||
      (plan.path === 'handover' && warming.includes(queueOf(plan.host)));
  return isStale ? ledger : { ...ledger, plan };
}

/** Nothing once the revision has a run that serves it, or a plan for one. */
export function planning(world: World, hash: string): Step | undefined {
  if (isServing(world, hash) || world.ledger.plan?.terms === termsOf(world, hash)) return undefined;
  const isNew = ({ host }: Plan): boolean => host.owned && !hostOf(world.ledger, host.app);
  const action = inTurn(world, revisionOf(world.ledger, hash).spec.cluster, isNew, makePlan(world, hash));
  return ask(world, action, progress('Preparing', 'Checking the spec against the cluster.'), (plan) =>
    planned(world, plan),
  );
}

function vet(world: World, hash: string | undefined): Step | undefined {
  const rejection = hash === undefined ? undefined : world.ledger.rejected[hash];
  if (rejection) return wait(stalled(rejection));
  return moveHome(world, journalFormat) ?? (hash === undefined ? fetching(world) : planning(world, hash));
}

/** A spec that cannot run leaves the job on the revision that it had, which is still watched and healed. */
function fallback({ ledger: { run, stable, rejected } }: World): string | undefined {
  if (run?.ending?.outcome === 'succeeded' || run?.ending?.outcome === 'unknown') return undefined;
  const isLive = run !== undefined && run.stage !== 'over';
  return [isLive ? run.revision : undefined, stable, run?.revision].find(
    (hash) => hash !== undefined && !rejected[hash],
  );
}

export function goalOf(world: World): Goal {
  if (isDeleting(world) || isSuspended(world) || isDone(world)) return {};
  if (world.now >= (deadlineOf(world) ?? Number.POSITIVE_INFINITY)) {
    const message = `The job did not end within its activeDeadlineSeconds, ${world.resource.spec.activeDeadlineSeconds}.`;
    return { obstacle: wait(stalled({ reason: 'DeadlineExceeded', message })) };
  }
  const inPlace = amend(world);
  if (inPlace) return inPlace;
  const declared = declaredRevision(world);
  const step = vet(world, declared);
  if (!step) return { revision: declared };
  if (isNote(step) || step.wants.some((action) => !failureOf(world, action))) return { pending: step };
  // An older revision would only have to wait too.
  if (step.report.reason === WAITING_TO_LAUNCH && !liveRun(world.ledger)) return { pending: step };
  return { revision: fallback(world), obstacle: step };
}

/** Whether an older revision is being planned in place of the declared one, and has not been refused. */
export function isFallingBack(world: World): boolean {
  const { revision, obstacle } = goalOf(world);
  const step = obstacle && revision !== undefined ? planning(world, revision) : undefined;
  return step !== undefined && (isNote(step) || step.report.state !== 'stalled');
}
