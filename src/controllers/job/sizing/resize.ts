/** Decides the sizes in mode apply. A planned move or a healing then carries them out. Pure. */
import { millisOf } from '../../../api/fields.ts';
import { PARTS, PROCESS_KINDS, totalOf } from '../../../flink/split.ts';
import { faultlessSince, isBounded, type Ledger, liveRun, revisionOf, type Run } from '../../../ledger/job/model.ts';
import type { Advice, Applied, Floors, MemorySizing, Splits } from '../../../ledger/sizing.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { shorten } from '../../../runtime/shorten.ts';
import { figure } from '../../../runtime/words.ts';
import { progress, wait } from '../../loop/step.ts';
import { declaredRevision, moveDue } from '../goal.ts';
import { liveRunWorks } from '../health.ts';
import { recentFailures } from '../incidents.ts';
import { policyOf } from '../policy.ts';
import { standingOf } from '../standing.ts';
import { refusalOfMove } from '../warnings.ts';
import type { Step, World } from '../world.ts';
import { advise, type Case } from './advice.ts';
import { memoryDigest, sizesOf, sizingOf } from './overlay.ts';
import { isBehind } from './profile.ts';
import { type Shortage, shortagesOf, suspicionOf } from './shortage.ts';

/** What is known of one revision's memory. Another revision's advice and probation do not count. */
export function ownSizing(world: World, { revision }: Run): MemorySizing {
  const { sizing } = world.ledger;
  if (sizing?.revision === revision) return sizing;
  const splits = sizesOf(world, revision);
  if (!splits || !sizing?.applied) return { revision };
  return { revision, floors: sizing.floors, applied: { ...sizing.applied, splits, before: undefined } };
}

type Resizing = Omit<Applied, 'at' | 'from'>;

function resized(world: World, run: Run, resizing: Resizing, floors = ownSizing(world, run).floors): Ledger {
  const applied = { ...resizing, at: world.now, from: run.id };
  return { ...world.ledger, sizing: { revision: run.revision, floors, applied } };
}

const sizesIn = ({ jobManager, taskManager }: Splits): string =>
  `${figure(totalOf(jobManager))} MiB for the JobManager and ${figure(totalOf(taskManager))} MiB for a TaskManager`;

function takingBack(world: World, run: Run, applied: Applied & Required<Pick<Applied, 'before'>>): Ledger | undefined {
  const { before, inherited } = applied;
  const [shortage] = shortagesOf(world, run, applied);
  const why = shortage?.cause.message ?? suspicionOf(world, run, applied);
  if (why === undefined) return undefined;
  const message = `The job is back at ${sizesIn(before.had)}, and this revision will not shrink again. With less: ${shorten(why, 400)}`;
  const ledger = resized(world, run, { splits: before.splits, inherited, reason: 'TakenBack', message }, before.had);
  if (!shortage) return ledger;
  // The failure was the operator's doing, so it costs the job nothing.
  const { [run.revision]: _forgiven, ...rejected } = ledger.rejected;
  return { ...ledger, rejected, restarts: [], retry: undefined };
}

/** A YarnCluster can change the state backend under a revision, and RocksDB without managed memory crawls but does not fail. */
function whyUnwanted(world: World, run: Run, { taskManager }: Splits): string | undefined {
  if (sizingOf(world, run.revision).mode !== 'apply') return 'sizing.mode is no longer apply';
  const isOnDisk = world.profile?.run === run.id && world.profile.last.state?.isOnHeap === false;
  return isOnDisk && taskManager.managed === 0 ? 'Its state backend now needs managed memory' : undefined;
}

/** Smaller sizes are on probation for as long as a new revision would be. */
export function judge(world: World, run: Run): Step | undefined {
  const sizing = ownSizing(world, run);
  const { applied } = sizing;
  const unwanted = applied?.splits && whyUnwanted(world, run, applied.splits);
  if (unwanted) {
    const message = `${unwanted}, so the job is back at the sizes of its spec.`;
    return { ledger: resized(world, run, { reason: 'TakenBack', message }) };
  }
  if (!applied?.before) return undefined;
  const { before, inherited } = applied;
  const failure =
    run.id === applied.from &&
    (run.postponed?.failure ?? (liveRun(world.ledger) && refusalOfMove(world, run)?.message));
  if (failure) {
    const message = `The job could not move to smaller sizes, and tries again after another window. ${shorten(failure, 400)}`;
    return { ledger: resized(world, run, { splits: before.splits, inherited, reason: 'NotResized', message }) };
  }
  const ledger = takingBack(world, run, { ...applied, before });
  if (ledger) return { ledger };
  if (run.id === applied.from || run.ending) return undefined;
  const { probation, stableTimeout } = policyOf(world, run.revision).upgrade;
  const until = run.stable ? faultlessSince(run, world.now) + millisOf(probation) : run.since + millisOf(stableTimeout);
  if (world.now < until) return wait(MEASURING, until - world.now);
  const proved = { ...sizing, applied: { ...applied, before: undefined } };
  return run.stable ? { ledger: { ...world.ledger, sizing: proved } } : undefined;
}

