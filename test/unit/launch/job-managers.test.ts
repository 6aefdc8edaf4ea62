import assert from 'node:assert/strict';
import { absorb } from '../../../src/controllers/hosts/journal.ts';
import { jobManagers } from '../../../src/launch/job-managers.ts';
import { journalFormat } from '../../../src/ledger/job/codec.ts';

function setUp(report) {
  const urls = [];
  const withKey = (key) => ({
    send: async ({ url }) => urls.push(`${new URL(url).origin}${key}`) && { status: 200, text: '{"jobs":[]}' },
  });
  const byTag = new Map(['new', 'old'].map((key) => [`flinkyarn-tls:${key}`, withKey(` with the ${key} key`)]));
  const reports = { application: async () => ({ tags: [], ...report }) };
  const { yarn, flink } = jobManagers(reports, withKey(''), { byTag, usual: 'flinkyarn-tls:new' });
  return async () => {
    await flink((await yarn.application('application_1_1')).masterAddress).jobs();
    return urls.at(-1);
  };
}

describe('a JobManager', () => {
  const masterContainer = { id: 'container_1_1_01_000001', node: 'node7:8042' };

  it('is called on the node where YARN placed it, whatever host it registers', async () => {
    assert.equal(await setUp({ masterAddress: 'elsewhere.test:4000', masterContainer })(), 'http://node7:4000');
  });

  it('is called over TLS if it was launched with it, and with the key of that time', async () => {
    const call = (key) => setUp({ masterAddress: 'node7:4000', masterContainer, tags: [`flinkyarn-tls:${key}`] })();
    assert.equal(await call('new'), 'https://node7:4000 with the new key');
    assert.equal(await call('old'), 'https://node7:4000 with the old key');
    await assert.rejects(call('lost'), { reason: 'KeyLost' });
  });

  it('is never called at an address from the journal, which the tenant can write', () => {
    const host = { app: 'application_1_1', address: 'elsewhere.test:4000' };
    const blank = journalFormat.inherit('uid', { revisions: {} });
    const written = { ...blank, hosts: [host], plan: { host, todo: [{ is: 'preflight', host }] } };
    const world = { resource: { metadata: { uid: 'uid' } }, ledger: blank };
    const ledger = absorb(world, journalFormat, { cluster: 'default', folder: '/state' }, { n: 1, ledger: written });
    assert.equal(ledger.plan.host.app, host.app);
    assert.doesNotMatch(JSON.stringify(ledger), /elsewhere/);
  });
});
