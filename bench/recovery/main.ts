/** Recovery on a large cluster; docs/performance.md has its method. It measures dist/, so build first. */
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../sandbox/eventually.ts';
import { fail } from '../../sandbox/exit.ts';
import { step } from '../../sandbox/progress.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { isReady, type Name, nameOf } from '../scale/fleet.ts';
import { quantile } from '../scale/gauges.ts';
import { launchOriginal, populate } from '../scale/populate.ts';
import { applicationOf, setStage, type Stage } from '../scale/stage.ts';

const NODES = 1000;
const ODD_NODES = 10;
const JOBS = 500;
const ONE_BY_ONE = 5;
const TARGET_SECONDS = 10;

interface Recovery {
  /** For each job, from the first report of its failure until its next run was submitted. */
  seconds: number[];
  nodeRequests: number;
}

/** Ends the jobs' applications at one moment, as if their JobManagers had crashed. */
async function crash(stage: Stage, names: Name[]): Promise<Recovery> {
  const { yarn, fleet } = stage;
  const nodes = [...yarn.nodes.values()];
  for (const node of nodes.slice(-2 * ODD_NODES, -ODD_NODES)) node.startedAt = Date.now();
  const victims = names.map((name) => ({ name, app: applicationOf(stage, name) }));
  const [seenAt, runAt] = [new Map<string, number>(), new Map<string, number>()];
  yarn.onReport = ({ id, state }) => {
    if (state === 'FAILED' && !seenAt.has(id)) seenAt.set(id, Date.now());
  };
  yarn.onRun = ({ name }) => void runAt.set(name, Date.now());
  const before = yarn.counts.nodeRequests;
  for (const { app } of victims) yarn.crash(app);
  const hasRecovered = ({ name, app }: (typeof victims)[number]): boolean =>
    isReady(fleet.get(name)) && applicationOf(stage, name) !== app;
  await eventually(() => victims.every(hasRecovered), Boolean, { what: 'the jobs to recover', timeoutMs: 20 * MINUTE });
  const seconds = victims.map(
    ({ name, app }) => (Number(runAt.get(`${name.namespace}/${name.name}`)) - Number(seenAt.get(app.id))) / SECOND,
  );
  return { seconds, nodeRequests: yarn.counts.nodeRequests - before };
}

async function measure(): Promise<string> {
  const stage = await step('Starting Kubernetes and the models', () =>
    setStage({ nodes: NODES, clusterSpec: { launchesPerMinute: 6000 } }),
  );
  const original = await step('Launching one job', () => launchOriginal(stage, 0));
  for (const node of [...stage.yarn.nodes.values()].slice(-ODD_NODES)) node.isSilent = true;
  await step(`Copying it to ${JOBS} jobs`, () => populate(stage, original, JOBS));
  const names = Array.from({ length: JOBS }, (_, n) => nameOf(n));
  const began = Date.now();
  await stage.operator.start();
  const wasExamined = (name: Name): boolean => applicationOf(stage, name).jobManager.examinedAt > began;
  await eventually(() => names.every(wasExamined), Boolean, { what: 'a first pass of each job' });

  const alone: Recovery[] = [];
  for (const name of names.slice(0, ONE_BY_ONE))
    alone.push(await step(`Crashing ${name.name}`, () => crash(stage, [name])));
  // The last scan's calls to the silent nodes time out.
  await sleep(10 * SECOND);
  const together = await step(`Crashing ${JOBS} jobs at once`, () => crash(stage, names));

  const slowest = Math.max(...alone.flatMap(({ seconds }) => seconds));
  const verdict = slowest <= TARGET_SECONDS ? 'met' : 'MISSED';
  return [
    `${NODES} nodes, of which ${ODD_NODES} are silent and ${ODD_NODES} have just joined`,
    `One job: its next run is submitted after ${slowest.toFixed(1)} s, the slowest of ${ONE_BY_ONE} (target ${TARGET_SECONDS} s: ${verdict})`,
    `Calls to NodeManagers for one job: ${Math.max(...alone.map(({ nodeRequests }) => nodeRequests))}`,
    `Calls to NodeManagers for ${JOBS} jobs at once: ${together.nodeRequests}`,
    `Their next runs: median ${quantile(together.seconds, 0.5).toFixed(0)} s, slowest ${Math.max(...together.seconds).toFixed(0)} s`,
  ].join('\n');
}

console.log(await measure().catch(fail));
process.exit(0);
