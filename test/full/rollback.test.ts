import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { assertContinuous, condition, CountingJob, eventually, useSuite } from '../support/index.ts';

/** The steps share one job, and each starts where the one before ended. */
describe('a rollback', function () {
  this.bail(true);
  const suite = useSuite();
  let job;
  const untilCondition = async (type) => condition(await suite.untilJob('orders', (now) => condition(now, type)), type);

  before(async () => {
    job = new CountingJob(suite, 'orders');
    await job.create('first', { upgrade: { preflightOn: 'live' } });
    await job.untilCounting('first');
  });

  it('names state whose type has changed', async () => {
    await job.edit('never', { options: ['--text-state'] });
    const { message } = await untilCondition('RolledBack');
    assert.match(message, /from generation 2 .* to generation 1 .*its type has changed: .*StateMigrationException/);
    assertContinuous(job.out.records());
  });

  it('does not hide an outage that follows it', async () => {
    const { status } = await suite.untilJob('orders', (now) => now.status.ledger.run.stable);
    const { pid } = suite.yarn.containers(status.application.id).find(({ role }) => role === 'taskmanager');
    process.kill(pid, 'SIGKILL');
    const down = await suite.untilJob('orders', (now) => condition(now, 'Degraded')?.reason === 'NotRunning');
    assert.match(condition(down, 'Stalled').message, / Rolled back from generation 2/);
    await eventually(async () =>
      (await suite.events('orders')).some(({ type, reason }) => type === 'Warning' && reason === 'NotRunning'),
    );
    await suite.untilJob('orders', (now) => condition(now, 'Degraded')?.reason !== 'NotRunning');
  });

  it('returns to the new program if its state does not fit the previous one', async () => {
    const poison = join(suite.dir, 'poison');
    await job.edit('second', { options: ['--state-mb', '1', '--fail-while', poison] });
    await job.untilCounting('second');
    writeFileSync(poison, '');
    const { status } = await suite.untilJob('orders', (now) => condition(now, 'Degraded')?.reason === 'RollbackFailed');
    rmSync(poison);
    assert.match(
      condition({ status }, 'Degraded').message,
      /to generation 1 .* returned to generation 3 .*The state does not fit/,
    );
    assert.equal((await job.untilCounting('second')).revision.generation, 3);
    assertContinuous(job.out.records(), { replay: true });
  });
});
