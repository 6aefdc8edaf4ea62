/** The autoscaler's policy. Pure: the same situation gives the same decision. */
import type { AutoscalerSpec } from '../../../api/autoscaler.ts';
import { millisOf } from '../../../api/fields.ts';
import type { JobVertex, Sizes } from '../../../flink/flink.ts';
import type { Decision, Limit, Sizing } from '../../../ledger/scaling.ts';
import { MINUTE, SECOND } from '../../../runtime/clock.ts';
import { sameJson } from '../../../runtime/ids.ts';
import { type Demand, demandsOf, ratesIn, strength, subtasksFor } from './demand.ts';
import { explain } from './explain.ts';
import { type History, measure, type Measurement, type Rates, type Spans } from './samples.ts';

export interface Settings extends Spans {
  least: number;
  most: number;
  target: number;
  catchUpMs: number;
}

export const settingsOf = (spec: AutoscalerSpec): Settings => ({
  least: spec.minParallelism,
  most: spec.maxParallelism ?? Number.POSITIVE_INFINITY,
  target: spec.targetUtilization,
  // Flink refreshes its metrics every ten seconds.
  windowMs: Math.max(millisOf(spec.window), 20 * SECOND),
  catchUpMs: millisOf(spec.catchUp),
  scaleDownDelayMs: millisOf(spec.scaleDownDelay),
});

export interface Situation {
  now: number;
  settings: Settings;
  vertices: JobVertex[];
  /** The vertices that may be sized, with the size that stands for each. It may not run with that yet, or ever. */
  sizes: Sizes;
  last?: Decision;
  history: History;
  /** How many slots the job could get beyond those that it runs in. */
  room: number;
}

/** A situation with the window that has just been measured. */
type Case = Situation & { measurement: Measurement };

/** A job must have 30% more slots than it needs for a scale-down to be worth a restart. */
const WORTHWHILE = 1 / 1.3;
/** A scale-up has helped if it brought this much of the gain that its subtasks should. */
const HELPFUL = 0.15;
/** The gain of a smaller step is lost in noise. */
const TELLING_STEP = 1.15;

/** One decision changes a vertex by no more than this factor, since the next measurement may tell another story. */
const STEP = 4;
/** Up to this size, any step is cheap. */
const FREE_STEPS_UP_TO = 8;

/** So far from the target towards being busy all the time. */
const above = ({ target }: Settings, share: number): number => target + (1 - target) * share;

const isOverloaded = (settings: Settings, vertex: JobVertex, size: number, { catchingUp }: Demand): boolean =>
  catchingUp > above(settings, 2 / 3) * strength(vertex, size);

const needed = (settings: Settings, vertex: JobVertex, { steady, catchingUp }: Demand): number =>
  subtasksFor(vertex, Math.max(steady / settings.target, catchingUp / above(settings, 1 / 3)));

export const bounded = ({ least, most }: Settings, { maxParallelism }: JobVertex, size: number): number =>
  Math.min(Math.max(size, least), most, maxParallelism);

const sizeIn = (sizes: Sizes, vertex: JobVertex): number => sizes[vertex.id] ?? vertex.parallelism;

const sizable = ({ vertices, sizes }: Situation): JobVertex[] => vertices.filter(({ id }) => id in sizes);

const sizesBy = (vertices: JobVertex[], size: (vertex: JobVertex) => number): Sizes =>
  Object.fromEntries(vertices.map((vertex) => [vertex.id, size(vertex)]));

function slotsByGroup(vertices: JobVertex[], sizes: Sizes): Map<string, number> {
  const slots = new Map<string, number>();
  for (const vertex of vertices) slots.set(vertex.group, Math.max(slots.get(vertex.group) ?? 0, sizeIn(sizes, vertex)));
  return slots;
}

export const slotsFor = (vertices: JobVertex[], sizes: Sizes): number =>
  [...slotsByGroup(vertices, sizes).values()].reduce((a, b) => a + b, 0);

/** Vertices that forward to one another must stay equally wide, or Flink would shuffle their records. */
function abreast(vertices: JobVertex[], sizes: Sizes, pick: (a: number, b: number) => number): Sizes {
  for (const { id, inputs } of vertices) {
    for (const input of inputs.filter(({ by }) => by === 'FORWARD')) {
      const [own, other] = [sizes[id], sizes[input.id]];
      if (own === undefined || other === undefined || own === other) continue;
      return abreast(vertices, { ...sizes, [id]: pick(own, other), [input.id]: pick(own, other) }, pick);
    }
  }
  return sizes;
}

/** The records a second that a vertex would take if its busiest subtask never waited. */
function capacityOf({ measurement }: Case, { id }: JobVertex): number {
  const { recordsIn, busy } = ratesIn(measurement, id);
  return busy ? recordsIn / busy : 0;
}

