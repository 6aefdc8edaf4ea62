import assert from 'node:assert/strict';
import { MINUTE } from '../../src/runtime/clock.ts';
import { Refused } from '../../src/runtime/problem.ts';
import { leftovers } from './settled.ts';
import { JARS, User } from './user.ts';
import { readyOf, World } from './world.ts';

const LIFE = 8 * MINUTE;

function kerberised() {
  const world = new World(1);
  const tokens = { issue: async () => ({}), life: async () => LIFE };
  world.kerberos = { principal: 'flink', keytab: Buffer.from('keys'), version: '1', tokens };
  const user = new User(world);
  world.startOperator();
  const status = () => user.get('flinkjobs', 'a').status;
  const runs = () => world.promises.line('a').runs;
  async function pass(time) {
    await world.clock.advance(time);
    assert.deepEqual(world.promises.broken, []);
  }
  return { world, user, status, runs, pass };
}

describe('a launch token that nears its end', () => {
  const modes = {
    'per-job': { mode: 'per-job' },
    application: { mode: 'application' },
    session: { session: { name: 's' } },
  };
  for (const [mode, spec] of Object.entries(modes)) {
    it(`moves a job in ${mode} mode to a new host, once in each life`, async () => {
      const { world, user, status, runs, pass } = kerberised();
      if (spec.session) user.session('s');
      user.job('a', spec);
      await pass(0.7 * LIFE);
      assert.equal(world.yarn.history.length, 1);
      for (const hosts of [2, 3]) {
        await pass(hosts === 2 ? 0.3 * LIFE : 0.75 * LIFE);
        assert.deepEqual([world.yarn.history.length, world.yarn.live.length, runs().length], [hosts, 1, hosts]);
        assert.equal(readyOf({ status: status() }).reason, 'Running');
        assert.match(status().job.restoredFrom, /savepoints/);
      }
      user.delete('flinkjobs', 'a');
      if (spec.session) user.delete('flinksessions', 's');
      await pass(2 * MINUTE);
      assert.deepEqual(leftovers(world), []);
    });
  }

  it('moves a job and a session whose edited specs cannot run, as they were', async () => {
    const { world, user, runs, pass } = kerberised();
    user.session('s');
    user.job('a');
    await pass(MINUTE);
    user.job('a', { job: { jarURI: JARS.corrupt } });
    user.session('s', { flinkVersion: '0.9' });
    await pass(LIFE - MINUTE);
    assert.deepEqual([world.yarn.history.length, world.yarn.live.length], [4, 2]);
    assert.deepEqual(
      runs().map(({ isProcessing }) => isProcessing),
      [false, true],
    );
  });

  it('is counted from the launch, if that had to wait for a slow stop', async () => {
    const { world, user, runs, pass } = kerberised();
    user.job('a');
    await pass(MINUTE);
    world.savepoints.takes = 4 * MINUTE;
    user.job('a', { upgrade: { preflight: false } }, []);
    await pass(MINUTE);
    user.job('a', { taskManager: { memory: '2g' } });
    await pass(3 * MINUTE + 0.7 * LIFE);
    assert.equal(runs().length, 2);
  });

  it('leaves the job running if its new host fails, says so, and tries again', async () => {
    const { world, user, status, runs, pass } = kerberised();
    user.job('a');
    await pass(MINUTE);
    const { issue } = world.kerberos.tokens;
    world.kerberos.tokens.issue = () => Promise.reject(new Refused('HdfsAccessDenied', 'No token today.'));
    await pass(LIFE);
    assert.deepEqual(
      runs().map(({ isProcessing }) => isProcessing),
      [true],
    );
    const degraded = () => status().conditions.find(({ type }) => type === 'Degraded');
    assert.match(degraded().message, /launch token.*No token today/);
    world.kerberos.tokens.issue = issue;
    await pass(9 * MINUTE);
    assert.deepEqual([runs().map(({ isProcessing }) => isProcessing), degraded()], [[false, true], undefined]);
  });

  it('is counted from the launch, and not from a plan that had to wait', async () => {
    const { world, user, runs, pass } = kerberised();
    user.job('a', { upgrade: { strategy: 'stop-first' } });
    await pass(MINUTE / 2);
    world.savepoints = { fault: 'unwritable' };
    user.job('a', { taskManager: { memory: '2g' } });
    await pass(0.6 * LIFE);
    world.savepoints = {};
    await world.clock.advance(LIFE, () => runs().length === 2);
    await pass(0.6 * LIFE);
    assert.deepEqual(
      runs().map(({ isProcessing }) => isProcessing),
      [false, true],
    );
  });

  it('leaves a job whose move is refused in the care that any running job gets', async () => {
    const { world, user, status, pass } = kerberised();
    user.job('a', { upgrade: { probation: '7m' } });
    await pass(MINUTE / 2);
    user.job('a', {}, []);
    await pass(MINUTE / 2);
    world.kerberos.tokens.life = () => Promise.reject(new Refused('HdfsAccessDenied', 'No token today.'));
    await pass(LIFE);
    assert.equal(status().conditions.find(({ type }) => type === 'Degraded').reason, 'HandoverFailed');
    assert.equal(status().ledger.probation, undefined);
  });
});
