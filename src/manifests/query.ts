/** The FlinkJob that runs a query for `flink-yarn sql`, and the rows in its output. */
import { z } from 'zod';
import type { FlinkJob, FlinkJobSpec } from '../api/flink-job.ts';
import type { HostSpec } from '../api/host-spec.ts';
import { API_VERSION } from '../api/resource.ts';
import { parseJson } from '../flink/json.ts';
import { flatten } from '../flink/settings.ts';
import { isQuery, PRINTS_ROWS } from '../flink/sql-effects.ts';
import { jobsOf, statementsOf, tidyScript } from '../flink/sql.ts';
import { readableLedgerOf } from '../ledger/job/codec.ts';
import { Refused } from '../runtime/problem.ts';

const MARKER = 'flinkyarn_row';

/** If the command is killed, the operator ends the job after this time, and deletes it a minute later. */
const LONGEST_SECONDS = 3600;

/** The option goes on the query's own line, so that a failure has the line numbers of the user's file. */
function printing(text: string): string {
  const script = tidyScript(text);
  const statements = statementsOf(script);
  const query = statements.at(-1);
  if (!query || !isQuery(query))
    throw new Refused('InvalidScript', 'The script must end in a query, such as a SELECT.');
  const other = jobsOf(statements)[0] ?? statements.slice(0, -1).find(isQuery);
  if (other) throw new Refused('InvalidScript', `Line ${other.line} starts a job too. Only the last statement may.`);
  return `${script.slice(0, query.start)}SET '${PRINTS_ROWS}' = '${MARKER}'; ${script.slice(query.start)}`;
}

/** A second reader with the same value would move the job's offsets or its slot on, or make the database drop the job's connection. */
const EXCLUSIVE = /'(properties\.group\.id|slot\.name|server-id)'\s*=\s*'([^']*)'/g;

const exclusivesIn = (script: string): string[] =>
  statementsOf(tidyScript(script)).flatMap(({ source }) =>
    [...source.matchAll(EXCLUSIVE)].map(([, key, value]) => `'${key}' = '${value}'`),
  );

function scriptsOf(job: FlinkJob): string[] {
  const revisions = Object.values(readableLedgerOf(job)?.revisions ?? {});
  return [job.spec.job.sql?.script, ...revisions.map(({ script }) => script)].filter((script) => script !== undefined);
}

/** Refuses a query that would read in the name of one of the jobs. */
export function requireOwnReaders(script: string, jobs: FlinkJob[]): void {
  const own = exclusivesIn(script);
  for (const job of own.length > 0 ? jobs : []) {
    const shared = scriptsOf(job)
      .flatMap(exclusivesIn)
      .find((option) => own.includes(option));
    if (shared === undefined) continue;
    const message = `FlinkJob ${job.metadata.name} has ${shared} too, and the query would disturb it. Give the query another value.`;
    throw new Refused('InvalidScript', message);
  }
}

/** It has the model's files, variables, settings and Flink. It keeps no state, and runs as one task. */
export function trialOf(name: string, script: string, model: { job?: FlinkJobSpec; host: Partial<HostSpec> }): object {
  const { cluster, flinkVersion, files, yarn, jobManager, taskManager, ...host } = model.host;
  const flinkConfiguration = {
    ...flatten(host.flinkConfiguration),
    ...flatten(model.job?.flinkConfiguration),
    'high-availability.type': 'NONE',
    'restart-strategy.type': 'none',
    'execution.checkpointing.externalized-checkpoint-retention': 'DELETE_ON_CANCELLATION',
  };
  const sql = { script: printing(script), variablesFrom: model.job?.job.sql?.variablesFrom };
  return {
    apiVersion: API_VERSION,
    kind: 'FlinkJob',
    metadata: { name },
    spec: {
      cluster,
      flinkVersion,
      files,
      yarn,
      jobManager,
      taskManager,
      flinkConfiguration,
      flinkConfigurationFrom: host.flinkConfigurationFrom,
      job: { sql, parallelism: 1, upgradeMode: 'stateless' },
      restartPolicy: { maxRestarts: 0 },
      deletionPolicy: 'cancel',
      activeDeadlineSeconds: LONGEST_SECONDS,
      ttlSecondsAfterFinished: 60,
    },
  };
}

const value = z.union([z.string(), z.number(), z.boolean(), z.null()]);
type Value = z.output<typeof value>;

export interface Row {
  /** `+I` for a new row, `-U` and `+U` for a row before and after an update, and `-D` for a deleted one. */
  op: string;
  columns: [name: string, value: Value][];
}

/** A BIGINT that no JavaScript number can hold is given as text. */
const exactly = (json: string): string =>
  json.replace(/"(?:[^"\\]|\\.)*"|-?\d{16,}/g, (token) => (token.startsWith('"') ? token : `"${token}"`));

export const rowsIn = (output: string): Row[] =>
  [...output.matchAll(new RegExp(`^${MARKER}\\S*> ([+-][IUD])\\[(.*)\\]$`, 'gm'))].map(([, op = '', json = '']) => {
    const items = parseJson(z.array(value), exactly(json)) ?? ['row', json];
    return {
      op,
      columns: items.flatMap((name, at): Row['columns'] =>
        at % 2 === 0 ? [[String(name), items[at + 1] ?? null]] : [],
      ),
    };
  });
