/**
 * Finds the task that a job hangs in. A task works its mailbox off between any two records, and while it is idle or under
 * back pressure. So a mailbox that has been still for a minute marks a suspect, and the task's stack tells the rest.
 */
import { z } from 'zod';
import { digest } from '../runtime/ids.ts';
import { shorten } from '../runtime/shorten.ts';
import type { BlockedTask, JobVertex } from './flink.ts';
import type { Rest } from './rest.ts';
import { has, jobManagerThreads, type Thread, threadDump } from './threads.ts';

const tasks = z.object({ INITIALIZING: z.number().default(0), DEPLOYING: z.number().default(0) });
const vertex = z.object({ id: z.string().regex(/^[0-9a-f]{32}$/), name: z.string(), tasks });
type Vertex = z.output<typeof vertex>;
const details = z.object({ state: z.string(), vertices: z.array(vertex) });

const subtask = z.object({ subtask: z.number(), status: z.string(), 'taskmanager-id': z.string() });
type Subtask = z.output<typeof subtask>;
const subtasks = z.object({ subtasks: z.array(subtask) });

const metrics = z.array(z.object({ id: z.string(), min: z.unknown().optional(), value: z.unknown().optional() }));

const MAILS = 'mailboxMailsPerSecond';
const RECORDS = 'numRecordsOutPerSecond';

/** A thread dump pauses its JVM for a moment. */
const MOST_DUMPS = 4;
/** The names of their metrics must fit into one request. */
const SUBTASKS_AT_ONCE = 50;

const isStarting = ({ tasks: { INITIALIZING, DEPLOYING } }: Vertex): boolean => INITIALIZING + DEPLOYING > 0;

async function hasStillMailbox(rest: Rest, vertexPath: string): Promise<boolean> {
  const [found] = (await rest.find(`${vertexPath}/subtasks/metrics?get=${MAILS}&agg=min`, metrics)) ?? [];
  return found?.min === 0;
}

/** One request for each vertex, and no thread dump. */
export async function hasSuspect(rest: Rest, jobPath: string, vertices: JobVertex[]): Promise<boolean> {
  for (const { id } of vertices) if (await hasStillMailbox(rest, `${jobPath}/vertices/${id}`)) return true;
  return false;
}

async function suspectsOf(rest: Rest, vertexPath: string, of: Vertex): Promise<Subtask[]> {
  if (!isStarting(of) && !(await hasStillMailbox(rest, vertexPath))) return [];
  const all = (await rest.find(vertexPath, subtasks))?.subtasks ?? [];
  if (isStarting(of)) return all.filter(({ status }) => status === 'INITIALIZING' || status === 'DEPLOYING');
  const running = all.filter(({ status }) => status === 'RUNNING');
  const namesOf = (each: Subtask): string[] => [MAILS, RECORDS].map((name) => `${each.subtask}.${name}`);
  const still: Subtask[] = [];
  for (let from = 0; from < running.length; from += SUBTASKS_AT_ONCE) {
    const some = running.slice(from, from + SUBTASKS_AT_ONCE);
    const found = (await rest.find(`${vertexPath}/metrics?get=${some.flatMap(namesOf).join()}`, metrics)) ?? [];
    const isZero = (name: string): boolean => Number(found.find(({ id }) => id === name)?.value) === 0;
    still.push(...some.filter((each) => namesOf(each).every(isZero)));
  }
  return still;
}

const IDLE = /TaskMailboxImpl\.take\(/;
const AWAITS_BUFFER = /LocalBufferPool\.request\w+Blocking\(/;
/** Flink's own part of a task's start, as against a function's open(). It works records in flight off in the mailbox loop. */
const RESTORING = /BackendRestorerProcedure|RestoreOperation|BlobCache|runMailboxLoop/;
const HELPS_TO_RESTORE = /restore|download/i;

/** Frames that only show how a thread sleeps or waits. */
const WAITING = /^(java\.lang\.(Thread|Object)|jdk\.internal\.misc|sun\.misc|java\.util\.concurrent\.locks)\./;
const SHOWN_FRAMES = 4;

function stackOf({ frames }: Thread): string[] {
  const top =
    Math.max(
      frames.findIndex((frame) => !WAITING.test(frame)),
      1,
    ) - 1;
  return frames.slice(top, top + SHOWN_FRAMES).map((frame) => shorten(frame, 200));
}

function blockedAmong(threads: Thread[], of: Vertex, { subtask: index }: Subtask): BlockedTask | undefined {
  // A source of the old interface has a second thread, which runs its code.
  const own = threads.filter(({ name }) => name.includes(`${of.name} (${index + 1}/`));
  const main = own.find(({ name }) => name.startsWith('Legacy')) ?? own.find(({ name }) => name.startsWith(of.name));
  if (!main) return undefined;
  const found = { vertex: shorten(of.name, 200), stack: stackOf(main), isStarting: isStarting(of) };
  if (found.isStarting && has(main, RESTORING))
    return { ...found, restore: digest(threads.filter((each) => has(each, HELPS_TO_RESTORE))) };
  return has(main, AWAITS_BUFFER) || own.some((each) => has(each, IDLE)) ? undefined : found;
}

async function ofJobManager(rest: Rest): Promise<BlockedTask | undefined> {
  const starter = (await jobManagerThreads(rest)).find((each) => has(each, /JobMasterServiceFactory/));
  return starter && { stack: stackOf(starter), isStarting: true };
}

/** The tasks before one that hangs wait for it, so the search begins at the sinks. A task that is restoring is given first. */
export async function findBlockedTask(rest: Rest, jobPath: string): Promise<BlockedTask | undefined> {
  const job = await rest.find(jobPath, details);
  if (job?.state !== 'RUNNING') return job?.state === 'INITIALIZING' ? ofJobManager(rest) : undefined;
  const dumps = new Map<string, Thread[]>();
  const blocked: BlockedTask[] = [];
  for (const each of job.vertices.toReversed()) {
    for (const suspect of await suspectsOf(rest, `${jobPath}/vertices/${each.id}`, each)) {
      const id = suspect['taskmanager-id'];
      if (!dumps.has(id) && dumps.size < MOST_DUMPS)
        dumps.set(id, (await rest.find(`/taskmanagers/${encodeURIComponent(id)}/thread-dump`, threadDump)) ?? []);
      const found = blockedAmong(dumps.get(id) ?? [], each, suspect);
      if (found) blocked.push(found);
    }
  }
  return blocked.find(({ restore }) => restore) ?? blocked[0];
}
