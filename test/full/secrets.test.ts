import assert from 'node:assert/strict';
import { once } from 'node:events';
import { startCli } from '../support/cli.ts';
import { eventually, isReady, useSuite } from '../support/index.ts';
import { secret, untilPrinted } from '../support/programs.ts';
import { enableSelfService, userWith } from '../support/self-service.ts';

/** However a value is quoted, its word would show. */
const VALUES = {
  LOGIN: `pa$s"\\ it's swordfish`,
  PRINTED: `it's "é" barracuda`,
  THROWN: `it's "é" halibut`,
};
const ACCESS_KEY = 'AKIAMACKEREL';
const WORDS = /.{0,60}(swordfish|barracuda|halibut|mackerel)/gi;

const assertMasked = (text) => {
  assert.deepEqual(text.match(WORDS)?.slice(0, 3), undefined);
  assert.match(text, /\[secret\]/);
};

const SOURCE = "CREATE TABLE s (x INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1');";
const SCRIPTS = {
  printer: `${SOURCE} CREATE TABLE t (x INT) WITH ('connector' = 'print', 'print-identifier' = '\${PRINTED}');
    INSERT INTO t SELECT x FROM s;`,
  thrower: `SET 'restart-strategy.type' = 'none';
    ${SOURCE} CREATE TABLE t (x INT) WITH ('connector' = 'blackhole');
    INSERT INTO t SELECT CAST('\${THROWN}' || CAST(x AS STRING) AS INT) FROM s;`,
};

describe("a session's secrets, after each Secret has changed and a failed job has been deleted", function () {
  this.timeout(300_000);
  const suite = useSuite({ cluster: () => ({ flinkConfiguration: { 's3.access-key': ACCESS_KEY } }) });
  let failed;

  before(async () => {
    const from = (key) => ({ key, secretKeyRef: { name: 'session', key: 'LOGIN' } });
    await suite.apply(
      secret('session', { LOGIN: VALUES.LOGIN }),
      secret('printer', { PRINTED: VALUES.PRINTED }),
      secret('thrower', { THROWN: VALUES.THROWN }),
    );
    await suite.applySession('shared', {
      flinkVersion: '2.3',
      taskManager: { slots: 2 },
      flinkConfigurationFrom: [from('containerized.master.env.X'), from('containerized.taskmanager.env.X')],
    });
    for (const [name, script] of Object.entries(SCRIPTS)) {
      const sql = { script, variablesFrom: [{ secretRef: { name } }] };
      await suite.applyJob(name, { session: { name: 'shared' }, job: { sql }, restartPolicy: { maxRestarts: 0 } });
    }
    await untilPrinted(suite, (await suite.untilJob('printer', isReady)).status, /barracuda/);
    failed = await suite.untilPhase('thrower', 'Failed');
    await suite.delete('flinkjob', 'thrower');
    await suite.delete('secret', 'thrower');
    await suite.apply(secret('session', { LOGIN: 'another' }), secret('printer', { PRINTED: 'another' }));
  });

  after(async () => {
    await suite.delete('flinkjob', 'printer');
    await suite.delete('flinksession', 'shared');
  });

  it('were masked in the status of that job, which kept its reason', () => {
    assertMasked(JSON.stringify(failed.status));
    assert.equal(failed.status.ledger.run.ending.cause.reason, 'JobFailed');
  });

  function itMasksLogs(cli) {
    it('are masked in the standard output of a job', async () => {
      assertMasked((await cli(['logs', 'printer', '-t', '--stream', 'out'])).out);
    });

    it("are masked in the session's log, which has the settings and the failure", async () => {
      const { out } = await cli(['logs', 'shared']);
      assertMasked(out);
      assert.match(out, /NumberFormatException.*\[secret\]/);
    });
  }

  describe('on the direct route', () => {
    itMasksLogs((args) => suite.cli(args));

    it("are masked in the console's logs, and in the Flink UI that it opens", async () => {
      const child = startCli(['ui', '--no-open', '-n', suite.namespace], {
        env: { KUBECONFIG: suite.sandbox.kubernetes.kubeconfig },
      });
      try {
        const address = new URL(/http\S+/.exec(await once(child.stdout, 'data'))[0]);
        const headers = { Authorization: `Bearer ${address.searchParams.get('secret')}` };
        const ask = (part, method) =>
          fetch(`${address.origin}/api/flinksessions/${suite.namespace}/shared/${part}`, { method, headers });
        assertMasked(await (await ask('log', 'GET')).text());
        const { url } = await (await ask('flink-ui', 'POST')).json();
        assertMasked(await (await fetch(`${url}jobmanager/config`)).text());
      } finally {
        child.kill();
      }
    });
  });

  describe('through self-service', () => {
    let editor;

    before(async () => {
      await enableSelfService(suite);
      editor = await userWith(suite, 'editor', 'edit');
    });

    itMasksLogs((args) => editor.cli(args));

    for (const page of ['jobmanager/config', 'jobmanager/logs/launch_container.sh'])
      it(`are masked in Flink's page ${page}`, async () => {
        assertMasked(await editor.get(`flinksessions/shared/proxy/${page}`));
      });

    it("are masked in a TaskManager's launch script, and in the failed job's exceptions", async () => {
      const get = (page) => editor.get(`flinksessions/shared/proxy/${page}`);
      const [{ id }] = JSON.parse(await get('taskmanagers')).taskmanagers;
      assertMasked(await get(`taskmanagers/${id}/logs/launch_container.sh`));
      assertMasked(await get(`jobs/${failed.status.job.id}/exceptions`));
    });

    it("are out of a viewer's reach, who gets neither logs nor Flink's UI", async () => {
      const viewer = await userWith(suite, 'viewer', 'view');
      await eventually(() => viewer.get('flinkjobs/printer/history'));
      for (const path of ['log', 'proxy/overview'])
        await assert.rejects(viewer.get(`flinkjobs/printer/${path}`), /Forbidden/);
    });
  });
});
