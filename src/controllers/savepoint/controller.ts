import type { FlinkSavepoint, FlinkSavepointStatus } from '../../api/flink-savepoint.ts';
import { conditionsOf, type Report } from '../../kube/conditions.ts';
import type { Context, Controller } from '../context.ts';
import { Loop } from '../loop/loop.ts';
import { jobKeyOf, savepointsOf } from '../../snapshots/catalogue.ts';
import { decide } from './decide.ts';
import { isFinal, type Ledger, ledgerOf, readableLedgerOf } from '../../ledger/savepoint.ts';
import { observeSavepoint, type World } from './observe.ts';

function phaseOf({ request, path, failure }: Ledger, { reason }: Report): FlinkSavepointStatus['phase'] {
  if (path !== undefined) return 'Completed';
  if (failure) return 'Failed';
  return request?.stage === 'seen' || reason === 'Savepointing' ? 'InProgress' : 'Pending';
}

function present({ resource, ledger, now }: World, report: Report): FlinkSavepointStatus {
  const { generation } = resource.metadata;
  const extra = { Complete: report.state === 'ready' ? report : undefined };
  return {
    observedGeneration: generation,
    phase: phaseOf(ledger, report),
    path: ledger.path,
    conditions: conditionsOf(report, { before: resource.status?.conditions, generation, now, extra }),
    ledger,
  };
}

export function savepointController(context: Context): Controller {
  const { savepoints, jobs } = context;
  const loop = new Loop<FlinkSavepoint, Ledger, World>(context, {
    name: 'FlinkSavepoint',
    store: savepoints,
    ledgerOf: readableLedgerOf,
    needsNoCleanup: ({ spec }) => !spec.disposeOnDelete,
    quotes: (savepoint) => (isFinal(ledgerOf(savepoint)) ? undefined : jobs.get(jobKeyOf(savepoint))),
    observe: (savepoint, attempts) => observeSavepoint(context, savepoint, attempts),
    reconcile: decide,
    present,
    polls: () => [],
  });
  jobs.onChange((now, before) => {
    const job = now ?? before;
    for (const each of job ? savepointsOf(savepoints, job) : []) {
      if (each.status?.path === undefined || each.metadata.deletionTimestamp) loop.wake(each);
    }
  });
  return loop;
}
