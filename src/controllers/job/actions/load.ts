/** Gets a program into a JobManager while the old run still works, and tries it there. */
import type { Flink, Program } from '../../../flink/flink.ts';
import { asArguments, callJava } from '../../../flink/java.ts';
import { reportInPlan, type StateReport } from '../../../flink/verdicts.ts';
import { hostOf } from '../../../ledger/hosting.ts';
import { liveRun, type Plan, revisionOf } from '../../../ledger/job/model.ts';
import { SECOND, sleep } from '../../../runtime/clock.ts';
import { digest } from '../../../runtime/ids.ts';
import { bestEffort } from '../../../runtime/observation.ts';
import { NotYet, Refused } from '../../../runtime/problem.ts';
import type { Action, ActionContext } from '../../loop/step.ts';
import { permissionsOf, policyOf } from '../policy.ts';
import { startingPoint } from '../restore-point.ts';
import type { World } from '../world.ts';
import { flinkOf, follow, upload, withTraceback } from './commands.ts';
import type { Reachable } from './jars.ts';
import { withSettings } from './program.ts';
import { stateRequestOf } from './state-request.ts';

/** A try of main(). */
export interface Try {
  /** The folder of the checkpoints whose state the job must have a place for, or `empty` if it must restore nothing. */
  stateIn?: string;
}

export const tryOf = (world: World, plan: Plan): Try => ({
  stateIn: startingPoint(world, plan.revision) === 'empty' ? 'empty' : plan.stateIn,
});

const isFor = (error: unknown, reason: Refused['reason']): error is Refused =>
  error instanceof Refused && error.reason === reason;

async function plan(
  flink: Flink,
  jar: string,
  program: Program,
  { stateIn = '-' }: Try,
): Promise<StateReport | undefined> {
  const checking = { ...program, ...callJava('Preflight', [stateIn, ...asArguments(program)]) };
  const planned = await flink.plan(jar, checking).catch((error: unknown) => {
    if (isFor(error, 'CannotCompile')) return flink.plan(jar, program);
    throw error;
  });
  return reportInPlan(planned);
}

/** A run of an older release has no record of its operators, but a vertex has the id of its first. */
export async function withVertexNames(ctx: ActionContext, { ledger }: World, error: unknown): Promise<unknown> {
  const run = liveRun(ledger);
  const host = hostOf(ledger, run?.app);
  if (!isFor(error, 'StateMismatch') || !run || host?.address === undefined) return error;
  const vertices = await bestEffort((await flinkOf(ctx, { ...host, address: host.address })).vertices(run.id));
  const message = error.message.replace(/(?<=^dropped: )Operator ([0-9a-f]{6})/gm, (operator, id: string) => {
    const name = vertices?.find((vertex) => vertex.id.startsWith(id))?.name;
    return name === undefined ? operator : `${operator}, the first in "${name}"`;
  });
  return new Refused(error.reason, message);
}

/** A new JobManager takes seconds to load Hadoop's client, which would otherwise fall into the pause. */
async function loadHadoop(ctx: ActionContext, host: Reachable, folder: string): Promise<void> {
  const flink = await flinkOf(ctx, host);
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

/** Gives the report on the state, unless a script cannot be planned ahead or our classes cannot be compiled. */
async function tryMain(
  ctx: ActionContext,
  world: World,
  host: Reachable,
  { hash, ...preflight }: Try & { hash: string },
): Promise<StateReport | undefined> {
  const revision = revisionOf(world.ledger, hash);
  const [[flink, jar, program], ofState] = await Promise.all([
    upload(ctx, host, revision),
    stateRequestOf(ctx, world, hash),
  ]);
  const args = revision.spec.program.sql ? [...program.args, 'preflight'] : program.args;
  const trying = withSettings({ ...program, args }, { ...ofState, 'flinkyarn.preflight': 'true' });
  const isIdle = host.owned && host.app !== liveRun(world.ledger)?.app;
  const threads = isIdle && ((await bestEffort(flink.foreignThreads())) ?? []);
  const report = await plan(flink, jar, trying, preflight)
    .catch(withTraceback(ctx, host, revision))
    .catch(async (error: unknown) => {
      if (isFor(error, 'NotPlanned')) return undefined;
      throw await withVertexNames(ctx, world, error);
    });
  if (threads) await outlive(ctx, flink, jar, threads);
  return report;
}

/** Uploads the revision's jar and, for a preflight, runs its main() without starting the job. */
export function load(world: World, host: Reachable, hash: string, preflight?: Try): Action<StateReport | undefined> {
  const revision = revisionOf(world.ledger, hash);
  return {
    key: `load:${host.app}:${hash}:${preflight && digest([preflight, permissionsOf(policyOf(world, hash))])}`,
    changes: 'anything',
    async run(ctx) {
      const unused = host.loads === 0 && !host.preflight ? host.origin : undefined;
      const [report] = await Promise.all([
        preflight
          ? tryMain(ctx, world, host, { ...preflight, hash })
          : upload(ctx, host, revision).then(() => undefined),
        unused && bestEffort(loadHadoop(ctx, host, unused.folder)),
      ]);
      return report;
    },
  };
}
