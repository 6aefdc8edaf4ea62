/** Keeps a standby beside a run that serves its revision. Whatever becomes of the standby, that run is left alone. */
import type { Host } from '../../../ledger/host.ts';
import { hostOf, isReleased } from '../../../ledger/hosting.ts';
import type { Plan, Run } from '../../../ledger/job/model.ts';
import { released } from '../../hosts/rules.ts';
import { giveWay, standbyOf, untilNextStandby } from '../../hosts/standby.ts';
import { isFrozen } from '../../hosts/world.ts';
import { type Action, ask, failureOf, progress, retry } from '../../loop/step.ts';
import { makePlan } from '../plan/make.ts';
import { nextStep } from '../plan/next-step.ts';
import { withoutPlan } from '../plan/steps.ts';
import { isStale, standbyGoal, wantsStandby } from '../standby.ts';
import { hostOfRun, type Step, type World } from '../world.ts';
import { loadJar } from './loading.ts';
import { notePlan } from './planning.ts';
import { warm } from './warming.ts';

const PREPARING = progress('Preparing', 'Getting a standby ready.');

const countNodes = ({ cluster }: Host): Action<number> => ({
  key: `count-nodes:${cluster}`,
  changes: 'nothing',
  run: async (ctx) => (await (await ctx.clients(cluster)).yarn.size()).nodes,
});

/** YARN's REST API takes no wish for a node. So a standby whose JobManager lands beside the run's is launched again, so many times. */
const MOST_RELAUNCHES = 2;

function finish(world: World, run: Run, host: Host): Step {
  const { ledger } = world;
  const ready = { ...withoutPlan(ledger), noStandby: undefined, standbyRelaunches: undefined };
  const { standbyRelaunches = 0 } = ledger;
  const isBeside = host.master !== undefined && host.master.node === hostOfRun(world, run).master?.node;
  if (!isBeside || standbyRelaunches >= MOST_RELAUNCHES) return { ledger: ready };
  const again = { ...withoutPlan(released(world, host)), standbyRelaunches: standbyRelaunches + 1 };
  return ask(world, countNodes(host), PREPARING, (nodes) => (nodes > 1 ? again : ready));
}

function carryOut(world: World, run: Run, plan: Plan): Step {
  const state = nextStep(world, standbyGoal(run), plan);
  if (state?.is === 'Warming') return warm(world, state);
  if (state?.is === 'Loading') return loadJar(world, state);
  return finish(world, run, hostOf(world.ledger, plan.host.app) ?? plan.host);
}

function planStandby(world: World, run: Run): Step {
  const goal = standbyGoal(run);
  const action = makePlan(world, goal);
  // A host that was kept for this plan would hold the room that a new one lacks.
  const kept = world.ledger.hosts.find((host) => host.app !== run.app && !isReleased(host));
  if (failureOf(world, action)?.state !== 'stalled')
    return ask(world, action, PREPARING, (planned) => notePlan(world, goal, planned));
  return kept ? { ledger: released(world, kept) } : retry(world, action, PREPARING);
}

/** A standby is made only for a run that is stable, so that its start takes nothing from a trial. */
export function keepStandby(world: World, run: Run): Step | undefined {
  const { ledger } = world;
  const { plan, noStandby } = ledger;
  if (isFrozen(world)) return undefined;
  if (!wantsStandby(world, run)) return noStandby && { ledger: { ...ledger, noStandby: undefined } };
  const standby = standbyOf(ledger);
  const yielding = giveWay(world);
  if (yielding) return 'ledger' in yielding ? { ledger: withoutPlan(yielding.ledger) } : yielding;
  if (plan) return carryOut(world, run, plan);
  if (!run.stable || (standby && !isStale(world, run, standby))) return undefined;
  return untilNextStandby(world) ?? planStandby(world, run);
}
