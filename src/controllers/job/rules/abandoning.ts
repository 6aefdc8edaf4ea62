import { type Run, withFacts } from '../../../ledger/job/model.ts';
import { SECOND } from '../../../runtime/clock.ts';
import { pollDelay, progress, wait } from '../../loop/step.ts';
import { cancelling } from '../cancel.ts';
import type { In } from '../state.ts';
import { hostOfRun, type Step, summaryOf, type World } from '../world.ts';

const LET_START = 30 * SECOND;

/** Flink's sink for collect() takes its TaskManager down if cancelled as it starts, and in a session other jobs with it. */
function untilStarted(world: World, run: Run): Step | undefined {
  const job = summaryOf(world, run);
  const isStarting = job !== undefined && (job.tasks.running === 0 || job.tasks.restoring > 0);
  if (run.verdict?.cause.reason !== 'MultiPartProgram' || !isStarting || world.now >= run.since + LET_START)
    return undefined;
  const doing = progress('Stopping', `Job ${run.id} is cancelled once it has started. ${run.verdict.cause.message}`);
  return wait(doing, pollDelay(world, run.since));
}

/** A run that we have given up is never savepointed, and goes before anything else: how it ended decides what follows. */
export function abandon(world: World, { run, verdict }: In<'Abandoning'>): Step {
  if (!run.verdict) return { ledger: withFacts(world.ledger, run, { verdict }) };
  const isDue = hostOfRun(world, run).owned || run.stage === 'cancelling';
  return (isDue ? undefined : untilStarted(world, run)) ?? cancelling(world, run);
}
