import type { FlinkJob } from '../../api/flink-job.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { type Ledger, pathOf, stateLeft } from '../../ledger/job/model.ts';
import type { Request } from '../../ledger/savepoint.ts';

const pathsIn = (ledger: Ledger): (string | undefined)[] => [
  pathOf(ledger.run?.from),
  pathOf(stateLeft(ledger)),
  ledger.plan && ledger.revisions[ledger.plan.revision]?.policy?.initialSavepointPath,
];

/**
 * The jobs that could still start from a savepoint: by their spec, or when they are healed, rolled back or resumed.
 * People spell a path in many ways, so this goes by the name of its folder, which no other has.
 */
export function jobsNeeding({ folder }: Request, jobs: FlinkJob[]): FlinkJob[] {
  const name = folder.slice(folder.lastIndexOf('/'));
  return jobs.filter((job) => {
    const ledger = readableLedgerOf(job);
    // Of a ledger that cannot be read, any part may be a path that matters.
    const recorded = ledger ? pathsIn(ledger) : [JSON.stringify(job.status?.ledger)];
    return [job.spec.job.initialSavepointPath, ...recorded].some((path) => path?.includes(name));
  });
}
