import type { FlinkJob } from '../../api/flink-job.ts';
import { pathOf, readableLedgerOf } from '../../ledger/job.ts';
import type { Request } from '../../ledger/savepoint.ts';

/**
 * The jobs that could still start from a savepoint: by their spec, or when they are healed, rolled back or resumed.
 * People spell a path in many ways, so this goes by the name of its folder, which no other has.
 */
export function jobsNeeding({ folder }: Request, jobs: FlinkJob[]): FlinkJob[] {
  const name = folder.slice(folder.lastIndexOf('/'));
  return jobs.filter((job) => {
    const ledger = readableLedgerOf(job);
    // Of a ledger that cannot be read, any part may be a path that matters.
    const recorded = ledger ? [pathOf(ledger.run?.from), pathOf(ledger.resume)] : [JSON.stringify(job.status?.ledger)];
    return [job.spec.job.initialSavepointPath, ...recorded].some((path) => path?.includes(name));
  });
}
