/** Whether each of twenty faults gets its finding, and no other; docs/performance.md has the method. It measures dist/. */
import { fail } from '../../sandbox/exit.ts';
import { install } from '../../sandbox/install.ts';
import { kubectl } from '../../sandbox/kubernetes.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import type { Sandbox } from '../../sandbox/state.ts';
import { Yarn } from '../../sandbox/yarn.ts';
import type { FindingStatus } from '../../src/api/sizing.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { type Load, ROCKSDB, script, shaped, statusOf, untilStatus } from '../sizing/jobs.ts';
import { applyJob } from '../upgrade/contestants.ts';

const AT_ONCE = 7;
/** The numbers of the cases to run, from 0. Default: all. */
const CHOSEN = process.argv.slice(2).map(Number);
const PATIENCE = 3 * MINUTE;

const numbers = (more = ''): string =>
  `CREATE TABLE t (k BIGINT, text STRING${more}) WITH ('connector' = 'datagen', 'rows-per-second' = '1000')`;
const SINK = "CREATE TABLE sink (n BIGINT, text STRING) WITH ('connector' = 'blackhole')";
const collector = (name: string): object => ({ 'env.java.opts.taskmanager': `-XX:-UseSerialGC -XX:+Use${name}GC` });

const CASES: [FindingStatus['reason'], string, Load][] = [
  ['HotKey', 'nine records in ten have one key', shaped(200, 'keys=100 hot=90 sleep=10000', 2)],
  ['SlowSink', 'a sink that takes 20 ms', shaped(200, 'sink=20000')],
  ['WatermarkStuck', 'a second source that never sends', shaped(50, 'window=5 idle=0')],
  ['StateGrowing', 'new keys on the heap', shaped(200, 'keys=1000000000 bytes=1000')],
  ['GarbageCollection', 'a full heap under G1', shaped(3000, 'keys=10 ballast=70', 1, collector('G1'))],
  ['HotKey', 'half of the records, among four subtasks', shaped(200, 'keys=1000 hot=50 sleep=10000', 4)],
  ['SlowSink', 'a lookup that is chained to the source', shaped(200, 'chained=10000')],
  ['WatermarkStuck', 'a second source that falls silent', shaped(50, 'window=5 idle=100')],
  ['StateGrowing', 'new keys in RocksDB', shaped(200, 'keys=1000000000 bytes=1000', 1, ROCKSDB)],
  ['SlowSink', 'asynchronous calls at their capacity', shaped(200, 'async=50000')],
  [
    'GarbageCollection',
    'a full heap under the serial collector',
    shaped(3000, 'keys=10 ballast=70', 1, collector('Serial')),
  ],
  ['WatermarkStuck', 'timestamps that stand still', shaped(50, 'window=5 frozen=1')],
  ['StateGrowing', 'lists that are never cleared', shaped(200, 'keys=100 bytes=1000 append=1')],
  ['HotKey', 'one key, with work for the CPU', shaped(200, 'keys=100 hot=100 spin=5000', 2)],
  ['SlowSink', 'a keyed call in four subtasks', shaped(1000, 'keys=1000 sleep=10000', 4)],
  ['WatermarkStuck', 'a subtask that gets no records', shaped(50, 'window=5 lopsided=1')],
  [
    'StateGrowing',
    'SQL that groups by an id',
    script(numbers(), SINK, 'INSERT INTO sink SELECT k, MAX(text) FROM t GROUP BY k'),
  ],
  [
    'WatermarkStuck',
    'SQL with a constant time',
    script(
      numbers(", ts AS TO_TIMESTAMP_LTZ(1000000 + MOD(k, 2), 3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND"),
      SINK,
      "INSERT INTO sink SELECT COUNT(*), MAX(text) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '5' SECOND)) GROUP BY window_start, window_end",
    ),
  ],
  ['HotKey', 'a third of the records, among four subtasks', shaped(300, 'keys=1000 hot=35 sleep=10000', 4)],
  [
    'GarbageCollection',
    'a full heap under the parallel collector',
    shaped(3000, 'keys=10 ballast=70', 1, collector('Parallel')),
  ],
];

async function provoke(sandbox: Sandbox, n: number, [reason, what, load]: (typeof CASES)[number]): Promise<boolean> {
  const name = `case-${n}`;
  const { flinkConfiguration, ...spec } = load(sandbox, name);
  const isSlow = reason === 'StateGrowing';
  await applyJob(sandbox, name, {
    ...spec,
    flinkVersion: '1.20',
    flinkConfiguration: { ...flinkConfiguration, 'execution.checkpointing.interval': isSlow ? '5s' : '60s' },
    // Only growth needs a whole window. The others are polled as by default.
    sizing: isSlow ? { window: '1m' } : undefined,
    deletionPolicy: 'cancel',
  });
  await untilStatus(sandbox, name, ({ job }) => job?.health === 'working', 5 * MINUTE).catch(() =>
    console.log(`${name} never works.`),
  );
  const began = Date.now();
  const { findings = [] } = await untilStatus(sandbox, name, (status) => status.findings, PATIENCE).catch(() =>
    statusOf(sandbox, name),
  );
  const found = findings.map((each) => `${each.reason} in ${each.vertex ?? 'a process'}: ${each.message}`);
  console.log(
    `${reason}, ${what}: after ${Math.round((Date.now() - began) / SECOND)} s, ${found.join(' AND ') || 'NOTHING'}`,
  );
  await kubectl(sandbox.kubernetes, ['delete', 'flinkjob', name, '--wait=false']);
  return findings.length > 0 && findings.every((each) => each.reason === reason);
}

async function measure(): Promise<void> {
  const { sandbox, release } = await startSandbox();
  const yarn = new Yarn(sandbox);
  for (const node of await yarn.runningNodes()) await yarn.resizeNode(node, 4 * AT_ONCE * 1024);
  const operator = await install(sandbox);
  const [waiting, right] = [
    [...CASES.entries()].filter(([n]) => CHOSEN.length === 0 || CHOSEN.includes(n)).values(),
    [] as boolean[],
  ];
  async function work(): Promise<void> {
    for (const [n, each] of waiting) right.push(await provoke(sandbox, n, each));
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  console.log(`${right.filter(Boolean).length} of ${right.length} got the right finding, and no other.`);
  await operator.stop();
  release();
}

await measure().catch(fail);
