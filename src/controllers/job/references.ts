/** A job that is down, or keeps failing, starts again when one of its Secrets or ConfigMaps changes. One that works does not. */
import { isProcessing } from '../../flink/flink.ts';
import { differingInputs, digestReferences } from '../../launch/inputs.ts';
import { isBounded, type Ledger, liveRun, type Plan, revisionOf, type Run, withFacts } from '../../ledger/job/model.ts';
import { SECOND } from '../../runtime/clock.ts';
import { isDeleting, isFrozen } from '../hosts/world.ts';
import { type Action, progress, valueOf } from '../loop/step.ts';
import { mayGiveUp } from './cancel.ts';
import { forgiven } from './edits.ts';
import { isSuspended } from './goal.ts';
import { healthOf } from './health.ts';
import { withIncident } from './incidents.ts';
import { type Step, summaryOf, type World } from './world.ts';

const read = ({ ledger }: World, run: Run): Action<Record<string, string>> => ({
  key: `read-references:${run.id}`,
  changes: 'nothing',
  every: 20 * SECOND,
  isBookkeeping: () => true,
  run: (ctx) => digestReferences(ctx.references, revisionOf(ledger, run.revision)),
});

/** A job that was to end is not run again days later, only because a password has been rotated. */
function isInTrouble(world: World, run: Run): boolean {
  const { ledger } = world;
  if (liveRun(ledger)) return !run.verdict && healthOf(world, run) === 'crashLooping' && mayGiveUp(world, run);
  return !isBounded(ledger, run) && !ledger.plan && ledger.rejected[run.revision] !== undefined;
}

/** This runs beside every rule. */
export function watchReferences(world: World): Step | undefined {
  const { ledger } = world;
  const { run } = ledger;
  if (!run?.references || isFrozen(world) || isDeleting(world) || isSuspended(world)) return undefined;
  if (!isInTrouble(world, run)) return undefined;
  const reading = read(world, run);
  const references = valueOf(world, reading) ?? run.references;
  // One that is gone would start no run.
  const changed = differingInputs(run.references, references).filter((name) => name in references);
  // Between two failures, a job looks the same as after its last one.
  const job = liveRun(ledger) && summaryOf(world, run);
  if (changed.length === 0 || (job && isProcessing(job)))
    return { report: progress('Running', 'Watching its Secrets.'), wants: [reading] };
  const message = `${changed.join(', ')} has changed, so the failing job starts again.`;
  const cause = { reason: 'ReferenceChanged', message } as const;
  const noted = liveRun(ledger)
    ? withFacts(ledger, run, { verdict: { outcome: 'lost', cause } })
    : withFacts(forgiven(ledger), run, { references });
  return { ledger: withIncident(noted, run, world.now, cause) };
}

/** The Secrets and ConfigMaps that the planned run reads in another version than the last run did. */
export function pickedUp({ run }: Ledger, { references = {} }: Plan): string[] | undefined {
  const names = Object.keys(references).filter(
    (name) => (run?.references?.[name] ?? references[name]) !== references[name],
  );
  return names.length > 0 ? names : undefined;
}
