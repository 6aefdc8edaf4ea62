import { millisOf } from '../../../api/fields.ts';
import { PATTERN } from '../../../ledger/incident.ts';
import { type Run, withFacts } from '../../../ledger/job/model.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { isLaunchable, launchKey } from '../../hosts/actions.ts';
import { bringUp } from '../../hosts/rules.ts';
import { answeringAt, isUp } from '../../hosts/world.ts';
import { deadline, pollDelay, progress, refusalOf, retry, RETRY, wait, type Wait } from '../../loop/step.ts';
import { submit, submitKey } from '../actions/commands.ts';
import { open } from '../actions/gate.ts';
import { launchHost } from '../actions/launch.ts';
import { blockSession } from '../blocked-session.ts';
import { isServing, wantedRevision } from '../goal.ts';
import { stableTimeoutOf } from '../policy.ts';
import { isOnTrial } from '../standing.ts';
import type { In } from '../state.ts';
import { hostOfRun, type Step, type World } from '../world.ts';

/** From then on, the status says that main() may hang. */
const SLOW_MAIN = 2 * MINUTE;

/**
 * A run that is wanted gets several requests, since a main() may go on after one has timed out. In application mode there
 * is no request, so it gets the time of that many.
 */
function isGivenUp(world: World, { run, goal }: In<'Submitting'>): boolean {
  const allowed = Math.max(millisOf(stableTimeoutOf(world, run.revision)), MINUTE);
  const isWanted = !isOnTrial(world, run) && (!goal || isServing(world, wantedRevision(goal)));
  const hasHad = (time: number): boolean => world.now >= deadline(world, run.since, time);
  const hasHadItsTries = hostOfRun(world, run).applicationMode
    ? hasHad(PATTERN * allowed)
    : (world.attempts.get(submitKey(run))?.tries ?? 0) >= PATTERN;
  return hasHad(allowed) && (!isWanted || hasHadItsTries);
}

/** A main() that has not returned may yet start its job, so such a run ends only with its host. */
function unlessMainHangs(world: World, state: In<'Submitting'>, waiting: Wait): Step {
  const { run } = state;
  const isInMain = waiting.report.reason === 'Submitting' || waiting.report.reason === 'JobManagerUnreachable';
  const message = `main() has not started job ${run.id}, although the JobManager of ${run.app} answers.`;
  if (run.blocksSession || (isInMain && isGivenUp(world, state))) {
    const verdict: Run['verdict'] = { outcome: 'refused', cause: { reason: 'NotStable', message } };
    return hostOfRun(world, run).owned
      ? { ledger: withFacts(world.ledger, run, { verdict }) }
      : blockSession(world, run, message, verdict);
  }
  const isSlow = isInMain && world.now >= deadline(world, run.since, SLOW_MAIN);
  return isSlow ? { ...waiting, report: progress('NotProgressing', message) } : waiting;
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
  if (host.gate && isLaunchable(host))
    return unlessMainHangs(world, state, retry(world, open(world, host, run), doing, soon));
  if (host.applicationMode) return unlessMainHangs(world, state, wait(doing, soon));
  const action = submit(world, { ...host, address }, run);
  return unlessMainHangs(world, state, retry(world, action, doing, Math.min(10 * soon, 2 * RETRY)));
}
