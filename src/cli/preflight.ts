/** The operator's preflight for an edit that is not applied, in a JobManager that this command starts and ends. */
import { once } from 'node:events';
import { millisOf } from '../api/fields.ts';
import type { FlinkJob } from '../api/flink-job.ts';
import type { Context } from '../controllers/context.ts';
import { draft, launch, type Launchable } from '../controllers/hosts/actions.ts';
import { pendingMigrations } from '../controllers/job/migrations.ts';
import { stateToFit } from '../controllers/job/plan/check-state.ts';
import type { Reachable } from '../controllers/job/actions/jars.ts';
import { load } from '../controllers/job/actions/load.ts';
import { preflightDesignOf } from '../controllers/job/actions/program.ts';
import { resolve } from '../controllers/job/actions/resolve.ts';
import { observeJob } from '../controllers/job/observe.ts';
import type { World } from '../controllers/job/world.ts';
import { actionContextOf } from '../controllers/loop/loop.ts';
import type { ActionContext } from '../controllers/loop/step.ts';
import type { StateReport } from '../flink/verdicts.ts';
import { hasEnded } from '../hadoop/yarn.ts';
import { causeOfExit } from '../launch/exit.ts';
import type { TenantClients } from '../launch/tenant-clients.ts';
import { workFolder } from '../ledger/hosting.ts';
import { SECOND, sleep } from '../runtime/clock.ts';
import { bestEffort } from '../runtime/observation.ts';
import { NotYet, Refused } from '../runtime/problem.ts';

const UNAPPLIED = 'unapplied';

/** YARN is told to end the application in time, in case this command is killed. */
async function untilUp(
  { context }: ActionContext,
  clients: TenantClients,
  app: string,
  until: number,
): Promise<Pick<Reachable, 'address' | 'master'>> {
  for (let isLimited = false; ; await sleep(context.clock, SECOND)) {
    const report = await clients.yarn.application(app);
    if (report && hasEnded(report))
      throw new Refused('PreflightFailed', (await causeOfExit(clients, app, report)).cause.message);
    // YARN takes the limit on its own clock.
    const limit = report && report.startedTime + (until - context.clock.now());
    if (limit) isLimited ||= (await bestEffort(clients.yarn.limitLifetime(app, limit).then(() => true))) ?? false;
    const address = report?.masterAddress;
    if (address && (await bestEffort(clients.flink(address).jobs())))
      return { address, master: report.masterContainer };
    if (context.clock.now() > until)
      throw new Refused('TimedOut', `YARN has not started ${app} within the stableTimeout.`);
  }
}

async function tryIn(
  ctx: ActionContext,
  world: World,
  work: string,
  onDraft: (host: Launchable) => void,
): Promise<StateReport | undefined> {
  const { spec } = world.resource;
  if (spec.session?.applicationId)
    throw new Refused('Usage', 'A session that was started elsewhere cannot be copied for a preflight.');
  const [pending] = pendingMigrations(world.ledger, { spec: world.declared });
  if (pending)
    throw new NotYet(
      'Preflight',
      `The script can be tried only after the migration ${pending.name}, which plan does not run.`,
    );
  const clients = await ctx.clients(spec.cluster);
  // Only a JobManager that takes jars can try a main().
  const declared =
    world.declared.mode === 'application' ? { ...world.declared, mode: 'per-job' as const } : world.declared;
  const revision = await resolve({ ...world, declared }).run(ctx);
  const design = await preflightDesignOf(ctx, clients, revision);
  const host = { ...(await draft(ctx, clients, design, { revision: UNAPPLIED, work })), preflight: true };
  onDraft(host);
  await launch(host, async () => design).run(ctx);
  const place = await untilUp(ctx, clients, host.app, host.since + millisOf(spec.upgrade.stableTimeout));
  const ledger = { ...world.ledger, revisions: { ...world.ledger.revisions, [UNAPPLIED]: revision } };
  const stateIn = stateToFit({ ...world, ledger }, { run: true, revision: UNAPPLIED, cause: 'edit' });
  return load({ ...world, ledger }, { ...host, ...place }, UNAPPLIED, { stateIn }).run(ctx);
}

/** Refused if the program fails, or has no place for the running job's state. It leaves no application and no file. */
export async function preflight(context: Context, job: FlinkJob): Promise<StateReport | undefined> {
  const observed = await observeJob(context, job, new Map());
  if ('failure' in observed.location)
    throw new Refused(observed.location.failure.reason, observed.location.failure.message);
  const { stateFolder } = observed.location;
  // A lineage of its own gives it a folder that the operator does not prune.
  const world = {
    ...observed,
    ledger: { ...observed.ledger, lineageId: `plan-${context.ids()}`, stateFolders: [stateFolder] },
  };
  const work = workFolder(world.ledger, stateFolder);
  const ctx = { ...actionContextOf(context, context.jobs, job), confirm: async () => {} };
  const { yarn, hdfs } = await ctx.clients(stateFolder.cluster);
  const drafted: Launchable[] = [];
  const done = new AbortController();
  const interrupted = once(process, 'SIGINT', done).then(() => Promise.reject(new Error('Interrupted.')));
  try {
    return await Promise.race([tryIn(ctx, world, work, (host) => drafted.push(host)), interrupted]);
  } finally {
    done.abort();
    for (const { app } of drafted) await yarn.kill(app, 'The preflight of flink-yarn plan is over.');
    await hdfs.remove(work);
    for (const folder of [`${stateFolder.folder}/work`, stateFolder.folder]) await hdfs.removeIfEmpty(folder);
  }
}
