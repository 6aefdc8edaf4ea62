/** A rollout over 5,000 jobs, on the models of the scale benchmark; docs/performance.md has the method. It measures dist/. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { fail } from '../../sandbox/exit.ts';
import { applyManifests, kubectl } from '../../sandbox/kubernetes.ts';
import { API_VERSION } from '../../sandbox/manifests.ts';
import { step } from '../../sandbox/progress.ts';
import type { FlinkRollout } from '../../src/api/flink-rollout.ts';
import { conditionOf } from '../../src/kube/conditions.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { Churner } from '../scale/churn.ts';
import { NAMESPACES } from '../scale/fleet.ts';
import { cpuOf, memoryOf, quantile } from '../scale/gauges.ts';
import { launchOriginal, populate } from '../scale/populate.ts';
import { setStage, type Stage } from '../scale/stage.ts';

const { jobs, minutes } = new Command('bench/rollout/main.ts')
  .option('--jobs <number>', 'how many FlinkJobs', Number, 5000)
  .option('--minutes <number>', 'stop after this long, if the rollout has not ended', Number, 10)
  .parse()
  .opts<{ jobs: number; minutes: number }>();

const MAX_CONCURRENT = 20;

/** The jobs of this namespace are left out of the rollout, and fail in turn. */
const FAILING = NAMESPACES.at(-1);
const ROUND = 15 * SECOND;

/** Lets a job fail every three seconds until `isOver`, and gives the table's row. */
async function amidFailures(stage: Stage, churner: Churner, isOver: () => Promise<boolean>): Promise<string[]> {
  const [from, cpu, failing] = [Date.now(), cpuOf(stage.operator), new Array<Promise<void>>()];
  do {
    failing.push(churner.repeat('failures', 3 * SECOND, { from: 0, to: ROUND }));
    await sleep(ROUND);
  } while (!(await isOver()));
  const took = (Date.now() - from) / SECOND;
  const cores = (cpuOf(stage.operator) - cpu) / took;
  await Promise.all(failing);
  const noticed = churner.failures.splice(0).map((each) => (each.to - each.from) / SECOND);
  const [median, slow] = [0.5, 0.99].map((share) => quantile(noticed, share).toFixed(1));
  return [
    `${took.toFixed(0)} s`,
    `${cores.toFixed(2)} cores`,
    `${memoryOf(stage.operator, 'VmHWM').toFixed(0)} MiB`,
    `${median} s and ${slow} s, of ${noticed.length}`,
  ];
}

async function outdate(stage: Stage, churner: Churner): Promise<string[]> {
  const patch = JSON.stringify({ spec: { flinkConfiguration: { 'blob.fetch.retries': 9 } } });
  await kubectl(stage.kubernetes, ['patch', 'yarncluster', 'default', '--type=merge', '-p', patch]);
  const isShown = async (): Promise<boolean> =>
    stage.fleet.jobs.list().every((job) => job.metadata.namespace === FAILING || conditionOf(job, 'Outdated'));
  return ['Until every job is Outdated', ...(await amidFailures(stage, churner, isShown))];
}

async function roll(stage: Stage, churner: Churner): Promise<string[]> {
  const spec = { maxConcurrent: MAX_CONCURRENT, namespaces: NAMESPACES.filter((name) => name !== FAILING) };
  await applyManifests(stage.kubernetes, [
    { apiVersion: API_VERSION, kind: 'FlinkRollout', metadata: { name: 'all' }, spec },
  ]);
  const read = (): Promise<FlinkRollout> => stage.fleet.api.send({ path: `/apis/${API_VERSION}/flinkrollouts/all` });
  const end = Date.now() + minutes * MINUTE;
  const row = await amidFailures(
    stage,
    churner,
    async () => Date.now() >= end || !conditionOf(await read(), 'Reconciling'),
  );
  const { done, total, failed } = (await read()).status ?? {};
  return [`The rollout: ${done} of ${total} moved, ${failed?.length} failed`, ...row];
}

async function measure(): Promise<void> {
  const stage = await step('Starting Kubernetes and the models', () =>
    setStage({ clusterSpec: { launchesPerMinute: 600 } }),
  );
  const original = await step('Launching and upgrading one job', () => launchOriginal(stage));
  await step(`Copying it to ${jobs} jobs`, () => populate(stage, original, jobs));
  await stage.operator.start();
  await step('Giving the operator the minute that it may take to restart', () => sleep(MINUTE));
  const churner = new Churner(stage, ({ namespace }) => namespace === FAILING);
  const rows = [
    await step('Editing the YarnCluster', () => outdate(stage, churner)),
    await step('Rolling out', () => roll(stage, churner)),
  ];
  console.log(
    '| Phase | Time | CPU | Peak memory | A failure shows: median and 99th percentile |\n|---|---|---|---|---|',
  );
  for (const row of rows) console.log(`| ${row.join(' | ')} |`);
}

await measure().catch(fail);
process.exit(0);
