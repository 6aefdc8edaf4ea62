import assert from 'node:assert/strict';
import axios from 'axios';
import { renderChart } from '../../sandbox/chart.ts';
import {
  API_VERSION,
  assertContinuous,
  assertNothingRuns,
  COUNTER,
  CountingJob,
  condition,
  eventually,
  homeOf,
  isReady,
  testJars,
  useSuite,
} from '../support/index.ts';

const EXAMPLES = 'hdfs:///jobs/flink-examples-streaming.jar';
const EXAMPLE_PACKAGE = 'org.apache.flink.streaming.examples';

/** The steps share one session, and one counting job that none of them may disturb. */
describe('a FlinkSession', function () {
  this.timeout(300_000);
  const suite = useSuite();
  const session = { name: 'shared' };
  // A JobManager for each preflight would take most of the time. test/full/healthy-jobs has those.
  const upgrade = { preflightOn: 'live' };
  let neighbour;
  let neighbourId;

  const inSession = (name, job, rest = {}) =>
    suite.applyJob(name, { session, upgrade, job: { jarURI: COUNTER, ...job }, ...rest });
  const untilSession = (isMet) =>
    suite.until(
      'flinksession',
      'shared',
      (now) => now.status.observedGeneration === now.metadata.generation && isMet(now),
    );

  async function rest(path) {
    const { address, restPort } = (await suite.get('flinksession', 'shared')).status.jobManager;
    return (await axios.get(`http://${address}:${restPort}${path}`, { proxy: false })).data;
  }

  async function assertNeighbourUndisturbed() {
    assert.equal((await neighbour.untilCounting('steady')).job.id, neighbourId);
    assertContinuous(neighbour.out.records());
  }

  before(async () => {
    neighbour = new CountingJob(suite, 'neighbour');
    await neighbour.create('steady', { session });
    await suite.untilJob('neighbour', (job) => condition(job, 'Reconciling')?.reason === 'WaitingForSession');
    await suite.apply({
      apiVersion: API_VERSION,
      kind: 'FlinkSession',
      metadata: { name: 'shared' },
      spec: {
        cluster: suite.cluster,
        flinkVersion: '2.3',
        taskManager: { slots: 6, memory: '1400m' },
        flinkConfiguration: { 'parallelism.default': 2 },
      },
    });
    neighbourId = (await neighbour.untilCounting('steady')).job.id;
  });

  it('reports its TaskManagers and its jobs, and lends them its default parallelism', async () => {
    const { status } = await untilSession(
      (now) => isReady(now) && now.status.jobs?.[0]?.state === 'RUNNING' && now.status.taskManagers,
    );
    assert.equal(status.taskManagers, 1);
    assert.deepEqual(
      status.jobs.map(({ id, managedBy }) => [id, managedBy]),
      [[neighbourId, 'neighbour']],
    );
    assert.equal((await rest(`/jobs/${neighbourId}/config`))['execution-config']['job-parallelism'], 2);
  });

  it("runs Flink's own WordCount as a batch job, and deletes it after its time to live", async () => {
    const [input, output] = [`${suite.hdfsDir}/text`, `/user/flink/${suite.namespace}-words`];
    await suite.hdfs.put(input, 'to be or not to be\n');
    const args = ['--input', `hdfs://${input}`, '--output', `hdfs://${output}`, '--execution-mode', 'BATCH'];
    await inSession('words', {
      jarURI: EXAMPLES,
      entryClass: `${EXAMPLE_PACKAGE}.wordcount.WordCount`,
      args,
      parallelism: 1,
    });
    assert.equal(condition(await suite.untilPhase('words', 'Succeeded'), 'Complete').status, 'True');
    const [bucket] = await suite.hdfs.list(output);
    const [part] = await suite.hdfs.list(`${output}/${bucket}`);
    const lines = (await suite.hdfs.read(`${output}/${bucket}/${part}`)).toString().trim().split('\n');
    assert.deepEqual(lines.sort(), ['(be,2)', '(not,1)', '(or,1)', '(to,2)']);
    await suite.patch('flinkjob', 'words', { spec: { ttlSecondsAfterFinished: 1 } });
    await suite.until('flinkjob', 'words', (job) => job === undefined);
  });

  it("runs Flink's own TopSpeedWindowing until its deadline", async () => {
    await inSession('cars', {
      jarURI: EXAMPLES,
      entryClass: `${EXAMPLE_PACKAGE}.windowing.TopSpeedWindowing`,
      parallelism: 1,
    });
    await suite.untilJob('cars', isReady);
    await suite.patch('flinkjob', 'cars', { spec: { activeDeadlineSeconds: 1 } });
    assert.equal(condition(await suite.untilPhase('cars', 'Failed'), 'Stalled').reason, 'DeadlineExceeded');
    await suite.delete('flinkjob', 'cars');
  });

  it('uploads a jar once for all its jobs, and removes it with the last', async () => {
    const out = suite.output();
    const names = ['one', 'two', 'three'];
    const job = {
      jarURI: 'hdfs:///jobs/program-class.jar',
      args: ['--out', out.path],
      parallelism: 1,
      upgradeMode: 'stateless',
    };
    await suite.apply(...names.map((name) => suite.job(name, { session, upgrade, job })));
    for (const name of names) await suite.untilPhase(name, 'Running');
    assert.equal(out.invocations().length, 3);
    assert.equal((await rest('/jars')).files.length, 2);
    await suite.kubectl('delete', 'flinkjob', ...names);
    assert.equal((await rest('/jars')).files.length, 1);
    await assertNeighbourUndisturbed();
  });

  it('gives a program its nested jars and its distributed cache', async () => {
    const out = suite.output();
    await suite.hdfs.put(`${suite.hdfsDir}/cached`, 'from the cache');
    const questions = ['class:inner.Greeting', `cache:hdfs://${suite.hdfsDir}/cached`];
    await inSession('nested', {
      jarURI: 'hdfs:///jobs/nested-lib.jar',
      args: ['--out', out.path, ...questions],
      parallelism: 1,
    });
    await suite.untilPhase('nested', 'Succeeded');
    assert.doesNotMatch(out.answers()[questions[0]], /^missing/);
    assert.equal(out.answers()[questions[1]], 'from the cache');
  });

  for (const [entryClass, reason, message] of [
    ['jobs.Absent', 'ClassNotFound', /jobs\.Absent/],
    ['jobs.NotPublic', 'ClassNotPublic', /jobs\.NotPublic/],
    ['jobs.NoMain', 'NoMainMethod', /jobs\.NoMain/],
    ['jobs.MainNotStatic', 'MainNotStatic', /jobs\.MainNotStatic/],
    ['jobs.NoJob', 'NoJobInProgram', /execute\(\)/],
    ['jobs.Counter', 'MainThrew', /^\S*Exception: no such topic/],
    ['jobs.TwoJobs', 'MultiPartProgram', /job\.multiPart/],
    ['jobs.Collect', 'MultiPartProgram', /job\.multiPart/],
  ]) {
    it(`answers ${entryClass} with ${reason}, and leaves nothing of it running`, async () => {
      const name = entryClass.replace('jobs.', '').toLowerCase();
      await inSession(name, {
        entryClass,
        args: ['--out', suite.output().path, '--throw', 'no such topic'],
        parallelism: 1,
      });
      const stalled = await suite.untilStalled(name);
      assert.equal(stalled.reason, reason, stalled.message);
      assert.match(stalled.message, message);
      const live = (await rest('/jobs/overview')).jobs.filter((job) => job['end-time'] < 0);
      assert.deepEqual(
        live.map(({ jid }) => jid),
        [neighbourId],
      );
      await suite.delete('flinkjob', name);
    });
  }

  it('refuses a setting that only a cluster can have, and names the way that works', async () => {
    await inSession('misplaced', {}, { flinkConfiguration: { 'yarn.classpath.include-user-jar': 'FIRST' } });
    assert.match((await suite.untilStalled('misplaced')).message, /include-user-jar.*per-job or application/);
  });

  it('shows the root cause of a job that fails, whose neighbour runs on', async () => {
    const job = { args: ['--out', suite.output().path, '--fail', 'bad record'], parallelism: 1 };
    await inSession('doomed', job, {
      flinkConfiguration: { 'restart-strategy.type': 'none' },
      restartPolicy: { maxRestarts: 1 },
    });
    const failed = await suite.untilPhase('doomed', 'Failed');
    assert.match(condition(failed, 'Stalled').message, /after 1 restarts.*bad record/s);
    await assertNeighbourUndisturbed();
  });

  it('starts a job empty once, when the spec asks', async () => {
    const job = new CountingJob(suite, 'forgetful');
    await job.create('a', { session, upgrade, job: { parallelism: 1 } });
    await job.untilCounting('a');
    await job.edit('b', { job: { upgradeMode: 'stateless' } });
    await job.untilCounting('b');
    await job.edit('c', { job: { upgradeMode: 'savepoint' } });
    await job.untilCounting('c');
    assertContinuous(job.out.records().filter(({ label }) => label !== 'a'));
    await suite.delete('flinkjob', 'forgetful');
  });

  it('warms a successor when its spec changes, to which its jobs move with exact state', async () => {
    const { application } = (await suite.get('flinksession', 'shared')).status;
    await suite.patch('flinksession', 'shared', { spec: { taskManager: { slots: 4 } } });
    const moved = await neighbour.untilCounting('steady', (status) => status.application.id !== application.id);
    assertContinuous(neighbour.out.records());
    const { status } = await untilSession((now) => now.status.ledger.hosts.length === 1);
    assert.equal(status.application.id, moved.application.id);
    assert.equal((await suite.yarn.application(application.id)).state, 'FINISHED');
  });

  it('is launched again when it is killed, and its jobs resume from their checkpoints', async () => {
    const { application } = (await suite.get('flinksession', 'shared')).status;
    await suite.yarn.kill(application.id);
    const healed = await neighbour.untilCounting('steady', (status) => status.application.id !== application.id);
    assert.match(healed.job.restoredFrom, /chk-\d+$/);
    assertContinuous(neighbour.out.records(), { replay: true });
  });

  it('is not deleted under its jobs, even one that `flink run` sent with its client config', async () => {
    const { data } = await suite.get('configmap', 'shared-flink-session-client');
    const jar = `${await testJars()}/counter.jar`;
    await suite.flinkCli('2.3').withOnly(data, 'run', '-d', jar, '--out', suite.output().path);
    await suite.delete('flinksession', 'shared', { wait: false });
    const waiting = await untilSession((now) => /unmanaged job/.test(condition(now, 'Ready').message));
    assert.match(
      condition(waiting, 'Ready').message,
      /FlinkJob neighbour, unmanaged job [0-9a-f]{32}.*force-delete=true/,
    );
    await suite.kubectl('delete', 'flinkjob', '--all');
    await untilSession((now) => !condition(now, 'Ready').message.includes('FlinkJob'));
    await suite.kubectl('annotate', 'flinksession', 'shared', 'flinkyarn.io/force-delete=true');
    await eventually(
      () => suite.list('flinksession'),
      (left) => left.length === 0,
    );
    await assertNothingRuns(suite, 'shared');
    assert.equal(await suite.hdfs.exists(homeOf(suite, '_sessions/shared')), false);
  });
});

describe('a namespace with a session and a job in it', function () {
  this.timeout(300_000);
  const suite = useSuite({
    cluster: ({ outside }) => ({ tenants: [{ namespaces: [outside.namespace], user: 'flink' }] }),
  });

  it('can be deleted whole, which stops the job with a savepoint and then the session', async () => {
    const { outside } = suite;
    // Rights that are granted in the namespace itself would go with it.
    const chart = await renderChart(suite.sandbox.kubernetes, suite.namespace, { rbac: { aggregate: false } });
    await suite.apply(...chart.filter(({ kind }) => kind.startsWith('ClusterRole')));
    const session = { name: 'shared' };
    await outside.apply(
      { apiVersion: API_VERSION, kind: 'FlinkSession', metadata: session, spec: { cluster: suite.cluster } },
      suite.job('orders', { session, job: { jarURI: COUNTER, args: ['--out', suite.output().path] } }),
    );
    await outside.until('flinkjob', 'orders', isReady);
    await outside.delete('namespace', outside.namespace);
    await assertNothingRuns(suite);
    assert.deepEqual((await suite.hdfs.list(homeOf(outside, 'orders'))).sort(), ['runs', 'savepoints']);
  });
});
