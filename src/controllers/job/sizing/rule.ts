/** Notes a job's findings and its advice, and has it resized. This runs beside every rule, and holds none up. Pure. */
import { PROCESS_KINDS, totalOf } from '../../../flink/split.ts';
import { liveRun, revisionOf, type Run } from '../../../ledger/job/model.ts';
import type { Advice, Finding } from '../../../ledger/sizing.ts';
import { sameJson } from '../../../runtime/ids.ts';
import { span } from '../../../runtime/words.ts';
import { isDeleting, isFrozen } from '../../hosts/world.ts';
import { type Action, alongside, isNote, valueOf, wait, type Wait } from '../../loop/step.ts';
import { policyOf } from '../policy.ts';
import type { Step, World } from '../world.ts';
import { readFrame, save } from './actions.ts';
import { advise, type Case, type Frame, isShort, reasonsOf, usedBy } from './advice.ts';
import { MOST_FINDINGS } from './findings.ts';
import { sizesOf, sizingOf } from './overlay.ts';
import { hasSeenWindow, isSameSign, lastingSigns, peaksOf, SAMPLES, seenFor } from './profile.ts';
import { grow, judge, MEASURING, ownSizing, raisedFloors, shrink } from './resize.ts';
import { type Shortage, shortagesOf } from './shortage.ts';

/** A finding keeps its first words, so that a job writes nothing while it lasts. */
function noteFindings({ ledger, profile, now }: World, run: Run): Step | undefined {
  if (profile?.run !== run.id) return undefined;
  const known = ledger.findings ?? [];
  const stands = (finding: Finding): boolean =>
    profile.samples.length < SAMPLES ||
    profile.samples.some(({ signs }) => signs.some((sign) => isSameSign(sign, finding)));
  const added = lastingSigns(profile).filter((sign) => !known.some((finding) => isSameSign(sign, finding)));
  const findings = [...known.filter(stands), ...added.map((sign) => ({ ...sign, since: now }))].slice(0, MOST_FINDINGS);
  return sameJson(findings, known)
    ? undefined
    : { ledger: { ...ledger, findings: findings.length > 0 ? findings : undefined } };
}

const isSameAdvice = (one: Advice, other: Advice | undefined): boolean =>
  other !== undefined &&
  sameJson([one.had, one.taskManagers], [other.had, other.taskManagers]) &&
  PROCESS_KINDS.every((kind) => totalOf(one.splits[kind]) === totalOf(other.splits[kind]));

function adviceOf({ profile }: World, given: Case): Advice | undefined {
  const { peaks, current, isSeen } = given;
  const splits = advise(given);
  if (!isSeen && sameJson(splits, current)) return undefined;
  const known = { had: current, splits, taskManagers: profile?.last.taskManagers || 1 };
  const shortage = PROCESS_KINDS.some((kind) => isShort(given, kind))
    ? 'The job has been short of memory. sizing.maxMemory limits what it is given.'
    : '';
  if (!isSeen || !peaks || !profile) return { ...known, message: shortage };
  const used = { jobManager: usedBy(peaks, 'jobManager'), taskManager: usedBy(peaks, 'taskManager') };
  return { ...known, used, message: `${shortage} Measured for ${span(seenFor(profile))}. ${reasonsOf(peaks)}`.trim() };
}

function sized(world: World, run: Run, frame: Frame, shortages: Shortage[]): Step | undefined {
  const { ledger, profile } = world;
  const [own, { mode, windowMs }] = [ownSizing(world, run), sizingOf(world, run.revision)];
  const current = sizesOf(world, run.revision) ?? frame.declared;
  const floors = raisedFloors(own.floors, current, shortages);
  if (!sameJson(floors, own.floors)) return { ledger: { ...ledger, sizing: { ...own, floors } } };
  const given: Case = {
    frame,
    current,
    floors,
    peaks: profile && peaksOf(profile),
    isSeen: hasSeenWindow(profile, windowMs),
    isPython: revisionOf(ledger, run.revision).spec.program.python !== undefined,
    isAutoscaled: policyOf(world, run.revision).autoscaler?.mode === 'apply',
  };
  const growing = mode === 'apply' ? grow(world, run, given) : undefined;
  const advice = adviceOf(world, given);
  if (growing || !advice) return growing;
  if (!isSameAdvice(advice, own.advice)) return { ledger: { ...ledger, sizing: { ...own, advice } } };
  return mode === 'apply' && given.isSeen ? shrink(world, run, advice) : undefined;
}

/** Has an action done once, and keeps its outcome. */
const once = (world: World, action: Action): Wait => ({
  ...wait(MEASURING),
  [valueOf(world, action) === undefined ? 'wants' : 'held']: [action],
});

/** The periods that are over. */
function savePeriods(world: World): Wait | undefined {
  const { ledger, profile } = world;
  const [[stateFolder], closed = []] = [ledger.stateFolders, profile?.periods.slice(0, -1)];
  const isDue = stateFolder && closed.length > 0 && liveRun(ledger)?.stage === 'live';
  return isDue ? once(world, save(world, stateFolder, closed)) : undefined;
}

function forgetAll({ ledger }: World): Step | undefined {
  const { sizing, findings } = ledger;
  if (!findings && !sizing?.advice) return undefined;
  return { ledger: { ...ledger, findings: undefined, sizing: sizing && { ...sizing, advice: undefined } } };
}

export function keepSized(world: World): Step | undefined {
  const { ledger } = world;
  const { run } = ledger;
  if (!run || run.batch || isDeleting(world) || isFrozen(world)) return undefined;
  const judging = judge(world, run);
  const { mode, windowMs, maxMemory } = sizingOf(world, run.revision);
  if (mode === 'off') return judging ?? forgetAll(world);
  const always = alongside(wait(MEASURING), judging, noteFindings(world, run), savePeriods(world));
  const own = ownSizing(world, run);
  const shortages = shortagesOf(world, run, own.applied);
  const isSeen = hasSeenWindow(world.profile, windowMs);
  // A mistake in maxMemory shows at once, and not when the job is short of memory.
  const isOfUse = isSeen || shortages.length > 0 || own.floors !== undefined || maxMemory !== undefined;
  if (isNote(always) || !isOfUse || revisionOf(ledger, run.revision).spec.session) return always;
  const framing = readFrame(world, run);
  const frame = valueOf(world, framing);
  return alongside(always, once(world, framing), frame && sized(world, run, frame, shortages));
}
