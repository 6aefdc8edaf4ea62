import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { flinkJar } from '../../../sandbox/downloads.ts';
import { useSuite } from '../../support/index.ts';
import { countingScript, NumberingJob } from '../../support/programs.ts';

/** Stops an edit at the end of its preflight, however much of the script was executed. */
const MISTAKE = 'CREATE TABEL t';

for (const flinkVersion of ['1.20', '2.3']) {
  describe(`the preflight of a SQL script on Flink ${flinkVersion}`, () => {
    const suite = useSuite();
    const hasIceberg = flinkVersion === '1.20';
    let job;
    let changes;
    let warehouse;

    const specWith = (statements) => {
      const script = `CREATE CATALOG lake WITH ('type' = 'noting', 'file' = '${changes.path}', 'warehouse' = 'file://${warehouse}');
        ${statements};\n${countingScript('first').replace('${FOLDER}', job.folder)}`;
      return { job: { sql: { script } } };
    };

    async function refusalOf(statements) {
      await job.patch(specWith(statements));
      return (await job.untilRefused()).message;
    }

    before(async () => {
      [job, changes, warehouse] = [
        new NumberingJob(suite, 'script', 'rows'),
        suite.output(),
        join(suite.dir, 'warehouse'),
      ];
      const files = [{ name: 'sql.jar', uri: 'hdfs:///jobs/sql.jar', as: 'classpath' }];
      if (hasIceberg) {
        const uri = `hdfs://${suite.hdfsDir}/iceberg.jar`;
        await suite.hdfs.upload(await flinkJar('iceberg-flink-runtime-1.20', '1.7.1', 'org.apache.iceberg'), uri);
        files.push({ name: 'iceberg.jar', uri, as: 'classpath' });
      }
      const jobManager = { memory: '1600m' };
      const flinkConfiguration = { 'jobmanager.memory.jvm-metaspace.size': '512m' };
      const upgrade = { preflightOn: 'live' };
      await suite.applyJob(job.name, {
        ...specWith('SHOW CATALOGS'),
        flinkVersion,
        files,
        jobManager,
        flinkConfiguration,
        upgrade,
      });
      await job.untilNextRun('first');
    });

    for (const statement of [
      'DROP TABLE IF EXISTS`lake`.`db`.`known`',
      'DROP TABLE IF EXISTS lake/**/./**/db/**/./**/known',
      "CREATE TABLE IF NOT EXISTS`lake`.db.fresh (x INT) WITH ('connector' = 'datagen')",
      'USE CATALOG lake; DROP TABLE known',
    ]) {
      it(`changes no catalog with ${statement}`, async () => {
        const known = changes.lines().length;
        assert.match(await refusalOf(`${statement}; ${MISTAKE}`), /SQL parse failed|Encountered/);
        assert.deepEqual(changes.lines().slice(known), []);
      });
    }

    it('checks what follows the definitions that are only in its memory', async () => {
      const definitions = `CREATE DATABASE d; CREATE TABLE d.a (x INT) WITH ('connector' = 'datagen');
        ALTER TABLE d.a RENAME TO d.b; CREATE VIEW v AS SELECT x FROM d.b; DROP VIEW v; USE d; USE MODULES core;
        CREATE TEMPORARY VIEW lake.db.v AS SELECT 1 AS x; DESCRIBE b; EXPLAIN SELECT x FROM b;
        CREATE TEMPORARY SYSTEM FUNCTION tick AS 'sql.Tick'; CREATE FUNCTION tock AS 'sql.Tick'; DROP FUNCTION tock;
        CREATE DATABASE IF NOT EXISTS lake.db; CREATE TABLE IF NOT EXISTS lake.db.known (x INT)`;
      const message = await refusalOf(`${definitions}; SELECT absent FROM b`);
      assert.match(message, /Column 'absent' not found/);
    });

    if (!hasIceberg) return;

    const table = (name) =>
      `TABLE ${name} (x INT) WITH ('connector' = 'iceberg', 'catalog-name' = 'c', 'catalog-type' = 'hadoop', 'warehouse' = 'file://${warehouse}')`;
    const ways = {
      'that it reads': () =>
        `CREATE ${table('source')}; CREATE VIEW v AS SELECT * FROM source; EXPLAIN SELECT * FROM v`,
      'that it writes': () => `CREATE TEMPORARY ${table('sink')}; EXPLAIN INSERT INTO sink VALUES (1)`,
      'that another catalog defines': () => 'EXPLAIN SELECT * FROM lake.db.frozen',
      'after a statement that it has left out': () => 'DROP TABLE lake.db.known; EXPLAIN SELECT * FROM lake.db.frozen',
    };
    for (const [which, statements] of Object.entries(ways)) {
      it(`creates no Iceberg table ${which}`, async () => {
        warehouse = join(suite.dir, which.replaceAll(' ', '-'));
        assert.match(await refusalOf(`${statements()}; ${MISTAKE}`), /Encountered "TABEL"/);
        assert.equal(existsSync(warehouse), false);
      });
    }
  });
}
