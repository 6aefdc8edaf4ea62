/** Why a job is slow: one table of pure rules. Each reads one sample, and a finding needs two in a row. */
import type { VertexActivity, Activity } from '../../../flink/activity.ts';
import type { Finding, Period } from '../../../ledger/sizing.ts';
import { shorten } from '../../../runtime/shorten.ts';
import { figure, span } from '../../../runtime/words.ts';

/** What one sample shows. */
export type Sign = Omit<Finding, 'since'>;

export interface Evidence {
  activity: Activity;
  /** The sample before, of the same run, if the job has read records since. */
  before?: Activity;
  periods: Period[];
}

type Rule = (evidence: Evidence) => Omit<Sign, 'reason'>[];

const percent = (share: number): string => `${Math.round(100 * Math.min(share, 1))}%`;
const nameOf = ({ name }: VertexActivity): string => shorten(name, 100);

const about = (vertex: VertexActivity, message: string): Omit<Sign, 'reason'> => ({
  subject: vertex.id,
  vertex: nameOf(vertex),
  message,
});

/** The records a second of the subtasks other than the one with the most. */
const othersOf = ({ records, parallelism }: VertexActivity): number =>
  records ? Math.max(records.avg * parallelism - records.max, 0) / (parallelism - 1) : Number.NaN;

const BUSY = 0.8;
/** A subtask that is at its limit takes fewer records than are sent to it, so the real skew is larger. */
const SKEW = 1.75;

export const isBusy = ({ busy }: VertexActivity): boolean => (busy?.max ?? 0) >= BUSY;

const isSkewed = (vertex: VertexActivity): boolean =>
  vertex.inputs.some(({ by }) => by === 'HASH') &&
  isBusy(vertex) &&
  (vertex.records?.max ?? 0) > SKEW * othersOf(vertex);

const hotKeys: Rule = ({ activity }) =>
  activity.vertices.filter(isSkewed).map((vertex) => {
    const message = `One subtask gets ${figure(vertex.records?.max ?? 0)} records a second and is ${percent(vertex.busy?.max ?? 0)} busy, while the others get ${figure(othersOf(vertex))} each. More parallelism will not help. Spread its key, or aggregate before the keyBy.`;
    return about(vertex, message);
  });

/** A JVM that is stopped for so much of its time is short of heap. */
const HEAVY_COLLECTION = 0.1;
/** With more of its heap free, the pauses are long for lack of a core, and more memory would not help. */
const FULL_HEAP = 0.5;

const PROCESSES = { jobManager: 'The JobManager', taskManager: 'A TaskManager' } as const;

const heavyCollection: Rule = ({ activity }) =>
  (['jobManager', 'taskManager'] as const).flatMap((subject) => {
    const { collecting = 0, live = 0, heap = 0 } = activity[subject] ?? {};
    const message = `${PROCESSES[subject]} spends ${percent(collecting)} of its time collecting garbage, with ${figure(live)} of its ${figure(heap)} MiB of heap in use. Raise ${subject}.memory, or keep less on the heap, as RocksDB does.`;
    return collecting >= HEAVY_COLLECTION && live >= FULL_HEAP * heap ? [{ subject, message }] : [];
  });

/** Busy tasks that need no CPU are waiting in a call. */
const slowCalls: Rule = ({ activity: { vertices, taskManager, taskManagers } }) => {
  const busyTasks = vertices.reduce((sum, { busy, parallelism }) => sum + (busy?.avg ?? 0) * parallelism, 0);
  const { collecting = 0, cores } = taskManager ?? {};
  if (cores === undefined || collecting >= HEAVY_COLLECTION || cores > busyTasks / taskManagers / 2) return [];
  return vertices
    .filter((vertex) => isBusy(vertex) && !isSkewed(vertex))
    .map((vertex) => {
      const rate = vertex.inputs.length > 0 ? vertex.records?.max : undefined;
      const each = rate ? ` A record takes about ${figure((1000 * (vertex.busy?.max ?? 0)) / rate)} ms.` : '';
      const message = `It is ${percent(vertex.busy?.max ?? 0)} busy while its TaskManager needs only ${figure(cores)} cores, so it waits for a sink or an external call.${each} Check that service. Then batch the calls, make them asynchronous, or raise the parallelism.`;
      return about(vertex, message);
    });
};

