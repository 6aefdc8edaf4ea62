/** A job or a session whose move in a rollout has failed keeps its distribution, until the next rollout or an edit. */
import { MINUTE } from '../../src/runtime/clock.ts';
import { isPreflight } from './facts.ts';
import { STALE } from './hindrances.ts';
import { ownerOf } from './specs.ts';

/** A turn that has taken this long may have failed without ever beginning. */
const TURN = 10 * MINUTE;

const releaseOf = ({ localResources = {} }) => /flink-dist-(\S+)\.jar/.exec(Object.keys(localResources).join(' '))?.[1];

/** Says if an application is launched from another distribution than the one that its owner has to keep. */
export function complaintAboutLaunch({ promises, yarn }, submission) {
  const name = ownerOf({ report: submission });
  const turn = promises.harm.lastTurnOf(name);
  if (!turn?.hasFailed || turn.until >= turn.from + TURN) return undefined;
  const isOwn = (app) => ownerOf(app) === name && !isPreflight(app);
  const [host, ...others] = yarn.history.filter(
    (app) => isOwn(app) && app.report.startedTime < turn.from && !(app.endedAt < turn.from),
  );
  if (!host || others.length > 0 || yarn.history.some(({ id }) => id === submission.id)) return undefined;
  // A session has moved once its successor is up. Its turn can still fail, for a job that does not follow.
  const isSuccessor = (app) => isOwn(app) && app.report.startedTime >= turn.from && app.upAt <= turn.until;
  if (promises.specs.of(name, 'FlinkSession').length > 0 && yarn.history.some(isSuccessor)) return undefined;
  const since = Math.min(host.report.startedTime, turn.from - STALE);
  const [first, ...later] = ['FlinkJob', 'FlinkSession'].flatMap((kind) => promises.specs.since(since, name, kind));
  const isEdited = later.some(
    ({ run, isSuspended, born }) => !run || run !== first.run || isSuspended || born !== first.born,
  );
  const [kept, launched] = [host.submission, submission].map(releaseOf);
  return isEdited || kept === launched
    ? undefined
    : `${name} is launched with Flink ${launched}, not ${kept}, although its rollout has failed`;
}
