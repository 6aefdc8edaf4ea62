/** One job and one session, taken through every phase by the real controllers. */
import assert from 'node:assert/strict';
import { MINUTE } from '../../src/runtime/clock.ts';
import { JARS, User } from './user.ts';
import { readyOf, World } from './world.ts';

/** A world with a user in it, and a way to let time pass until a resource gives a reason for its current spec. */
export function stage() {
  const world = new World(1);
  const user = new User(world);
  async function until(plural, name, reason) {
    const now = () => user.get(plural, name);
    const isMet = () =>
      now().status?.observedGeneration === now().metadata.generation && readyOf(now())?.reason === reason;
    await world.clock.advance(20 * MINUTE, isMet);
    assert.ok(isMet(), `${name} is not ${reason}: ${JSON.stringify(readyOf(now()))}`);
  }
  return { world, user, until };
}

/**
 * Gives each version of each resource on the way, with what is true of it: `done` or `stuck` where it has come to
 * rest, `suspended`, or else `on its way`.
 */
export async function tour() {
  const { world, user, until } = stage();
  const versions = [];
  const save = world.kubernetes.save.bind(world.kubernetes);
  world.kubernetes.save = (plural, changed) => {
    const resource = save(plural, changed);
    // The CRD's default.
    const status = resource.status ?? { observedGeneration: -1 };
    if (plural !== 'configmaps') versions.push({ resource: { ...resource, status }, truth: 'on its way' });
    return resource;
  };
  async function rest(plural, name, reason, truth) {
    await until(plural, name, reason);
    await world.clock.advance(2 * MINUTE);
    // Only the ledger may still change in the versions from the first with this reason.
    const { uid, generation } = user.get(plural, name).metadata;
    for (const version of versions.toReversed().filter(({ resource }) => resource.metadata.uid === uid)) {
      const { resource } = version;
      if (resource.status.observedGeneration !== generation || readyOf(resource).reason !== reason) break;
      version.truth = truth;
    }
  }
  const job = (reason, truth) => rest('flinkjobs', 'a', reason, truth);

  world.startOperator();
  await rest('yarnclusters', 'default', 'Usable', 'done');
  user.job('a', { job: { jarURI: JARS.corrupt } });
  await job('InvalidJar', 'stuck');
  user.job('a', { job: { jarURI: JARS.good } });
  await job('Running', 'done');
  user.job('a', { job: { jarURI: JARS.other } }, []);
  await job('Running', 'done');
  user.job('a', {}, ['--throw', 'No such topic']);
  await job('MainThrew', 'stuck');
  user.job('a', { job: { state: 'suspended' } }, []);
  await job('Suspended', 'suspended');
  user.job('a', { job: { state: 'running' } });
  await job('Running', 'done');
  world.jobManagers[0].hang(2 * MINUTE);
  await until('flinkjobs', 'a', 'JobManagerUnreachable');
  await job('Running', 'done');
  world.yarn.kill(world.yarn.live[0].id, 'Killed by an administrator.');
  await world.clock.advance(MINUTE);
  await job('Running', 'done');
  user.job('a', { job: { upgradeMode: 'stateless' } }, ['--records', '20000']);
  await job('Running', 'done');
  await job('Succeeded', 'done');
  user.job('b', {}, ['--throw', 'No such topic']);
  await rest('flinkjobs', 'b', 'MainThrew', 'stuck');
  user.session('shared');
  await rest('flinksessions', 'shared', 'Running', 'done');
  user.session('shared', { taskManager: { memory: '64g' } });
  await rest('flinksessions', 'shared', 'ExceedsYarnMaximum', 'stuck');
  user.delete('flinkjobs', 'a');
  user.delete('flinksessions', 'shared');
  await world.clock.advance(MINUTE);
  world.stopOperators();
  return versions;
}
