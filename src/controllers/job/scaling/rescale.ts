/** Rescaling in place: the run stays the same, and Flink is told what its vertices should be. */
import type { Sizes } from '../../../flink/flink.ts';
import { withHost } from '../../../ledger/hosting.ts';
import { withRevision } from '../../../ledger/job/model.ts';
import { SECOND } from '../../../runtime/clock.ts';
import { sameJson } from '../../../runtime/ids.ts';
import type { Problem } from '../../../runtime/problem.ts';
import { alongside, ask, progress, retry, RETRY, valueOf, type Wait, wait } from '../../loop/step.ts';
import { healthOf } from '../health.ts';
import { isStateful, policyOf } from '../policy.ts';
import { hostOfRun, type Layout, type Step, type World } from '../world.ts';
import { rescale, room, survey, SURVEY_LOADS } from './actions.ts';
import { autoscale, forget, undo } from './autoscale.ts';
import { editedParallelism, isMeantToScale, type Subject, subjectOf } from './layout.ts';
import { followersOf, hindrance, wantedSizes } from './overlay.ts';
import { slotsFor } from './policy.ts';

const SURVEYING = progress('Surveying', 'Finding out which operators follow job.parallelism.');

export function surveying(world: World, subject: Subject, { vertices, required }: Layout): Step {
  const { run, host } = subject;
  // An adopted run need not be of the revision's jar.
  const mayPlan = policyOf(world, run.revision).upgrade.preflight && !host.applicationMode && run.from !== 'missing';
  const asSubmitted = vertices.map((each) => ({ ...each, parallelism: required?.[each.id] ?? each.parallelism }));
  return ask(world, survey(subject, asSubmitted, mayPlan), SURVEYING, (shape) => {
    const loaded = { ...hostOfRun(world, run), loads: host.loads + (mayPlan ? SURVEY_LOADS : 0) };
    return withRevision(withHost(world.ledger, loaded), run.revision, { shape });
  });
}

/** The live run's revision is to get another parallelism. Without one, it has yet to be found out whether it can. */
export interface Amending {
  is: 'Amending';
  subject: Subject;
  layout: Layout;
  parallelism?: number;
}

/** An edit of the parallelism alone goes into the live run's revision, if the run can follow it. Otherwise it is an upgrade. */
export function amendmentOf(world: World): Amending | Problem | undefined {
  const { layout } = world;
  const subject = subjectOf(world);
  if (!subject || !layout) return undefined;
  const { run, revision } = subject;
  const { shape, spec } = revision;
  const amending: Amending = { is: 'Amending', subject, layout };
  if (hindrance(world, run, layout)) {
    // An earlier run of the revision could be rescaled, and this one cannot.
    const isStranded = shape && (spec.parallelism ?? shape.submitted) !== shape.submitted;
    return isStranded ? { ...amending, parallelism: shape.submitted } : undefined;
  }
  const parallelism = editedParallelism(world, revision);
  if (parallelism === undefined) return undefined;
  if (!shape) return amending;
  const followers = followersOf(revision, layout);
  if (!shape.elastic || followers.length === 0) return undefined;
  const narrow = followers.find(({ maxParallelism }) => maxParallelism < parallelism);
  if (!narrow) return { ...amending, parallelism };
  const message = `Parallelism ${parallelism} is above the max parallelism of ${narrow.name}, ${narrow.maxParallelism}, which its state fixes. The job runs on.`;
  return isStateful(world, run.revision) ? { reason: 'ParallelismTooHigh', message } : undefined;
}

function movesOf({ vertices }: Layout, wanted: Sizes): string {
  return vertices
    .filter(({ id, parallelism }) => wanted[id] !== parallelism)
    .map(({ id, name, parallelism }) => `${name} from ${parallelism} to ${wanted[id]}`)
    .join(', ');
}

/** Tells Flink the sizes, and then waits until the job runs with them. */
function converge(world: World, subject: Subject, layout: Layout): Wait | undefined {
  if (hindrance(world, subject.run, layout)) return undefined;
  const wanted = wantedSizes(world, subject.revision, layout);
  const moves = movesOf(layout, wanted);
  const doing = progress('Rescaling', `Rescaling ${moves || 'the job'} in place.`);
  if (!sameJson(wanted, layout.required)) return retry(world, rescale(subject, wanted), doing, SECOND);
  if (!moves) return undefined;
  if (slotsFor(layout.vertices, wanted) <= slotsFor(layout.vertices, {})) return wait(doing, 2 * SECOND);
  const looking = room(subject);
  if (valueOf(world, looking) !== 0) return { report: doing, wants: [looking], after: 2 * SECOND };
  const message = `${doing.message} It runs on, and waits for TaskManagers. The queue ${subject.queue} has no room for another.`;
  return { report: progress('Rescaling', message), wants: [looking] };
}

/** Adds scaling to what is said of a run that serves its revision. What is wrong with the run is said first. */
export function scaled(world: World, health: Wait): Step {
  const { layout } = world;
  const subject = subjectOf(world);
  const forgetting = forget(world) ?? (subject && undo(world, subject.run));
  if (forgetting || !subject) return forgetting ?? health;
  const { run, revision } = subject;
  const isMeant = isMeantToScale(world, subject);
  if (!layout) return isMeant || revision.shape ? alongside(health, wait(health.report, RETRY)) : health;
  const step = isMeant && !revision.shape ? surveying(world, subject, layout) : converge(world, subject, layout);
  const deciding = healthOf(world, run) === 'working' ? autoscale(world, subject, layout) : undefined;
  return step && health.report.state === 'ready'
    ? alongside(step, health, deciding)
    : alongside(health, step, deciding);
}

/** For a dry run that keeps the live run, or waits for a survey: how it would be rescaled, if it would. */
export function outlook(world: World): string | undefined {
  const { layout } = world;
  const subject = subjectOf(world);
  if (!subject || !layout || hindrance(world, subject.run, layout)) return undefined;
  const { revision } = subject;
  if (!revision.shape && editedParallelism(world, revision) !== undefined) {
    return "It is an upgrade after all if another parallelism changes the program's graph, which only its main() can tell.";
  }
  const wanted = wantedSizes(world, revision, layout);
  return sameJson(wanted, layout.required) ? undefined : `${movesOf(layout, wanted) || 'Back to how it runs now'}.`;
}
