/** A script as the steps that java/Sql.java takes. */
import { shorten } from '../runtime/shorten.ts';
import type { Settings } from './flink.ts';
import { currentName } from './names.ts';
import { isContext, isQuery, PRINTS_ROWS } from './sql-effects.ts';
import {
  optionOf,
  optionsSetBy,
  type Statement,
  statementsOf,
  tidyScript,
  withInsertsJoined,
  withVariables,
  withWholeSets,
} from './sql.ts';

/** Flink shows no value whose key has "secret" in it, in its logs or over REST. */
const OPTIONS = {
  script: 'flinkyarn.secret.sql',
  previous: 'flinkyarn.secret.previous-sql',
  migrations: 'flinkyarn.secret.migrations',
};
const LONGEST_QUOTE = 600;

type Step =
  /** A text to mask in any failure. */
  | ['secret', string]
  /** An option that the table environment is made with. */
  | ['initial', key: string, value: string]
  /** Makes the table environment. It is `alone` where no other job is planned in the same JVM. */
  | ['start', 'alone' | 'shared']
  | ['set', key: string, value: string]
  /** Without a key, all options. */
  | ['reset', key: string]
  /** An ADD JAR. */
  | ['jar', sql: string]
  /** A statement whose failure is no matter. */
  | ['attempt', sql: string]
  /** A statement of a migration, which java/Migrations.java executes once under this name. */
  | ['migration', name: string, sql: string]
  /** A query whose rows are printed, each behind the marker. */
  | ['query', marker: string, sql: string]
  /** Any other statement. java/SqlPreflight.java decides whether a preflight executes it. */
  | ['statement', sql: string];

function option(sql: string): Step | undefined {
  // A bare SET only lists the options.
  if (/^SET$/i.test(sql)) return ['statement', 'SHOW CURRENT CATALOG'];
  const found = optionOf(sql);
  return found && (found.value === undefined ? ['reset', found.key] : ['set', found.key, found.value]);
}

/** Flink would load a function's jars only when it plans the job, which is too late to hand them on. */
function jarsOf(text: string, sql: string): Step[] {
  if (!/^CREATE (TEMPORARY )?(SYSTEM )?FUNCTION .* USING JAR /i.test(text)) return [];
  return [...sql.matchAll(/\bJAR\s+('[^']*')/gi)].map(([, uri]) => ['jar', `ADD JAR ${uri}`]);
}

function stepsFor(statement: Statement, values: Map<string, string>, marker?: string): Step[] {
  const { line, text, source } = statement;
  const sql = withVariables(source, values, line);
  if (/^ADD JAR\b/i.test(text)) return [['jar', sql]];
  if (marker && isQuery(statement)) return [['query', marker, sql]];
  const step = option(sql) ?? ['statement', sql];
  const jars = jarsOf(text, sql);
  if (jars.length === 0 || !/^CREATE TEMPORARY /i.test(text)) return [step, ...jars];
  // Flink 1.20 fails on a temporary function that names a jar which has been added.
  return [...jars, ['statement', sql.slice(0, sql.search(/\bUSING\s+JAR\b/i))]];
}

export interface Filling {
  values: Map<string, string>;
  /** How Flink may repeat those values, the longest first. */
  secrets: string[];
}

export interface Script {
  script: string;
  /** Other jobs are planned in the same JVM. */
  isInSession?: boolean;
  multiPart?: boolean;
  /** The options that the operator has taken from the script, and gives to Flink with the rest. */
  taken?: string[];
}

/** Each step with the place in the script that a failure names. That has the variables, and not their values. */
export function stepsOf(
  { script, isInSession, multiPart, taken = [] }: Script,
  { values, secrets }: Filling,
): [string, Step][] {
  const statements = withWholeSets(statementsOf(script));
  const marker = optionsSetBy(statements)[PRINTS_ROWS];
  const isTaken = new Set(taken);
  const steps = (multiPart ? statements : withInsertsJoined(statements))
    .flatMap((statement) => {
      const place = `The statement at line ${statement.line}: ${shorten(statement.text, LONGEST_QUOTE)}`;
      return stepsFor(statement, values, marker).map((step): [string, Step] => [place, step]);
    })
    .filter(([, [kind, key]]) => kind !== 'set' || !isTaken.has(currentName(key)));
  // The runtime mode cannot change once the environment is there.
  const leading = steps.findIndex(([, [kind]]) => kind !== 'set');
  const initial = steps.flatMap(([place, step], at): [string, Step][] =>
    step[0] === 'set' && (at < leading || step[1] === 'execution.runtime-mode')
      ? [[place, ['initial', step[1], step[2]]]]
      : [],
  );
  return [
    ...secrets.map((secret): [string, Step] => ['', ['secret', secret]]),
    ...initial,
    ['The start of the script', ['start', isInSession ? 'shared' : 'alone']],
    ...steps,
  ];
}

/** The script's catalogs and options, and then the statements of the migrations. */
export function migrationStepsOf(
  script: Script,
  migrations: Record<'name' | 'script', string>[],
  filling: Filling,
): [string, Step][] {
  const context = statementsOf(script.script).filter(isContext);
  const steps = stepsOf({ ...script, script: context.map(({ source }) => `${source};`).join('\n') }, filling);
  const own = migrations.flatMap(({ name, script: text }) =>
    statementsOf(tidyScript(text)).map(({ source, line, text: quote }, index): [string, Step] => {
      const sql = withVariables(source, filling.values, line);
      const place = `The statement at line ${line} of the migration ${name}: ${shorten(quote, LONGEST_QUOTE)}`;
      return [
        place,
        option(sql) ?? (/^USE\b/i.test(sql) ? ['statement', sql] : ['migration', `${name}.${index + 1}`, sql]),
      ];
    }),
  );
  const isUse = (step: Step): boolean => step[0] === 'statement' && /^USE\b/i.test(step[1]);
  return [...steps.map(([place, step]): [string, Step] => [place, isUse(step) ? ['attempt', step[1]] : step]), ...own];
}

/** In a form that every version's configuration file can hold. */
export const settingsFor = (steps: [string, Step][], which: keyof typeof OPTIONS = 'script'): Settings => ({
  [OPTIONS[which]]: steps
    .map(([place, [kind, ...rest]]) => [kind, place, ...rest].map(encodeURIComponent).join())
    .join(';'),
});
