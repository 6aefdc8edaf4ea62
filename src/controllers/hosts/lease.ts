/** What is done with a host's lease: a takeover, the revocation that proves the host's end, and a hold. */
import { type ApplicationReport, type Container, hasEnded } from '../../hadoop/yarn.ts';
import { HOLD, leaveQuestion, revoke, setHeld, withMargin } from '../../launch/lease.ts';
import { isEnded } from '../../launch/observe.ts';
import type { Host, Lease } from '../../ledger/host.ts';
import { type HostingLedger, isReleased, withHost } from '../../ledger/hosting.ts';
import { MINUTE, SECOND, sleep } from '../../runtime/clock.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { NotYet } from '../../runtime/problem.ts';
import {
  type Action,
  type ActionContext,
  alongside,
  ask,
  deadline,
  progress,
  retry,
  type Step,
  valueOf,
} from '../loop/step.ts';
import { type HostingWorld, isFrozen, viewOf } from './world.ts';

export type Leased = Host & { lease: Lease };

export const isLeased = (host: Host): host is Leased => host.lease !== undefined;

export const isGranted = (host: Host): host is Leased => isLeased(host) && host.lease.revokedAt === undefined;

const withLease = <L extends HostingLedger>(ledger: L, host: Leased, change: Partial<Lease>): L =>
  withHost(ledger, { ...host, lease: { ...host.lease, ...change } });

/** A JobManager looks for a question every five seconds. */
const timeToAnswer = ({ millis }: Lease): number => Math.min(Math.max(millis / 5, 7 * SECOND), 15 * SECOND);

/** A JobManager that has not registered may still be fetching its files, and cannot answer yet. */
const TIME_TO_START = MINUTE;

/**
 * Whether the JobManager answers through HDFS. Time is counted in looks, so it passes only while HDFS works.
 * `allowed` is asked again after each look.
 */
async function answers(ctx: ActionContext, host: Leased, allowed: () => number): Promise<boolean> {
  const question = await leaveQuestion((await ctx.clients(host.cluster)).hdfs, host.lease);
  for (let waited = 0; waited < allowed(); waited += SECOND) {
    await sleep(ctx.context.clock, SECOND);
    if (await question.isAnswered()) return true;
    if (ctx.unwanted?.aborted) throw new NotYet('Superseded', `${host.app} need no longer answer.`);
  }
  await question.withdraw();
  return false;
}

/** What is silent, if anything is. On a node that answers, the JobManager gets the whole lease, after which it would halt itself anyway. */
async function findSilence(ctx: ActionContext, host: Leased, master: Container | undefined): Promise<Lease['silent']> {
  const { nodeScans } = await ctx.clients(host.cluster);
  // A gateway may hide the node.
  const isNodeSilent = async (): Promise<boolean> => !master || !(await nodeScans.node(master.node));
  if (host.address === undefined) {
    const hasNoSign = (await isNodeSilent()) && !(await answers(ctx, host, () => TIME_TO_START));
    return hasNoSign && (await isNodeSilent()) ? 'node' : undefined;
  }
  let silent: Lease['silent'] = 'jobManager';
  const asking = isNodeSilent().then((isSilent) => (silent = isSilent ? 'node' : silent));
  const allowed = (): number => (silent === 'node' ? timeToAnswer(host.lease) : host.lease.millis);
  const [hasAnswered] = await Promise.all([answers(ctx, host, allowed), asking]);
  return hasAnswered ? undefined : silent;
}

/** A JobManager that has answered may die a moment later. Asking it again within one action costs no pass. */
const QUESTIONS_IN_A_ROW = 20;
const BETWEEN_QUESTIONS = 10 * SECOND;

/** YARN reports the end of a JobManager by then. It misses one that falls into its own failover, for ten minutes. */
const TIME_TO_REPORT = 15 * SECOND;

/** A JobManager that refuses connections has most likely died, and its job is healed the moment that YARN says so. */
async function isReportedSoon(ctx: ActionContext, host: Host, master: Container | undefined): Promise<boolean> {
  const { yarn } = await ctx.clients(host.cluster);
  for (let waited = 0, delay = 100; waited < TIME_TO_REPORT; waited += delay, delay = Math.min(2 * delay, 2 * SECOND)) {
    await sleep(ctx.context.clock, delay);
    const report = await yarn.application(host.app);
    if (!report || hasEnded(report) || report.masterContainer?.id !== master?.id || ctx.unwanted?.aborted) return true;
  }
  return false;
}

const inquire = (
  host: Leased,
  { masterContainer }: ApplicationReport,
  isRefusing: boolean,
): Action<Lease['silent']> => ({
  key: `inquire:${host.app}:${masterContainer?.id}:${host.address}`,
  changes: 'unrecorded',
  async run(ctx) {
    if (isRefusing && (await isReportedSoon(ctx, host, masterContainer))) return undefined;
    for (let asked = 0; asked < QUESTIONS_IN_A_ROW && !ctx.unwanted?.aborted; asked += 1) {
      const silent = await findSilence(ctx, host, masterContainer);
      if (silent) return silent;
      await sleep(ctx.context.clock, BETWEEN_QUESTIONS);
    }
    return undefined;
  },
});

/** Until then, a JobManager that has its container is most likely just starting. */
const SLOW_START = 20 * SECOND;

function isSuspect(world: HostingWorld, host: Host, report: ApplicationReport): boolean {
  const { jobManager } = viewOf(world, host.app);
  if (host.address === undefined) return report.masterContainer !== undefined && world.now > host.since + SLOW_START;
  // Between two attempts there is no JobManager to ask.
  return jobManager.is === 'unreachable' && (!jobManager.notListening || report.masterContainer !== undefined);
}

