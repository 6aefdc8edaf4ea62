import type { TenantClients } from '../../launch/tenant-clients.ts';
import type { Codec } from '../../ledger/codec.ts';
import { type Home, type HostingLedger, workFolder } from '../../ledger/hosting.ts';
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
import { cleanUpOn } from './homes.ts';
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

async function isBare({ hdfs }: TenantClients, { folder }: Home): Promise<boolean> {
  for (const name of ['work', 'checkpoints', 'savepoints']) await hdfs.removeIfEmpty(`${folder}/${name}`);
  return ((await hdfs.list(folder)) ?? []).every(({ name }) => name === 'runs');
}

/** A move makes the work folder in its new home first, to see that it can. */
async function removeEmptyHome(ctx: ActionContext, ledger: HostingLedger, home: Home): Promise<void> {
  const { hdfs } = await ctx.clients(home.cluster);
  for (const folder of [workFolder(ledger, home), `${home.folder}/work`, home.folder]) await hdfs.removeIfEmpty(folder);
}

/** The resource is about to go, so its status is no place to say this. */
function reportLeft({ context, resource }: ActionContext, { cluster, folder }: Home, why: Failure): void {
  const message = `Files may stay in ${folder}, on the former YarnCluster ${cluster}. ${why.message}`;
  context.core.emit(resource, { type: 'Warning', reason: 'NotDisposed', message });
}

async function removeFiles<L extends HostingLedger>(
  ctx: ActionContext,
  { ledger }: HostingWorld<L>,
  codec: Codec<L>,
  cleanup: Cleanup<L>,
): Promise<Entry<L> | undefined> {
  const [home] = ledger.homes;
  const unknownEntry = home && (await entryAfter(ctx, { home, ledger, codec }, ledger.journal.n));
  if (unknownEntry) return unknownEntry;
  await ctx.confirm(() => true);
  await cleanup.clear?.(ctx);
  for (const tried of ledger.triedHomes ?? []) await bestEffort(removeEmptyHome(ctx, ledger, tried));
  const clearHome = async (clients: TenantClients, each: Home): Promise<Entry<L> | undefined> => {
    for (const line of [...(ledger.formerLines ?? []), ledger.line])
      await clients.hdfs.remove(workFolder({ line }, each));
    if ((await isBare(clients, each)) && !(cleanup.keepsState && each === home)) {
      await clients.hdfs.remove(`${each.folder}/runs`);
      await clients.hdfs.removeIfEmpty(each.folder);
      return undefined;
    }
    // Without this entry, a namesake finds the same state, as it would after a loss of etcd.
    const last = await append(ctx, { home: each, ledger, codec }, true).catch(unlessOverQuota);
    return last?.written === false ? last.entry : undefined;
  };
  for (const former of ledger.homes.slice(1).toReversed()) {
    const failure = await cleanUpOn(ctx, ledger, former.cluster, (clients) => clearHome(clients, former));
    if (failure) reportLeft(ctx, former, failure);
  }
  // The current home goes last, so that a crash before the end leads here again.
  return home && clearHome(await ctx.clients(home.cluster), home);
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
    const { line, formerLines, homes, triedHomes, journal } = ledger;
    const inherited = journalFormat.inherit(line, ledger);
    return { ledger: { ...inherited, formerLines, homes, triedHomes, journal, ...cleanup.keeps } };
  }
  const doing = progress('Deleting', 'Removing files from HDFS.');
  const action: Action<Entry<L> | undefined> = {
    key: `remove-files:${ledger.journal.n}`,
    changes: 'removes',
    run: (ctx) => removeFiles(ctx, world, journalFormat, cleanup),
  };
  if ([...world.attempts].some(([key, { running }]) => running && key !== action.key)) return wait(doing);
  const outcome = attemptOf(world, action)?.outcome;
  const [home] = ledger.homes;
  if (outcome && 'value' in outcome) {
    return outcome.value && home
      ? { ledger: absorb(world, journalFormat, home, outcome.value), used: action.key }
      : FINISHED;
  }
  // Where nothing could ever be written, there is nothing to remove.
  if (outcome?.failure.state === 'stalled' && ledger.journal.n === 0) return FINISHED;
  return retry(world, action, doing);
}
