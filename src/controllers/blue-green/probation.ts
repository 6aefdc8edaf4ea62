/** After a cutover the old side is gone. So the previous template returns as an edit of the new side, from its newest checkpoint. */
import { millisOf } from '../../api/fields.ts';
import type { Assignment } from '../../ledger/blue-green.ts';
import { PATTERN } from '../../ledger/incident.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { digest } from '../../runtime/ids.ts';
import { afterCause, type Problem } from '../../runtime/problem.ts';
import { specForReturn } from './edits.ts';
import { activeJob, type Step, titleOf, type World } from './world.ts';

/** Why the active side has failed its probation. Its own table of blame says what is a strike. */
export function failedProbation(world: World): Problem | undefined {
  const { ledger, now, resource } = world;
  const { run, strikes = 0, incidents: [newest] = [], rejected } = readableLedgerOf(activeJob(world)) ?? {};
  if (!run || now >= (ledger.active.probation?.until ?? 0)) return undefined;
  if (run.hang && now >= run.hang.since + millisOf(resource.spec.upgrade.stableTimeout))
    return { reason: 'NotProgressing', message: run.hang.message };
  const keepsFailing = strikes - (ledger.active.probation?.strikes ?? 0) >= PATTERN;
  const cause: Problem = { reason: 'JobFailed', message: `The job keeps failing: ${newest?.message}` };
  return rejected?.[run.revision] ?? (keepsFailing ? cause : undefined);
}

export function returnTo(world: World, { template, spec }: Assignment, cause: Problem): Step {
  const { ledger, declared } = world;
  const { side, savepoint } = ledger.active;
  const outcome = `${titleOf(world, side)} is given the previous template again. To try again, edit the spec.`;
  const rejected = { spec: digest(declared), cause: { reason: cause.reason, message: afterCause(cause, outcome) } };
  const active = { side, savepoint, template, spec: spec && specForReturn(spec, ledger) };
  return { ledger: { ...ledger, active, rejected } };
}
