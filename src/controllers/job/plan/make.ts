/** The action that a plan comes from: a survey, and the choice that follows from it. */
import { digestReferences } from '../../../launch/inputs.ts';
import { liveRun, type Plan, revisionOf, stepOf } from '../../../ledger/job/model.ts';
import { MINUTE, sleep } from '../../../runtime/clock.ts';
import { bestEffort } from '../../../runtime/observation.ts';
import { unlessRefused } from '../../../runtime/problem.ts';
import { inTurn } from '../../admission/launch-turn.ts';
import { STANDBY_RETRY } from '../../hosts/standby.ts';
import { answeringAt } from '../../hosts/world.ts';
import { forReading } from '../../loop/reads.ts';
import type { Action, ActionContext } from '../../loop/step.ts';
import { flinkOf } from '../actions/commands.ts';
import { restoreCopies } from '../actions/resolve.ts';
import type { RunGoal } from '../goal.ts';
import { hostOfRun, type World } from '../world.ts';
import { choosePlan, type Site } from './choose.ts';
import { digestOfInputs, planInputsOf } from './inputs.ts';
import { survey } from './survey.ts';

export interface Planned {
  plan: Plan;
  site: Site;
  /** Whether the live run is reading records, if that was asked and is known. */
  isReading?: boolean;
}

/** Flink fetches its metrics when it is asked for the vertices. That is mostly done by the first look, and the edit waits. */
const LOOKS = [150, 850];

/** Flink's rates are over the last minute, and are zero for the first seconds. */
async function isReading(ctx: ActionContext, world: World, goal: RunGoal): Promise<boolean | undefined> {
  const run = liveRun(world.ledger);
  const address = run && answeringAt(world, run.app);
  if (!run || run.batch || !address || goal.cause !== 'edit') return undefined;
  const flink = await flinkOf(ctx, { ...hostOfRun(world, run), address });
  const vertices = await flink.vertices(run.id);
  for (const delay of LOOKS) {
    await sleep(ctx.context.clock, delay);
    const { inPerSecond = 0, recordsIn = 0 } = (await flink.flow(run.id, vertices ?? [])) ?? {};
    if (inPerSecond > 0 || (recordsIn > 0 && world.now < (run.processingSince ?? 0) + MINUTE)) return true;
  }
  return false;
}

/** A plan that needs a new application takes its turn to launch. */
export function makePlan(world: World, goal: RunGoal): Action<Planned> {
  const { ledger } = world;
  const [inputs, revision] = [planInputsOf(world, goal.revision), revisionOf(ledger, goal.revision)];
  const isStandby = goal.cause === 'standby';
  const launches = ({ plan, site }: Planned): boolean => site.is === 'new' || stepOf(plan, 'preflight') !== undefined;
  return inTurn(world, revision.spec.cluster, launches, {
    key: `${isStandby ? 'plan-standby' : 'plan'}:${digestOfInputs(inputs)}:${ledger.run?.since}`,
    changes: 'unrecorded',
    isBookkeeping: ({ site }) => site.is !== 'session',
    every: isStandby ? STANDBY_RETRY : undefined,
    async run(ctx) {
      const [found, reads, versions] = await Promise.all([
        survey(forReading(ctx), world, goal, inputs),
        bestEffort(isReading(ctx, world, goal)),
        digestReferences(ctx.references, revision),
      ]);
      const chosen = choosePlan(inputs, found);
      if (chosen instanceof Error) throw chosen;
      const plan = {
        ...chosen,
        cause: goal.cause,
        references: Object.keys(versions).length > 0 ? versions : undefined,
      };
      const restoring = restoreCopies(ctx, await ctx.clients(revision.spec.cluster), revision);
      // A JobManager that has run the job may still have its jar, and no run is at stake.
      const mayDoWithout = ledger.run?.app === plan.host.app && !liveRun(ledger);
      await (mayDoWithout ? restoring.catch(unlessRefused) : restoring);
      return { plan, site: found.site, isReading: reads };
    },
  });
}
