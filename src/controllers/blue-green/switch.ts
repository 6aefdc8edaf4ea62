/** A switch, from the edit to the cutover. The active side is not touched before that. */
import { millisOf } from '../../api/fields.ts';
import { minHealthyOf, nameOfSide } from '../../api/flink-blue-green-job.ts';
import type { FlinkJob, FlinkJobSpec } from '../../api/flink-job.ts';
import { flatten } from '../../flink/settings.ts';
import type { Next } from '../../ledger/blue-green.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { faultlessSince, type Run } from '../../ledger/job/model.ts';
import { digest } from '../../runtime/ids.ts';
import type { Problem } from '../../runtime/problem.ts';
import { type Action, deadline, progress, retry, valueOf, type Wait, wait } from '../loop/step.ts';
import { lagKey, type Measured, measureLag } from './backlog.ts';
import { carriesState, specForActive, specForNext, startOf } from './edits.ts';
import { confirmDecision, reportOn, writeSide } from './sides.ts';
import { activeJob, jobOn, otherSide, savepointNamed, type Step, titleOf, type World } from './world.ts';

export function beginSwitch(world: World): Step {
  const { resource, ledger, now, freshId } = world;
  const template = resource.spec;
  const start = carriesState(template, ledger)
    ? { savepoint: `${resource.metadata.name}-${freshId.slice(0, 8)}` }
    : { spec: specForNext(specForActive(template, ledger), activeJob(world)) };
  return { ledger: { ...ledger, next: { template: digest(template), since: now, ...start }, rejected: undefined } };
}

function reject(world: World, { spec, savepoint }: Next, { reason, message }: Problem): Step {
  const { ledger, declared } = world;
  const outcome = `${titleOf(world, ledger.active.side)} keeps the previous template. Any edit tries again.`;
  const cause = { reason, message: `The switch was given up. ${message} ${outcome}` };
  const rejected = { spec: digest(declared), cause };
  return { ledger: { ...ledger, next: undefined, leaving: { spec, savepoint }, rejected } };
}

/** Waits as the step says, unless only a person could help, or the time is up. */
function unlessHopeless(world: World, next: Next, step: Wait): Step {
  const { report } = step;
  const { timeout } = world.declared.cutover;
  const left = deadline(world, next.since, millisOf(timeout) + millisOf(minHealthyOf(world.declared))) - world.now;
  if (report.state === 'stalled') return reject(world, next, report);
  if (left > 0) return { ...step, after: Math.min(left, step.after ?? left) };
  const message = `It was not done within cutover.timeout, which is ${timeout}. ${report.message}`;
  return reject(world, next, { reason: 'NotCaughtUp', message });
}

/** What a native savepoint is tied to. */
function runtimeOf({ flinkVersion, session, flinkConfiguration }: FlinkJobSpec): string {
  const settings = flatten(flinkConfiguration);
  return digest([String(flinkVersion), session, settings['state.backend.type'] ?? settings['state.backend']]);
}

const createSavepoint = ({ resource: owner, ledger: { active } }: World, name: string): Action<void> => ({
  key: `create-savepoint:${name}`,
  changes: 'anything',
  async run(ctx) {
    const isSameRuntime = runtimeOf(owner.spec) === runtimeOf(active.spec ?? owner.spec);
    await confirmDecision(ctx);
    await ctx.context.savepoints.create({
      metadata: { namespace: owner.metadata.namespace, name, owner },
      spec: {
        jobName: nameOfSide(owner.metadata.name, active.side),
        formatType: isSameRuntime ? owner.spec.savepoints.formatType : 'canonical',
        disposeOnDelete: true,
      },
    });
  },
});

export function takeSavepoint(world: World, next: Next, name: string): Step {
  const { ledger, resource } = world;
  const savepoint = savepointNamed(world, name);
  const path = savepoint?.status?.path;
  if (path !== undefined) {
    const spec = specForNext(specForActive(resource.spec, ledger), activeJob(world), path);
    return { ledger: { ...ledger, next: { ...next, spec } } };
  }
  const doing = progress('Savepointing', `Taking a savepoint of ${titleOf(world, ledger.active.side)}, which runs on.`);
  if (!savepoint) return unlessHopeless(world, next, retry(world, createSavepoint(world, name), doing));
  return unlessHopeless(world, next, wait(savepoint.status?.phase === 'Failed' ? reportOn(savepoint) : doing));
}

function cutOver(world: World, { template, savepoint }: Next, job: FlinkJob): Step {
  const { ledger, resource, now } = world;
  const { rollback, probation } = resource.spec.upgrade;
  const until = now + millisOf(probation);
  const usedStart = startOf(resource.spec, ledger);
  const active = {
    side: otherSide(world),
    template,
    savepoint,
    spec: specForActive(resource.spec, { ...ledger, usedStart }),
    probation:
      rollback && until > now
        ? {
            previous: { template: ledger.active.template, spec: ledger.active.spec },
            until,
            strikes: readableLedgerOf(job)?.strikes,
          }
        : undefined,
  };
  const leaving = { spec: ledger.active.spec, savepoint: ledger.active.savepoint };
  return { ledger: { ...ledger, active, leaving, usedStart, next: undefined } };
}

export function catchUp(world: World, next: Next, spec: FlinkJobSpec): Step {
  const side = otherSide(world);
  const [job, writing] = [jobOn(world, side), writeSide(world, side, spec)];
  const report = reportOn(job);
  if (writing) return unlessHopeless(world, next, writing);
  if (report.reason === 'Succeeded') return reject(world, next, { reason: 'JobEnded', message: report.message });
  const health = job?.status?.job?.health;
  if (health === 'crashLooping' || health === 'stuck') return reject(world, next, report);
  if (!job || report.state !== 'ready') return unlessHopeless(world, next, wait(report));
  const run = readableLedgerOf(job)?.run;
  // A first run with no checkpoints is Ready before it is stable.
  if (report.reason !== 'Running' || !run?.stable)
    return unlessHopeless(world, next, wait(progress('Stabilising', `${titleOf(world, side)} is not stable yet.`)));
  return cutOverOnceLevel(world, next, job, run);
}

function cutOverOnceLevel(world: World, next: Next, job: FlinkJob, run: Run): Step {
  const { declared, now } = world;
  const [most, minHealthy] = [declared.cutover.maxPendingRecords, minHealthyOf(declared)];
  const last = valueOf<Measured>(world, { key: lagKey(job, most) });
  const left = faultlessSince(run, now) + millisOf(minHealthy) - now;
  if (last && last.lag === undefined && left <= 0) return cutOver(world, next, job);
  const measuring = measureLag([job, activeJob(world)], { most, idleMs: millisOf(minHealthy), last });
  const message = last?.lag
    ? `has not caught up: ${last.lag}`
    : last
      ? `has caught up, and must work for ${minHealthy} without a failure`
      : 'is stable. Measuring its backlog';
  const doing = progress('CatchingUp', `${titleOf(world, otherSide(world))} ${message}.`);
  return unlessHopeless(world, next, retry(world, measuring, doing, left > 0 ? left : undefined));
}
