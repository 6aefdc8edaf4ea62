/** A TaskManager that a run has lost may work on. Nothing takes the run's place until that TaskManager must have stopped. */
import { lostTaskManager } from '../../flink/errors.ts';
import type { JobSummary } from '../../flink/flink.ts';
import { callRoll } from '../../launch/lease.ts';
import { hasLetGo, mayHaveStray } from '../../launch/leftover-containers.ts';
import { type Run, withFacts } from '../../ledger/job/model.ts';
import { SECOND } from '../../runtime/clock.ts';
import { bestEffort } from '../../runtime/observation.ts';
import { NotYet } from '../../runtime/problem.ts';
import { isLeased, type Leased, remainderOf } from '../hosts/lease.ts';
import { answeringAt } from '../hosts/world.ts';
import { type Action, alongside, ask, deadline, progress, retry, valueOf, wait } from '../loop/step.ts';
import type { Reachable } from './actions/jars.ts';
import { hostOfRun, onOurClock, type Step, summaryOf, type World } from './world.ts';

/** Gives the time, on Flink's clock, at which the job may last have lost a TaskManager. */
export const lookForLoss = (host: Reachable, { id, changedAt = 0 }: JobSummary): Action<number> => ({
  key: `lost-task-manager:${host.app}:${changedAt}`,
  changes: 'nothing',
  async run(ctx) {
    const clients = await ctx.clients(host.cluster);
    const [isInDoubt, failures = []] = await Promise.all([
      mayHaveStray(clients, host, ctx.context.clock.now()),
      bestEffort(clients.flink(host.address).failures(id)),
    ]);
    return isInDoubt ? changedAt : (failures.find(({ trace }) => lostTaskManager(trace))?.at ?? 0);
  },
});

/** The ResourceManager would confirm a container that it still counts, so it must have let go of the lost one first. */
const rollCall = (host: Leased & Reachable, loss: string): Action<void> => ({
  key: `roll-call:${host.app}:${loss}`,
  changes: 'unrecorded',
  every: 2 * SECOND,
  async run(ctx) {
    const clients = await ctx.clients(host.cluster);
    if (!(await hasLetGo(clients, host, clients.flink(host.address))))
      throw new NotYet('WaitingForContainers', `YARN still counts a TaskManager that ${host.app} may have lost.`);
    await callRoll(clients.hdfs, host.lease, ctx.context.ids());
  },
});

/**
 * Waits until Flink's own timeouts have passed, or else until a roll call has ended the TaskManager's lease.
 * @param loss Names the latest loss, so that a roll call from before it does not count.
 */
export function untilStraysStop(
  world: World,
  run: Run,
  { loss, timeoutsEnd, message }: { loss: string; timeoutsEnd: number; message: string },
): Step | undefined {
  const { ledger, now } = world;
  const host = hostOfRun(world, run);
  const calledAt = run.rollCall?.loss === loss ? run.rollCall.at : undefined;
  const leaseEnd = calledAt !== undefined && isLeased(host) && deadline(world, calledAt, remainderOf(host, calledAt));
  const left = Math.min(timeoutsEnd, leaseEnd || timeoutsEnd) - now;
  if (left <= 0) return undefined;
  const waiting = wait(progress('WaitingForContainers', message), left);
  const address = answeringAt(world, host.app);
  if (leaseEnd || !isLeased(host) || address === undefined || left <= remainderOf(host, now)) return waiting;
  const noted = (): World['ledger'] => withFacts(ledger, run, { rollCall: { loss, at: now } });
  return alongside(waiting, ask(world, rollCall({ ...host, address }, loss), waiting.report, noted));
}

/**
 * For a live run, where the wait costs no pause. Flink reports no loss that falls into a restart, so after any restart or
 * rescale the nodes are asked too.
 */
export function untilLostTaskManagerStops(world: World, run: Run, host: Reachable, job: JobSummary): Step | undefined {
  const endOfTimeouts = (since = 0): number => onOurClock(world, since) + host.graceMs;
  if (endOfTimeouts(job.changedAt) <= world.now) return undefined;
  const looking = lookForLoss(host, job);
  const loss = String(job.changedAt);
  const lostAt = run.rollCall?.loss === loss ? job.changedAt : valueOf(world, looking);
  const doing = progress('Preparing', "Asking the job's nodes before it is stopped.");
  if (lostAt === undefined) return retry(world, looking, doing);
  const message =
    'The job has just lost a TaskManager, which may still be working. It is stopped once that has halted.';
  const waiting = untilStraysStop(world, run, {
    loss,
    timeoutsEnd: endOfTimeouts(lostAt),
    message,
  });
  return waiting && alongside(waiting, { ...wait(doing), held: [looking] });
}

/** Begins that wait as soon as the job works again after a failure, so that it is over when the next edit comes. */
export function fenceLostTaskManager(world: World, run: Run): Step | undefined {
  const [host, job, address] = [hostOfRun(world, run), summaryOf(world, run), answeringAt(world, run.app)];
  const [failure] = world.details.failures ?? [];
  const isRecent = failure !== undefined && world.now < onOurClock(world, failure.at) + host.graceMs;
  if (!isRecent || !host.lease || !job || address === undefined) return undefined;
  const reachable = { ...host, address };
  const held = { ...wait(progress('Running', 'No TaskManager is astray.')), held: [lookForLoss(reachable, job)] };
  return untilLostTaskManagerStops(world, run, reachable, job) ?? held;
}
