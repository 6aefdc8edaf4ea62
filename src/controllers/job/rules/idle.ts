/** Says why nothing runs, and deletes the resource once its `ttlSecondsAfterFinished` have passed. */
import { sameSpec } from '../../../api/resource.ts';
import { keyOf } from '../../../kube/store.ts';
import { pathOf, type Run } from '../../../ledger/job/model.ts';
import { SECOND } from '../../../runtime/clock.ts';
import { type Action, ready, retry, stalled, type Wait, wait } from '../../loop/step.ts';
import { deadlineOf } from '../goal.ts';
import { knownState } from '../restore-point.ts';
import type { In } from '../state.ts';
import type { Step, World } from '../world.ts';

const expire: Action<void> = {
  key: 'expire',
  changes: 'anything',
  async run({ context: { jobs }, resource }) {
    const job = await jobs.fetch(keyOf(resource));
    if (job && sameSpec(job, resource)) await jobs.delete(job);
  },
};

function expiry(world: World, final: Wait, endedAt: number | undefined): Wait {
  const ttl = world.resource.spec.ttlSecondsAfterFinished;
  if (ttl === undefined || endedAt === undefined) return final;
  const left = endedAt + ttl * SECOND - world.now;
  return left > 0 ? { ...final, after: left } : retry(world, expire, final.report);
}

function done(world: World, { id, ending }: Run): Wait {
  if (ending?.outcome === 'succeeded')
    return expiry(world, wait(ready('Succeeded', `Job ${id} has finished.`)), ending.at);
  const message = `Job ${id} may or may not have finished, so it is not run again unless restartNonce changes. ${ending?.cause?.message ?? ''}`;
  return wait(stalled({ reason: 'OutcomeUnknown', message: message.trim() }));
}

function suspended(world: World): Wait {
  const by = world.maintenance === 'suspend' ? ' while its YarnCluster is in maintenance' : '';
  const state = pathOf(knownState(world, world.ledger.run?.revision));
  return wait(ready('Suspended', `The job is suspended${by}.${state ? ` It will resume from ${state}.` : ''}`));
}

export function rest(world: World, { goal, obstacle }: In<'Idle'>): Step {
  const { run, rejected } = world.ledger;
  if (run && goal.why === 'done') return done(world, run);
  if (goal.why === 'suspended' || !obstacle) return suspended(world);
  if (goal.why === 'deadline') return expiry(world, obstacle, deadlineOf(world));
  const hasFailedForGood = run && rejected[run.revision] && obstacle.wants.length === 0;
  return expiry(world, obstacle, hasFailedForGood ? run.ending?.at : undefined);
}
