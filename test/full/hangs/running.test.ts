import assert from 'node:assert/strict';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { assertContinuous, CountingJob, condition, isReady, useSuite } from '../../support/index.ts';
import { sideBySide } from '../../support/side-by-side.ts';

const MINUTE = 60_000;

describe('jobs that do not get on', function () {
  this.timeout(10 * MINUTE);
  const suite = useSuite();
  const says = (reason) => (job) => condition(job, 'Ready')?.reason === reason;

  async function remove(job) {
    await job.patch({ deletionPolicy: 'cancel' });
    await suite.delete('flinkjob', job.name);
  }

  sideBySide({
    async 'a task that blocks is named within three minutes, and a fix deploys from the newest checkpoint'() {
      const [job, trap] = [new CountingJob(suite, 'blocks'), join(suite.dir, 'blocks')];
      await job.create('first', { options: ['--hang', 'record', '--hang-while', trap] });
      await job.untilCounting('first');
      await writeFile(trap, '');
      const stuck = await suite.untilJob(job.name, says('NotProgressing'), { timeoutMs: 3 * MINUTE });
      assert.match(condition(stuck, 'Ready').message, /"Source: source -> count".*jobs\.Misbehaviour\.hangIfAsked/);
      assert.equal(stuck.status.job.health, 'stuck');

      await job.edit('fixed');
      const { job: fixed } = await job.untilCounting('fixed');
      assert.match(fixed.restoredFrom, new RegExp(`/${stuck.status.job.id}/chk-\\d+$`));
      assertContinuous(job.out.records(), { replay: true });
      await remove(job);
    },

    async 'on Flink 2, a task that gets going again is Ready again, in the same run'() {
      const [job, trap] = [new CountingJob(suite, 'pauses'), join(suite.dir, 'pauses')];
      await job.create('first', { flinkVersion: '2.3', options: ['--hang', 'snapshot', '--hang-while', trap] });
      const before = await job.untilCounting('first');
      await writeFile(trap, '');
      const stuck = await suite.untilJob(job.name, says('NotProgressing'), { timeoutMs: 3 * MINUTE });
      assert.match(condition(stuck, 'Ready').message, /jobs\.Counter\$Count\.snapshotState/);
      await rm(trap);
      assert.equal((await job.untilCounting('first')).job.id, before.job.id);
      await remove(job);
    },

    async 'a source with nothing to read is no hang'() {
      const job = new CountingJob(suite, 'idle');
      const flinkConfiguration = { 'execution.checkpointing.interval': '1h' };
      await job.create('first', { flinkConfiguration, options: ['--idle'] });
      await suite.untilJob(job.name, isReady);
      const hasHung = (now) => now.status.lastIncident !== undefined;
      await assert.rejects(suite.untilJob(job.name, hasHung, { timeoutMs: 3 * MINUTE }));
      assert.ok(isReady(await suite.get('flinkjob', job.name)));
      await remove(job);
    },

    async 'an open() that never returns is rolled back after stableTimeout, and named'() {
      const job = new CountingJob(suite, 'opens');
      await job.create('first', { upgrade: { stableTimeout: '40s', preflightOn: 'live' } });
      await job.untilCounting('first');
      await job.edit('never', { options: ['--hang', 'open'] });
      const { reason, message } = await suite.untilStalled(job.name, { timeoutMs: 3 * MINUTE });
      assert.equal(reason, 'NotStable');
      assert.match(message, /hangs as it starts.*jobs\.Counter\$Count\.initializeState/);
      await job.out.untilRecords(job.out.records().length + 5);
      assertContinuous(job.out.records());
      await remove(job);
    },

    async 'a close() that never returns does not keep the next run from its savepoint'() {
      const job = new CountingJob(suite, 'closes');
      await job.create('first', { upgrade: { preflightOn: 'live' }, options: ['--hang', 'close'] });
      await job.untilCounting('first');
      await job.edit('second');
      const { status } = await suite.untilJob(job.name, isReady, { timeoutMs: 4 * MINUTE });
      assert.match(status.job.restoredFrom, /savepoint-/);
      assertContinuous(job.out.records());
      await remove(job);
    },
  });
});
