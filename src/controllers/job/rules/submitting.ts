import { millisOf } from '../../../api/fields.ts';
import { revisionOf, withFacts } from '../../../ledger/job/model.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { isLaunchable, launchKey } from '../../hosts/actions.ts';
import { bringUp } from '../../hosts/rules.ts';
import { answeringAt, isUp } from '../../hosts/world.ts';
import { deadline, pollDelay, progress, refusalOf, retry, RETRY, wait, type Wait } from '../../loop/step.ts';
import { submit } from '../actions/commands.ts';
import { open } from '../actions/gate.ts';
import { launchHost } from '../actions/program.ts';
import { blockSession } from '../blocked-session.ts';
import { isServing, wantedRevision } from '../goal.ts';
import { stableTimeoutOf } from '../policy.ts';
import { isOnTrial } from '../standing.ts';
import type { In } from '../state.ts';
import { hostOfRun, type Step, type World } from '../world.ts';

/** From then on, the status says that main() may hang. */
const SLOW_MAIN = 2 * MINUTE;

/** A main() that never returns may yet start its job, so a run that is on trial or no longer wanted ends with its session's cluster. */
function unlessMainHangs(world: World, { run, goal }: In<'Submitting'>, waiting: Wait): Step {
  const stableTimeout = stableTimeoutOf(world, run.revision);
  const isInMain = waiting.report.reason === 'Submitting' || waiting.report.reason === 'JobManagerUnreachable';
  const trouble = `main() has not started job ${run.id}, although the JobManager of ${run.app} answers.`;
  const isLate = isInMain && world.now >= deadline(world, run.since, Math.max(millisOf(stableTimeout), MINUTE));
  const isWanted = !isOnTrial(world, run) && (!goal || isServing(world, wantedRevision(goal)));
  if (run.blocksSession || (isLate && !isWanted && !hostOfRun(world, run).owned))
    return blockSession(world, run, trouble, { outcome: 'refused', cause: { reason: 'NotStable', message: trouble } });
  const isSlow = isInMain && world.now >= deadline(world, run.since, SLOW_MAIN);
  return isSlow ? { ...waiting, report: progress('NotProgressing', trouble) } : waiting;
}

/** Submits a noted run until Flink has reported it. */
export function submitRun(world: World, state: In<'Submitting'>): Step {
  const { run } = state;
  const { ledger } = world;
  const host = hostOfRun(world, run);
  const cause = isOnTrial(world, run) ? refusalOf(world, { key: launchKey(host.app) }) : undefined;
  if (cause) return { ledger: withFacts(ledger, run, { verdict: { outcome: 'refused', cause } }) };
  const address = answeringAt(world, host.app);
  if (address === undefined || !isUp(world, host)) return bringUp(world, host, launchHost(world, host));
  const doing = progress('Submitting', `Running main() on ${host.app}.`);
  const soon = pollDelay(world, run.since);
  if (host.gate && isLaunchable(host)) return unlessMainHangs(world, state, retry(world, open(host, run), doing, soon));
  if (host.applicationMode) return unlessMainHangs(world, state, wait(doing, soon));
  const action = submit({ ...host, address }, revisionOf(ledger, run.revision), run);
  return unlessMainHangs(world, state, retry(world, action, doing, Math.min(10 * soon, 2 * RETRY)));
}
