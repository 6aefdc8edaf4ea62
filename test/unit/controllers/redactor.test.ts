import assert from 'node:assert/strict';
import { Redactor } from '../../../src/controllers/loop/redactor.ts';
import { Unreachable } from '../../../src/runtime/problem.ts';
import { ManualClock } from '../manual-clock.ts';

const uses = (name) => ({ flinkConfigurationFrom: [{ key: 'password', secretKeyRef: { name, key: 'value' } }] });
const ledgerWith = (more) => ({ line: 'L', homes: [], hosts: [], revisions: {}, ...more });
const HOMES = [{ cluster: 'default', folder: '/orders' }];

async function setUp(secrets, given = { spec: uses('database') }, { session, hdfs, cluster } = {}) {
  const read = async (name) =>
    secrets[name] && {
      version: '1',
      entries: { value: Buffer.from(secrets[name]), unused: Buffer.from('orders') },
    };
  const logged = [];
  const context = {
    clock: new ManualClock(),
    ids: () => 'id',
    log: { warn: (_message, fields) => logged.push(fields) },
    core: { read: (_kind, _namespace, name) => read(name) },
    sessions: { get: () => session },
    clusters: { get: () => cluster },
    tenants: { get: async () => ({ hdfs }) },
  };
  const resource = { metadata: { namespace: 'orders' }, ...given };
  const redactor = new Redactor(context, 'orders');
  await redactor.learn(resource);
  return { redactor, logged, ctx: { resource, references: { read: (_kind, name) => read(name) } } };
}

const reading = (changes) => ({ changes, run: ({ references }) => references.read('Secret', 'database') });

describe("a Secret's value", () => {
  it("is masked in a program's words, and left in our names, paths and specs", async () => {
    const { redactor } = await setUp({ database: 'flink\n' });
    const untouched = {
      path: '/user/flink',
      spec: { message: 'flink' },
      distribution: { name: 'flink-1.20' },
      message: 'orders',
    };
    const words = (word) => ({
      incidents: [{ message: `as ${word}` }],
      run: { id: 'flink', name: word, postponed: { failure: word } },
      vertices: { flink: { name: word } },
      accumulators: { a: word },
    });
    assert.deepEqual(redactor.conceal({ ...untouched, ...words('flink') }), { ...untouched, ...words('[secret]') });
    assert.equal(redactor.conceal(untouched), untouched);
  });

  it('is masked when its lines were joined, or the quotation was cut short', async () => {
    const { redactor } = await setUp({ database: 'first line\r\n  second line\r\n' });
    assert.equal(
      redactor.mask('Bad: first line second li… (thrown in main())'),
      'Bad: [secret] [secret]… (thrown in main())',
    );
  });

  it('becomes one mask where it overlaps another value, or a mask', async () => {
    const { redactor } = await setUp({ database: 'abcdef\ndefghi\nsecret' });
    assert.equal(redactor.mask(redactor.mask('abcdefghi, secret')), '[secret], [secret]');
  });

  it("is masked when it is an older revision's, or the session's", async () => {
    const resource = {
      spec: { session: { name: 's' } },
      status: { ledger: ledgerWith({ revisions: { a: { spec: uses('old') } } }) },
    };
    const session = { spec: uses('lent') };
    const { redactor } = await setUp({ old: 'hunter2', lent: 'swordfish' }, resource, { session });
    assert.equal(redactor.mask('hunter2 swordfish'), '[secret] [secret]');
  });

  it('is masked when it is a SQL variable, however Flink quotes it', async () => {
    const resource = { spec: { job: { sql: { variablesFrom: [{ secretRef: { name: 'database' } }] } } } };
    const { redactor } = await setUp({ database: "l'été" }, resource);
    const quoted = String.raw`l'été l''été l\'\'\u00e9t\u00e9 l''%C3%A9t%C3%A9 orders`;
    assert.equal(redactor.mask(quoted), '[secret] [secret] [secret] [secret] [secret]');
  });

  for (const [place, spelling] of Object.entries({
    'a launch script': String.raw`a\$b\"c'é`,
    JSON: String.raw`a$b\"c'é`,
    'config.yaml': String.raw`a\\$b\\\"c'\u00e9`,
    "Flink's YAML": `a$b"c''é`,
    "a TaskManager's command": String.raw`a$b"c'\''é`,
  }))
    it(`is masked as ${place} has it`, async () => {
      assert.equal((await setUp({ database: `a$b"c'é` })).redactor.mask(`<${spelling}>`), '<[secret]>');
    });

  it('is masked where a program repeats only the password in it', async () => {
    const database = 'Plain required username="shop" password="sword fish";\njdbc:x://db?user=shop&password=hunter2';
    assert.equal((await setUp({ database })).redactor.mask('shop, sword fish, hunter2'), 'shop, [secret], [secret]');
  });

  it('is masked in the log, before and after the Secret has changed, while the action gets it whole', async () => {
    const secrets = { database: 'hunter2' };
    const { redactor, ctx, logged } = await setUp(secrets);
    secrets.database = 'swordfish';
    assert.equal(String((await redactor.guard(reading('nothing')).run(ctx)).entries.value), 'swordfish');
    redactor.log.warn('Action failed', { key: 'hunter2', error: 'Tried hunter2', stack: 'at swordfish' });
    assert.deepEqual(logged, [{ key: 'hunter2', error: 'Tried [secret]', stack: 'at [secret]' }]);
  });

  it('is not given to an action with effects until HDFS has its fingerprints', async () => {
    const hdfs = { list: async () => [], create: () => Promise.reject(new Unreachable('HdfsUnreachable', 'Down')) };
    const resource = { spec: uses('database'), status: { ledger: ledgerWith({ homes: HOMES }) } };
    const { redactor, ctx } = await setUp({ database: 'hunter2' }, resource, { hdfs });
    await assert.rejects(redactor.guard(reading('anything')).run(ctx), { reason: 'HdfsUnreachable' });
  });

  it("may be unknown while HDFS is down, and then no new words of a session's job pass", async () => {
    const hdfs = { list: () => Promise.reject(new Unreachable('HdfsUnreachable', 'Down')) };
    const known = { message: 'IOException: as stored' };
    const ledger = ledgerWith({ homes: HOMES, hosts: [{ app: 'borrowed' }], incidents: [known] });
    const { redactor } = await setUp({ database: 'hunter2' }, { spec: uses('database'), status: { ledger } }, { hdfs });
    assert.deepEqual(redactor.conceal([known, { message: 'IOException: new', accumulators: { a: 'new' } }]), [
      known,
      { message: 'IOException: [secret]', accumulators: { a: '[secret]' } },
    ]);
  });
});

describe("a credential in a YarnCluster's settings", () => {
  it('is masked, unlike a setting about credentials', async () => {
    const flinkConfiguration = { s3: { 'access-key': 'AKIA1234' }, 'fs.s3a.aws.credentials.provider': 'a.Provider' };
    const cluster = { spec: { flinkConfiguration, tenants: [] } };
    const { redactor } = await setUp({}, { spec: { cluster: 'default' } }, { cluster });
    assert.equal(redactor.mask('a.Provider refuses AKIA1234'), 'a.Provider refuses [secret]');
  });
});
