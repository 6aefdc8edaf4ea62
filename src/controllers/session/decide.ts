/** Keeps one host up for the spec. A successor starts beside that host, which ends when its jobs have left. Pure. */
import { FORCE_DELETE } from '../../api/annotations.ts';
import { isTerminal } from '../../flink/flink.ts';
import { FENCE } from '../../hadoop/submission.ts';
import { isEnded } from '../../launch/observe.ts';
import type { Host } from '../../ledger/host.ts';
import { hostOf, isReleased, openRollout, withHost } from '../../ledger/hosting.ts';
import { journalFormat, type Ledger } from '../../ledger/session.ts';
import { backoff, MINUTE, SECOND } from '../../runtime/clock.ts';
import { digest } from '../../runtime/ids.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { inTurn } from '../admission/launch-turn.ts';
import { finalize, FINISHED } from '../hosts/finalize.ts';
import { homesWithout } from '../hosts/former-clusters.ts';
import { findJournal, journaled, moveJournalTo } from '../hosts/journal.ts';
import { keepLeases } from '../hosts/lease.ts';
import { withFailedRollout } from '../hosts/moves.ts';
import { launchedAt, untilRenewal } from '../hosts/renewal.ts';
import {
  awaitJobManager,
  bringUp,
  dismantle,
  hasNoStateFolder,
  released,
  trackHosts,
  unlessFrozen,
} from '../hosts/rules.ts';
import { isDeleting, isFlagged, isUp, viewOf } from '../hosts/world.ts';
import { clearZnodes } from '../hosts/znodes.ts';
import {
  alongside,
  ask,
  isNote,
  progress,
  ready,
  retry,
  RETRY,
  stalled,
  unhurried,
  valueOf,
  wait,
  type Wait,
} from '../loop/step.ts';
import { diagnoseExit, draftHost, launchOf, prune, pruneSessionArchives, resolve } from './actions.ts';
import { noteRollout, unlessMoveFails } from './rollout.ts';
import { keepStandby, wantsStandby } from './standby.ts';
import { declaredRevision, hostFor, isToBeLeft, type SessionState, stateOf, stateTowards } from './state.ts';
import { jobsKeeping, type Step, type World } from './world.ts';

/** The revisions of the session's hosts, the last revision that was up, and the given one. */
function neededRevisions(ledger: Ledger, declared?: string): Ledger['revisions'] {
  const needed = [declared, ledger.stable, ...ledger.hosts.map(({ origin }) => origin?.revision)];
  return Object.fromEntries(Object.entries(ledger.revisions).filter(([hash]) => needed.includes(hash)));
}

/** A host that lived this long before it died starts the count of deaths again. */
const HEALTHY_LIFE = 10 * MINUTE;
const DEATHS_BEFORE_STALLED = 3;

/** Takes the host out of service. If it has died, that fails a rollout's move, or else delays the next launch. */
function conclude(world: World, host: Host): Step {
  const { ledger, now } = world;
  const view = viewOf(world, host.app);
  const without = { ...ledger, ...(host.app === ledger.current ? { current: undefined } : { successor: undefined }) };
  if (!isEnded(host, view) || ifPresent(view.report)?.type === FENCE) return { ledger: without };
  const revision = host.origin?.revision ?? '';
  const isAgain = ledger.setback?.revision === revision && now < host.since + HEALTHY_LIFE;
  const count = isAgain ? (ledger.setback?.count ?? 0) + 1 : 1;
  const doing = progress('Launching', `Finding out why ${host.app} ended.`);
  return ask(world, diagnoseExit(host, ifPresent(view.report)), doing, (cause) =>
    openRollout(ledger)?.revision === revision && host.app === ledger.successor
      ? withFailedRollout(without, cause)
      : { ...without, setback: { count, revision, cause, at: now + backoff(count, SECOND, MINUTE) } },
  );
}

/** Records a successor for the revision, once the back-off after a death is over. */
function planHost(world: World, { hash, revision }: SessionState & { is: 'Planning' }): Step {
  const { ledger, now } = world;
  const { setback } = ledger;
  if (setback?.revision === hash && now < setback.at) {
    const backingOff = progress('BackingOff', `About to launch again. ${setback.cause.message}`);
    return wait(setback.count < DEATHS_BEFORE_STALLED ? backingOff : stalled(setback.cause), setback.at - now);
  }
  const drafting = inTurn(world, revision.spec.cluster, () => true, draftHost(world, hash, revision));
  const doing = progress('Preparing', 'Checking the spec against the cluster.');
  return ask(world, drafting, doing, (host) => ({ ...withHost(ledger, launchedAt(host, now)), successor: host.app }));
}

const fetchRevision = (world: World): Step =>
  ask(world, resolve(world), progress('Preparing', "Fetching the session's files."), (revision) => ({
    ...world.ledger,
    revisions: { ...neededRevisions(world.ledger), [digest(revision)]: revision },
    untidy: true,
  }));

function releaseOnceEmpty(world: World, host: Host): Step {
  const jobs = jobsKeeping(world, host);
  if (jobs?.length === 0 || (isDeleting(world) && isFlagged(world, FORCE_DELETE)))
    return { ledger: released(world, host) };
  const who = jobs?.join(', ') ?? 'its JobManager, to say whether it has jobs';
  const force = isDeleting(world) ? ` To end it all the same, set the annotation ${FORCE_DELETE}=true.` : '';
  return wait(progress('WaitingForJobs', `Before ${host.app} is ended, it waits for ${who}.${force}`), RETRY);
}

