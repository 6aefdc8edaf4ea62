/** Between the old run's end and the new run's start, takes the state to the new run's cluster if that cannot read it. */
import { stateFolderOn } from '../../../ledger/hosting.ts';
import { digest } from '../../../runtime/ids.ts';
import { size } from '../../../runtime/words.ts';
import { COPY } from '../../../snapshots/copy.ts';
import { ask, progress, refusalOf } from '../../loop/step.ts';
import { bringState } from '../actions/bring-state.ts';
import { failPlan } from '../failure.ts';
import { withCopy, withoutPlan } from '../plan/steps.ts';
import type { In } from '../state.ts';
import type { Step, World } from '../world.ts';

export function copyState(world: World, { goal, plan, snapshot, cluster }: In<'Copying'>): Step {
  const { ledger } = world;
  const { otherState = [] } = ledger;
  const to = plan.host.cluster;
  const folder = `${stateFolderOn(ledger, to)?.folder}/savepoints/${COPY}${digest(snapshot.path)}`;
  if (!otherState.includes(folder)) return { ledger: { ...ledger, otherState: [...otherState, folder] } };
  const action = bringState({ snapshot, from: cluster, to, folder });
  const refusal = refusalOf(world, action);
  // The old run has crashed and left a checkpoint. The next plan is refused for that, so the job heals where it was.
  if (refusal && snapshot.kind !== 'savepoint') return { ledger: withoutPlan(ledger), used: action.key };
  if (refusal) return { ledger: failPlan(world, ledger, goal, refusal), used: action.key };
  const got = plan.copy?.of === snapshot.path ? ` ${size(plan.copy.bytes)} of ${size(plan.copy.total)} are there.` : '';
  const doing = progress('CopyingState', `Bringing ${snapshot.path} to YarnCluster ${to}.${got}`);
  return ask(world, action, doing, (copy) => withCopy(ledger, copy, world.now));
}
