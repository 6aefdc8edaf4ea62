import assert from 'node:assert/strict';
import { HOUR, sleep } from '../../src/runtime/clock.ts';
import { contract } from './contract.ts';
import { seamsFor } from './seams.ts';
import { JARS, NAMESPACE, User } from './user.ts';
import { World } from './world.ts';

describe('the contract, on the models', () => {
  const world = new World(1);
  const user = new User(world);
  const { tenants, ...seams } = seamsFor({ world, name: 'test', alive: true });

  async function eventually(probe, condition) {
    for (;;) {
      const value = await probe();
      if (value !== undefined && condition(value)) return value;
      await sleep(world.clock, 100);
    }
  }

  /** Lets virtual time pass until the body is done. */
  const inVirtualTime = (body) => async () => {
    let isDone = false;
    const running = body();
    const finish = () => {
      isDone = true;
    };
    running.then(finish, finish);
    await world.clock.advance(HOUR, () => isDone);
    assert.ok(isDone, `Waited in vain:\n${world.trace.render(40)}`);
    await running;
  };

  const subject = {
    ...seams,
    eventually,
    namespace: NAMESPACE,
    folder: 'hdfs://ns/tmp/contract',
    jar: JARS.good,
    applyJob: (name, spec) => world.kubernetes.apply('flinkjobs', { metadata: { name, namespace: NAMESPACE }, spec }),
    deleteJob: (name) => user.delete('flinkjobs', name),
  };
  before(async () => {
    subject.clients = await tenants.get('default', NAMESPACE);
  });

  contract(
    () => subject,
    (name, body) => it(name, inVirtualTime(body)),
  );
});
