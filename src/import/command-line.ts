/** Reads the command lines of `flink run`, `flink run-application`, `yarn-session.sh` and `sql-client.sh`. Nothing is run. */
import { posix } from 'node:path';
import { PYTHON_DRIVER } from '../launch/driver.ts';
import { Refused } from '../runtime/problem.ts';
import { closest } from '../runtime/spelling.ts';
import { MAIN } from './drivers.ts';
import { type Flag, RUN_FLAGS, SQL_CLIENT_FLAGS, YARN_FLAGS } from './flags.ts';
import { emptyLaunch, type Launch } from './launch.ts';
import type { ShellCommand } from './shell.ts';
import { withSql } from './sql.ts';

const invalid = (message: string): Refused => new Refused('InvalidCommand', message);

/** Also `-Dkey=value`, `--flag=value` and `-p4`. */
function recognise(flags: Flag[], word: string): { found: Flag; typed: string; attached?: string } {
  const [, typed = word, attached] =
    /^(-y?D)(.+)$/s.exec(word) ?? /^(-[\w-]+)=(.*)$/s.exec(word) ?? /^(-[a-z]+)(\d.*)$/.exec(word) ?? [];
  const found = flags.find(({ names }) => names.includes(typed));
  if (found) return { found, typed, attached };
  const meant = closest(
    typed,
    flags.flatMap(({ names }) => names),
  );
  const advice = meant ? `Did you mean ${meant}?` : "The program's own arguments go after its jar.";
  throw invalid(`Flink has no option ${typed}. ${advice}`);
}

const isPython = ({ settings }: Launch): boolean => settings[MAIN] === PYTHON_DRIVER;

const isVariable = (word: string): boolean => /^(\$(\w+|[@*]|\{[^{}]*(\{[^{}]*\}[^{}]*)?\}|\(.*\))|`.*`)$/s.test(word);

/** Whether a variable whose value is unknown holds options, and not the jar. */
function holdsFlags(flags: Flag[], [word = '', next = '']: string[]): boolean {
  if (!isVariable(word) || /jar/i.test(word)) return false;
  return (
    /\.jar$|^-y?D./.test(next) ||
    (isVariable(next) && !/^\$\{?[@*]/.test(next)) ||
    flags.some(({ names }) => names.includes(next))
  );
}

/** Takes the flags off the front of `words`. As in Flink, the first other word ends them. */
function readFlags(flags: Flag[], words: string[], launch: Launch): void {
  const isProgramsOwn = (word: string): boolean =>
    (launch.jar !== undefined || isPython(launch)) &&
    word !== '--' &&
    !/^-y?D./.test(word) &&
    !flags.some(({ names }) => names.includes(word));
  const isOption = (word: string): boolean =>
    word.startsWith('-') || (flags === RUN_FLAGS ? holdsFlags(flags, words) : isVariable(word));
  while (words[0] !== undefined && isOption(words[0]) && !isProgramsOwn(words[0])) {
    const word = words.shift() ?? '';
    if (word === '--') return;
    if (isVariable(word)) {
      launch.notes.push(`The options in ${word} are left out, since its value is not known.`);
      continue;
    }
    const { found, typed, attached } = recognise(flags, word);
    const value = found.takesValue ? (attached ?? words.shift()) : '';
    if (value === undefined) throw invalid(`${typed} needs a value.`);
    found.apply(launch, value, typed);
  }
}

/** `words` are those after the flags. A Python job's jar is one that it depends on. */
function withProgram({ jar: named, ...launch }: Launch, words: string[]): Launch {
  const jar = isPython(launch) ? undefined : (named ?? words.shift());
  const args = [...launch.args, ...words];
  if (isPython(launch)) return { ...launch, args, classpath: [launch.classpath, named ?? []].flat() };
  if (jar === undefined) throw invalid('The command line names no jar. It comes after the options.');
  return { ...launch, jar, args };
}

export interface Submission {
  program: 'run' | 'run-application' | 'yarn-session' | 'sql-client';
  args: string[];
}

/** These only talk about a command. */
const QUOTING = /^(echo|printf|e?grep|pgrep|pkill|logger|which|type|ls|chmod|cp|test|\[)$/;

/** Whatever stands before Flink's command, such as nohup, sudo or a prompt, is passed over. */
export function submissionIn(words: string[]): Submission | undefined {
  if (QUOTING.test(words[0] ?? '')) return undefined;
  for (const [at, word] of words.entries()) {
    const before = words[at - 1] ?? 'flink';
    const isAction =
      (word === 'run' || word === 'run-application') && (/flink/i.test(posix.basename(before)) || isVariable(before));
    const script = /^(?:flink-)?(yarn-session|sql-client)(?:\.sh)?$/.exec(posix.basename(word))?.[1];
    // `yarn-session` by itself is also a target.
    const program = isAction ? word : word !== 'yarn-session' && script;
    if (program) return { program, args: words.slice(at + 1) } as Submission;
  }
  return undefined;
}

export function readCommandLine({ program, args }: Submission): Launch {
  const isJob = program !== 'yarn-session';
  const [launch, words] = [emptyLaunch(isJob ? 'FlinkJob' : 'FlinkSession'), [...args]];
  if (program === 'run-application') launch.settings['execution.target'] = 'yarn-application';
  readFlags(isJob ? RUN_FLAGS : YARN_FLAGS, words, launch);
  if (!isJob && words.length > 0) throw invalid(`yarn-session.sh takes only options, and "${words[0]}" is none.`);
  return isJob ? withProgram(launch, words) : launch;
}

/** `undefined` for a file that is not there. */
export type ReadFile = (path: string) => Promise<string | undefined>;

export async function readSqlClient(args: string[], input: ShellCommand['input'], read: ReadFile): Promise<Launch> {
  const [launch, words] = [emptyLaunch('FlinkJob'), args.slice(/^(embedded|gateway)$/.test(args[0] ?? '') ? 1 : 0)];
  readFlags(SQL_CLIENT_FLAGS, words, launch);
  if (words.length > 0) throw invalid(`sql-client.sh takes only options, and "${words[0]}" is none.`);
  const given = (flag: string): string[] => launch.args.filter((_, at) => at % 2 === 1 && launch.args[at - 1] === flag);
  const files = [...given('-f'), ...(input && 'path' in input ? [input.path] : [])];
  const typed = [...given('-u'), ...(input && 'text' in input ? [input.text] : [])];
  if (files.length + typed.length === 0) throw invalid('sql-client.sh is given no script. Name one with -f.');
  const paths = [...given('-i'), ...files];
  const texts = await Promise.all(paths.map(read));
  const missing = paths.filter((_, at) => texts[at] === undefined);
  const named = { ...launch, args: [], file: files[0] };
  if (missing.length === 0) return withSql(named, [...texts.map(String), ...typed]);
  return { ...named, sql: {}, notes: [...launch.notes, `There is no file ${missing.join(' or ')} to read here.`] };
}
