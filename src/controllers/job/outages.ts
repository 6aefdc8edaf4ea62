/** A revision is not judged while HDFS takes no files: it could not checkpoint, and nor could its successor start. */
import { liveRun, revisionOf, withFacts } from '../../ledger/job/model.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { progress, valueOf } from '../loop/step.ts';
import { probeStorage } from './actions/probe-storage.ts';
import { isOnTrial } from './standing.ts';
import { causeToGiveUp } from './trial.ts';
import type { Step, World } from './world.ts';

/** This runs beside every rule. */
export function watchStorage(world: World): Step | undefined {
  const { ledger, now, details } = world;
  const run = liveRun(ledger);
  if (!run || run.verdict) return undefined;
  const hasDeadline = !run.stable && isOnTrial(world, run);
  if (!causeToGiveUp(world, run) && !(hasDeadline && details.checkpoints?.failing)) return undefined;
  const probe = probeStorage(run, revisionOf(ledger, run.revision));
  if (hasDeadline && valueOf(world, probe) === false && now >= (run.outageAt ?? 0) + MINUTE)
    return { ledger: withFacts(ledger, run, { outageAt: now }), used: probe.key };
  return { report: progress('Running', 'Finding out whether HDFS takes files.'), wants: [probe] };
}
