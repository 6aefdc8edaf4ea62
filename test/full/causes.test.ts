/** Provokes each cause that the operator knows, on real services, and reads what status makes of it. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFile, readdir, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { jarsFromMaven } from '../../sandbox/downloads.ts';
import { addNodeManager, dfsAdmin } from '../../sandbox/extra-daemons.ts';
import { jdkTool } from '../../sandbox/tools.ts';
import { condition, CountingJob, eventually, killDaemon, testJars, useSuite } from '../support/index.ts';
import { scrape, sumOf } from '../support/metrics.ts';

/** Without cgroups, a NodeManager checks its containers' memory only if it is told that nothing else does. */
const checkingMemory = (sites) => ({
  ...sites,
  'yarn-site': { ...sites['yarn-site'], 'yarn.nodemanager.resource.memory.enforced': false },
});

describe('the cause of a failure', () => {
  const suite = useSuite({ sandbox: { name: 'causes', flinkVersions: ['1.20.3'], adjustHadoop: checkingMemory } });
  const untilReady = async (name, reason) =>
    condition(await suite.untilJob(name, (now) => condition(now, 'Ready').reason === reason), 'Ready');

  it('is in the output of TaskManagers that cannot start', async () => {
    const flinkConfiguration = { 'env.java.opts.taskmanager': '-Xloggc:/no/such/dir/gc.log' };
    await new CountingJob(suite, 'unborn').create('only', { flinkConfiguration });
    const { message } = await untilReady('unborn', 'TaskManagerCannotStart');
    assert.match(message, /Error opening log file '\/no\/such\/dir\/gc.log'/);
    await suite.delete('flinkjob', 'unborn');
  });

  it('is a pinned port that is taken', async () => {
    const holder = createServer();
    await once(holder.listen(0, '127.0.0.1'), 'listening');
    const { port } = holder.address();
    await new CountingJob(suite, 'pinned').create('only', { flinkConfiguration: { 'rest.port': port } });
    const { message } = await untilReady('pinned', 'BackingOff').finally(() => holder.close());
    assert.match(message, new RegExp(`could not listen on port ${port}, which is taken`));
    await suite.delete('flinkjob', 'pinned');
  });

  it("is a library in the jar that clashes with Flink's own", async () => {
    const old = await jarsFromMaven('commons-cli-1.2', 'an old commons-cli', ['commons-cli:commons-cli:1.2']);
    const jar = join(suite.dir, 'clash.jar');
    await copyFile(join(old, (await readdir(old))[0]), jar);
    await jdkTool('jar', ['--extract', '--file', join(await testJars(), 'counter.jar'), 'jobs'], suite.dir);
    await jdkTool('jar', ['--update', '--file', jar, '--main-class', 'jobs.Counter', 'jobs'], suite.dir);
    await suite.hdfs.upload(jar, `${suite.hdfsDir}/clash.jar`);
    const job = { jarURI: `hdfs://${suite.hdfsDir}/clash.jar` };
    await suite.applyJob('clash', { mode: 'application', job, restartPolicy: { maxRestarts: 0 } });
    const { message } = await suite.untilStalled('clash');
    assert.match(message, /NoSuchMethodError: .*org\.apache\.commons\.cli.*include-user-jar: DISABLED/);
    assert.equal((await suite.get('flinkjob', 'clash')).status.lastIncident.reason, 'ClassConflict');
    await suite.delete('flinkjob', 'clash');
  });

  describe('of a running job', function () {
    this.bail(true);
    let job;
    let status;
    let exhaust;
    const pushed = [];
    const gateway = createServer((request, response) => {
      void text(request).then((body) => response.writeHead(202).end(() => pushed.push(body)));
    });
    const pidOf = (wanted) => suite.yarn.containers(status.application.id).find(({ role }) => role === wanted).pid;

    /** Waits for the incident, and then until the job works again. */
    async function assertIncident(reason, words) {
      const before = status.lastIncident?.time;
      const { lastIncident } = (await suite.untilJob('orders', (now) => now.status.lastIncident?.time !== before))
        .status;
      assert.equal(lastIncident.reason, reason, lastIncident.message);
      assert.match(lastIncident.message, words);
      await eventually(async () =>
        (await suite.events('orders')).some((each) => each.reason === reason && each.type === 'Warning'),
      );
      status = await job.untilCounting('only');
    }

    before(async () => {
      await once(gateway.listen(0, '127.0.0.1'), 'listening');
      job = new CountingJob(suite, 'orders');
      const request = join(suite.dir, 'exhaust');
      exhaust = (process, memory) => writeFile(`${request}.${process}`, memory);
      await job.create('only', {
        options: ['--exhaust', request],
        flinkConfiguration: {
          'taskmanager.memory.jvm-metaspace.size': '128m',
          'restart-strategy': { type: 'fixed-delay', 'fixed-delay.attempts': 100 },
          'metrics.reporter.push': {
            'factory.class': 'org.apache.flink.metrics.prometheus.PrometheusPushGatewayReporterFactory',
            hostUrl: `http://127.0.0.1:${gateway.address().port}`,
            interval: '10s',
          },
        },
      });
      status = await job.untilCounting('only');
    });
    after(() => gateway.close().closeAllConnections());

    it("comes with Flink's own metrics, which have the job's namespace and name", async () => {
      const line = await eventually(() => pushed.join().match(/^flink_taskmanager_job_task_numRecordsIn\{.*/m)?.[0]);
      for (const label of [`namespace="${suite.namespace.replace('-', '_')}"`, 'name="orders"'])
        assert.match(line, new RegExp(`[{,]${label}`));
    });

    it('is a TaskManager that YARN kills for memory, and the job stays Degraded', async () => {
      await exhaust('taskmanager', 'native');
      await assertIncident('KilledForMemory', /used 1\.\d GB of its 1 GB\. Raise taskmanager\.memory\.jvm-overhead/);
      assert.equal(condition(await suite.get('flinkjob', 'orders'), 'Degraded').reason, 'KilledForMemory');
    });

    it('is a TaskManager that somebody kills, which is counted', async () => {
      process.kill(pidOf('taskmanager'), 'SIGKILL');
      await assertIncident('ProcessKilled', /The TaskManager was killed with SIGKILL/);
      assert.equal(sumOf(await scrape(suite.operator), 'flinkyarn_job_flink_restarts_total', { name: 'orders' }), 2);
    });

    it('is a full heap', async () => {
      await exhaust('taskmanager', 'heap');
      await assertIncident('OutOfHeap', /Raise taskManager\.memory/);
    });

    it('is a full metaspace', async () => {
      await exhaust('taskmanager', 'metaspace');
      await assertIncident('OutOfMetaspace', /Raise taskmanager\.memory\.jvm-metaspace\.size/);
    });

    it('is a JobManager that YARN kills for memory', async () => {
      await exhaust('jobmanager', 'native');
      await assertIncident('KilledForMemory', /killed the JobManager for memory: it used 1\.\d GB of its 1 GB/);
    });

    it('is pre-emption', async () => {
      const [node] = await suite.yarn.runningNodes();
      await suite.yarn.resizeNode(node, 1024, { preempts: true });
      await suite.untilJob('orders', (now) => now.status.phase === 'Restarting');
      await suite.yarn.resizeNode(node, 14_336);
      // YARN takes the TaskManager first, and the JobManager too if the node is still over its size at its next look.
      await assertIncident('Preempted', /YARN pre-empted the (Task|Job)Manager/);
    });

    it('is a JobManager that somebody kills, whose log can be read from the history', async () => {
      const { job: run, application } = status;
      process.kill(pidOf('jobmanager'), 'SIGKILL');
      await assertIncident('ProcessKilled', /The JobManager was killed with SIGKILL/);
      const { out } = await suite.cli(['history', 'orders']);
      assert.match(
        out,
        new RegExp(`run +current .*\\n(.*\\n)+.* run +failed +Job ${run.id} in ${application.id}, generation 1`),
      );
      assert.match((await suite.cli(['logs', 'orders', '--run', run.id.slice(0, 8)])).out, new RegExp(run.id));
    });

    it('is a node that is lost', async () => {
      const [first] = await suite.yarn.runningNodes();
      await addNodeManager(suite.sandbox, 'second');
      await eventually(async () => (await suite.yarn.runningNodes()).length === 2);
      await suite.yarn.closeNode(first);
      process.kill(pidOf('taskmanager'), 'SIGKILL');
      await assertIncident('ProcessKilled', /SIGKILL/);
      await suite.untilJob('orders', (now) => now.status.ledger.hosts[0].nodes.length === 2);
      await suite.yarn.resizeNode(first, 14_336);
      const pid = pidOf('taskmanager');
      await killDaemon(suite.sandbox, 'second');
      process.kill(pid, 'SIGKILL');
      await assertIncident('NodeLost', /node/);
    });
  });

  it('is HDFS in safe mode, in words that stay the same', async () => {
    await dfsAdmin(suite.sandbox, '-safemode', 'enter');
    try {
      await new CountingJob(suite, 'early').create('only');
      await untilReady('early', 'HdfsUnreachable');
      const before = await suite.get('flinkjob', 'early');
      const tries = async () => sumOf(await scrape(suite.operator), 'flinkyarn_calls_total', { code: 403 });
      const known = await tries();
      await eventually(async () => (await tries()) >= known + 4);
      assert.equal((await suite.get('flinkjob', 'early')).metadata.resourceVersion, before.metadata.resourceVersion);
      assert.match(condition(before, 'Ready').message, /safe mode/);
    } finally {
      await dfsAdmin(suite.sandbox, '-safemode', 'leave');
    }
  });

  // Last, since it leaves no node on which a job can run.
  describe('on a strict node', () => {
    it("is a node's limit on virtual memory", async () => {
      const others = await suite.yarn.runningNodes();
      await addNodeManager(suite.sandbox, 'strict', {
        'yarn.nodemanager.vmem-check-enabled': true,
        'yarn.nodemanager.vmem-pmem-ratio': 1,
      });
      await eventually(async () => (await suite.yarn.runningNodes()).some((node) => !others.includes(node)));
      for (const node of others) await suite.yarn.closeNode(node);
      await new CountingJob(suite, 'wide').create('only', { restartPolicy: { maxRestarts: 0 } });
      const { message } = await suite.untilStalled('wide');
      assert.match(message, /killed the JobManager for virtual memory: it used [\d.]+ GB of its 1 GB.*vmem-pmem-ratio/);
      await suite.delete('flinkjob', 'wide');
    });
  });
});
