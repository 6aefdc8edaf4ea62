/** Finds the host that the next run would get, and measures the room in it or for it. */
import { isTerminal, type Program } from '../../../flink/flink.ts';
import { parseDuration } from '../../../flink/settings.ts';
import type { Resources } from '../../../hadoop/yarn.ts';
import type { Blueprint, HostRequest } from '../../../launch/blueprint.ts';
import { hasCompiler } from '../../../launch/driver.ts';
import { type Headroom, measureHeadroom, UNUSED } from '../../../launch/headroom.ts';
import { stagingFolder } from '../../../launch/launch-context.ts';
import { lacksSlots, type Room, roomFor, withFreed } from '../../../launch/room.ts';
import type { TenantClients } from '../../../launch/tenant-clients.ts';
import type { Host } from '../../../ledger/host.ts';
import { hostOf, isReleased } from '../../../ledger/hosting.ts';
import { liveRun, revisionOf } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { SECOND, sleep } from '../../../runtime/clock.ts';
import { queueOf, warmingQueues } from '../../admission/neighbours.ts';
import { type Design, draft } from '../../hosts/actions.ts';
import { causeToLeave } from '../../hosts/moves.ts';
import { styleOf } from '../../hosts/run-spec.ts';
import { standbyOf } from '../../hosts/standby.ts';
import { isUp } from '../../hosts/world.ts';
import type { ActionContext } from '../../loop/step.ts';
import { borrow } from '../actions/borrow.ts';
import { designOf, programOf } from '../actions/program.ts';
import { isNewCode, type RunGoal } from '../goal.ts';
import { liveRunWorks } from '../health.ts';
import { policyOf } from '../policy.ts';
import { startingPoint } from '../restore-point.ts';
import type { World } from '../world.ts';
import type { Site } from './choose.ts';
import { destinationOf, freedBy } from './destination.ts';
import { digestOfInputs, planInputsOf } from './inputs.ts';

export interface Surveyor {
  ctx: ActionContext;
  clients: TenantClients;
  world: World;
  goal: RunGoal;
  revision: Revision & Pick<HostRequest, 'sizes'>;
  program: Program;
  /** The job's work folder on the revision's cluster. */
  work: string;
}

/** Flink fetches its metrics no more often than this, so until then they may be from before the live run. */
const METRICS_AGE = 'metrics.fetcher.update-interval';

export async function headroomAt({ ctx, clients, world }: Surveyor, { address, loads }: Host): Promise<Headroom> {
  if (address === undefined) return UNUSED;
  const [{ clock }, flink] = [ctx.context, clients.flink(address)];
  const interval = parseDuration((await flink.configuration())[METRICS_AGE] ?? '10s', METRICS_AGE);
  // The clock may have been set back since.
  const age = Math.max(clock.now() - (liveRun(world.ledger)?.processingSince ?? 0), 0);
  await sleep(clock, Math.max(Math.min(interval, 10 * SECOND) - age, 0));
  return measureHeadroom(clock, flink, loads);
}

async function inSession(surveyor: Surveyor): Promise<Site> {
  const { ctx, clients, world, goal, revision, program } = surveyor;
  const { host, report, settings } = await borrow(ctx, clients, revision);
  const site: Site = { is: 'session', host, settings };
  const run = liveRun(world.ledger);
  if (run && liveRunWorks(world)) {
    const { freeSlots } = await clients.flink(host.address).overview();
    const old = await programOf(ctx, clients, revisionOf(world.ledger, run.revision));
    const more = program.parallelism - old.parallelism - freeSlots;
    if (more > 0 && (await lacksSlots(clients, report, host.address, more)))
      return { ...site, shortage: { queue: report.queue, parallelism: program.parallelism } };
  }
  // A program that has run before is not kept out: its job would be down for certain, to spare others a risk.
  if (!isNewCode(world, goal)) return site;
  // Our own run counts even before Flink lists it.
  if (run?.app !== host.app && (await clients.flink(host.address).jobs()).every(isTerminal)) return site;
  return { ...site, headroom: await headroomAt(surveyor, host) };
}

/** A host in application mode can start only the run that it was launched for, and only while its gate is shut. */
function canRun({ world, goal }: Surveyor, host: Host): boolean {
  if (host.standby && !isUp(world, host)) return false;
  return !host.applicationMode || host.standby?.inputs === digestOfInputs(planInputsOf(world, goal.revision));
}

