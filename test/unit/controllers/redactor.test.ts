import assert from 'node:assert/strict';
import { Redactor } from '../../../src/controllers/loop/redactor.ts';
import { Refused } from '../../../src/runtime/problem.ts';

const uses = (name) => ({ flinkConfigurationFrom: [{ key: 'password', secretKeyRef: { name, key: 'value' } }] });

async function setUp(secrets, resource = { spec: uses('database') }, session = null) {
  const read = async (name) =>
    secrets[name] && { entries: { value: Buffer.from(secrets[name]), unused: Buffer.from('orders') } };
  const redactor = new Redactor({
    core: { read: (_kind, _namespace, name) => read(name) },
    sessions: { get: () => session },
  });
  await redactor.learn({ metadata: { namespace: 'orders' }, ...resource });
  return { redactor, ctx: { references: { read: (_kind, name) => read(name) } } };
}

describe("a Secret's value", () => {
  it("is masked in a program's words, and left in paths and specs", async () => {
    const { redactor } = await setUp({ database: 'flink\n' });
    const untouched = { path: '/user/flink', spec: { name: 'flink' }, message: 'orders' };
    assert.deepEqual(
      redactor.conceal({ ...untouched, failures: [{ trace: 'as flink' }], accumulators: { a: 'flink' } }),
      {
        ...untouched,
        failures: [{ trace: 'as [secret]' }],
        accumulators: { a: '[secret]' },
      },
    );
  });

  it('is masked when its lines were joined, or the quotation was cut short', async () => {
    const { redactor } = await setUp({ database: 'first line\r\n  second line\r\n' });
    const { message } = redactor.conceal({ message: 'Bad: first line second li… (thrown in main())' });
    assert.equal(message, 'Bad: [secret] [secret]… (thrown in main())');
  });

  it("is masked when it is an older revision's, or the session's", async () => {
    const resource = {
      spec: { session: { name: 's' } },
      status: { ledger: { revisions: { a: { spec: uses('old') } } } },
    };
    const { redactor } = await setUp({ old: 'hunter2', lent: 'swordfish' }, resource, { spec: uses('lent') });
    assert.equal(redactor.conceal({ message: 'hunter2 swordfish' }).message, '[secret] [secret]');
  });

  it('is masked when it is a SQL variable, however Flink quotes it', async () => {
    const resource = { spec: { job: { sql: { variablesFrom: [{ secretRef: { name: 'database' } }] } } } };
    const { redactor } = await setUp({ database: "l'été" }, resource);
    const { output } = redactor.conceal({ output: String.raw`l'été l''été l\'\'\u00e9t\u00e9 orders` });
    assert.equal(output, '[secret] [secret] [secret] [secret]');
  });

  it("is masked in an action's failure, before and after the Secret has changed", async () => {
    const secrets = { database: 'hunter2' };
    const { redactor, ctx } = await setUp(secrets);
    secrets.database = 'swordfish';
    const action = redactor.guard({
      async run({ references }) {
        await references.read('Secret', 'database');
        throw new Refused('MainThrew', 'Tried hunter2 and swordfish');
      },
    });
    await assert.rejects(action.run(ctx), { reason: 'MainThrew', message: 'Tried [secret] and [secret]' });
  });
});
