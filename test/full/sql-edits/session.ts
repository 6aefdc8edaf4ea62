/** Runs SQL scripts in a real session, by the same request as the operator, on rows that come in two files for each table. */
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { flinkClient } from '../../../src/flink/client.ts';
import { isProcessing, isTerminal } from '../../../src/flink/flink.ts';
import { EMPTY_JAR } from '../../../src/flink/java.ts';
import { reportInRecord } from '../../../src/flink/verdicts.ts';
import { callOf, previousScriptSettings } from '../../../src/launch/driver.ts';
import { runProgram, stateSettings } from '../../../src/launch/restore.ts';
import { sourceFrom } from '../../../src/runtime/bytes.ts';
import { httpClient } from '../../../src/runtime/http.ts';
import { randomIds } from '../../../src/runtime/ids.ts';
import { eventually, Hopeless } from '../../support/index.ts';

const ROWS = 12;
const QUICKLY = { intervalMs: 50, timeoutMs: 60_000 };

const idsOf = (part) => Array.from({ length: ROWS }, (_, n) => part * ROWS + n + 1);
const rowOf = (id, factor) => ({ id, k: 'abc'[id % 3], v: id * factor, w: (id % 4) + 1 });
const csvOf = (part, factor) =>
  idsOf(part).map((id) => `${Object.values(rowOf(id, factor)).join()},2026-01-01 00:00:${String(id).padStart(2, '0')}`);

/** The second file deletes some rows of the first. */
const changeOf = (id) =>
  JSON.stringify(
    id > ROWS && id % 2 === 0 ? { op: 'd', before: rowOf(id - ROWS, 10) } : { op: 'c', after: rowOf(id, 10) },
  );

export function addFiles(folder, part) {
  const files = {
    sales: csvOf(part, 10),
    returns: csvOf(part, 10),
    other: csvOf(part, 7),
    balances: idsOf(part).map(changeOf),
  };
  for (const [table, lines] of Object.entries(files)) {
    mkdirSync(join(folder, table), { recursive: true });
    writeFileSync(join(folder, table, '.new'), `${lines.join('\n')}\n`);
    renameSync(join(folder, table, '.new'), join(folder, table, `part-${part}`));
  }
}

const files = (table, format) =>
  `WITH ('connector' = 'filesystem', 'path' = '@DATA/${table}', 'format' = '${format}', 'source.monitor-interval' = '50ms');`;
const COLUMNS = 'id INT, k STRING, v INT, w INT';

export const TABLES = [
  ...['sales', 'returns', 'other'].map(
    (name) => `CREATE TABLE \`${name}\` (${COLUMNS}, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) ${files(name, 'csv')}`,
  ),
  `CREATE TABLE balances (${COLUMNS}) ${files('balances', 'debezium-json')}`,
  'CREATE VIEW valid_sales AS SELECT * FROM sales WHERE v > 0;',
  ...['main', 'side', 'added'].map(
    (name) =>
      `CREATE TABLE ${name} (k STRING, n BIGINT, m BIGINT) WITH ('connector' = 'print', 'print-identifier' = '@RUN ${name}');`,
  ),
].join('\n');

