/** Tables of real connectors, for the queries that name one. Their jars are for Flink 1.20. */
import { killDaemon } from '../../../sandbox/daemons.ts';
import { flinkJar } from '../../../sandbox/downloads.ts';
import { startKafka } from '../../../sandbox/kafka.ts';
import { startPostgres } from '../../../sandbox/postgres.ts';

const COLUMNS = '(id INT, k STRING, v INT, w INT)';
const JARS = [
  ['flink-sql-connector-kafka', '3.2.0-1.19'],
  ['flink-connector-jdbc', '3.2.0-1.19'],
  ['postgresql', '42.7.4', 'org.postgresql'],
  ['paimon-flink-1.20', '1.0.1', 'org.apache.paimon'],
];

/** Gives the session's `files`, and each table's definition. */
export async function startConnectors(suite) {
  const files = JARS.map(([name]) => ({
    name: `${name}.jar`,
    uri: `hdfs://${suite.hdfsDir}/${name}.jar`,
    as: 'classpath',
  }));
  for (const [name, version, group] of JARS)
    await suite.hdfs.upload(await flinkJar(name, version, group), `${suite.hdfsDir}/${name}.jar`);
  const [kafka, postgres] = ['kafka', 'postgres'].map((name) => `${name}-${suite.namespace}`);
  const [broker, { host, port, sql }] = await Promise.all([
    startKafka(suite.sandbox, kafka),
    startPostgres(suite.sandbox, postgres),
  ]);
  suite.beforeTearDown.push(() => Promise.all([kafka, postgres].map((name) => killDaemon(suite.sandbox, name))));
  await sql(
    "CREATE TABLE names (k TEXT, name TEXT, rate INT); INSERT INTO names VALUES ('a', 'Ash', 1), ('b', 'Birch', 2), ('c', 'Ash', 3)",
  );
  const tables = {
    topic: `CREATE TABLE topic ${COLUMNS} WITH ('connector' = 'kafka', 'topic' = '@NAME', 'format' = 'csv',
      'properties.bootstrap.servers' = '${broker}', 'scan.startup.mode' = 'earliest-offset');`,
    lake: `CREATE TABLE lake ${COLUMNS} WITH ('connector' = 'paimon', 'path' = 'file://@DATA/lake', 'auto-create' = 'true',
      'file.format' = 'avro', 'continuous.discovery-interval' = '100ms');`,
    names: `CREATE TABLE names (k STRING, name STRING, rate INT) WITH ('connector' = 'jdbc', 'table-name' = 'names',
      'url' = 'jdbc:postgresql://${host}:${port}/postgres', 'username' = 'postgres', 'password' = 'unused');`,
  };
  return { files, tables };
}
