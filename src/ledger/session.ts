import { z } from 'zod';
import type { FlinkSession } from '../api/flink-session.ts';
import { codecOf } from './codec.ts';
import type { Host } from './host.ts';
import {
  blankLedger,
  type Decoded,
  decodeHosting,
  encodeHosting,
  hostOf,
  isReleased,
  problem,
  storedHosting,
} from './hosting.ts';
import type { JournalFormat } from './journal.ts';
import { ledgerReader } from './reader.ts';
import { hostRevision, type HostRevision } from './revision.ts';

const ledger = storedHosting.extend({
  revisions: z.record(z.string(), hostRevision),
  /** The host that new jobs go to. */
  current: z.string().optional(),
  /** The host that is warming up to take its place. Any other waits for its jobs to leave. */
  successor: z.string().optional(),
  /** The revision of the last host that was current. */
  stable: z.string().optional(),
  /** Deaths in a row, and when the next launch may be. */
  setback: z.object({ count: z.number(), at: z.number(), revision: z.string(), cause: problem }).optional(),
  /** The files of old revisions have yet to be removed. */
  untidy: z.boolean().optional(),
});
export type Ledger = Decoded<z.output<typeof ledger>>;

export const journalFormat: JournalFormat<Ledger> = {
  ...codecOf(ledger, decodeHosting, encodeHosting<Ledger>),
  inherit: blankLedger,
};

const reader = ledgerReader(journalFormat, ({ metadata }: FlinkSession) => blankLedger(metadata.uid));
export const ledgerOf = reader.own;
export const readableLedgerOf = reader.readable;

/** What a session offers to jobs. */
export interface Offer {
  host: Host;
  revision: HostRevision;
}

export function offerOf(session: FlinkSession | undefined): Offer | undefined {
  const known = readableLedgerOf(session);
  if (!known) return undefined;
  const host = hostOf(known, known.current);
  const revision = known.revisions[host?.origin?.revision ?? ''];
  return host && revision && !isReleased(host) ? { host, revision } : undefined;
}
