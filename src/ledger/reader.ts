import { z } from 'zod';
import { sameJson } from '../runtime/ids.ts';
import { type Problem, Refused } from '../runtime/problem.ts';

interface Holder {
  status?: { ledger?: unknown };
}

export interface LedgerReader<R, L> {
  /** Nothing if it cannot be read, as after a downgrade. That stalls the resource itself, and must hinder no other. */
  readable(this: void, resource: R | undefined): L | undefined;
  /** For the resource's own controller, whose loop has made sure that it can be read. */
  own(this: void, resource: R): L;
}

/** Each version of a resource is parsed once, however many neighbours look at it. */
export function ledgerReader<R extends Holder, L>(schema: z.ZodType<L>, blank: (resource: R) => L): LedgerReader<R, L> {
  const parsed = new WeakMap<R, L | undefined>();

  function parse(resource: R): L | undefined {
    const stored = resource.status?.ledger;
    if (stored === undefined) return blank(resource);
    const copy = schema.safeParse(stored).data;
    // Ledgers are most of what a large fleet holds in memory, so an equal copy is not kept.
    return sameJson(copy, stored) ? (stored as L) : copy;
  }

  function readable(resource: R | undefined): L | undefined {
    if (resource && !parsed.has(resource)) parsed.set(resource, parse(resource));
    return resource && parsed.get(resource);
  }

  function own(resource: R): L {
    const ledger = readable(resource);
    if (ledger) return ledger;
    throw new Refused(UNREADABLE.reason, UNREADABLE.message);
  }

  return { readable, own };
}

export const UNREADABLE: Problem = {
  reason: 'LedgerUnreadable',
  message:
    'status.ledger is damaged, or was written by a newer operator. Nothing is started, stopped or watched for this resource until an operator that can read it runs.',
};
