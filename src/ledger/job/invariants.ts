/** What holds of every ledger that a rule writes, beyond what its type says. */
import { hostOf } from '../hosting.ts';
import type { Ledger } from './model.ts';

const INVARIANTS: Record<string, (ledger: Ledger) => boolean> = {
  'no application is listed twice': ({ hosts }) => new Set(hosts.map(({ app }) => app)).size === hosts.length,
  'a run keeps its host until its state has been found': (ledger) =>
    !ledger.run || ledger.run.stage === 'concluded' || hostOf(ledger, ledger.run.app) !== undefined,
  'the revisions that may run are kept': ({ run, plan, lastGoodRevision, probation, revisions }) =>
    [run?.revision, plan?.revision, lastGoodRevision, probation?.previous].every((hash) => !hash || hash in revisions),
  'only an adopted run starts from state that is missing': ({ run, adopted }) =>
    run?.from !== 'missing' || run.app === adopted,
  'a run claims only a checkpoint': ({ run }) =>
    !run?.claims || (typeof run.from === 'object' && run.from.kind === 'checkpoint'),
  'state is inherited only until there is a run': ({ run, inherited }) => !run || inherited === undefined,
  'a probation has a good revision, and another to go back to': ({ probation, lastGoodRevision }) =>
    !probation || (lastGoodRevision !== undefined && probation.previous !== lastGoodRevision),
  'a plan has each step once': ({ plan }) => !plan || new Set(plan.todo.map(({ is }) => is)).size === plan.todo.length,
};

export const violationsOf = (ledger: Ledger): string[] =>
  Object.keys(INVARIANTS).filter((name) => !INVARIANTS[name]?.(ledger));

/** Fails the pass, so that the note is never saved. What was wrong before it is let through, or the job could not even be deleted. */
export function assertInvariants(before: Ledger, after: Ledger): void {
  const broken = violationsOf(after).filter((name) => INVARIANTS[name]?.(before));
  if (broken.length > 0) throw new Error(`A rule has broken the ledger's invariants: ${broken.join('; ')}`);
}
