/** Python and SQL: what is checked and pinned before they run, and how their failures are told. */
import type { FileSpec } from '../../api/host-spec.ts';
import type { PythonSpec, SqlSpec } from '../../api/programs.ts';
import { COMPILER } from '../../flink/java.ts';
import { tidyScript } from '../../flink/sql.ts';
import { pythonTraceback } from '../../flink/traceback.ts';
import { type ArtifactStore, hasName } from '../../launch/artifacts.ts';
import { type PythonOrSql, PYTHON_DRIVER, tidyPath } from '../../launch/driver.ts';
import { copiedFiles } from '../../launch/folders.ts';
import { readKey, type References } from '../../launch/references.ts';
import { declaredSettings } from '../../launch/settings.ts';
import type { Revision, RunSpec, Stored } from '../../ledger/revision.ts';
import { sameJson } from '../../runtime/ids.ts';
import { memoized } from '../../runtime/memoized.ts';
import { type Problem, Refused } from '../../runtime/problem.ts';
import { shorten } from '../../runtime/shorten.ts';
import { storeFiles } from '../hosts/revision.ts';
import { styleOf } from '../hosts/run-spec.ts';
import { checkMigrations, settingsOfScript, whyNotRepeatable } from './script.ts';

const LONGEST_TRACEBACK = 1200;

export function pythonOrSqlOf({ spec, script, scriptSettings = {}, files }: Revision): PythonOrSql | undefined {
  const { python, sql, multiPart } = spec.program;
  const isInSession = styleOf({ spec }).host === 'borrowed';
  const taken = Object.keys(scriptSettings);
  if (sql) return { ...sql, is: 'sql', script: tidyScript(script ?? sql.script ?? ''), isInSession, multiPart, taken };
  const code = Object.entries(files).flatMap(([name, copy]) => (hasName(copy, name) ? [[name, copy.uri]] : []));
  return python && { ...python, is: 'python', code: Object.fromEntries(code) as Record<string, string> };
}

/** The Python files that go with a job that is submitted, so that new code needs no new host. */
export function codeOf(spec: RunSpec): string[] {
  const { script, files: imported = [] } = spec.program.python ?? {};
  // A script with a further dot in its name could not be run as a module.
  const names = [script && /^[^.]+\.py$/.test(tidyPath(script)) ? script : [], imported].flat().map(tidyPath);
  const isCode = ({ name, as, secretKeyRef }: FileSpec): boolean =>
    names.includes(name) && as === 'file' && !secretKeyRef;
  return styleOf({ spec }).start === 'submit' ? (spec.files ?? []).filter(isCode).map(({ name }) => name) : [];
}

function checkPath(field: string, path: string, files: FileSpec[]): void {
  const [name, ...inside] = tidyPath(path).split('/');
  const file = files.find((each) => each.name === name);
  if (file && (inside.length === 0 || file.as === 'archive')) return;
  const advice = file
    ? `${name} is not unpacked. Give it as: archive`
    : `files has no ${name || 'such name'}. It has ${files.map((each) => each.name).join(', ') || 'none'}`;
  throw new Refused('InvalidProgram', `job.python.${field} names ${path}, but ${advice}.`);
}

/** In a session, a path may be among the session's own files. */
function checkPython(spec: RunSpec, copies: Record<string, Stored>): void {
  const { script, files: imported = [], executable = '' }: PythonSpec = spec.program.python ?? {};
  // A folder is to Python what an unpacked archive is.
  const files = (spec.files ?? []).map(
    (file): FileSpec => (copiedFiles(file, copies).length > 0 ? { ...file, as: 'archive' } : file),
  );
  if (script?.trim().endsWith('.py') === false) {
    throw new Refused('InvalidProgram', `job.python.script must end in .py, and ${script} does not.`);
  }
  if (styleOf({ spec }).host === 'borrowed') {
    const misplaced = files.find(({ name }) => !codeOf({ ...spec, files }).includes(name));
    if (!misplaced) return;
    throw new Refused(
      'InvalidProgram',
      `A job in a session can bring only the plain files that job.python names. Put ${misplaced.name} among the session's files.`,
    );
  }
  if (script !== undefined) checkPath('script', script, files);
  for (const path of imported) checkPath('files', path, files);
  // A bare name or an absolute path is the nodes' own interpreter.
  if (executable.trim().indexOf('/') > 0) checkPath('executable', executable, files);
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
export async function pinPythonOrSql(
  store: ArtifactStore,
  spec: RunSpec,
  copies: Record<string, Stored>,
  kept: Revision[],
): Promise<Pick<Revision, 'entryClass' | 'script' | 'scriptSettings' | 'files'>> {
  const { sql, multiPart } = spec.program;
  if (sql) {
    checkMigrations(sql.migrations);
    const script = await pinScript(store.references, sql, kept);
    const scriptSettings = settingsOfScript(script ?? sql.script ?? '', multiPart);
    return { entryClass: COMPILER, files: copies, script, ...(scriptSettings && { scriptSettings }) };
  }
  checkPython(spec, copies);
  const code = await storeFiles(
    store,
    (spec.files ?? []).filter(({ configMapKeyRef }) => configMapKeyRef),
    kept,
  );
  return { entryClass: PYTHON_DRIVER, files: { ...copies, ...code } };
}

/** Python's driver throws an exception that says little. The traceback is in `output`, which it has printed. */
export function inPythonsWords(cause: Problem, { spec }: Revision, output = ''): Problem {
  if (!spec.program.python || cause.reason !== 'MainThrew') return cause;
  const thrown = cause.message.replace(/ \(thrown in main\(\)\)$/, '');
  const message = pythonTraceback(output) ?? `${thrown}\n${output.trim().split('\n').at(-1)}`;
  return { reason: 'PythonFailed', message: shorten(message, LONGEST_TRACEBACK).trim() };
}

/** For a revision whose runs follow each other. A batch script may well create what it fills. */
export const unrepeatableIn = memoized(({ spec, script }: Revision): Problem | undefined =>
  spec.program.sql && !spec.program.multiPart
    ? whyNotRepeatable(script ?? spec.program.sql.script ?? '', declaredSettings(spec))
    : undefined,
);
