/** The stored form of a job's history. */
import { z } from 'zod';
import { type StateFolder, type HostingLedger, workFolder } from './hosting.ts';

const time = z.number().min(0).max(8e15);
const common = { at: time, reason: z.string(), message: z.string() };

const entry = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('run'),
    at: time,
    job: z.string(),
    application: z.string(),
    cluster: z.string().optional(),
    /** Why it was started, such as Upgrade or Rollback. */
    occasion: z.string().optional(),
    generation: z.number().optional(),
    jarURI: z.string().optional(),
    jarSha256: z.string().optional(),
    /** How its revision differs from that of the run before. */
    changes: z.array(z.string()).optional(),
    restoredFrom: z.string().optional(),
    /** What has become of the state of each operator. */
    operators: z.array(z.string()).optional(),
    endedAt: time.optional(),
    outcome: z.string().optional(),
    message: z.string().optional(),
  }),
  z.object({ kind: z.literal('incident'), ...common, job: z.string(), lastAt: time, count: z.number() }),
  z.object({ kind: z.literal('scaling'), ...common }),
]);
export type HistoryEntry = z.output<typeof entry>;

export const historyFolder = (ledger: HostingLedger, stateFolder: StateFolder): string =>
  `${workFolder(ledger, stateFolder)}/history`;

export const changedAt = (each: HistoryEntry): number =>
  each.kind === 'run' ? (each.endedAt ?? each.at) : each.kind === 'incident' ? each.lastAt : each.at;

const idOf = (each: HistoryEntry): string => `${each.kind} ${each.at} ${each.kind === 'run' ? each.job : each.reason}`;

/** Oldest first. Of two versions of an entry the later counts, so it does not matter how often or how late one is written. */
export function merged(entries: HistoryEntry[]): HistoryEntry[] {
  const byId = new Map<string, HistoryEntry>();
  for (const each of entries) {
    const known = byId.get(idOf(each));
    if (!known || changedAt(each) > changedAt(known)) byId.set(idOf(each), { ...known, ...withoutBlanks(each) });
  }
  return [...byId.values()].sort((a, b) => a.at - b.at);
}

const withoutBlanks = (each: HistoryEntry): HistoryEntry => JSON.parse(JSON.stringify(each)) as HistoryEntry;

/** One line for each entry. A line that is damaged, or of a kind that a later release has added, is passed over. */
export function parseLine(line: string): HistoryEntry[] {
  try {
    return [entry.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}
