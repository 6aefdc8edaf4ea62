/** How a program that is no jar is run: Python by Flink's own driver, and SQL by java/Sql.java. */
import type { Migration, PythonSpec, SqlSpec } from '../api/programs.ts';
import type { Distribution } from '../api/yarn-cluster.ts';
import type { Program, Settings } from '../flink/flink.ts';
import { callJava, COMPILER_JAR } from '../flink/java.ts';
import { type Filling, migrationStepsOf, type Script, settingsFor, stepsOf } from '../flink/sql-steps.ts';
import { spellingsOf, variablesIn } from '../flink/sql.ts';
import type { Hdfs } from '../hadoop/hdfs.ts';
import { digest } from '../runtime/ids.ts';
import { SHORTEST_SECRET } from '../runtime/mask.ts';
import { Refused } from '../runtime/problem.ts';
import { type FlinkFiles, readDistribution } from './distribution.ts';
import { readAll, type References, textOf } from './references.ts';

/** `code` has the URIs of the files that go with the job, by name. Any other is in the host's working directory. */
type Python = { is: 'python'; code: Record<string, string> } & PythonSpec;
type Sql = { is: 'sql' } & Script & Pick<SqlSpec, 'variablesFrom' | 'migrations'>;
export type PythonOrSql = Python | Sql;

export const PYTHON_DRIVER = 'org.apache.flink.client.python.PythonDriver';
/** It is in a distribution's opt/, where the driver finds it by itself. It must stay off the class path. */
export const PYTHON_JAR = 'flink-python';

export const hasCompiler = ({ files }: FlinkFiles): boolean => Object.keys(files).some((key) => COMPILER_JAR.test(key));

/** The distribution, with what the job needs of opt/. A session gets what any job may need. */
export async function readFlinkFor(
  hdfs: Hdfs,
  distribution: Distribution,
  job: { pythonOrSql?: PythonOrSql } | undefined,
): Promise<FlinkFiles> {
  const is = job?.pythonOrSql?.is;
  const flink = await readDistribution(hdfs, distribution, !job || is === 'python' ? PYTHON_JAR : undefined);
  const hasPython = Object.keys(flink.files).filter((key) => key.startsWith('opt/')).length === 1;
  if (is === undefined || (is === 'sql' ? hasCompiler(flink) : hasPython)) return flink;
  const jar = is === 'sql' ? 'lib/flink-table-runtime' : `opt/${PYTHON_JAR}`;
  throw new Refused(
    'InvalidDistribution',
    `job.${is} needs one ${jar}-${flink.version}.jar in the Flink distribution "${distribution.name}" at ${distribution.path}.`,
  );
}

/** A name from `files` or a path into one of its archives, however it is written. */
export const tidyPath = (path: string): string => path.trim().replace(/^\.\//, '');

/** YARN puts `files` in the working directory of the driver and of every worker, so relative paths serve both. */
function pythonSettings({ executable, files = [], code }: Python, settings: Settings): Settings {
  const sent = Object.values(code);
  const entries = files
    .filter((name) => !code[tidyPath(name)])
    .map((name) => (name.trim().endsWith('.py') ? name.replace(/[^/]*$/, '') || '.' : name).trim());
  const path = [...new Set(entries), settings['python.pythonpath'] ?? []].flat().join(':');
  return {
    ...(path && { 'python.pythonpath': path }),
    ...(sent.length > 0 && { 'python.files': [...sent, settings['python.files'] ?? []].flat().join() }),
    ...(executable && { 'python.executable': executable.trim(), 'python.client.executable': executable.trim() }),
  };
}

export interface Variables extends Filling {
  /** Changes when the secrets may have. */
  version: string;
}

/** Variables are read each time that the script is run, like any Secret. */
export async function readVariables(
  references: References,
  { script, variablesFrom = [], migrations = [] }: Sql,
): Promise<Variables> {
  const sources = await Promise.all(
    variablesFrom.map(({ secretRef }) => readAll(references, 'Secret', secretRef.name)),
  );
  const values = new Map(
    sources.flatMap(({ entries }) => Object.entries(entries).map(([name, content]) => [name, textOf(content)])),
  );
  const names = [...new Set([script, ...migrations.map((each) => each.script)].flatMap(variablesIn))].sort();
  const secrets = names
    .flatMap((name) => values.get(name)?.split('\n') ?? [])
    .flatMap((line) => spellingsOf(line.trim()))
    .filter(({ length }) => length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length);
  return { values, secrets, version: digest([names, sources.map((each) => each.version)]) };
}

export const previousScriptSettings = async (references: References, sql: Sql): Promise<Settings> =>
  settingsFor(stepsOf(sql, await readVariables(references, sql)), 'previous');

/** `folder` is where it is noted which statements have run. */
export const migrationSettings = async (
  references: References,
  sql: Sql,
  due: Migration[],
  folder: string,
): Promise<Settings> => ({
  ...settingsFor(migrationStepsOf(sql, due, await readVariables(references, sql)), 'migrations'),
  'flinkyarn.migrations': folder,
});

/** The driver takes no script from HDFS. So one that goes with the job is put on Python's path, and run as a module. */
function entryOf({ script, module = '', code }: Python): string[] {
  if (script === undefined) return ['-pym', module.trim()];
  return Object.hasOwn(code, tidyPath(script))
    ? ['-pym', tidyPath(script).replace(/\.py$/, '')]
    : ['-py', script.trim()];
}

/** How the driver is called. `settings` are all of the job's. */
export async function callOf(
  references: References,
  pythonOrSql: PythonOrSql,
  args: string[],
  settings: Settings,
): Promise<Omit<Program, 'parallelism'>> {
  if (pythonOrSql.is === 'sql') {
    const steps = stepsOf(pythonOrSql, await readVariables(references, pythonOrSql));
    return { ...callJava('Sql'), settings: settingsFor(steps) };
  }
  const entry = entryOf(pythonOrSql);
  return {
    entryClass: PYTHON_DRIVER,
    args: [...entry, '--', ...args],
    settings: pythonSettings(pythonOrSql, settings),
  };
}
