/** The part of a job's poll that feeds its profile. A sample wakes the job only if the rules may now decide otherwise. */
import type { Flink, Flow } from '../../../flink/flink.ts';
import { PROCESS_KINDS } from '../../../flink/split.ts';
import type { Run } from '../../../ledger/job/model.ts';
import { HOUR, MINUTE, SECOND } from '../../../runtime/clock.ts';
import { digest } from '../../../runtime/ids.ts';
import { bestEffort } from '../../../runtime/observation.ts';
import type { Context } from '../../context.ts';
import { liveRunWorks } from '../health.ts';
import type { World } from '../world.ts';
import { usedBy } from './advice.ts';
import type { Sign } from './findings.ts';
import { sizingOf } from './overlay.ts';
import { isFallingBehind, lastingSigns, peaksOf, type Profile, seenFor, withSample } from './profile.ts';

export interface Sampling {
  every: number;
  /** Takes a sample, and gives the news of the profile with it. */
  take(flink: Flink, flow: Flow | undefined): Promise<string>;
  expected: string;
}

/** A peak that moves by less changes no advice by much, and the next period brings it in. In MiB. */
const GRAIN = 32;

function newsOf(profile: Profile | undefined, windowMs: number, hasFindings: boolean): string {
  if (!profile) return digest([undefined, [], false]);
  const keysOf = (signs: Sign[]): string[] => [...new Set(signs.map(({ reason, subject }) => reason + subject))].sort();
  const news: unknown[] = [profile.periods.at(-1)?.from, keysOf(lastingSigns(profile)), isFallingBehind(profile)];
  if (hasFindings)
    news.push(profile.run, profile.samples.length, keysOf(profile.samples.flatMap(({ signs }) => signs)));
  const peaks = seenFor(profile) >= windowMs ? peaksOf(profile) : undefined;
  if (peaks)
    news.push(
      [...PROCESS_KINDS.map((kind) => usedBy(peaks, kind)), peaks.heapState, peaks.diskState].map((each) =>
        Math.ceil(each / GRAIN),
      ),
    );
  return digest(news);
}

/** Nothing if the job is not measured. */
export function samplingOf({ profiles, clock }: Context, world: World, { id, revision }: Run): Sampling | undefined {
  const { mode, windowMs } = sizingOf(world, revision);
  const [{ uid }, hasFindings] = [world.resource.metadata, world.ledger.findings !== undefined];
  if (!profiles || mode === 'off' || !liveRunWorks(world)) return undefined;
  return {
    every: windowMs < HOUR ? 10 * SECOND : MINUTE,
    async take(flink, flow) {
      const activity = flow && (await bestEffort(flink.activity(id)));
      if (activity)
        profiles.set(uid, withSample(profiles.get(uid), { run: id, activity, flow, now: clock.now() }, windowMs));
      return newsOf(profiles.get(uid), windowMs, hasFindings);
    },
    expected: newsOf(world.profile, windowMs, hasFindings),
  };
}
