/** How many records a job reads and writes, from the metrics of its sources and sinks. */
import { z } from 'zod';
import { type Clock, SECOND, sleep } from '../runtime/clock.ts';
import type { Flink, Flow, JobId, JobVertex, Offsets } from './flink.ts';
import type { Rest } from './rest.ts';

const metrics = z.array(z.object({ id: z.string(), sum: z.unknown().optional() }));

/** Of one kind and one vertex. A JobManager can claim to have any number. */
const MOST_METRICS = 2000;

interface OperatorMetrics {
  /** Those of all the vertex's subtasks, asked for or not. */
  names: string[];
  /** Over the subtasks, and over the operators that have a metric of this name. */
  total(name: string): number | undefined;
}

/** Flink reads no longer a line of a request than 4 KiB. */
const LONGEST_QUERY = 3500;

const readNames = async (rest: Rest, vertexPath: string): Promise<string[]> =>
  ((await rest.find(`${vertexPath}/subtasks/metrics`, metrics)) ?? []).map(({ id }) => id);

/** One unknown name would empty a whole reply. */
async function readSums(rest: Rest, vertexPath: string, names: string[]): Promise<z.output<typeof metrics>> {
  const encoded = names.map(encodeURIComponent);
  const atOnce =
    Math.floor(LONGEST_QUERY / encoded.reduce((longest, { length }) => Math.max(longest, length + 1), 1)) || 1;
  const found: z.output<typeof metrics> = [];
  for (let from = 0; from < encoded.length; from += atOnce) {
    const query = `agg=sum&get=${encoded.slice(from, from + atOnce).join()}`;
    found.push(...((await rest.find(`${vertexPath}/subtasks/metrics?${query}`, metrics)) ?? []));
  }
  return found;
}

/** A task counts only what crosses the network, so its operators are asked. */
export async function readOperators(
  rest: Rest,
  vertexPath: string,
  wanted: RegExp,
): Promise<OperatorMetrics | undefined> {
  const names = await readNames(rest, vertexPath);
  const found = await readSums(rest, vertexPath, names.filter((name) => wanted.test(name)).slice(0, MOST_METRICS));
  if (found.length === 0) return undefined;
  const total = (name: string): number | undefined =>
    sumOf(found.map(({ id, sum }) => (id.endsWith(`.${name}`) && Number.isFinite(sum) ? Number(sum) : undefined)));
  return { names, total };
}

function sumOf(figures: (number | undefined)[]): number | undefined {
  const known = figures.filter((figure) => figure !== undefined);
  return known.length > 0 ? known.reduce((a, b) => a + b) : undefined;
}

const OF_SOURCE = /^Source__[^.]*\.numRecords(In|Out)(PerSecond)?$|\.pendingRecords$/;
/** Files, Paimon and Iceberg have a writer of their own. The sink that they end in gets only their commits. */
const WRITER =
  /(?!(Sink__)?(end_*(Writer)?\.|IcebergSink_))(Sink__(?!Committer)[^.]*|[^.]*__Writer|Writer(_write-only_)?___[^.]*|StreamingFileWriter|IcebergStreamWriter)/;
const OF_SINK = new RegExp(
  `^${WRITER.source}\\.numRecordsIn(PerSecond)?$|\\.(retried|successful|alreadyCommitted)Committables$`,
);
const HAS_SINK = /Sink: |Writer/;
const OF_PARTITION = /\.KafkaSourceReader\..*(topic\..+\.partition\.\d+)\.currentOffset$/;

export interface SourceFigures {
  recordsIn: number;
  perSecond: number;
  backlog?: number;
  partitions?: number;
  unreadPartitions?: number;
}

export async function readSource(rest: Rest, vertexPath: string): Promise<SourceFigures | undefined> {
  const source = await readOperators(rest, vertexPath, OF_SOURCE);
  if (!source) return undefined;
  // A source of the old interface counts only what it hands on.
  const side = source.total('numRecordsIn') ? 'numRecordsIn' : 'numRecordsOut';
  const backlog = source.total('pendingRecords');
  const partitions = source.names.filter((name) => OF_PARTITION.test(name));
  const offsets = backlog ? await readSums(rest, vertexPath, partitions.slice(0, MOST_METRICS)) : [];
  return {
    recordsIn: source.total(side) ?? 0,
    perSecond: source.total(`${side}PerSecond`) ?? 0,
    backlog,
    partitions: partitions.length || undefined,
    unreadPartitions: offsets.length > 0 ? offsets.filter(({ sum }) => sum === -1).length : undefined,
  };
}

/** The offset of the last record that Kafka's sources have handed on, by topic and partition. Before the first, it is -1. */
export async function readOffsets(rest: Rest, jobPath: string, vertices: JobVertex[]): Promise<Offsets> {
  const offsets: Offsets = {};
  for (const { id } of vertices.filter(({ inputs }) => inputs.length === 0)) {
    const path = `${jobPath}/vertices/${id}`;
    const names = (await readNames(rest, path)).filter((name) => OF_PARTITION.test(name));
    for (const { id: name, sum } of await readSums(rest, path, names.slice(0, MOST_METRICS))) {
      const partition = OF_PARTITION.exec(name)?.[1];
      // Two sources may read one topic.
      if (partition && typeof sum === 'number') offsets[partition] = Math.min(sum, offsets[partition] ?? sum);
    }
  }
  return offsets;
}

/** The counts are running totals, so retries say nothing once a commit has worked. */
const fruitlessRetries = (sink: OperatorMetrics): number | undefined =>
  sink.total('successfulCommittables') || sink.total('alreadyCommittedCommittables')
    ? undefined
    : sink.total('retriedCommittables');

export async function readFlow(rest: Rest, jobPath: string, vertices: JobVertex[]): Promise<Flow | undefined> {
  const sources: SourceFigures[] = [];
  const sinks: OperatorMetrics[] = [];
  for (const { id, name, inputs } of vertices) {
    const path = `${jobPath}/vertices/${id}`;
    const source = inputs.length === 0 && (await readSource(rest, path));
    const sink = HAS_SINK.test(name) && (await readOperators(rest, path, OF_SINK));
    if (source) sources.push(source);
    if (sink) sinks.push(sink);
  }
  if (sources.length === 0) return undefined;
  return {
    recordsIn: sumOf(sources.map(({ recordsIn }) => recordsIn)) ?? 0,
    inPerSecond: sumOf(sources.map(({ perSecond }) => perSecond)) ?? 0,
    recordsOut: sumOf(sinks.map((sink) => sink.total('numRecordsIn'))),
    outPerSecond: sumOf(sinks.map((sink) => sink.total('numRecordsInPerSecond'))),
    retriedCommits: sumOf(sinks.map(fruitlessRetries)),
    backlog: sumOf(sources.map(({ backlog }) => backlog)),
    unreadPartitions: sumOf(sources.map(({ unreadPartitions }) => unreadPartitions)),
  };
}

/** Gives the job's vertices. Any question about them makes Flink fetch its metrics, which takes a moment. */
export async function refreshMetrics(clock: Clock, flink: Flink, job: JobId): Promise<JobVertex[]> {
  const vertices = await flink.vertices(job);
  await sleep(clock, SECOND);
  return vertices ?? [];
}

/** The flow as it is now. */
export const measureFlow = async (clock: Clock, flink: Flink, job: JobId): Promise<Flow | undefined> =>
  flink.flow(job, await refreshMetrics(clock, flink, job));
