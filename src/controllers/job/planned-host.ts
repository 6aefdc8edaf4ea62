/** What becomes of a plan whose host is late. */
import { millisOf } from '../../api/fields.ts';
import { hostOf, withHost } from '../../ledger/hosting.ts';
import { liveRun, type Plan } from '../../ledger/job.ts';
import type { Problem } from '../../runtime/problem.ts';
import { launchKey } from '../hosts/actions.ts';
import { released } from '../hosts/rules.ts';
import { viewOf } from '../hosts/world.ts';
import { deadline, refusalOf, type Wait } from '../loop/step.ts';
import { failPlan } from './failure.ts';
import type { RunGoal } from './goal.ts';
import { isOnTrial, type Step, type World } from './world.ts';

/** A new host has `stableTimeout` to be ready, if there is something to fall back on. `waiting` says what it lacks. */
export function untilTimeout(world: World, { goal, plan }: { goal: RunGoal; plan: Plan }, waiting: Wait): Step {
  const { ledger, now, resource } = world;
  const host = hostOf(ledger, plan.host.app);
  if (!host || plan.path === 'in-place' || viewOf(world, host.app).report.is === 'unreachable') return waiting;
  const refusal = refusalOf(world, { key: launchKey(host.app) });
  const isLate = now >= deadline(world, host.since, millisOf(resource.spec.upgrade.stableTimeout));
  const isBeside = plan.path === 'handover' && liveRun(ledger) !== undefined;
  const mayFallBack = isBeside || (!liveRun(ledger) && isOnTrial(ledger, plan.revision));
  if (!(refusal || isLate) || !mayFallBack) return waiting;
  const lacksRoom = waiting.report.reason === 'WaitingForQueue' || world.crowded.includes(host.app);
  // The host stays in YARN's queue, and gets the room that the old run frees.
  if (isBeside && lacksRoom && plan.fitsInstead) {
    const loadOn = viewOf(world, host.app).jobManager.is === 'present' ? plan.loadOn : undefined;
    return { ledger: { ...withHost(ledger, { ...host, since: now }), plan: { ...plan, path: 'stop-first', loadOn } } };
  }
  const late: Problem = {
    reason: 'HostNotReady',
    message: `The new cluster was not ready within ${resource.spec.upgrade.stableTimeout}. ${waiting.report.message}`,
  };
  return { ledger: failPlan(world, released(world, host), goal, refusal ?? late) };
}
