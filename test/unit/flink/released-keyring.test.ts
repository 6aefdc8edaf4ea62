import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { idOf } from '../../../src/flink/keyring.ts';
import { restTls } from '../../../src/flink/mutual-tls.ts';
import { readKeys, secureClients } from '../../../src/operator/rest-keys.ts';

const golden = new URL('../../released/golden/3a5cc07/keyring.json', import.meta.url);
const { entry, status, jobManagers } = JSON.parse(readFileSync(golden, 'utf8'));

const opened = () =>
  readKeys(
    { read: async () => ({ entries: { default: Buffer.from(entry) } }) },
    { metadata: { name: 'default' }, spec: { flinkRest: { managedTls: true, keyNonce: 1 } }, status },
  );

/** Calls a server that has the keys of this JobManager, as the given user's client. */
async function call({ tag, key, cert, ca }, user) {
  const options = { key, cert, ca, requestCert: true, maxVersion: 'TLSv1.2' };
  const server = createServer(options, (_request, response) => response.end('admitted')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const http = secureClients(user, await opened()).byTag.get(tag);
    const url = `https://127.0.0.1:${server.address().port}/overview`;
    return (await http.send({ url, service: { name: 'The JobManager', reason: 'JobManagerUnreachable' } })).status;
  } finally {
    server.close().closeAllConnections();
  }
}

describe('the keyring of a release', () => {
  it('opens whole, with the same current key', async () => {
    const { keyring, current } = await opened();
    assert.deepEqual([keyring, idOf(current)], [JSON.parse(entry), status.flinkRest.key]);
  });

  it("gives the same tags, and the same versions for a host's hash", async () => {
    const { keyring } = await opened();
    for (const [n, { user, tag, version }] of jobManagers.entries()) {
      const today = restTls(user, keyring[n]);
      assert.deepEqual([today.tag, today.version], [tag, version]);
    }
  });

  it('reaches the JobManagers that the release has launched, with the current key and the replaced one', async () => {
    for (const jobManager of jobManagers) assert.equal(await call(jobManager, jobManager.user), 200);
  });

  it("does not take them for another tenant's", () => assert.rejects(call(jobManagers[0], 'other'), /certificate/i));
});
