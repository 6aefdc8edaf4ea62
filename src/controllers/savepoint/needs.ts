import type { FlinkJob } from '../../api/flink-job.ts';
import { ledgerOf, pathOf } from '../../ledger/job.ts';
import type { Request } from '../../ledger/savepoint.ts';

/**
 * The jobs that could still start from a savepoint: by their spec, or when they are healed, rolled back or resumed.
 * People spell a path in many ways, so this goes by the name of its folder, which no other has.
 */
export function jobsNeeding({ folder }: Request, jobs: FlinkJob[]): FlinkJob[] {
  const name = folder.slice(folder.lastIndexOf('/'));
  return jobs.filter((job) => {
    const { run, resume } = ledgerOf(job);
    return [job.spec.job.initialSavepointPath, pathOf(run?.from), pathOf(resume)].some((path) => path?.includes(name));
  });
}
