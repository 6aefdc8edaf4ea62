/**
 * Runs the few classes of java/ in a JobManager. They travel as source, and the Janino compiler that is in Flink's table
 * runtime compiles them there, against that very version of Flink.
 */
import { readFileSync } from 'node:fs';
import type { Program } from './flink.ts';

export type Call = Pick<Program, 'entryClass' | 'args'>;

/** Its first argument is the body of a class, or `@` and a file with that. The others go to that class's main(). */
export const COMPILER = 'org.codehaus.commons.compiler.samples.ClassBodyDemo';
export const COMPILER_JAR = /^lib\/flink-table-runtime\b.*\.jar$/;

/** Flink runs no main() without a jar. This is a zip file with no entries. */
export const EMPTY_JAR: Buffer = Buffer.from('504b0506'.padEnd(44, '0'), 'hex');

const STATE_CHECK = [
  'StateCheck',
  'End',
  'Fit',
  'Matching',
  'Snapshot',
  'Operator',
  'Operators',
  'SqlOperators',
  'Columns',
  'Program',
];

/** The classes that each one uses. */
const CLASSES = {
  Compile: [],
  Gate: ['Preflight', 'Restore', 'Executions', 'WarmUp', ...STATE_CHECK],
  Lease: ['Witnesses', 'Gauges', 'LiveHeap', 'Container'],
  Preflight: STATE_CHECK,
  Restore: ['Executions', 'Preflight', ...STATE_CHECK],
  Sql: ['SqlPreflight', 'ConnectorBlocker', 'SinkNames', 'Migrations'],
  WarmUp: [],
  Znodes: [],
} satisfies Record<string, string[]>;

type JavaClass = keyof typeof CLASSES;

/** The imports of a class and of those that it uses, and then the classes. */
function readSource(name: JavaClass): string {
  const lines = [name, ...CLASSES[name]].flatMap((each) =>
    readFileSync(new URL(`../../java/${each}.java`, import.meta.url), 'utf8').split('\n'),
  );
  const isImport = (line: string): boolean => line.startsWith('import ');
  return [...new Set(lines.filter(isImport)), ...lines.filter((line) => !isImport(line))].join('\n');
}

const sources = new Map<JavaClass, string>();

function sourceOf(name: JavaClass): string {
  const source = sources.get(name) ?? readSource(name);
  sources.set(name, source);
  return source;
}

/** One file to compile. */
export const packageOf = (packageName: string, name: JavaClass): string => `package ${packageName};\n${sourceOf(name)}`;

export function callJava(name: JavaClass, args: string[] = []): Call {
  const classes = sourceOf(name).replace(/^final class/gm, 'static $&');
  const main = `public static void main(String[] args) throws Throwable { ${name}.main(args); }`;
  return { entryClass: COMPILER, args: [`${classes}\n${main}`, ...args] };
}

/** A call as the arguments of a class that wraps it. If Flink saw a `-py` among those, it would call Python's driver itself. */
export const asArguments = ({ entryClass = '', args }: Call): string[] => [entryClass, ...args.map((arg) => `_${arg}`)];
