/** Takes a resource through the operator's own steps, up to the point where YARN would be called. */
import type { FlinkJob } from '../api/flink-job.ts';
import type { FlinkSession } from '../api/flink-session.ts';
import type { Context } from '../controllers/context.ts';
import { type Design, draft, launchOf } from '../controllers/hosts/actions.ts';
import { specWithScript, styleOf } from '../controllers/hosts/run-spec.ts';
import type { HostingWorld } from '../controllers/hosts/world.ts';
import { designOf, programOf, requestOf } from '../controllers/job/actions/program.ts';
import { resolve as resolveJob } from '../controllers/job/actions/resolve.ts';
import { changelogOf, kindOfStart, mayClaim, refusalOfChangelog } from '../controllers/job/claim.ts';
import { observeJob } from '../controllers/job/observe.ts';
import { snapshotFolders } from '../controllers/job/plan/snapshot-folders.ts';
import { policyIn } from '../controllers/job/policy.ts';
import { startingPoint } from '../controllers/job/restore-point.ts';
import { actionContextOf } from '../controllers/loop/loop.ts';
import type { ActionContext } from '../controllers/loop/step.ts';
import { resolve as resolveSession } from '../controllers/session/actions.ts';
import { observeSession } from '../controllers/session/world.ts';
import type { JobRequest, Settings } from '../flink/flink.ts';
import { isSensitive } from '../flink/settings.ts';
import type { Submission } from '../hadoop/yarn.ts';
import { drawBlueprint } from '../launch/blueprint.ts';
import { filesOf } from '../launch/launch-context.ts';
import { resolveSettings } from '../launch/settings.ts';
import { rehearse } from '../launch/staging.ts';
import { type StateFolder, workFolder } from '../ledger/hosting.ts';
import { Refused } from '../runtime/problem.ts';
import { scheduleOf } from '../snapshots/schedule.ts';
import { MASK } from './offline.ts';

export interface Rendering {
  /** What YARN is sent. A job in a session has no application of its own. */
  submission?: Submission;
  /** The files that are written for it, by name. */
  files?: Record<string, string>;
  /** What the JobManager is sent, unless it starts the job by itself. */
  job?: JobRequest;
}

const OUR_CODE = /^flink-yarn-\w+\.java$|(^|\/)job\.jar$/;

const masked = <T extends { settings: Settings }>(holder: T): T => ({
  ...holder,
  settings: Object.fromEntries(
    Object.entries(holder.settings).map(([key, value]) => [key, isSensitive(key) ? MASK : value]),
  ),
});

function withStateFolder<W extends HostingWorld>(world: W): { world: W; stateFolder: StateFolder } {
  if ('failure' in world.location) throw new Refused(world.location.failure.reason, world.location.failure.message);
  const { stateFolder } = world.location;
  return { world: { ...world, ledger: { ...world.ledger, stateFolders: [stateFolder] } }, stateFolder };
}

async function launching(
  ctx: ActionContext,
  { ledger }: HostingWorld,
  stateFolder: StateFolder,
  design: Design,
): Promise<Rendering> {
  const clients = await ctx.clients(stateFolder.cluster);
  const host = await draft(ctx, clients, design, {
    revision: '',
    work: workFolder(ledger, stateFolder),
    keepsArchive: ctx.resource.kind === 'FlinkSession',
  });
  const blueprint = masked(design.blueprint);
  const launch = launchOf(ctx, host, design.boot && masked(design.boot));
  const written = filesOf(blueprint, launch).flatMap(({ key, source }) =>
    'content' in source && !OUR_CODE.test(key) ? [[key, Buffer.from(source.content).toString()]] : [],
  );
  return { submission: rehearse(blueprint, launch), files: Object.fromEntries(written) };
}

/** Checksums are of bytes that only the cluster has. */
const withoutChecksums = <T>(resource: T): T =>
  JSON.parse(JSON.stringify(resource), (key, value: unknown) => (/^(jarS|s)ha256$/.test(key) ? undefined : value)) as T;

export async function rehearseJob(context: Context, job: FlinkJob): Promise<Rendering> {
  const schedule = scheduleOf(job, context.clock.now());
  if (schedule instanceof Refused) throw schedule;
  const { world, stateFolder } = withStateFolder(await observeJob(context, withoutChecksums(job), new Map()));
  const ctx = actionContextOf(context, context.jobs, job);
  const clients = await ctx.clients(stateFolder.cluster);
  const revision = await resolveJob(world).run(ctx);
  const program = await programOf(ctx, clients, revision);
  const run = {
    id: 'JOB_ID',
    from: startingPoint(world, ''),
    allowNonRestoredState: job.spec.job.allowNonRestoredState,
    checkpointsIn: `${snapshotFolders(clients, stateFolder, { ofJob: program.settings, ofHost: {} }).checkpointDir}/JOB_ID`,
  };
  const style = styleOf(revision);
  const shown = job.spec.job.sql ? { ...program, args: ['SOURCE_OF_SQL_RUNNER'] } : program;
  const policy = policyIn(job.spec);
  const { settings } = await resolveSettings(clients, ctx.references, [specWithScript(revision)]);
  const claiming = { ...policy, claims: mayClaim(policy, settings) };
  const refusal = refusalOfChangelog(changelogOf(revision, settings), claiming, kindOfStart(world.ledger, run.from));
  if (refusal) throw refusal;
  return {
    ...(style.host === 'own' &&
      (await launching(ctx, world, stateFolder, await designOf(ctx, clients, revision, run)))),
    ...(style.start === 'submit' && { job: masked(requestOf(shown, run)) }),
  };
}

export async function rehearseSession(context: Context, session: FlinkSession): Promise<Rendering> {
  const { world, stateFolder } = withStateFolder(await observeSession(context, withoutChecksums(session), new Map()));
  const ctx = actionContextOf(context, context.sessions, session);
  const revision = await resolveSession(world).run(ctx);
  const blueprint = await drawBlueprint(await ctx.clients(stateFolder.cluster), ctx.references, revision);
  return launching(ctx, world, stateFolder, { blueprint });
}
