import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { issueCertificate, makeAuthority } from '../../sandbox/certificates.ts';
import { logFile } from '../../sandbox/daemons.ts';
import { frontProxyDir } from '../../sandbox/kubernetes.ts';
import { API_SERVICE, untilAvailable } from '../../sandbox/self-service.ts';
import {
  assertContinuous,
  attemptsOf,
  COUNTER,
  CountingJob,
  eventually,
  isReady,
  killDaemon,
  restartDaemon,
  useSuite,
} from '../support/index.ts';
import { enableSelfService, ROOT, userWith } from '../support/self-service.ts';

const PASSWORD = 'hunter"2 & more';

describe('self-service, for a user with `edit` in one namespace and no route to Hadoop', function () {
  this.timeout(300_000);
  // Both namespaces run as one Hadoop user, so only self-service keeps them apart.
  const suite = useSuite({
    cluster: ({ namespace, outside }) => ({
      flinkRest: { managedTls: true },
      tenants: [{ namespaces: [namespace, outside.namespace], user: 'flink' }],
    }),
  });
  const roleOf = (purpose) => `${suite.namespace}-flink-yarn-operator-${purpose}`;
  const jars = () => `/user/flink/jars/${suite.namespace}`;
  const flinkConfigurationFrom = [{ key: 'orders.login', secretKeyRef: { name: 'login', key: 'value' } }];
  let service, editor, job, status, neighbour, jar;

  before(async () => {
    service = await enableSelfService(suite);
    suite.beforeTearDown.push(() => suite.hdfs.remove(jars()));
    editor = await userWith(suite, 'editor', 'edit');
    await suite.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'login' },
      stringData: { value: PASSWORD },
    });
    job = new CountingJob(suite, 'orders');
    await job.create('first', { flinkConfigurationFrom });
    await suite.outside.apply({ ...suite.job('shared', {}), kind: 'FlinkSession' });
    status = await job.untilCounting('first');
    neighbour = await suite.outside.until('flinksession', 'shared', isReady);
    jar = join(suite.dir, 'counter.jar');
    writeFileSync(jar, await suite.hdfs.read('/jobs/counter.jar'));
  });

  describe('the commands', () => {
    it('show the live status', async () => {
      const { out } = await editor.cli(['status', 'orders']);
      assert.match(out, /Last checkpoint +#\d+/);
      assert.match(out, /Job graph[^]*Source: source/);
      assert.doesNotMatch(out, /Left out/);
    });

    it('show the history from HDFS', async () => {
      const { out, err } = await editor.cli(['history', 'orders']);
      assert.match(out, new RegExp(`current +Job ${status.job.id}`));
      assert.equal(err, '');
    });

    it("print a TaskManager's log, and the cause if there is no such log", async () => {
      assert.match((await editor.cli(['logs', 'orders', '-t'])).out, /TaskExecutor/);
      assert.equal((await editor.cli(['logs', 'orders', '--tail', '3'])).out.trimEnd().split('\n').length, 3);
      assert.match((await editor.cli(['logs', 'orders', '-t', '9'], { code: 1 })).err, /has had 1 TaskManager/);
    });

    it("follow a log for longer than the API server's minute, with no line twice", async () => {
      const child = editor.startCli(['logs', 'orders', '-f', '--tail', '1']);
      let out = '';
      child.stdout.on('data', (chunk) => (out += chunk));
      const completed = () => [...out.matchAll(/Completed checkpoint (\d+)/g)].map(([, id]) => Number(id));
      try {
        const ids = await eventually(completed, ({ length }) => length > 65, { timeoutMs: 200_000 });
        assert.deepEqual(
          ids,
          ids.map((_, n) => ids[0] + n),
        );
      } finally {
        child.kill();
      }
    });

    it('plan an edit, a new job and a mistake, and change nothing', async () => {
      const { spec } = await suite.get('flinkjob', 'orders');
      const plan = async (name, change, code = 0) =>
        (
          await editor.cli(['plan', '-f', '-'], {
            input: stringify(suite.job(name, { ...spec, job: { ...spec.job, ...change } })),
            code,
          })
        ).out;
      assert.match(await plan('orders', {}), /nothing restarts/);
      assert.match(await plan('orders', { args: ['--label', 'other'] }), /would restart[^]*stops with a savepoint/);
      assert.match(await plan('another', {}), /would start/);
      assert.match(await plan('orders', { jarURI: 'hdfs:///jobs/none.jar' }, 1), /would be refused[^]*none.jar/);
      assert.equal(await suite.hdfs.exists(`/user/flink/flink-yarn/${suite.namespace}/another`), false);
    });

    it('try a query', async () => {
      const args = ['sql', '--cluster', suite.cluster, '-o', 'json'];
      const { out } = await editor.cli(args, { input: 'SELECT 6 * 7 AS n' });
      assert.deepEqual(JSON.parse(out), { op: '+I', row: { n: 42 } });
    });

    it("upload a jar into the namespace's own folder, and nowhere else", async () => {
      const upload = (args = [], code = 0) =>
        editor.cli(['upload', jar, '--cluster', suite.cluster, ...args], { code });
      assert.equal((await upload()).out, `${suite.sandbox.hadoop.fileSystem}${jars()}/counter.jar\n`);
      assert.deepEqual(await suite.hdfs.read(`${jars()}/counter.jar`), readFileSync(jar));
      assert.match((await upload()).err, /there already/);
      writeFileSync(
        jar,
        readFileSync(jar).map((byte, at) => (at === 10 ? byte ^ 1 : byte)),
      );
      assert.match((await upload([], 1)).err, /other content.*--overwrite/);
      await upload(['--overwrite']);
      assert.deepEqual(await suite.hdfs.read(`${jars()}/counter.jar`), readFileSync(jar));

      const theirs = `/user/flink/jars/${suite.outside.namespace}`;
      for (const to of [theirs, `../${suite.outside.namespace}`])
        assert.match(
          (await upload(['--to', to], 1)).err,
          /uploads only to[^]*Directly: Reaching Hadoop takes the right/,
        );
      assert.equal(await suite.hdfs.exists(theirs), false);
    });
  });

  describe("Flink's web UI", () => {
    it('opens, although the JobManager answers only a client with a certificate', async () => {
      const { address, restPort } = status.jobManager;
      await assert.rejects(fetch(`http://${address}:${restPort}/overview`));
      assert.match(await editor.get('flinkjobs/orders/proxy/'), /<flink-root/);
      const { jobs } = JSON.parse(await editor.get('flinkjobs/orders/proxy/jobs/overview'));
      assert.ok(jobs.some(({ jid }) => jid === status.job.id));
    });

    it('shows no secret', async () => {
      const settings = JSON.parse(await editor.get('flinkjobs/orders/proxy/jobmanager/config'));
      assert.equal(settings.find(({ key }) => key === 'orders.login').value, '[secret]');
      for (const path of ['proxy/jobmanager/log', 'log'])
        assert.doesNotMatch(await editor.get(`flinkjobs/orders/${path}`), /hunter/);
    });

    it('confirms no guess at a secret', async () => {
      const guess = encodeURIComponent(`${PASSWORD.slice(0, 6)}… ${PASSWORD}`);
      for (const path of [
        `log?run=${guess}`,
        `proxy/jobs/metrics?get=a&agg=${guess}`,
        `proxy/jobs/${status.job.id}/exceptions?maxExceptions=${guess}`,
      ])
        await assert.rejects(
          editor.get(`flinkjobs/orders/${path}`),
          ({ message }) => !message.includes('[secret]'),
          path,
        );
    });

    it('cannot change the job, not even for the administrator', async () => {
      const ofJob = `jobs/${status.job.id}`;
      for (const path of [
        `${ofJob}/yarn-cancel`,
        `${ofJob}/yarn-stop`,
        `v1/${ofJob}/yarn-cancel`,
        `${ofJob}/yarn%2Dcancel`,
        'jars',
        'jars/a.jar/plan',
      ])
        await assert.rejects(editor.get(`flinkjobs/orders/proxy/${path}`), /read-only here/, path);
      const proxy = `${ROOT}/namespaces/${suite.namespace}/flinkjobs/orders/proxy`;
      await assert.rejects(editor.kubectl(['create', '--raw', `${proxy}/${ofJob}/stop`, '-f', '-'], '{}'), /Forbidden/);
      await assert.rejects(suite.kubectl('delete', '--raw', `${proxy}/cluster`), /takes only GET/);
      assert.equal((await job.untilCounting('first')).job.id, status.job.id);
      assertContinuous(job.out.records());
      assert.equal(attemptsOf(job.out.records()).length, 1);
    });
  });

  describe('another namespace', () => {
    it('gives nothing at any subresource', async () => {
      const other = suite.outside.namespace;
      const { resources } = JSON.parse(await editor.kubectl(['get', '--raw', ROOT]));
      assert.equal(resources.length, 11);
      for (const { name, verbs } of resources) {
        const path = `${ROOT}/namespaces/${other}/${name.replace('/', '/shared/')}`;
        await assert.rejects(
          editor.kubectl([verbs[0], '--raw', path, ...(verbs[0] === 'create' ? ['-f', '-'] : [])], '{}'),
          /Forbidden/,
          name,
        );
      }
      assert.match(
        await suite.kubectl('get', '--raw', `${ROOT}/namespaces/${other}/flinksessions/shared/live`),
        /"slots"/,
      );
    });

    it("gives nothing to a job that names that namespace's application", async () => {
      const applicationId = neighbour.status.application.id;
      const manifest = suite.job('curious', { session: { applicationId }, job: { jarURI: COUNTER } });
      const { out } = await editor.cli(['plan', '-f', '-'], { input: stringify(manifest), code: 1 });
      assert.match(out, /belongs to another namespace/);

      // A job's history on HDFS is the tenant's to write.
      const { line } = status.ledger;
      const entry = { kind: 'run', at: 1, job: 'f'.repeat(32), application: applicationId };
      await suite.hdfs.put(
        `/user/flink/flink-yarn/${suite.namespace}/orders/work/${line}/history/2020-01-01.1.jsonl`,
        JSON.stringify(entry),
      );
      assert.match(
        (await editor.cli(['logs', 'orders', '--run', 'ffffffff'], { code: 1 })).err,
        /belongs to another namespace/,
      );
    });

    it("shows in the cluster's capacity only as a sum", async () => {
      const { applications, queues } = JSON.parse(await editor.get(`yarnclusters/${suite.cluster}/capacity`));
      assert.deepEqual(
        applications.map(({ id }) => id),
        [status.application.id],
      );
      assert.ok(queues[0].heldMb > applications[0].memoryMb, JSON.stringify(queues));
    });
  });

  describe('the roles', () => {
    it('give `view` the live status and the history', async () => {
      const viewer = await userWith(suite, 'viewer', 'view');
      for (const path of ['live', 'history']) assert.ok(await viewer.get(`flinkjobs/orders/${path}`));
      assert.match(
        (await viewer.cli(['upload', jar, '--cluster', suite.cluster], { code: 1 })).err,
        /cannot create resource "jars\/proxy"/,
      );
      const input = stringify(suite.job('orders', { job: { jarURI: COUNTER } }));
      assert.match(
        (await viewer.cli(['plan', '-f', '-'], { input, code: 1 })).err,
        /cannot create resource "flinkjobs\/plan"/,
      );
    });

    it("can give the logs without Flink's UI", async () => {
      const reader = await userWith(suite, 'reader', roleOf('view'), roleOf('logs'));
      assert.match((await reader.cli(['logs', 'orders'])).out, /Completed checkpoint/);
      await assert.rejects(reader.get('flinkjobs/orders/proxy/overview'), /Forbidden/);
    });
  });

  describe('its own port', () => {
    const read = (name) => readFileSync(join(frontProxyDir(suite.sandbox), name), 'utf8');
    const frontProxy = () => ({ cert: read('front-proxy.crt'), key: read('front-proxy.key') });
    const issued = async (dir, name) => {
      const files = await issueCertificate(dir, name);
      return { cert: files['tls.crt'], key: files['tls.key'] };
    };
    const ADMIN = { 'X-Remote-User': 'admin', 'X-Remote-Group': 'system:masters' };

    /** The status of the reply. No body is ever sent. */
    async function call(
      identity,
      { path = 'flinkjobs/orders/history', headers = ADMIN, method = 'GET', namespace = suite.namespace } = {},
    ) {
      const options = {
        host: '127.0.0.1',
        port: service.port,
        rejectUnauthorized: false,
        agent: false,
        method,
        headers,
      };
      const sent = request({ ...options, ...identity, path: `${ROOT}/namespaces/${namespace}/${path}` });
      sent.flushHeaders();
      const [{ statusCode }] = await once(sent, 'response');
      sent.on('error', () => {}).destroy();
      return statusCode;
    }

    it("accepts only the API server's front-proxy certificate", async () => {
      assert.equal(await call(frontProxy()), 200);
      await assert.rejects(call({}));
      await makeAuthority(join(suite.dir, 'authority'));
      await assert.rejects(call(await issued(join(suite.dir, 'authority'), 'front-proxy')));
      assert.equal(await call(await issued(frontProxyDir(suite.sandbox), 'somebody')), 401);
      assert.equal(await call(frontProxy(), { headers: {} }), 401);
    });

    it('asks RBAC itself', async () => {
      assert.equal(await call(frontProxy(), { headers: { 'X-Remote-User': 'nobody' } }), 403);
    });

    it('refuses a request that is too large before it reads it', async () => {
      const post = (path, length) =>
        call(frontProxy(), { path, method: 'POST', headers: { ...ADMIN, 'Content-Length': length } });
      assert.equal(await post(`jars/${suite.cluster}/proxy?name=a.jar`, 2 ** 30 + 1), 413);
      assert.equal(await post('flinkjobs/orders/plan', 3 * 2 ** 20), 413);
    });

    it('gives a place back after each reply', async () => {
      for (let n = 0; n < 15; n += 1) assert.match(await editor.get('flinkjobs/orders/log?tail=1'), /"text"/);
    });

    it('slows down one namespace, and not the next', async () => {
      const ask = (namespace) => call(frontProxy(), { path: 'flinkjobs/none/live', namespace });
      const flood = () => Promise.all(Array.from({ length: 100 }, () => ask(suite.outside.namespace)));
      await eventually(flood, (codes) => codes.includes(429));
      assert.equal(await ask(suite.namespace), 404);
    });
  });

  describe('in an outage', () => {
    it('leaves the direct route to those who have it, and tells the others both causes', async () => {
      await killDaemon(suite.sandbox, service.daemon);
      assert.match((await suite.cli(['logs', 'orders'])).out, /Completed checkpoint/);
      assert.ok((await suite.cli(['upload', jar, '--cluster', suite.cluster])).out.includes(jars()));
      assert.match(
        (await editor.cli(['logs', 'orders'], { code: 1 })).err,
        /Self-service: [^]*Directly: Reaching Hadoop takes/,
      );
    });

    it('comes back with the same certificate, and mends an APIService that has lost it', async () => {
      const { caBundle } = (await suite.get('apiservice', API_SERVICE)).spec;
      await restartDaemon(suite.sandbox, service.daemon);
      await suite.patch('apiservice', API_SERVICE, { spec: { caBundle: null } });
      await suite.until('apiservice', API_SERVICE, ({ spec }) => spec.caBundle === caBundle);
      await untilAvailable(suite.sandbox);
      await eventually(() => editor.get('flinkjobs/orders/history'));
      assert.doesNotMatch(readFileSync(logFile(suite.sandbox, service.daemon), 'utf8'), /"level":"(error|warn)"/);
    });
  });
});
