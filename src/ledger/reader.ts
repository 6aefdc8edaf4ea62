import { memoized } from '../runtime/memoized.ts';
import { type Problem, Refused } from '../runtime/problem.ts';
import type { Codec } from './codec.ts';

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
export function ledgerReader<R extends Holder, L>({ decode }: Codec<L>, blank: (resource: R) => L): LedgerReader<R, L> {
  const parse = memoized((resource: R) =>
    resource.status?.ledger === undefined ? blank(resource) : decode(resource.status.ledger),
  );
  const readable = (resource: R | undefined): L | undefined => resource && parse(resource);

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