/** Judged soon after the scale-up, before its records can have changed. A vertex that fails is free once it is quicker. */
function didNotHelp(given: Case, vertex: JobVertex): boolean {
  const { raised, limit, parallelism } = given.last?.vertices[vertex.id] ?? {};
  if (!raised || parallelism !== vertex.parallelism) return false;
  if (limit !== 'Ineffective' && given.now > raised.at + 5 * (given.settings.windowMs + MINUTE)) return false;
  const promised = strength(vertex, parallelism) / strength(vertex, raised.from) - 1;
  return capacityOf(given, vertex) < raised.capacity * (1 + HELPFUL * promised);
}

/** The most slots that each group can have. Those that want more share the room. */
function allowance({ vertices, room }: Case, needs: Sizes): Map<string, number> {
  const slots = slotsByGroup(vertices, {});
  const lacks = [...slotsByGroup(vertices, needs)]
    .map(([group, need]) => ({ group, lack: Math.max(need - (slots.get(group) ?? 0), 0) }))
    .sort((a, b) => a.lack - b.lack);
  let left = room;
  for (const [n, { group, lack }] of lacks.entries()) {
    const share = Math.min(lack, Math.floor(left / (lacks.length - n)));
    slots.set(group, (slots.get(group) ?? 0) + share);
    left -= share;
  }
  return slots;
}

interface Limits {
  /** What each vertex needs with nothing in its way. */
  needs: Sizes;
  /** How far it may go. */
  ceilings: Sizes;
  /** The ceilings of those that are fixed, or that cannot have their need. */
  narrows: Sizes;
  /** What keeps it overloaded. */
  limits: Record<string, Limit | undefined>;
}

function limitsOf(given: Case): Limits {
  const { settings, vertices, sizes, measurement } = given;
  const demand = demandsOf(vertices, measurement, settings.catchUpMs);
  const needs = sizesBy(sizable(given), (vertex) => needed(settings, vertex, demand(vertex)));
  const allowed = sizesBy(sizable(given), (vertex) =>
    Math.max(bounded(settings, vertex, sizeIn(needs, vertex)), sizeIn(sizes, vertex)),
  );
  const slots = allowance(given, abreast(vertices, allowed, Math.max));
  const ceilings: Sizes = {};
  const limits: Record<string, Limit | undefined> = {};
  for (const vertex of sizable(given)) {
    const size = sizeIn(sizes, vertex);
    const caps: [Limit, number][] = [
      ['Ineffective', didNotHelp(given, vertex) ? size : Number.POSITIVE_INFINITY],
      ['Breaks', given.last?.vertices[vertex.id]?.most ?? Number.POSITIVE_INFINITY],
      ['KeyGroups', vertex.maxParallelism],
      ['MaxParallelism', settings.most],
      ['QueueFull', slots.get(vertex.group) ?? size],
    ];
    const [limit, cap] = caps.reduce((lowest, each) => (each[1] < lowest[1] ? each : lowest));
    // Subtasks that leave the fullest one with as many key groups are no use.
    const ceiling = Math.max(subtasksFor(vertex, strength(vertex, cap)), size);
    ceilings[vertex.id] = ceiling;
    limits[vertex.id] = isOverloaded(settings, vertex, ceiling, demand(vertex)) ? limit : undefined;
  }
  const shared = abreast(vertices, ceilings, Math.min);
  const narrow = vertices.filter((vertex) => sizeIn(shared, vertex) < (needs[vertex.id] ?? Number.POSITIVE_INFINITY));
  return { needs, limits, ceilings: shared, narrows: sizesBy(narrow, (vertex) => sizeIn(shared, vertex)) };
}

function sizingOf(given: Case, vertex: JobVertex, parallelism: number, limit: Limit | undefined): Sizing {
  const before = given.last?.vertices[vertex.id];
  const { name, partitions, parallelism: from } = vertex;
  if (before?.parallelism === parallelism)
    return { ...before, name, partitions, before: undefined, limit: limit ?? before.limit };
  const isTelling = strength(vertex, parallelism) >= TELLING_STEP * strength(vertex, from);
  const raised = isTelling ? { at: given.now, from, capacity: capacityOf(given, vertex) } : undefined;
  return {
    name,
    parallelism,
    partitions,
    limit,
    raised,
    most: before?.most,
    before: parallelism > from ? from : undefined,
  };
}

function decision(given: Case, reason: Decision['reason'], next: Sizes, why: Limits): Decision {
  const demand = demandsOf(given.vertices, given.measurement, given.settings.catchUpMs);
  const changes = sizable(given).map((vertex) => ({
    vertex,
    from: sizeIn(given.sizes, vertex),
    to: sizeIn(next, vertex),
    need: sizeIn(why.needs, vertex),
    limit: why.limits[vertex.id],
    rates: ratesIn(given.measurement, vertex.id),
    targetRate: demand(vertex).rate,
  }));
  const sizings = changes.map(({ vertex, to, limit }) => [vertex.id, sizingOf(given, vertex, to, limit)] as const);
  return { at: given.now, reason, message: explain(changes, given.measurement), vertices: Object.fromEntries(sizings) };
}

