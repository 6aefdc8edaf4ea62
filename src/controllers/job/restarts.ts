/** Notes the failures that Flink restarts the live run from, each with its real cause. This runs beside every rule. */
import { rootCause } from '../../flink/errors.ts';
import { isTerminal, type JobFailure } from '../../flink/flink.ts';
import { isBlameless, isClustersFault } from '../../launch/causes.ts';
import { diagnoseFailure } from '../../launch/task-managers.ts';
import { PATTERN } from '../../ledger/incident.ts';
import { type Ledger, liveRun, type Run, withFacts } from '../../ledger/job/model.ts';
import { MINUTE } from '../../runtime/clock.ts';
import type { Problem } from '../../runtime/problem.ts';
import { type Action, ask, progress, wait } from '../loop/step.ts';
import { blame } from './failure.ts';
import { isAftermath } from './health.ts';
import { countOf, recentFailures, withIncident } from './incidents.ts';
import { startFailureOf } from './task-managers.ts';
import { hostOfRun, onOurClock, type Step, summaryOf, type World } from './world.ts';

export interface Diagnosed {
  at: number;
  /** Absent if no more is known than the trace says. */
  known?: Problem;
  message: string;
}

/** Oldest first. */
export const unnotedFailures = ({ details }: World, run: Run): JobFailure[] =>
  (details.failures ?? []).filter(({ at }) => at > (run.failures?.lastAt ?? 0)).reverse();

/** `which` tells the search after a run's end from one that began while it was live. */
export const diagnose = (
  world: World,
  run: Run,
  failures: JobFailure[],
  which: 'restarts' | 'end',
): Action<Diagnosed[]> => ({
  key: `diagnose-${which}:${run.id}:${run.failures?.lastAt}`,
  changes: 'nothing',
  isBookkeeping: () => true,
  async run(ctx) {
    const host = hostOfRun(world, run);
    const clients = await ctx.clients(host.cluster);
    const found: Diagnosed[] = [];
    for (const failure of failures) {
      const known = await diagnoseFailure(ctx.context.clock, clients, host, failure);
      found.push({ at: failure.at, known, message: known?.message ?? rootCause(failure.trace) });
    }
    return found;
  },
});

function withRestart(world: World, ledger: Ledger, { at: lastAt, known, message }: Diagnosed): Ledger {
  const { run } = ledger;
  if (!run) return ledger;
  const at = onOurClock(world, lastAt);
  const isOwn = !isClustersFault(known) && !isBlameless(known?.reason) && !isAftermath(run, at);
  const { count = 0, own = 0 } = run.failures ?? {};
  const failures = { lastAt, notedAt: world.now, count: count + 1, own: own + Number(isOwn) };
  const outageAt = known?.reason === 'StorageOutage' ? at : run.outageAt;
  const cause: Problem = known ?? { reason: 'JobRestarted', message };
  const noted = withIncident(withFacts(ledger, run, { failures, outageAt }), run, at, cause);
  return isOwn ? blame({ ...world, ledger: noted }, { ...run, at }, 'restarted', cause) : noted;
}

export const withRestarts = (world: World, restarts: Diagnosed[]): Ledger =>
  restarts.reduce((ledger, restart) => withRestart(world, ledger, restart), world.ledger);

/** Once it is a pattern, failures are noted together. That bounds the writes of a crash loop. */
const BETWEEN_NOTES = MINUTE;

function noteStartFailure(world: World, run: Run): Step | undefined {
  const { ledger, now } = world;
  const failure = startFailureOf(world, hostOfRun(world, run));
  const isNoted = ledger.incidents?.some(({ job, reason }) => job === run.id && reason === failure?.reason);
  return failure && !isNoted ? { ledger: withIncident(ledger, run, now, failure) } : undefined;
}

/** With high availability, YARN replaces a JobManager, and Flink's list of failures begins anew. */
function noteAttempt(world: World, run: Run): Step | undefined {
  const { attemptAt = 0, formerMaster } = hostOfRun(world, run);
  if (!formerMaster || attemptAt <= (run.attemptAt ?? run.since)) return undefined;
  const message = `The JobManager in ${formerMaster.id} has ended, and YARN has started another. The previous log may say why.`;
  const noted = withFacts(world.ledger, run, { attemptAt });
  return { ledger: withIncident(noted, run, attemptAt, { reason: 'JobManagerRestarted', message }) };
}

export function noteRestarts(world: World): Step | undefined {
  const { ledger, now } = world;
  const run = liveRun(ledger);
  const job = run && summaryOf(world, run);
  const failures = job && !isTerminal(job) ? unnotedFailures(world, run) : [];
  if (!run || failures.length === 0) return run && (noteAttempt(world, run) ?? noteStartFailure(world, run));
  const doing = progress('JobRestarting', 'Finding out why the job has restarted.');
  const left = (run.failures?.notedAt ?? 0) + BETWEEN_NOTES - now;
  if (left > 0 && countOf(recentFailures(ledger, now)) > PATTERN) return wait(doing, left);
  return ask(world, diagnose(world, run, failures, 'restarts'), doing, (found) => withRestarts(world, found));
}
