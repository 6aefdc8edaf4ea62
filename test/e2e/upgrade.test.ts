import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  assertContinuous,
  assertNoInterleaving,
  assertNothingRuns,
  attemptsOf,
  CountingJob,
  condition,
  eventually,
  homeOf,
  useSuite,
} from '../support/index.ts';
import { assertWarmedUp } from '../support/jobs.ts';

/** The steps share one job, and each starts where the one before ended. */
describe('a stateful job through its life', function () {
  this.timeout(300_000);
  this.bail(true);
  const suite = useSuite();
  let job;
  let status;

  /** Waits for another run than the last, and returns the status from before. */
  async function nextRun(label) {
    const before = status;
    status = await job.untilCounting(label, (now) => now.job.id !== before.job.id);
    return before;
  }

  const isRolledBack = ({ status: now }) => condition({ status: now }, 'Stalled') && now.phase === 'Running';

  before(async () => {
    job = new CountingJob(suite, 'orders');
    await job.create('first');
    status = await job.untilCounting('first');
  });

  it('is not restarted by edits that do not bear on the run', async () => {
    await job.patch({ restartPolicy: { maxRestarts: 9 }, flinkVersion: '1.20', savepoints: { keep: 2 } });
    await suite.applyCluster({ ownerId: 'renamed' });
    assert.equal((await job.untilCounting('first')).job.id, status.job.id);
  });

  it('is upgraded on the same host, with exact state', async () => {
    await job.edit('second');
    const before = await nextRun('second');
    assert.equal(status.application.id, before.application.id);
    assert.equal(status.job.restoredFrom, status.lastSavepoint.path);
    assertContinuous(job.out.records());
  });

  for (const [how, options, message] of [
    ['throws', ['--throw', 'no such topic'], /no such topic/],
    ['calls System.exit', ['--exit', '3'], /System\.exit/],
    [
      'has no place for its state',
      ['--uid', 'another'],
      /dropState: \["count \w{6}"\]\.\ndropped: count \w{6} \(uid count\) from Source: source/,
    ],
  ]) {
    it(`is never stopped for a main() that ${how}`, async () => {
      await job.edit('never', { options });
      const stalled = await suite.untilJob('orders', isRolledBack);
      assert.match(condition(stalled, 'Stalled').message, message);
      assert.equal(stalled.status.job.id, status.job.id);
      assert.equal(attemptsOf(job.out.records()).length, 2);
    });
  }

  for (const [how, options, message] of [
    ['cannot restore its state', ['--text-state'], /its type has changed/],
    ['crashes before its first checkpoint', ['--fail', 'bad record'], /bad record/],
  ]) {
    it(`is rolled back when the new run ${how}`, async () => {
      await job.edit('never', { options });
      const stalled = await suite.untilJob('orders', (now) => isRolledBack(now) && now.status.ledger.run.stable);
      assert.match(condition(stalled, 'Stalled').message, message);
      assert.notEqual(stalled.status.job.id, status.job.id);
      ({ status } = stalled);
      await job.out.untilRecords(job.out.records().length + 5);
      assert.equal(job.out.records().at(-1).label, 'second');
      assertContinuous(job.out.records());
    });
  }

  it('is handed over to a warm host on Flink 2.3, and folds in an edit that comes meanwhile', async () => {
    await job.edit('overtaken', { flinkVersion: '2.3' });
    await suite.untilJob('orders', (now) => now.status.ledger.hosts.length === 2);
    await job.edit('third');
    const before = await nextRun('third');
    assert.notEqual(status.application.id, before.application.id);
    const { amRPCAddress } = await suite.yarn.application(status.application.id);
    const log = await (await fetch(`http://${amRPCAddress}/jobmanager/log`)).text();
    assert.match(log, /Disposing savepoint hdfs:\S+\/warm-up-only/);
    await assertWarmedUp(suite, status);
    assert.ok(job.out.records().every(({ label }) => label !== 'overtaken'));
    assertContinuous(job.out.records());
    await suite.untilJob('orders', (now) => now.status.ledger.hosts.length === 1);
    assert.equal((await suite.hosts('orders')).length, 2);
    assert.equal((await suite.yarn.application(before.application.id)).state, 'FINISHED');
  });

  it("keeps the previous revision's files until its probation is over", async () => {
    const { ledger } = (await suite.untilJob('orders', (now) => !now.status.ledger.untidy)).status;
    const previous = new URL(ledger.revisions[ledger.probation.previous].folder).pathname;
    assert.ok(await suite.hdfs.exists(previous));
    await job.patch({ upgrade: { probation: '0s' } });
    await suite.untilJob('orders', (now) => !now.status.ledger.probation && !now.status.ledger.untidy);
    assert.ok(!(await suite.hdfs.exists(previous)));
  });

  it('keeps only the savepoints and checkpoints that it may need', async () => {
    const { metadata } = await suite.untilJob('orders', (now) => !now.status.ledger.untidy);
    assert.deepEqual(await suite.hdfs.list(`${homeOf(suite, 'orders')}/checkpoints`), [status.job.id]);
    assert.equal((await suite.hdfs.list(`${homeOf(suite, 'orders')}/savepoints`)).length, 2);
    assert.ok(await suite.hdfs.exists(`${new URL(status.job.restoredFrom).pathname}/_metadata`));
    assert.ok((await suite.hdfs.list(`${homeOf(suite, 'orders')}/work/${metadata.uid}/files`)).length <= 2);
  });

  it('receives its fix while it is crash-looping', async () => {
    const poison = join(suite.dir, 'poison');
    await job.edit('fragile', { options: ['--fail-while', poison] });
    await nextRun('fragile');
    assertContinuous(job.out.records());
    writeFileSync(poison, '');
    await suite.untilJob('orders', (now) => condition(now, 'Ready').reason === 'CrashLooping');
    await job.edit('fixed');
    await nextRun('fixed');
    rmSync(poison);
    assert.match(status.job.restoredFrom, /chk-\d+$/);
    assertContinuous(job.out.records(), { replay: true });
  });

  it('is upgraded from its newest checkpoint with last-state', async () => {
    await job.edit('last-state', { job: { upgradeMode: 'last-state' } });
    const before = await nextRun('last-state');
    assert.match(status.job.restoredFrom, new RegExp(`${before.job.id}/chk-\\d+$`));
    assertContinuous(job.out.records(), { replay: true });
  });

  it('heals from its newest checkpoint when its JobManager is killed', async () => {
    const folder = `${homeOf(suite, 'orders')}/checkpoints/${status.job.id}`;
    const { pid } = suite.yarn.containers(status.application.id).find(({ role }) => role === 'jobmanager');
    process.kill(pid, 'SIGKILL');
    await eventually(
      () => suite.yarn.containers(status.application.id),
      (containers) => containers.every(({ role }) => role !== 'jobmanager'),
    );
    const finished = [];
    for (const name of await suite.hdfs.list(folder)) {
      if (await suite.hdfs.exists(`${folder}/${name}/_metadata`)) finished.push(Number(name.replace('chk-', '')));
    }
    await job.patch({ job: { upgradeMode: 'savepoint' } });
    await nextRun('last-state');
    assert.ok(status.job.restoredFrom.endsWith(`${folder}/chk-${Math.max(...finished)}`), status.job.restoredFrom);
    assertContinuous(job.out.records(), { replay: true });
  });

  it('does nothing while it is paused, and is suspended once it is not', async () => {
    await suite.kubectl('annotate', 'flinkjob', 'orders', 'flinkyarn.io/paused=true');
    await job.patch({ job: { state: 'suspended' } });
    const paused = await suite.untilJob('orders', (now) => condition(now, 'Ready').reason === 'Paused');
    assert.equal(paused.status.job.state, 'RUNNING');
    await suite.kubectl('annotate', 'flinkjob', 'orders', 'flinkyarn.io/paused-');
    await suite.untilPhase('orders', 'Suspended');
    await assertNothingRuns(suite, 'orders');
  });

  it('leaves its state to a namesake, here in application mode', async () => {
    const mark = job.out.records().length;
    await suite.delete('flinkjob', 'orders');
    await job.create('heir', { mode: 'application', flinkVersion: '2.3' });
    await nextRun('heir');
    const [last, first] = job.out.records().slice(mark - 1);
    assert.deepEqual([first.label, first.count], ['heir', last.count + 1]);
  });

  it('is rolled back in application mode, through a gate, when the new main() throws', async () => {
    const mark = job.out.records().length;
    await job.edit('never', { options: ['--throw', 'no such topic'] });
    const stalled = await suite.untilJob('orders', (now) => isRolledBack(now) && now.status.job.id !== status.job.id);
    assert.equal(condition(stalled, 'Stalled').reason, 'MainThrew');
    assert.equal(stalled.status.job.restoredFrom, stalled.status.lastSavepoint.path);
    await job.out.untilRecords(job.out.records().length + 5);
    const records = job.out.records().slice(mark - 1);
    assert.deepEqual(
      records.map(({ count }) => count - records[0].count),
      records.map((_, index) => index),
    );
    assert.equal(attemptsOf(records).length, 2);
    assertNoInterleaving(job.out.records());
  });

  it('says so when its deletion cannot take a savepoint, and goes once the policy is cancel', async () => {
    const savepoints = `${homeOf(suite, 'orders')}/savepoints`;
    await suite.hdfs.remove(savepoints);
    await suite.hdfs.mkdir(savepoints, 'other');
    await suite.delete('flinkjob', 'orders', { wait: false });
    const stalled = await suite.untilJob('orders', (now) => condition(now, 'Stalled')?.reason === 'SavepointFailed');
    assert.match(condition(stalled, 'Stalled').message, /Permission denied.*deletionPolicy to cancel/s);
    await job.patch({ deletionPolicy: 'cancel' });
    await suite.until('flinkjob', 'orders', (now) => now === undefined);
    await assertNothingRuns(suite, 'orders');
    assert.equal(await suite.hdfs.exists(`${homeOf(suite, 'orders')}/work`), false);
  });
});