/** The standby comes first: no live job depends on it, and whatever has ended the last run has not touched it. */
function fittingHost(surveyor: Surveyor, hash: string): Host | undefined {
  const { world, goal } = surveyor;
  const { ledger } = world;
  const mayStay = policyOf(world, goal.revision).upgrade.strategy === 'auto' && goal.cause !== 'standby';
  // After a rollout has failed, the host that it left is known to work, whatever has changed around it.
  const { from, failure, revision } = ledger.rollout ?? {};
  const left = failure && revision === goal.revision && !liveRun(ledger) ? from : undefined;
  const fitting = ledger.hosts.filter(
    (each) =>
      (each.app === left || each.origin?.hash === hash) &&
      canRun(surveyor, each) &&
      !isReleased(each) &&
      !causeToLeave(world, each) &&
      (mayStay || each.app !== ledger.run?.app),
  );
  return fitting.find(({ standby }) => standby) ?? fitting[0];
}

/** A standby has the program tried on it, then perhaps an edit, and then runs one of the two. */
const STANDBY_LOADS = 3;

/** A host that we have already, if it is what the revision needs and is still fit for another program. */
async function reusable(surveyor: Surveyor, { hash, settings, inputs }: Blueprint): Promise<Site | undefined> {
  const { clients, goal } = surveyor;
  const host = fittingHost(surveyor, hash);
  if (!host?.origin) return undefined;
  // Without the files that it was launched from, a host can start no TaskManager.
  if (host.address !== undefined && !(await clients.hdfs.status(stagingFolder(host.origin)))) return undefined;
  const isStandby = goal.cause === 'standby';
  const isKnownToFit = host.loads === 0 || (host.standby && !isStandby);
  const headroom = isKnownToFit ? UNUSED : await headroomAt(surveyor, host);
  if (headroom.loads < (isStandby ? STANDBY_LOADS : 1)) return undefined;
  // The settings that go with each job are now the latest.
  const origin = host.origin.hash === hash ? { ...host.origin, inputs } : host.origin;
  return { is: 'reused', host: { ...host, origin }, settings, headroom };
}

/** What a host holds on a node that is being decommissioned goes back to the queue's limit, but not to the cluster. */
async function usableOf(
  { yarn }: TenantClients,
  held: Resources,
  old: Host,
  room: Room | undefined,
): Promise<Resources> {
  if (old.drainBy === undefined || !room) return held;
  const elsewhere = (await yarn.size()).available.memoryMb - room.free.memoryMb;
  return { ...held, memoryMb: Math.max(Math.min(held.memoryMb, elsewhere), 0) };
}

async function drafted({ ctx, clients, world, goal, revision, work }: Surveyor, design: Design): Promise<Site> {
  const { settings, slots, placement, flink, dialect } = design.blueprint;
  const host = await draft(ctx, clients, design, { revision: goal.revision, work });
  const old = hostOf(world.ledger, liveRun(world.ledger)?.app);
  const destination = destinationOf(world, host.cluster, placement);
  const measured = old && (await roomFor(clients, destination, settings, { slots, jobManager: true }));
  // A standby that is of no use to this plan is ended for it.
  const standby = standbyOf(world.ledger);
  const room = measured && standby ? withFreed(measured, freedBy(world, standby, host, destination)) : measured;
  const freed = old
    ? await usableOf(clients, freedBy(world, old, host, destination), old, room)
    : { memoryMb: 0, vcores: 0 };
  // A gate relies on fields of Flink's that are not public, and on one job whose id is known.
  const canHoldGate = hasCompiler(flink) && dialect.known && !revision.spec.program.multiPart && !revision.gateless;
  const othersWarming = warmingQueues(ctx.context, ctx.resource).filter((queue) => queue === queueOf(host)).length;
  return {
    is: 'new',
    host,
    settings,
    queue: destination.queue,
    room,
    freed,
    canWait: !host.applicationMode || canHoldGate,
    othersWarming,
  };
}

export async function surveySite(surveyor: Surveyor): Promise<Site> {
  const { ctx, clients, world, goal, revision } = surveyor;
  if (styleOf(revision).host === 'borrowed') return inSession(surveyor);
  const start = { id: world.freshId, from: startingPoint(world, goal.revision), allowNonRestoredState: false };
  const design = await designOf(ctx, clients, revision, start);
  return (await reusable(surveyor, design.blueprint)) ?? drafted(surveyor, design);
}
