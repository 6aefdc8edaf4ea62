/** What is asked of a JobManager. Each is safe to repeat, and safe if it arrives late. */
import { untilCommitted } from '../../../flink/commits.ts';
import { type Flink, isProcessing, type JobSummary, type Program } from '../../../flink/flink.ts';
import { formatFor } from '../../../flink/savepoint-format.ts';
import { readOutput } from '../../../launch/exit.ts';
import { runProgram } from '../../../launch/restore.ts';
import type { Host } from '../../../ledger/host.ts';
import { revisionOf, type Run, type RunAt } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { SECOND, sleep } from '../../../runtime/clock.ts';
import { NotYet, Refused } from '../../../runtime/problem.ts';
import type { Action, ActionContext } from '../../loop/step.ts';
import { inPythonsWords } from '../driver.ts';
import type { World } from '../world.ts';
import { ensureJar, type Reachable, removeJars } from './jars.ts';
import { programOf, requestOf, withSettings } from './program.ts';
import { stateRequestOf } from './state-request.ts';

export const flinkOf = async (ctx: ActionContext, { cluster, address }: Reachable): Promise<Flink> =>
  (await ctx.clients(cluster)).flink(address);

export async function upload(
  ctx: ActionContext,
  host: Reachable,
  revision: Revision,
): Promise<[Flink, string, Program]> {
  const clients = await ctx.clients(host.cluster);
  const [jar, program] = await Promise.all([
    ensureJar(ctx, clients, host, revision.jar),
    programOf(ctx, clients, revision),
  ]);
  return [clients.flink(host.address), jar, program];
}

/** Waits for something short to end, and gives up after fifty looks. Says whether it has ended. */
export async function follow(
  { context }: ActionContext,
  everyMs: number,
  isUnderWay: () => Promise<boolean>,
): Promise<boolean> {
  for (let looks = 0; looks < 50; looks += 1) {
    await sleep(context.clock, everyMs);
    if (!(await isUnderWay())) return true;
  }
  return false;
}

/** For `catch`, after a request that has run main(). */
export const withTraceback =
  (ctx: ActionContext, { cluster, master }: Host, revision: Revision) =>
  async (error: unknown): Promise<never> => {
    if (!(error instanceof Refused) || !revision.spec.program.python) throw error;
    const output = await readOutput(await ctx.clients(cluster), { masterContainer: master });
    const { reason, message } = inPythonsWords(error, revision, output);
    throw new Refused(reason, message);
  };

export const submitKey = ({ id, since }: Run): string => `submit:${id}:${since}`;

export const submit = (world: World, host: Reachable, run: Run): Action<'started' | 'duplicate'> => ({
  key: submitKey(run),
  changes: 'anything',
  async run(ctx) {
    const revision = revisionOf(world.ledger, run.revision);
    const [[flink, jar, program], ofState] = await Promise.all([
      upload(ctx, host, revision),
      stateRequestOf(ctx, world, run.revision, run),
    ]);
    return runProgram(flink, jar, requestOf(withSettings(program, ofState), run)).catch(
      withTraceback(ctx, host, revision),
    );
  },
});

export const stopKey = (trigger: string): string => `stop:${trigger}`;

/** The job is paused from the moment that the savepoint begins, so a quick one is followed here rather than by passes. */
export const stop = (host: Reachable, run: RunAt<'savepointing'>, seen: JobSummary): Action<void> => ({
  key: stopKey(run.stop.trigger),
  changes: 'anything',
  async run(ctx) {
    const [flink, { trigger }] = [await flinkOf(ctx, host), run.stop];
    const format = await formatFor(flink, run.id, run.stop.format);
    // A slow reply can make an observation old, and a job that has restarted since may have lost a TaskManager.
    if (!(await flink.jobs()).some(({ id, changedAt }) => id === run.id && changedAt === seen.changedAt))
      throw new NotYet('Savepointing', `Job ${run.id} has changed, so its stop is checked again.`);
    await flink.stop(run.id, { trigger, format, folder: `${run.stopsIn}/${trigger}` });
    await follow(ctx, 30, async () => (await flink.savepoint(run.id, trigger))?.is === 'pending');
  },
});

/** Well within the time that a JobManager gets for a cancellation. */
const TO_COMMIT = 20 * SECOND;

export const cancel = (host: Reachable, { id }: Run, commitsFirst: boolean): Action<void> => ({
  key: `cancel:${id}`,
  changes: 'ends',
  async run(ctx) {
    const [flink, { clock }] = [await flinkOf(ctx, host), ctx.context];
    // An earlier action may have cancelled the job since it was observed.
    if (commitsFirst && (await flink.jobs()).some((job) => job.id === id && isProcessing(job)))
      await untilCommitted(clock, flink, id, clock.now() + TO_COMMIT);
    await flink.cancel(id);
  },
});

export const checkpoint = (host: Reachable, { id }: Run): Action<void> => ({
  key: `checkpoint:${id}`,
  changes: 'unrecorded',
  async run(ctx) {
    const flink = await flinkOf(ctx, host);
    const trigger = await flink.triggerCheckpoint(id);
    for (const everyMs of [200, 5 * SECOND]) {
      if (await follow(ctx, everyMs, () => flink.isCheckpointing(id, trigger))) return;
    }
  },
});

export const unloadKey = ({ app }: Host): string => `unload:${app}`;

export const unload = (host: Reachable): Action<void> => ({
  key: unloadKey(host),
  changes: 'ends',
  run: (ctx) => removeJars(ctx, host, []),
});
