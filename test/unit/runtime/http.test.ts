import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { httpClient, textOf } from '../../../src/runtime/http.ts';
import { NotListening, Refused, Unreachable } from '../../../src/runtime/problem.ts';
import { closedPort, localServers } from '../local-servers.ts';

const service = { name: 'The service', reason: 'ServiceUnreachable' };

/** A clock whose time passes only when told to. */
function manualClock() {
  let now = 0;
  const timers = new Set();
  return {
    timers,
    now: () => now,
    after(delay, callback) {
      const timer = { at: now + delay, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    pass(time) {
      now += time;
      for (const timer of timers) if (timer.at <= now && timers.delete(timer)) timer.callback();
    },
  };
}

const source = (size, chunks) => ({ size, open: async () => chunks() });

describe('the HTTP client', () => {
  const serve = localServers();

  it('tells when the server later hangs up', async () => {
    let connection;
    const { url } = await serve((request, response) => (connection = request.socket) && response.end('up'));
    const server = new EventTarget();
    const onHangUp = () => server.dispatchEvent(new Event('hang-up'));
    assert.equal((await httpClient().send({ service, url, onHangUp })).text, 'up');
    connection.destroy();
    await once(server, 'hang-up');
  });

  it('ignores proxy variables', async () => {
    const { url } = await serve((_, response) => response.end('direct'));
    const before = process.env;
    process.env = { ...before, http_proxy: await closedPort(), no_proxy: '', NO_PROXY: '' };
    try {
      assert.equal((await httpClient().send({ service, url })).text, 'direct');
    } finally {
      process.env = before;
    }
  });

  it('sends a body and its type unchanged, and no type without one', async () => {
    const { url } = await serve(async (request, response) =>
      response.end(`${request.headers['content-type']} ${await text(request)}`),
    );
    const post = async (more) => (await httpClient().send({ service, url, method: 'POST', ...more })).text;
    assert.equal(await post({ body: ' é ', headers: { 'content-type': 'application/json' } }), 'application/json  é ');
    assert.equal(await post({}), 'undefined ');
  });

  it('never sends a POST twice', async () => {
    const { url, requests } = await serve((request, response) =>
      request.method === 'POST' ? request.socket.destroy() : response.end(),
    );
    const http = httpClient();
    await http.send({ service, url });
    await assert.rejects(http.send({ service, url, method: 'POST' }), /closed the connection/);
    assert.equal(requests.length, 2);
  });

  it('times a stream by its silences, not by its length or its reader', async () => {
    const clock = manualClock();
    const { url, responses } = await serve((_, response) => response.write('a'));
    const { body } = await httpClient({ clock }).stream({ service, url, timeout: 1000 });
    const chunks = body[Symbol.asyncIterator]();
    await chunks.next();
    for (let chunk = 0; chunk < 3; chunk++) {
      clock.pass(5000);
      const next = chunks.next();
      clock.pass(900);
      responses[0].write('b');
      assert.equal(String((await next).value), 'b');
    }
    const silence = chunks.next();
    await new Promise(setImmediate);
    clock.pass(1000);
    await assert.rejects(silence, /did not answer within 1 s/);
    assert.equal(clock.timers.size, 0);
  });

  it('closes the connection of a discarded stream', async () => {
    const clock = manualClock();
    const { url, responses } = await serve((_, response) => response.write('a'));
    (await httpClient({ clock }).stream({ service, url })).discard();
    await once(responses[0], 'close');
    assert.equal(clock.timers.size, 0);
  });

  it('streams an upload and its echo', async () => {
    const { url } = await serve(async (request, response) => response.end(await text(request)));
    const body = source(4, async function* () {
      yield* [Buffer.from('ab'), Buffer.from('cd')];
    });
    assert.equal(await textOf((await httpClient().stream({ service, url, method: 'PUT', body })).body), 'abcd');
  });

  it('reads no further ahead of an upload than the server takes it', async () => {
    const { url } = await serve(() => {});
    let read = 0;
    const body = source(2 ** 30, async function* () {
      for (; read < 2 ** 30; read += 2 ** 16) yield Buffer.alloc(2 ** 16);
    });
    await assert.rejects(httpClient().send({ service, url, method: 'PUT', body, timeout: 200 }), /did not answer/);
    assert.ok(read < 2 ** 26, `read ${read} bytes`);
  });

  it("passes on a source's own failure, and leaves the request incomplete", async () => {
    const arrived = {};
    const { url, server } = await serve((request) => request.resume());
    const failure = new Refused('ChecksumMismatch', 'other bytes');
    const body = source(4, async function* () {
      const request = once(server, 'request');
      yield Buffer.from('ab');
      [arrived.request] = await request;
      yield Buffer.from('cd');
      throw failure;
    });
    await assert.rejects(httpClient().send({ service, url, method: 'PUT', body }), (error) => error === failure);
    await assert.rejects(once(arrived.request, 'end'), /aborted/);
  });

  it('refuses a source of another size than it declared', async () => {
    const { url } = await serve((request) => request.resume());
    for (const size of [1, 3]) {
      const body = source(size, async function* () {
        yield Buffer.from('ab');
      });
      await assert.rejects(httpClient().send({ service, url, method: 'PUT', body }), /changed in size/);
    }
  });
});

for (const isFrequent of [false, true]) {
  describe(`a GET that is ${isFrequent ? 'frequent' : 'sent by axios'}`, () => {
    const serve = localServers();
    const get = { service, isFrequent };

    it('returns a redirect as a reply, and keeps no cookie', async () => {
      const { url, requests } = await serve((_, response) =>
        response.writeHead(307, { Location: '/elsewhere', 'Set-Cookie': 'a=b' }).end('数据'),
      );
      const http = httpClient();
      const reply = await http.send({ ...get, url });
      await http.send({ ...get, url });
      assert.deepEqual([reply.status, reply.headers.location, reply.text], [307, '/elsewhere', '数据']);
      assert.deepEqual(
        requests.map(({ headers }) => headers.cookie),
        [undefined, undefined],
      );
    });

    it('names a closed port, and nothing secret', async () => {
      const url = await closedPort();
      const error = await httpClient()
        .send({ ...get, url: `${url}/?token=hush`, headers: { Authorization: 'hush' } })
        .catch((error) => error);
      assert.ok(error instanceof NotListening);
      assert.equal(error.reason, 'ServiceUnreachable');
      assert.equal(error.message, `The service at ${new URL(url).host} refuses connections`);
      assert.doesNotMatch(inspect(error, { depth: 9, showHidden: true }), /hush/);
    });

    it('speaks mutual TLS with a private authority, and says what is missing', async () => {
      const options = '-x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
      const pem = execFileSync('openssl', ['req', ...options.split(' ')], { encoding: 'utf8', stdio: 'pipe' });
      const tls = { ca: pem, cert: pem, key: pem };
      const server = createServer({ ...tls, requestCert: true }, (_, response) => response.end('ok'));
      await once(server.listen(0, '127.0.0.1'), 'listening');
      const call = (tls) => httpClient({ tls }).send({ ...get, url: `https://127.0.0.1:${server.address().port}` });
      try {
        assert.equal((await call(tls)).text, 'ok');
        await assert.rejects(call(undefined), /has a certificate that is not trusted/);
        await assert.rejects(call({ ca: pem }), Unreachable);
        await assert.rejects(call({ ...tls, key: 'junk' }), /not a matching pair in PEM/);
      } finally {
        server.close().closeAllConnections();
      }
    });

    it('reuses a connection, and survives one that went stale', async () => {
      const { url, requests } = await serve((request, response) =>
        requests.length === 3 ? request.socket.destroy() : response.end('ok'),
      );
      const http = httpClient();
      for (let call = 0; call < 3; call++) assert.equal((await http.send({ ...get, url })).text, 'ok');
      assert.deepEqual(
        requests.map(({ socket }) => socket === requests[0].socket),
        [true, true, true, false],
      );
    });

    it('gives up on a server that never answers, or never finishes', async () => {
      for (const handler of [() => {}, (_, response) => response.write('a')]) {
        const { url } = await serve(handler);
        await assert.rejects(httpClient().send({ ...get, url, timeout: 50 }), /did not answer within 0.05 s/);
      }
    });

    it('hangs up at the deadline, and does not take that for a stale connection', async () => {
      const clock = manualClock();
      const { url, requests } = await serve((_, response) =>
        requests.length === 2 ? clock.pass(10_000) : response.end(),
      );
      const http = httpClient({ clock });
      await http.send({ ...get, url });
      const closed = once(requests[0].socket, 'close');
      await assert.rejects(http.send({ ...get, url }), /did not answer within 10 s/);
      await closed;
      assert.equal(requests.length, 2);
    });

    it('refuses a reply that is too long or cut short', async () => {
      const { url } = await serve((_, response) => {
        response.writeHead(200, { 'Content-Length': 100 }).write('12345', () => response.destroy());
      });
      await assert.rejects(httpClient().send({ ...get, url, maxBytes: 4 }), /sent more than 4 bytes/);
      await assert.rejects(httpClient().send({ ...get, url }), Unreachable);
    });
  });
}
