import { z } from 'zod';
import { type FlinkBlueGreenJob, side } from '../api/flink-blue-green-job.ts';
import type { FlinkJobSpec } from '../api/flink-job.ts';
import { codecOf } from './codec.ts';
import { blankLedger, type Decoded, decodeHosting, encodeHosting, problem, storedHosting } from './hosting.ts';
import type { JournalFormat } from './journal.ts';
import { ledgerReader } from './reader.ts';

/** What is kept of one side. */
const assignment = z.object({
  /** The digest of the template that it stands for. */
  template: z.string().optional(),
  /** What its FlinkJob is given, as the API server accepted it. Absent until it may have one. */
  spec: z.custom<FlinkJobSpec>((spec) => typeof spec === 'object' && spec !== null && 'job' in spec).optional(),
  /** The FlinkSavepoint that it starts from, which is kept for as long as the side is. */
  savepoint: z.string().optional(),
});
export type Assignment = z.output<typeof assignment>;

/** A FlinkBlueGreenJob launches no host and has no revisions: its FlinkJobs do. */
const ledger = storedHosting.extend({
  active: assignment.extend({
    side,
    /** Only the first format has this. */
    isTransactional: z.boolean().optional(),
    stateful: z.boolean().optional(),
    /** What returns if the side keeps failing before then, and the strikes that it had at the cutover. */
    probation: z.object({ previous: assignment, until: z.number(), strikes: z.number().optional() }).optional(),
  }),
  /** The other side is one of these two, or has no FlinkJob. */
  next: assignment.extend({ since: z.number() }).optional(),
  leaving: assignment.extend({ isStopped: z.boolean().optional() }).optional(),
  /** The `initialSavepointPath` and its nonce at the last cutover. They are used up. */
  usedStart: z.object({ path: z.string().optional(), nonce: z.number().optional() }).optional(),
  /** The digest of the whole spec whose switch has failed. */
  rejected: z.object({ spec: z.string(), cause: problem }).optional(),
});
export type Ledger = Decoded<z.output<typeof ledger>>;
export type Next = NonNullable<Ledger['next']>;
export type Leaving = NonNullable<Ledger['leaving']>;

export const journalFormat: JournalFormat<Ledger> = {
  ...codecOf(ledger, decodeHosting, encodeHosting<Ledger>),
  inherit: (lineageId, { active, usedStart }) => ({
    ...blankLedger(lineageId),
    active: { side: active.side },
    usedStart,
  }),
  // A leaving side's FlinkJob may have been lost before it had removed its files, so it is made and deleted once more.
  withObserved: (known) => ({ ...known, leaving: known.leaving && { ...known.leaving, isStopped: undefined } }),
};

const reader = ledgerReader(
  journalFormat,
  ({ metadata }: FlinkBlueGreenJob): Ledger => ({ ...blankLedger(metadata.uid), active: { side: 'blue' } }),
);
export const ledgerOf = reader.own;
export const readableLedgerOf = reader.readable;
