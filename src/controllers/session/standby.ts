/** Keeps a second host of the revision that runs. When the first ends, the session's usual rules find this one up. Pure. */
import type { Host } from '../../ledger/host.ts';
import { isReleased, withHost } from '../../ledger/hosting.ts';
import type { HostRevision } from '../../ledger/revision.ts';
import { MINUTE } from '../../runtime/clock.ts';
import { digest } from '../../runtime/ids.ts';
import { ifPresent } from '../../runtime/observation.ts';
import type { Problem } from '../../runtime/problem.ts';
import { inTurn } from '../admission/launch-turn.ts';
import { causeToLeave } from '../hosts/moves.ts';
import { launchedAt } from '../hosts/renewal.ts';
import { awaitJobManager, bringUp, released } from '../hosts/rules.ts';
import {
  giveWay,
  isOutdatedStandby,
  markOf,
  missingStandby,
  STANDBY_RETRY,
  standbyOf,
  untilNextStandby,
  withoutStandby,
} from '../hosts/standby.ts';
import { isFrozen, isUp, viewOf } from '../hosts/world.ts';
import { type Action, ask, deadline, failureOf, progress } from '../loop/step.ts';
import { diagnoseExit, draftHost, launchOf } from './actions.ts';
import type { Step, World } from './world.ts';

export const wantsStandby = ({ resource }: World): boolean => resource.spec.recovery?.standby === true;

const PREPARING = progress('Preparing', 'Getting a standby ready.');

const inputsOf = ({ location }: World, hash: string, { keptDistribution }: HostRevision): string =>
  digest([hash, location, keptDistribution]);

function draftStandby(world: World, hash: string, revision: HostRevision): Action<Host> {
  const drafting = { ...draftHost(world, hash, revision, { needsRoom: true }), every: STANDBY_RETRY };
  return inTurn(world, revision.spec.cluster, () => true, drafting);
}

/** Others can take the room that was measured for it. */
const START = 5 * MINUTE;

function keepUp(world: World, host: Host, inputs: string): Step | undefined {
  const { ledger } = world;
  if (isOutdatedStandby(world, host, inputs) || causeToLeave(world, host))
    return { ledger: released(world, { ...host, standby: undefined }) };
  if (host.address === undefined && world.now >= deadline(world, host.since, START))
    return {
      ledger: withoutStandby(
        released(world, { ...host, standby: undefined }),
        world.now,
        awaitJobManager(world, host).report,
      ),
    };
  if (!isUp(world, host)) return bringUp(world, host, launchOf(ledger, host));
  return ledger.noStandby && { ledger: { ...ledger, noStandby: undefined } };
}

/** For a session whose current host has the revision `hash`. */
export function keepStandby(world: World, hash: string): Step | undefined {
  const { ledger, now } = world;
  const revision = ledger.revisions[hash];
  if (isFrozen(world) || !revision) return undefined;
  if (!wantsStandby(world)) return ledger.noStandby && { ledger: { ...ledger, noStandby: undefined } };
  const ended = ledger.hosts.find((host) => host.standby && isReleased(host));
  if (ended)
    return ask(world, diagnoseExit(ended, ifPresent(viewOf(world, ended.app).report)), PREPARING, (cause) =>
      withoutStandby(withHost(ledger, { ...ended, standby: undefined }), now, cause),
    );
  const [standby, inputs] = [standbyOf(ledger), inputsOf(world, hash, revision)];
  if (standby) return giveWay(world) ?? keepUp(world, standby, inputs);
  const noted = (host: Host): World['ledger'] =>
    withHost(ledger, { ...launchedAt(host, now), standby: markOf(world, inputs) });
  return giveWay(world) ?? untilNextStandby(world) ?? ask(world, draftStandby(world, hash, revision), PREPARING, noted);
}

export function standbyWarning(world: World): Problem | undefined {
  const { stable = '', current, revisions } = world.ledger;
  const revision = revisions[stable];
  if (!wantsStandby(world) || current === undefined || !revision) return undefined;
  const { key } = draftStandby(world, stable, revision);
  const failure = failureOf(world, { key });
  return missingStandby(world, failure?.state === 'stalled' ? failure : undefined);
}
