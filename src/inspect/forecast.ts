/** Puts into words what the operator's rules decide. */
import type { FlinkJob } from '../api/flink-job.ts';
import type { FlinkSession } from '../api/flink-session.ts';
import type { Context } from '../controllers/context.ts';
import { answeringAt } from '../controllers/hosts/world.ts';
import { type Goal, isServing, wantedRevision } from '../controllers/job/goal.ts';
import { observeJob } from '../controllers/job/observe.ts';
import { isStateful } from '../controllers/job/policy.ts';
import { reconcile } from '../controllers/job/reconcile.ts';
import { pickedUp } from '../controllers/job/references.ts';
import { startingPoint } from '../controllers/job/restore-point.ts';
import { stopRun } from '../controllers/job/rules/stopping.ts';
import { outlook } from '../controllers/job/scaling/rescale.ts';
import { stateOf } from '../controllers/job/state.ts';
import { hostOfRun, type Step, type World } from '../controllers/job/world.ts';
import { actionContextOf } from '../controllers/loop/loop.ts';
import { isNote, progress, wait } from '../controllers/loop/step.ts';
import { decide as decideSession } from '../controllers/session/decide.ts';
import type { Report } from '../kube/conditions.ts';
import { hostOf } from '../ledger/hosting.ts';
import { isStopping, type Ledger, liveRun, type Plan, type Run, withStage } from '../ledger/job/model.ts';
import type { RestorePoint } from '../ledger/job/stored.ts';
import { bestEffort, ifPresent } from '../runtime/observation.ts';
import { dryRun } from './dry-run.ts';
import { estimatePause, type Pause } from './pause.ts';
import { isJob, type JobOrSession } from './summary.ts';
import * as sessions from '../controllers/session/world.ts';

export interface Forecast {
  /** `refused` needs a person; `unknown` means that something did not answer. */
  effect: 'none' | 'start' | 'rescale' | 'restart' | 'switch' | 'stop' | 'adopt' | 'wait' | 'refused' | 'unknown';
  path?: Plan['path'];
  /** How the live run ends. */
  stop?: 'savepoint' | 'cancel';
  /** A path, or one of `empty`, `savepoint` and `checkpoint` for what the live run leaves as it ends. */
  from?: string;
  /** For a restart with state: estimates for both upgrade modes, if the job has checkpoints. */
  pause?: Pause;
  /** After a preflight: what becomes of the state of each operator. */
  operators?: string[];
  note?: string;
}

const DECIDED = wait(progress('Decided', 'The next step would change something.'));

export function held({ state, reason, message }: Report): Forecast {
  const effects = { ready: 'none', progressing: 'wait', stalled: 'refused', unknown: 'unknown' } as const;
  return { effect: effects[state], note: `${reason}: ${message}` };
}

/** An edit waits for a young run's first checkpoint, so the question is put for the time after that. */
function stopOf(world: World, goal: Goal, run: Run): Pick<Forecast, 'stop' | 'note'> {
  const step = stopRun(world, { is: 'Stopping', goal, run: { ...run, stable: true } });
  const next = isNote(step) ? step.ledger.run : run;
  if (next?.cancelledAt !== undefined) return { stop: 'cancel' };
  const isHeldUp = !isNote(step) && step.report.reason !== 'Preparing';
  return { stop: 'savepoint', note: isHeldUp ? step.report.message : undefined };
}

const nameOf = (point: RestorePoint): string => (typeof point === 'object' ? point.path : point);

/** What has changed outside the spec since the live run started. */
function alsoGets(world: World, plan: Plan): string | undefined {
  const ofHost = plan.path === 'in-place' ? [] : (ifPresent(world.differences) ?? []);
  const others = (pickedUp(world.ledger, plan) ?? []).filter((name) => !ofHost.join().includes(name));
  const all = [...ofHost, ...others.map((name) => `a change in ${name}`)];
  return all.length > 0 ? `The new run also gets ${all.join(', and ')}.` : undefined;
}

function withPlan(world: World, goal: Goal, plan: Plan): Forecast {
  const { path, revision } = plan;
  const run = liveRun(world.ledger);
  if (!run) return { effect: 'start', from: nameOf(startingPoint(world, revision)) };
  const ending = stopOf(world, goal, run);
  const kind = ending.stop === 'savepoint' ? 'savepoint' : 'checkpoint';
  const leavesNone = kind === 'checkpoint' && !run.checkpointed && run.from !== 'missing';
  const after = withStage(world.ledger, run, {
    stage: 'concluded',
    ending: { outcome: 'stopped', at: world.now },
    resume: leavesNone ? run.from : { kind, path: kind },
  });
  const note = [ending.note, alsoGets(world, plan)].filter(Boolean).join(' ') || undefined;
  const from = nameOf(startingPoint({ ...world, ledger: after }, revision));
  return { effect: 'restart', path, ...ending, note, from };
}

