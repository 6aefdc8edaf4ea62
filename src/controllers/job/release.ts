/** Lets go of the hosts that the goal has no use for. This runs beside the rule of every state, and holds none up. */
import { isEnded } from '../../launch/observe.ts';
import type { Host } from '../../ledger/host.ts';
import { isReleased, openRollout, withoutHost } from '../../ledger/hosting.ts';
import { type Ledger, liveRun, type Plan, type Run, stepOf } from '../../ledger/job/model.ts';
import { MINUTE, SECOND } from '../../runtime/clock.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { dismantle, released } from '../hosts/rules.ts';
import { viewOf } from '../hosts/world.ts';
import { alongside, ask, deadline, progress, RETRY, wait } from '../loop/step.ts';
import { unload, unloadKey } from './actions/commands.ts';
import { needsPlan } from './check-spec.ts';
import { type Goal, isServing, wantedRevision } from './goal.ts';
import { withoutPlan } from './plan/steps.ts';
import { isForStandby, isStale, mayStandBy, wantsStandby } from './standby.ts';
import type { Step, World } from './world.ts';

/** The run is live there, or what it left has yet to be looked for. */
const isOccupied = ({ run }: Ledger, { app }: Host): boolean => run?.app === app && run.stage !== 'concluded';

/** A planned host that has died stays until the plan is dropped: the cause is read from it, and a plan would add it again. */
const isInUse = (ledger: Ledger, host: Host): boolean =>
  isOccupied(ledger, host) || [ledger.plan?.host.app, stepOf(ledger.plan, 'preflight')?.host.app].includes(host.app);

/** The old host stays for so long after a handover, so that a quick failure gets a quick rollback. In a rollout, it stays for the whole trial. */
const AFTER_HANDOVER = 30 * SECOND;

/** A handover has stopped the run on this host, and is about to note the next. */
const isHandingOver = ({ run, plan }: Ledger, { app }: Host): boolean =>
  plan?.path === 'handover' && run?.app === app && run.ending?.outcome === 'stopped' && run.resume !== 'missing';

function isWanted(world: World, goal: Goal | undefined, host: Host): boolean {
  const { ledger } = world;
  const run = liveRun(ledger);
  if (isInUse(ledger, host)) return true;
  if (host.preflight) return false;
  const isReusable = !host.applicationMode || host.standby !== undefined;
  if (!goal?.run) return !goal && isReusable;
  if (!run || !isServing(world, goal.revision)) return (!ledger.plan && isReusable) || isHandingOver(ledger, host);
  return mayStandBy(world, host) || isKeptForRollback(world, run, host);
}

function isKeptForRollback({ ledger, now }: World, run: Run, host: Host): boolean {
  // An application-mode host cannot be reused. It is kept until the new run works, because stopping its JVMs would slow that start.
  const isOfUse = host.applicationMode ? run.processingSince === undefined : !run.stable;
  const isLeft =
    host.app === openRollout(ledger)?.from || (host.app === ledger.past[0]?.app && now < run.since + AFTER_HANDOVER);
  return host.owned && isOfUse && isLeft;
}

/** A borrowed session only has our jar to be rid of, which is not worth a long wait. */
function leave(world: World, host: Host): Step {
  const view = viewOf(world, host.app);
  const doing = progress('Stopping', `Removing the job's jar from ${host.app}.`);
  const gone = withoutHost(world.ledger, host);
  if (isInUse(world.ledger, host)) return wait(doing);
  const hasWaited = (time: number): boolean => world.now > deadline(world, host.releasedAt ?? 0, time);
  if (isEnded(host, view) || hasWaited(MINUTE)) return { ledger: gone };
  const address = ifPresent(view.jobManager)?.address;
  // An action that is still under way may be about to upload the jar.
  const isBusy = [...world.attempts].some(([key, { running }]) => running && key !== unloadKey(host));
  if (isBusy && !hasWaited(MINUTE - 3 * RETRY)) return wait(doing, RETRY);
  return alongside(
    wait(doing, RETRY),
    address === undefined ? undefined : ask(world, unload({ ...host, address }), doing, () => gone),
  );
}

function part(world: World, host: Host): Step {
  if (!host.owned) return leave(world, host);
  const { run } = world.ledger;
  const ours = run?.app === host.app ? run : undefined;
  const failure = ours && (ours.ending ? ours.ending.cause?.message : 'Stopped by flink-yarn-operator.');
  return dismantle(world, host, { inUse: isInUse(world.ledger, host), failure });
}

/** A session that is being deleted waits for a job that has a plan for it, and refuses the plan that would replace that one. */
const isOutdatedSessionPlan = (world: World, goal: Goal, { host }: Plan): boolean =>
  !host.owned && !liveRun(world.ledger) && goal.run && needsPlan(world, goal);

function isStandbyWanted(world: World, plan: Plan): boolean {
  const run = liveRun(world.ledger);
  return run !== undefined && isForStandby(plan) && wantsStandby(world, run) && !isStale(world, run, plan.host);
}

/** The plan is for a revision that is not the goal, or that needs none, or it is out of date and in the way. */
const isPlanMoot = (world: World, goal: Goal | undefined): boolean => {
  const { plan } = world.ledger;
  return (
    plan !== undefined &&
    goal !== undefined &&
    (plan.revision !== wantedRevision(goal) ||
      (isServing(world, plan.revision) && !isStandbyWanted(world, plan)) ||
      isOutdatedSessionPlan(world, goal, plan))
  );
};

export const hasHostsToRelease = (world: World, goal: Goal): boolean =>
  isPlanMoot(world, goal) || world.ledger.hosts.some((host) => isReleased(host) || !isWanted(world, goal, host));

export function releaseHosts(world: World, goal: Goal | undefined): Step | undefined {
  const { ledger } = world;
  if (isPlanMoot(world, goal)) return { ledger: withoutPlan(ledger) };
  const unwanted = ledger.hosts.find((host) => !isReleased(host) && !isWanted(world, goal, host));
  if (unwanted) return { ledger: released(world, unwanted) };
  const [first, ...others] = ledger.hosts.filter(isReleased).map((host) => part(world, host));
  return first && alongside(first, ...others);
}
