import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { withYarnsTimeouts } from '../../sandbox/hadoop-config.ts';
import { byRole, highlyAvailable, promote, repair } from '../support/failover.ts';
import {
  assertContinuous,
  attemptsOf,
  CountingJob,
  eventually,
  killDaemon,
  signalDaemon,
  useSuite,
} from '../support/index.ts';
import { kerberisedTenant, keytabSecret } from '../support/security.ts';

const [SECOND, MINUTE] = [1000, 60_000];

describe('the default lease, with Kerberos, short tickets and two of each master', function () {
  this.bail(true);
  this.timeout(10 * MINUTE);
  const suite = useSuite({
    // With the sandbox's short timeouts, a ResourceManager that thaws would itself end every application.
    sandbox: { ...highlyAvailable('leases'), security: { ticketSeconds: 120 }, adjustHadoop: withYarnsTimeouts },
    cluster: false,
  });
  let job;
  let status;

  const pids = () =>
    suite.yarn
      .containers(status.application.id)
      .map(({ pid }) => pid)
      .sort();

  function signalAll(kinds, signal) {
    for (const { name } of kinds.flatMap((kind) => suite.sandbox.hadoop.pairs[kind]))
      signalDaemon(suite.sandbox, name, signal);
  }

  async function without(kinds, time) {
    signalAll(kinds, 'SIGSTOP');
    await sleep(time);
    signalAll(kinds, 'SIGCONT');
  }

  async function assertHaltsNothing(trouble) {
    const before = pids();
    assert.equal(before.length, 2);
    await trouble();
    await repair(suite);
    assert.deepEqual(pids(), before);
    await job.untilCounting('only');
    assert.equal(attemptsOf(job.out.records()).length, 1);
  }

  before(async () => {
    await suite.apply(keytabSecret(suite, 'flink'));
    await suite.applyCluster({ tenants: [kerberisedTenant(suite, suite.namespace, 'flink')] });
    job = new CountingJob(suite, 'orders');
    // No checkpoint falls into an outage, so Flink has no cause of its own to restart the job.
    const flinkConfiguration = { 'heartbeat.timeout': '50s', 'execution.checkpointing.interval': '1h' };
    await job.create('only', { flinkConfiguration, options: ['--rate', '5'] });
    status = await job.untilCounting('only');
  });

  it('halts nothing on a node whose cores are starved', () =>
    assertHaltsNothing(async () => {
      // Each has a session of its own, or the kernel would give them all one share.
      const spin = () =>
        spawn('timeout', ['80', 'sh', '-c', 'while :; do :; done'], { detached: true, stdio: 'ignore' });
      const spinners = Array.from({ length: 15 * availableParallelism() }, spin);
      await eventually(() => spinners.every(({ exitCode }) => exitCode !== null), Boolean, { timeoutMs: 3 * MINUTE });
    }));

  it('halts nothing in five minutes without HDFS and without the operator', () =>
    assertHaltsNothing(async () => {
      await suite.operator.kill();
      await without(['nameNodes'], 5 * MINUTE);
    }));

  it('halts nothing in five minutes without YARN', () =>
    assertHaltsNothing(() => without(['resourceManagers'], 5 * MINUTE)));

  it('halts nothing when both active masters die at once', () =>
    assertHaltsNothing(async () => {
      const [[manager], [nameNode, standby]] = await Promise.all(
        ['resourceManagers', 'nameNodes'].map((kind) => byRole(suite.sandbox, kind)),
      );
      await Promise.all([manager, nameNode].map(({ name }) => killDaemon(suite.sandbox, name)));
      await promote(suite.sandbox, standby);
      await sleep(70 * SECOND);
    }));

  it('halts nothing while both masters are down during a maintenance hold', () =>
    assertHaltsNothing(async () => {
      await suite.patch('yarncluster', suite.cluster, { spec: { maintenance: 'hold' } });
      await suite.untilJob('orders', (now) => now.status.ledger.hosts[0].lease.hold === 'begun');
      await sleep(16 * SECOND);
      await without(['nameNodes', 'resourceManagers'], 70 * SECOND);
      await suite.patch('yarncluster', suite.cluster, { spec: { maintenance: null } });
      await suite.untilJob('orders', (now) => now.status.ledger.hosts[0].lease.hold === undefined);
      await sleep(16 * SECOND);
    }));

  it('halts both JVMs within a minute without both masters, and the job comes back without blame', async () => {
    signalAll(['nameNodes', 'resourceManagers'], 'SIGSTOP');
    const since = Date.now();
    await eventually(() => pids().length === 0, Boolean, { timeoutMs: 65 * SECOND });
    const worked = job.out.records().at(-1).time - since;
    assert.ok(worked > 40 * SECOND && worked < 61 * SECOND, `It worked for ${worked} ms`);
    await repair(suite);
    const { lastIncident, ledger } = await job.untilCounting('only', (now) => now.job.id !== status.job.id);
    assert.deepEqual([lastIncident.reason, ledger.restarts], ['LeaseExpired', []], lastIncident.message);
    assertContinuous(job.out.records(), { replay: true });
    // The masters may have changed roles since they thawed, and the clean-up needs the active ones.
    await repair(suite);
  });
});
