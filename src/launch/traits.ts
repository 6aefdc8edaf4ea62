/** What a job's sources and sinks say about it, from the record that java/StateCheck.java writes. */
import { z } from 'zod';
import { parseJson } from '../flink/json.ts';
import type { Traits } from '../ledger/traits.ts';
import { shorten } from '../runtime/shorten.ts';

const end = z.object({
  name: z.string(),
  code: z.string(),
  isSource: z.boolean(),
  isBounded: z.boolean(),
  guarantee: z.string().nullable(),
});
type End = z.output<typeof end>;

const record = z.object({ ends: z.array(end), parallelism: z.number() });

/** By class, what a second run that restores the same snapshot would take from the first. */
const SHARED: [RegExp, string][] = [
  [/\.(FileSink|StreamingFileSink)$/, 'open files'],
  [/\.cdc\./, 'a replication slot or a server id'],
  [/Xa|TwoPhaseCommit/, 'transactions'],
  [/Pulsar|PubSub|RMQ/, 'a subscription'],
];

/** Flink's own connectors that hold nothing outside their state. */
const INDEPENDENT =
  /^org\.apache\.flink\..*[.$](KafkaSource|FlinkKafkaConsumer|DataGeneratorSource|NumberSequenceSource|FromElementsFunction|FileSource|KafkaSink|FlinkKafkaProducer|ReducingUpsertSink|GenericJdbcSinkFunction|JdbcSink|(Elastic|Open)search\d*Sink|MongoSink|HBaseSinkFunction|PrintSink(Function)?|RowDataPrintFunction)$/;

const sharedBy = ({ code, guarantee }: End): string | undefined =>
  guarantee === 'EXACTLY_ONCE' ? 'transactions' : SHARED.find(([pattern]) => pattern.test(code))?.[1];

/** Paimon, Iceberg and SQL's files do their work before a sink that discards. */
const writesTable = ({ code, name }: End): boolean =>
  code.endsWith('.DiscardingSink') && /^(Sink: )?(end\b|IcebergSink)/.test(name);

const titleOf = ({ isSource, name }: End): string => `the ${isSource ? 'source' : 'sink'} "${shorten(name, 80)}"`;

function conflictOf(ends: End[]): Traits['conflict'] {
  if (ends.some(writesTable))
    return {
      message: "Two runs that write the same files or the same lake's table would share open files or commits.",
      isCertain: true,
    };
  const sharing = ends.find(sharedBy);
  if (sharing) return { message: `Two runs of ${titleOf(sharing)} would share ${sharedBy(sharing)}.`, isCertain: true };
  const unknown = ends.find(({ code }) => !INDEPENDENT.test(code));
  return unknown && { message: `It is not known what two runs of ${titleOf(unknown)} would share.`, isCertain: false };
}

export function traitsInRecord(json: string): Traits | undefined {
  const { ends, parallelism = 1 } = parseJson(record, json) ?? {};
  const isBounded = ends?.every((each) => each.isBounded || !each.isSource) ?? false;
  return ends && { isBounded, conflict: conflictOf(ends), parallelism };
}
