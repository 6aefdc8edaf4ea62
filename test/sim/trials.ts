/** When a revision has proved itself: the trial and the probation of docs/upgrades.md. */
import { millisOf } from '../../src/api/fields.ts';
import { STALE } from './hindrances.ts';
import { hasFailed } from './line.ts';
import { TIMEOUT } from './models/network.ts';

/** How often Flink has restarted these runs, or their JobManager has crashed. */
export const strikesOf = (runs) => runs.reduce((sum, { restarts, crashes }) => sum + restarts + crashes, 0);

/** A probation begins no later than when the run is called Ready. */
export function endOfProbation({ promises }, run) {
  const versions = [
    ...promises.line(run.program.name).manifestsOf(run),
    ...promises.specs.since(run.since - STALE, run.program.name),
  ];
  return run.ready?.since + Math.max(...versions.map(({ spec }) => millisOf(spec.upgrade.probation)));
}

/** The run follows one that read its records until an edit stopped it, and nothing kept the operator from seeing that. */
function mustRead({ promises }, run) {
  const { runs } = promises.line(run.program.name);
  const old = runs[runs.indexOf(run) - 1];
  if (!old?.ready || old.isBatch || old.isAdopted || old.program.label === run.program.label) return false;
  const wasReading = old.hasRead && !old.idleAt && !old.manager.hasLostMetrics && !hasFailed(old) && !old.restarts;
  const edits = promises.specs.of(run.program.name).slice(old.ready.last.index + 1);
  const clusters = promises.specs.since(old.since, edits[0]?.spec.cluster, 'YarnCluster');
  const hadOtherCause =
    old.ready.last.spec.activeDeadlineSeconds ||
    edits.some(({ isSuspended, isDeleted, spec }) => isSuspended || isDeleted || spec.activeDeadlineSeconds) ||
    clusters.some(({ spec }) => spec.maintenance) ||
    promises.harm.isDueToMove(old);
  // A call that is lost just before the edit times out after it, and its JobManager then counts as silent for a moment.
  const wasSeen = promises.hindrances.isClearSince(edits[0]?.from - 2 * TIMEOUT);
  return wasReading && old.isEndedByOperator && !hadOtherCause && wasSeen;
}

function isReadyTooSoon(world, run) {
  if (!run.ready || run.ready.until || run.hasRead || run.isBatch || run.manager.hasLostMetrics) return false;
  const versions = world.promises.specs.since(run.since - STALE, run.program.name);
  const wait = Math.min(...versions.map(({ spec }) => millisOf(spec.upgrade.stableTimeout)));
  return world.clock.now() < run.since + wait && mustRead(world, run);
}

/** Says if a FlinkJob is called Ready while its new run still has to read a record. */
export function complaintAboutReadiness(world, name) {
  const run = world.promises.line(name).runs.at(-1);
  return run && isReadyTooSoon(world, run) ? `${name} is Ready, although ${run.id} has read no record` : undefined;
}
