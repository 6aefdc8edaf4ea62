import { withHost } from '../../../ledger/hosting.ts';
import { liveRun } from '../../../ledger/job.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { isWornOut } from '../../hosts/renewal.ts';
import { isNote } from '../../loop/step.ts';
import { hostOfRun, type Step, type World } from '../world.ts';

const NEXT_TRY = 10 * MINUTE;

/**
 * When the successor of a worn-out host fails, the revision is not at fault: it is running. Rejecting it would stop the
 * job, so the handover is put off instead.
 */
export function sparing(world: World, step: Step | undefined): Step | undefined {
  const run = liveRun(world.ledger);
  if (!run || !isNote(step)) return step;
  const host = hostOfRun(world, run);
  const failure = step.ledger.rejected[run.revision]?.message;
  if (failure === undefined || !isWornOut(world, host)) return step;
  const spared = { ...step.ledger, rejected: world.ledger.rejected };
  return { ...step, ledger: withHost(spared, { ...host, renewal: { at: world.now + NEXT_TRY, failure } }) };
}
