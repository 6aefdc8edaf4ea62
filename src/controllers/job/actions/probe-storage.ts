import type { Run } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { SECOND } from '../../../runtime/clock.ts';
import { Refused, Unreachable } from '../../../runtime/problem.ts';
import type { Action } from '../../loop/step.ts';

/** A start and its first checkpoint take about so many names of a quota. */
const NAMES = 8;

/** False during safe mode, an outage of HDFS or a full quota. */
export const probeStorage = ({ id }: Run, { spec, folder }: Revision): Action<boolean> => ({
  key: `probe-storage:${id}`,
  changes: 'unrecorded',
  every: 10 * SECOND,
  isBookkeeping: () => true,
  async run(ctx) {
    const { hdfs } = await ctx.clients(spec.cluster);
    try {
      await hdfs.create(`${folder}${'/probe'.repeat(NAMES)}`, id).finally(() => hdfs.remove(`${folder}/probe`));
      return true;
    } catch (error) {
      if (error instanceof Refused) return error.reason !== 'HdfsQuotaExceeded';
      if (error instanceof Unreachable) return false;
      throw error;
    }
  },
});
