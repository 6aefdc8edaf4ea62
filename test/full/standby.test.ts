import assert from 'node:assert/strict';
import { assertNothingRuns, assertWarmedUp, CountingJob } from '../support/jobs.ts';
import { assertContinuous } from '../support/output.ts';
import { useSuite } from '../support/suite.ts';

const recovery = { standby: true };

const killJobManager = ({ yarn }, { application }) =>
  process.kill(yarn.containers(application.id).find(({ role }) => role === 'jobmanager').pid, 'SIGKILL');

/** The run is on the cluster that stood by, and has a standby of its own. */
const hasMovedTo =
  ({ standby }) =>
  (now) =>
    now.application.id === standby.applicationId && now.standby;

for (const [mode, flinkVersion] of [
  ['per-job', '1.20'],
  ['application', '2.3'],
]) {
  /** The steps share one job, and each starts where the one before ended. */
  describe(`a job with a standby, in ${mode} mode on Flink ${flinkVersion}`, function () {
    this.bail(true);
    const suite = useSuite();
    let job;
    let status;

    it('gets a second cluster whose TaskManagers are warm, and usage counts it', async () => {
      job = new CountingJob(suite, 'twice');
      await job.create('first', { mode, flinkVersion });
      const alone = await job.untilCounting('first');
      await job.patch({ recovery });
      status = await job.untilCounting('first', ({ standby }) => standby);
      await assertWarmedUp(suite, { application: { id: status.standby.applicationId } });
      assert.deepEqual([status.job.id, status.usage.memoryMB], [alone.job.id, 2 * alone.usage.memoryMB]);
    });

    it('resumes there after its JobManager is killed', async () => {
      killJobManager(suite, status);
      status = await job.untilCounting('first', hasMovedTo(status));
      assert.match(status.job.restoredFrom, /chk-\d+$/);
      assertContinuous(job.out.records(), { replay: true });
    });

    if (mode === 'per-job')
      it('has an edit tried and run there, with no other JobManager', async () => {
        const { length } = await suite.applications('twice');
        await job.edit('second');
        status = await job.untilCounting('second', hasMovedTo(status));
        assert.equal((await suite.applications('twice')).length, length);
        assertContinuous(job.out.records(), { replay: true });
      });

    it('leaves nothing running when it is deleted', async () => {
      await suite.delete('flinkjob', 'twice');
      await assertNothingRuns(suite, 'twice');
    });
  });
}

describe('a session with a standby', () => {
  const suite = useSuite();

  it('has its job resume there after its JobManager is killed', async () => {
    await suite.applySession('shared', { recovery });
    const job = new CountingJob(suite, 'guest');
    await job.create('first', { session: { name: 'shared' } });
    await job.untilCounting('first');
    const { status } = await suite.until('flinksession', 'shared', (session) => session.status.standby);
    killJobManager(suite, status);
    await job.untilCounting('first', ({ application }) => application.id === status.standby.applicationId);
    assertContinuous(job.out.records(), { replay: true });
  });
});
