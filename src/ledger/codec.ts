import type { z } from 'zod';
import { sameJson } from '../runtime/ids.ts';

/** Between a ledger as it is stored and as the rules see it. */
export interface Codec<L> {
  /** Nothing if the value is damaged, or was written by a newer operator. */
  decode(this: void, stored: unknown): L | undefined;
  encode(this: void, ledger: L): Record<string, unknown>;
}

/** Most ledgers that the operator reads, it has just written. So a codec remembers both forms of each. */
export function codecOf<Stored extends Record<string, unknown>, L extends object>(
  schema: z.ZodType<Stored>,
  decode: (stored: Stored) => L,
  encode: (ledger: L) => Stored,
): Codec<L> {
  const [decoded, encoded] = [new WeakMap<object, L>(), new WeakMap<L, Stored>()];
  function pair(stored: Stored, ledger: L): { stored: Stored; ledger: L } {
    decoded.set(stored, ledger);
    encoded.set(ledger, stored);
    return { stored, ledger };
  }
  function parse(stored: unknown): L | undefined {
    const copy = schema.safeParse(stored).data;
    if (!copy || !sameJson(copy, stored)) return copy && decode(copy);
    // Ledgers are most of what a large fleet holds in memory, so an equal copy is not kept.
    return pair(stored as Stored, decode(stored as Stored)).ledger;
  }
  return {
    decode: (stored) => decoded.get(stored as object) ?? parse(stored),
    encode: (ledger) => encoded.get(ledger) ?? pair(encode(ledger), ledger).stored,
  };
}

/** For a ledger that the rules use as it is stored. */
export const asStored = <L extends Record<string, unknown>>(schema: z.ZodType<L>): Codec<L> =>
  codecOf(
    schema,
    (stored) => stored,
    (ledger) => ledger,
  );
