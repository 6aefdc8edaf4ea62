import type { FlinkJob } from '../api/flink-job.ts';
import { entriesOf } from '../controllers/job/housekeeping/history.ts';
import { readHistory } from '../controllers/job/housekeeping/history-files.ts';
import { readPeriods } from '../controllers/job/sizing/actions.ts';
import { usedBy } from '../controllers/job/sizing/advice.ts';
import type { ClientsOf } from '../launch/tenant-clients.ts';
import { type HistoryEntry, historyFolder, merged } from '../ledger/history.ts';
import { ledgerOf } from '../ledger/job/codec.ts';
import type { Period } from '../ledger/sizing.ts';
import { messageOf } from '../runtime/problem.ts';

export interface History {
  /** Newest first. */
  entries: HistoryEntry[];
  /** Of the periods that sizing has saved. Those of the processes are in MiB. */
  peaks?: (Record<'at' | 'jobManager' | 'taskManager', number> & Pick<Period, 'rate' | 'backlog'>)[];
  /** Why older ones may be missing. */
  leftOut?: string;
}

/** What the job's folders hold, with what its status knows and has not written there yet. Without HDFS, only the latter. */
export async function historyOf(job: FlinkJob, clientsOf: ClientsOf): Promise<History> {
  const ledger = ledgerOf(job);
  const stored: HistoryEntry[][] = [];
  const periods: Period[] = [];
  let leftOut: string | undefined;
  for (const stateFolder of ledger.stateFolders) {
    try {
      const { hdfs } = await clientsOf(stateFolder.cluster);
      stored.push(await readHistory(hdfs, historyFolder(ledger, stateFolder)));
      if (periods.length === 0) periods.push(...(await readPeriods(hdfs, ledger, stateFolder)));
    } catch (error) {
      leftOut = messageOf(error);
    }
  }
  return {
    entries: merged([...stored.flat(), ...entriesOf(ledger, job.status?.revision?.generation)]).reverse(),
    peaks: periods.map((each) => ({
      at: each.until,
      jobManager: usedBy(each, 'jobManager'),
      taskManager: usedBy(each, 'taskManager'),
      rate: each.rate,
      backlog: each.backlog,
    })),
    leftOut,
  };
}
