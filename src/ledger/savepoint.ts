import { z } from 'zod';
import { SCHEDULED } from '../api/annotations.ts';
import type { FlinkSavepoint } from '../api/flink-savepoint.ts';
import { asStored } from './codec.ts';
import { problem } from './hosting.ts';
import { ledgerReader } from './reader.ts';

/** What one run is asked for. */
const request = z.object({
  trigger: z.string(),
  run: z.string(),
  app: z.string(),
  cluster: z.string(),
  /** This resource's alone, so whatever is in it is its savepoint. */
  folder: z.string(),
  at: z.number(),
  /** `intended` until Flink has reported it. Only until then may it be sent again. */
  stage: z.enum(['intended', 'seen']),
});
export type Request = z.output<typeof request>;

/** `path` or `failure` is set once, and is final. */
const ledger = z.object({
  format: z.literal(1),
  request: request.optional(),
  path: z.string().optional(),
  failure: problem.optional(),
  /** The resource was created with `disposeOnDelete`, and not by a schedule. */
  createdDisposable: z.literal(true).optional(),
});
export type Ledger = z.output<typeof ledger>;

const reader = ledgerReader<FlinkSavepoint, Ledger>(asStored(ledger), ({ metadata, spec }) => ({
  format: 1,
  ...(spec.disposeOnDelete && metadata.labels?.[SCHEDULED] !== 'true' && { createdDisposable: true }),
}));
export const ledgerOf = reader.own;
export const readableLedgerOf = reader.readable;

export const isFinal = ({ path, failure }: Ledger): boolean => path !== undefined || failure !== undefined;
