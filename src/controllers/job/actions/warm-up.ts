/** A TaskManager's first job is slow to start, so a throwaway job goes first, while the old run still works. */
import { type Flink, isTerminal, type JobId } from '../../../flink/flink.ts';
import { callJava } from '../../../flink/java.ts';
import { WARM_UP_JOB } from '../../../launch/gate.ts';
import { selectSettings } from '../../../launch/settings.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { bestEffort } from '../../../runtime/observation.ts';
import type { Action, ActionContext } from '../../loop/step.ts';
import { follow } from './commands.ts';
import { ensureJar, type Reachable } from './jars.ts';
import { programOf } from './program.ts';

/** The throwaway job gets about half a minute, since in a session it may have to wait for TaskManagers. */
async function finish(ctx: ActionContext, flink: Flink, id: JobId): Promise<void> {
  const isLive = async (): Promise<boolean> => (await flink.jobs()).some((job) => job.id === id && !isTerminal(job));
  if (!(await follow(ctx, 600, isLive))) await flink.cancel(id);
}

interface WarmUp {
  id: JobId;
  /** For its checkpoint. */
  folder: string;
}

async function runOn(ctx: ActionContext, host: Reachable, revision: Revision, { id, folder }: WarmUp): Promise<void> {
  const clients = await ctx.clients(host.cluster);
  const flink = clients.flink(host.address);
  // A gate has submitted the job itself.
  if (host.gate) return finish(ctx, flink, id);
  const [jar, { parallelism, settings }] = await Promise.all([
    ensureJar(ctx, clients, host, undefined),
    programOf(ctx, clients, revision),
  ]);
  await flink.run(jar, {
    ...callJava('WarmUp', [folder, WARM_UP_JOB]),
    id,
    parallelism,
    settings: selectSettings(settings, (key) => /^state\.backend\.type$|\.incremental$/.test(key)),
    allowNonRestoredState: false,
  });
  await finish(ctx, flink, id);
  await clients.hdfs.remove(folder);
}

/** A warm-up never fails: without one, the pause is only longer. */
export const warmUp = (host: Reachable, revision: Revision, job: WarmUp): Action<void> => ({
  key: `warm-up:${job.id}`,
  changes: 'anything',
  run: (ctx) => bestEffort(runOn(ctx, host, revision, job)),
});
