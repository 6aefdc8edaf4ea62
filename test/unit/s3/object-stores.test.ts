import assert from 'node:assert/strict';
import { objectStores } from '../../../src/s3/object-stores.ts';
import { localServers } from '../local-servers.ts';

describe('an object store', () => {
  const serve = localServers();
  const files = Array.from({ length: 1500 }, (_, n) => `s3://lake/state/${n}`);
  let logins = 0;

  function storeAt(endpoint) {
    logins = 0;
    const login = async () => ({
      version: String(Math.sign(++logins)),
      credentials: { accessKeyId: 'a', secretAccessKey: 'b' },
    });
    return objectStores([{ prefix: 's3://lake/', endpoint, pathStyle: true, login }]);
  }

  it('removes files in batches, with one look at its Secret', async () => {
    const { url, requests } = await serve((request, response) =>
      request.resume().on('end', () => response.end('<DeleteResult/>')),
    );
    await storeAt(url).removeFiles(files);
    assert.deepEqual([requests.map(({ method }) => method), logins], [['POST', 'POST'], 1]);
  });

  it('removes them one by one where it has no batches', async () => {
    const { url, requests } = await serve(({ method }, response) =>
      response.writeHead(method === 'POST' ? 400 : 204).end(),
    );
    await storeAt(url).removeFiles(files.slice(0, 2));
    assert.deepEqual(
      requests.map(({ method }) => method),
      ['POST', 'DELETE', 'DELETE'],
    );
  });

  it('is reached through HTTPS_PROXY', async () => {
    const { url, server } = await serve(() => {});
    const tunnels = new Set();
    server.on('connect', (request, socket) => tunnels.add(request.url) && socket.end('HTTP/1.1 403 No\r\n\r\n'));
    const before = process.env;
    process.env = { HTTPS_PROXY: url };
    await assert
      .rejects(storeAt('https://127.0.0.1:1').list('s3://lake/state'))
      .finally(() => Object.assign(process, { env: before }));
    assert.deepEqual([...tunnels], ['127.0.0.1:1']);
  });
});
