/** The public status, derived from the ledger and the observation. Nothing reads it back. */
import type { FlinkJobStatus } from '../../api/flink-job.ts';
import { isProcessing } from '../../flink/flink.ts';
import type { Phase } from '../../api/status.ts';
import { conditionsOf, type Report, timestamp } from '../../kube/conditions.ts';
import { journalFormat } from '../../ledger/job/codec.ts';
import { isStopping, liveRun, operatorsOf, pathOf, revisionOf, type Run } from '../../ledger/job/model.ts';
import { newest } from '../../snapshots/catalogue.ts';
import { outdatedOf } from '../hosts/outdated.ts';
import { presentHost } from '../hosts/present.ts';
import { servingJob } from '../hosts/serving.ts';
import { isDeleting, isFrozen } from '../hosts/world.ts';
import { failureOf } from '../loop/step.ts';
import { declaredRevision, generationOf, isDone, isServing, isSuspended } from './goal.ts';
import { healthOf } from './health.ts';
import { makePlan } from './plan/make.ts';
import { completedRollback } from './rollback.ts';
import { presentScale } from './scaling/present.ts';
import { presentSizing } from './sizing/present.ts';
import { readyStandby } from './standby.ts';
import { stateOf } from './state.ts';
import { warningOf } from './warnings.ts';
import { knownVersion, summaryOf, type World } from './world.ts';

/** What the next or the new run is, seen from the one before it. */
function transition(world: World): Phase {
  const { run, past, hosts } = world.ledger;
  const live = liveRun(world.ledger);
  if (live?.processingSince !== undefined && !isStopping(live)) return 'Restarting';
  const before =
    live && !isStopping(live) ? past[0] : run && { revision: run.revision, outcome: run.ending?.outcome ?? 'stopped' };
  if (!before) return hosts.length > 0 ? 'Starting' : 'Pending';
  if (before.outcome === 'succeeded') return 'Starting';
  if (before.outcome !== 'stopped') return 'Restarting';
  return before.revision === declaredRevision(world) && !isStopping(live) ? 'Starting' : 'Upgrading';
}

function isUpgrading(world: World, { state }: Report): boolean {
  const [{ run, plan }, declared] = [world.ledger, declaredRevision(world)];
  const isStopCalledOff = isStopping(run) && run?.revision === declared && !plan;
  return (
    state === 'progressing' &&
    !isFrozen(world) &&
    !isSuspended(world) &&
    !isServing(world, declared) &&
    !isStopCalledOff
  );
}

/** For a stalled job that has neither a run nor a plan for one. */
function stalledPhase(world: World): Phase {
  const { run, rejected } = world.ledger;
  const state = stateOf(world);
  // An older revision is being planned in place of the declared one, and has not been refused.
  if (state.is === 'Planning' && failureOf(world, makePlan(world, state.target))?.state !== 'stalled')
    return transition(world);
  const why = state.goal?.run === false ? state.goal.why : undefined;
  if (state.is === 'Idle' && why === 'suspended') return 'Suspended';
  return run || Object.keys(rejected).length > 0 || why === 'deadline' ? 'Failed' : 'Pending';
}

function phaseOf(world: World, report: Report): Phase {
  const { state, reason } = report;
  const { ledger } = world;
  const run = liveRun(ledger);
  if (isDeleting(world)) return 'Deleting';
  if (state === 'unknown' || reason === 'EndUnproven') return 'Unknown';
  if (reason === 'Succeeded' || reason === 'Suspended') return reason;
  const [health, job] = run ? [healthOf(world, run), summaryOf(world, run)] : [];
  const isUnderWay = health === 'working' || (health === 'stuck' && job !== undefined && isProcessing(job));
  if (isUnderWay) return isUpgrading(world, report) ? 'Upgrading' : 'Running';
  // A job is not Succeeded or Suspended until its cluster is gone.
  if (state === 'progressing' && (isDone(world) || isSuspended(world))) return ledger.run ? 'Running' : 'Pending';
  return state !== 'stalled' || run || ledger.plan ? transition(world) : stalledPhase(world);
}

function jobOf(world: World, run: Run): FlinkJobStatus['job'] {
  const before = world.resource.status?.job;
  const unobserved = !run.ending && before?.id === run.id ? before.state : undefined;
  const health = run.ending ? undefined : healthOf(world, run);
  // While a job keeps restarting, Flink's word would be another at each look.
  const isRestarting = run.stage === 'live' && run.failures && (health === 'restarting' || health === 'crashLooping');
  const state = run.ending?.state ?? (isRestarting ? 'RESTARTING' : summaryOf(world, run)?.state) ?? unobserved;
  return {
    id: run.id,
    name: run.name,
    state,
    health,
    restoredFrom: run.restored ?? pathOf(run.from),
    operators: operatorsOf(run),
  };
}

function revisionOfRun(world: World, run: Run): FlinkJobStatus['revision'] {
  const { spec, jar, distribution } = revisionOf(world.ledger, run.revision);
  const isAdopted = run.from === 'missing';
  return {
    generation: generationOf(world, run.revision),
    // An adopted run need not be of the manifest's jar.
    ...(!isAdopted && { jarURI: spec.program.jarURI, jarSha256: jar?.sha256, distribution: distribution || undefined }),
    flinkVersion: knownVersion(world.resource, run) ?? (summaryOf(world, run) && world.details.flinkVersion),
  };
}

/** The application that people and clients should look at. */
export const currentApp = ({ ledger }: World): string | undefined =>
  liveRun(ledger)?.app ??
  ledger.hosts.find(({ app }) => app === ledger.plan?.host.app)?.app ??
  ledger.hosts.findLast(({ preflight }) => !preflight)?.app;

export function present(world: World, report: Report): FlinkJobStatus {
  const { resource, ledger, now } = world;
  const { run } = ledger;
  const lastSavepoint = newest([ledger.lastSavepoint, world.requested]);
  const live = liveRun(ledger);
  const [incident] = ledger.incidents ?? [];
  const { generation } = resource.metadata;
  const isStillServing = servingJob(resource, ledger)?.host.app === servingJob(resource)?.host.app;
  const extra = {
    Complete: report.reason === 'Succeeded' ? report : undefined,
    Degraded: warningOf(world, report),
    RolledBack: completedRollback(ledger),
    Outdated: isStillServing ? outdatedOf(resource, world.differences) : undefined,
  };
  return {
    ...presentHost(world, currentApp(world), readyStandby(ledger)),
    ...presentScale(world),
    ...presentSizing(world),
    ledger: journalFormat.encode(ledger),
    phase: phaseOf(world, report),
    conditions: conditionsOf(report, { before: resource.status?.conditions, generation, now, extra }),
    job: run && jobOf(world, run),
    revision: live && revisionOfRun(world, live),
    lastIncident: incident && { time: timestamp(incident.lastAt), reason: incident.reason, message: incident.message },
    result: run?.ending?.outcome === 'stopped' ? undefined : run?.ending?.result,
    lastSavepoint: lastSavepoint && { path: lastSavepoint.path, time: timestamp(lastSavepoint.at) },
  };
}
