/** Turns Java stack traces and Flink's logs into a few words that stay the same for the same cause. */
import type { Problem } from '../runtime/problem.ts';
import type { Reason } from '../runtime/reason.ts';
import { shorten } from '../runtime/shorten.ts';
import { pythonTraceback } from './traceback.ts';
import { explainRefusal } from './verdicts.ts';

const LONGEST_CAUSE = 600;
const MESSAGE_LINES = 4;
const TELLING_LINES = 4;

const CAUSED_BY = /^Caused by: (?!\[CIRCULAR)/;
const FRAME = /^\s+(at |\.\.\. \d+ |Suppressed: )/;
const LOG_ENTRY = /^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S* +(?:([A-Z]+) +\S+ +(?:\[[^\]]*\] +)?- )?/;
/** What the REST API puts around a trace. */
const REST_WRAPPING = /^(Internal server error\.|<Exception on server side:|End of exception on server side>)$/;

const linesOf = (text: string): string[] => text.split(/\r?\n/);

/** The exception that this causes also names the program that could not be run. */
const BARE_ERRNO = /: java\.io\.IOException: error=\d+, /;

/** Java prints each cause once. If a suppressed exception has had it first, the end of the chain stands there, indented. */
function sharedCauses(lines: string[]): string[] | undefined {
  const reference = lines.findIndex((line) => line.startsWith('Caused by: [CIRCULAR'));
  const deepest = lines.findLastIndex((line, at) => at < reference && /^\s+Caused by: (?!\[CIRCULAR)/.test(line));
  return deepest < 0
    ? undefined
    : lines.slice(deepest, reference).map((line) => line.replace(/^\s+(?=Caused by: )/, ''));
}

/** The deepest cause with its message or, where it has none, the place that threw it. */
export function rootCause(trace: string): string {
  const lines = linesOf(trace).filter((line) => line.trim() !== '' && !REST_WRAPPING.test(line));
  const deepest = lines.findLastIndex((line) => CAUSED_BY.test(line) && !BARE_ERRNO.test(line));
  const [first = '', ...rest] = sharedCauses(lines) ?? lines.slice(Math.max(deepest, 0));
  const inPython = pythonTraceback([first, ...rest].join('\n'));
  if (inPython) return shorten(inPython, LONGEST_CAUSE);
  const head = first.replace(CAUSED_BY, '').replace(LOG_ENTRY, '').trim();
  const end = rest.findIndex((line) => FRAME.test(line) || LOG_ENTRY.test(line) || line.startsWith('Caused by: '));
  const more = (end < 0 ? rest : rest.slice(0, end)).slice(0, MESSAGE_LINES - 1).map((line) => line.trim());
  const place = /^[\w.$]+$/.test(head) && end === 0 ? /^\s+(at [^\s(]+\([^)]*\))/.exec(rest[0] ?? '')?.[1] : undefined;
  return shorten([head, ...more, ...(place ? [place] : [])].join(' '), LONGEST_CAUSE);
}

/** A log entry with the lines that follow it. Text that is no log is one entry without a level. */
interface Entry {
  level?: string;
  lines: string[];
}

function entriesOf(log: string): Entry[] {
  const entries: Entry[] = [{ lines: [] }];
  for (const line of linesOf(log)) {
    const start = LOG_ENTRY.exec(line);
    if (start) entries.push({ level: start[1] ?? 'INFO', lines: [line.slice(start[0].length)] });
    else entries.at(-1)?.lines.push(line);
  }
  return entries;
}

const MULTI_PART = [
  /Exception: Cannot have more than (?:one execute\(\)|\d+ (?:streaming )?jobs?)/,
  /Exception: Job was submitted in detached mode/,
  // This is how collect() fails under jar-run.
  /Exception: Job client must be a CoordinationRequestGateway/,
  /Exception: The Web Submission Job Client is only able to provide the JobID/,
];

/** main() fails too when the job or the cluster does, through no fault of its own. */
const NOT_THE_PROGRAM =
  /(caused an error|FlinkException): Failed to execute job|\.(JobExecution|JobInitialization|JobCancellation|Duplicate\w+Submission)Exception|OutOfMemoryError: Metaspace/;

export const snapshotInProgram = (path: string): Problem => ({
  reason: 'SnapshotInProgram',
  message: `The program sets a snapshot to restore, ${shorten(path, LONGEST_CAUSE)}. Remove that from the program. To start from that snapshot, set job.initialSavepointPath.`,
});

/** The first that matches applies. `found` is the pattern's group. */
const PROGRAM_ERRORS: [pattern: RegExp, reason: Reason, explain: (found: string, trace: string) => string][] = [
  [
    /entry point class 'org\.codehaus\.|^(?![^]*(?:\tat SC[.$]|reflect\.InvocationTargetException))[^]*\tat \S+\.ClassBodyDemo\.main/,
    'CannotCompile',
    (_found, trace) =>
      `The operator's own classes need the Janino compiler of lib/flink-table-runtime, and no other: ${rootCause(trace)}`,
  ],
  [/Exception: flink-yarn: not planned/, 'NotPlanned', () => 'The rest of the script needs a change of a catalog.'],
  [/Exception: flink-yarn: state does not fit (.*)/, 'StateMismatch', explainRefusal],
  [
    /Exception: flink-yarn: migration in doubt ([\w-]+\.\d+)/,
    'MigrationInDoubt',
    (name) =>
      `Statement ${name.replace(/(.*)\.(.*)/, '$2 of the migration $1')} was begun, and it is not known whether it took effect. Look at the catalog. Then give the migration a new name, with only the statements that have yet to run, or remove it.`,
  ],
  [/Exception: flink-yarn: own snapshot (.*)/, 'SnapshotInProgram', (path) => snapshotInProgram(path).message],
  [
    /(?:ProgramInvocationException: The program's entry point class '|Exception: flink-yarn: no class )([^\s']{1,300})(?:' was not found|$)/m,
    'ClassNotFound',
    (name) => `The jar has no class ${name}. Check job.entryClass, or the jar's manifest.`,
  ],
  [
    /(?:ProgramInvocationException: The program's entry point class '|Exception: flink-yarn: cannot load )([^\s']{1,300})(?:' (?:could not be loaded|caused an exception|threw an error)|$)/m,
    'ClassNotFound',
    (name, trace) => `The class ${name} cannot be loaded: ${rootCause(trace)}`,
  ],
  [
    /ProgramInvocationException: Neither a 'Main-Class', nor a 'program-class' entry/,
    'NoEntryClass',
    () => "The jar's manifest names no program-class or Main-Class. Set job.entryClass.",
  ],
  [
    /(?:ProgramInvocationException: The class|Exception: flink-yarn: not public:) (\S{1,300})(?: must be public|$)/m,
    'ClassNotPublic',
    (name) => `The entry class ${name} is not public.`,
  ],
  [
    /(?:ProgramInvocationException: The class|Exception: flink-yarn: not static:) (\S{1,300})(?: declares a non-static main method|$)/m,
    'MainNotStatic',
    (name) => `The main() of ${name} is not static.`,
  ],
  [
    // Flink says this also of a main() that is private or not static.
    /ProgramInvocationException: The (?:given program class does not have a|class \S+ (?:has no|declares a non-public)) main|Exception: flink-yarn: no main\(\) in (\S+)/,
    'NoMainMethod',
    (name) => `The entry class ${name && `${name} `}has no "public static void main(String[])".`,
  ],
  [
    /Exception: (?:No jobs included in application|The application contains no execute\(\) calls|The program plan could not be fetched|flink-yarn: no job)/,
    'NoJobInProgram',
    () => 'main() returned without starting a job. It must call execute() or executeAsync().',
  ],
  [
    new RegExp(MULTI_PART.map(({ source }) => source).join('|')),
    'MultiPartProgram',
    () =>
      "main() runs more than one job, or waits for a job's result as collect() does. Set job.multiPart to true for such a program.",
  ],
  [
    /IllegalArgumentException: Could not parse value (?:'.{0,1000}' )?for key '(\S{1,300})'/,
    'InvalidConfiguration',
    (key) => `Flink cannot parse the value of ${key}.`,
  ],
  [
    /Exception: flink-yarn: (The (?:statement at line|start of the script).*)/,
    'SqlFailed',
    (place, trace) => `${rootCause(trace)}\n${place}`,
  ],
  [
    /UserSystemExitException/,
    'MainThrew',
    () => 'main() called System.exit(), which would end the JobManager. It must return or throw instead.',
  ],
  [
    // Flink wraps an Exception from main(), but passes an Error on as it is.
    /ProgramInvocationException: The (?:main method|program) caused an error|\tat \S+PackagedProgram\.callMainMethod/,
    'MainThrew',
    (_found, trace) => `${rootCause(trace)} (thrown in main())`,
  ],
];

function explainTrace(trace: string, entryClass: string): Problem | undefined {
  if (NOT_THE_PROGRAM.test(trace)) return undefined;
  for (const [pattern, reason, explain] of PROGRAM_ERRORS) {
    const match = pattern.exec(trace);
    if (match) return { reason, message: explain(match[1] ?? entryClass, trace) };
  }
  return undefined;
}

/** A trace usually starts on the line after the logger's own words, but may start among them. */
function traceOf({ level, lines }: Entry): string {
  const startsBelow = level !== undefined && !FRAME.test(lines[1] ?? '');
  return lines.slice(startsBelow ? 1 : 0).join('\n');
}

/** What is wrong with the user's program, if that is what a REST error, a stack trace or a JobManager's log shows. */
export const explainProgramError = (text: string, entryClass = ''): Problem | undefined =>
  entriesOf(text)
    .map((entry) => explainTrace(traceOf(entry), entryClass))
    .findLast((problem) => problem !== undefined);

/** What a healthy JVM and its libraries print too. */
const NOISE = /^(SLF4J|log4j:|WARNING: |Picked up |NOTE: Picked up )|VM warning: /;

function summarise({ lines: [said = '', ...trace] }: Entry): string {
  return shorten(`${said.trim()} ${rootCause(trace.join('\n'))}`.trim(), LONGEST_CAUSE);
}

/** Output that is no log, such as the JVM's complaint about an option, or an exception that nothing caught. */
function plainOutput(lines: string[]): string[] {
  const said = lines.filter((line) => line.trim() !== '' && !NOISE.test(line));
  if (!said.some((line) => FRAME.test(line))) return said.map((line) => shorten(line.trim(), LONGEST_CAUSE));
  return [rootCause(said.slice(Math.max(said.findIndex((line) => FRAME.test(line)) - 1, 0)).join('\n'))];
}

/** A request that fails, whoever has sent it, ends no process. */
const OF_REQUEST = /^(Exception occurred in REST handler|Unhandled exception\.$)/;

/** Why a process died, from one of its files. Empty if the text does not tell. */
export function tellingLines(log: string): string {
  const entries = entriesOf(log).filter(({ lines }) => !OF_REQUEST.test(lines[0] ?? ''));
  const errors = entries.filter(({ level }) => level === 'ERROR' || level === 'FATAL');
  const traces = entries.filter(({ level, lines }) => level !== undefined && lines.some((line) => FRAME.test(line)));
  const logged = (errors.length > 0 ? errors : traces.slice(-1)).map(summarise);
  // The tail of a log may begin in the middle of an entry.
  const plain = /^\d{4}-\d\d-\d\d[ T]/m.test(log) ? [] : plainOutput(entries[0]?.lines ?? []);
  return [...new Set([...logged, ...plain])].slice(-TELLING_LINES).join('\n');
}

/** Flink has two heartbeats with each TaskManager, and words their timeouts differently. */
const HEARTBEAT = /heartbeat of TaskManager with id .{1,300}timed out/i;

export const missedHeartbeats = (trace: string): boolean => HEARTBEAT.test(trace);

const LOST_TASK_MANAGER =
  /(TaskManager with id \S+ +is no longer reachable|Lost connection to task manager|Connection unexpectedly closed by remote task manager)/;

/** Whether a failure says that a TaskManager fell silent, in which case its tasks may still be running. */
export const lostTaskManager = (trace: string): boolean => missedHeartbeats(trace) || LOST_TASK_MANAGER.test(trace);
