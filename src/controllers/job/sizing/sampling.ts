/** The part of a job's poll that feeds its profile. A sample wakes the job only if the rules may now decide otherwise. */
import type { Flink, Flow, JobVertex } from '../../../flink/flink.ts';
import { PROCESS_KINDS } from '../../../flink/split.ts';
import type { Run } from '../../../ledger/job/model.ts';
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

/** Empty while there is nothing to decide on. */
function newsOf(profile: Profile | undefined, windowMs: number, hasFindings: boolean): string {
  if (!profile) return '';
  const keysOf = (signs: Sign[]): string[] => [...new Set(signs.map(({ reason, subject }) => reason + subject))].sort();
  const isOnDisk = profile.last.state?.isOnHeap === false;
  const news: unknown[] = [profile.periods.at(-2)?.until, ...keysOf(lastingSigns(profile))];
  news.push(isFallingBehind(profile) && 'behind', isOnDisk && 'disk');
  if (hasFindings)
    news.push(profile.run, profile.samples.length, keysOf(profile.samples.flatMap(({ signs }) => signs)));
  const peaks = hasSeenWindow(profile, windowMs) ? peaksOf(profile) : undefined;
  if (peaks)
    news.push(
      [...PROCESS_KINDS.map((kind) => usedBy(peaks, kind)), peaks.heapState, peaks.diskState].map((each) =>
        Math.ceil(each / GRAIN),
      ),
    );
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
  const hasFindings = world.ledger.findings !== undefined;
  if (!profiles || !stateFolder || mode === 'off' || !liveRunWorks(world)) return undefined;
  // No advice comes from less than has been seen, and no file replaces a fuller one.
  const recall = async (): Promise<Pick<Profile, 'periods'>> => ({
    periods: await readPeriods((await tenants.get(stateFolder.cluster, namespace)).hdfs, { lineageId }, stateFolder),
  });
  return {
    every: windowMs < HOUR ? 10 * SECOND : MINUTE,
    sooner: () => (isNewlyStrained(profiles.get(uid)) ? GAUGE_PERIOD : undefined),
    async take(flink, vertices, flow) {
      const activity = flow && (await bestEffort(flink.activity(id, vertices)));
      const known = activity && (profiles.get(uid) ?? (await bestEffort(recall())));
      if (known) profiles.set(uid, withSample(known, { run: id, activity, flow, now: clock.now() }, windowMs));
      return newsOf(profiles.get(uid), windowMs, hasFindings);
    },
    expected: newsOf(world.profile, windowMs, hasFindings),
  };
}
