import { z } from 'zod';
import type { FlinkRollout } from '../api/flink-rollout.ts';
import { asStored } from './codec.ts';
import { ledgerReader } from './reader.ts';

const member = z.object({ kind: z.string(), namespace: z.string(), name: z.string() });

/** Leave to move out of one application. Saving it in the rollout's status is the conditional write that gives it. */
const turn = member.extend({ app: z.string(), at: z.number() });
export type Turn = z.output<typeof turn>;

const ledger = z.object({
  format: z.literal(1),
  /** When an operator took it up. */
  since: z.number().optional(),
  /** The namespaces of that operator. Absent: all. */
  operator: z.array(z.string()).optional(),
  /** Members get their turns in the order of their keys, and this is the last that has had one. So none gets two. */
  cursor: z.string(),
  turns: z.array(turn),
  done: z.number(),
  failures: z.number(),
  failed: z.array(member.extend({ message: z.string() })),
  isComplete: z.boolean().optional(),
});
export type Ledger = z.output<typeof ledger>;

const reader = ledgerReader<FlinkRollout, Ledger>(asStored(ledger), () => ({
  format: 1,
  cursor: '',
  turns: [],
  done: 0,
  failures: 0,
  failed: [],
}));
export const readableLedgerOf = reader.readable;

export const memberKey = ({ kind, namespace, name }: z.output<typeof member>): string => `${namespace} ${name} ${kind}`;
