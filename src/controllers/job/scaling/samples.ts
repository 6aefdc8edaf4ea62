/** What has been measured of a job since its tasks last started. It is memory only. */
import type { Counters, JobVertex } from '../../../flink/flink.ts';
import { SECOND } from '../../../runtime/clock.ts';

export interface Sample {
  at: number;
  vertices: Record<string, Counters>;
}

/** Oldest first. */
export type History = Sample[];

export interface Spans {
  windowMs: number;
  scaleDownDelayMs: number;
}

/** What one vertex did between two samples. Rates are per second. */
export interface Rates {
  subtasks: number;
  recordsIn: number;
  recordsOut: number;
  /** The share of its time that the busiest subtask worked, if Flink measures that. */
  busy?: number;
  backlog: number;
  backlogGrowth: number;
  partitions?: number;
  unreadPartitions?: number;
}

/** By vertex id. */
export type Measurement = Record<string, Rates>;

export const samplingInterval = ({ windowMs }: Spans): number => windowMs / 4;

/** A backlog of no more than this may be only Kafka's own markers of transactions. */
const NEGLIGIBLE_BACKLOG = 100;

function continues(before: Sample, after: Sample): boolean {
  return Object.entries(after.vertices).every(([id, now]) => {
    const then = before.vertices[id];
    if (then?.subtasks !== now.subtasks) return false;
    return now.recordsIn >= then.recordsIn && (now.time?.elapsedMs ?? 0) >= (then.time?.elapsedMs ?? 0);
  });
}

/** A backlog falls only by being read. A source that has just lost track of its own says 0. */
function losesBacklog(before: Sample, after: Sample): boolean {
  return Object.entries(after.vertices).some(([id, { backlog, recordsIn }]) => {
    const then = before.vertices[id];
    return !backlog && (then?.backlog ?? 0) > NEGLIGIBLE_BACKLOG + 2 * (recordsIn - (then?.recordsIn ?? 0));
  });
}

/** However long the delay, about so many samples cover it. */
const SAMPLES_IN_DELAY = 60;

/** A restart or a gap begins a new history. */
export function extend(history: History, sample: Sample, { windowMs, scaleDownDelayMs }: Spans): History {
  const last = history.at(-1);
  if (!last || sample.at > last.at + windowMs || !continues(last, sample)) return [sample];
  if (losesBacklog(last, sample)) return history;
  const oldest = history.findLastIndex(({ at }) => at <= sample.at - Math.max(scaleDownDelayMs, windowMs));
  const bucket = (each: Sample | undefined): number | undefined =>
    each && Math.floor((each.at * SAMPLES_IN_DELAY) / Math.max(scaleDownDelayMs, windowMs));
  const kept = history
    .slice(Math.max(oldest, 0))
    .filter((each, n, all) => each.at > sample.at - 2 * windowMs || bucket(each) !== bucket(all[n - 1]));
  return [...kept, sample];
}

/** The records of a partition that is read for the first time are new to the backlog, but have not just arrived. */
function growthOf(then: Counters, now: Counters): number {
  if (now.backlog === undefined || then.backlog === undefined) return 0;
  const growth = now.backlog - then.backlog;
  return (now.unreadPartitions ?? Number.POSITIVE_INFINITY) < (then.unreadPartitions ?? 0)
    ? Math.min(growth, 0)
    : growth;
}

/** The tasks' own clock is used where there is one, since their figures can be older than the sample. */
function ratesOf(then: Counters, now: Counters, wallMs: number): Rates | undefined {
  const millis = now.time && then.time ? now.time.elapsedMs - then.time.elapsedMs : wallMs;
  if (millis < wallMs / 2) return undefined;
  const rate = (increase: number): number => (increase * SECOND) / millis;
  const worked = now.time?.busyMs.map((busyMs, subtask) => busyMs - (then.time?.busyMs[subtask] ?? 0));
  return {
    subtasks: now.subtasks,
    recordsIn: rate(now.recordsIn - then.recordsIn),
    recordsOut: rate(Math.max(now.recordsOut - then.recordsOut, 0)),
    busy: worked && Math.min(worked.reduce((a, b) => Math.max(a, b), 0) / millis, 1),
    backlog: Math.max(now.backlog ?? 0, 0),
    backlogGrowth: rate(growthOf(then, now)),
    partitions: now.partitions,
    unreadPartitions: now.unreadPartitions,
  };
}

/** A source that cannot hand its records on stops asking for more, and so knows nothing of its backlog. */
function hasStoodStill(window: History, { id, inputs }: JobVertex): boolean {
  const counters = inputs.length === 0 ? window.map(({ vertices }) => vertices[id]) : [];
  return counters.some(
    (each, n) => (each?.backlog ?? 0) > NEGLIGIBLE_BACKLOG && each?.recordsIn === counters[n - 1]?.recordsIn,
  );
}

/** The vertex has worked off what lay in the buffers, as after an unaligned checkpoint, while what feeds it was blocked. */
function hasDrained(measurement: Measurement, { id, inputs }: JobVertex): boolean {
  if (inputs.length === 0 || inputs.some(({ by }) => by === 'BROADCAST')) return false;
  const fed = inputs.reduce((sum, input) => sum + (measurement[input.id]?.recordsOut ?? 0), 0);
  return fed < (measurement[id]?.recordsIn ?? 0) / 2;
}

/** The window that ends with the last sample, if the history covers it for each vertex, and no source was blocked in it. */
export function measure(history: History, vertices: JobVertex[], windowMs: number): Measurement | undefined {
  const last = history.at(-1);
  const first = last && history.findLast(({ at }) => at <= last.at - windowMs);
  if (!first) return undefined;
  const measurement: Measurement = {};
  for (const { id } of vertices) {
    const [then, now] = [first.vertices[id], last.vertices[id]];
    const rates = then && now && ratesOf(then, now, last.at - first.at);
    if (!rates) return undefined;
    measurement[id] = rates;
  }
  const window = history.slice(history.indexOf(first));
  return vertices.some((vertex) => hasStoodStill(window, vertex) || hasDrained(measurement, vertex))
    ? undefined
    : measurement;
}
