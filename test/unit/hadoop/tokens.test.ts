import assert from 'node:assert/strict';
import { launchTokens } from '../../../src/hadoop/kerberos/tokens.ts';
import { httpClient } from '../../../src/runtime/http.ts';
import { localServers } from '../local-servers.ts';

const field = (text) => Buffer.concat([Buffer.of(text.length), Buffer.from(text)]);
const tokenFor = (service) =>
  Buffer.concat([field('\0\0\0\0\x01\x09'), field(''), field('HDFS_DELEGATION_TOKEN'), field(service)]);

describe("launch tokens under YARN's proxy privileges", () => {
  const serve = localServers();

  async function issue(uris, renewer) {
    const { url } = await serve((request, response) =>
      response.end(JSON.stringify({ Token: { urlString: tokenFor(request.url.split('/')[1]).toString('base64url') } })),
    );
    const settings = { defaultFileSystem: 'one', webHdfs: { one: [`${url}/one`], two: [`${url}/two`] } };
    return Object.keys(
      await launchTokens(httpClient(), settings, { getsTokens: true, renewer, highlyAvailable: [] }).issue(uris),
    );
  }

  it('are left to YARN for the default file system', async () => {
    assert.deepEqual(await issue(['hdfs://one/a.jar'], 'rm'), []);
  });

  it('are issued for each name service once a second one is used', async () => {
    assert.deepEqual(await issue(['hdfs://one/a.jar', 'hdfs://two/flink.jar'], 'rm'), ['one', 'two']);
    await assert.rejects(issue(['hdfs://two/flink.jar']), /hdfs:\/\/two .*yarn.resourcemanager.principal/);
  });
});
