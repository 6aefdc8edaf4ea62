/** Notes a new run, and then submits it until Flink has reported it. */
import { shorten } from '../../../kube/conditions.ts';
import { homeOn, hostOf, withHost } from '../../../ledger/hosting.ts';
import { type Ledger, liveRun, type PastRun, revisionOf, type Run, withRun } from '../../../ledger/job.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { ifPresent } from '../../../runtime/observation.ts';
import { launchKey } from '../../hosts/actions.ts';
import { bringUp } from '../../hosts/rules.ts';
import { viewOf } from '../../hosts/world.ts';
import { pollDelay, progress, refusalOf, retry, wait } from '../../loop/step.ts';
import { submit } from '../actions/commands.ts';
import { type Goal, isServing } from '../goal.ts';
import { isRedeploy, startingPoint } from '../restore-point.ts';
import { hostOfRun, isOnTrial, type Step, type World } from '../world.ts';
import { backOff, launchOf } from './prepare.ts';

/** A job that fails for days without ever being stable must not fill its status. */
const MOST_PAST_RUNS = 200;

/** The past runs, with the last one among them once it has ended. */
export function history({ run, past }: Ledger): PastRun[] {
  if (!run?.ending) return past;
  const { id, app, revision, since, ending } = run;
  const cause = ending.cause && { ...ending.cause, message: shorten(ending.cause.message, 200) };
  // An adopted job's checkpoints are not ours to prune.
  const folders = {
    checkpointsIn: run.from === 'missing' ? undefined : run.checkpointsIn,
    stopsIn: run.stop && run.stopsIn,
  };
  const latest = { id, app, revision, since, outcome: ending.outcome, endedAt: ending.at, cause, ...folders };
  return [latest, ...past];
}

/** An id that the host has never reported may yet arrive there. Using it again lets only one of the two start. */
const unfencedId = ({ run }: Ledger, app: string): string | undefined =>
  run?.app === app && run.ending?.outcome === 'refused' && run.ending.state === undefined ? run.id : undefined;

export function start(world: World, goal: Goal): Step | undefined {
  const { ledger, now, resource } = world;
  const { plan } = ledger;
  if (!plan || plan.revision !== goal.revision || liveRun(ledger)) return undefined;
  const from = startingPoint(world, plan.revision);
  if (from === 'missing') return undefined;
  const waiting = backOff(world);
  if (waiting) return waiting;

  const host = hostOf(ledger, plan.host.app) ?? { ...plan.host, since: now };
  const id = unfencedId(ledger, host.app) ?? world.freshId;
  const run: Run = {
    id,
    app: host.app,
    revision: plan.revision,
    since: now,
    stage: 'intended',
    from,
    allowNonRestoredState: resource.spec.job.allowNonRestoredState,
    checkpointsIn: `${plan.checkpointDir}/${id}`,
    stopsIn: `${homeOn(ledger, host.cluster)?.folder}/savepoints/${id}`,
    ...(revisionOf(ledger, plan.revision).spec.program.multiPart && { batch: true }),
  };
  const isNamed = typeof from === 'object' && from.kind === 'named';
  const mayRollBack = resource.spec.upgrade.rollback && !isRedeploy(ledger, plan.revision);
  return {
    ledger: {
      ...withHost(ledger, { ...host, loads: host.loads + 1 }),
      run,
      past: history(ledger).slice(0, MOST_PAST_RUNS),
      initial: isNamed ? from.path : isRedeploy(ledger, plan.revision) ? undefined : ledger.initial,
      stable: mayRollBack || ledger.stable === plan.revision ? ledger.stable : undefined,
      untidy: true,
      resume: undefined,
      plan: undefined,
      retry: undefined,
    },
  };
}

/**
 * A submission may be on its way, so it is seen through even if the goal has moved on; the run is then stopped like
 * any other. Only a host of our own can be ended instead.
 */
export function deliver(world: World, goal: Goal): Step | undefined {
  const { ledger, now } = world;
  const run = liveRun(ledger);
  if (run?.stage !== 'intended') return undefined;
  const host = hostOfRun(world, run);
  const isUnwanted = !goal.pending && !isServing(world, goal.revision);
  if (isUnwanted && host.owned && (host.boots || now > run.since + MINUTE)) return undefined;

  const cause = isOnTrial(ledger, run.revision) ? refusalOf(world, { key: launchKey(host.app) }) : undefined;
  if (cause) return { ledger: withRun(ledger, run, { verdict: { outcome: 'refused', cause } }) };
  const starting = bringUp(world, host, launchOf(world, host));
  const address = ifPresent(viewOf(world, host.app).jobManager)?.address;
  if (starting || address === undefined) return starting;
  const doing = progress('Submitting', `Running main() on ${host.app}.`);
  if (host.boots) return wait(doing, pollDelay(world, run.since));
  return retry(
    world,
    submit({ ...host, address }, revisionOf(ledger, run.revision), run),
    doing,
    10 * pollDelay(world, run.since),
  );
}
