import { type Ledger, pathOf, type RestorePoint, revisionOf } from '../../ledger/job.ts';
import { isStateful, type World } from './world.ts';

export const isRedeploy = (ledger: Ledger, hash: string): boolean =>
  ledger.run !== undefined &&
  revisionOf(ledger, hash).spec.redeployNonce !== revisionOf(ledger, ledger.run.revision).spec.redeployNonce;

/** What is known of the state that the next run would carry on from. Nothing is, while a run is live. */
export function knownState(world: World): RestorePoint | undefined {
  const { ledger, resource } = world;
  const { run, resume } = ledger;
  if (!run) return resource.spec.job.previousState === 'resume' && isStateful(world) ? (resume ?? 'empty') : 'empty';
  const isNamed = typeof resume === 'object' && resume.kind === 'named';
  return isStateful(world) || (isNamed && !run.stable) ? resume : 'empty';
}

/** Where a run of the revision starts. Empty only if the spec asks for that, or if there never was any state. */
export function startingPoint(world: World, hash: string): RestorePoint {
  const { ledger, resource } = world;
  const path = resource.spec.job.initialSavepointPath?.trim();
  const named: RestorePoint | undefined = path === undefined ? undefined : { kind: 'named', path };
  if (isRedeploy(ledger, hash)) return named ?? 'empty';
  const state = knownState(world) ?? 'missing';
  // A namesake's state is newer than the path that it started from, so only another path overrules it.
  if (!ledger.run) return named && (state === 'empty' || path !== ledger.initial) ? named : state;
  // Until some run has got going, a wrong path can still be corrected.
  const isVirgin = ledger.stable === undefined && !ledger.run.stable && pathOf(state) === ledger.initial;
  return named && isVirgin && state !== 'missing' && ledger.run.stage === 'over' ? named : state;
}
