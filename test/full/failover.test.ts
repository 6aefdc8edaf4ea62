import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { daemonNamed, isRunning } from '../../sandbox/daemons.ts';
import { NAME_SERVICE } from '../../sandbox/high-availability.ts';
import { connectHadoop } from '../../src/hadoop/connect.ts';
import { hasEnded } from '../../src/hadoop/yarn.ts';
import { httpClient } from '../../src/runtime/http.ts';
import { unreachable } from '../../src/runtime/http-failure.ts';
import { randomIds } from '../../src/runtime/ids.ts';
import { Refused } from '../../src/runtime/problem.ts';
import { byRole, highlyAvailable, promote, repair, swapNameNodes, untilJobDespiteFaults } from '../support/failover.ts';
import { settingsOf, shellSubmission } from '../support/hadoop-clients.ts';
import {
  assertContinuous,
  assertNothingRuns,
  CountingJob,
  condition,
  eventually,
  Hopeless,
  isLive,
  isReady,
  killDaemon,
  signalDaemon,
  useSuite,
} from '../support/index.ts';

/** Repeats a call as the operator would. A failover must never look like a refusal. */
const persist = (call) =>
  eventually(
    () => call().catch((error) => Promise.reject(error instanceof Refused ? new Hopeless(error.message) : error)),
    () => true,
    { what: String(call) },
  );

