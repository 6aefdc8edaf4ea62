/** Notes a new run, with its id and its starting point, before anything is submitted. */
import { changesBetween } from '../../../ledger/changes.ts';
import { hostOf, stateFolderOn, withHost } from '../../../ledger/hosting.ts';
import { history, type Ledger, type Plan, revisionOf, type Run, withRevision } from '../../../ledger/job/model.ts';
import { launchedAt } from '../../hosts/renewal.ts';
import { claims } from '../claim.ts';
import { backOff } from '../failure.ts';
import { generationOf, type Goal } from '../goal.ts';
import { withoutPlan } from '../plan/steps.ts';
import { policyOf } from '../policy.ts';
import { pickedUp } from '../references.ts';
import { isOwnSnapshot, isRedeploy, keepingDropped, mayDropSome, writerOf } from '../restore-point.ts';
import { rollbackOnTrial, standingAtStart } from '../standing.ts';
import type { In } from '../state.ts';
import { owesRecord } from '../trial.ts';
import type { Step, World } from '../world.ts';

/** A job that fails for days without ever being stable must not fill its status. */
const MOST_PAST_RUNS = 200;

/** An id that the host has never reported may yet arrive there. Using it again lets only one of the two start. */
const unfencedId = ({ run }: Ledger, app: string): string | undefined =>
  run?.app === app && run.ending?.outcome === 'refused' && run.ending.state === undefined ? run.id : undefined;

/** A run that has ended before it had read anything passes the duty on, except to a rollback. */
function mustRead({ run }: Ledger, goal: Goal | undefined): boolean {
  if (!run || !goal?.run || goal.cause === 'rollback') return false;
  return (goal.cause === 'edit' && run.wasReading === true) || owesRecord(run);
}

/** What a namesake left is not this job's to prune, unless it resumes from there. */
const otherStateAfter = ({ run, otherState }: Ledger, from: Run['from']): Ledger['otherState'] =>
  run || isOwnSnapshot(from) ? otherState : undefined;

/** Flink would use up a claimed snapshot, so one that is to be kept is claimed only where nothing else can restore it. */
function takingOver(world: World, plan: Plan, from: Run['from']): Pick<Run, 'claims' | 'writer' | 'stateReport'> {
  const writer = writerOf(world.ledger, from);
  const isKept = mayDropSome(world, plan.revision, from) && plan.changelog === undefined;
  return {
    writer,
    ...(claims(world.ledger, plan, from) && !isKept && { claims: true }),
    ...(typeof from === 'object' && writer !== plan.revision && { stateReport: 'awaited' }),
  };
}

const OCCASIONS: Record<string, string | undefined> = {
  rollback: 'Rollback',
  'session-move': 'Move to a new session',
  renewal: 'Renewal of the token',
  rollout: 'Rollout',
  drain: 'Move from a drained node',
  takeover: 'Takeover',
  resize: 'Resize',
};

/** What the history says of the run, while both revisions are still in the ledger. */
function accountOf(world: World, { revision, cause = '' }: Plan): Pick<Run, 'occasion' | 'generation' | 'changes'> {
  const { run, revisions } = world.ledger;
  const earlier = run?.revision === revision ? undefined : revisions[run?.revision ?? ''];
  const changes = earlier && changesBetween(earlier, revisionOf(world.ledger, revision));
  const isRestart = changes?.every((change) => change.startsWith('restartNonce:'));
  const ofEdit = isRedeploy(world.ledger, revision) ? 'Redeploy' : isRestart ? 'Restart' : 'Upgrade';
  const ofSame = run?.ending?.outcome === 'stopped' ? 'Resumption' : 'Recovery';
  const occasion = run ? (OCCASIONS[cause] ?? (run.revision === revision ? ofSame : ofEdit)) : 'First run';
  return { occasion, generation: generationOf(world, revision), changes };
}

export function startRun(world: World, { plan, from, goal }: In<'Starting'>): Step {
  const { ledger, now } = world;
  const waiting = backOff(world);
  if (waiting) return waiting;

  const host = hostOf(ledger, plan.host.app) ?? launchedAt(plan.host, now);
  const id = host.gate?.job ?? unfencedId(ledger, host.app) ?? world.freshId;
  const policy = policyOf(world, plan.revision);
  const run: Run = {
    id,
    app: host.app,
    revision: plan.revision,
    since: now,
    stage: 'intended',
    from,
    ...takingOver(world, plan, from),
    // What an edit allows for its own program must not let the previous one drop state.
    allowNonRestoredState: policy.allowNonRestoredState && plan.revision !== rollbackOnTrial(ledger),
    ...(mustRead(ledger, goal) && { mustRead: true }),
    checkpointsIn: `${plan.checkpointDir}/${id}`,
    entropyDir: plan.entropyDir,
    changelog: plan.changelog,
    references: plan.references,
    pickedUp: pickedUp(ledger, plan),
    ...accountOf(world, plan),
    stopsIn: `${plan.savepointDir ?? `${stateFolderOn(ledger, host.cluster)?.folder}/savepoints`}/${id}`,
    ...(revisionOf(ledger, plan.revision).spec.program.multiPart && { batch: true }),
  };
  const isNamed = typeof from === 'object' && from.kind === 'named';
  const redeploys = isRedeploy(ledger, plan.revision);
  const { traits = 'awaited' } = revisionOf(ledger, plan.revision);
  const known = withRevision(withoutPlan(keepingDropped(world, run)), plan.revision, { traits });
  return {
    ledger: {
      ...withHost(known, {
        ...host,
        origin: plan.host.origin ?? host.origin,
        loads: host.loads + 1,
        standby: undefined,
      }),
      ...standingAtStart(ledger, plan.revision, policy.upgrade.rollback && !redeploys),
      run,
      past: history(ledger).slice(0, MOST_PAST_RUNS),
      initial: isNamed ? from.path : redeploys ? undefined : ledger.initial,
      otherState: otherStateAfter(ledger, from),
      needsPrune: true,
      inherited: undefined,
      retry: undefined,
      noStandby: undefined,
    },
  };
}
