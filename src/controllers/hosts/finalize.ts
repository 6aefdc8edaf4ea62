import type { TenantClients } from '../../launch/tenant-clients.ts';
import type { Codec } from '../../ledger/codec.ts';
import { type StateFolder, type HostingLedger, workFolder } from '../../ledger/hosting.ts';
import type { Entry, JournalFormat } from '../../ledger/journal.ts';
import { bestEffort } from '../../runtime/observation.ts';
import type { Failure } from '../../runtime/problem.ts';
import {
  type Action,
  type ActionContext,
  attemptOf,
  progress,
  retry,
  type Step,
  type Wait,
  wait,
} from '../loop/step.ts';
import { cleanUpOn } from './former-clusters.ts';
import { absorb } from './journal.ts';
import { append, entryAfter, unlessOverQuota } from './journal-files.ts';
import type { HostingWorld } from './world.ts';

export const FINISHED: Wait = { ...wait(progress('Deleting', 'Nothing is left to do.')), finished: true };

export interface Cleanup<L> {
  /** There is state that a namesake should find. */
  keepsState: boolean;
  /** What the ledger holds to the end, besides what a namesake would inherit. */
  keeps?: Partial<L>;
  /** Removes what else the resource made and nobody needs. */
  clear?(ctx: ActionContext): Promise<void>;
}

async function isBare({ hdfs }: TenantClients, { folder }: StateFolder): Promise<boolean> {
  for (const name of ['work', 'checkpoints', 'savepoints']) await hdfs.removeIfEmpty(`${folder}/${name}`);
  return ((await hdfs.list(folder)) ?? []).every(({ name }) => name === 'runs');
}

/** A move makes the work folder in its new state folder first, to see that it can. */
async function removeIfUnused(ctx: ActionContext, ledger: HostingLedger, stateFolder: StateFolder): Promise<void> {
  const { hdfs } = await ctx.clients(stateFolder.cluster);
  for (const folder of [workFolder(ledger, stateFolder), `${stateFolder.folder}/work`, stateFolder.folder])
    await hdfs.removeIfEmpty(folder);
}

/** The resource is about to go, so its status is no place to say this. */
function reportLeft({ context, resource }: ActionContext, { cluster, folder }: StateFolder, why: Failure): void {
  const message = `Files may stay in ${folder}, on the former YarnCluster ${cluster}. ${why.message}`;
  context.core.emit(resource, { type: 'Warning', reason: 'NotDisposed', message });
}

async function removeFiles<L extends HostingLedger>(
  ctx: ActionContext,
  { ledger }: HostingWorld<L>,
  codec: Codec<L>,
  cleanup: Cleanup<L>,
): Promise<Entry<L> | undefined> {
  const [stateFolder] = ledger.stateFolders;
  const unknownEntry = stateFolder && (await entryAfter(ctx, { stateFolder, ledger, codec }, ledger.journal.n));
  if (unknownEntry) return unknownEntry;
  await ctx.confirm(() => true);
  await cleanup.clear?.(ctx);
  for (const tried of ledger.triedStateFolders ?? []) await bestEffort(removeIfUnused(ctx, ledger, tried));
  const clearHome = async (clients: TenantClients, each: StateFolder): Promise<Entry<L> | undefined> => {
    for (const lineageId of [...(ledger.formerLineageIds ?? []), ledger.lineageId])
      await clients.hdfs.remove(workFolder({ lineageId }, each));
    if ((await isBare(clients, each)) && !(cleanup.keepsState && each === stateFolder)) {
      await clients.hdfs.remove(`${each.folder}/runs`);
      await clients.hdfs.removeIfEmpty(each.folder);
      return undefined;
    }
    // Without this entry, a namesake finds the same state, as it would after a loss of etcd.
    const last = await append(ctx, { stateFolder: each, ledger, codec }, true).catch(unlessOverQuota);
    return last?.written === false ? last.entry : undefined;
  };
  for (const former of ledger.stateFolders.slice(1).toReversed()) {
    const failure = await cleanUpOn(ctx, ledger, former.cluster, (clients) => clearHome(clients, former));
    if (failure) reportLeft(ctx, former, failure);
  }
  // The current state folder goes last, so that a crash before the end leads here again.
  return stateFolder && clearHome(await ctx.clients(stateFolder.cluster), stateFolder);
}

/** The last step of a deletion, once nothing runs: leave only state behind, and say so in the journal. */
export function finalize<L extends HostingLedger>(
  world: HostingWorld<L>,
  journalFormat: JournalFormat<L>,
  cleanup: Cleanup<L>,
): Step<L> {
  const { ledger } = world;
  // The journal gives the revisions up before their files go: if etcd is lost halfway, a namesake carries on from it.
  if (Object.keys(ledger.revisions).length > 0) {
    const { lineageId, formerLineageIds, stateFolders, triedStateFolders, journal } = ledger;
    const inherited = journalFormat.inherit(lineageId, ledger);
    return { ledger: { ...inherited, formerLineageIds, stateFolders, triedStateFolders, journal, ...cleanup.keeps } };
  }
  const doing = progress('Deleting', 'Removing files from HDFS.');
  const action: Action<Entry<L> | undefined> = {
    key: `remove-files:${ledger.journal.n}`,
    changes: 'removes',
    run: (ctx) => removeFiles(ctx, world, journalFormat, cleanup),
  };
  if ([...world.attempts].some(([key, { running }]) => running && key !== action.key)) return wait(doing);
  const outcome = attemptOf(world, action)?.outcome;
  const [stateFolder] = ledger.stateFolders;
  if (outcome && 'value' in outcome) {
    return outcome.value && stateFolder
      ? { ledger: absorb(world, journalFormat, stateFolder, outcome.value), used: action.key }
      : FINISHED;
  }
  // Where nothing could ever be written, there is nothing to remove.
  if (outcome?.failure.state === 'stalled' && ledger.journal.n === 0) return FINISHED;
  return retry(world, action, doing);
}