/** A reader without a partition gets no records, and so holds the watermark back for good. */
export const withPartitions = (
  vertices: JobVertex[],
  known: Record<string, { partitions?: number } | undefined> = {},
): JobVertex[] =>
  vertices.map((vertex) => {
    const partitions = known[vertex.id]?.partitions;
    return partitions ? { ...vertex, partitions, maxParallelism: Math.min(partitions, vertex.maxParallelism) } : vertex;
  });

function withoutIdleReaders(given: Case): Sizes | undefined {
  const { vertices, sizes } = given;
  const fewer = sizesBy(sizable(given), (vertex) => Math.min(sizeIn(sizes, vertex), vertex.maxParallelism));
  return sameJson(fewer, sizes) ? undefined : abreast(vertices, fewer, Math.min);
}

/** One overloaded vertex is enough. All that are above the target then grow with it, in the same restart. */
function scaleUp(given: Case, { ceilings, narrows }: Limits): Sizes | undefined {
  const { settings, vertices, sizes, measurement } = given;
  const demand = demandsOf(vertices, measurement, settings.catchUpMs, narrows);
  const grown = sizesBy(sizable(given), (vertex) => {
    // A vertex that is busy and takes no record is stuck, and says nothing of its rate.
    const need = capacityOf(given, vertex) > 0 ? needed(settings, vertex, demand(vertex)) : 1;
    const size = sizeIn(sizes, vertex);
    const stride = subtasksFor(vertex, strength(vertex, Math.max(STEP * size, FREE_STEPS_UP_TO)));
    return Math.max(Math.min(need, sizeIn(ceilings, vertex), stride), size);
  });
  const isDue = sizable(given).some((vertex) => {
    const size = sizeIn(sizes, vertex);
    return sizeIn(grown, vertex) > size && isOverloaded(settings, vertex, size, demand(vertex));
  });
  return isDue ? abreast(vertices, grown, Math.max) : undefined;
}

/** The sizes that the busiest of these windows needed, if they free enough slots. */
function shrunk(given: Case, narrows: Sizes, windows: Measurement[]): Sizes | undefined {
  const { settings, vertices, sizes } = given;
  const demands = windows.map((measurement) => demandsOf(vertices, measurement, settings.catchUpMs, narrows));
  const peaks = sizesBy(sizable(given), (vertex) => {
    if (ratesIn(given.measurement, vertex.id).busy === undefined) return sizeIn(sizes, vertex);
    const peak = Math.max(...demands.map((demand) => needed(settings, vertex, demand(vertex))));
    const size = sizeIn(sizes, vertex);
    return Math.min(
      bounded(settings, vertex, Math.max(peak, size > FREE_STEPS_UP_TO ? Math.ceil(size / STEP) : 1)),
      size,
    );
  });
  const next = abreast(vertices, peaks, Math.max);
  return slotsFor(vertices, next) <= WORTHWHILE * slotsFor(vertices, sizes) ? next : undefined;
}

/** The source is ten seconds or more behind, and more may wait in partitions that it has not got to. */
const hidesBacklog = ({ backlog, recordsIn, unreadPartitions = 0 }: Rates): boolean =>
  unreadPartitions > 0 && backlog > 10 * Math.max(recordsIn, 10);

/** The last window has to allow it, and then every window of the delay. */
function scaleDown(given: Case, narrows: Sizes): Sizes | undefined {
  const { settings, vertices, history, measurement } = given;
  const [first, last] = [history[0], history.at(-1)];
  if (!first || !last || last.at < first.at + settings.scaleDownDelayMs) return undefined;
  if (Object.values(measurement).some(hidesBacklog) || !shrunk(given, narrows, [measurement])) return undefined;
  const windows = history
    .map((_, n) => measure(history.slice(0, n + 1), vertices, settings.windowMs))
    .filter((each) => each !== undefined);
  return shrunk(given, narrows, windows);
}

/** Nothing unless a whole window has been measured, lately and since the last decision, and it calls for a change. */
export function policy(situation: Situation): Decision | undefined {
  const { now, settings, vertices, last } = situation;
  const history = situation.history.filter(({ at }) => !last || at > last.at);
  const isRecent = now <= (history.at(-1)?.at ?? 0) + settings.windowMs;
  const measurement = isRecent ? measure(history, vertices, settings.windowMs) : undefined;
  if (!measurement || vertices.some(({ id, parallelism }) => measurement[id]?.subtasks !== parallelism))
    return undefined;

  const given = { ...situation, history, measurement, vertices: withPartitions(vertices, measurement) };
  const why = limitsOf(given);
  const fewer = withoutIdleReaders(given);
  if (fewer) return decision(given, 'ScaleDown', fewer, why);
  const up = scaleUp(given, why);
  if (up) return decision(given, 'ScaleUp', up, why);
  const down = scaleDown(given, why.narrows);
  if (down) return decision(given, 'ScaleDown', down, why);
  const isNews = Object.entries(why.limits).some(([id, limit]) => limit && limit !== last?.vertices[id]?.limit);
  return isNews ? decision(given, 'ScaleUpLimited', situation.sizes, why) : undefined;
}
