import assert from 'node:assert/strict';
import { killDaemon } from '../../../sandbox/daemons.ts';
import { startMysql } from '../../../sandbox/mysql.ts';
import { startPostgres } from '../../../sandbox/postgres.ts';
import { useSuite } from '../../support/index.ts';
import { livesThrough } from '../../support/pipelines.ts';

const PASSWORD = 'no-such-word';

const PIPELINES = {
  'postgres-to-paimon': {
    start: startPostgres,
    prepare: 'CREATE TABLE orders (id INT PRIMARY KEY, customer TEXT); ALTER TABLE orders REPLICA IDENTITY FULL',
    table: 'orders',
    catalog: "'type' = 'paimon'",
  },
  'mysql-to-iceberg': {
    start: startMysql,
    prepare: `CREATE DATABASE shop; CREATE TABLE shop.orders (id INT PRIMARY KEY, customer VARCHAR(20));
      CREATE USER flink IDENTIFIED WITH mysql_native_password BY '${PASSWORD}'; GRANT ALL ON *.* TO flink`,
    table: 'shop.orders',
    catalog: "'type' = 'iceberg', 'catalog-type' = 'hadoop'",
  },
};

for (const [name, { start, prepare, table, catalog }] of Object.entries(PIPELINES))
  describe(`the pipeline ${name}`, function () {
    this.bail(true);
    const suite = useSuite();

    livesThrough(suite, name, async () => {
      const source = `${name}-${suite.namespace}`;
      const { host, port, sql } = await start(suite.sandbox, source);
      suite.beforeTearDown.push(() => killDaemon(suite.sandbox, source));
      await sql(prepare);
      const WAREHOUSE = `hdfs:///user/flink/${suite.namespace}-lake`;
      const query = `SET 'execution.runtime-mode' = 'batch'; CREATE CATALOG lake WITH (${catalog}, 'warehouse' = '\${WAREHOUSE}');
        SELECT * FROM lake.shop.orders`;
      let round = 0;
      return {
        source,
        variables: { HOST: host, PORT: port, PASSWORD, WAREHOUSE },
        write() {
          round += 1;
          return sql(`INSERT INTO ${table} VALUES (${2 * round}, 'even'), (${2 * round + 1}, 'odd');
            UPDATE ${table} SET customer = 'round ${round}' WHERE id = ${round}; DELETE FROM ${table} WHERE id = ${round - 3} AND id % 5 = 0`);
        },
        async assertExact() {
          const { out } = await suite.cli(['sql', '--like', name, '-o', 'json', '--limit', '10000'], { input: query });
          const rows = out
            .trim()
            .split('\n')
            .map((line) => Object.values(JSON.parse(line).row).join());
          assert.deepEqual(rows.sort(), (await sql(`SELECT * FROM ${table}`)).sort());
        },
      };
    });
  });
