/** A script for Flink's SQL client as job.sql. What the operator takes as fields moves out of it, and so do its secrets. */
import { currentName } from '../flink/names.ts';
import { hasCredentialInUrl, isClusterLevel, isSensitive } from '../flink/settings.ts';
import { jobsOf, optionOf, type Statement, statementsOf, tidyScript, variablesIn } from '../flink/sql.ts';
import { remarkOnOption } from '../launch/remarks.ts';
import { adviceOnReserved } from '../launch/settings.ts';
import type { Launch } from './launch.ts';

const OPTION_IN_TABLE = /'([\w.-]{1,200})'(\s{0,100}=\s{0,100})'((?:[^']|''){1,10000})'/g;
const BUILT_IN = /^(datagen|print|blackhole|filesystem)$/;

/** Says whether the launch now has what the statement did. */
function moveOut({ text, source }: Statement, launch: Launch, varying: Set<string>): boolean {
  const jar = /^ADD JAR '(?!hdfs:)([^']+)'$/i.exec(text)?.[1];
  if (jar) launch.classpath.push(jar);
  const { key, value } = optionOf(source) ?? {};
  if (key === undefined || value === undefined) return jar !== undefined || /^(QUIT|EXIT|CLEAR|HELP)$/i.test(text);
  // Only the script has variables.
  const name = currentName(key);
  if (variablesIn(value).length > 0 || varying.has(name)) return false;
  const moves =
    isClusterLevel(name) ||
    name === 'parallelism.default' ||
    Boolean(adviceOnReserved(name) ?? remarkOnOption(name, value));
  if (moves) launch.settings[name] = value;
  return moves;
}

/** The options that do not have one value for the whole script, and so cannot be a field. */
function varyingIn(statements: Statement[]): Set<string> {
  const [seen, varying] = [new Set<string>(), new Set<string>()];
  const [firstJob] = jobsOf(statements);
  let isLate = false;
  for (const statement of statements) {
    isLate ||= statement === firstJob;
    const option = optionOf(statement.source);
    if (!option) continue;
    const name = currentName(option.key);
    const resetsAll = name === '';
    if (resetsAll) for (const each of seen) varying.add(each);
    else if (isLate || seen.has(name)) varying.add(name);
    else seen.add(name);
  }
  return varying;
}

function withVariablesForSecrets(script: string): string {
  const names = new Map<string, string>();
  return script.replace(OPTION_IN_TABLE, (written, key: string, equals: string, value: string) => {
    if (!(isSensitive(key) || hasCredentialInUrl(value)) || value.includes('${')) return written;
    const stem = key.toUpperCase().replace(/\W/g, '_');
    const name = names.get(`${key}=${value}`) ?? (names.size === 0 ? stem : `${stem}_${names.size + 1}`);
    names.set(`${key}=${value}`, name);
    return `'${key}'${equals}'\${${name}}'`;
  });
}

/** `scripts` run one after another. */
export function withSql(given: Launch, scripts: string[]): Launch {
  const launch = structuredClone(given);
  const parsed = scripts.map(tidyScript).map((script) => ({ script, statements: statementsOf(script) }));
  const varying = varyingIn(parsed.flatMap(({ statements }) => statements));
  const kept = parsed.map(({ script, statements }) => {
    const moved = statements.filter((statement) => moveOut(statement, launch, varying));
    const pieces = [{ end: 0 }, ...moved].map(({ end }, at) =>
      script.slice(end, moved[at]?.start).replace(/^[ \t]*\n/, ''),
    );
    const last = statements.at(-1);
    const isOpen = last && last !== moved.at(-1) && script[last.end - 1] !== ';' && scripts.length > 1;
    return pieces.join('').trim() + (isOpen ? '\n;' : '');
  });
  const whole = `${kept.filter(Boolean).join('\n\n')}\n`;
  const statements = statementsOf(whole);
  const last = (wanted: string): string | undefined =>
    statements.flatMap(({ source }) => optionOf(source) ?? []).findLast(({ key }) => key === wanted)?.value;
  const jobs = statements.filter(({ text }) => /^(INSERT|EXECUTE)\b/i.test(text)).length;
  const isInTurn = jobs > 1 && /^true$/i.test(last('table.dml-sync') ?? launch.settings['table.dml-sync'] ?? '');
  if (jobs === 0)
    launch.notes.push('The script has no INSERT, and only a job that writes to a table is of use on YARN.');
  if (statements.some(({ text }) => /^(SELECT|WITH)\b/i.test(text)))
    launch.notes.push(
      'A SELECT by itself starts a job whose rows nobody sees. Remove it, or put INSERT INTO before it.',
    );
  if (jobs > 1 && !isInTurn && !statements.some(({ text }) => /^BEGIN STATEMENT SET$/i.test(text)))
    launch.notes.push(
      'Its INSERTs run together, as one job. To run batch jobs in turn, set job.multiPart and table.dml-sync.',
    );
  const connectors = new Set(
    [...whole.matchAll(OPTION_IN_TABLE)].flatMap(([, key, , value = '']) =>
      key === 'connector' && !BUILT_IN.test(value) ? value : [],
    ),
  );
  if (connectors.size > 0)
    launch.notes.push(
      `Flink has no connector ${[...connectors].join(' or ')} built in. Its jar must be under files, or in the distribution.`,
    );
  if (statements.some(({ text }) => /^CREATE .* USING JAR '(?!hdfs:)/i.test(text)))
    launch.notes.push('The script runs on YARN, so put the jars after USING JAR on HDFS, and name them there.');
  if (isInTurn) launch.settings['execution.target'] = 'yarn-application';
  return {
    ...launch,
    name: last('pipeline.name'),
    sql: { script: withVariablesForSecrets(whole) },
    ...(isInTurn && { fields: { job: { multiPart: true } } }),
  };
}
