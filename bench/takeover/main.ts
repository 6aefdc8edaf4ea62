/** The gap in a job's records when a node loses power for good; docs/performance.md has the method. It measures dist/. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../sandbox/eventually.ts';
import { fail } from '../../sandbox/exit.ts';
import { withYarnsTimeouts } from '../../sandbox/hadoop-config.ts';
import { install } from '../../sandbox/install.ts';
import { powerOff, runsOn } from '../../sandbox/network.ts';
import { freePort } from '../../sandbox/ports.ts';
import { step } from '../../sandbox/progress.ts';
import { DEFAULTS, startSandbox } from '../../sandbox/sandbox.ts';
import type { Machine, Sandbox } from '../../sandbox/state.ts';
import { isLive, Yarn } from '../../sandbox/yarn.ts';
import { startZooKeeper } from '../../sandbox/zookeeper.ts';
import { SECOND } from '../../src/runtime/clock.ts';
import { byCli, byOperator, type Contestant } from '../upgrade/contestants.ts';
import { gapAfter, timeToFirstRecord } from '../upgrade/gaps.ts';
import { counter } from '../upgrade/programs.ts';

/** Each job has a checkpoint to restore by the time that its node dies. */
const CHECKPOINTS = { 'execution.checkpointing.interval': '10s' };

/** Starts a job with its JobManager on one node and its TaskManager on another. */
async function place(sandbox: Sandbox, job: Contestant, jobManager: Machine, taskManager: Machine): Promise<void> {
  const yarn = new Yarn(sandbox);
  const { length: before } = await yarn.applications();
  await yarn.openOnly([jobManager]);
  const deploying = job.deploy('only');
  const newest = async (): Promise<string> => (await yarn.applications())[before]?.id ?? 'none';
  await eventually(async () => yarn.containers(await newest()).length > 0, Boolean, { intervalMs: 100 });
  await yarn.openOnly([taskManager]);
  await deploying;
  const containers = yarn.containers(await newest());
  if (!containers.every(({ role, pid }) => runsOn(role === 'jobmanager' ? jobManager : taskManager, pid)))
    throw new Error('YARN has put a container on another node.');
}

const seconds = (time: number): string => `${(time / SECOND).toFixed(0)} s`;

const row = (title: string, ours: number, theirs: number): void =>
  console.log(`| ${title} | ${seconds(ours)} | ${seconds(theirs)} | ${(theirs / ours).toFixed(1)}× |`);

async function measure(): Promise<void> {
  const options = { dir: join(DEFAULTS.dir, 'takeover'), nodes: 3, flinkVersions: ['1.20.3'] };
  const started = await startSandbox({ ...options, adjustHadoop: withYarnsTimeouts });
  const sandbox = { ...started.sandbox, hasStockFlink: true };
  const { master, workers: [first, second, survivor] = [] } = sandbox.hadoop.network ?? {};
  if (!master || !first || !second || !survivor) throw new Error('The sandbox has no three nodes.');
  const quorum = `${master.address}:${await freePort()}`;
  await startZooKeeper(sandbox, quorum);
  const operator = await install(sandbox);
  const yarn = new Yarn(sandbox);
  const [ours, theirs] = [
    counter(CHECKPOINTS),
    counter({
      ...CHECKPOINTS,
      'high-availability.type': 'zookeeper',
      'high-availability.zookeeper.quorum': quorum,
      'high-availability.storageDir': `${sandbox.hadoop.fileSystem}/user/flink/ha`,
    }),
  ];

  async function strike(
    jobs: Contestant[],
    jobManager: Machine,
    taskManager: Machine,
    victim: Machine,
  ): Promise<number[]> {
    for (const job of jobs) await step(`Starting ${job.out.path}`, () => place(sandbox, job, jobManager, taskManager));
    await yarn.openOnly(sandbox.hadoop.network?.workers ?? []);
    await sleep(20 * SECOND);
    const blow = powerOff(sandbox, victim);
    return Promise.all(jobs.map(({ out }) => gapAfter(out, () => blow)));
  }

  console.log("| A node loses power, with | Gap | Flink's own, with ZooKeeper | Ratio |\n|---|---|---|---|");
  const edited = byOperator(sandbox, 'task-manager', ours);
  const [theirGap = 0, ourGap = 0] = await strike(
    [byCli(sandbox, 'cli-task-manager', theirs), edited],
    survivor,
    first,
    first,
  );
  row('only a TaskManager', ourGap, theirGap);
  await edited.deploy('edited');
  console.log(
    `| Not a gap: an edit at that moment, until its first record | ${seconds(timeToFirstRecord(edited, 'edited'))} | | |`,
  );
  await edited.end();
  for (const { id } of (await yarn.applications()).filter(isLive)) await yarn.kill(id);

  const quick = byOperator(sandbox, 'quick', ours, () => ({ recovery: { takeoverAfter: '15s' } }));
  const jobs = [byCli(sandbox, 'cli', theirs), byOperator(sandbox, 'usual', ours), quick];
  const [cli = 0, usual = 0, short = 0] = await strike(jobs, second, survivor, second);
  row('the JobManager', usual, cli);
  row('the same, with `takeoverAfter: 15s`', short, cli);
  await operator.stop();
  started.release();
}

await measure().catch(fail);
