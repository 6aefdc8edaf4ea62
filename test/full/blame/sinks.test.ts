import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { killDaemon } from '../../../sandbox/daemons.ts';
import { flinkJar } from '../../../sandbox/downloads.ts';
import { startPostgres } from '../../../sandbox/postgres.ts';
import { API_VERSION } from '../../../src/api/resource.ts';
import { condition, eventually, isReady, useSuite } from '../../support/index.ts';
import { secret } from '../../support/programs.ts';

const TICKS = `CREATE TABLE ticks (n INT, t AS PROCTIME()) WITH ('connector' = 'datagen', 'rows-per-second' = '20');`;

describe('a job with a real sink', () => {
  const suite = useSuite();
  let postgres;
  let files;
  const paimon = { name: 'paimon.jar', uri: `hdfs://${suite.hdfsDir}/paimon.jar`, as: 'classpath' };

  const specOf = (script, sql = {}) => ({
    cluster: suite.cluster,
    flinkVersion: '1.20',
    files,
    deletionPolicy: 'cancel',
    flinkConfiguration: { 'execution.checkpointing.interval': '2s' },
    job: { sql: { script: `${TICKS}\n${script}`, ...sql } },
  });

  const intoPostgres = ({ database = 'postgres', table = 'counts', seconds = 1 }) =>
    `CREATE TABLE counts (n BIGINT) WITH ('connector' = 'jdbc', 'username' = 'postgres', 'password' = 'unused',
      'url' = 'jdbc:postgresql://${postgres.host}:${postgres.port}/${database}', 'table-name' = '${table}', 'sink.max-retries' = '0');
    INSERT INTO counts SELECT COUNT(*) FROM ticks GROUP BY TUMBLE(t, INTERVAL '${seconds}' SECOND);`;

  const applyPair = (name, spec, cutover) =>
    suite.apply({
      apiVersion: API_VERSION,
      kind: 'FlinkBlueGreenJob',
      metadata: { name, namespace: suite.namespace },
      spec: { template: { spec }, cutover },
    });
  const untilPair = (name, isMet) => suite.until('flinkbluegreenjob', name, isMet, { timeoutMs: 240_000 });

  async function untilRowsCome() {
    const count = async () => Number(await postgres.sql('SELECT COUNT(*) FROM counts'));
    const known = await count();
    await eventually(count, (now) => now > known, { timeoutMs: 120_000 });
  }

  before(async () => {
    const jars = [
      await flinkJar('flink-connector-jdbc', '3.2.0-1.19'),
      await flinkJar('postgresql', '42.7.4', 'org.postgresql'),
    ];
    files = jars.map((_, n) => ({ name: `${n}.jar`, uri: `hdfs://${suite.hdfsDir}/${n}.jar`, as: 'classpath' }));
    for (const [n, jar] of jars.entries()) await suite.hdfs.upload(jar, `${suite.hdfsDir}/${n}.jar`);
    await suite.hdfs.upload(
      await flinkJar('paimon-flink-1.20', '1.2.0', 'org.apache.paimon'),
      `${suite.hdfsDir}/paimon.jar`,
    );
    postgres = await startPostgres(suite.sandbox, `postgres-${suite.namespace}`);
    suite.beforeTearDown.push(() => killDaemon(suite.sandbox, `postgres-${suite.namespace}`));
    await postgres.sql('CREATE TABLE counts (n BIGINT)');
  });

  it('starts again when its Secret is mended, and plan tells of the next change', async () => {
    const spec = specOf(intoPostgres({ database: '${DATABASE}' }), {
      variablesFrom: [{ secretRef: { name: 'login' } }],
    });
    await suite.apply(secret('login', { DATABASE: 'mistyped' }));
    await suite.applyJob('counts', spec);
    const failing = await suite.untilJob('counts', (job) => condition(job, 'Ready')?.reason === 'CrashLooping');
    assert.match(condition(failing, 'Ready').message, /database "\[secret\]" does not exist/);
    await suite.apply(secret('login', { DATABASE: 'postgres' }));
    await suite.untilJob('counts', isReady);
    await untilRowsCome();

    await suite.apply(secret('login', { DATABASE: 'rotated' }));
    const input = JSON.stringify(suite.job('counts', { ...spec, restartNonce: 1 }));
    assert.match((await suite.cli(['plan', '-f', '-'], { input })).out, /also gets a change in Secret login/);
    await suite.delete('flinkjob', 'counts');
  });

  it('is told which jar Parquet lacks', async () => {
    const script = `CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = 'file://${suite.dir}/lake');
      CREATE TABLE IF NOT EXISTS lake.\`default\`.ticks (n INT, PRIMARY KEY (n) NOT ENFORCED) WITH ('bucket' = '1', 'write-buffer-size' = '16mb');
      INSERT INTO lake.\`default\`.ticks SELECT n FROM ticks;`;
    await suite.applyJob('parquet', { ...specOf(script), files: [paimon] });
    const { status } = await suite.untilJob('parquet', (job) => job.status.lastIncident);
    assert.match(
      `${status.lastIncident.reason} ${status.lastIncident.message}`,
      /^ClassMissing .*hadoop-mapreduce-client-core/,
    );
    await suite.delete('flinkjob', 'parquet');
  });

  it('is not blamed for the restart that Paimon makes after a last-state upgrade', async () => {
    const lake = join(suite.dir, 'lake');
    const snapshots = join(lake, 'default.db/keys/snapshot');
    const intoPaimon = (filter) => {
      const spec = specOf(
        `CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = 'file://${lake}');
        CREATE TABLE IF NOT EXISTS lake.\`default\`.keys (n INT, PRIMARY KEY (n) NOT ENFORCED)
        WITH ('bucket' = '1', 'file.format' = 'avro', 'write-buffer-size' = '16mb');
        INSERT INTO lake.\`default\`.keys SELECT n FROM ticks WHERE ${filter};`,
      );
      const flinkConfiguration = { 'execution.checkpointing.interval': '10min' };
      return { ...spec, flinkConfiguration, files: [paimon], job: { ...spec.job, upgradeMode: 'last-state' } };
    };
    await suite.applyJob('keys', intoPaimon('n <> 0'));
    await suite.untilJob('keys', isReady);
    await suite.patch('flinkjob', 'keys', { spec: { job: { state: 'suspended' } } });
    await suite.untilPhase('keys', 'Suspended');
    // Without its newest snapshot the table is as after a cancellation between a checkpoint and its commit.
    const newest = readFileSync(join(snapshots, 'LATEST'), 'utf8');
    for (const name of [`snapshot-${newest}`, 'LATEST']) rmSync(join(snapshots, name));
    const { job, ...edited } = intoPaimon('n <> 1');
    await suite.applyJob('keys', { ...edited, job: { ...job, state: 'running' } });
    const { status } = await suite.untilJob('keys', (now) => isReady(now) || condition(now, 'Stalled'));
    assert.deepEqual([status.lastIncident?.reason, status.ledger.rollback], ['RestartedOnPurpose', undefined]);
    await suite.delete('flinkjob', 'keys');
  });

  it('has no two sides that write files', async () => {
    const intoFiles = (filter) =>
      specOf(`CREATE TABLE lines (n INT) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = 'hdfs:///user/flink/${suite.namespace}-lines');
        INSERT INTO lines SELECT n FROM ticks ${filter};`);
    await applyPair('lines', intoFiles(''));
    const { status } = await untilPair('lines', (pair) => isReady(pair) && pair.status.noOverlap);
    assert.match(status.noOverlap, /would share open files.* ordinary upgrade/);
    await applyPair('lines', intoFiles('WHERE n <> 0'));
    assert.equal((await untilPair('lines', isReady)).status.active, 'blue');
    const written = async () =>
      Number(/Records out .*, ([\d,]+) since/.exec((await suite.cli(['status', 'lines'])).out)?.[1].replace(',', ''));
    await eventually(written, (records) => records > 200, { timeoutMs: 60_000 });
    assert.equal((await suite.get('flinkjob', 'lines-blue')).status.lastIncident, undefined);
    await suite.delete('flinkbluegreenjob', 'lines');
  });

  it('gets its previous template back if a mistyped table shows only when a window closes', async () => {
    const apply = (table) => applyPair('pair', specOf(intoPostgres({ table, seconds: 75 })), { minHealthy: '5s' });
    await apply('counts');
    assert.equal((await untilPair('pair', isReady)).status.noOverlap, undefined);
    // A window has just closed, so the switch is over before the next one does.
    await untilRowsCome();
    await apply('cuonts');
    await untilPair('pair', (pair) => isReady(pair) && pair.status.active === 'green');
    const { message } = condition(await untilPair('pair', (pair) => condition(pair, 'Stalled')), 'Stalled');
    assert.match(message, /^The job keeps failing: .*relation "cuonts" does not exist.* previous template/);
    await untilRowsCome();
    await suite.delete('flinkbluegreenjob', 'pair');
  }).timeout(10 * 60_000);
});
