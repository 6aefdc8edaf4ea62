/** What a host needs to run a program that is no jar: Flink's own driver for it, and for SQL the script. */
import type { PythonSpec, SqlSpec } from '../api/programs.ts';
import type { Distribution } from '../api/yarn-cluster.ts';
import type { Program, Settings } from '../flink/flink.ts';
import { spellingsOf, terminated, variablesIn, withVariables } from '../flink/sql.ts';
import { type Dialect, dialectOf } from '../flink/versions.ts';
import type { Hdfs } from '../hadoop/hdfs.ts';
import { digest } from '../runtime/ids.ts';
import { Refused } from '../runtime/problem.ts';
import type { Shipped } from './artifacts.ts';
import { type FlinkFiles, readDistribution } from './distribution.ts';
import { readAll, type References, textOf } from './references.ts';

export type Driven = ({ is: 'python' } & PythonSpec) | ({ is: 'sql'; script: string } & Pick<SqlSpec, 'variablesFrom'>);

/** `jar` is in a distribution's opt/, where the driver finds it by itself. It must stay off the class path. */
export const DRIVERS = {
  python: { entryClass: 'org.apache.flink.client.python.PythonDriver', jar: 'flink-python' },
  sql: { entryClass: 'org.apache.flink.table.runtime.application.SqlDriver', jar: 'flink-sql-gateway' },
};

const SCRIPT_FILE = 'flink-yarn-job.sql';

function checkSqlDriver({ sqlDriver, version }: Dialect): void {
  if (sqlDriver) return;
  throw new Refused(
    'UnsupportedFlinkVersion',
    `job.sql needs Flink 2.0 or later, and Flink ${version} has no SQL driver. Set flinkVersion, or pass the statements to executeSql() in a jar or a Python job.`,
  );
}

/** The distribution with the jar of the driver, if there is one. */
export async function readFlinkFor(hdfs: Hdfs, distribution: Distribution, driven?: Driven): Promise<FlinkFiles> {
  const jar = driven && DRIVERS[driven.is].jar;
  const flink = await readDistribution(hdfs, distribution, jar);
  if (driven?.is === 'sql') checkSqlDriver(dialectOf(flink.version));
  if (!driven || Object.keys(flink.files).filter((key) => key.startsWith('opt/')).length === 1) return flink;
  throw new Refused(
    'InvalidDistribution',
    `job.${driven.is} needs one opt/${jar}-${flink.version}.jar in the Flink distribution "${distribution.name}" at ${distribution.path}.`,
  );
}

/** YARN puts `files` in the working directory of the driver and of every worker, so relative paths serve both. */
function pythonSettings({ executable, files = [] }: PythonSpec, settings: Settings): Settings {
  const entries = files.map((name) => (name.trim().endsWith('.py') ? name.replace(/[^/]*$/, '') || '.' : name).trim());
  const path = [...new Set(entries), settings['python.pythonpath'] ?? []].flat().join(':');
  return {
    ...(path && { 'python.pythonpath': path }),
    ...(executable && { 'python.executable': executable.trim(), 'python.client.executable': executable.trim() }),
  };
}

/** How the driver is called. `settings` are all of the job's. */
export function callOf(driven: Driven, args: string[], settings: Settings): Pick<Program, 'args' | 'settings'> {
  // Flink logs a program's arguments, so the script is not one.
  if (driven.is === 'sql') return { args: ['--scriptUri', SCRIPT_FILE], settings: {} };
  const { script, module = '' } = driven;
  const entry = script === undefined ? ['-pym', module.trim()] : ['-py', script.trim()];
  return { args: [...entry, '--', ...args], settings: pythonSettings(driven, settings) };
}

export interface Script {
  file: Shipped;
  /** What Flink must not log: each line of each variable, in each way that it may be repeated. */
  secrets: string[];
}

/** Variables are read at each launch, like any Secret, and their values are written to this file alone. */
export async function readScript(references: References, driven: Driven | undefined): Promise<Script | undefined> {
  if (driven?.is !== 'sql') return undefined;
  const sources = await Promise.all(
    (driven.variablesFrom ?? []).map(({ secretRef }) => readAll(references, 'Secret', secretRef.name)),
  );
  const values = new Map(
    sources.flatMap(({ entries }) => Object.entries(entries).map(([name, content]) => [name, textOf(content)])),
  );
  const source = { content: withVariables(terminated(driven.script), values), suffix: '' };
  const version = digest([driven.script, sources.map((each) => each.version)]);
  const lines = variablesIn(driven.script).flatMap((name) => values.get(name)?.split('\n') ?? []);
  return {
    file: { key: SCRIPT_FILE, as: 'file', source, version },
    secrets: lines.flatMap((line) => (line.trim() ? spellingsOf(line.trim()) : [])),
  };
}

/** The SQL driver prints each statement, after this prompt, as it comes to it. */
export const PROMPT = 'Flink SQL>';

/** A place for a JobManager's standard output that keeps the prompts, which tell how far it came, and no statement. */
export const onlyPrompts = (file: string): string => `>(grep -a -o --line-buffered '^${PROMPT}' > ${file})`;
