/** What the polls have measured of a job. It changes every minute, so no ledger holds it. All of this is pure. */
import type { Flow } from '../../../flink/flink.ts';
import type { Activity } from '../../../flink/activity.ts';
import type { Peak, Period } from '../../../ledger/sizing.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { isBusy, type Sign, signsOf } from './findings.ts';

/** What an earlier operator has saved. */
export interface Recalled {
  /** Oldest first, across runs. Once there is a sample, the last is still open. */
  periods: Period[];
  /** Stands for the saved peaks, if the ledger has advice that follows from them. Until they change, a new operator has no news. */
  advisedOn?: string;
}

export interface Profile extends Recalled {
  /** The id of the run that the samples are of. */
  run: string;
  last: Activity;
  recordsIn?: number;
  /** Of each of the last samples, oldest first: what it showed, and the sources' backlog in seconds of their reading. */
  samples: { signs: Sign[]; lag: number }[];
  /** How many of the last samples in a row had a sign, or a busy vertex. */
  strained: number;
}

/** A finding is forgotten once so many samples in a row have not shown it. */
export const SAMPLES = 5;
const PERIODS_IN_WINDOW = 4;
const WINDOWS_KEPT = 3;
/** The gauges remember their peaks for about so long, so a longer time between two samples has not been seen. */
const LONGEST_GAP = 30 * MINUTE;

const higher = (one: Peak, other: Peak): Peak => ({
  live: Math.max(one.live, other.live),
  native: Math.max(one.native, other.native),
  children: Math.max(one.children, other.children),
  metaspace: Math.max(one.metaspace, other.metaspace),
  managed: Math.max(one.managed, other.managed),
  network: Math.max(one.network, other.network),
});

const most = (one: number | undefined, other: number | undefined): number | undefined =>
  one === undefined ? other : Math.max(one, other ?? 0);

const joined = (earlier: Period, later: Period): Period => ({
  from: earlier.from,
  until: later.until,
  jobManager: higher(earlier.jobManager, later.jobManager),
  taskManager: higher(earlier.taskManager, later.taskManager),
  heapState: Math.max(earlier.heapState, later.heapState),
  diskState: Math.max(earlier.diskState, later.diskState),
  leastState: [earlier.leastState, later.leastState].sort((a = 0, b = 0) => a - b)[0],
  rate: most(earlier.rate, later.rate),
  backlog: most(earlier.backlog, later.backlog),
});

function momentOf(
  { jobManager, taskManager, taskManagers, state }: Activity,
  flow: Flow | undefined,
  now: number,
): Period | undefined {
  if (!jobManager || !taskManager || taskManagers === 0) return undefined;
  const share = Math.ceil((state?.size ?? 0) / taskManagers);
  const [heapState, diskState] = state?.isOnHeap ? [share, 0] : [0, share];
  const moment = { from: now, until: now, jobManager, taskManager, heapState, diskState, leastState: state?.size };
  return joined(moment, { ...moment, rate: flow?.inPerSecond, backlog: flow?.backlog });
}

function withMoment(periods: Period[], moment: Period | undefined, windowMs: number): Period[] {
  if (!moment) return periods;
  const open = periods.at(-1);
  const follows = open && moment.from >= open.until && moment.from <= open.until + LONGEST_GAP;
  const isOpen = follows && open.until - open.from < windowMs / PERIODS_IN_WINDOW;
  const all = isOpen
    ? periods.with(-1, joined(open, moment))
    : [...periods, follows ? { ...moment, from: open.until } : moment];
  return all.slice(-PERIODS_IN_WINDOW * WINDOWS_KEPT - 1);
}

/** A job's first sample follows the periods that an earlier operator has saved. */
export function withSample(
  profile: Profile | Recalled,
  { run, activity, flow, now }: { run: string; activity: Activity; flow?: Flow; now: number },
  windowMs: number,
): Profile {
  const own = 'run' in profile && profile.run === run ? profile : undefined;
  const periods = withMoment(profile.periods, momentOf(activity, flow, now), windowMs);
  const { recordsIn = 0 } = flow ?? {};
  // Flink goes on giving the last figures of tasks that have ended.
  const before = recordsIn > (own?.recordsIn ?? 0) ? own?.last : undefined;
  const signs = signsOf({ activity, before, periods });
  const lag = (flow?.backlog ?? 0) / Math.max(flow?.inPerSecond ?? 0, 10);
  return {
    run,
    last: activity,
    recordsIn,
    strained: signs.length > 0 || activity.vertices.some(isBusy) ? (own?.strained ?? 0) + 1 : 0,
    periods,
    advisedOn: profile.advisedOn,
    samples: [...(own?.samples ?? []), { signs, lag }].slice(-SAMPLES),
  };
}

/** A strain that has just begun is looked at more often, until there has been time to name its cause. */
export const isNewlyStrained = (profile: Profile | undefined): boolean =>
  profile !== undefined && profile.strained > 0 && profile.strained <= SAMPLES && lastingSigns(profile).length === 0;

export const peaksOf = ({ periods }: Recalled): Period | undefined =>
  periods.length > 0 ? periods.reduce(joined) : undefined;

export const seenFor = ({ periods }: Recalled): number =>
  periods.reduce((sum, { from, until }) => sum + until - from, 0);

export const hasSeenWindow = (profile: Recalled | undefined, windowMs: number): boolean =>
  profile !== undefined && seenFor(profile) >= windowMs;

/** What each of the last two samples has shown. One alone may be a hiccup. */
export function lastingSigns({ samples }: Profile): Sign[] {
  const [latest, before] = samples.toReversed();
  return latest?.signs.filter((sign) => before?.signs.some((each) => isSameSign(each, sign))) ?? [];
}

export const isSameSign = (one: Sign, other: Sign): boolean =>
  one.reason === other.reason && one.subject === other.subject;

/** In seconds. Less is the ordinary work in hand. */
const NOTABLE_LAG = 10;

export const isBehind = ({ samples }: Profile): boolean => (samples.at(-1)?.lag ?? 0) > NOTABLE_LAG;

/** The backlog has grown at each of the last samples. */
export const isFallingBehind = (profile: Profile): boolean =>
  isBehind(profile) &&
  profile.samples.length === SAMPLES &&
  profile.samples.every(({ lag }, n, all) => lag > (all[n - 1]?.lag ?? -1));
