import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { KubeConfig } from '@kubernetes/client-node';
import { ApiServer, Rejected } from '../../../src/kube/api-server.ts';
import { Events } from '../../../src/kube/events.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { Unreachable } from '../../../src/runtime/problem.ts';
import { closedPort, localServers } from '../local-servers.ts';

const clientOf = (server, token = () => 'secret') =>
  new ApiServer(() => {
    const config = new KubeConfig();
    config.loadFromClusterAndUser({ name: 'local', server, skipTLSVerify: true }, { name: 'test', token: token() });
    return config;
  }, systemClock);

describe('calls to the API server', () => {
  const serve = localServers();

  it('share one connection, and take another when the server has dropped it', async () => {
    const { url, requests } = await serve((request, response) =>
      requests.length === 3 ? request.socket.destroy() : response.end('{}'),
    );
    const api = clientOf(url);
    for (let call = 0; call < 3; call++) assert.deepEqual(await api.send({ path: '/' }), {});
    assert.deepEqual(
      requests.map(({ socket }) => socket === requests[0].socket),
      [true, true, true, false],
    );
  });

  const version = { resourceVersion: '7' };
  for (const [what, call, times] of [
    ['a creation under a generated name', { method: 'POST', body: { metadata: { generateName: 'orders-' } } }, 1],
    ['a patch of whatever version there is', { method: 'PATCH', body: { spec: {} } }, 1],
    ['a deletion of whatever has the name', { method: 'DELETE' }, 1],
    ['a creation under a fixed name', { method: 'POST', body: { metadata: { name: 'orders' } } }, 2],
    ['an update of one version', { method: 'PUT', body: { metadata: version } }, 2],
    ['a deletion of one object', { method: 'DELETE', body: { preconditions: { uid: 'a' } } }, 2],
    ['a question that is sent with POST', { method: 'POST', body: { spec: {} }, repeatable: true }, 2],
  ]) {
    it(`send ${what} ${times === 1 ? 'only once' : 'again'} if the reply is lost`, async () => {
      const { url, requests } = await serve((request, response) =>
        requests.length === 2 ? request.socket.destroy() : response.end('{}'),
      );
      const api = clientOf(url);
      await api.send({ path: '/' });
      const sending = api.send({ path: '/', ...call });
      await (times === 1 ? assert.rejects(sending, Unreachable) : sending);
      assert.equal(requests.length - 1, times);
    });
  }

  it('send what cannot be repeated on a new connection, which cannot have gone stale', async () => {
    const { url, requests } = await serve((_, response) => response.end('{}'));
    const api = clientOf(url);
    for (const method of ['GET', 'POST', 'POST']) await api.send({ method, path: '/' });
    assert.equal(new Set(requests.map(({ socket }) => socket)).size, 3);
  });

  it('record an Event once if the reply is lost', async () => {
    const [names, log] = [[], { info() {}, warn: (message) => assert.fail(message) }];
    const { url } = await serve(async (request, response) => {
      const { name = `generated-${names.length}` } = (await json(request)).metadata;
      const isKnown = names.includes(name);
      if (!isKnown) names.push(name);
      if (names.length === 2 && !isKnown) request.socket.destroy();
      else response.writeHead(isKnown ? 409 : 201).end('{}');
    });
    const events = new Events({ api: clientOf(url), clock: systemClock, log });
    for (const reason of ['First', 'Second']) events.emit({ metadata: { name: 'a' } }, { reason, message: '' });
    await events.flush();
    assert.equal(names.length, 2);
  });

  it('read the token again after a 401, and try once more', async () => {
    const { url, requests } = await serve(({ headers }, response) =>
      response.writeHead(headers.authorization === 'Bearer new' ? 200 : 401).end('{}'),
    );
    let token = 'old';
    const api = clientOf(url, () => token);
    await assert.rejects(api.send({ path: '/' }), Unreachable);
    assert.equal(requests.length, 2);
    token = 'new';
    assert.deepEqual(await api.send({ path: '/' }), {});
  });

  for (const { code, type } of [
    { code: 403, type: Rejected },
    { code: 429, type: Unreachable },
    { code: 503, type: Unreachable },
  ]) {
    it(`are ${type.name} on a ${code}, in the server's words`, async () => {
      const { url } = await serve((_, response) => response.writeHead(code).end('{"message":"not now"}'));
      await assert.rejects(
        clientOf(url).send({ path: '/' }),
        (error) => error instanceof type && error.message.endsWith('not now'),
      );
    });
  }

  it('are Unreachable when nothing listens, or the reply stops half-way', async () => {
    await assert.rejects(clientOf(await closedPort()).send({ path: '/' }), /ECONNREFUSED/);
    const { url } = await serve((_, response) => response.write('{'));
    await assert.rejects(clientOf(url).send({ path: '/', timeout: 100 }), /no answer within 0.1 s/);
  });

  it('do not quote a broken reply, which could be a Secret', async () => {
    const { url } = await serve((_, response) => response.end('{"data": hunter2'));
    await assert.rejects(clientOf(url).send({ path: '/' }), /: its reply is not JSON$/);
  });
});
