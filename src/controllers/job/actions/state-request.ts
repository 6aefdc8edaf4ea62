/** Tells java/StateCheck.java whose state a job gets and what it may drop, and java/Sql.java which migrations are due. */
import type { Settings } from '../../../flink/flink.ts';
import { tidyScript } from '../../../flink/sql.ts';
import { stateFolderOn, workFolder } from '../../../ledger/hosting.ts';
import { liveRun, type Run, revisionOf } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { migrationSettings, previousScriptSettings } from '../../../launch/driver.ts';
import { recordOf, type StateRequest, stateSettings } from '../../../launch/restore.ts';
import { unlessRefused } from '../../../runtime/problem.ts';
import type { ActionContext } from '../../loop/step.ts';
import { pythonOrSqlOf } from '../driver.ts';
import { pendingMigrations } from '../migrations.ts';
import { policyOf } from '../policy.ts';
import { carriesState, isOwnSnapshot, startingPoint } from '../restore-point.ts';
import { rollbackOnTrial } from '../standing.ts';
import type { World } from '../world.ts';
import { programOf } from './program.ts';

const scriptOf = ({ spec, script }: Revision): string | undefined =>
  spec.program.sql && tidyScript(script ?? spec.program.sql.script ?? '');

/** An older release's run has left no record, so its script is planned again. Its Secrets may be gone by now. */
async function previousScript(ctx: ActionContext, writer: Revision): Promise<[Settings, number] | undefined> {
  const script = pythonOrSqlOf(writer);
  if (script?.is !== 'sql') return undefined;
  const { parallelism } = await programOf(ctx, await ctx.clients(writer.spec.cluster), writer);
  return [await previousScriptSettings(ctx.references, script), parallelism];
}

function requestOf(world: World, hash: string, writer: Revision | undefined, run: Run | undefined): StateRequest {
  const { ledger } = world;
  const [revision, policy] = [revisionOf(ledger, hash), policyOf(world, hash)];
  const script = scriptOf(revision);
  // What an edit allows for its own program must not let the previous one drop state.
  const mayDrop = hash !== rollbackOnTrial(ledger);
  return {
    run: run?.id,
    record: run && recordOf(revision),
    previousRecord: writer?.spec.cluster === revision.spec.cluster ? recordOf(writer) : undefined,
    isScript: script !== undefined,
    isSameScript: script !== undefined && writer !== undefined && script === scriptOf(writer),
    isOwnSnapshot: isOwnSnapshot(run?.from),
    allowNonRestoredState: run?.allowNonRestoredState ?? (mayDrop && policy.allowNonRestoredState),
    dropState: mayDrop ? (policy.dropState ?? []).map((name) => name.trim().slice(-6).toLowerCase()) : [],
  };
}

async function migrating(ctx: ActionContext, { ledger }: World, revision: Revision): Promise<Settings> {
  const [script, due] = [pythonOrSqlOf(revision), pendingMigrations(ledger, revision)];
  const stateFolder = stateFolderOn(ledger, revision.spec.cluster);
  if (script?.is !== 'sql' || due.length === 0 || !stateFolder) return {};
  return migrationSettings(ctx.references, script, due, `${workFolder(ledger, stateFolder)}/migrations`);
}

/** The settings for the revision's `run` or, without one, for a try of it beside the live run. */
export async function stateRequestOf(ctx: ActionContext, world: World, hash: string, run?: Run): Promise<Settings> {
  const { ledger } = world;
  const revision = revisionOf(ledger, hash);
  const live = carriesState(world, hash) ? liveRun(ledger)?.revision : undefined;
  const writer = ledger.revisions[(run ? run.writer : live) ?? ''];
  const isEdited = writer && writer !== revision && revision.spec.program.sql;
  const [[previous, previousParallelism] = [], migrations] = await Promise.all([
    isEdited ? previousScript(ctx, writer).catch(unlessRefused) : undefined,
    migrating(ctx, world, revision),
  ]);
  const isRestored = (run?.from ?? startingPoint(world, hash)) !== 'empty';
  const request = { ...requestOf(world, hash, writer, run), previousParallelism };
  return { ...previous, ...migrations, ...stateSettings(request, isRestored) };
}