/** These need watermarks. Of any other vertex that has never had one, nobody can tell. */
const IN_EVENT_TIME = /EventTime|GlobalWindowAggregate/;

function sourcesOf(vertex: VertexActivity, vertices: VertexActivity[]): VertexActivity[] {
  const feeding = new Set([vertex.id]);
  for (const { id, inputs } of vertices.toReversed())
    if (feeding.has(id)) for (const input of inputs) feeding.add(input.id);
  return vertices.filter(({ id, inputs }) => feeding.has(id) && inputs.length === 0);
}

function holderOf(vertex: VertexActivity, vertices: VertexActivity[]): string {
  const sources = sourcesOf(vertex, vertices);
  const idle = sources.find(({ records }) => records?.min === 0);
  if (idle) return `${idle.records?.max === 0 ? '' : 'A subtask of '}${nameOf(idle)} sends nothing, and holds it back.`;
  return `A partition of ${sources.slice(0, 3).map(nameOf).join(' or ')} is idle, or its timestamps do not advance.`;
}

/** Only the first vertex that is stuck is named, and not all that it feeds. */
const stuckWatermarks: Rule = ({ activity: { vertices }, before }) => {
  const stuck = vertices.filter(({ id, name, inputs, records, watermark }) => {
    const earlier = before?.vertices.find((each) => each.id === id);
    const isAwaited = watermark === undefined ? IN_EVENT_TIME.test(name) : watermark < Number.MAX_SAFE_INTEGER;
    return inputs.length > 0 && isAwaited && (records?.max ?? 0) > 0 && earlier && earlier.watermark === watermark;
  });
  return stuck
    .filter(({ inputs }) => !inputs.some((input) => stuck.some(({ id }) => id === input.id)))
    .map((vertex) => {
      const time = new Date(vertex.watermark ?? Number.NaN).toJSON();
      const message = `Records arrive, but its watermark ${time ? `stands at ${time}` : 'has not begun'}, so no window or timer fires. ${holderOf(vertex, vertices)} Give that source withIdleness(), or set table.exec.source.idle-timeout.`;
      return about(vertex, message);
    });
};

/** A whole window, and so a whole daily wave. */
const LEAST_PERIODS = 5;
/** In MiB. */
const NOTABLE_GROWTH = 4;

/** Its low point has risen in every period, and is not levelling off. */
const growingState: Rule = ({ activity: { state, vertices }, periods }) => {
  const known = periods.filter(({ leastState }) => leastState !== undefined).slice(-LEAST_PERIODS - 1);
  const lows = known.map(({ leastState = 0 }) => leastState);
  const steps = lows.slice(1).map((low, n) => low - (lows[n] ?? 0));
  const growth = steps.reduce((sum, step) => sum + step, 0);
  const vertex = vertices.find(({ id }) => id === state?.largest);
  const isSteady = steps.every((step) => step > growth / steps.length / 4);
  if (!vertex || lows.length < LEAST_PERIODS || !isSteady || growth < Math.max(NOTABLE_GROWTH, (lows[0] ?? 0) / 50))
    return [];
  const message = `The job's state has only grown, from ${figure(lows[0] ?? 0)} to ${figure(lows.at(-1) ?? 0)} MiB in ${span((known.at(-1)?.from ?? 0) - (known[0]?.from ?? 0))}, and this vertex has the most. Give its state a time to live (table.exec.state.ttl in SQL), or clear it with timers.`;
  return [about(vertex, message)];
};

const RULES: [Sign['reason'], Rule][] = [
  ['GarbageCollection', heavyCollection],
  ['HotKey', hotKeys],
  ['SlowSink', slowCalls],
  ['WatermarkStuck', stuckWatermarks],
  ['StateGrowing', growingState],
];

export const MOST_FINDINGS = 8;

export const signsOf = (evidence: Evidence): Sign[] =>
  RULES.flatMap(([reason, rule]) => rule(evidence).map((sign) => ({ reason, ...sign }))).slice(0, MOST_FINDINGS);
