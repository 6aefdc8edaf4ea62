/** The part of a job's poll that feeds its profile. A sample wakes the job only if the rules may now decide otherwise. */
import type { Flink, Flow, JobVertex } from '../../../flink/flink.ts';
import { PROCESS_KINDS } from '../../../flink/split.ts';
import type { StateFolder } from '../../../ledger/hosting.ts';
import type { Run } from '../../../ledger/job/model.ts';
import type { Period } from '../../../ledger/sizing.ts';
import { HOUR, MINUTE, SECOND } from '../../../runtime/clock.ts';
import { bestEffort } from '../../../runtime/observation.ts';
import type { Context } from '../../context.ts';
import { liveRunWorks } from '../health.ts';
import type { World } from '../world.ts';
import { readPeriods } from './actions.ts';
import { usedBy } from './advice.ts';
import type { Sign } from './findings.ts';
import { sizingOf } from './overlay.ts';
import {
  hasSeenWindow,
  isFallingBehind,
  isNewlyStrained,
  lastingSigns,
  peaksOf,
  type Profile,
  type Recalled,
  withSample,
} from './profile.ts';

export interface Sampling {
  every: number;
  /** The time until the next sample, if it is to come sooner. */
  sooner(this: void): number | undefined;
  /** Takes a sample, and gives the news of the profile with it. */
  take(flink: Flink, vertices: JobVertex[], flow: Flow | undefined): Promise<string>;
  expected: string;
}

/** A peak that moves by less changes no advice by much, and the next period brings it in. In MiB. */
const GRAIN = 32;

/** That of java/Gauges.java. Two samples within it would show one measurement twice. */
const GAUGE_PERIOD = 30 * SECOND;

function signPeaks(periods: Period[], closedAt: number | undefined, windowMs: number): string {
  const peaks = hasSeenWindow({ periods }, windowMs) ? peaksOf({ periods }) : undefined;
  const sizes = peaks ? [...PROCESS_KINDS.map((kind) => usedBy(peaks, kind)), peaks.heapState, peaks.diskState] : [];
  return [closedAt ?? [], ...sizes.map((each) => Math.ceil(each / GRAIN))].flat().join();
}

/** What the rules would make something of. */
interface Concerns {
  windowMs: number;
  hasFindings: boolean;
  isResized: boolean;
}

/** Empty while there is nothing to decide on. */
function newsOf(profile: Profile | undefined, { windowMs, hasFindings, isResized }: Concerns): string {
  if (!profile) return '';
  const { periods, advisedOn } = profile;
  const peaks = signPeaks(periods, periods.at(-2)?.until, windowMs);
  const keysOf = (signs: Sign[]): string[] => [...new Set(signs.map(({ reason, subject }) => reason + subject))].sort();
  const isOnDisk = profile.last.state?.isOnHeap === false && isResized;
  const news: unknown[] = [peaks !== advisedOn && peaks, ...keysOf(lastingSigns(profile))];
  news.push(isFallingBehind(profile) && 'behind', isOnDisk && 'disk');
  if (hasFindings)
    news.push(profile.run, profile.samples.length, keysOf(profile.samples.flatMap(({ signs }) => signs)));
  return news.filter(Boolean).join();
}

/** Nothing if the job is not measured. */
export function samplingOf(context: Context, world: World, { id, revision }: Run): Sampling | undefined {
  const { profiles, clock, tenants } = context;
  const { mode, windowMs } = sizingOf(world, revision);
  const { uid, namespace } = world.resource.metadata;
  const {
    lineageId,
    stateFolders: [stateFolder],
  } = world.ledger;
  const { sizing, findings } = world.ledger;
  const concerns = { windowMs, hasFindings: findings !== undefined, isResized: sizing?.applied !== undefined };
  const isAdvised = mode === 'advise' && sizing?.revision === revision && sizing.advice?.used !== undefined;
  if (!profiles || !stateFolder || mode === 'off' || !liveRunWorks(world)) return undefined;
  // No advice comes from less than has been seen, and no file replaces a fuller one.
  async function recall(from: StateFolder): Promise<Recalled> {
    const periods = await readPeriods((await tenants.get(from.cluster, namespace)).hdfs, { lineageId }, from);
    return { periods, advisedOn: isAdvised ? signPeaks(periods, periods.at(-1)?.until, windowMs) : undefined };
  }
  return {
    every: windowMs < HOUR ? 10 * SECOND : MINUTE,
    sooner: () => (isNewlyStrained(profiles.get(uid)) ? GAUGE_PERIOD : undefined),
    async take(flink, vertices, flow) {
      const activity = flow && (await bestEffort(flink.activity(id, vertices)));
      const known = activity && (profiles.get(uid) ?? (await bestEffort(recall(stateFolder))));
      if (known) profiles.set(uid, withSample(known, { run: id, activity, flow, now: clock.now() }, windowMs));
      return newsOf(profiles.get(uid), concerns);
    },
    expected: newsOf(world.profile, concerns),
  };
}
