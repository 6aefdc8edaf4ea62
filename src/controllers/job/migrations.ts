/** Which of a SQL job's migrations have yet to run. Until the ledger has one's name, java/Migrations.java keeps it from running twice. */
import type { Migration } from '../../api/programs.ts';
import type { StateReport } from '../../flink/verdicts.ts';
import { type Ledger, type Run, revisionOf } from '../../ledger/job/model.ts';
import type { Revision } from '../../ledger/revision.ts';
import { withIncident } from './incidents.ts';
import { withoutFallback } from './standing.ts';

export const pendingMigrations = ({ migrated = [] }: Ledger, { spec }: Pick<Revision, 'spec'>): Migration[] =>
  (spec.program.sql?.migrations ?? []).filter(({ name }) => !migrated.includes(name));

/** For a run whose job has started, which it does only after its migrations. */
export function withMigrationsOf(ledger: Ledger, run: Run): Ledger | undefined {
  const names = pendingMigrations(ledger, revisionOf(ledger, run.revision)).map(({ name }) => name);
  return names.length > 0 ? { ...ledger, migrated: [...(ledger.migrated ?? []), ...names] } : undefined;
}

/** After a preflight, which has run the migrations and then planned the old script too. */
export function afterMigrations(ledger: Ledger, now: number, report: StateReport | undefined): Ledger {
  if (!report?.cannotRollBack || !ledger.run) return ledger;
  const message = 'After the migrations, the old script no longer compiles. So this edit cannot be rolled back.';
  return withIncident(withoutFallback(ledger), ledger.run, now, { reason: 'NoRollback', message });
}
