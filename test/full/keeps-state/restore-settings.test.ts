import assert from 'node:assert/strict';
import { flinkJar } from '../../../sandbox/downloads.ts';
import {
  askJobManager,
  assertContinuous,
  attemptsOf,
  CountingJob,
  condition,
  eventually,
  isReady,
  useSuite,
} from '../../support/index.ts';
import { countingScript, NumberingJob, secret } from '../../support/programs.ts';

const NAMES = {
  path: ['execution.state-recovery.path', 'execution.savepoint.path'],
  claim: ['execution.state-recovery.claim-mode', 'execution.savepoint-restore-mode'],
  ignore: ['execution.state-recovery.ignore-unclaimed-state', 'execution.savepoint.ignore-unclaimed-state'],
};

/** Counter's option that makes main() set these, each under both of its names. */
const setting = (values) => [
  '--set',
  Object.entries(values)
    .flatMap(([option, value]) => NAMES[option].map((name) => `${name}=${value}`))
    .join(),
];

const checkpointsOf = (status) => askJobManager(status, `/jobs/${status.job.id}/checkpoints`);
const withoutAuthority = (uri) => uri.replace(/^\w+:(\/\/[^/]*)?/, '');

/** Gives the path that Flink says the run has restored, which the status must name too. */
async function restoredBy(status) {
  const path = withoutAuthority((await checkpointsOf(status)).latest.restored.external_path);
  assert.equal(withoutAuthority(status.job.restoredFrom), path);
  return path;
}

