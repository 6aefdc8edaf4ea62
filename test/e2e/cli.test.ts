import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { parse, stringify } from 'yaml';
import { cli, startCli } from '../support/cli.ts';
import {
  assertContinuous,
  attemptsOf,
  condition,
  COUNTER,
  CountingJob,
  eventually,
  homeOf,
  useSuite,
} from '../support/index.ts';

describe('the command line', function () {
  this.timeout(300_000);
  const suite = useSuite();
  const admin = () => ({ KUBECONFIG: suite.sandbox.kubernetes.kubeconfig });
  const run = (command, args = [], options = {}) => suite.cli([command, ...args], options);
  const asNewcomer = (args, options = {}) =>
    cli(args, { env: { HADOOP_CONF_DIR: suite.sandbox.hadoop.confDir, HADOOP_USER_NAME: 'flink' }, ...options });
  const webHdfs = (path, op) => fetch(`${suite.sandbox.hadoop.nameNodeUrl}/webhdfs/v1${path}?op=${op}&user.name=flink`);
  const statusOf = async (path) => (await (await webHdfs(path, 'GETFILESTATUS')).json()).FileStatus;
  const ownDir = () => `/user/flink/flink-yarn/${suite.namespace}/_files`;

  describe('with only a Hadoop config folder', () => {
    let jar;
    before(async () => {
      jar = join(suite.dir, 'counter.jar');
      writeFileSync(jar, Buffer.from(await (await webHdfs('/jobs/counter.jar', 'OPEN')).arrayBuffer()));
    });

    it('uploads a jar for all to read, and replaces another only when told to', async () => {
      const upload = (options = [], code = 0) => asNewcomer(['upload', jar, '--to', ownDir(), ...options], { code });
      assert.equal((await upload()).out, `${suite.sandbox.hadoop.fileSystem}${ownDir()}/counter.jar\n`);
      assert.equal((await statusOf(`${ownDir()}/counter.jar`)).permission, '644');
      assert.match((await upload()).err, /there already/);

      const other = readFileSync(jar);
      other[10] ^= 1;
      writeFileSync(jar, other);
      assert.match((await upload([], 1)).err, /other content.*--overwrite/);
      await upload(['--overwrite']);
      assert.deepEqual(Buffer.from(await (await webHdfs(`${ownDir()}/counter.jar`, 'OPEN')).arrayBuffer()), other);
    });

    it('publishes an archive or a folder, and never changes what is published', async () => {
      const home = join(suite.dir, 'flink-1.20.9');
      for (const file of ['lib/flink-dist-1.20.9.jar', 'plugins/metrics/a.jar', 'opt/b.jar', 'bin/flink']) {
        mkdirSync(join(home, file, '..'), { recursive: true });
        cpSync(jar, join(home, file));
      }
      await create({ file: `${home}.tgz`, cwd: suite.dir, gzip: true }, ['flink-1.20.9']);
      const to = `${ownDir()}/flink`;
      const { out, err } = await asNewcomer(['publish', `${home}.tgz`, '--to', to]);
      assert.deepEqual(parse(out), { distributions: [{ name: '1.20', path: suite.sandbox.hadoop.fileSystem + to }] });
      assert.match(err, /3 files/);
      assert.equal((await statusOf(`${to}/plugins/metrics`)).permission, '755');
      assert.match((await asNewcomer(['doctor', '--distribution', to])).out, /✓ Distribution +Flink 1\.20\.9/);

      writeFileSync(join(home, 'opt/b.jar'), 'other');
      assert.match((await asNewcomer(['publish', home, '--to', to], { code: 1 })).err, /b\.jar exists.*new folder/);
    });

    it('says what to do about a folder that the user may not write', async () => {
      assert.match((await asNewcomer(['upload', jar, '--user', 'nobody'], { code: 1 })).err, /--to.*--user/);
      const { out } = await asNewcomer(['doctor', '--user', 'nobody'], { code: 1 });
      assert.match(out, /✓ NameNode.*\n✗ State folder.*hdfs dfs -chown nobody/s);
    });
  });

  it('checks each hop through a YarnCluster, and stops at the first that fails', async () => {
    const doctor = async (args, code) =>
      JSON.parse((await run('doctor', ['--cluster', suite.cluster, '-o', 'json', ...args], { code })).out);
    assert.equal((await doctor([], 0)).find(({ hop }) => hop === 'NodeManagers').result, 'ok');
    const { hop, result } = (await doctor(['--queue', 'nowhere'], 1)).at(-1);
    assert.deepEqual([hop, result], ['Queue', 'failed']);
  });

  it('plans a new session', async () => {
    const input = stringify({ ...suite.job('shared', {}), kind: 'FlinkSession' });
    assert.match((await run('plan', ['-f', '-'], { input })).out, /FlinkSession .*shared: would start/);
  });

  describe('on a job', () => {
    let job;
    let savepoint;
    const metadataOf = (path) => statusOf(`${new URL(path).pathname}/_metadata`);
    before(() => {
      job = new CountingJob(suite, 'orders');
    });
    const manifest = ({ job: program, ...spec } = {}) =>
      suite.job('orders', {
        ...spec,
        job: { jarURI: COUNTER, args: ['--out', job.out.path, '--label', 'a'], ...program },
      });
    async function plan(change, code = 0) {
      const { out } = await run('plan', ['-f', '-', '-o', 'json'], { input: stringify(manifest(change)), code });
      const { resource: _, ...forecast } = JSON.parse(out)[0];
      return forecast;
    }

    it('plans a start, and writes nothing', async () => {
      assert.deepEqual(await plan(), { effect: 'start', from: 'empty' });
      assert.equal(await statusOf(homeOf(suite, 'orders')), undefined);
      assert.deepEqual(await suite.applications('orders'), []);
      await suite.applyText(stringify(manifest()));
      await job.untilCounting('a');
    });

    it('plans each kind of edit, and leaves the job alone', async () => {
      const before = await suite.get('flinkjob', 'orders');
      const args = ['--out', job.out.path, '--label', 'b'];
      const restart = { effect: 'restart', path: 'in-place', stop: 'savepoint', from: 'savepoint' };
      assert.deepEqual(await plan({ restartPolicy: { maxRestarts: 1 } }), { effect: 'none' });
      const { pause, ...inPlace } = await plan({ job: { args } });
      assert.deepEqual([inPlace, pause.savepoint, pause.lastState], [restart, 1, 1]);
      const stateless = await plan({ job: { args, upgradeMode: 'stateless' } });
      assert.deepEqual(stateless, { ...restart, stop: 'cancel', from: 'empty' });
      const { pause: _, ...handover } = await plan({ mode: 'application' });
      assert.deepEqual(handover, { ...restart, path: 'handover' });
      assert.deepEqual(await plan({ job: { state: 'suspended' } }), { effect: 'stop', stop: 'savepoint' });
      assert.match((await plan({ job: { jarURI: 'hdfs:///jobs/none.jar' } }, 1)).note, /^ArtifactNotFound/);
      assert.deepEqual((await suite.get('flinkjob', 'orders')).status.job, before.status.job);
      assert.equal((await suite.applications('orders')).length, 1);
    });

    it('shows the fleet, and the job with its graph', async () => {
      assert.match((await run('status')).out, /orders +Running +application_/);
      const { out } = await run('status', ['orders']);
      assert.match(
        out,
        /Revision +generation 1, hdfs:.*counter.jar, Flink 1\.20\.\d+\n +Records in .*since the tasks started/,
      );
      assert.match(out, /Last checkpoint +#\d+/);
      assert.match(out, /Job graph\n.*\n +1 +- +1 +RUNNING .*\d+%/);
      assert.match((await run('status', ['ordres'], { code: 1 })).err, /Did you mean "orders"/);
    });

    it('shows what status has to somebody who may not read YarnClusters', async () => {
      await suite.kubectl('create', 'serviceaccount', 'viewer');
      await suite.kubectl('create', 'role', 'viewer', '--verb=get', '--resource=flinkjobs');
      await suite.kubectl(
        'create',
        'rolebinding',
        'viewer',
        '--role=viewer',
        `--serviceaccount=${suite.namespace}:viewer`,
      );
      const config = parse(readFileSync(admin().KUBECONFIG, 'utf8'));
      const token = (await suite.kubectl('create', 'token', 'viewer')).trim();
      for (const entry of config.users) entry.user = { token };
      const env = { KUBECONFIG: join(suite.dir, 'viewer.kubeconfig') };
      writeFileSync(env.KUBECONFIG, stringify(config));
      assert.match((await run('status', ['orders'], { env })).out, /Recent runs.*Left out.*read YarnCluster/s);
      assert.match((await run('logs', ['orders'], { env, code: 1 })).err, /yarn logs -applicationId application_/);
    });

    it('follows a log, with no line twice', async () => {
      const env = admin();
      const child = startCli(['logs', 'orders', '-n', suite.namespace, '-f', '--tail', '0'], { env });
      let printed = '';
      child.stdout.on('data', (chunk) => (printed += chunk));
      const completed = () => [...printed.matchAll(/Completed checkpoint (\d+)/g)].map(([, id]) => Number(id));
      try {
        const ids = await eventually(completed, ({ length }) => length >= 3, { what: 'checkpoints in the log' });
        assert.deepEqual(ids.slice(0, 3), [ids[0], ids[0] + 1, ids[0] + 2]);
      } finally {
        child.kill();
        await once(child, 'close');
      }
    });

    it('does not import what the operator runs', async () => {
      const { application } = (await suite.get('flinkjob', 'orders')).status;
      const { err } = await asNewcomer(['import', '--application', application.id], { code: 1 });
      assert.match(err, /started by the operator/);
    });

    it('takes a savepoint', async () => {
      const { out } = await run('savepoint', ['orders', '--timeout', '90s']);
      savepoint = out.trim();
      assert.ok((await metadataOf(savepoint)).length > 0);
      await suite.untilJob('orders', ({ status }) => status.lastSavepoint?.path === savepoint);
    });

    it('takes savepoints on a schedule, and keeps the newest', async () => {
      const scheduled = async () =>
        (await suite.list('flinksavepoints')).filter(({ metadata }) => metadata.labels?.['flinkyarn.io/scheduled']);
      const isComplete = ({ status }) => status?.phase === 'Completed';
      const before = (await suite.get('flinkjob', 'orders')).status.job;
      await job.patch({ savepoints: { schedule: 'hourly' } });
      assert.equal((await suite.untilStalled('orders')).reason, 'InvalidSchedule');

      await job.patch({ savepoints: { schedule: '*/3 * * * * *', keep: 1000 } });
      const taken = await eventually(scheduled, (all) => all.filter(isComplete).length >= 2);
      await job.patch({ savepoints: { schedule: '0 0 29 2 *', keep: 1 } });
      const [kept] = await eventually(scheduled, (all) => all.length === 1 && all.every(isComplete));
      assert.ok(await metadataOf(kept.status.path));
      assert.equal(await metadataOf(taken[0].status.path), undefined);
      assert.ok(await metadataOf(savepoint));
      assert.deepEqual((await job.untilCounting('a')).job, before);

      await job.patch({ savepoints: { schedule: null } });
      await suite.delete('flinksavepoint', kept.metadata.name);
      assert.ok(await metadataOf(kept.status.path));
    });

    it('suspends, and still has the logs of what has ended', async () => {
      assert.match((await run('suspend', ['orders'])).out, /suspended.*resume from hdfs:/);
      assert.deepEqual((await plan()).effect, 'none');
      assert.match((await run('logs', ['orders'])).out, /YarnSessionClusterEntrypoint/);
      assert.match((await run('logs', ['orders', '-t'])).out, /YarnTaskExecutorRunner/);
      assert.match((await run('restart', ['orders'], { code: 1 })).err, /flink-yarn resume orders/);
    });

    it('resumes from the savepoint', async () => {
      const { path } = (await suite.get('flinkjob', 'orders')).status.lastSavepoint;
      assert.deepEqual(await plan({ job: { state: 'running' } }), { effect: 'start', from: path });
      assert.ok((await run('resume', ['orders'])).out.includes(`started from ${path}`));
      await job.untilCounting('a');
      assertContinuous(job.out.records());
    });

    it('waits for the job, and shows its history with the log of an earlier run', async () => {
      assert.match((await run('wait', ['orders'])).out, /is running in application_/);
      const late = await run('wait', ['orders', '--for', 'complete', '--timeout', '1s'], { code: 1 });
      assert.match(late.err, /was not complete within 1s/);
      const [current, first] = JSON.parse((await run('history', ['orders', '-o', 'json'])).out);
      assert.deepEqual([current.outcome, first.outcome, first.jarURI], [undefined, 'stopped', COUNTER]);
      assert.match((await run('logs', ['orders', '--run', first.job.slice(0, 8)])).out, new RegExp(first.job));
      assert.match((await run('logs', ['orders', '--run', 'xyz'], { code: 1 })).err, /no run whose job id starts/);
    });

    it('goes back to the savepoint that was asked for, which is disposed of only when no run needs it', async () => {
      const { name } = (await suite.list('flinksavepoints')).find(({ status }) => status.path === savepoint).metadata;
      const redeploy = async (label, initialSavepointPath, savepointRedeployNonce) => {
        await job.edit(label, { job: { initialSavepointPath, savepointRedeployNonce } });
        await job.untilCounting(label, (status) => status.job.restoredFrom === (initialSavepointPath ?? undefined));
        return job.out.records().find((record) => record.label === label).count;
      };
      const [firstAttempt] = attemptsOf(job.out.records());
      const count = await redeploy('back', savepoint, 1);
      assert.ok(count > 1 && count < firstAttempt.at(-1).count, `It went on at ${count}.`);

      await suite.patch('flinksavepoint', name, { spec: { disposeOnDelete: true } });
      await suite.delete('flinksavepoint', name, { wait: false });
      await suite.until('flinksavepoint', name, (each) => condition(each, 'Stalled')?.reason === 'InUse');
      assert.ok(await metadataOf(savepoint));

      assert.equal(await redeploy('afresh', null, 2), 1);
      await eventually(
        () => suite.list('flinksavepoints'),
        (all) => all.length === 0,
      );
      assert.equal(await metadataOf(savepoint), undefined);
    });
  });
});
