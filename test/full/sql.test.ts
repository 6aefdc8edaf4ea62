import assert from 'node:assert/strict';
import { cli } from '../support/cli.ts';
import { assertNothingRuns, homeOf, useSuite } from '../support/index.ts';
import { assertWarmedUp } from '../support/jobs.ts';
import { configMap, countingScript, NumberingJob, secret } from '../support/programs.ts';

const SCRIPT = countingScript('first');
const MISTAKEN = SCRIPT.replace('ORDER BY t', 'ORDER BY absent');
const STATELESS = SCRIPT.replace(/COUNT\(\*\) OVER \(.*?\)/, 'CAST(x AS BIGINT)');
const variablesFrom = [{ secretRef: { name: 'variables' } }];
const configMapKeyRef = { name: 'script', key: 'count.sql' };

for (const flinkVersion of ['1.20', '2.3']) {
  /** The steps share one job, and each starts where the one before ended. */
  describe(`a stateful SQL job on Flink ${flinkVersion}`, function () {
    this.bail(true);
    const suite = useSuite();
    let job;

    before(async () => {
      job = new NumberingJob(suite, 'numbers', "o'clock; rows");
      await suite.apply(
        secret('variables', { FOLDER: `${job.folder}\n` }),
        configMap('script', { 'count.sql': `\ufeff${SCRIPT.replaceAll('\n', '\r\n')}` }),
      );
    });

    const manifest = (sql) => suite.job('numbers', { flinkVersion, job: { sql: { ...sql, variablesFrom } } });
    const edit = (script, spec) => job.patch({ ...spec, job: { sql: { configMapKeyRef: null, script } } });

    async function plan(sql, code = 0, ...flags) {
      const env = { KUBECONFIG: suite.sandbox.kubernetes.kubeconfig };
      const input = JSON.stringify(manifest(sql));
      const args = ['plan', '-n', suite.namespace, '-f', '-', '-o', 'json', ...flags];
      return JSON.parse((await cli(args, { env, input, code })).out)[0];
    }

    it('runs from a ConfigMap saved on Windows, with a variable from a Secret', async () => {
      await suite.apply(manifest({ configMapKeyRef }));
      await job.untilNextRun('first');
      assert.equal(job.status.job.name, 'counting; in SQL');
    });

    it('recovers from a checkpoint with the script that was deployed, whatever its ConfigMap now holds', async () => {
      await suite.apply(configMap('script', { 'count.sql': MISTAKEN }));
      job.killJobManager();
      await job.untilNextRun('first');
      assert.match(job.status.job.restoredFrom, /chk-\d+$/);
    });

    it('runs on when a new statement fails, and shows which', async () => {
      await edit(MISTAKEN);
      const { reason, message } = await job.untilRefused();
      assert.equal(reason, 'SqlFailed');
      assert.match(
        message,
        /Column 'absent' not found.*\nThe statement at line 10: EXECUTE STATEMENT SET BEGIN INSERT/,
      );
    });

    it('runs on when an edited query has no place for its state, and names the operator', async () => {
      await edit(STATELESS);
      const { reason, message } = await job.untilRefused();
      assert.equal(reason, 'StateMismatch', message);
      assert.match(message, /dropped: OverAggregate \w{6} .*from ticks/);
    });

    it('is upgraded in the same application, with exact state', async () => {
      const { application } = job.status;
      await edit(countingScript('second'));
      await job.untilNextRun('second');
      assert.equal(job.status.job.restoredFrom, job.status.lastSavepoint.path);
      assert.equal(job.status.application.id, application.id);
    });

    it('has its edits foretold by plan', async () => {
      const [same, edited, wrong] = await Promise.all([
        plan({ script: countingScript('second') }),
        plan({ script: STATELESS }),
        plan({ script: SCRIPT.replace('{FOLDER}', '{FODLER}') }, 1),
      ]);
      assert.equal(same.effect, 'none');
      assert.deepEqual([edited.effect, edited.path, edited.from], ['restart', 'in-place', 'savepoint']);
      assert.match(wrong.note, /InvalidScript: Line 8 .*FODLER/);
      assert.match((await plan({ script: STATELESS }, 1, '--preflight')).note, /StateMismatch: .*OverAggregate/);
    });

    it('is handed over to a new cluster whose TaskManagers are warm', async () => {
      await edit(countingScript('third'), { restartNonce: 1 });
      await job.untilNextRun('third');
      await assertWarmedUp(suite, job.status);
    });

    it('has its script tried behind a gate in application mode', async () => {
      await edit(STATELESS, { mode: 'application' });
      assert.equal((await job.untilRefused()).reason, 'StateMismatch');
      await edit(countingScript('fourth'));
      await job.untilNextRun('fourth');
      await assertWarmedUp(suite, job.status);
    });

    it('moves into a session, and is upgraded there', async () => {
      await suite.applySession('shared', { flinkVersion });
      const inSession = { mode: null, flinkVersion: null, session: { name: 'shared' } };
      await edit(countingScript('fifth'), { ...inSession, upgrade: { preflightOn: 'live' } });
      await job.untilNextRun('fifth');
      await edit(countingScript('sixth'));
      await job.untilNextRun('sixth');
      assert.equal(job.status.application.id, (await suite.get('flinksession', 'shared')).status.application.id);
    });

    it('leaves only its state when it is deleted', async () => {
      await suite.delete('flinkjob', 'numbers');
      await assertNothingRuns(suite, 'numbers');
      assert.equal(await suite.hdfs.exists(`${homeOf(suite, 'numbers')}/work`), false);
    });
  });
}
