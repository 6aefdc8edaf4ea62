/** How long a start, an edit and a crash take, with stock settings; docs/performance.md has the method. It measures dist/. */
import { setTimeout as sleep } from 'node:timers/promises';
import { fail } from '../../sandbox/exit.ts';
import { install } from '../../sandbox/install.ts';
import { freeAddress } from '../../sandbox/ports.ts';
import { step } from '../../sandbox/progress.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import type { Sandbox } from '../../sandbox/state.ts';
import { type Container, Yarn } from '../../sandbox/yarn.ts';
import { startZooKeeper } from '../../sandbox/zookeeper.ts';
import { QUICK_COMPILER, quickTimers } from '../../src/launch/timers.ts';
import { SECOND } from '../../src/runtime/clock.ts';
import { byCli, byOperator, type Contestant } from '../upgrade/contestants.ts';
import { gapAfter, timeToFirstRecord } from '../upgrade/gaps.ts';
import { counter } from '../upgrade/programs.ts';
import { median, summary } from '../upgrade/rounds.ts';

const ROUNDS = Number(process.argv[2] ?? 5);

/** Each job has a checkpoint to restore by the time that it is struck. */
const CHECKPOINTS = { 'execution.checkpointing.interval': '2s' };

const STANDBY = { recovery: { standby: true } };

const ROWS = {
  start: "From the command to a new job's first record",
  edit: "From an edit to the new run's first record",
  taskmanager: 'Gap after `kill -9` of the TaskManager',
  jobmanager: 'Gap after `kill -9` of the JobManager',
  recovery: "From that kill to the restored task's first record",
};
type Times = Record<keyof typeof ROWS, number>;

async function strike(
  yarn: Yarn,
  job: Contestant,
  role: Container['role'],
): Promise<{ gap: number; recovery: number }> {
  await sleep(3 * SECOND);
  const victim = yarn.containers(await job.application()).find((each) => each.role === role);
  if (!victim) throw new Error(`The job has no ${role}.`);
  const killedAt = Date.now();
  const gap = await gapAfter(job.out, () => process.kill(victim.pid, 'SIGKILL'));
  const records = job.out.records();
  const restored = records.find(({ attempt }) => attempt === records.at(-1)?.attempt);
  return { gap, recovery: (restored?.time ?? Number.NaN) - killedAt };
}

/** An edit is compared with the CLI's `run` alone, without its `stop`. */
async function timesOf(sandbox: Sandbox, job: Contestant, isEdited: boolean): Promise<Times> {
  const yarn = new Yarn(sandbox);
  const deploy = (label: string): Promise<number> => job.deploy(label).then(() => timeToFirstRecord(job, label));
  const start = await deploy('first');
  const edit = isEdited ? await deploy('edited') : start;
  const { gap: taskmanager } = await strike(yarn, job, 'taskmanager');
  const { gap: jobmanager, recovery } = await strike(yarn, job, 'jobmanager');
  await job.end();
  return { start, edit, taskmanager, jobmanager, recovery };
}

function report(title: string, ours: Times[], ...peers: Times[][]): void {
  console.log(`\n| Time | ${title} | The CLI | Times shorter | The CLI with the operator's timers | Times shorter |`);
  console.log('|---|---|---|--:|---|--:|');
  for (const [row, time] of Object.entries(ROWS) as [keyof Times, string][]) {
    const of = (all: Times[]): number[] => all.map((times) => times[row]);
    const beside = peers.map((peer) => `${summary(of(peer))} | ${(median(of(peer)) / median(of(ours))).toFixed(1)}`);
    console.log(`| ${time} | ${summary(of(ours))} | ${beside.join(' | ')} |`);
  }
}

async function measure(): Promise<void> {
  const started = await startSandbox();
  const sandbox = { ...started.sandbox, hasStockFlink: true };
  const quorum = await freeAddress();
  await startZooKeeper(sandbox, quorum);
  const operator = await install(sandbox);
  const highlyAvailable = {
    ...CHECKPOINTS,
    'high-availability.type': 'zookeeper',
    'high-availability.zookeeper.quorum': quorum,
    'high-availability.storageDir': `${sandbox.hadoop.fileSystem}/user/flink/ha`,
  };
  const [stock, tuned] = [
    counter(highlyAvailable),
    counter({ ...highlyAvailable, ...quickTimers({}), 'env.java.opts.jobmanager': QUICK_COMPILER }),
  ];
  const [ours, withStandby, ofStock, ofTuned]: [Times[], Times[], Times[], Times[]] = [[], [], [], []];
  for (let round = 1; round <= ROUNDS; round += 1) {
    await step(`Round ${round} of ${ROUNDS}`, async () => {
      ours.push(await timesOf(sandbox, byOperator(sandbox, `ours-${round}`, counter(CHECKPOINTS)), true));
      const doubled = byOperator(sandbox, `standby-${round}`, counter(CHECKPOINTS), () => STANDBY);
      withStandby.push(await timesOf(sandbox, doubled, true));
      ofStock.push(await timesOf(sandbox, byCli(sandbox, `stock-${round}`, stock), false));
      ofTuned.push(await timesOf(sandbox, byCli(sandbox, `tuned-${round}`, tuned), false));
    });
  }
  report('Operator', ours, ofStock, ofTuned);
  report('With a standby', withStandby, ofStock, ofTuned);
  await operator.stop();
  started.release();
}

await measure().catch(fail);
