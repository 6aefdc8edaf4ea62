import assert from 'node:assert/strict';
import { Namespace } from '../../../src/self-service/namespace.ts';
import { jsonLine } from '../../../src/self-service/route.ts';

function shop(report) {
  const job = { kind: 'FlinkJob', metadata: { namespace: 'shop', name: 'orders', uid: 'uid-orders' } };
  const send = async ({ path }) => ({ items: path.endsWith('flinkjobs') ? [job] : [] });
  const tenants = { get: async () => ({ yarn: { application: async () => report } }) };
  const namespace = new Namespace({ api: { send }, tenants }, 'shop');
  return { look: async () => (await namespace.clients('default')).yarn.application('application_1_0001') };
}

describe("a request's namespace", () => {
  it('knows its own application under another name, and refuses that of another namespace', async () => {
    assert.ok(await shop({ name: 'Orders', tags: ['flinkyarn', 'flinkjob:uid-orders'] }).look());
    await assert.rejects(shop({ name: 'shop2/orders', tags: ['flinkyarn', 'flinkjob:other'] }).look(), {
      reason: 'ForeignApplication',
    });
  });

  it('writes JSON that every reader takes for one line', () => {
    const text = 'a\nb\u2028c\u2029';
    const line = jsonLine({ text });
    assert.match(line, /^.+\n$/);
    assert.equal(JSON.parse(line).text, text);
  });
});