/** Gives up a host whose JobManager answers neither us nor through HDFS. If it answers there, only our route is cut. */
function takeOver<L extends HostingLedger>(world: HostingWorld<L>, host: Leased): Step<L> | undefined {
  const report = ifPresent(viewOf(world, host.app).report);
  if (!report || isFrozen(world) || !isSuspect(world, host, report)) return undefined;
  const { jobManager } = viewOf(world, host.app);
  const isRefusing = jobManager.is === 'unreachable' && jobManager.notListening;
  const action = inquire(host, report, isRefusing);
  const found = valueOf(world, action);
  const silent = found === 'jobManager' && isRefusing ? 'ended' : found;
  if (!silent) return retry(world, action, progress('Preparing', `Asking ${host.app} through HDFS whether it lives.`));
  return { ledger: withLease(world.ledger, { ...host, releasedAt: world.now }, { silent }), used: action.key };
}

const beginHold = (host: Leased): Action<void> => ({
  key: `begin-hold:${host.app}`,
  changes: 'anything',
  run: async (ctx) => setHeld((await ctx.clients(host.cluster)).hdfs, host.lease, true),
});

/** A JobManager that answers has seen that the hold is over. */
const endHold = (host: Leased): Action<void> => ({
  key: `end-hold:${host.app}`,
  changes: 'unrecorded',
  async run(ctx) {
    await setHeld((await ctx.clients(host.cluster)).hdfs, host.lease, false);
    if (!(await answers(ctx, host, () => host.lease.millis)))
      throw new NotYet('Preparing', `${host.app} has not confirmed the end of the hold.`);
  },
});

/** The ledger knows of a hold from before any JVM can have seen it, until the JobManager has seen its end. */
function followHold<L extends HostingLedger>(world: HostingWorld<L>, host: Leased): Step<L> | undefined {
  const { ledger, now } = world;
  const { hold } = host.lease;
  const doing = progress('Preparing', `Changing the lease of ${host.app}.`);
  if (world.maintenance === 'hold') {
    if (hold === 'begun') return undefined;
    if (hold !== 'beginning') return { ledger: withLease(ledger, host, { hold: 'beginning' }) };
    return ask(world, beginHold(host), doing, () => withLease(ledger, host, { hold: 'begun' }));
  }
  if (hold === undefined) return undefined;
  if (hold !== 'ending') return { ledger: withLease(ledger, host, { hold: 'ending' }) };
  // A JobManager that waits in the queue cannot answer, perhaps for days.
  if (host.address === undefined) return undefined;
  return ask(world, endHold(host), doing, () => withLease(ledger, host, { hold: undefined, heldUntil: now + HOLD }));
}

/** A host that YARN has ended is released at once, so this one is forgotten, and its JobManager is silent. */
const giveUpForgotten = <L extends HostingLedger>(world: HostingWorld<L>, host: Leased): Step<L> | undefined =>
  isFrozen(world) ? undefined : revokeLease(world, host);

/** This runs beside every rule, and during a hold. */
export function keepLeases<L extends HostingLedger>(world: HostingWorld<L>): Step<L> | undefined {
  const [first, ...others] = world.ledger.hosts
    .filter(isLeased)
    .filter((host) => host.owned && host.stage === 'seen' && !isReleased(host))
    .flatMap((host) =>
      isEnded(host, viewOf(world, host.app))
        ? [giveUpForgotten(world, host)]
        : [takeOver(world, host), followHold(world, host)],
    )
    .filter((step) => step !== undefined);
  return first && alongside(first, ...others);
}

/** YARN gives a container a quarter of a second to end. */
const LINGERING = 10 * SECOND;

/**
 * Whether a container of an ended host stays by itself. Its node may not have heard of the end. And a JobManager that
 * shuts down tries for a quarter of an hour to stop a container on a dead node.
 */
export const outstays = (world: HostingWorld, host: Host): boolean =>
  ifPresent(viewOf(world, host.app).leftoverContainers)?.is === 'live' &&
  world.now > (host.releasedAt ?? world.now) + LINGERING;

/** For a host that YARN has ended or forgotten. Once HDFS has let go of it too, nobody renews its lease. */
export function revokeLease<L extends HostingLedger>(world: HostingWorld<L>, host: Leased): Step<L> {
  const { ledger, now } = world;
  const action: Action<{ wasHeld: boolean }> = {
    key: `revoke:${host.app}`,
    changes: 'unrecorded',
    run: async (ctx) => revoke((await ctx.clients(host.cluster)).hdfs, host.lease),
  };
  return ask(world, action, progress('WaitingForContainers', `Revoking the lease of ${host.app}.`), ({ wasHeld }) =>
    withLease(
      ledger,
      { ...host, releasedAt: host.releasedAt ?? now },
      { revokedAt: now, ...(wasHeld && { hold: 'ending' }) },
    ),
  );
}

/** How long a JVM may work on after its last yes. A TaskManager that has missed the end of a hold stops without its JobManager. */
export function remainderOf({ lease, graceMs }: Leased, at: number): number {
  if (lease.hold) return withMargin(HOLD);
  return withMargin(lease.millis) + (at < (lease.heldUntil ?? 0) ? graceMs : 0);
}

/** When the last JVM has halted, if the lease has been revoked. Each operator counts on its own clock. */
export function leaseEndOf(world: HostingWorld, host: Host): number | undefined {
  const revokedAt = host.lease?.revokedAt;
  return revokedAt !== undefined && isLeased(host)
    ? deadline(world, revokedAt, remainderOf(host, revokedAt))
    : undefined;
}
