/** Python and SQL: what is checked and pinned before they run, and how their failures are told. */
import type { FileSpec } from '../../api/host-spec.ts';
import type { PythonSpec, SqlSpec } from '../../api/programs.ts';
import { jobsOf, keySetBy, statementsOf, tidyScript } from '../../flink/sql.ts';
import { pythonTraceback } from '../../flink/traceback.ts';
import type { ArtifactStore } from '../../launch/artifacts.ts';
import { type Driven, DRIVERS, PROMPT } from '../../launch/driver.ts';
import { readKey, type References } from '../../launch/references.ts';
import { adviceOnReserved } from '../../launch/settings.ts';
import type { Revision, RunSpec, Stored } from '../../ledger/revision.ts';
import { sameJson } from '../../runtime/ids.ts';
import { type Problem, Refused } from '../../runtime/problem.ts';
import { shorten } from '../../runtime/shorten.ts';
import { storeFiles } from '../hosts/revision.ts';
import type { Finding } from './finding.ts';

const LARGEST_SCRIPT_KIB = 100;
const LONGEST_QUOTE = 600;

export function drivenOf({ spec, script }: Pick<Revision, 'spec' | 'script'>): Driven | undefined {
  const { python, sql } = spec.program;
  if (sql) return { ...sql, is: 'sql', script: tidyScript(script ?? sql.script ?? '') };
  return python && { ...python, is: 'python' };
}

function checkPath(field: string, path: string, files: FileSpec[]): void {
  const [name, ...inside] = path.trim().replace(/^\.\//, '').split('/');
  const file = files.find((each) => each.name === name);
  if (file && (inside.length === 0 || file.as === 'archive')) return;
  const advice = file
    ? `${name} is not unpacked. Give it as: archive`
    : `files has no ${name || 'such name'}. It has ${files.map((each) => each.name).join(', ') || 'none'}`;
  throw new Refused('InvalidProgram', `job.python.${field} names ${path}, but ${advice}.`);
}

function checkPython({ script, files: imported = [], executable = '' }: PythonSpec, files: FileSpec[]): void {
  if (script?.trim().endsWith('.py') === false) {
    throw new Refused('InvalidProgram', `job.python.script must end in .py, and ${script} does not.`);
  }
  if (script !== undefined) checkPath('script', script, files);
  for (const path of imported) checkPath('files', path, files);
  // A bare name or an absolute path is the nodes' own interpreter.
  if (executable.trim().indexOf('/') > 0) checkPath('executable', executable, files);
}

function checkScript(script: string, multiPart: boolean): void {
  const invalid = (message: string): Refused => new Refused('InvalidScript', message);
  if (Buffer.byteLength(script) > LARGEST_SCRIPT_KIB * 1024)
    throw invalid(`The SQL script is longer than ${LARGEST_SCRIPT_KIB} KiB. Move its tables into a catalog.`);
  const statements = statementsOf(tidyScript(script));
  if (statements.length === 0) throw invalid('The SQL script has no statement.');
  const [first, second] = jobsOf(statements);
  if (first && second && !multiPart) {
    throw invalid(
      `Lines ${first.line} and ${second.line} of the SQL script each start a job, and a FlinkJob is one. Put them between EXECUTE STATEMENT SET BEGIN and END.`,
    );
  }
  for (const statement of statements) {
    const key = keySetBy(statement);
    const advice = key && adviceOnReserved(key);
    if (advice) throw invalid(`Line ${statement.line} of the SQL script cannot set ${key}: ${advice}.`);
  }
}

/** A script that is in the spec needs no second copy. */
async function pinScript(
  references: References,
  { configMapKeyRef: key }: SqlSpec,
  kept: Revision[],
): Promise<string | undefined> {
  if (!key) return undefined;
  const deployed = kept.find(({ spec }) => sameJson(spec.program.sql?.configMapKeyRef, key));
  return deployed?.script ?? new TextDecoder().decode((await readKey(references, 'ConfigMap', key)).content);
}

/** Code in a ConfigMap is copied like a jar, so that a restart or a rollback runs what was deployed. */
export async function pinDriven(
  store: ArtifactStore,
  { program: { python, sql, multiPart }, files = [] }: RunSpec,
  copies: Record<string, Stored>,
  kept: Revision[],
): Promise<Pick<Revision, 'entryClass' | 'script' | 'files'>> {
  if (sql) {
    const script = await pinScript(store.references, sql, kept);
    checkScript(script ?? sql.script ?? '', multiPart);
    return { entryClass: DRIVERS.sql.entryClass, files: copies, script };
  }
  checkPython(python ?? {}, files);
  const code = await storeFiles(
    store,
    files.filter(({ configMapKeyRef }) => configMapKeyRef),
    kept,
  );
  return { entryClass: DRIVERS.python.entryClass, files: { ...copies, ...code } };
}

function sqlProblem(script: string, cause: string, output: string): Problem {
  const reached = output.split('\n').filter((line) => line.startsWith(PROMPT)).length;
  const statement = statementsOf(script)[reached - 1];
  const place = statement && `\nThe statement at line ${statement.line}: ${shorten(statement.text, LONGEST_QUOTE)}`;
  return { reason: 'SqlFailed', message: `${cause}${place ?? ''}` };
}

/** A driver's exception says little. What went wrong, or where, is in `output`, the JobManager's standard output. */
export function inDriversWords(finding: Finding, revision: Revision, output = ''): Finding {
  const driven = drivenOf(revision);
  if (!driven || finding.cause?.reason !== 'MainThrew') return finding;
  const thrown = finding.cause.message.replace(/ \(thrown in main\(\)\)$/, '');
  if (driven.is === 'sql') return { ...finding, cause: sqlProblem(driven.script, thrown, output) };
  const message = shorten(
    pythonTraceback(output) ?? `${thrown}\n${output.trim().split('\n').at(-1)}`,
    2 * LONGEST_QUOTE,
  );
  return { ...finding, cause: { reason: 'PythonFailed', message: message.trim() } };
}
