/** The gap in a job's records when a node loses power for good; docs/performance.md has the method. It measures dist/. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../sandbox/eventually.ts';
import { fail } from '../../sandbox/exit.ts';
import type { Sites } from '../../sandbox/hadoop-config.ts';
import { install } from '../../sandbox/install.ts';
import { powerOff, runsOn } from '../../sandbox/network.ts';
import type { Output } from '../../sandbox/output.ts';
import { freePort } from '../../sandbox/ports.ts';
import { step } from '../../sandbox/progress.ts';
import { DEFAULTS, startSandbox } from '../../sandbox/sandbox.ts';
import type { Machine, Sandbox } from '../../sandbox/state.ts';
import { isLive, Yarn } from '../../sandbox/yarn.ts';
import { startZooKeeper } from '../../sandbox/zookeeper.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { byCli, byOperator, type Contestant } from '../upgrade/contestants.ts';
import { counter } from '../upgrade/programs.ts';

/** In place of the sandbox's quicker ones. */
const FLINKS_TIMEOUTS = {
  'heartbeat.interval': '10s',
  'heartbeat.timeout': '50s',
  'task.cancellation.timeout': '180s',
  'pekko.ask.timeout': '10s',
  'yarn.heartbeat.container-request-interval': '500ms',
  // Each job has a checkpoint to restore by the time that its node dies.
  'execution.checkpointing.interval': '10s',
};

const SHORTENED = /liveness-monitor|heartbeat-interval|connect\.retry-interval/;
const NODE_MB = 14_336;

const withHadoopsTimeouts = (sites: Sites): Sites => ({
  ...sites,
  'yarn-site': Object.fromEntries(Object.entries(sites['yarn-site']).filter(([key]) => !SHORTENED.test(key))),
});

async function openOnly(yarn: Yarn, open: Machine[]): Promise<void> {
  for (const id of await yarn.runningNodes())
    await (open.some(({ name }) => id.startsWith(`${name}:`)) ? yarn.resizeNode(id, NODE_MB) : yarn.closeNode(id));
}

/** Starts a job with its JobManager on one node and its TaskManager on another. */
async function place(sandbox: Sandbox, job: Contestant, jobManager: Machine, taskManager: Machine): Promise<void> {
  const yarn = new Yarn(sandbox);
  const { length: before } = await yarn.applications();
  await openOnly(yarn, [jobManager]);
  const deploying = job.deploy('only');
  const newest = async (): Promise<string> => (await yarn.applications())[before]?.id ?? 'none';
  await eventually(async () => yarn.containers(await newest()).length > 0, Boolean, { intervalMs: 100 });
  await openOnly(yarn, [taskManager]);
  await deploying;
  const containers = yarn.containers(await newest());
  if (!containers.every(({ role, pid }) => runsOn(role === 'jobmanager' ? jobManager : taskManager, pid)))
    throw new Error('YARN has put a container on another node.');
}

/** The longest time without a record, once the task has started again. Nothing parses the file until then. */
async function gapOf(out: Output): Promise<number> {
  const attemptOf = (): string | undefined => out.lines().at(-1)?.split('\t')[1];
  const first = attemptOf();
  await eventually(() => attemptOf() !== first, Boolean, {
    what: out.path,
    timeoutMs: 30 * MINUTE,
    intervalMs: 2 * SECOND,
  });
  const times = out.records().map(({ time }) => time);
  return times.reduce((longest, time, index) => Math.max(longest, time - (times[index - 1] ?? time)), 0) / SECOND;
}

/** An edit just after the job is back, from `kubectl apply` to the new run's first record. */
async function editTime(job: Contestant): Promise<number> {
  await job.deploy('edited');
  const first = job.out.records().find(({ label }) => label === 'edited');
  return ((first?.time ?? Number.NaN) - (job.askedAt.get('edited') ?? 0)) / SECOND;
}

const row = (title: string, ours: number, theirs: number): void =>
  console.log(`| ${title} | ${ours.toFixed(0)} s | ${theirs.toFixed(0)} s | ${(theirs / ours).toFixed(1)}× |`);

async function measure(): Promise<void> {
  const options = { dir: join(DEFAULTS.dir, 'takeover'), nodes: 3, flinkVersions: ['1.20.3'] };
  const { sandbox, release } = await startSandbox({ ...options, adjustHadoop: withHadoopsTimeouts });
  const { master, workers: [first, second, survivor] = [] } = sandbox.hadoop.network ?? {};
  if (!master || !first || !second || !survivor) throw new Error('The sandbox has no three nodes.');
  const quorum = `${master.address}:${await freePort()}`;
  await startZooKeeper(sandbox, quorum);
  const operator = await install(sandbox);
  const yarn = new Yarn(sandbox);
  const [ours, theirs] = [
    counter(FLINKS_TIMEOUTS),
    counter({
      ...FLINKS_TIMEOUTS,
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
    await openOnly(yarn, sandbox.hadoop.network?.workers ?? []);
    await sleep(20 * SECOND);
    await powerOff(sandbox, victim);
    return Promise.all(jobs.map(({ out }) => gapOf(out)));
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
  console.log(
    `| Not a gap: an edit at that moment, until its first record | ${(await editTime(edited)).toFixed(0)} s | | |`,
  );
  await edited.end();
  for (const { id } of (await yarn.applications()).filter(isLive)) await yarn.kill(id);

  const quick = byOperator(sandbox, 'quick', ours, () => ({ recovery: { takeoverAfter: '15s' } }));
  const jobs = [byCli(sandbox, 'cli', theirs), byOperator(sandbox, 'usual', ours), quick];
  const [cli = 0, usual = 0, short = 0] = await strike(jobs, second, survivor, second);
  row('the JobManager', usual, cli);
  row('the same, with `takeoverAfter: 15s`', short, cli);
  await operator.stop();
  release();
}

await measure().catch(fail);
