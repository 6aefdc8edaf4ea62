/** Chooses the next run's path, and the steps before the old run stops. Pure: survey.ts has found out all that it needs. */
import type { Resources } from '../../../hadoop/yarn.ts';
import type { Headroom } from '../../../launch/headroom.ts';
import { fits, type Room } from '../../../launch/room.ts';
import type { Host } from '../../../ledger/host.ts';
import type { Plan, PlanStep } from '../../../ledger/job/model.ts';
import type { Policy } from '../../../ledger/revision.ts';
import { NotYet, Refused } from '../../../runtime/problem.ts';
import { refusalOfRoom } from '../../hosts/standby.ts';
import { refusalOfChangelog, type StartKind } from '../claim.ts';
import type { Cause } from '../goal.ts';
import type { Settings } from '../../../flink/flink.ts';
import { permissionsOf } from '../policy.ts';
import { digestOfInputs, type PlanInputs } from './inputs.ts';

interface SessionSite {
  is: 'session';
  /** Set if the queue has no room for the slots that the job needs beyond the live run's. */
  shortage?: { queue: string; parallelism: number };
  /** Measured if live jobs depend on the JobManager, and the program is new. */
  headroom?: Headroom;
}

interface NewSite {
  is: 'new';
  queue: string;
  /** Absent if it cannot be measured, or if there is no live run. */
  room?: Room;
  /** What the live run's host leaves in the queue when it goes. */
  freed: Resources;
  /** Whether the host can be up without running the job. */
  canWait: boolean;
  /** How many other jobs are warming a host in the queue. */
  othersWarming: number;
}

/** The host that the run would get, with the settings of its Flink cluster. */
export type Site = { host: Host; settings: Settings } & (SessionSite | NewSite | { is: 'reused'; headroom: Headroom });

export interface Survey {
  site: Site;
  cause: Cause;
  live?: { app: string; works: boolean };
  /** Whether the revision's main() has yet to run anywhere, and is called by a request. */
  hasUntriedMain: boolean;
  /** Whether the site is a FlinkSession's host. */
  isOurSession: boolean;
  /** The headroom of the live JobManager, if it could try main() for a new host that starts only after the stop. */
  standIn?: Headroom;
  /** Absent if there is no room for one. */
  preflightHost?: Host;
  /** Set if the host is to be the standby. */
  standby?: Host['standby'];
  /** Fresh job ids. */
  ids: { gate: string; warmUp: string };
  start: StartKind;
  /** What becomes of the state, which is the same on every path. */
  state: Pick<
    Plan,
    | 'checkpointDir'
    | 'entropyDir'
    | 'savepointDir'
    | 'claims'
    | 'changelog'
    | 'copiesState'
    | 'stateIn'
    | 'needsSavepoint'
    | 'sameRuntime'
  >;
}

const fitsInstead = ({ room, freed }: NewSite): boolean => !room || fits(room, freed);

/** Pre-emption and clusters that grow react only to a request, so a full cluster is asked all the same. */
function startsBeside({ upgrade }: Policy, site: NewSite): boolean {
  const { room, canWait } = site;
  const isWorthAsking = !room || (fits(room) && room.admits) || (!fitsInstead(site) && room.isUnderCap);
  return canWait && isWorthAsking && upgrade.strategy !== 'stop-first';
}

type Situation = Pick<Survey, 'site' | 'live' | 'cause'>;

export function choosePath({ policy }: PlanInputs, { site, live, cause }: Situation): Plan['path'] {
  if (cause === 'standby') return 'handover';
  if (site.is === 'new') return live && startsBeside(policy, site) ? 'handover' : 'stop-first';
  return site.is === 'reused' && live && live.app !== site.host.app ? 'handover' : 'in-place';
}

/** Whether main() has no place to be tried but beside a live job. A handover has its new JobManager, which runs nothing yet. */
function isAtRisk(inputs: PlanInputs, survey: Situation): boolean {
  const { site, live } = survey;
  return site.is === 'session'
    ? site.headroom !== undefined
    : live !== undefined && choosePath(inputs, survey) !== 'handover';
}

/** New code is first run where it cannot hurt: in a JobManager that no live job depends on. */
export function needsPreflightHost(inputs: PlanInputs, survey: Situation & Pick<Survey, 'hasUntriedMain'>): boolean {
  const { preflight, preflightOn } = inputs.policy.upgrade;
  // A session that is empty now is still everybody's, and is not brought down for one job's edit.
  const isShared = survey.site.is === 'session' && survey.live !== undefined;
  return preflight && preflightOn !== 'live' && survey.hasUntriedMain && (isShared || isAtRisk(inputs, survey));
}

