import assert from 'node:assert/strict';
import { FingerprintFolder } from '../../../src/controllers/loop/fingerprint-folder.ts';
import { KnownSecrets } from '../../../src/controllers/loop/known-secrets.ts';
import { directInspector } from '../../../src/inspect/inspector.ts';
import { secretVersionOf } from '../../../src/launch/inputs.ts';
import { MiB } from '../../../src/runtime/bytes.ts';
import { blocksOf } from '../../../src/runtime/lines.ts';
import { Refused, Unreachable } from '../../../src/runtime/problem.ts';

const APP = 'application_1_0001';
const USES_SECRET = { flinkConfigurationFrom: [{ key: 'login', secretKeyRef: { name: 'db', key: 'value' } }] };
const dataOf = (value) => ({ version: value, entries: { value: Buffer.from(value) } });

function memoryHdfs() {
  const files = new Map();
  return {
    files,
    list: async () => [...files.keys()].map((uri) => ({ name: uri.split('/').at(-1) })),
    readText: async (uri) => files.get(uri),
    create: async (uri, text) => files.set(uri, text),
    remove: async (uri) => files.delete(uri),
  };
}

/** A resource whose application was launched while its Secret held `swordfish`. */
function setUp({ kind = 'FlinkJob', spec = USES_SECRET, hasEnded = false } = {}) {
  const digests = spec === USES_SECRET ? { 'Secret db': secretVersionOf('db', 'swordfish').split(' ')[2] } : {};
  const hosts = hasEnded ? [] : [{ app: APP, owned: true, origin: { inputs: { digests } } }];
  const ledger = { line: 'uid', homes: [{ cluster: 'default', folder: '/orders' }], hosts, revisions: {} };
  const resource = {
    kind,
    metadata: { namespace: 'shop', name: 'orders', uid: 'uid' },
    spec: { cluster: 'default', ...spec },
    status: { application: { id: APP }, ledger },
  };
  const world = { secret: async () => dataOf('swordfish'), hdfs: memoryHdfs(), log: 'As swordfish\n', page: '' };
  world.report = {
    id: APP,
    user: 'flink',
    state: 'RUNNING',
    tags: ['flinkyarn', `${kind.toLowerCase()}:uid`],
    masterAddress: 'node:1',
    masterContainer: { id: 'container' },
  };
  const references = { namespace: 'shop', read: () => world.secret() };
  const clients = {
    cluster: { spec: { tenants: [] } },
    tenant: { user: 'flink' },
    hadoop: { logServers: [] },
    hdfs: world.hdfs,
    yarn: {
      application: async () => world.report,
      log: async (_container, _file, most) => world.log.slice(-most),
      openLog: async () => world.log && { isCut: false, blocks: blocksOf([Buffer.from(world.log)]) },
    },
    flink: () => ({
      configuration: async () => ({ 'high-availability.cluster-id': APP }),
      page: async () => ({ body: Buffer.from(world.page) }),
    }),
  };
  const inspector = directInspector({ clientsOf: async () => clients, references, resources: async () => [resource] });
  return Object.assign(world, {
    /** As the operator does before it gives a value out. */
    async record(value) {
      const known = new KnownSecrets(references);
      await known.learn([{ spec: USES_SECRET }]);
      const folder = new FingerprintFolder('default', '/orders/work/uid/secrets');
      await folder.add(world.hdfs, `file-${value.length}`, known.note('db', dataOf(value)));
    },
    async shown(query = {}, onText = async () => {}) {
      const texts = [];
      const receive = ({ text }) => text && onText(texts.push(text));
      await inspector.log(resource, { stream: 'log', ...query }, { receive });
      return texts.join('\n');
    },
    pageAt: async (path) => String((await inspector.page(resource, path)).body),
  });
}

const UNKNOWN = { reason: 'SecretsUnknown' };
const isDown = () => Promise.reject(new Unreachable('HdfsUnreachable', 'HDFS is down'));

