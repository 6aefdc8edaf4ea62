import { withHost } from '../../../ledger/hosting.ts';
import { revisionOf, withRevision } from '../../../ledger/job/model.ts';
import { ask, progress } from '../../loop/step.ts';
import { findJobToAdopt } from '../actions/adopt.ts';
import { withoutPlan } from '../plan/steps.ts';
import type { In } from '../state.ts';
import type { Step, World } from '../world.ts';

/** Seeds the ledger with a job that is running already. The spec is taken to describe it, so nothing restarts. */
export function adopt(world: World, { revision, wanted }: In<'Adopting'>): Step {
  const { ledger, now } = world;
  const described = revisionOf(ledger, revision);
  const doing = progress('Adopting', `Looking for the job in ${wanted.applicationId}.`);
  return ask(world, findJobToAdopt(described, wanted), doing, ({ host, id, checkpointsIn, distribution, lock }) => ({
    ...withoutPlan(withRevision(withHost(ledger, host), revision, { distribution })),
    adopted: host.app,
    adoptionLock: lock,
    lastGoodRevision: revision,
    inherited: undefined,
    run: {
      id,
      app: host.app,
      revision,
      since: now,
      stage: 'live' as const,
      from: 'missing' as const,
      allowNonRestoredState: false,
      checkpointsIn,
      stopsIn: `${ledger.stateFolders[0]?.folder}/savepoints/${id}`,
      stable: true,
    },
  }));
}