describe('highly available Hadoop', () => {
  const suite = useSuite({ sandbox: highlyAvailable('failover') });
  const freeze = ({ name }) => signalDaemon(suite.sandbox, name, 'SIGSTOP');
  const kill = ({ name }) => killDaemon(suite.sandbox, name);
  const untilReason = (name, reason) =>
    untilJobDespiteFaults(suite, name, (now) => condition(now, 'Ready').reason === reason);
  const untilMoreRecords = () => job.out.untilRecords(job.out.records().length + 100);
  let job;
  let status;
  let launches = 1;

  before(async () => {
    job = new CountingJob(suite, 'orders');
    await job.create('first');
    status = await job.untilCounting('first');
  });

  afterEach('the job is still on the run that it should be', async () => {
    await repair(suite);
    const now = (await untilJobDespiteFaults(suite, 'orders', isReady)).status;
    assert.deepEqual([now.application.id, now.job.id], [status.application.id, status.job.id]);
    assert.equal((await suite.hosts('orders')).length, launches);
    await untilMoreRecords();
    assertContinuous(job.out.records(), { replay: true });
  });

  /** New clients, which try these members in this order. `send` sees each request that is not streamed back. */
  async function clients(kind, members, send = (request, http) => http.send(request)) {
    const key = kind === 'nameNodes' ? `dfs.ha.namenodes.${NAME_SERVICE}` : 'yarn.resourcemanager.ha.rm-ids';
    const settings = await settingsOf(suite.sandbox, { [key]: members.map(({ name }) => name).join() });
    const http = httpClient();
    const watched = { ...http, send: (request) => send(request, http) };
    return connectHadoop({ settings, user: 'flink', http: watched, ids: randomIds });
  }

  describe('a submission', () => {
    const kind = 'resourceManagers';
    const isSubmissionTo = ({ url }, request) =>
      request.method === 'POST' && request.url.startsWith(`${url}/ws/v1/cluster/apps?`);

    /** Submits an application, sees it get its container, and ends it. */
    async function submit({ yarn }, repeat = (call) => call()) {
      const { id } = await yarn.newApplication();
      await repeat(() => yarn.submit(shellSubmission(id)));
      await eventually(async () => (await yarn.containers(id)).length === 1);
      assert.deepEqual(
        (await yarn.liveApplications('shell')).map((app) => app.id),
        [id],
      );
      await yarn.kill(id, 'Enough.');
      await eventually(async () => (await yarn.application(id)).state === 'KILLED');
      return id;
    }

    it('passes over a standby that redirects', async () => {
      const statuses = [];
      const noting = async (request, http) => {
        const reply = await http.send(request);
        statuses.push(reply.status);
        return reply;
      };
      await submit(await clients(kind, (await byRole(suite.sandbox, kind)).toReversed(), noting));
      assert.equal(statuses[0], 307);
      assert.equal(statuses.lastIndexOf(307), 0);
    });

    it('passes over a standby that hangs', async () => {
      const [active, standby] = await byRole(suite.sandbox, kind);
      freeze(standby);
      await submit(await clients(kind, [standby, active]));
    });

    it('makes one application when the active one dies before it replies, and then passes over it', async () => {
      const pair = await byRole(suite.sandbox, kind);
      const dying = async (request, http) => {
        const reply = await http.send(request);
        if (!isSubmissionTo(pair[0], request)) return reply;
        await kill(pair[0]);
        throw unreachable(request, 'closed the connection before it had answered');
      };
      await submit(await clients(kind, pair, dying), persist);
      assert.equal(isRunning(daemonNamed(suite.sandbox, pair[0].name)), false);
      await submit(await clients(kind, pair));
    });

    it('is not revived by a replaced ResourceManager that thaws with the request, nor under a fenced id', async () => {
      const pair = await byRole(suite.sandbox, kind);
      const { yarn } = await clients(kind, pair);
      const { id: fenced } = await yarn.newApplication();
      await yarn.fence(fenced);
      await eventually(async () => hasEnded(await yarn.application(fenced)));
      const freezing = (request, http) => {
        if (isSubmissionTo(pair[0], request)) freeze(pair[0]);
        return http.send(request);
      };
      const id = await submit(await clients(kind, pair, freezing), persist);
      await repair(suite);
      assert.deepEqual(await byRole(suite.sandbox, kind), pair.toReversed());
      assert.equal((await suite.yarn.application(id)).state, 'KILLED');
      await yarn.submit(shellSubmission(fenced));
      assert.equal((await yarn.application(fenced)).type, 'fence');
    });
  });

  describe('an upload', () => {
    const kind = 'nameNodes';
    const content = randomBytes(24 << 20);
    const middle = content.length / 2;

    /** `fault` strikes once, when half of the bytes are out. */
    async function upload(members, fault = async () => {}) {
      const folder = `/user/flink/${randomIds()}`;
      const { hdfs } = await clients(kind, members);
      let struck;
      async function* open() {
        yield content.subarray(0, middle);
        await (struck ??= fault());
        yield content.subarray(middle);
      }
      assert.equal(await hdfs.create(`${folder}/job.jar`, { size: content.length, open }), true);
      await repair(suite);
      assert.deepEqual(await suite.hdfs.list(folder), ['job.jar']);
      assert.ok(content.equals(await suite.hdfs.read(`${folder}/job.jar`)));
    }

    it('arrives whole when the NameNodes swap roles in its middle', async () => {
      const pair = await byRole(suite.sandbox, kind);
      await upload(pair, () => swapNameNodes(suite.sandbox));
      assert.deepEqual(await byRole(suite.sandbox, kind), pair.toReversed());
    });

    it('arrives whole when the active one dies in its middle', async () => {
      const pair = await byRole(suite.sandbox, kind);
      await upload(pair, () => kill(pair[0]).then(() => promote(suite.sandbox, pair[1])));
      assert.deepEqual(await byRole(suite.sandbox, kind), pair.toReversed());
    });

    it('passes over a standby that hangs', async () => {
      const [active, standby] = await byRole(suite.sandbox, kind);
      freeze(standby);
      await upload([standby, active]);
    });
  });

  describe('a job', () => {
    it('is not submitted again while both ResourceManagers are down', async () => {
      const { resourceManagers } = suite.sandbox.hadoop.pairs;
      await Promise.all(resourceManagers.map(kill));
      const unseen = await untilReason('orders', 'YarnUnreachable');
      assert.equal(unseen.status.phase, 'Unknown');
      for (const { url } of resourceManagers) assert.ok(condition(unseen, 'Ready').message.includes(new URL(url).host));
      await untilMoreRecords();
    });

    it('is not submitted again while the API server is down, though the operator loses its Lease', async () => {
      await kill({ name: 'kube-apiserver' });
      await eventually(() => suite.operator.crashed);
      await untilMoreRecords();
    });

    it('works on while HDFS hangs, and gets its upgrade afterwards', async () => {
      for (const member of suite.sandbox.hadoop.pairs.nameNodes) freeze(member);
      await job.edit('second');
      assert.equal((await untilReason('orders', 'HdfsUnreachable')).status.job.id, status.job.id);
      await untilMoreRecords();
      await repair(suite);
      const before = status;
      status = await job.untilCounting('second');
      assert.equal(status.application.id, before.application.id);
    });

    it('gets one new application when the active ResourceManager dies during the launch', async () => {
      const [active] = await byRole(suite.sandbox, 'resourceManagers');
      await job.edit('third', { restartNonce: 1 });
      await suite.untilJob('orders', (now) => now.status.ledger.hosts.length === 2, { intervalMs: 0 });
      await kill(active);
      status = await job.untilCounting('third');
      launches += 1;
      await suite.untilJob('orders', (now) => now.status.ledger.hosts.length === 1);
      await repair(suite);
      assert.equal((await suite.applications('orders')).filter(isLive).length, 1);
    });

    it('is not launched while its DataNode is down, and says which that is', async () => {
      await kill({ name: 'datanode' });
      await new CountingJob(suite, 'late').create('only');
      assert.match(condition(await untilReason('late', 'HdfsUnreachable'), 'Ready').message, /DataNode at [\w.]+:\d+/);
      assert.deepEqual(await suite.applications('late'), []);
      await suite.delete('flinkjob', 'late', { wait: false });
      await repair(suite);
      await suite.delete('flinkjob', 'late');
      await assertNothingRuns(suite, 'late');
    });
  });
});