describe("an application's output", () => {
  it('is masked for somebody who may not read the Secret, from one file that holds no value', async () => {
    const world = setUp();
    await world.record('swordfish');
    await world.record('hunter2');
    world.secret = () => Promise.reject(new Refused('Forbidden', 'No'));
    world.log = 'As swordfish, then as hunter2';
    assert.equal(await world.shown(), 'As [secret], then as [secret]');
    assert.equal(world.hdfs.files.size, 1);
    assert.doesNotMatch([...world.hdfs.files.values()].join(), /sword|hunter/);
  });

  it('is masked without fingerprints until the Secret changes, and is then not shown', async () => {
    const world = setUp();
    assert.equal(await world.shown(), 'As [secret]');
    world.secret = async () => dataOf('another');
    await assert.rejects(world.shown(), { ...UNKNOWN, message: /restartNonce[^]*yarn logs/ });
    await assert.rejects(world.pageAt('/jobmanager/log'), UNKNOWN);
  });

  it('is shown after its end only if it has fingerprints, or no Secrets', async () => {
    const world = setUp({ hasEnded: true });
    await assert.rejects(world.shown(), UNKNOWN);
    await world.record('swordfish');
    assert.equal(await world.shown(), 'As [secret]');
    assert.equal(await setUp({ hasEnded: true, spec: {} }).shown(), 'As swordfish');
  });

  it('is not shown once the session that launched it has gone', async () => {
    const world = setUp({ hasEnded: true, spec: { session: { name: 'shared' } } });
    world.report.tags = ['flinkyarn', 'flinksession:gone'];
    await assert.rejects(world.shown(), UNKNOWN);
  });

  it('is shown while HDFS is down for a job whose Secret is unchanged, but not for a session', async () => {
    const [job, session] = [setUp(), setUp({ kind: 'FlinkSession', spec: {} })];
    for (const { hdfs } of [job, session]) hdfs.list = isDown;
    assert.equal(await job.shown(), 'As [secret]');
    await assert.rejects(session.shown(), { ...UNKNOWN, message: /HDFS is down/ });
  });

  it('gives no part of a value where the log is cut', async () => {
    const world = setUp();
    world.log = `swordfish\n${'x'.repeat(MiB - 15)}\nAs swordf`;
    assert.match(await world.shown({ brief: true }), /^x+\nAs \[secret\]$/);
  });

  it('is masked in each block of a long log, whose tail is exact', async () => {
    const world = setUp();
    world.log = Array.from({ length: 200_000 }, (_, n) => `${n} € as swordfish\n`).join('');
    assert.equal(await world.shown(), world.log.replaceAll('swordfish', '[secret]').trimEnd());
    const tail = (await world.shown({ tail: 150_000 })).split('\n');
    assert.deepEqual([tail.length, tail[0]], [150_000, '50000 € as [secret]']);
  });

  it('names the missing log server of an application that has ended', async () => {
    const world = setUp();
    world.report.state = 'FAILED';
    world.log = undefined;
    await assert.rejects(world.shown(), /names no log server/);
  });

  it('is masked while it is followed, in a half written line and for a job that joins the session', async () => {
    const world = setUp({ kind: 'FlinkSession' });
    world.log = 'As sword';
    const shown = await world.shown({ follow: true }, async () => {
      await world.record('hunter2');
      world.log = 'As swordfish\nAs hunter2\n';
      world.report = { ...world.report, state: 'FINISHED' };
    });
    assert.equal(shown, 'As [secret]\nAs [secret]\nAs [secret]');
  });

  it('has no value of a key that names a credential', async () => {
    const world = setUp({ spec: {} });
    const lines = (value) => [
      `Loading configuration property: s3.access-key, ${value}`,
      `java -Dfs.s3a.access.key=${value} -Dfs.s3a.aws.credentials.provider=a.Provider`,
      `'user' = 'shop', 'password' = ${value}`,
      `url=jdbc:x://db?password=${value}&user=shop`,
      `export AWS_SECRET_ACCESS_KEY=${value}`,
    ];
    for (const value of ['AKIA1', `"a \\" b"`, "'a b'"]) {
      world.log = lines(value).join('\n');
      assert.equal(await world.shown(), lines('[secret]').join('\n'));
    }
    const page = (value) => JSON.stringify([{ key: 's3.access-key', value }, { 'db.password': value }]);
    world.page = page('AKIA1');
    assert.equal(await world.pageAt('/jobmanager/config'), page('[secret]'));
  });

  it("keeps the ids in Flink's pages, and the files of its UI, whole", async () => {
    const world = setUp();
    await world.record('1234');
    const jid = '1234'.repeat(8);
    world.page = JSON.stringify({ jid, name: 'PIN 1234' });
    assert.deepEqual(JSON.parse(await world.pageAt('/jobs/overview')), { jid, name: 'PIN [secret]' });
    assert.equal(await world.pageAt('/main.js'), world.page);
  });
});
