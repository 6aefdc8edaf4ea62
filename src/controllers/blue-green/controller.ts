import {
  type FlinkBlueGreenJob,
  type FlinkBlueGreenJobStatus,
  flinkBlueGreenJobKind,
} from '../../api/flink-blue-green-job.ts';
import type { Namespaced } from '../../api/resource.ts';
import { journalFormat } from '../../ledger/blue-green.ts';
import { conditionOf, conditionsOf, type Report } from '../../kube/conditions.ts';
import { keyOf } from '../../kube/store.ts';
import { type Ledger, readableLedgerOf } from '../../ledger/blue-green.ts';
import type { Problem } from '../../runtime/problem.ts';
import type { Reason } from '../../runtime/reason.ts';
import type { Context, Controller } from '../context.ts';
import { concernsHosts } from '../hosts/outdated.ts';
import { isDeleting, isHeldUp } from '../hosts/world.ts';
import { Loop } from '../loop/loop.ts';
import { decide } from './decide.ts';
import { dangerOfOverlap, whyNoOverlap } from './overlap.ts';
import { reportOn } from './sides.ts';
import { activeJob, observeBlueGreen, type World } from './world.ts';

function present(world: World, report: Report): FlinkBlueGreenJobStatus {
  const { resource, ledger, now } = world;
  const job = activeJob(world);
  const { generation } = resource.metadata;
  const ofActive = (type: string): Problem | undefined => {
    const condition = job && conditionOf(job, type);
    return condition && { reason: condition.reason as Reason, message: condition.message };
  };
  // An outage shows even while Ready is about a switch.
  const own = reportOn(job);
  const isHidden = own.message !== report.message && own.state !== 'ready' && own.reason !== 'Preparing';
  const extra = {
    Complete: report.reason === 'Succeeded' ? report : undefined,
    Degraded: (isHidden && !isDeleting(world) ? own : ofActive('Degraded')) ?? dangerOfOverlap(world.declared, job),
    RolledBack: ofActive('RolledBack'),
  };
  return {
    observedGeneration: generation,
    phase: isDeleting(world) ? 'Deleting' : ledger.next ? 'Upgrading' : (job?.status?.phase ?? 'Pending'),
    active: ledger.stateFolders.length > 0 ? ledger.active.side : undefined,
    noOverlap: whyNoOverlap(world.declared, job),
    conditions: conditionsOf(report, { before: resource.status?.conditions, generation, now, extra }),
    ledger: journalFormat.encode(ledger),
  };
}

export function blueGreenController(context: Context): Controller {
  const { core, blueGreenJobs, jobs, savepoints, clusters } = context;
  const loop = new Loop<FlinkBlueGreenJob, Ledger, World>(context, {
    name: flinkBlueGreenJobKind.kind,
    store: blueGreenJobs,
    ledgerOf: readableLedgerOf,
    whileUnreadable: { phase: 'Unknown' },
    observe: (resource, attempts) => observeBlueGreen(context, resource, attempts),
    reconcile: decide,
    isHeldUp: (world) =>
      isHeldUp(world) || world.maintenance !== undefined || reportOn(activeJob(world)).reason === 'YarnUnreachable',
    present,
    polls: () => [],
  });

  /** The names of its FlinkJobs and FlinkSavepoints are its own, a hyphen, and one word. */
  function wakeOwner(now: Namespaced | undefined, before: Namespaced | undefined): void {
    const changed = now ?? before;
    const owner = changed && blueGreenJobs.get(keyOf(changed).replace(/-\w+$/, ''));
    if (owner) loop.wake(owner);
  }

  jobs.onChange(wakeOwner);
  savepoints.onChange(wakeOwner);
  clusters.onChange((now, before) => {
    if (concernsHosts(now, before)) loop.wakeAll(() => true);
  });
  blueGreenJobs.onChange((now, before) => {
    const [is, was] = [now, before].map((each) => each && conditionOf(each, 'Degraded'));
    if (now && before && is?.reason === 'TransactionalSink' && is.reason !== was?.reason)
      core.emit(now, { type: 'Warning', reason: is.reason, message: is.message });
  });
  return loop;
}