function refusalOfSession({ host, shortage, headroom }: Site & SessionSite): Refused | undefined {
  if (shortage) {
    const message = `The queue ${shortage.queue} has no room for the slots that parallelism ${shortage.parallelism} needs.`;
    return new Refused('QueueFull', message);
  }
  if (!headroom || headroom.loads > 0) return undefined;
  const message = `The session ${host.app} has too little metaspace left for another program. Restart it (for a FlinkSession, change its restartNonce), or raise its jvm-metaspace.size.`;
  return new Refused('SessionOutOfMemory', message);
}

/** The moves of a fleet go side by side, as far as the queue has room for more like this one. Edits go one at a time. */
export function mayWarm(cause: Cause, { room }: Pick<NewSite, 'room'>, othersWarming: number): boolean {
  // The job is down, so only the limit on launches holds it back.
  if (cause === 'takeover') return true;
  const isFleetMove = room && (cause === 'rollout' || cause === 'drain');
  return othersWarming < Math.max(isFleetMove ? Math.floor(room.free.memoryMb / room.needed.memoryMb) : 1, 1);
}

function refusalOfStandby({ queue, room, canWait }: NewSite): Refused | undefined {
  if (!canWait) return new Refused('NoStandby', 'In application mode, this program cannot be held back at a gate.');
  return room && refusalOfRoom(queue, room);
}

/** A run that does its work is worth more than an upgrade that may not fit. */
function refusalOfNewHost(
  { cause, live }: Survey,
  site: Site & NewSite,
  path: Plan['path'],
): Refused | NotYet | undefined {
  const { host, queue, room, freed } = site;
  const unfit = cause === 'standby' ? refusalOfStandby(site) : undefined;
  if (unfit) return unfit;
  if (path === 'handover' && !mayWarm(cause, site, site.othersWarming))
    return new NotYet('WaitingForTurn', `Another job is warming a cluster in the queue ${host.origin?.queue}.`);
  if (path === 'handover' || !room || fitsInstead(site) || !live?.works) return undefined;
  const amount = ({ memoryMb, vcores }: Resources): string =>
    room.needed.memoryMb > room.free.memoryMb + freed.memoryMb ? `${memoryMb} MiB` : `${vcores} cores`;
  const message = `The new run needs ${amount(room.needed)}, and the queue ${queue} would not have that even with the ${amount(freed)} of the old.`;
  return new Refused('QueueFull', message);
}

/** The live JobManager tries main() only if no other does, and if it has room. Where the job is to run too, that is two loads. */
function loadStep(inputs: PlanInputs, survey: Survey, path: Plan['path']): PlanStep | undefined {
  const { site, live, standIn, hasUntriedMain } = survey;
  if (!live || (path === 'stop-first' && !standIn)) return undefined;
  const app = path === 'stop-first' ? live.app : site.host.app;
  const headroom = site.is === 'new' ? standIn : site.headroom;
  const hasRoom = headroom?.hasHeap && headroom.loads >= (path === 'in-place' ? 2 : 1);
  const triesMain = !isAtRisk(inputs, survey) || (inputs.policy.upgrade.preflight && hasUntriedMain && hasRoom);
  return { is: 'load', app, uploadOnly: triesMain ? undefined : true };
}

/** TaskManagers are warmed up in a new cluster of ours that takes over from a live run: a job's own, or a session's successor. */
function isCold({ site: { host }, live, isOurSession }: Survey, path: Plan['path']): boolean {
  if (!live || live.app === host.app || host.standby) return false;
  return host.owned ? path === 'handover' && host.loads === 0 : isOurSession;
}

export function choosePlan(inputs: PlanInputs, survey: Survey): Plan | Refused | NotYet {
  const { site, state, preflightHost, ids } = survey;
  const path = choosePath(inputs, survey);
  const refusal =
    (site.is === 'session' ? refusalOfSession(site) : undefined) ??
    (site.is === 'new' ? refusalOfNewHost(survey, site, path) : undefined) ??
    refusalOfChangelog(state.changelog, { ...inputs.policy, claims: state.claims === true }, survey.start);
  if (refusal) return refusal;
  const isGated = path === 'handover' && site.host.applicationMode;
  const todo: (PlanStep | undefined)[] = [
    preflightHost && { is: 'preflight', host: preflightHost },
    loadStep(inputs, survey, path),
    isCold(survey, path) ? { is: 'warmUp', job: ids.warmUp } : undefined,
  ];
  return {
    ...state,
    revision: inputs.revision,
    inputs: digestOfInputs(inputs),
    path,
    host: {
      ...site.host,
      standby: survey.standby,
      ...(isGated && { gate: site.host.gate ?? { job: ids.gate, permissions: permissionsOf(inputs.policy) } }),
    },
    fitsInstead: site.is === 'new' ? fitsInstead(site) : site.is === 'session',
    todo: todo.filter((step) => step !== undefined),
  };
}
