import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT } from '../../../sandbox/checkout.ts';
import { assertNothingRuns, eventually, isReady, useSuite } from '../../support/index.ts';
import { containerLogs, secret } from '../../support/programs.ts';

const source = (name, value) =>
  `CREATE TABLE ${name} (v INT) WITH ('connector' = 'datagen', 'rows-per-second' = '10', 'fields.v.min' = '${value}', 'fields.v.max' = '${value}');`;
const sink = (name) =>
  `CREATE TABLE ${name} (k INT, total INT) WITH ('connector' = 'print', 'print-identifier' = '${name}');`;
const TABLES = [source('small', 1), source('big', 1000), sink('a'), sink('b')].join('\n');
const INSERTS = ['INSERT INTO a SELECT 0, SUM(v) FROM small;', 'INSERT INTO b SELECT 0, SUM(v) FROM big;'];

describe('SQL', () => {
  const suite = useSuite();
  const specOf = (inserts) => ({ job: { sql: { script: [TABLES, ...inserts].join('\n') } } });

  function sumsOf({ application }, name) {
    const outputs = Object.entries(containerLogs(suite, application.id)).filter(([path]) =>
      path.endsWith('taskmanager.out'),
    );
    return [
      ...outputs
        .map(([, text]) => text)
        .join('\n')
        .matchAll(new RegExp(`^${name}> \\+[IU]\\[0, (\\d+)\\]`, 'gm')),
    ].map(([, sum]) => Number(sum));
  }

  it('keeps each sum when two INSERTs change places, as plan has said', async () => {
    await suite.applyJob('sums', specOf(INSERTS));
    const before = (await suite.untilJob('sums', isReady)).status;
    const input = JSON.stringify(suite.job('sums', specOf(INSERTS.toReversed())));
    const { out } = await suite.cli(['plan', '--preflight', '-f', '-'], { input });
    assert.match(out, /kept: GroupAggregate \w{6} \(SUM\(v\) AS EXPR\$1\) from big into b, \d/);

    await suite.applyJob('sums', specOf(INSERTS.toReversed()));
    const { status } = await suite.untilJob('sums', (job) => isReady(job) && job.status.job.operators);
    assert.notEqual(status.job.id, before.job.id);
    assert.ok(
      status.job.operators.every((line) => line.startsWith('kept: ')),
      status.job.operators.join('\n'),
    );
    const known = sumsOf(status, 'a').length;
    await eventually(() => sumsOf(status, 'a').length > known + 10, Boolean);
    for (const [name, step] of Object.entries({ a: 1, b: 1000 })) {
      const sums = sumsOf(status, name);
      assert.deepEqual(
        sums,
        sums.map((_, at) => (at + 1) * step),
      );
    }
  });

  it('refuses a migration that a JobManager may have run, and leaves the job running', async () => {
    const { status } = await suite.get('flinkjob', 'sums');
    const { homes, line } = status.ledger;
    const folder = `${new URL(homes[0].folder).pathname}/work/${line}/migrations`;
    await suite.hdfs.mkdir(folder, 'flink');
    await suite.hdfs.put(`${folder}/add-database.1.started`, '');
    const migrations = [{ name: 'add-database', script: 'CREATE DATABASE archive' }];
    await suite.patch('flinkjob', 'sums', { spec: { job: { sql: { migrations } } } });
    assert.equal((await suite.untilStalled('sums')).reason, 'MigrationInDoubt');
    await suite.patch('flinkjob', 'sums', { spec: { job: { sql: { migrations: null } } } });
    assert.equal((await suite.untilJob('sums', isReady)).status.job.id, status.job.id);
  });

  it("gives no file sink another's open file when two queries change their tables", async () => {
    const files = (name) =>
      `CREATE TABLE ${name} (v INT) WITH ('connector' = 'filesystem', 'path' = 'file://${suite.dir}/${name}', 'format' = 'csv');`;
    const into = (first, second) => ({
      job: {
        sql: {
          script: `${TABLES}${files('x')}${files('y')} INSERT INTO ${first} SELECT v FROM small; INSERT INTO ${second} SELECT v FROM big;`,
        },
      },
    });
    await suite.applyJob('files', into('x', 'y'));
    await suite.untilJob('files', isReady);
    await suite.applyJob('files', into('y', 'x'));
    await suite.untilJob('files', (job) => isReady(job) && job.status.job.operators);
    const textOf = (name) =>
      readdirSync(join(suite.dir, name))
        .map((file) => readFileSync(join(suite.dir, name, file), 'utf8'))
        .join('');
    await eventually(() => /^1000$/m.test(textOf('x')) && /^1$/m.test(textOf('y')));
    await suite.delete('flinkjob', 'files');
  });

  const sql = (input, args = [], code = 0) => suite.cli(['sql', '--cluster', suite.cluster, ...args], { input, code });
  const untilNothingIsLeft = () =>
    eventually(
      () => suite.list('flinkjobs'),
      (jobs) => !jobs.some(({ metadata }) => metadata.name.startsWith('sql-')),
    );

  it("prints a changelog as a table, with another job's variables", async () => {
    await suite.apply(secret('variables', { STEP: '7' }));
    const variablesFrom = [{ secretRef: { name: 'variables' } }];
    await suite.patch('flinkjob', 'sums', { spec: { job: { state: 'suspended', sql: { variablesFrom } } } });
    const { out, err } = await sql(`${source('t', '${STEP}')}\nSELECT SUM(v) AS total FROM t`, [
      '--like',
      'sums',
      '--limit',
      '3',
    ]);
    assert.deepEqual(out.trim().split('\n'), ['op   total', '+I   7', '-U   7', '+U   14']);
    assert.match(err, /Stopped after 3 rows/);
    await untilNothingIsLeft();
  });

  it('prints all rows of a query that ends, as JSON', async () => {
    const query = "SELECT * FROM (VALUES (9007199254740993, 'a, \"b\"'), (1, CAST(NULL AS STRING))) AS t (n, `it's`)";
    const { out } = await sql(query, ['-o', 'json']);
    assert.deepEqual(
      out
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
      [
        { op: '+I', row: { n: '9007199254740993', "it's": 'a, "b"' } },
        { op: '+I', row: { n: 1, "it's": null } },
      ],
    );
    await untilNothingIsLeft();
  });

  it('says which statement is wrong', async () => {
    assert.match(
      (await sql(`${source('t', 1)}\n\nSELECT absent FROM t`, [], 1)).err,
      /Column 'absent' not found.*\n.*at line 3/,
    );
    await untilNothingIsLeft();
  });

  it('leaves nothing behind after Ctrl-C', async () => {
    const args = [join(CHECKOUT, 'dist/cli/main.js'), 'sql', '-n', suite.namespace, '--cluster', suite.cluster];
    const env = { KUBECONFIG: suite.sandbox.kubernetes.kubeconfig };
    const command = spawn(process.execPath, [...args, '--limit', '1000000'], { env });
    command.stdin.end(`${source('t', 1)} SELECT * FROM t`);
    await once(command.stdout, 'data');
    command.kill('SIGINT');
    assert.deepEqual(await once(command, 'exit'), [130, null]);
    await untilNothingIsLeft();
    await assertNothingRuns(suite);
  });
});
