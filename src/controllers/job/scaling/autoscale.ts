/** Keeps measuring a job, and writes the policy's decisions into the ledger. */
import { PATTERN } from '../../../ledger/incident.ts';
import { revisionOf, type Run } from '../../../ledger/job/model.ts';
import type { Decision, Sizing } from '../../../ledger/scaling.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { afterCause } from '../../../runtime/problem.ts';
import { type Action, progress, valueOf } from '../../loop/step.ts';
import { healthOf } from '../health.ts';
import { countOf, recentFailures } from '../incidents.ts';
import type { Layout, Step, World } from '../world.ts';
import { room, sample, sampleKey } from './actions.ts';
import { autoscalerOf, type Subject } from './layout.ts';
import { autoscaledSizes } from './overlay.ts';
import { policy, settingsOf } from './policy.ts';
import type { History } from './samples.ts';

function noted(world: World, revision: string, decision: Decision): Step {
  const { ledger } = world;
  const resetNonce = autoscalerOf(world)?.resetNonce ?? ledger.autoscaled?.resetNonce;
  const autoscaled = { ...decision, revision, resetNonce, parallelism: revisionOf(ledger, revision).spec.parallelism };
  return { ledger: { ...ledger, autoscaled } };
}

/** A person's word replaces the decisions. A new program keeps their sizes, but may scale where the old one did not. */
export function forget(world: World): Step | undefined {
  const { ledger, now } = world;
  const { autoscaled: last, run } = ledger;
  const autoscaler = autoscalerOf(world);
  if (!last && autoscaler && run && !run.stable && world.sizesOfOtherSide)
    return { ledger: { ...ledger, autoscaled: world.sizesOfOtherSide } };
  if (!last || !run) return undefined;
  if (!autoscaler) return { ledger: { ...ledger, autoscaled: undefined } };
  const isReset = (autoscaler.resetNonce ?? last.resetNonce) !== last.resetNonce;
  if (isReset || revisionOf(ledger, run.revision).spec.parallelism !== last.parallelism) {
    const message = `${isReset ? 'resetNonce' : 'job.parallelism'} has changed, so earlier decisions are forgotten.`;
    return noted(world, run.revision, { at: now, reason: 'Reset', message, vertices: {} });
  }
  if (last.revision === run.revision) return undefined;
  const sizes = Object.entries(last.vertices).map(
    ([id, { name, parallelism }]) => [id, { name, parallelism }] as const,
  );
  return noted(world, run.revision, { ...last, vertices: Object.fromEntries(sizes) });
}

/** A scale-up is blamed for a crash loop that begins so soon after it. */
const ON_PROBATION = 10 * MINUTE;

/** Takes back a scale-up that has broken the job, as one past a source's range of server ids does. */
export function undo(world: World, run: Run): Step | undefined {
  const { ledger, now } = world;
  const last = ledger.autoscaled;
  if (last?.reason !== 'ScaleUp' || autoscalerOf(world)?.mode !== 'apply') return undefined;
  const failures = recentFailures(ledger, now).filter(
    ({ reason, lastAt }) => reason === 'JobRestarted' && lastAt > last.at,
  );
  const [failure] = failures.filter(({ at }) => at > last.at && at < last.at + ON_PROBATION);
  if (!failure || countOf(failures) < PATTERN || healthOf(world, run) !== 'crashLooping') return undefined;
  const sizes = Object.entries(last.vertices).map(([id, { before, raised: _raised, ...sizing }]): [string, Sizing] => [
    id,
    before === undefined ? sizing : { ...sizing, parallelism: before, most: before, limit: 'Breaks' },
  ]);
  const message = afterCause(
    failure,
    'This began with the last scale-up, so that is undone. Change resetNonce to allow it again.',
  );
  return noted(world, run.revision, { at: now, reason: 'ScaleUpUndone', message, vertices: Object.fromEntries(sizes) });
}

const measuring = (...wants: Action[]): Step => ({ report: progress('Measuring', 'Measuring the load.'), wants });

export function autoscale(world: World, subject: Subject, layout: Layout): Step | undefined {
  const [{ now, ledger }, autoscaler] = [world, autoscalerOf(world)];
  const sizes = autoscaledSizes(world, subject.revision, layout);
  if (!autoscaler || Object.keys(sizes).length === 0) return undefined;
  const settings = settingsOf(autoscaler);
  const history = valueOf<History>(world, { key: sampleKey(subject) }) ?? [];
  const sampling = sample(subject, layout.vertices, settings, history);
  const given = { now, settings, sizes, history, vertices: layout.vertices, last: ledger.autoscaled };
  const unlimited = policy({ ...given, room: Number.POSITIVE_INFINITY });
  if (!unlimited) return measuring(sampling);

  // YARN is asked only when its answer matters.
  const looking = room(subject);
  const slots = valueOf(world, looking);
  const decision =
    unlimited.reason !== 'ScaleUp' ? unlimited : slots === undefined ? undefined : policy({ ...given, room: slots });
  return decision ? noted(world, subject.run.revision, decision) : measuring(sampling, looking);
}
