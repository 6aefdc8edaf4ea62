/** What sizing saves on six jobs, and whether they then survive a crash; docs/performance.md has the method. It measures dist/. */
import { setTimeout as sleep } from 'node:timers/promises';
import { fail } from '../../sandbox/exit.ts';
import { install } from '../../sandbox/install.ts';
import { kubectl } from '../../sandbox/kubernetes.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import type { Sandbox } from '../../sandbox/state.ts';
import { Yarn } from '../../sandbox/yarn.ts';
import type { FlinkJobStatus } from '../../src/api/flink-job.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { applyJob } from '../upgrade/contestants.ts';
import { python } from '../upgrade/programs.ts';
import {
  backlogOf,
  isWorking,
  killTaskManager,
  type Load,
  ROCKSDB,
  script,
  setRate,
  shaped,
  statusOf,
  untilStatus,
} from './jobs.ts';
import { searchSmallest, type Sizes } from './smallest.ts';

const GIVEN: Sizes = { jobManager: 2048, taskManager: 4096 };
const GIVEN_MB = GIVEN.jobManager + GIVEN.taskManager;

const table = (name: string): string =>
  `CREATE TABLE ${name} (k INT, text STRING) WITH ('connector' = 'datagen', 'rows-per-second' = '500', 'fields.k.min' = '1', 'fields.k.max' = '10000')`;

const LOADS: Record<string, Load> = {
  stateless: shaped(1000, ''),
  heap: shaped(1000, 'keys=20000 bytes=2500'),
  rocksdb: shaped(1000, 'keys=20000 bytes=2500', 1, ROCKSDB),
  join: script(
    table('a'),
    table('b'),
    "CREATE TABLE sink (k INT, a STRING, b STRING) WITH ('connector' = 'blackhole')",
    `INSERT INTO sink SELECT a.k, a.text, b.text FROM (SELECT k, LAST_VALUE(text) AS text FROM a GROUP BY k) a
     JOIN (SELECT k, LAST_VALUE(text) AS text FROM b GROUP BY k) b ON a.k = b.k`,
  ),
  bursts: shaped(500, 'window=10 bytes=1000'),
};

/** The names of the jobs that get bursts. */
const bursting = new Set<string>();

function start(sandbox: Sandbox, name: string, load: Load, more: object): Promise<unknown> {
  const { flinkConfiguration, ...spec } = load(sandbox, name);
  if (load === LOADS.bursts) bursting.add(name);
  return applyJob(sandbox, name, {
    ...spec,
    ...more,
    flinkVersion: '1.20',
    flinkConfiguration: { ...flinkConfiguration, 'execution.checkpointing.interval': '20s' },
    deletionPolicy: 'cancel',
  });
}

const memoryOf = ({ jobManager, taskManager }: Sizes): object => ({
  jobManager: { memory: `${jobManager}m` },
  taskManager: { memory: `${taskManager}m` },
});

async function resize(sandbox: Sandbox, name: string, load: Load): Promise<FlinkJobStatus> {
  await start(sandbox, name, load, {
    ...memoryOf(GIVEN),
    sizing: { mode: 'apply', window: '2m' },
    // The test's own kill would pass for the kernel's, and take the size back.
    upgrade: { probation: '30s' },
  });
  const isResized = (status: FlinkJobStatus): boolean =>
    isWorking(status) && (status.usage?.memoryMB ?? GIVEN_MB) < GIVEN_MB && /shrunk/.test(status.sizing?.message ?? '');
  return untilStatus(sandbox, name, isResized, 15 * MINUTE);
}

/** Kills the TaskManager, and gives a row once the job has restored and caught up. */
async function crash(sandbox: Sandbox, name: string): Promise<{ held: number; row: string }> {
  await killTaskManager(sandbox, name);
  await sleep(MINUTE);
  const after = await statusOf(sandbox, name);
  const { jobManager, taskManager } = after.sizing ?? {};
  const held = after.usage?.memoryMB ?? Number.NaN;
  const sizes = [jobManager?.memory, jobManager?.used, taskManager?.memory, taskManager?.used];
  return { held, row: `| ${[name, ...sizes, saving(held), await backlogOf(after)].join(' | ')} |` };
}

const saving = (held: number): string => `${(100 * (1 - held / GIVEN_MB)).toFixed(1)}%`;

async function shrinkAll(sandbox: Sandbox, loads: [string, Load][]): Promise<number[]> {
  await Promise.all(loads.map(([name, load]) => resize(sandbox, name, load)));
  await sleep(MINUTE);
  const results = await Promise.all(loads.map(([name]) => crash(sandbox, name)));
  console.log(
    '| Job | JobManager | Used | TaskManager | Used | Held less | Backlog after a crash |\n|---|--:|--:|--:|--:|--:|--:|',
  );
  for (const { row } of results) console.log(row);
  console.log(
    `\nTogether they hold ${saving(results.reduce((sum, { held }) => sum + held, 0) / results.length)} less.`,
  );
  console.log('Every warning. Only the six kills should be here:');
  const columns = '-o=custom-columns=JOB:.involvedObject.name,REASON:.reason,MESSAGE:.message';
  const warnings = '--field-selector=type=Warning,reason!=JobRestarting';
  console.log(await kubectl(sandbox.kubernetes, ['get', 'events', warnings, columns]));
  await kubectl(sandbox.kubernetes, ['delete', 'flinkjobs', '--all', '--wait=false']);
  return results.map(({ held }) => held);
}

async function compareWithSmallest(sandbox: Sandbox, loads: [string, Load][], held: number[]): Promise<void> {
  const rows = loads.map(async ([name, load], n) => {
    const trying = (trial: string, sizes: Sizes): Promise<unknown> =>
      start(sandbox, trial, load, { ...memoryOf(sizes), sizing: { window: '2m' } });
    const { jobManager, taskManager } = await searchSmallest(sandbox, name, trying);
    const above = Math.round(100 * ((held[n] ?? Number.NaN) / (jobManager + taskManager) - 1));
    return `| ${name} | ${jobManager} | ${taskManager} | ${above}% |`;
  });
  const head = '| Job | Smallest JobManager | Smallest TaskManager | The advice is above that by |\n|---|--:|--:|--:|';
  console.log([head, ...(await Promise.all(rows))].join('\n'));
}

async function measure(): Promise<void> {
  const started = await startSandbox();
  const sandbox = { ...started.sandbox, hasStockFlink: true };
  const yarn = new Yarn(sandbox);
  for (const node of await yarn.runningNodes()) await yarn.resizeNode(node, 8 * GIVEN_MB);
  const operator = await install(sandbox);
  const program = await python(sandbox);
  const loads = Object.entries<Load>({
    ...LOADS,
    python: () => program.spec('/dev/null', 'python') as ReturnType<Load>,
  });
  let isBurst = false;
  const bursts = setInterval(() => {
    isBurst = !isBurst;
    for (const name of bursting) setRate(sandbox, name, isBurst ? 5000 : 500);
  }, 20 * SECOND);
  const held = await shrinkAll(sandbox, loads);
  if (!process.argv.includes('--no-search')) await compareWithSmallest(sandbox, loads, held);
  clearInterval(bursts);
  await operator.stop();
  started.release();
}

await measure().catch(fail);
