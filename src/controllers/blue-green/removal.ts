/** Takes a side away: the old one after a cutover, a new one that is given up, or both in a deletion. */
import type { FlinkJob } from '../../api/flink-job.ts';
import { type Assignment, journalFormat, type Leaving } from '../../ledger/blue-green.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { liveRun } from '../../ledger/job/model.ts';
import { finalize } from '../hosts/finalize.ts';
import { isDeleting } from '../hosts/world.ts';
import { progress, retry, type Wait, wait } from '../loop/step.ts';
import { specForLeaving } from './edits.ts';
import { knowsItsPast, remove, reportOn, writeSide } from './sides.ts';
import { activeJob, isOwnedBy, jobOn, otherSide, savepointNamed, type Step, titleOf, type World } from './world.ts';

/** Its FlinkJob, and then the savepoint that this started from. Nothing once they are gone. */
function deleteSide(
  world: World,
  job: FlinkJob | undefined,
  side: Assignment,
  doing: Wait['report'],
): Wait | undefined {
  if (job?.metadata.deletionTimestamp) return wait(troubleOr(job, doing));
  if (job)
    return retry(
      world,
      remove(job, ({ jobs }) => jobs),
      doing,
    );
  const savepoint = savepointNamed(world, side.savepoint);
  const isKept = savepoint && isDeleting(world) && !isOwnedBy(savepoint, world.resource);
  if (!savepoint || isKept) return undefined;
  // Its files can go only while this resource holds the YarnCluster. But another job may want them for long.
  if (savepoint.metadata.deletionTimestamp)
    return isDeleting(world) && reportOn(savepoint).state === 'progressing' ? wait(doing) : undefined;
  return retry(
    world,
    remove(savepoint, ({ savepoints }) => savepoints),
    doing,
  );
}

function troubleOr(job: FlinkJob, doing: Wait['report']): Wait['report'] {
  const report = reportOn(job);
  return report.state === 'stalled' || report.state === 'unknown' || report.reason === 'Paused' ? report : doing;
}

function hasStopped(job: FlinkJob): boolean {
  const ledger = readableLedgerOf(job);
  const isCurrent = job.status?.observedGeneration === job.metadata.generation;
  return isCurrent && knowsItsPast(job) && ledger?.hosts.length === 0 && !liveRun(ledger);
}

/** A FlinkJob that is missing may have been lost with etcd, and run on. So it is first seen stopped, and only then deleted. */
export function leave(world: World, leaving: Leaving): Step {
  const { ledger } = world;
  const side = otherSide(world);
  const job = jobOn(world, side);
  const doing = progress(isDeleting(world) ? 'Deleting' : 'RemovingSide', `Removing ${titleOf(world, side)}.`);
  if (leaving.spec && !leaving.isStopped) {
    const writing = writeSide(world, side, specForLeaving(leaving.spec));
    // What cannot be created has never been.
    if (writing && (job || writing.report.state !== 'stalled')) return writing;
    if (job && !hasStopped(job)) return wait(troubleOr(job, doing));
    return { ledger: { ...ledger, leaving: { ...leaving, isStopped: true } } };
  }
  // One that has been made since is unwanted, and gets a turn of its own.
  const stopped = job?.spec.job.state === 'suspended' ? job : undefined;
  return deleteSide(world, stopped, leaving, doing) ?? { ledger: { ...ledger, leaving: undefined } };
}

/** The active side goes by the template's `deletionPolicy`. The journal stays if a namesake needs it to find the state or the job. */
export function finishDeletion(world: World): Step {
  const { ledger, resource } = world;
  const { active, usedStart } = ledger;
  const { deletionPolicy } = resource.spec;
  const job = activeJob(world);
  // The template may be that of an edit which the side has refused, so the side is asked.
  if (!active.stateful && readableLedgerOf(job)?.run?.stateful)
    return { ledger: { ...ledger, active: { ...active, stateful: true } } };
  const isStateful = active.stateful === true || resource.spec.job.upgradeMode !== 'stateless';
  return (
    (job && writeSide(world, active.side, { ...job.spec, deletionPolicy })) ??
    deleteSide(world, job, active, progress('Deleting', `Removing ${titleOf(world, active.side)}.`)) ??
    finalize(world, journalFormat, {
      keepsState: usedStart !== undefined && (isStateful || deletionPolicy === 'orphan'),
    })
  );
}
