import assert from 'node:assert/strict';
import { killDaemon } from '../../../sandbox/daemons.ts';
import { flinkJar } from '../../../sandbox/downloads.ts';
import { startPostgres } from '../../../sandbox/postgres.ts';
import { condition, eventually, Hopeless, isReady, useSuite } from '../../support/index.ts';

const PATIENCE = { timeoutMs: 240_000 };
const OPTIONS = "WITH ('file.format' = 'parquet', 'bucket' = '1', 'write-buffer-size' = '16mb')";

/** The steps share one job, and each starts where the one before ended. */
describe('a SQL job from PostgreSQL to Paimon, with a crash after each edit', function () {
  this.bail(true);
  const suite = useSuite();
  let postgres;
  let files;
  let status;
  let rounds = 0;
  const edits = { note: false, filter: '', second: false };

  const catalog = () => `CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = 'file://${suite.dir}/lake');`;

  function script({ note, filter, second }, more = '') {
    const counts = `CREATE TABLE IF NOT EXISTS lake.shop.counts (customer STRING, n BIGINT, PRIMARY KEY (customer) NOT ENFORCED) ${OPTIONS};
      INSERT INTO lake.shop.counts SELECT customer, COUNT(*) FROM source WHERE id > 1000 GROUP BY customer;`;
    return `${catalog()}
      CREATE DATABASE IF NOT EXISTS lake.shop;
      CREATE TABLE source (id INT, customer STRING, ${note ? 'note STRING,' : ''} PRIMARY KEY (id) NOT ENFORCED) WITH (
        'connector' = 'postgres-cdc', 'hostname' = '${postgres.host}', 'port' = '${postgres.port}', 'username' = 'postgres',
        'password' = 'unused', 'database-name' = 'postgres', 'schema-name' = 'public', 'table-name' = 'orders',
        'slot.name' = 'orders', 'decoding.plugin.name' = 'pgoutput');
      CREATE TABLE IF NOT EXISTS lake.shop.orders (id INT, customer STRING, PRIMARY KEY (id) NOT ENFORCED) ${OPTIONS};
      ${more}
      ${second ? counts : ''}
      INSERT INTO lake.shop.orders SELECT * FROM source ${filter};`;
  }

  const apply = (sql) => {
    const flinkConfiguration = { 'execution.checkpointing.interval': '2s' };
    return suite.applyJob('orders', { flinkVersion: '1.20', files, flinkConfiguration, job: { sql } });
  };

  async function untilNextRun(isMet = () => true) {
    const isNext = (job) => {
      if (condition(job, 'Stalled')) throw new Hopeless(condition(job, 'Stalled').message);
      return isReady(job) && job.status.job.id !== status?.job.id && isMet(job.status);
    };
    ({ status } = await suite.untilJob('orders', isNext, PATIENCE));
  }

  /** Adds ten orders, changes one and deletes one. */
  async function trade(first = 10 * rounds + 1) {
    rounds += 1;
    const note = edits.note ? ", 'note ' || n" : '';
    await postgres.sql(`INSERT INTO orders SELECT n, 'c' || n % 3${note} FROM generate_series(${first}, ${first + 9}) AS n;
      UPDATE orders SET customer = 'moved' WHERE id = ${rounds}; DELETE FROM orders WHERE id = ${first + 4}`);
  }

  /** The changes while it is down are those that a source without its position would miss. */
  async function crash(first) {
    process.kill(suite.yarn.containers(status.application.id).find(({ role }) => role === 'jobmanager').pid, 'SIGKILL');
    await trade(first);
    await untilNextRun();
  }

  const migrations = [{ name: 'add-note', script: 'ALTER TABLE lake.shop.orders ADD note STRING' }];

  async function edit(change) {
    await apply({ script: script(Object.assign(edits, change)), migrations });
    await suite.untilJob('orders', (now) => now.status.job.id !== status.job.id && now.status.job.operators, PATIENCE);
    // The new run is Ready once it has read a record.
    await postgres.sql("UPDATE orders SET customer = customer || '+' WHERE id = 9");
    await untilNextRun();
    assert.ok(!status.job.operators.some((line) => /^dropped|not known/.test(line)), status.job.operators.join('\n'));
    assert.match(status.job.operators.join('\n'), /^kept: Source \w{6} from source\b/m);
  }

  before(async () => {
    const jars = [
      await flinkJar('paimon-flink-1.20', '1.0.1', 'org.apache.paimon'),
      await flinkJar('hadoop-mapreduce-client-core', '3.5.0', 'org.apache.hadoop'),
      await flinkJar('flink-sql-connector-postgres-cdc', '3.2.1'),
    ];
    files = jars.map((_, n) => ({ name: `${n}.jar`, uri: `hdfs://${suite.hdfsDir}/${n}.jar`, as: 'classpath' }));
    for (const [n, jar] of jars.entries()) await suite.hdfs.upload(jar, `${suite.hdfsDir}/${n}.jar`);
    postgres = await startPostgres(suite.sandbox, `postgres-${suite.namespace}`);
    suite.beforeTearDown.push(() => killDaemon(suite.sandbox, `postgres-${suite.namespace}`));
    await postgres.sql(
      'CREATE TABLE orders (id INT PRIMARY KEY, customer TEXT); ALTER TABLE orders REPLICA IDENTITY FULL',
    );
    await trade();
    await apply({ script: script(edits) });
    await untilNextRun();
  });

  it('refuses an ALTER in its script', async () => {
    await apply({ script: script(edits, 'ALTER TABLE lake.shop.orders ADD note STRING;') });
    assert.equal((await suite.untilStalled('orders')).reason, 'ScriptNotRepeatable');
  });

  it('gets a column by a migration, and is told that the old script no longer compiles', async () => {
    await postgres.sql('ALTER TABLE orders ADD note TEXT');
    await edit({ note: true });
    assert.equal(status.lastIncident.reason, 'NoRollback');
    await crash();
  });

  it('gets a filter', async () => {
    await edit({ filter: 'WHERE id <> 29' });
    await crash();
  });

  it('gets a second query, into a table that is new, and that edit is checked ahead', async () => {
    const input = JSON.stringify(
      suite.job('orders', {
        ...(await suite.get('flinkjob', 'orders')).spec,
        job: { sql: { script: script({ ...edits, second: true }), migrations } },
      }),
    );
    assert.match(
      (await suite.cli(['plan', '--preflight', '-f', '-'], { input })).out,
      /new: GroupAggregate .*present position/,
    );
    await edit({ second: true });
    await crash(1001);
  });

  it("ends with the source's rows", async () => {
    const query = `SET 'execution.runtime-mode' = 'batch'; ${catalog()}
      SELECT CONCAT_WS(',', CAST(id AS STRING), customer, COALESCE(note, '')) AS line FROM lake.shop.orders
      UNION ALL SELECT CONCAT_WS(',', '0', customer, CAST(n AS STRING)) FROM lake.shop.counts`;
    const expected = await postgres.sql(`SELECT * FROM orders WHERE id <> 29
      UNION ALL SELECT 0, customer, COUNT(*)::TEXT FROM orders WHERE id > 1000 GROUP BY customer`);
    const read = async () => {
      const { out } = await suite.cli(['sql', '--like', 'orders', '-o', 'json'], { input: query });
      return out
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).row.line);
    };
    await eventually(
      async () => assert.deepEqual(new Set(await read()), new Set(expected)),
      () => true,
      { timeoutMs: 120_000 },
    );
  });
});
