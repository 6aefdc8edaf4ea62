/**
 * Whether a job's sinks have committed. A task commits only after it has heard that a checkpoint is complete, and Flink
 * cancels a job without waiting for that. A further checkpoint proves nothing, since it brings transactions of its own.
 */
import { z } from 'zod';
import { type Clock, SECOND, sleep } from '../runtime/clock.ts';
import type { Commits, Flink, JobId, JobVertex } from './flink.ts';
import { readOperators } from './flow.ts';
import type { Rest } from './rest.ts';

const HAS_COMMITTER = /: Committer\b/;
const LOOK_EVERY = 200;
/** For the sinks that tell nothing of their commits. */
const GRACE = 3 * SECOND;

const TIMES = ['accumulated-busy-time', 'accumulated-idle-time', 'accumulated-backpressured-time'];

/** A time that Flink cannot measure is the text "NaN". */
const subtask = z
  .object({ status: z.string(), metrics: z.record(z.string(), z.unknown()) })
  .transform(({ status, metrics }) => ({ status, age: TIMES.reduce((sum, name) => sum + Number(metrics[name]), 0) }));
const subtasks = z.object({ subtasks: z.array(subtask) }).transform((vertex) => vertex.subtasks);
const firstValue = z.array(z.object({ value: z.string() })).transform(([first]) => Number(first?.value ?? 0));

export async function readCommits(rest: Rest, jobPath: string, vertices: JobVertex[]): Promise<Commits | undefined> {
  const ages: number[] = [];
  let pending = 0;
  for (const { id } of vertices.filter(({ name }) => HAS_COMMITTER.test(name))) {
    const path = `${jobPath}/vertices/${id}`;
    const live = ((await rest.find(path, subtasks)) ?? []).filter(({ status }) => status !== 'FINISHED');
    if (live.length === 0) continue;
    // After the ages, so that it is at least as new as they are.
    const gauge = (await readOperators(rest, path, /\.pendingCommittables$/))?.total('pendingCommittables');
    const hasReported = live.every(({ age }) => age !== 0);
    if (live.some(({ age }) => Number.isNaN(age)) || (hasReported && gauge === undefined)) return undefined;
    ages.push(...live.map(({ age }) => age));
    pending += gauge ?? 0;
  }
  if (ages.length === 0) return undefined;
  const checkpoint = await rest.find(`${jobPath}/metrics?get=lastCompletedCheckpointId`, firstValue);
  return { checkpoint: checkpoint ?? 0, pending, ages };
}

/** The id of the newest checkpoint, unless another is under way. */
async function lastCheckpoint(flink: Flink, job: JobId): Promise<number | undefined> {
  const checkpoints = await flink.checkpoints(job);
  return checkpoints?.inProgress === 0 ? checkpoints.latest?.id : undefined;
}

/**
 * Waits for a moment at which a cancellation would leave no transaction of a completed checkpoint uncommitted. Gives
 * false if none has come by the deadline. Sinks that do not tell are not waited for. Flink fetches metrics at most
 * every ten seconds, so it can take that long to learn of a commit.
 */
export async function untilCommitted(clock: Clock, flink: Flink, job: JobId, deadline: number): Promise<boolean> {
  let known = await flink.commits(job);
  while (known && clock.now() < deadline) {
    await sleep(clock, LOOK_EVERY);
    const [before, now] = [known.ages, await flink.commits(job)];
    if (now?.ages.some((age, at) => age === before[at])) continue;
    if (now?.pending === 0 && now.checkpoint >= ((await lastCheckpoint(flink, job)) ?? Infinity)) return true;
    known = now;
  }
  return known === undefined;
}

/** Gives sinks time to commit the newest checkpoint, and once more if a periodic checkpoint falls into that time. */
export async function allowToCommit(clock: Clock, flink: Flink, job: JobId): Promise<void> {
  const before = await lastCheckpoint(flink, job);
  await sleep(clock, GRACE);
  if (before === undefined || before !== (await lastCheckpoint(flink, job))) await sleep(clock, GRACE);
}
