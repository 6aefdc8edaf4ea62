import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../../../sandbox/eventually.ts';
import { dfsAdmin } from '../../../sandbox/extra-daemons.ts';
import { assertContinuous, CountingJob, condition, homeOf, useSuite } from '../../support/index.ts';

/** The steps share one job, and each starts where the one before ended. */
describe('a good revision', function () {
  this.bail(true);
  const suite = useSuite();
  let job;

  const untilOutages = (count) =>
    suite.untilJob('orders', ({ status }) => {
      assert.equal(status.ledger.rollback, undefined, status.lastIncident?.message);
      return status.lastIncident?.reason === 'StorageOutage' && status.ledger.run.failures?.count >= count;
    });

  async function assertStillDeployed(label, { job: run }) {
    const status = await job.untilCounting(label);
    assert.deepEqual(
      [status.job.id, status.ledger.probation.strikes],
      [run.id, 0],
      JSON.stringify(status.ledger.incidents),
    );
  }

  before(async () => {
    job = new CountingJob(suite, 'orders');
    await job.create('first', { flinkConfiguration: { 'execution.checkpointing.interval': '1s' } });
    await job.untilCounting('first');
  });

  it('outlasts safe mode as its run starts, and in its probation', async () => {
    await job.edit('second');
    const started = ({ status }) => status.revision?.generation === 2 && status.job.state === 'RUNNING';
    const { status } = await suite.untilJob('orders', started);
    await dfsAdmin(suite.sandbox, '-safemode', 'enter');
    await untilOutages(3).finally(() => dfsAdmin(suite.sandbox, '-safemode', 'leave'));
    await assertStillDeployed('second', status);
  });

  it('outlasts a full quota', async () => {
    await job.edit('third');
    const status = await job.untilCounting('third');
    await suite.hdfs.setNameQuota(homeOf(suite, 'orders'), 1);
    const full = await untilOutages(3).finally(() => suite.hdfs.setNameQuota(homeOf(suite, 'orders'), 100_000));
    assert.match(full.status.lastIncident.message, /^A quota of HDFS is full/);
    await assertStillDeployed('third', status);
  });

  it('outlasts three TaskManagers that freeze in its probation', async () => {
    const quickly = { 'heartbeat.interval': '1s', 'heartbeat.timeout': '5s' };
    await job.edit('frozen', { flinkConfiguration: quickly });
    const status = await job.untilCounting('frozen');
    for (let losses = 1; losses <= 3; losses += 1) {
      const { pid } = suite.yarn.containers(status.application.id).find(({ role }) => role === 'taskmanager');
      process.kill(pid, 'SIGSTOP');
      const lost = await suite.untilJob('orders', (now) => now.status.ledger.run.failures?.count >= losses);
      assert.equal(lost.status.lastIncident.reason, 'TaskManagerSilent');
      await eventually(
        () => suite.yarn.containers(status.application.id),
        (all) => all.every((each) => each.pid !== pid),
      );
      await assertStillDeployed('frozen', status);
    }
  });

  it('is deployed again after an outage that the old revision has met too', async () => {
    const outage = join(suite.dir, 'outage');
    await job.edit('fourth', { options: ['--fail-while', outage] });
    await job.untilCounting('fourth');
    await job.edit('fifth', { options: ['--fail-while', outage] });
    await job.untilCounting('fifth');
    writeFileSync(outage, '');
    const back = await suite.untilJob('orders', ({ status }) => status.ledger.cleared);
    assert.match(condition(back, 'Stalled').message, /^The job keeps failing: .* Rolled back .* To try again/);
    rmSync(outage);
    await suite.untilJob('orders', ({ status }) => status.lastIncident.reason === 'TryingAgain', {
      timeoutMs: 300_000,
    });
    await job.untilCounting('fifth');
    assertContinuous(job.out.records(), { replay: true });
  });
});