export const MEASURING = progress('Measuring', "Measuring the job's memory.");

/** A part that was short gets so much more. */
const GROWTH = 1.5;

export function raisedFloors(floors: Floors | undefined, current: Splits, shortages: Shortage[]): Floors | undefined {
  return shortages.reduce((all: Floors | undefined, { kind, part }) => {
    const floor = Math.max(all?.[kind][part] ?? 0, Math.ceil(GROWTH * current[kind][part]), current[kind][part] + 64);
    return { jobManager: {}, taskManager: {}, ...all, [kind]: { ...all?.[kind], [part]: floor } };
  }, floors);
}

/** Only the parts that were short change, and managed memory that is unused. */
export function grow(world: World, run: Run, given: Case): Step | undefined {
  const { current, floors, frame } = given;
  // Another revision's peaks do not tell whether this one uses managed memory.
  const isMeasured = [run, ...world.ledger.past].some(
    ({ id, revision }) => id === world.profile?.run && revision === run.revision,
  );
  const splits = advise({ ...given, peaks: isMeasured ? given.peaks : undefined, isSeen: false });
  const grown = PROCESS_KINDS.flatMap((kind) =>
    PARTS.filter((part) => Math.min(splits[kind][part], floors?.[kind][part] ?? 0) > current[kind][part]).map(
      (part) =>
        `the ${kind === 'jobManager' ? 'JobManager' : 'TaskManager'}'s ${part} from ${current[kind][part]} to ${splits[kind][part]} MiB`,
    ),
  );
  if (grown.length === 0 || world.ledger.rejected[run.revision]) return undefined;
  const inherited = {
    digest: memoryDigest(revisionOf(world.ledger, run.revision)),
    splits: advise({ ...given, current: frame.declared, peaks: undefined, isSeen: false }),
  };
  const message = `The job was short of memory, so it has ${sizesIn(splits)}. That raises ${grown.join(', and ')}.`;
  return { ledger: resized(world, run, { splits, inherited, reason: 'Grown', message }) };
}

/** A move is worth no smaller share of what the job holds. */
const WORTHWHILE = 0.2;

function isAtRest(world: World, run: Run): boolean {
  const { ledger, profile, now } = world;
  const isQuiet = !ledger.plan && !ledger.findings && !moveDue(world, run) && recentFailures(ledger, now).length === 0;
  const isProved = run.stable && standingOf(world, run).is === 'stable' && declaredRevision(world) === run.revision;
  const keepsUp = profile?.run === run.id && !isBehind(profile) && liveRunWorks(world);
  return Boolean(run.stage === 'live' && isQuiet && isProved && keepsUp && !isBounded(ledger, run));
}

export function shrink(world: World, run: Run, { had, splits, taskManagers }: Advice): Step | undefined {
  const { applied } = ownSizing(world, run);
  const heldAt = ({ jobManager, taskManager }: Splits): number =>
    totalOf(jobManager) + taskManagers * totalOf(taskManager);
  if (heldAt(splits) > (1 - WORTHWHILE) * heldAt(had) || applied?.before || run.processingSince === undefined)
    return undefined;
  const left = Math.max(run.processingSince, applied?.at ?? 0) + sizingOf(world, run.revision).windowMs - world.now;
  if (left > 0) return wait(MEASURING, left);
  // A job stays Ready while it waits here, which it would not once its move is due.
  if (!isAtRest(world, run) || world.warming().length > 0) return wait(MEASURING, MINUTE);
  const message = `The job has shrunk to ${sizesIn(splits)}, from ${sizesIn(had)}.`;
  const before = { splits: applied?.splits, had };
  return { ledger: resized(world, run, { splits, before, inherited: applied?.inherited, reason: 'Shrunk', message }) };
}