for (const flinkVersion of ['1.20', '2.3']) {
  describe(`restore settings in a program, on Flink ${flinkVersion}`, () => {
    const suite = useSuite();
    /** A savepoint of Counter from before all that the tests count. */
    let early;

    async function savepointOf(job) {
      const { status } = await suite.takeSavepoint(job.name, { jobName: job.name });
      return status.path;
    }

    for (const mode of ['per-job', 'application']) {
      /** The steps share one job, and each starts where the one before ended. */
      describe(`in ${mode} mode`, () => {
        let job;
        let status;

        before(async () => {
          job = new CountingJob(suite, mode);
          await job.create('first', { flinkVersion, mode, upgrade: { preflight: false } });
          status = await job.untilCounting('first');
          early = await savepointOf(job);
        });
        after(async () => {
          await job.patch({ deletionPolicy: 'cancel' });
          await suite.delete('flinkjob', job.name);
        });

        it("do not replace an upgrade's savepoint, nor claim it", async () => {
          await job.edit('second', { options: setting({ path: early, claim: 'CLAIM' }) });
          status = await job.untilCounting('second');
          assertContinuous(job.out.records());
          assert.equal(await restoredBy(status), withoutAuthority(status.lastSavepoint.path));
          // Flink deletes a savepoint that it has claimed as soon as a checkpoint replaces it.
          await eventually(async () => (await checkpointsOf(status)).counts.completed > 3);
          assert.ok(await suite.hdfs.exists(`${withoutAuthority(status.lastSavepoint.path)}/_metadata`));
        });

        it('do not replace the checkpoint that a healing starts from', async () => {
          const killed = status;
          await suite.yarn.kill(killed.application.id);
          status = await job.untilCounting('second', (now) => now.job.id !== killed.job.id);
          assert.match(await restoredBy(status), new RegExp(`/${killed.job.id}/chk-\\d+$`));
          assertContinuous(job.out.records(), { replay: true });
        });

        if (mode === 'application') return;

        const dropping = ['--uid', 'renamed', ...setting({ ignore: true })];

        it('do not let a preflight pass that would drop state', async () => {
          await job.edit('never', { options: dropping, upgrade: { preflight: true, preflightOn: 'live' } });
          const isOver = (now) => condition(now, 'Stalled') || now.status.job.id !== status.job.id;
          assert.equal(condition(await suite.untilJob(job.name, isOver), 'Stalled')?.reason, 'StateMismatch');
        });

        it('do not let a preflight pass that names a snapshot for a start from none', async () => {
          await job.edit('never', { options: setting({ path: early }), job: { upgradeMode: 'stateless' } });
          assert.equal((await suite.untilStalled(job.name)).reason, 'SnapshotInProgram');
          assert.equal((await suite.get('flinkjob', job.name)).status.job.id, status.job.id);
        });

        it('do not drop state when there is no preflight', async () => {
          await job.edit('unchecked', { options: dropping, job: { upgradeMode: null }, upgrade: { preflight: false } });
          const isOver = (now) => condition(now, 'RolledBack') || job.out.records().at(-1).label === 'unchecked';
          assert.match(condition(await suite.untilJob(job.name, isOver), 'RolledBack')?.message, /state does not fit/);
          const records = await job.out.untilRecords(job.out.records().length + 5);
          assert.ok(records.every(({ label }) => label !== 'unchecked'));
          assertContinuous(records, { replay: true });
        });
      });
    }

    describe('of a job that the operator starts from no snapshot', () => {
      const session = { name: 'shared' };
      before(() => suite.applySession(session.name, { flinkVersion }));
      after(() => suite.delete('flinksession', session.name));

      async function assertRefused(name) {
        const isOver = (now) => condition(now, 'Stalled') || now.status.job?.state === 'RUNNING';
        const stalled = condition(await suite.untilJob(name, isOver), 'Stalled');
        assert.equal(stalled?.reason, 'SnapshotInProgram');
        assert.match(stalled.message, /job\.initialSavepointPath/);
        await suite.delete('flinkjob', name);
      }

      for (const [where, spec] of Object.entries({
        session: { session },
        application: { mode: 'application', flinkVersion },
      })) {
        it(`are refused in ${where} mode, if they name one`, async () => {
          const job = new CountingJob(suite, `new-${where}`);
          await job.create('never', { ...spec, options: setting({ path: early }) });
          await assertRefused(job.name);
          assert.deepEqual(job.out.records(), []);
        });
      }

      it('are refused if a SQL script names one, also where a variable hides the option', async () => {
        const job = new NumberingJob(suite, 'script', 'rows');
        const script = `SET '\${OPTION}' = '${early}'; ${countingScript('never').replace('${FOLDER}', job.folder)}`;
        await suite.apply(secret('variables', { OPTION: NAMES.path[1] }));
        await suite.applyJob(job.name, {
          session,
          job: { sql: { script, variablesFrom: [{ secretRef: { name: 'variables' } }] } },
        });
        await assertRefused(job.name);
      });
    });

    describe("beside a Janino that hides Flink's", () => {
      const uri = `hdfs://${suite.hdfsDir}/janino.jar`;
      const spec = { flinkVersion, files: [{ name: 'janino.jar', uri, as: 'classpath' }], deletionPolicy: 'cancel' };
      before(async () => suite.hdfs.upload(await flinkJar('janino', '2.7.8', 'org.codehaus.janino'), uri));

      it('are left to main() in a second application, and the job is not blamed for the first', async () => {
        const job = new CountingJob(suite, 'janino-application');
        await job.create('first', { ...spec, mode: 'application' });
        assert.equal((await job.untilCounting('first')).lastIncident, undefined);
        assert.deepEqual([(await suite.hosts(job.name)).length, job.out.invocations().length], [2, 1]);
        await suite.delete('flinkjob', job.name);
      });

      it('make the operator give up a run that has restored another snapshot', async () => {
        const job = new CountingJob(suite, 'janino-per-job');
        await job.create('first', { ...spec, upgrade: { preflight: false } });
        await job.untilCounting('first');
        await job.edit('rewound', { options: setting({ path: await savepointOf(job) }) });
        const isOver = (now) => condition(now, 'Stalled') || isReady(now);
        assert.match(
          condition(await suite.untilJob(job.name, isOver), 'Stalled')?.message,
          /sets a snapshot to restore/,
        );
        const isOfFirst = ({ label }) => label === 'first';
        const [first] = attemptsOf(job.out.records());
        assertContinuous((await job.out.untilRecords(first.length + 5, isOfFirst)).filter(isOfFirst));
      });
    });
  });
}
