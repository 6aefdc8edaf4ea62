import { withHost } from '../../../ledger/hosting.ts';
import { isDeleting } from '../../hosts/world.ts';
import { ask, progress } from '../../loop/step.ts';
import { findJobToAdopt } from '../actions/adopt.ts';
import { declaredRevision, fetching } from '../goal.ts';
import type { Step, World } from '../world.ts';

/** Seeds the ledger with a job that is running already. The spec is taken to describe it, so nothing restarts. */
export function adopt(world: World): Step | undefined {
  const { ledger, resource, now } = world;
  const wanted = resource.spec.adopt;
  if (!wanted || ledger.run || ledger.adopted === wanted.applicationId || isDeleting(world)) return undefined;
  const revision = declaredRevision(world);
  if (revision === undefined) return fetching(world);
  const doing = progress('Adopting', `Looking for the job in ${wanted.applicationId}.`);
  return ask(world, findJobToAdopt(resource.spec.cluster, wanted), doing, ({ host, id, checkpointsIn }) => ({
    ...withHost(ledger, host),
    adopted: host.app,
    stable: revision,
    resume: undefined,
    plan: undefined,
    run: {
      id,
      app: host.app,
      revision,
      since: now,
      stage: 'seen' as const,
      from: 'missing' as const,
      allowNonRestoredState: false,
      checkpointsIn,
      stopsIn: `${ledger.homes[0]?.folder}/savepoints/${id}`,
      stable: true,
    },
  }));
}
