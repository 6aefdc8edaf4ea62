import { journalFormat } from '../../ledger/blue-green.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { digest } from '../../runtime/ids.ts';
import { FINISHED } from '../hosts/finalize.ts';
import { audited, findJournal, holdsJournal, journaled, moveJournalTo } from '../hosts/journal.ts';
import { hasNoStateFolder, unlessFrozen } from '../hosts/rules.ts';
import { isDeleting } from '../hosts/world.ts';
import { isNote, progress, stalled, wait } from '../loop/step.ts';
import { specForActive } from './edits.ts';
import { awaitsTraits } from './overlap.ts';
import { returnTo } from './probation.ts';
import { finishDeletion, leave } from './removal.ts';
import { knowsItsPast, reportOn, writeSide } from './sides.ts';
import { stateOf } from './state.ts';
import { beginSwitch, catchUp, takeSavepoint } from './switch.ts';
import { activeJob, type Step, type World } from './world.ts';

function amend(world: World): Step {
  const { ledger, resource } = world;
  const { side, savepoint, spec } = ledger.active;
  const [job, writing] = [activeJob(world), spec && writeSide(world, side, spec)];
  // It may turn out to be at work. But a spec that Kubernetes refuses can only be mended by an edit.
  if (spec && !knowsItsPast(job) && writing?.report.state !== 'stalled') return wait(reportOn(job));
  const active = { side, savepoint, template: digest(resource.spec), spec: specForActive(resource.spec, ledger) };
  return { ledger: { ...ledger, active, rejected: undefined } };
}

function serve(world: World): Step {
  const { ledger } = world;
  const { probation, ...active } = ledger.active;
  if (ledger.rejected) return { ledger: { ...ledger, rejected: undefined } };
  if (probation && world.now >= probation.until) return { ledger: { ...ledger, active } };
  return wait(reportOn(activeJob(world)), probation && Math.min(probation.until - world.now, MINUTE));
}

function ruleFor(world: World): Step {
  const state = stateOf(world);
  switch (state.is) {
    case 'Leaving':
      return leave(world, state.leaving);
    case 'Abandoning':
      return { ledger: { ...world.ledger, next: undefined, leaving: state.other } };
    case 'Deleting':
      return finishDeletion(world);
    case 'Savepointing':
      return takeSavepoint(world, state.next, state.name);
    case 'CatchingUp':
      return catchUp(world, state.next, state.spec);
    case 'Switching':
      return awaitsTraits(activeJob(world))
        ? wait(progress('Preparing', "Waiting for the active side's record."))
        : beginSwitch(world);
    case 'Amending':
      return amend(world);
    case 'Returning':
      return returnTo(world, state.previous, state.cause);
    case 'Rejected':
      return wait(stalled(state.cause));
    case 'Serving':
      return serve(world);
  }
}

function pursue(world: World): Step {
  const { ledger, location, resource } = world;
  if (resource.metadata.finalizers?.includes('orphan'))
    return wait(progress('Deleting', 'Waiting for Kubernetes to release the FlinkJobs.'));
  if (isDeleting(world)) return ruleFor(world);
  if ('stateFolder' in location && !holdsJournal(ledger, location.stateFolder))
    return moveJournalTo(world, journalFormat, location.stateFolder);
  const { side, spec } = ledger.active;
  const [step, writing] = [ruleFor(world), spec && writeSide(world, side, spec)];
  // Until the active side is as the ledger says, its status is about something else.
  const both = writing && !isNote(step) ? { ...writing, held: step.wants } : step;
  return audited(world, journalFormat, both);
}

/** Pure: no I/O, no clock, no randomness. */
export function decide(world: World): Step {
  const search = findJournal(world, journalFormat);
  if (isDeleting(world) && hasNoStateFolder(search)) return FINISHED;
  return search ?? journaled(world, journalFormat, unlessFrozen(world, pursue(world)));
}
