import assert from 'node:assert/strict';
import { withYarnsTimeouts } from '../../sandbox/hadoop-config.ts';
import { powerOff, runsOn } from '../../sandbox/network.ts';
import { freePort } from '../../sandbox/ports.ts';
import { startZooKeeper } from '../../sandbox/zookeeper.ts';
import {
  assertContinuous,
  assertNoInterleaving,
  assertNothingRuns,
  CountingJob,
  eventually,
  useSuite,
} from '../support/index.ts';

const MINUTE = 60_000;
const LAUNCHES_PER_MINUTE = 4;
const NAMES = ['in-session', 'beside-it', 'application-mode', 'with-zookeeper'];

describe("a node that loses power for good with three JobManagers, under YARN's own timeouts", function () {
  this.bail(true);
  this.timeout(8 * MINUTE);
  const suite = useSuite({
    sandbox: { name: 'takeover', nodes: 3, flinkVersions: ['1.20.3'], adjustHadoop: withYarnsTimeouts },
  });
  const jobs = {};
  const before = {};
  const after = {};
  let lost;

  /** The TaskManagers go to another node than the JobManager, so that they outlive it. */
  async function place(launch, names) {
    const [victim, survivor] = suite.sandbox.hadoop.network.workers;
    const { length: known } = await suite.applications();
    await suite.yarn.openOnly([victim]);
    await launch();
    const containers = async () => suite.yarn.containers((await suite.applications())[known]?.id ?? 'none');
    const [{ pid }] = await eventually(containers, ({ length }) => length, { intervalMs: 100 });
    assert.ok(runsOn(victim, pid));
    await suite.yarn.openOnly([survivor]);
    for (const name of names) before[name] = await jobs[name].untilCounting('only');
  }

  it('has a session with two jobs, a job in application mode and a job with ZooKeeper', async () => {
    const quorum = `${suite.sandbox.hadoop.network.master.address}:${await freePort()}`;
    await startZooKeeper(suite.sandbox, quorum);
    const storageDir = `hdfs:///user/flink/${suite.namespace}`;
    const flinkConfiguration = { 'high-availability': { type: 'zookeeper', storageDir, 'zookeeper.quorum': quorum } };
    for (const name of NAMES) jobs[name] = new CountingJob(suite, name);
    const create = (name, spec) => jobs[name].create('only', { options: ['--rate', '10'], ...spec });
    const guests = NAMES.slice(0, 2);
    await place(async () => {
      await suite.applySession('shared', { taskManager: { slots: 2 } });
      for (const name of guests) await create(name, { session: { name: 'shared' } });
    }, guests);
    await place(() => create('application-mode', { mode: 'application' }), ['application-mode']);
    await place(() => create('with-zookeeper', { flinkConfiguration }), ['with-zookeeper']);
    for (const name of NAMES) await suite.untilJob(name, ({ status }) => status.ledger.run.checkpointed);
    lost = await suite.applications();
    assert.equal(lost.length, 3);
  });

  it('gives every job back with its state, and never beside its old run', async () => {
    const { workers } = suite.sandbox.hadoop.network;
    await suite.patch('yarncluster', suite.cluster, { spec: { launchesPerMinute: LAUNCHES_PER_MINUTE } });
    await suite.yarn.openOnly(workers);
    await powerOff(suite.sandbox, workers[0]);
    for (const name of NAMES) {
      const isElsewhere = ({ application }) => application.id !== before[name].application.id;
      after[name] = await jobs[name].untilCounting('only', isElsewhere);
      assert.match(after[name].job.restoredFrom, /chk-\d+$/, name);
      assertContinuous(jobs[name].out.records(), { replay: true });
      assertNoInterleaving(jobs[name].out.records());
    }
  });

  it('is named as the cause, and costs no job a restart', () => {
    for (const [name, { lastIncident, ledger }] of Object.entries(after))
      assert.deepEqual([name, lastIncident.reason, ledger.restarts], [name, 'NodeLost', []], lastIncident.message);
  });

  it("leaves the session's jobs together", () => {
    assert.equal(after['in-session'].application.id, after['beside-it'].application.id);
  });

  it('has the new applications launched within the limit', async () => {
    const times = (await suite.applications()).slice(lost.length).map(({ startedTime }) => startedTime);
    const gaps = times.slice(1).map((time, index) => time - times[index]);
    // A launch reaches YARN a few seconds after its turn.
    assert.deepEqual(
      gaps.map((gap) => gap > MINUTE / LAUNCHES_PER_MINUTE / 2),
      [true, true],
      `They were ${gaps.join(' and ')} ms apart`,
    );
  });

  it('does not hold up a deletion', async () => {
    await Promise.all(NAMES.map((name) => suite.delete('flinkjob', name)));
    await suite.delete('flinksession', 'shared');
    await assertNothingRuns(suite);
  });
});
