import { type Run, withStage } from '../../../ledger/job/model.ts';
import { alongside } from '../../loop/step.ts';
import { moveDue } from '../goal.ts';
import { liveRunWorks } from '../health.ts';
import { keepHouse } from '../housekeeping/chores.ts';
import { forgetRejections } from '../rollback.ts';
import { reportOnRun } from '../run-report.ts';
import { scaled } from '../scaling/rescale.ts';
import { giveSecondChance } from '../second-chance.ts';
import { endProbation } from '../standing.ts';
import type { In } from '../state.ts';
import { fenceLostTaskManager } from '../stray-task-managers.ts';
import type { Step, World } from '../world.ts';

/** A move that was put off is forgotten with its cause, and a wait for the job to work again with that wait. */
function forgetWaits(world: World, run: Run): Step | undefined {
  const postponed = moveDue(world, run) && run.postponed;
  if (postponed === run.postponed && run.downSince === undefined) return undefined;
  return { ledger: withStage(world.ledger, run, { stage: 'live', postponed }) };
}

/** Reports the run's health, keeps it at its size and its files in place, and removes what earlier runs left. */
export const keepRunning = (world: World, { run }: Pick<In<'Running'>, 'run'>): Step =>
  forgetWaits(world, run) ??
  forgetRejections(world, run) ??
  alongside(
    scaled(world, reportOnRun(world, run)),
    endProbation(world, run),
    giveSecondChance(world, run),
    keepHouse(world, run),
    liveRunWorks(world) ? fenceLostTaskManager(world, run) : undefined,
  );
