/** What an edit of the spec changes in the ledger. Nothing here starts or stops anything, so it goes on during a pause. */
import type { FlinkJobSpec } from '../../api/flink-job.ts';
import { changelogKey } from '../../flink/changelog.ts';
import { declaredSettings } from '../../launch/settings.ts';
import { type Ledger, liveRun, revisionOf, withFacts, withRevision } from '../../ledger/job/model.ts';
import type { RunSpec } from '../../ledger/revision.ts';
import { digest, sameJson } from '../../runtime/ids.ts';
import { memoized } from '../../runtime/memoized.ts';
import { type Problem, problemOf } from '../../runtime/problem.ts';
import { specWithScript } from '../hosts/run-spec.ts';
import { isDeleting } from '../hosts/world.ts';
import type { Note } from '../loop/step.ts';
import { refusalOfChangelog } from './claim.ts';
import { declaredRevision, isSuspended } from './goal.ts';
import { policyIn, policyOf } from './policy.ts';
import type { World } from './world.ts';

/** The defaults that were added after the first release are left out, since the API server adds them to stored specs. */
const specDigest = memoized((spec: FlinkJobSpec): string => {
  const { preflightOn, probation, ...older } = spec.upgrade;
  const upgrade = {
    ...older,
    ...(preflightOn !== 'auto' && { preflightOn }),
    ...(probation !== '10m' && { probation }),
  };
  const job = { ...spec.job, claimState: spec.job.claimState || undefined };
  return digest({ ...spec, upgrade, job });
});

/** A digest of what bears on a run. It is the stored one for as long as the spec is only another spelling of the same revision. */
function runDigest(world: World): string {
  const { ledger, resource, declared } = world;
  const { allowNonRestoredState, initialSavepointPath, upgradeMode, dropState = [] } = resource.spec.job;
  const of = (spec: RunSpec): string =>
    digest([spec, allowNonRestoredState, initialSavepointPath, upgradeMode, ...dropState]);
  const asWritten = of(declared);
  const known =
    asWritten === ledger.specDigests?.run ? undefined : ledger.revisions[declaredRevision(world) ?? '']?.spec;
  if (!known) return asWritten;
  // A revision carries on a restartNonce that its spec has dropped.
  const withoutNonce = of({ ...known, restartNonce: declared.restartNonce });
  return withoutNonce === ledger.specDigests?.run ? withoutNonce : of(known);
}

/** The spec has moved on, so its revision is told which generation it was. Only status still knows that. */
function withGeneration({ ledger: { run, revisions }, resource }: World): Ledger['revisions'] {
  const generation = resource.status?.revision?.generation;
  const revision = revisions[run?.revision ?? ''];
  if (!run || !revision || generation === undefined || resource.status?.job?.id !== run.id) return revisions;
  return { ...revisions, [run.revision]: { ...revision, generation } };
}

/** Nothing is held against any revision any more. */
export const forgiven = (ledger: Ledger): Ledger => ({
  ...ledger,
  rejected: {},
  restarts: [],
  retry: undefined,
  rollback: undefined,
  cleared: undefined,
  secondChances: undefined,
  rolledBackFrom: ledger.rollback?.from ?? ledger.rolledBackFrom,
  needsPrune: true,
});

/** An edit gives a failed job a fresh chance. While an old revision runs on, only an edit that bears on the run does. */
function noteSpec(world: World): Note<Ledger> | undefined {
  const { ledger, resource, now } = world;
  const spec = specDigest(resource.spec);
  const specDigests = spec === ledger.specDigests?.spec ? ledger.specDigests : { spec, run: runDigest(world) };
  const isNewRun = specDigests.run !== ledger.specDigests?.run;
  const forgives = isNewRun || (specDigests.spec !== ledger.specDigests?.spec && !liveRun(ledger));
  const isActive = !isSuspended(world) && !isDeleting(world);
  const activeSince = isActive ? (isNewRun ? now : (ledger.activeSince ?? now)) : undefined;
  if (specDigests.spec === ledger.specDigests?.spec && activeSince === ledger.activeSince) return undefined;
  // A revision that never ran has stopped nothing, so any edit may try it again: one that turns the preflight off, say.
  const hasRun = ([hash]: [string, Problem]): boolean =>
    [ledger.run, ...ledger.past].some((run) => run?.revision === hash);
  const rejected =
    specDigests === ledger.specDigests
      ? ledger.rejected
      : Object.fromEntries(Object.entries(ledger.rejected).filter(hasRun));
  const noted = { ...ledger, specDigests, activeSince, rejected, revisions: withGeneration(world) };
  return { ledger: forgives ? forgiven(noted) : noted };
}

/** Why the revision that has run cannot take the spec's policy. A new revision's is checked when it is planned. */
export function refusalOfPolicy(world: World, hash: string | undefined): Problem | undefined {
  const { ledger, resource } = world;
  const { run } = ledger;
  if (!run || run.revision !== hash || run.batch) return undefined;
  const [revision, policy] = [revisionOf(ledger, hash), policyIn(resource.spec)];
  if (sameJson(policy, revision.policy)) return undefined;
  const changelog = run.changelog ?? changelogKey(declaredSettings(specWithScript(revision)));
  const refusal = refusalOfChangelog(changelog, { ...policy, claims: policy.claimState }, 'empty');
  return refusal && problemOf(refusal);
}

/** The revision that the spec describes takes the spec's policy. Every other keeps the one that it has. */
function notePolicies(world: World): Note<Ledger> | undefined {
  const { ledger, resource } = world;
  const { run, revisions } = ledger;
  const declared = declaredRevision(world);
  for (const [hash, revision] of Object.entries(revisions)) {
    const isAccepted = hash === declared && !refusalOfPolicy(world, hash);
    const policy = isAccepted ? policyIn(resource.spec) : policyOf(world, hash);
    if (sameJson(policy, revision.policy)) continue;
    const keepsFewer = policy.savepoints.keep < (revision.policy?.savepoints.keep ?? 0);
    return { ledger: { ...withRevision(ledger, hash, { policy }), ...(keepsFewer && { needsPrune: true }) } };
  }
  const hasBecomeStateful = run && !run.stateful && policyOf(world, run.revision).stateful;
  return hasBecomeStateful ? { ledger: withFacts(ledger, run, { stateful: true }) } : undefined;
}

export const noteEdits = (world: World): Note<Ledger> | undefined => noteSpec(world) ?? notePolicies(world);
