import assert from 'node:assert/strict';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertContinuous, CountingJob, condition, isReady, useSuite } from '../../support/index.ts';
import { sideBySide } from '../../support/side-by-side.ts';

const MINUTE = 60_000;
const LAST_STATE = { job: { upgradeMode: 'last-state' }, upgrade: { preflightOn: 'live' } };

describe('jobs that are hard to stop or to watch', function () {
  this.timeout(10 * MINUTE);
  const suite = useSuite();

  sideBySide({
    async 'a job that a session can neither start nor cancel is named and rolled back, and its neighbour moves on'() {
      const [job, neighbour] = ['splits', 'neighbour'].map((name) => new CountingJob(suite, name));
      await suite.applySession('shared', { taskManager: { slots: 2 } });
      const inSession = { session: { name: 'shared' }, upgrade: { preflightOn: 'live' } };
      await neighbour.create('first', inSession);
      const before = await neighbour.untilCounting('first');
      await job.create('first', inSession);
      await job.untilCounting('first');

      await job.edit('never', { upgrade: { stableTimeout: '40s' }, options: ['--hang', 'splits'] });
      const isNamed = (now) => /cannot cancel job/.test(condition(now, 'Ready').message);
      await suite.untilJob(job.name, isNamed, { timeoutMs: 4 * MINUTE });
      const isBack = (now) => condition(now, 'RolledBack') && now.status.job.health === 'working';
      const back = await suite.untilJob(job.name, isBack, { timeoutMs: 4 * MINUTE });
      assert.match(condition(back, 'Ready').message, /jobs\.HangingSplits\.createInputSplits/);
      const moved = await neighbour.untilCounting('first');
      assert.notEqual(moved.application.id, before.application.id);
      for (const { out } of [job, neighbour]) assertContinuous(out.records());
    },

    async 'the fix for a job that is under back pressure from its start deploys'() {
      const job = new CountingJob(suite, 'pressed');
      await job.create('first', { ...LAST_STATE, options: ['--back-pressure'] });
      await suite.untilJob(job.name, (now) => condition(now, 'Ready').reason === 'Stabilising');
      await job.edit('fixed');
      const { status } = await suite.untilJob(job.name, isReady, { timeoutMs: 2 * MINUTE });
      assert.equal(status.lastIncident.reason, 'CheckpointNotFresh');
      assert.equal(job.out.records().at(-1).label, 'fixed');
    },

    async 'checkpoints that Flink cannot start are reported, and so is an upgrade without a fresh one'() {
      const job = new CountingJob(suite, 'finishes');
      const flinkConfiguration = { 'execution.checkpointing.checkpoints-after-tasks-finish.enabled': false };
      await job.create('first', { ...LAST_STATE, flinkConfiguration, options: ['--short-source', '3000'] });
      await job.untilCounting('first');
      const isWarned = (now) => condition(now, 'Degraded')?.reason === 'CheckpointsFailing';
      const warned = await suite.untilJob(job.name, isWarned, { timeoutMs: 3 * MINUTE });
      assert.match(condition(warned, 'Degraded').message, /checkpoints-after-tasks-finish/);
      await job.edit('second', { flinkConfiguration: null, options: ['--short-source', '3000'] });
      assert.equal((await job.untilCounting('second')).lastIncident.reason, 'CheckpointNotFresh');
    },

    async 'exceptions of 2 MiB still show a crash loop'() {
      const [job, poison] = [new CountingJob(suite, 'verbose'), join(suite.dir, 'poison')];
      const flinkConfiguration = {
        'restart-strategy.type': 'fixed-delay',
        'restart-strategy.fixed-delay.attempts': 999,
        'restart-strategy.fixed-delay.delay': '3s',
      };
      await job.create('first', { flinkConfiguration, options: ['--fail-while', poison, '--fail-mb', '2'] });
      await job.untilCounting('first');
      await writeFile(poison, '');
      const failed = (times) => (now) => now.status.ledger.run.failures?.count >= times;
      const looping = await suite.untilJob(job.name, failed(10), { timeoutMs: 5 * MINUTE });
      assert.ok(!isReady(looping));
      assert.match(looping.status.lastIncident.message, /Failing while/);
      await rm(poison);
      await job.untilCounting('first');
    },

    async 'a last-state upgrade waits for a checkpoint that takes half a minute'() {
      const [job, trap] = [new CountingJob(suite, 'slow'), join(suite.dir, 'slow')];
      const flinkConfiguration = { 'execution.checkpointing.interval': '1h' };
      await job.create('first', {
        ...LAST_STATE,
        flinkConfiguration,
        options: ['--hang', 'snapshot', '--hang-while', trap],
      });
      await job.untilCounting('first');
      await writeFile(trap, '');
      await job.edit('second');
      await suite.untilJob(job.name, (now) => /last checkpoint/.test(condition(now, 'Ready').message));
      const { count } = job.out.records().at(-1);
      await sleep(30_000);
      await rm(trap);
      assert.equal((await job.untilCounting('second')).lastIncident, undefined);
      assert.ok(job.out.records().find(({ label }) => label === 'second').count > count);
    },
  });
});