const sqlOf = (script, data, run) => ({
  is: 'sql',
  script: script
    .replace(/(?<![`/\w])returns\b/g, '`returns`')
    .replaceAll('@DATA', data)
    .replaceAll('@NAME', basename(data))
    .replaceAll('@RUN', run),
  isInSession: true,
});

class Run {
  id = randomIds();

  constructor(session, data) {
    Object.assign(this, { session, data, flink: session.flink, record: join(session.suite.dir, `${this.id}.json`) });
  }

  /** Waits until each source has read so many files, and one that is new so many more. */
  async untilRead(parts, { ofNew = 0 } = {}) {
    const sources =
      this.report.verdicts.length > 0 ? this.report.verdicts : this.operators.map(({ kind }) => ({ name: kind }));
    const expected = sources
      .filter(({ name, is }) => name.startsWith('Source') && is !== 'dropped')
      .reduce((sum, { is }) => sum + ROWS * (parts + (is === 'new' ? ofNew : 0)), 0);
    await this.until(async () => (await this.flink.flow(this.id))?.recordsIn === expected, `${expected} records`);
  }

  until(isMet, what) {
    return eventually(
      async () => {
        const [failure] = await this.flink.failures(this.id);
        if (failure) throw new Hopeless(failure.trace.split('Caused by: ').at(-1).slice(0, 500));
        return isMet();
      },
      Boolean,
      { ...QUICKLY, what },
    );
  }

  /** When a checkpoint is complete, the rows before it have been printed. */
  async flush() {
    await this.until(async () => isProcessing((await this.flink.jobs()).find(({ id }) => id === this.id)), 'its tasks');
    const trigger = await this.flink.triggerCheckpoint(this.id);
    await this.until(async () => !(await this.flink.isCheckpointing(this.id, trigger)), 'a checkpoint');
  }

  async stop() {
    const trigger = randomIds();
    await this.flush();
    await this.flink.stop(this.id, {
      trigger,
      format: 'canonical',
      folder: `file://${this.session.suite.dir}/savepoints`,
    });
    this.savepoint = await this.until(async () => (await this.flink.savepoint(this.id, trigger))?.path, 'a savepoint');
  }

  async cancel() {
    await this.flink.cancel(this.id);
    await eventually(
      () => this.flink.jobs(),
      (jobs) => isTerminal(jobs.find(({ id }) => id === this.id)),
      QUICKLY,
    );
  }

  /** Each is the sink, the kind of change and the row. */
  changes() {
    const pattern = new RegExp(`^${this.id} (\\w+)\\S*> ([+-])[IUD](.*)$`, 'gm');
    return [...this.session.output().matchAll(pattern)].map((match) => match.slice(1));
  }
}

/** How often each row has been added to a sink, less how often it has been taken away. */
export function netOf(changes, wanted) {
  const net = new Map();
  for (const [sink, sign, row] of changes) if (sink === wanted) net.set(row, (net.get(row) ?? 0) + Number(`${sign}1`));
  return Object.fromEntries([...net].filter(([, count]) => count !== 0));
}

export class Session {
  static async start(suite, flinkVersion, shipped = []) {
    const name = `flink-${flinkVersion.replace('.', '-')}`;
    await suite.applySession(name, {
      flinkVersion,
      files: shipped,
      jobManager: { memory: '2g' },
      taskManager: { memory: '1536m', slots: 8 },
      flinkConfiguration: {
        'jobmanager.memory.jvm-metaspace.size': '768m',
        'metrics.fetcher.update-interval': 50,
        'slotmanager.number-of-slots.min': 8,
        'execution.checkpointing.dir': `file://${suite.dir}/checkpoints`,
        'execution.checkpointing.interval': '1h',
        'restart-strategy.type': 'none',
      },
    });
    const { status } = await suite.until('flinksession', name, (session) => session.status?.jobManager);
    const flink = flinkClient(httpClient(), `http://${status.jobManager.address}:${status.jobManager.restPort}`);
    const jar = await flink.uploadJar('empty.jar', sourceFrom(EMPTY_JAR));
    return Object.assign(new Session(), { suite, flink, jar, app: status.application.id });
  }

  output() {
    const folder = join(this.suite.sandbox.dir, 'logs/nodemanager', this.app);
    const [, worker] = readdirSync(folder).sort();
    return readFileSync(join(folder, worker, 'taskmanager.out'), 'utf8');
  }

  /** Writes the rows of that file into a connector's table. */
  async insert(definition, table, data, part) {
    const rows = idsOf(part)
      .map((id) => rowOf(id, 10))
      .map(({ id, k, v, w }) => `(${id}, '${k}', ${v}, ${w})`);
    const run = await this.run(`${definition}\nINSERT INTO ${table} VALUES ${rows.join()};`, data);
    await run.until(
      async () => (await this.flink.jobs()).find(({ id }) => id === run.id).state === 'FINISHED',
      'its end',
    );
  }

  /** `after` is the run whose savepoint it restores. A run `asReleased` gets no uids, and leaves no record. */
  async run(script, data, { after, asReleased } = {}) {
    const run = Object.assign(new Run(this, data), { script, asReleased });
    const call = await callOf({}, sqlOf(script, data, run.id), [], {});
    const previous = after && (await previousScriptSettings({}, sqlOf(after.script, data, after.id)));
    const request = {
      run: run.id,
      record: `file://${run.record}`,
      previousRecord: after?.asReleased === undefined && after ? `file://${after.record}` : undefined,
      isScript: !asReleased,
      isSameScript: after?.script === script,
      previousParallelism: after && 1,
      isOwnSnapshot: true,
      dropState: [''],
    };
    const settings = { ...call.settings, ...previous, ...stateSettings(request, after !== undefined) };
    const start = { id: run.id, parallelism: 1, restoreFrom: after?.savepoint, allowNonRestoredState: false };
    await runProgram(this.flink, this.jar, { ...call, ...start, settings });
    const text = await eventually(() => readFileSync(run.record, 'utf8'), reportInRecord, QUICKLY);
    Object.assign(run, { report: reportInRecord(text), operators: JSON.parse(text).operators });
    assert.equal(run.report.run, run.id);
    return run;
  }
}
