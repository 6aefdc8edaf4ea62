import type { z } from 'zod';
import { sameJson } from '../runtime/ids.ts';

/** Between a ledger as it is stored and as the rules see it. */
export interface Codec<L> {
  /** Nothing if the value is damaged, or was written by a newer operator. */
  decode(this: void, stored: unknown): L | undefined;
  encode(this: void, ledger: L): Record<string, unknown>;
}

export const codecOf = <Stored extends Record<string, unknown>, L>(
  schema: z.ZodType<Stored>,
  decode: (stored: Stored) => L,
  encode: (ledger: L) => Stored,
): Codec<L> => ({
  decode(stored) {
    const copy = schema.safeParse(stored).data;
    // Ledgers are most of what a large fleet holds in memory, so an equal copy is not kept.
    return copy && decode(sameJson(copy, stored) ? (stored as Stored) : copy);
  },
  encode,
});

/** For a ledger that the rules use as it is stored. */
export const asStored = <L extends Record<string, unknown>>(schema: z.ZodType<L>): Codec<L> =>
  codecOf(
    schema,
    (stored) => stored,
    (ledger) => ledger,
  );
