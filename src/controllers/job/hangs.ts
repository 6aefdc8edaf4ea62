/** Notes that the live run hangs, and where, and that it has got going again. This runs beside every rule. */
import { type BlockedTask, isProcessing, isTerminal, type JobSummary } from '../../flink/flink.ts';
import { liveRun, type Run, withFacts } from '../../ledger/job/model.ts';
import { MINUTE, SECOND } from '../../runtime/clock.ts';
import { observe } from '../../runtime/observation.ts';
import { answeringAt } from '../hosts/world.ts';
import { type Action, attemptOf, progress, valueOf, type Wait, wait } from '../loop/step.ts';
import { flinkOf } from './actions/commands.ts';
import type { Reachable } from './actions/jars.ts';
import { withIncident } from './incidents.ts';
import { hostOfRun, onOurClock, type Step, summaryOf, type World } from './world.ts';

/** What the looks at a run's tasks have shown so far. */
interface Watch {
  /** The task has been in this place from `since` until `seenAt`. */
  blocked?: BlockedTask & { since: number; seenAt: number };
  /** When a restore was last seen to get further. */
  restoringAt?: number;
}

export const hangKey = ({ id, since }: Pick<Run, 'id' | 'since'>): string => `find-hang:${id}:${since}`;

const watchOf = (world: World, run: Run): Watch | undefined => valueOf<Watch>(world, { key: hangKey(run) });

export const restoringAt = (world: World, run: Run): number | undefined => watchOf(world, run)?.restoringAt;

export const hasBeenWatched = (world: World, run: Run): boolean => watchOf(world, run) !== undefined;

/** A suspect is looked at again and again, until it has moved. */
export const isBeingWatched = (world: World, run: Run): boolean =>
  run.hang !== undefined || watchOf(world, run)?.blocked !== undefined;

const look = (host: Reachable, run: Run, last: Watch = {}): Action<Watch> => ({
  key: hangKey(run),
  changes: 'nothing',
  every: 10 * SECOND,
  async run(ctx) {
    const seen = await observe((await flinkOf(ctx, host)).blockedTask(run.id));
    if (seen.is !== 'present') return seen.is === 'absent' ? { restoringAt: last.restoringAt } : last;
    const [task, now] = [seen.value, ctx.context.clock.now()];
    const isSame = (other: BlockedTask): boolean =>
      other.vertex === task.vertex && other.restore === task.restore && other.isStarting === task.isStarting;
    const since = last.blocked && isSame(last.blocked) ? last.blocked.since : now;
    return { blocked: { ...task, since, seenAt: now }, restoringAt: task.restore ? since : last.restoringAt };
  },
});

/** A running task has been still for a minute when it is first seen. A download can show the same stacks for a while. */
const patienceWith = ({ restore, isStarting }: BlockedTask): number =>
  restore ? 2 * MINUTE : isStarting ? MINUTE : 25 * SECOND;

function describe({ vertex, stack, isStarting }: BlockedTask): string {
  const subject = vertex === undefined ? 'The JobManager' : `A task of "${vertex}"`;
  const trouble =
    vertex === undefined ? 'hangs as it starts the job' : isStarting ? 'hangs as it starts' : 'has stopped working';
  return `${subject} ${trouble}. It is at ${stack.join(' < ')}`;
}

/** Where the run was last seen blocked, in words. */
export function blockageOf(world: World, run: Run): string | undefined {
  const { blocked } = watchOf(world, run) ?? {};
  return run.hang?.message ?? (blocked && describe(blocked));
}

/** Until then, a job is most likely just starting. */
const SLOW_START = 20 * SECOND;

/** A job that works is looked at once, and again whenever its poll drops that outcome. */
function isDue(world: World, run: Run, job: JobSummary, hasLooked: boolean): boolean {
  const age = world.now - onOurClock(world, job.changedAt ?? 0);
  const isStopping = run.stage === 'savepointing' && world.now < run.stop.at + MINUTE;
  if (isBeingWatched(world, run)) return !isStopping;
  if (isProcessing(job)) return !hasLooked && age > MINUTE && !isStopping;
  return (job.state === 'INITIALIZING' || job.tasks.restoring > 0) && age > SLOW_START;
}

function noteHang({ ledger, now }: World, run: Run, { blocked }: Watch): Step | undefined {
  if (run.hang) {
    const hasMoved = !blocked || (blocked.restore !== undefined && blocked.since > run.hang.since);
    return hasMoved ? { ledger: withFacts(ledger, run, { hang: undefined }) } : undefined;
  }
  if (!blocked || blocked.seenAt < blocked.since + patienceWith(blocked)) return undefined;
  const message = describe(blocked);
  const noted = withFacts(ledger, run, { hang: { since: now, message } });
  return { ledger: withIncident(noted, run, now, { reason: 'NotProgressing', message }) };
}

export function watchProgress(world: World): Step | undefined {
  const run = liveRun(world.ledger);
  // A batch job can sort for hours without a look at its mailbox.
  if (!run || run.batch || run.stage === 'cancelling') return undefined;
  const [job, address, watch] = [summaryOf(world, run), answeringAt(world, run.app), watchOf(world, run)];
  const action = look({ ...hostOfRun(world, run), address: address ?? '' }, run, watch);
  const idle: Wait = wait(progress('Running', 'Looking at the tasks.'));
  if (!job || isTerminal(job)) return { ...idle, held: [action] };
  const isWanted = isDue(world, run, job, attemptOf(world, action) !== undefined);
  return (watch && noteHang(world, run, watch)) ?? { ...idle, [isWanted ? 'wants' : 'held']: [action] };
}
