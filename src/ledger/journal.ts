/** The stored form of the journal: `runs/<n>` in the resource's folder, each a whole ledger. */
import { z } from 'zod';
import { digest } from '../runtime/ids.ts';
import type { Codec } from './codec.ts';
import type { HostingLedger } from './hosting.ts';

export interface Entry<L> {
  n: number;
  /** The resource was deleted cleanly, and nothing of it runs. */
  deleted: boolean;
  /** When the resource that wrote it was created. */
  created: string;
  ledger: L;
}

export interface JournalFormat<L> extends Codec<L> {
  /** The ledger of a new resource whose namesake was deleted cleanly. */
  inherit(lineageId: string, predecessor: L): L;
  /** The ledger without the addresses that it holds outside `hosts`. */
  withoutAddresses?(ledger: L): L;
  /** An entry's ledger, with what the status has seen since and cannot be seen again. */
  withObserved?(ledger: L, own: L): L;
}

const digests = new WeakMap<HostingLedger, string>();

export function digestOf<L extends HostingLedger>({ encode }: Codec<L>, ledger: L): string {
  const known = digests.get(ledger) ?? digest({ ...encode(ledger), journal: undefined });
  digests.set(ledger, known);
  return known;
}

export const entryText = <L>({ encode }: Codec<L>, ownerId: string, uid: string, entry: Entry<L>): string =>
  JSON.stringify({ ownerId, uid, created: entry.created, deleted: entry.deleted, ledger: encode(entry.ledger) });

const storedEntry = z.object({ ownerId: z.string(), deleted: z.boolean(), created: z.string(), ledger: z.unknown() });

/** Nothing if the text is damaged, or was written by a newer operator. */
export function parseEntry<L>(
  { decode }: Codec<L>,
  n: number,
  text: string,
): (Entry<L> & { ownerId: string }) | undefined {
  try {
    const entry = storedEntry.parse(JSON.parse(text));
    const ledger = decode(entry.ledger);
    return ledger && { ...entry, ledger, n };
  } catch {
    return undefined;
  }
}
