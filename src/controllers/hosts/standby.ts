/** What the standbys of jobs and sessions have in common: a second host that is kept warm, and runs nothing. Pure. */
import { fits, type Room } from '../../launch/room.ts';
import type { Host } from '../../ledger/host.ts';
import { type HostingLedger, isReleased } from '../../ledger/hosting.ts';
import { backoff, HOUR, MINUTE, SECOND } from '../../runtime/clock.ts';
import { digest } from '../../runtime/ids.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { type Problem, Refused } from '../../runtime/problem.ts';
import { progress, RETRY, type Step, wait } from '../loop/step.ts';
import { released } from './rules.ts';
import type { HostingWorld } from './world.ts';

/** The rest between two tries to plan a standby. Nothing waits for it, and the queue may stay full for days. */
export const STANDBY_RETRY = 30 * SECOND;

type Mark = NonNullable<Host['standby']>;

export const standbyOf = ({ hosts }: HostingLedger): Host | undefined =>
  hosts.find((host) => host.standby && !isReleased(host));

/** `inputs` is a digest of what the standby is made for. A change in a Secret shows in the differences of the host at work. */
export const markOf = ({ differences }: HostingWorld, inputs: string): Mark => ({
  inputs,
  differences: digest(ifPresent(differences) ?? []),
});

export function isOutdatedStandby(world: HostingWorld, { standby }: Host, inputs: string): boolean {
  const isComparable = world.differences?.is === 'present';
  return standby?.inputs !== inputs || (isComparable && standby.differences !== markOf(world, inputs).differences);
}

/** Notes why there is no standby. The next is made after a back-off. */
export const withoutStandby = <L extends HostingLedger>(ledger: L, now: number, { reason, message }: Problem): L => ({
  ...ledger,
  noStandby: { at: now, tries: (ledger.noStandby?.tries ?? 0) + 1, cause: { reason, message } },
});

const GIVEN_WAY: Problem = { reason: 'QueueFull', message: 'Its queue is needed by a job or a session that is down.' };

const YIELDING = progress('Running', GIVEN_WAY.message);

/** While something in its queue is down for lack of room, a standby is ended in its turn, and none is made. */
export function giveWay<L extends HostingLedger>(world: HostingWorld<L>): Step<L> | undefined {
  const [demand, host] = [world.demandForRoom(), standbyOf(world.ledger)];
  if (!demand) return undefined;
  if (!host || demand === 'later') return wait(YIELDING, RETRY);
  return { ledger: withoutStandby(released(world, { ...host, standby: undefined }), world.now, GIVEN_WAY) };
}

export function untilNextStandby<L extends HostingLedger>({ ledger, now }: HostingWorld<L>): Step<L> | undefined {
  const { at = 0, tries = 0 } = ledger.noStandby ?? {};
  const left = tries === 0 ? 0 : at + backoff(tries, MINUTE, HOUR) - now;
  return left > 0 ? wait(progress('Running', 'The next standby is not due yet.'), left) : undefined;
}

/** For the condition Degraded. `failure` is that of the check that comes before a standby's launch. */
export function missingStandby(world: HostingWorld, failure: Problem | undefined): Problem | undefined {
  const { ledger } = world;
  const cause = (world.demandForRoom() && GIVEN_WAY) ?? failure ?? ledger.noStandby?.cause;
  return cause && !standbyOf(ledger)
    ? { reason: 'NoStandby', message: `There is no standby. ${cause.message}` }
    : undefined;
}

/** A standby takes only room that is free, so that YARN pre-empts nothing for it. */
export const refusalOfRoom = (queue: string, room: Room): Refused | undefined =>
  fits(room) && room.admits
    ? undefined
    : new Refused('QueueFull', `The queue ${queue} has no room for another ${room.needed.memoryMb} MiB.`);
