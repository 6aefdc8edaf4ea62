/** What scaling asks of a JobManager and of YARN. */
import type { Counters, Flink, JobVertex, PlannedVertex, Sizes } from '../../../flink/flink.ts';
import { measureHeadroom } from '../../../launch/headroom.ts';
import { slotsWithinReach } from '../../../launch/room.ts';
import type { Shape } from '../../../ledger/scaling.ts';
import { SECOND, sleep } from '../../../runtime/clock.ts';
import { digest, sameJson } from '../../../runtime/ids.ts';
import { bestEffort } from '../../../runtime/observation.ts';
import { Refused, unlessRefused } from '../../../runtime/problem.ts';
import type { Action } from '../../loop/step.ts';
import { flinkOf } from '../actions/commands.ts';
import { ensureJar } from '../actions/jars.ts';
import { programOf } from '../actions/program.ts';
import { extend, type History, samplingInterval, type Spans } from './samples.ts';
import type { Subject } from './layout.ts';

/** Flink does not say whose parallelism a program has fixed, but its plans for two parallelisms do. */
export function shapeFromPlans(submitted: number, plan: PlannedVertex[], wider: PlannedVertex[]): Shape {
  const reappears = (vertex: PlannedVertex, parallelism: number): boolean =>
    wider.some((other) => sameJson(other, { ...vertex, parallelism }));
  const followers = plan.filter((vertex) => vertex.parallelism === submitted && reappears(vertex, submitted + 1));
  const isExplained = plan.every((vertex) => followers.includes(vertex) || reappears(vertex, vertex.parallelism));
  return { submitted, follows: followers.map(({ id }) => id), elastic: isExplained && plan.length === wider.length };
}

/** Without plans, a vertex with the job's parallelism is taken to follow it. At 1, which programs do fix, that is a guess. */
const shapeFromSizes = (submitted: number, vertices: JobVertex[]): Shape => ({
  submitted,
  follows: vertices.filter((each) => each.parallelism === submitted && each.maxParallelism > 1).map(({ id }) => id),
  elastic: submitted > 1,
});

export const SURVEY_LOADS = 2;

/** The survey runs main(), twice, only with `mayPlan` and in a JobManager that has room for that. */
export const survey = (
  { run, revision, host }: Subject,
  asSubmitted: JobVertex[],
  mayPlan: boolean,
): Action<Shape> => ({
  key: `survey:${run.id}`,
  changes: mayPlan ? 'anything' : 'nothing',
  async run(ctx) {
    const clients = await ctx.clients(host.cluster);
    const program = await programOf(ctx, clients, revision);
    const submitted = program.parallelism;
    const { jar } = revision;
    const headroom = mayPlan
      ? await measureHeadroom(ctx.context.clock, clients.flink(host.address), host.loads)
      : undefined;
    if (!jar || !headroom || headroom.loads < SURVEY_LOADS) return shapeFromSizes(submitted, asSubmitted);
    const planOnce = async (parallelism: number): Promise<PlannedVertex[]> =>
      clients.flink(host.address).plan(await ensureJar(ctx, clients, host, jar), { ...program, parallelism });
    // The verdict stands for the revision's life, so a main() that meets a passing outage gets a second try.
    const plan = async (parallelism: number): Promise<PlannedVertex[]> =>
      (await planOnce(parallelism).catch(unlessRefused)) ?? planOnce(parallelism);
    try {
      return shapeFromPlans(submitted, await plan(submitted), await plan(submitted + 1));
    } catch (error) {
      if (error instanceof Refused) return { submitted, follows: [], elastic: false };
      throw error;
    }
  },
});

/** A rescale that arrives late is seen in the job's tasks, and corrected. */
export const rescale = ({ run, host }: Subject, sizes: Sizes): Action<void> => ({
  key: `rescale:${run.id}:${digest(sizes)}`,
  changes: 'anything',
  run: async (ctx) => (await flinkOf(ctx, host)).require(run.id, sizes),
});

/** How many more slots the job could get. */
export const room = ({ host, queue, nodeLabel }: Subject): Action<number> => ({
  key: `room:${host.app}`,
  changes: 'nothing',
  every: 30 * SECOND,
  run: async (ctx) => slotsWithinReach(await ctx.clients(host.cluster), { queue, nodeLabel }, host.address),
});

async function readAll(flink: Flink, job: string, vertices: JobVertex[]): Promise<[string, Counters][]> {
  const found: [string, Counters][] = [];
  for (const vertex of vertices) {
    const counters = await bestEffort(flink.counters(job, vertex));
    if (!counters) break;
    found.push([vertex.id, counters]);
  }
  return found;
}

/** Gives the history with one more sample. The next sampling carries on from that outcome. */
export const sample = (subject: Subject, vertices: JobVertex[], spans: Spans, history: History): Action<History> => ({
  key: sampleKey(subject),
  changes: 'nothing',
  every: samplingInterval(spans),
  async run(ctx) {
    const { clock } = ctx.context;
    const flink = await flinkOf(ctx, subject.host);
    // The first request only makes Flink fetch its metrics.
    await readAll(flink, subject.run.id, vertices.slice(0, 1));
    await sleep(clock, SECOND);
    const found = await readAll(flink, subject.run.id, vertices);
    if (found.length < vertices.length) return history;
    return extend(history, { at: clock.now(), vertices: Object.fromEntries(found) }, spans);
  },
});

export const sampleKey = ({ run }: Subject): string => `sample:${run.id}`;
