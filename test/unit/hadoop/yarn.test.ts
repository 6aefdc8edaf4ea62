import assert from 'node:assert/strict';
import { httpClient } from '../../../src/runtime/http.ts';
import { Unreachable } from '../../../src/runtime/problem.ts';
import { closedPort, localServers } from '../local-servers.ts';
import { connect, json, raise, urlOf } from './servers.ts';

const id = 'application_1700000000000_0042';
const app = { id, user: 'orders', state: 'ACCEPTED', applicationType: 'Apache Flink' };
const submission = { id, resources: {}, attempts: {}, environment: {}, localResources: {} };
const clusterMetrics = {
  activeNodes: 1,
  totalMB: 10_000,
  availableMB: 6000,
  totalVirtualCores: 8,
  availableVirtualCores: 4,
};

describe('the YARN client', () => {
  const serve = localServers();

  /** Answers each path with its JSON, or by its function. */
  const server = (pages) =>
    serve((request, response) => {
      const page = pages[urlOf(request).pathname];
      if (typeof page === 'function') page(response);
      else json(response, page ?? {}, page ? 200 : 404);
    });
  const yarnWith = async (pages) => connect([(await server(pages)).url]).yarn;
  const accept = (response) => response.writeHead(202).end();
  const writes = ({ requests }) => requests.filter(({ method }) => method !== 'GET');

  const standbys = {
    refuses: async () => ({ url: await closedPort(), requests: [] }),
    hangs: () => serve(() => {}),
    'redirects to itself': () => serve((request, response) => response.writeHead(307, { Location: request.url }).end()),
    'knows no active one': () => serve((_, response) => response.writeHead(307).end()),
  };
  for (const [behaviour, start] of Object.entries(standbys)) {
    it(`submits once to the second ResourceManager when the first ${behaviour}, and stays there`, async () => {
      const [first, second] = [await start(), await server({ '/apps': accept })];
      await connect([first.url, second.url], { timeout: 500 }).yarn.submit(submission);
      assert.equal(writes(second).length, 1);
      assert.ok(first.requests.length <= 1);
    });
  }

  it('goes on to the next when a submission gets no reply, and accepts that it is already there', async () => {
    const first = await server({ '/apps': (response) => response.destroy() });
    const second = await server({
      '/apps': (response) => raise(response, 400, 'BadRequestException', `${id} is already present!`),
    });
    await connect([first.url, second.url]).yarn.submit(submission);
    assert.equal(writes(second).length, 1);
  });

  it("does not take a standby's own description, and names every ResourceManager in a fixed order", async () => {
    const states = ['STANDBY', 'ACTIVE'];
    const info = (n) => (response) =>
      json(response, { clusterInfo: { id: n, hadoopVersion: '3.4', haState: states[n] } });
    const urls = [(await server({ '/info': info(0) })).url, (await server({ '/info': info(1) })).url];
    const { yarn } = connect(urls);
    assert.equal((await yarn.info()).epoch, 1);
    states[1] = 'STANDBY';
    const message = urls.map((url) => `The ResourceManager at ${new URL(url).host} is a standby`).join('. ');
    await assert.rejects(yarn.info(), { reason: 'YarnUnreachable', message });
  });

  it('makes every call as its own tenant, also after a standby has redirected', async () => {
    const [standby, active] = [await standbys['redirects to itself'](), await server({ '/apps': accept })];
    const http = httpClient();
    const submitAs = (user) => connect([standby.url, active.url], { user, http }).yarn.submit(submission);
    await Promise.all(['orders', 'billing'].map(submitAs));
    const callers = active.requests.map((request) => urlOf(request).searchParams.getAll('user.name').join());
    assert.deepEqual(callers.toSorted(), ['billing', 'billing', 'orders', 'orders']);
    assert.equal(writes(active).length, 2);
  });

  it('submits nothing where it would run as dr.who', async () => {
    for (const caller of [{ requestedUser: 'dr.who' }, { clusterUserInfo: { requestedUser: 'dr.who' } }]) {
      const rm = await server({ '/userinfo': caller, '/apps': accept });
      await assert.rejects(connect([rm.url]).yarn.submit(submission), {
        reason: 'YarnAccessDenied',
        message: /dr.who/,
      });
      assert.deepEqual(writes(rm), []);
    }
  });

  it("calls an application unknown only on YARN's own word", async () => {
    const ask = async (page) => (await yarnWith({ [`/apps/${id}`]: page })).application(id);
    assert.equal(
      await ask((response) => raise(response, 404, 'NotFoundException', `app with id: ${id} not found`)),
      undefined,
    );
    await assert.rejects(
      ask((response) => raise(response, 404, 'IOException', `${id}: disk`)),
      Unreachable,
    );
    await assert.rejects(
      ask((response) => raise(response, 404, 'NotFoundException', `for uri: /x/${id}`)),
      Unreachable,
    );
    await assert.rejects(ask(undefined), Unreachable);
    await assert.rejects(
      ask((response) => response.end('<html>Sign in</html>')),
      Unreachable,
    );
  });

  it("reads each version's spelling of a list, but takes no other reply for an empty one", async () => {
    const count = async (page) => (await (await yarnWith({ '/apps': page })).liveApplications('Apache Flink')).length;
    for (const apps of [null, {}, '', { app: [] }]) assert.equal(await count({ apps }), 0);
    for (const apps of [{ app }, { app: [{ ...app, name: 7, startedTime: '5' }] }])
      assert.equal(await count({ apps }), 1);
    await assert.rejects(count({ other: {} }), Unreachable);
  });

  it('kills a fence that found a queue, but not an application that came first', async () => {
    for (const [applicationType, kills] of [
      ['fence', 1],
      ['Apache Flink', 0],
    ]) {
      const rm = await server({
        '/apps': accept,
        [`/apps/${id}`]: { app: { ...app, applicationType } },
        [`/apps/${id}/state`]: accept,
      });
      await connect([rm.url]).yarn.fence(id);
      assert.equal(writes(rm).filter(({ method }) => method === 'PUT').length, kills);
    }
  });

  it('refuses an id that is none', () =>
    assert.rejects(connect([]).yarn.kill('../scheduler-conf', ''), { reason: 'InvalidApplicationId' }));

  it("lists the latest attempt's containers, in one request if its master's is known", async () => {
    const rm = await server({
      [`/apps/${id}/appattempts`]: { appAttempts: { appAttempt: [{ id: 1 }, { id: 2 }] } },
      [`/apps/${id}/appattempts/appattempt_1700000000000_0042_000002/containers`]: {
        container: { containerId: 'c', nodeHttpAddress: 'http://node:8042' },
      },
    });
    const { yarn } = connect([rm.url]);
    const containers = [{ id: 'c', node: 'node:8042' }];
    assert.deepEqual(await yarn.containers(id, 'container_e17_1700000000000_0042_02_000001'), containers);
    assert.equal(rm.requests.length, 1);
    assert.deepEqual(await yarn.containers(id), containers);
  });

  it('counts a container as alive until it is done', async () => {
    const container = ['RUNNING', 'KILLING', 'DONE'].map((state) => ({ id: state, state }));
    const { url } = await server({
      '/ws/v1/node/containers': { containers: { container } },
      '/ws/v1/node/info': { nodeInfo: { nmStartupTime: 7 } },
    });
    assert.deepEqual((await connect([]).yarn.node(new URL(url).host)).containers, ['RUNNING', 'KILLING']);
  });

  it("measures a NodeManager's uptime on its own clock, and assumes none if it does not tell the time", async () => {
    for (const [date, uptimeMs] of [
      ['Thu, 01 Jan 1970 00:01:00 GMT', 53_000],
      [['Thu, 01 Jan 1970 00:01:00 GMT', 'Thu, 01 Jan 1970 00:01:01 GMT'], 53_000],
      ['', 0],
    ]) {
      const { url } = await serve((_request, response) =>
        json(response.setHeader('Date', date), { containers: { container: [] }, nodeInfo: { nmStartupTime: 7000 } }),
      );
      assert.equal((await connect([]).yarn.node(new URL(url).host)).uptimeMs, uptimeMs);
    }
  });

  const scheduled = (schedulerInfo) =>
    yarnWith({ '/scheduler': { scheduler: { schedulerInfo } }, '/metrics': { clusterMetrics } });
  const mb = (memory) => ({ memory });

  it("reads the capacity scheduler's queues", async () => {
    const leaf = (queueName, more) => ({
      queueName,
      numActiveApplications: 1,
      AMResourceLimit: mb(500),
      usedAMResource: mb(400),
      ...more,
    });
    const user = { username: 'orders', resourcesUsed: mb(700) };
    const team = [
      leaf('a', { absoluteCapacity: 10, userLimitFactor: 1, users: { user } }),
      leaf('idle', { numActiveApplications: 0 }),
      leaf('twin'),
    ];
    const queue = [
      { queueName: 'team', absoluteMaxCapacity: 30, resourcesUsed: mb(1000), queues: { queue: team } },
      leaf('twin', { state: 'STOPPED' }),
    ];
    const yarn = await scheduled({ queueName: 'root', queues: { queue } });
    const a = await yarn.queue('a');
    assert.deepEqual(a, {
      ...a,
      path: 'root.team.a',
      acceptsApplications: true,
      freeMb: 2000,
      freeForMastersMb: 100,
      freeForUserMb: 300,
    });
    assert.equal((await yarn.queue('idle')).freeForMastersMb, 2000);
    assert.equal((await yarn.queue('team')).acceptsApplications, false);
    assert.equal((await yarn.queue('root.twin')).acceptsApplications, false);
    assert.equal(await yarn.queue('none'), undefined);
    assert.equal(await yarn.createsQueues(), false);
    await assert.rejects(yarn.queue('twin'), /use one of root.team.twin, root.twin/);
    assert.equal(
      await (await scheduled({ queueName: 'root', autoCreationEligibility: 'flexible' })).createsQueues(),
      true,
    );
  });

  it("reads the fair and FIFO schedulers' queues", async () => {
    const queue = {
      queueName: 'root.a',
      numActiveApps: 0,
      maxResources: { memory: 3000, vCores: 4 },
      usedResources: { memory: 1000, vCores: 1 },
      amMaxResources: mb(0),
    };
    const fair = await scheduled({ rootQueue: { queueName: 'root', childQueues: { queue } } });
    assert.deepEqual(await fair.queue('a'), {
      path: 'root.a',
      acceptsApplications: true,
      freeMb: 2000,
      freeVcores: 3,
      usedMb: 1000,
      underCap: { memoryMb: 2000, vcores: 3 },
      freeForMastersMb: undefined,
    });
    assert.equal((await fair.queue('root')).acceptsApplications, false);
    const fifo = await scheduled({ minQueueMemoryCapacity: 1024 });
    assert.equal((await fifo.queue('any')).freeMb, 6000);
  });
});