function forecastOf(world: World, report: Report): Forecast {
  const state = stateOf(world);
  const { goal, obstacle } = state;
  const run = liveRun(world.ledger);
  const { plan, stateFolders } = world.ledger;
  if (stateFolders.length === 0 || report.reason === 'Paused' || report.reason === 'MaintenanceHold')
    return held(report);
  if (obstacle) return held(obstacle.report);
  const rescaling = (state.is === 'Amending' || state.is === 'Running') && outlook(world);
  if (rescaling) return { effect: 'rescale', note: rescaling };
  if (!goal) return held(report);
  if (isServing(world, wantedRevision(goal))) return { effect: 'none' };
  if (run && !goal.run) return { effect: 'stop', ...stopOf(world, goal, run) };
  const forecast = plan && withPlan(world, goal, plan);
  return forecast && forecast.from !== 'missing' ? forecast : held(report);
}

/** Whether a note commits to something: a host, a run, or the end of one. */
const commits = ({ hosts, run }: Ledger, next: Ledger): boolean =>
  next.hosts.length > hosts.length || next.run?.id !== run?.id || (isStopping(next.run) && !isStopping(run));

async function pauseOf({ tenants }: Context, world: World): Promise<Pause | undefined> {
  const { ledger, resource } = world;
  const run = liveRun(ledger);
  const address = run && answeringAt(world, run.app);
  // Another version, backend or cluster takes a savepoint in either mode.
  if (!run || run.hang || !address || !ledger.plan?.sameRuntime || !isStateful(world, ledger.plan.revision))
    return undefined;
  const flink = (await tenants.get(hostOfRun(world, run).cluster, resource.metadata.namespace)).flink(address);
  const [checkpoints = [], settings] = await Promise.all([
    flink.recentCheckpoints(run.id),
    flink.checkpointSettings(run.id),
  ]);
  return estimatePause(checkpoints, resource.spec.job.claimState && /ForSt/i.test(settings?.backend ?? ''));
}

async function forecastJob(context: Context, job: FlinkJob): Promise<Forecast> {
  const observed = await observeJob(context, job, new Map());
  let adopted: Run | undefined;
  const untilItActs = (world: World): Step => {
    const step = reconcile(world);
    // The journal can bring a whole ledger, and a plan its borrowed host: both are still finding out.
    if (!isNote(step) || step.ledger.journal !== world.ledger.journal || stateOf(world).is === 'Planning') return step;
    if (step.ledger.adopted !== world.ledger.adopted) adopted = step.ledger.run;
    return commits(world.ledger, step.ledger) ? DECIDED : step;
  };
  const { world, wait: last } = await dryRun(actionContextOf(context, context.jobs, job), observed, untilItActs);
  if (adopted) return { effect: 'adopt', note: `Job ${adopted.id} in ${adopted.app}.` };
  const found = forecastOf(world, last.report);
  const forecast = found.effect === 'restart' ? { ...found, pause: await bestEffort(pauseOf(context, world)) } : found;
  const { adopt } = job.spec;
  if (!adopt || !world.ledger.run || world.ledger.adopted === adopt.applicationId) return forecast;
  const ignored = `adopt is ignored, since this FlinkJob has had a run already. To adopt ${adopt.applicationId}, use another name.`;
  return { ...forecast, note: `${ignored} ${forecast.note ?? ''}`.trim() };
}

async function forecastSession(context: Context, session: FlinkSession): Promise<Forecast> {
  const observed = await sessions.observeSession(context, session, new Map());
  const { world, wait: last } = await dryRun(
    actionContextOf(context, context.sessions, session),
    observed,
    decideSession,
  );
  const { current, hosts } = world.ledger;
  const isLaunching = hosts.some(
    ({ app, stage, standby }) => stage === 'intended' && !standby && !hostOf(observed.ledger, app),
  );
  if (!isLaunching) return last.report.state === 'ready' ? { effect: 'none' } : held(last.report);
  if (current === undefined) return { effect: 'start' };
  const sessionJobs = [...new Set(world.managedJobs.map(({ name }) => name))].join(', ');
  return {
    effect: 'restart',
    path: 'handover',
    note: sessionJobs ? `Its jobs move, each by an upgrade: ${sessionJobs}.` : undefined,
  };
}

export const forecastFor = (context: Context, resource: JobOrSession): Promise<Forecast> =>
  isJob(resource) ? forecastJob(context, resource) : forecastSession(context, resource);
