/** How a live run is doing, in words. */
import type { JobSummary } from '../../flink/flink.ts';
import type { Report } from '../../kube/conditions.ts';
import type { Run } from '../../ledger/job/model.ts';
import { MINUTE, SECOND } from '../../runtime/clock.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { awaitJobManager } from '../hosts/rules.ts';
import { answeringAt, isUp, viewOf } from '../hosts/world.ts';
import { type Action, attemptOf, pollDelay, progress, ready, stalled, wait, type Wait } from '../loop/step.ts';
import { checkpoint } from './actions/commands.ts';
import { healthOf, lastFailure } from './health.ts';
import { recentFailures } from './incidents.ts';
import { isOnTrial } from './standing.ts';
import { awaitTaskManagers } from './task-managers.ts';
import { awaitsRecord } from './trial.ts';
import { hostOfRun, isMultiPart, onOurClock, tellingJobOf, type World } from './world.ts';

function starting(world: World, run: Run, { state, tasks }: JobSummary): Report {
  if (state !== 'RUNNING' && state !== 'CREATED') return progress('StartingJob', `Job ${run.id} is ${state}.`);
  if (tasks.waiting === 0) return progress('StartingJob', 'The tasks are deploying and restoring their state.');
  const queue = ifPresent(viewOf(world, run.app).report)?.queue;
  const why = world.crowded.includes(run.app)
    ? `The queue ${queue} has no room for another.`
    : 'YARN has been asked for them.';
  return progress('WaitingForTaskManagers', `The tasks wait for TaskManagers. ${why}`);
}

function notProcessing(world: World, run: Run, job: JobSummary): Wait {
  const failure = lastFailure(world, run);
  const doing = starting(world, run, job);
  // A full queue is what keeps it down, whatever brought it down.
  const isRestarting = failure && !world.crowded.includes(run.app);
  const report = isRestarting ? progress('JobRestarting', `Flink is restarting the job after: ${failure}`) : doing;
  const waiting = wait(report, Math.max(pollDelay(world, run.since), 250));
  if (doing.reason !== 'WaitingForTaskManagers') return waiting;
  const [newest] = world.details.failures ?? [];
  const since = newest ? onOurClock(world, newest.at) : run.since;
  return awaitTaskManagers(world, hostOfRun(world, run), since, waiting);
}

/** Checkpoints that fail count against the job in Flink, so we ask for only a few, and for none that would restart it. */
const MOST_TRIGGERS = 4;

function mayTrigger(world: World, { tolerates = MOST_TRIGGERS }: Run, trigger: Action): boolean {
  const failed = Math.max(attemptOf(world, trigger)?.tries ?? 0, world.details.checkpoints?.failing?.count ?? 0);
  return failed < Math.min(tolerates, MOST_TRIGGERS);
}

/** A run is not Ready before it has shown that it can checkpoint, so one is triggered at once. */
function stabilising(world: World, run: Run, address: string): Wait | undefined {
  const isOff = run.checkpoints === 'off';
  const after = Math.max(pollDelay(world, run.processingSince ?? run.since), 250);
  if (run.stable || run.batch) return undefined;
  if (awaitsRecord(world, run) && (run.checkpointed || isOff)) {
    const message = 'The job is running. Waiting for its first record, since the run before it was reading.';
    return wait(progress('Stabilising', message), after);
  }
  if (isOff && !isOnTrial(world, run)) return undefined;
  const { checkpoints } = world.details;
  const failing = checkpoints?.failing ? ` The last one failed: ${checkpoints.failing.cause}` : '';
  const awaited = isOff ? 'a quiet minute' : 'its first checkpoint';
  const trigger = checkpoint({ ...hostOfRun(world, run), address }, run);
  const isDue = run.checkpoints && !isOff && mayTrigger(world, run, trigger);
  const waiting = wait(progress('Stabilising', `The job is running. Waiting for ${awaited}.${failing}`), after);
  return { ...waiting, [isDue ? 'wants' : 'held']: [trigger] };
}

/** By then, `wait`, Flux and the alerts should know that a person is needed. */
const UNTIL_STALLED = 10 * MINUTE;

function crashLooping(world: World, run: Run): Report {
  const { ledger, now, details } = world;
  const first = Math.min(...recentFailures(ledger, now).map(({ at }) => at));
  const since = Math.max(first, run.since, onOurClock(world, details.checkpoints?.latest?.at ?? 0));
  const message = `The job keeps restarting inside Flink: ${lastFailure(world, run)}`;
  return now < since + UNTIL_STALLED ? progress('CrashLooping', message) : stalled({ reason: 'CrashLooping', message });
}

/** A stable run has no deadline to meet, and a poll notices its JobManager's return for far less than a pass costs. */
const WHILE_SILENT = MINUTE;

export function reportOnRun(world: World, run: Run): Wait {
  const host = hostOfRun(world, run);
  const address = answeringAt(world, run.app);
  if (address === undefined || !isUp(world, host))
    return awaitJobManager(world, host, run.stable ? WHILE_SILENT : undefined);
  const running = wait(ready('Running', `Job ${run.id} is running in ${run.app}.`));
  const job = tellingJobOf(world, run);
  if (!job && isMultiPart(world.ledger, run)) return wait(ready('Running', `The program is running in ${run.app}.`));
  if (!job)
    return wait(progress('StartingJob', `A new JobManager runs main() again, to recover job ${run.id}.`), SECOND);
  const health = healthOf(world, run);
  if (health === 'crashLooping') return wait(crashLooping(world, run), 5 * SECOND);
  if (run.hang) return wait(progress('NotProgressing', run.hang.message));
  if (health !== 'working') return notProcessing(world, run, job);
  // With no checkpoints and nothing to go back to, it is Ready at once. Only time makes it stable.
  const isTooYoung = !run.stable && !run.batch;
  return stabilising(world, run, address) ?? (isTooYoung ? { ...running, after: 15 * SECOND } : running);
}
