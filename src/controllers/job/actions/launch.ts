/** Launches one of a job's hosts: for a run, behind a gate, or for a preflight. */
import type { Host } from '../../../ledger/host.ts';
import { revisionOf, stepOf } from '../../../ledger/job/model.ts';
import { isLaunchable, launch } from '../../hosts/actions.ts';
import type { Action } from '../../loop/step.ts';
import { policyOf } from '../policy.ts';
import type { World } from '../world.ts';
import { designOf, preflightDesignOf, withSettings } from './program.ts';
import { stateRequestOf } from './state-request.ts';

/** A host behind a gate is launched before its run is noted, and is told all of that but where it starts. */
function startOn(world: World, { app, gate }: Host): Parameters<typeof designOf>[3] {
  const { ledger } = world;
  const { run, plan } = ledger;
  if (!gate || !plan) return run?.app === app ? run : undefined;
  const { checkpointDir, entropyDir } = plan;
  const preflight =
    policyOf(world, plan.revision).upgrade.preflight &&
    revisionOf(ledger, plan.revision).spec.program.sql !== undefined;
  return {
    id: gate.job,
    from: 'empty',
    allowNonRestoredState: false,
    checkpointsIn: `${checkpointDir}/${gate.job}`,
    entropyDir,
    gate: { warmUp: stepOf(plan, 'warmUp')?.job ?? '', preflight, stateIn: plan.stateIn },
  };
}

export function launchHost(world: World, host: Host): Action<'sent' | 'expired'> | undefined {
  if (!isLaunchable(host)) return undefined;
  const revision = { ...revisionOf(world.ledger, host.origin.revision), sizes: host.origin.sizes };
  const run = startOn(world, host);
  const hash = host.origin.revision;
  return launch(host, async (ctx, clients) => {
    if (host.preflight) return preflightDesignOf(ctx, clients, revision);
    const { blueprint, boot } = await designOf(ctx, clients, revision, run);
    const noted = world.ledger.run?.app === host.app ? world.ledger.run : undefined;
    return { blueprint, boot: boot && withSettings(boot, await stateRequestOf(ctx, world, hash, noted)) };
  });
}
