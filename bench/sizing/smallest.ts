/** The least `memory` that holds a job's load, with Flink's own split. That is what a person finds by trying. */
import { setTimeout as sleep } from 'node:timers/promises';
import { kubectl } from '../../sandbox/kubernetes.ts';
import type { Sandbox } from '../../sandbox/state.ts';
import type { FlinkJobStatus } from '../../src/api/flink-job.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { backlogOf, isWorking, killTaskManager, statusOf, untilStatus } from './jobs.ts';

export type Sizes = Record<'jobManager' | 'taskManager', number>;

/** Flink refuses one of YARN's steps less. */
const LEAST: Sizes = { jobManager: 640, taskManager: 1024 };
const STEP = 128;
/** Ten seconds of the highest rate that a job has. */
const MOST_BACKLOG = 50_000;

const troubleIn = ({ lastIncident, conditions }: FlinkJobStatus): string | undefined =>
  lastIncident?.message ?? conditions?.find(({ type }) => type === 'Stalled')?.message;

/** Why the job does not hold its load, through a crash and the catch-up after it. */
async function whyTooSmall(sandbox: Sandbox, name: string): Promise<string | undefined> {
  const untilTrouble = (time: number): Promise<FlinkJobStatus> =>
    untilStatus(sandbox, name, troubleIn, time).catch(() => statusOf(sandbox, name));
  await untilStatus(sandbox, name, (status) => isWorking(status) || troubleIn(status), 10 * MINUTE);
  const trouble = troubleIn(await untilTrouble(MINUTE));
  if (trouble) return trouble;
  const { lastIncident: kill } = await killTaskManager(sandbox, name);
  await sleep(MINUTE);
  const after = await statusOf(sandbox, name);
  if (after.lastIncident?.message !== kill?.message || !isWorking(after)) return troubleIn(after);
  if (after.findings?.some(({ reason }) => reason === 'GarbageCollection')) return after.findings[0]?.message;
  return ((await backlogOf(after)) ?? 0) > MOST_BACKLOG ? 'The backlog lasts.' : undefined;
}

/** Goes up from the least, one of YARN's steps at a time, in the process that has failed. */
export async function searchSmallest(
  sandbox: Sandbox,
  name: string,
  start: (name: string, sizes: Sizes) => Promise<unknown>,
  sizes = LEAST,
): Promise<Sizes> {
  const trial = `${name}-${sizes.jobManager}-${sizes.taskManager}`;
  await start(trial, sizes);
  const why = await whyTooSmall(sandbox, trial);
  console.log(`${trial}: ${why?.slice(0, 150) ?? 'It holds.'}`);
  await kubectl(sandbox.kubernetes, ['delete', 'flinkjob', trial, '--wait=false']);
  if (why === undefined) return sizes;
  await sleep(5 * SECOND);
  const short = /JobManager (for|ran|spends)/.test(why) ? 'jobManager' : 'taskManager';
  return searchSmallest(sandbox, name, start, { ...sizes, [short]: sizes[short] + STEP });
}
