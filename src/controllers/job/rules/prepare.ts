/** Gets the next run's host ready, as far as that can be done while the old run still works. */
import { millisOf } from '../../../api/fields.ts';
import { isEnded } from '../../../launch/observe.ts';
import type { Host } from '../../../ledger/host.ts';
import { hostOf, isReleased, withHost } from '../../../ledger/hosting.ts';
import { type Ledger, liveRun, type Plan, revisionOf } from '../../../ledger/job.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import type { Problem } from '../../../runtime/problem.ts';
import { isLaunchable, launch, launchKey } from '../../hosts/actions.ts';
import { awaitJobManager, bringUp, released } from '../../hosts/rules.ts';
import { viewOf } from '../../hosts/world.ts';
import { type Action, ask, isNote, pollDelay, progress, refusalOf, wait } from '../../loop/step.ts';
import { load } from '../actions/commands.ts';
import { diagnoseHostExit } from '../actions/diagnose-exit.ts';
import { designOf } from '../actions/program.ts';
import { applyFailure, rejecting } from '../failure.ts';
import { type Goal, isServing, planning } from '../goal.ts';
import { startingPoint } from '../restore-point.ts';
import { isOnTrial, type Step, type World } from '../world.ts';

export function launchOf({ ledger }: World, host: Host): Action<'sent' | 'expired'> | undefined {
  if (!isLaunchable(host)) return undefined;
  const run = ledger.run?.app === host.app ? ledger.run : undefined;
  return launch(host, (ctx, clients) => designOf(ctx, clients, revisionOf(ledger, host.origin.revision), run));
}

export function backOff({ ledger: { retry }, now }: World): Step | undefined {
  if (!retry || now >= retry.at) return undefined;
  return wait(progress('BackingOff', `About to start again. ${retry.cause.message}`), retry.at - now);
}

/** The planned host has ended, or was given up, before it got its run. */
function handleHostExit(world: World, plan: Plan, host: Host): Step {
  const view = viewOf(world, host.app);
  const ledger: Ledger = { ...world.ledger, plan: undefined };
  // The end of a host that had a run is that run's setback.
  if (!host.owned || !isEnded(host, view) || ledger.run?.app === host.app) return { ledger };
  const doing = progress('Launching', `Finding out why ${host.app} ended.`);
  return ask(world, diagnoseHostExit(host, ifPresent(view.report)), doing, (finding) =>
    applyFailure(world, ledger, plan.revision, finding),
  );
}

/** A new host has `stableTimeout` to be ready, if there is something to fall back on. */
function giveUp(world: World, plan: Plan, host: Host, cause: Problem): Step | undefined {
  const { ledger, now, resource } = world;
  const refusal = refusalOf(world, { key: launchKey(host.app) });
  const isLate = now >= host.since + millisOf(resource.spec.upgrade.stableTimeout);
  const isWarming = plan.path === 'handover' && liveRun(ledger) !== undefined;
  if (plan.path === 'in-place' || !(refusal || isLate) || !(isWarming || isOnTrial(ledger, plan.revision)))
    return undefined;
  const lacksRoom = cause.reason === 'WaitingForQueue' || world.crowded.includes(host.app);
  // The host stays in YARN's queue, and gets the room that the old run frees.
  if (isWarming && lacksRoom && plan.fitsInstead) {
    const loadOn = viewOf(world, host.app).jobManager.is === 'present' ? plan.loadOn : undefined;
    return { ledger: { ...withHost(ledger, { ...host, since: now }), plan: { ...plan, path: 'stop-first', loadOn } } };
  }
  const late: Problem = {
    reason: 'HostNotReady',
    message: `The new cluster was not ready within ${resource.spec.upgrade.stableTimeout}. ${cause.message}`,
  };
  return { ledger: rejecting(released(world, host), plan.revision, refusal ?? late) };
}

function preflight(world: World, plan: Plan): Step | undefined {
  const { ledger, resource } = world;
  const host = liveRun(ledger) && hostOf(ledger, plan.loadOn);
  if (!host) return undefined;
  const address = ifPresent(viewOf(world, host.app).jobManager)?.address;
  // A stand-in that does not answer must not keep a new host from replacing it.
  if (address === undefined) return host.app === plan.host.app ? awaitJobManager(world, host) : undefined;
  const action = load({ ...host, address }, revisionOf(ledger, plan.revision), resource.spec.upgrade.preflight);
  const loaded = withHost(ledger, { ...host, loads: host.loads + 1 });
  const refusal = refusalOf(world, action);
  if (refusal) return { ledger: rejecting(loaded, plan.revision, refusal), used: action.key };
  const doing = progress('Preflight', 'Trying the new program while the old run goes on.');
  return ask(world, action, doing, () => ({ ...loaded, plan: { ...plan, loadOn: undefined } }));
}

function awaitSlots(world: World, plan: Plan, host: Host): Step | undefined {
  const slots = host.origin?.slots ?? 0;
  const free = ifPresent(viewOf(world, host.app).jobManager)?.freeSlots ?? 0;
  if (plan.path !== 'handover' || liveRun(world.ledger)?.stage !== 'seen' || free >= slots) return undefined;
  const why = world.crowded.includes(host.app) ? `, for which the queue ${host.origin?.queue} has no room` : '';
  return wait(
    progress('WaitingForTaskManagers', `The new cluster ${host.app} waits for ${slots} slots${why}.`),
    pollDelay(world, host.since),
  );
}

function warm(world: World, plan: Plan, host: Host): Step | undefined {
  if (isReleased(host)) return handleHostExit(world, plan, host);
  const run = liveRun(world.ledger);
  if (run && plan.path === 'stop-first') return preflight(world, plan);
  // Once the old run is stopping, it has to be seen through whatever becomes of the new host.
  if (run?.stage === 'stopping') return undefined;
  const step = bringUp(world, host, launchOf(world, host)) ?? preflight(world, plan) ?? awaitSlots(world, plan, host);
  const isSilent = viewOf(world, host.app).report.is === 'unreachable';
  return step && !isNote(step) && !isSilent ? (giveUp(world, plan, host, step.report) ?? step) : step;
}

export function prepare(world: World, { revision }: Goal): Step | undefined {
  const { ledger, now } = world;
  if (revision === undefined || isServing(world, revision)) return undefined;
  const { plan } = ledger;
  const unplanned = planning(world, revision);
  if (unplanned || !plan) return unplanned;
  const host = hostOf(ledger, plan.host.app);
  if (host) return warm(world, plan, host);
  if (liveRun(ledger) && plan.path === 'stop-first') return preflight(world, plan);
  // A host that boots is noted together with its run.
  if (plan.host.boots || (!liveRun(ledger) && startingPoint(world, revision) === 'missing')) return undefined;
  return backOff(world) ?? { ledger: withHost(ledger, { ...plan.host, since: now }) };
}
