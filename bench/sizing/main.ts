/** What sizing saves on six jobs, and whether they then survive a crash; docs/performance.md has the method. It measures dist/. */
import { setTimeout as sleep } from 'node:timers/promises';
import axios from 'axios';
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
import { type Load, ROCKSDB, script, setRate, shaped, statusOf, untilStatus } from './jobs.ts';

const GIVEN = { jobManager: { memory: '2g' }, taskManager: { memory: '4g' } };
const GIVEN_MB = 6144;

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

const isWorking = ({ phase, job }: FlinkJobStatus): boolean => phase === 'Running' && job?.health === 'working';

/** The records that wait for the source, if it says. Flink fetches its metrics when it is first asked. */
async function backlogOf({ jobManager, job }: FlinkJobStatus): Promise<string> {
  const url = `http://${jobManager?.address}:${jobManager?.restPort}/jobs/${job?.id}`;
  const { data } = await axios.get<{ vertices: { id: string }[] }>(url, { proxy: false });
  await sleep(2 * SECOND);
  const query = 'subtasks/metrics?get=Source__arrivals.pendingRecords';
  const found = await axios.get<{ sum: number }[]>(`${url}/vertices/${data.vertices[0]?.id}/${query}`, {
    proxy: false,
  });
  return String(found.data[0]?.sum ?? '');
}

async function resize(sandbox: Sandbox, name: string, load: Load): Promise<FlinkJobStatus> {
  const { flinkConfiguration, ...spec } = load(sandbox, name);
  await applyJob(sandbox, name, {
    ...spec,
    ...GIVEN,
    flinkVersion: '1.20',
    flinkConfiguration: { ...flinkConfiguration, 'execution.checkpointing.interval': '20s' },
    sizing: { mode: 'apply', window: '2m' },
    // The test's own kill would pass for the kernel's, and take the size back.
    upgrade: { probation: '30s' },
  });
  const isResized = (status: FlinkJobStatus): boolean =>
    isWorking(status) && (status.usage?.memoryMB ?? GIVEN_MB) < GIVEN_MB && /shrunk/.test(status.sizing?.message ?? '');
  return untilStatus(sandbox, name, isResized, 15 * MINUTE);
}

/** Kills the TaskManager, and gives a row once the job has restored and caught up. */
async function crash(sandbox: Sandbox, name: string): Promise<string> {
  const before = await statusOf(sandbox, name);
  const victim = new Yarn(sandbox).containers(before.application?.id ?? '').find(({ role }) => role === 'taskmanager');
  if (!victim) throw new Error(`${name} has no TaskManager.`);
  process.kill(victim.pid, 'SIGKILL');
  await untilStatus(sandbox, name, (status) => status.lastIncident && isWorking(status), 5 * MINUTE);
  await sleep(MINUTE);
  const after = await statusOf(sandbox, name);
  const { jobManager, taskManager } = after.sizing ?? {};
  const held = after.usage?.memoryMB ?? Number.NaN;
  const cells = [
    jobManager?.memory,
    jobManager?.used,
    taskManager?.memory,
    taskManager?.used,
    `${Math.round(100 * (1 - held / GIVEN_MB))}%`,
  ];
  return `| ${name} | ${cells.join(' | ')} | ${await backlogOf(after)} |`;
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
  let turns = 0;
  const bursts = setInterval(() => setRate(sandbox, 'bursts', turns++ % 2 ? 500 : 5000), 20 * SECOND);
  await Promise.all(loads.map(([name, load]) => resize(sandbox, name, load)));
  await sleep(MINUTE);
  const rows = await Promise.all(loads.map(([name]) => crash(sandbox, name)));
  clearInterval(bursts);
  console.log(
    '| Job | JobManager | Used | TaskManager | Used | Held less | Backlog after a crash |\n|---|--:|--:|--:|--:|--:|--:|',
  );
  console.log(rows.join('\n'), '\n\nEvery warning. Only the six kills should be here:');
  const columns = '-o=custom-columns=JOB:.involvedObject.name,REASON:.reason,MESSAGE:.message';
  console.log(
    await kubectl(sandbox.kubernetes, [
      'get',
      'events',
      '--field-selector=type=Warning,reason!=JobRestarting',
      columns,
    ]),
  );
  await operator.stop();
  started.release();
}

await measure().catch(fail);
