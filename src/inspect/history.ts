import type { FlinkJob } from '../api/flink-job.ts';
import { entriesOf } from '../controllers/job/housekeeping/history.ts';
import { readHistory } from '../controllers/job/housekeeping/history-files.ts';
import type { ClientsOf } from '../launch/tenant-clients.ts';
import { type HistoryEntry, historyFolder, merged } from '../ledger/history.ts';
import { ledgerOf } from '../ledger/job/codec.ts';
import { messageOf } from '../runtime/problem.ts';

export interface History {
  /** Newest first. */
  entries: HistoryEntry[];
  /** Why older ones may be missing. */
  leftOut?: string;
}

/** What the job's folders hold, with what its status knows and has not written there yet. Without HDFS, only the latter. */
export async function historyOf(job: FlinkJob, clientsOf: ClientsOf): Promise<History> {
  const ledger = ledgerOf(job);
  const stored: HistoryEntry[][] = [];
  let leftOut: string | undefined;
  for (const stateFolder of ledger.stateFolders) {
    try {
      stored.push(await readHistory((await clientsOf(stateFolder.cluster)).hdfs, historyFolder(ledger, stateFolder)));
    } catch (error) {
      leftOut = messageOf(error);
    }
  }
  return {
    entries: merged([...stored.flat(), ...entriesOf(ledger, job.status?.revision?.generation)]).reverse(),
    leftOut,
  };
}
