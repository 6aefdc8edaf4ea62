/** Gets a program into a JobManager while the old run still works, and tries it there. */
import type { Flink, Program } from '../../../flink/flink.ts';
import { asArguments, callJava } from '../../../flink/java.ts';
import { hostOf } from '../../../ledger/hosting.ts';
import { liveRun, type Plan } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import { SECOND, sleep } from '../../../runtime/clock.ts';
import { bestEffort } from '../../../runtime/observation.ts';
import { NotYet, Refused } from '../../../runtime/problem.ts';
import type { Action, ActionContext } from '../../loop/step.ts';
import { stateToCheck } from '../plan/check-state.ts';
import { startingPoint } from '../restore-point.ts';
import type { World } from '../world.ts';
import { flinkOf, follow, upload, withTraceback } from './commands.ts';
import type { Reachable } from './jars.ts';

/** A try of main(). */
export interface Try {
  /** The folder of the checkpoints whose state the job must have a place for, or `empty` if it must restore nothing. */
  stateIn?: string;
}

export const tryOf = (world: World, plan: Plan): Try => ({
  stateIn: startingPoint(world, plan.revision) === 'empty' ? 'empty' : stateToCheck(world, plan),
});

const isFor = (error: unknown, reason: Refused['reason']): error is Refused =>
  error instanceof Refused && error.reason === reason;

async function plan(flink: Flink, jar: string, program: Program, { stateIn }: Try): Promise<unknown> {
  if (stateIn === undefined) return flink.plan(jar, program);
  const checking = { ...program, ...callJava('Preflight', [stateIn, ...asArguments(program)]) };
  return flink.plan(jar, checking).catch((error: unknown) => {
    if (isFor(error, 'CannotCompile')) return flink.plan(jar, program);
    throw error;
  });
}

/** Flink 1 keeps no names with the state, but a vertex has the id of its first operator. */
export async function withVertexNames(ctx: ActionContext, { ledger }: World, error: unknown): Promise<unknown> {
  const run = liveRun(ledger);
  const host = hostOf(ledger, run?.app);
  if (!isFor(error, 'StateMismatch') || !run || host?.address === undefined) return error;
  const vertices = await bestEffort((await flinkOf(ctx, { ...host, address: host.address })).vertices(run.id));
  const message = error.message.replace(/operator ([0-9a-f]{32})(?!, named)/g, (operator, id: string) => {
    const name = vertices?.find((vertex) => vertex.id === id)?.name;
    return name === undefined ? operator : `${operator}, the first in "${name}"`;
  });
  return new Refused(error.reason, message);
}

/** A new JobManager takes seconds to load Hadoop's client, which would otherwise fall into the pause. */
async function loadHadoop(ctx: ActionContext, flink: Flink, folder: string): Promise<void> {
  const trigger = await flink.warmUp(folder);
  await follow(ctx, 250, () => flink.isWarming(trigger));
}

/** Flink gives a JVM five seconds to shut down. */
const LINGERING = 6 * SECOND;
const BETWEEN_DUMPS = SECOND / 2;

/**
 * A main() may return while a thread that it has started is still bringing the JVM down. So the try is over only when no
 * thread is left but those from `before`, or after a time.
 */
async function outlive(
  { context: { clock } }: ActionContext,
  flink: Flink,
  jar: string,
  before: string[],
): Promise<void> {
  const until = clock.now() + LINGERING;
  const isAlone = async (): Promise<boolean> =>
    (await bestEffort(flink.foreignThreads()))?.every((name) => before.includes(name)) ?? false;
  while (clock.now() < until && !(await isAlone())) await sleep(clock, BETWEEN_DUMPS);
  // With high availability, the next attempt may answer at the same address by now, but it does not have the jar.
  if ((await flink.jars()).some(({ id }) => id === jar)) return;
  throw new NotYet('Preflight', 'The JobManager has restarted since it tried the new main(), so it tries that again.');
}

/** Uploads the jar and, for a preflight, runs its main() without starting the job. */
export const load = (world: World, host: Reachable, revision: Revision, preflight: Try | undefined): Action<void> => ({
  key: `load:${host.app}:${revision.folder.split('/').at(-1)}:${preflight?.stateIn ? 'state' : Boolean(preflight)}`,
  changes: 'anything',
  async run(ctx) {
    const [flink, jar, program] = await upload(ctx, host, revision);
    const args = revision.spec.program.sql ? [...program.args, 'preflight'] : program.args;
    const isIdle = host.owned && host.app !== liveRun(world.ledger)?.app;
    const threads = isIdle && preflight && ((await bestEffort(flink.foreignThreads())) ?? []);
    try {
      if (preflight) await plan(flink, jar, { ...program, args }, preflight).catch(withTraceback(ctx, host, revision));
    } catch (error) {
      if (!isFor(error, 'NotPlanned')) throw await withVertexNames(ctx, world, error);
    }
    const unused = host.loads === 0 && !host.preflight ? host.origin : undefined;
    await Promise.all([
      threads && outlive(ctx, flink, jar, threads),
      unused && bestEffort(loadHadoop(ctx, flink, unused.folder)),
    ]);
  },
});
