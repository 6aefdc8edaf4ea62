/** A job's standby is the host of a handover to the revision that runs. Its plan is carried out up to the stop, and ends there. */
import type { Host } from '../../ledger/host.ts';
import { type Ledger, liveRun, type Plan, type Run } from '../../ledger/job/model.ts';
import { causeToLeave } from '../hosts/moves.ts';
import { isOutdatedStandby, standbyOf } from '../hosts/standby.ts';
import type { RunGoal } from './goal.ts';
import { digestOfInputs, planInputsOf } from './plan/inputs.ts';
import { policyOf } from './policy.ts';
import type { World } from './world.ts';

export const standbyGoal = ({ revision }: Run): RunGoal => ({ run: true, revision, cause: 'standby' });

/** A batch job has no state to resume from, so a standby would save it only seconds of a whole new run. */
export const wantsStandby = (world: World, run: Run): boolean =>
  policyOf(world, run.revision).standby === true && !run.batch;

export const isForStandby = (plan: Plan | undefined): boolean => plan?.host.standby !== undefined;

/** The standby, once it has been got ready. */
export const readyStandby = (ledger: Ledger): Host | undefined => (ledger.plan ? undefined : standbyOf(ledger));

export const isStale = (world: World, { revision }: Run, host: Host): boolean =>
  isOutdatedStandby(world, host, digestOfInputs(planInputsOf(world, revision)));

/**
 * Whether a host beside the run that serves is its standby, or is kept for the plan that may make it that. The host
 * that the run has taken over from is one such.
 */
export function mayStandBy(world: World, host: Host): boolean {
  const { ledger } = world;
  const run = liveRun(ledger);
  const isFit = host.origin !== undefined && host.address !== undefined && !causeToLeave(world, host);
  if (!run || !wantsStandby(world, run) || !isFit || ledger.plan) return false;
  if (host.standby) return true;
  return (
    run.stable === true && !host.applicationMode && !standbyOf(ledger) && !ledger.noStandby && !world.demandForRoom()
  );
}
