import assert from 'node:assert/strict';
import { assertContinuous, attemptsOf, CountingJob, useSuite } from '../../support/index.ts';

describe('a job whose edit is refused', () => {
  const suite = useSuite();

  for (const [field, value] of Object.entries({ upgradeMode: 'stateless', multiPart: true })) {
    it(`heals with its state, although the edit has ${field}: ${value}`, async () => {
      const job = new CountingJob(suite, field.toLowerCase());
      await job.create('first');
      const killed = await job.untilCounting('first');
      await job.edit('never', { job: { jarURI: 'hdfs:///jobs/cuonter.jar', [field]: value } });
      assert.match((await suite.untilStalled(job.name)).message, /cuonter\.jar/);

      await suite.yarn.kill(killed.application.id);
      const [{ attempt }] = job.out.records();
      const records = await job.out.untilRecords(5, (record) => record.attempt !== attempt);
      assert.equal(attemptsOf(records).at(-1)[0].label, 'first');
      assertContinuous(records, { replay: true });
      const { status } = await suite.untilJob(
        job.name,
        (now) => now.status.job.id !== killed.job.id && now.status.job.restoredFrom,
      );
      assert.match(status.job.restoredFrom, new RegExp(`/${killed.job.id}/chk-\\d+$`));

      await job.patch({ deletionPolicy: 'cancel' });
      await suite.delete('flinkjob', job.name);
    });
  }
});
