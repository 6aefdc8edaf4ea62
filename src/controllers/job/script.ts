/** What the operator has to know of a SQL script before Flink runs it. */
import type { FlinkJobSpec } from '../../api/flink-job.ts';
import type { Migration } from '../../api/programs.ts';
import type { Settings } from '../../flink/flink.ts';
import { currentName } from '../../flink/names.ts';
import { isClusterLevel, isJobLevel } from '../../flink/settings.ts';
import { FIRST_WORDS, findUnrepeatable, isQuery, PRINTS_ROWS } from '../../flink/sql-effects.ts';
import {
  jobsOf,
  optionOf,
  optionsSetBy,
  type Statement,
  statementsOf,
  tidyScript,
  variablesIn,
  withInsertsJoined,
  withWholeSets,
} from '../../flink/sql.ts';
import { remarkOnOption, remarksOn } from '../../launch/remarks.ts';
import { adviceOnReserved, selectSettings } from '../../launch/settings.ts';
import { type Problem, Refused } from '../../runtime/problem.ts';

const LARGEST_SCRIPT_KIB = 100;

const invalid = (message: string): Refused => new Refused('InvalidScript', message);

const isTooLong = (script: string): boolean => Buffer.byteLength(script) > LARGEST_SCRIPT_KIB * 1024;

/** Flink's parser would say the same, but only once a JobManager is up. Another dialect has other words. */
function checkFirstWords(statements: Statement[], subject: string): void {
  if ('table.sql-dialect' in optionsSetBy(statements)) return;
  for (const { line, text } of statements) {
    const [word = ''] = /^[A-Z]+\b/i.exec(text) ?? [];
    if (word && !FIRST_WORDS.includes(word.toUpperCase()))
      throw invalid(`Line ${line} of ${subject} begins with ${word}, as no statement of Flink SQL does.`);
  }
}

export function checkMigrations(migrations: Migration[] = []): void {
  for (const { name, script } of migrations) {
    const statements = statementsOf(tidyScript(script));
    checkFirstWords(statements, `the migration ${name}`);
    const job = jobsOf(statements)[0] ?? statements.find(isQuery);
    if (job)
      throw invalid(`Line ${job.line} of the migration ${name} starts a job. A migration only changes catalogs.`);
  }
}

/** Why a streaming job with this script could not be started a second time. */
export function whyNotRepeatable(script: string, settings: Settings): Problem | undefined {
  const statements = isTooLong(script) ? [] : statementsOf(tidyScript(script));
  const mode = { ...settings, ...optionsSetBy(statements) }['execution.runtime-mode'];
  const found = mode?.trim().toLowerCase() === 'batch' ? undefined : findUnrepeatable(statements);
  const message = `Line ${found?.line} of the SQL script cannot run twice, and the script runs again at each recovery. Move that statement to job.sql.migrations or, if it has run already, remove it. CREATE can also say IF NOT EXISTS.`;
  return found && { reason: 'ScriptNotRepeatable', message };
}

function checkStatements(statements: Statement[], multiPart: boolean): void {
  if (statements.length === 0) throw invalid('The SQL script has no statement.');
  checkFirstWords(statements, 'the SQL script');
  const query = multiPart || PRINTS_ROWS in optionsSetBy(statements) ? undefined : statements.find(isQuery);
  if (query)
    throw invalid(
      `Line ${query.line} of the SQL script is a query whose rows go nowhere. Put INSERT INTO before it, or look at them with flink-yarn sql.`,
    );
  const [first, second] = jobsOf(withInsertsJoined(withWholeSets(statements)));
  if (first && second && !multiPart) {
    throw invalid(
      `Lines ${first.line} and ${second.line} of the SQL script each start a job, and a FlinkJob is one. Put all INSERTs together at the end, or into one statement set.`,
    );
  }
  for (const { line, source } of statements) {
    const key = optionOf(source)?.key;
    const advice = key && adviceOnReserved(key);
    if (advice) throw invalid(`Line ${line} of the SQL script cannot set ${key}: ${advice}.`);
  }
}

/** The operator sizes the cluster, finds the state and reports the parallelism by these. */
const isOfJob = (key: string): boolean =>
  isJobLevel(key) && /^(parallelism\.default|execution\.checkpointing\..*|state\.backend\.type)$/.test(key);

/**
 * Checks a script, and gives the options that take effect only if the operator passes them on. Those with a variable
 * are left out, since the ledger holds no secret. So are the job's own in a script of several jobs, which may differ in them.
 */
export function settingsOfScript(script: string, multiPart: boolean): Settings | undefined {
  if (isTooLong(script))
    throw invalid(`The SQL script is longer than ${LARGEST_SCRIPT_KIB} KiB. Move its tables into a catalog.`);
  const statements = statementsOf(tidyScript(script));
  checkStatements(statements, multiPart);
  const options = optionsSetBy(statements);
  const taken = selectSettings(
    options,
    (key) => variablesIn(options[key] ?? '').length === 0 && (isClusterLevel(key) || (isOfJob(key) && !multiPart)),
  );
  return Object.keys(taken).length > 0 ? taken : undefined;
}

const fieldsOver = ({ job, jobManager, taskManager }: FlinkJobSpec): Record<string, [string, unknown]> => ({
  'parallelism.default': ['job.parallelism', job.multiPart ? undefined : job.parallelism],
  'jobmanager.memory.process.size': ['jobManager.memory', jobManager?.memory],
  'taskmanager.memory.process.size': ['taskManager.memory', taskManager?.memory],
  'taskmanager.numberOfTaskSlots': ['taskManager.slots', taskManager?.slots],
});

export function remarksOnJob(spec: FlinkJobSpec, script = spec.job.sql?.script ?? ''): string[] {
  const options = isTooLong(script) ? {} : optionsSetBy(statementsOf(tidyScript(script)));
  const fields = new Map(Object.entries(fieldsOver(spec)));
  const ofScript = Object.entries(options).flatMap(([key, value]) => {
    const [field, given] = fields.get(currentName(key)) ?? [];
    if (given !== undefined && JSON.stringify(given).replaceAll('"', '') !== value)
      return `The script's ${key} has no effect, since ${field} is set.`;
    if (isClusterLevel(key) && variablesIn(value).length > 0)
      return `The script's ${key} has no effect on the cluster, since it has a variable. Use flinkConfigurationFrom.`;
    if (isOfJob(key) && variablesIn(value).length > 0)
      return `The script's ${key} has a variable, so the operator does not know its value. Write the value itself.`;
    return remarkOnOption(key, value) ?? [];
  });
  return [...remarksOn(spec), ...ofScript];
}