/** Ends every host but the wanted ones. Nothing once the others are gone. */
function endHosts(world: World, wanted: (string | undefined)[] = []): Step | undefined {
  const { hosts, current, successor } = world.ledger;
  const [first, ...others] = hosts.flatMap((host) => {
    if (isReleased(host)) return dismantle(world, host, { inUse: [current, successor, ...wanted].includes(host.app) });
    return wanted.includes(host.app) ? [] : releaseOnceEmpty(world, host);
  });
  return first && alongside(first, ...others);
}

function awaitPreflights(world: World): Wait | undefined {
  if (world.preflights.length === 0 || isFlagged(world, FORCE_DELETE)) return undefined;
  const message = `The session's files are in use by the preflight of FlinkJob ${world.preflights.toSorted().join(', ')}.`;
  return wait(progress('WaitingForJobs', message), RETRY);
}

function limitArchives(world: World, { app }: Host, { report }: Wait): Wait | undefined {
  const [stateFolder] = world.ledger.stateFolders;
  const ended = ifPresent(viewOf(world, app).jobManager)?.jobs.filter(isTerminal) ?? [];
  if (!stateFolder || ended.length === 0) return undefined;
  const action = pruneSessionArchives(
    world,
    stateFolder,
    ended.reduce((latest, { changedAt = 0 }) => Math.max(latest, changedAt), 0),
  );
  return valueOf(world, action) ? { ...wait(report), held: [action] } : retry(world, action, report);
}

/** Reports the host's health, and removes what older revisions, ended jobs and earlier hosts have left. */
function keepRunning(world: World, hash: string, host: Host): Step {
  const { ledger } = world;
  const revisions = neededRevisions(ledger, hash);
  if (Object.keys(revisions).length < Object.keys(ledger.revisions).length)
    return { ledger: { ...ledger, revisions, untidy: true } };
  const running = wait(ready('Running', `The session is running in ${host.app}.`));
  const health = isUp(world, host) ? running : awaitJobManager(world, host);
  const pruned = (forgotten: string[]): Ledger => ({
    ...ledger,
    stateFolders: homesWithout(ledger, forgotten),
    untidy: undefined,
  });
  const pruning = ledger.untidy
    ? (awaitPreflights(world) ?? ask(world, prune(world), health.report, pruned))
    : undefined;
  const clearing = clearZnodes(world, host);
  if (isNote(clearing)) return { ...clearing, ledger: { ...ledger, ...clearing.ledger } };
  return alongside(health, pruning, limitArchives(world, host, health), clearing);
}

const SUSPENDED = wait(ready('Suspended', 'The session is suspended while its YarnCluster is in maintenance.'));

function takeOver(ledger: Ledger, { host, hash }: { host: Host; hash: string }): Step {
  const known = withHost(ledger, { ...host, standby: undefined });
  return { ledger: { ...known, current: host.app, stable: hash, successor: undefined } };
}

/** One rule for each state. */
function follow(world: World, state: SessionState): Step {
  const { ledger } = world;
  switch (state.is) {
    case 'Concluding':
      return conclude(world, state.host);
    case 'Deleting':
      return endHosts(world) ?? awaitPreflights(world) ?? finalize(world, journalFormat, { keepsState: false });
    case 'Suspended':
      return endHosts(world) ?? SUSPENDED;
    case 'ClusterUnusable':
      return wait(state.report, RETRY);
    case 'Moving':
      return moveJournalTo(world, journalFormat, state.stateFolder);
    case 'Resolving':
      return fetchRevision(world);
    case 'Planning':
      return unlessMoveFails(world, state.hash, planHost(world, state));
    case 'Launching':
      return unlessMoveFails(world, state.hash, bringUp(world, state.host, launchOf(ledger, state.host)));
    case 'TakingOver':
      return takeOver(ledger, state);
    case 'Running':
      return keepRunning(world, state.hash, state.host);
  }
}

/** Adds what goes on beside the rule of a session that is to run. Under a spec that is stalled, the last good revision heals. */
function withUpkeep(world: World, state: SessionState, step: Step): Step {
  const { ledger } = world;
  const { current, stable } = ledger;
  const hash = declaredRevision(world);
  const isStalled = !isNote(step) && step.report.state === 'stalled';
  const fallback = isStalled && stable !== hash ? stateTowards(world, stable) : undefined;
  const healing = fallback && fallback.is !== 'Running' ? follow(world, fallback) : undefined;
  const needsHost = current === undefined || isToBeLeft(world, hostOf(ledger, current));
  const wanted = [current, hostFor(world, hash)?.app, needsHost ? hostFor(world, stable)?.app : undefined];
  const standbys = ledger.hosts.filter(({ standby }) => standby && wantsStandby(world)).map(({ app }) => app);
  const standingBy = [state, fallback].find((each) => each?.is === 'Running');
  return alongside(
    step,
    healing,
    standingBy?.is === 'Running' ? unhurried(keepStandby(world, standingBy.hash)) : undefined,
    endHosts(world, standingBy ? [...wanted, ...standbys] : wanted),
    untilRenewal(world),
  );
}

export function decide(world: World): Step {
  const search = findJournal(world, journalFormat);
  if (isDeleting(world) && hasNoStateFolder(search)) return FINISHED;
  const recording = search ?? trackHosts(world) ?? noteRollout(world);
  if (recording) return recording;
  const state = stateOf(world);
  const step = follow(world, state);
  // The cause of a death is looked for even while the session is paused or on hold.
  if (state.is === 'Concluding') return journaled(world, journalFormat, step);
  const isToRun = state.is !== 'Deleting' && state.is !== 'Suspended';
  const allowed = unlessFrozen(world, isToRun ? withUpkeep(world, state, step) : step);
  return journaled(world, journalFormat, alongside(allowed, keepLeases(world)));
}
