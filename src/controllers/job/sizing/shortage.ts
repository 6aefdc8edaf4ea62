/** What shows that the sizes which a job has now are too small. Pure. */
import { millisOf } from '../../../api/fields.ts';
import { type Part, PROCESS_KINDS, type ProcessKind } from '../../../flink/split.ts';
import { isBlameless, isClustersFault } from '../../../launch/causes.ts';
import { type Incident, PATTERN } from '../../../ledger/incident.ts';
import type { Run } from '../../../ledger/job/model.ts';
import type { Applied } from '../../../ledger/sizing.ts';
import type { Problem } from '../../../runtime/problem.ts';
import type { Reason } from '../../../runtime/reason.ts';
import { deadline } from '../../loop/step.ts';
import { healthOf } from '../health.ts';
import { countOf, recentFailures } from '../incidents.ts';
import { stableTimeoutOf } from '../policy.ts';
import type { World } from '../world.ts';
import { isFallingBehind, lastingSigns, type Profile } from './profile.ts';

export interface Shortage {
  kind: ProcessKind;
  part: Part;
  cause: Problem;
}

const PART_OF: [RegExp, Part][] = [
  [/^OutOfHeap /, 'heap'],
  [/^OutOfMetaspace /, 'metaspace'],
  [/^KilledForMemory (?!.*for virtual memory)/, 'overhead'],
  [/OutOfMemoryError: .*direct buffer memory/i, 'offHeap'],
  [/Insufficient number of network buffers/, 'network'],
];

/** The run before the last resizing had other sizes, so its failures say nothing about these. */
function failuresSince({ ledger, now }: World, applied: Applied | undefined): Incident[] {
  return recentFailures(ledger, now).filter(({ job, lastAt }) => job !== applied?.from && lastAt > (applied?.at ?? 0));
}

const profileSince = ({ profile }: World, run: Run, applied: Applied | undefined): Profile | undefined =>
  profile?.run === run.id && run.id !== applied?.from ? profile : undefined;

export function shortagesOf(world: World, run: Run, applied: Applied | undefined): Shortage[] {
  const failed = failuresSince(world, applied).flatMap((cause): Shortage[] => {
    const [, part] = PART_OF.find(([pattern]) => pattern.test(`${cause.reason} ${cause.message}`)) ?? [];
    const isMaster = part !== 'network' && /\b[Tt]he JobManager (for|ran)/.test(cause.message);
    return part ? [{ kind: isMaster ? 'jobManager' : 'taskManager', part, cause }] : [];
  });
  const profile = profileSince(world, run, applied);
  const collecting = (profile ? lastingSigns(profile) : []).flatMap(({ reason, subject, message }) =>
    PROCESS_KINDS.filter((kind) => reason === 'GarbageCollection' && kind === subject).map(
      (kind): Shortage => ({ kind, part: 'heap', cause: { reason: 'OutOfHeap', message } }),
    ),
  );
  return [...failed, ...collecting];
}

/** The node's kernel, a long collection and a JVM that cannot start all leave no word about memory. */
const SUSPICIOUS: Reason[] = ['ProcessKilled', 'JobManagerSilent', 'TaskManagerCannotStart'];

/** Why smaller sizes have failed their probation, which takes less than a shortage that is proved. */
export function suspicionOf(world: World, run: Run, applied: Applied): string | undefined {
  if (run.id === applied.from) return undefined;
  const failures = failuresSince(world, applied).filter((each) => !isClustersFault(each) && !isBlameless(each.reason));
  const suspicious =
    countOf(failures) >= PATTERN ? failures[0] : failures.find(({ reason }) => SUSPICIOUS.includes(reason));
  if (suspicious) return suspicious.message;
  const profile = profileSince(world, run, applied);
  if (profile && isFallingBehind(profile)) return "The sources' backlog keeps growing.";
  const timeout = stableTimeoutOf(world, run.revision);
  const isLate = !run.stable && !run.ending && world.now >= deadline(world, run.since, millisOf(timeout));
  return isLate && healthOf(world, run) !== 'unknown' && run.processingSince === undefined
    ? `The job's tasks did not all run within ${timeout}.`
    : undefined;
}
