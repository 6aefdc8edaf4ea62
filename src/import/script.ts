/** From the commands of a shell script to a launch for each that submits something. */
import { posix } from 'node:path';
import { messageOf, Refused } from '../runtime/problem.ts';
import { type ReadFile, readCommandLine, readSqlClient, submissionIn } from './command-line.ts';
import { type Launch, nameOf } from './launch.ts';
import type { ShellCommand } from './shell.ts';

const MOST_LAUNCHES = 500;
/** Leaving these out changes nothing about a job. */
const TRIVIAL =
  /^(echo|printf|cd|pushd|popd|set|exit|return|sleep|test|\[|:|true|false|wait|trap|pwd|date|dirname|basename|readlink|cat|tee|tail|grep|awk|sed)$/;

function notesOn({ line, unknown, environment, isConditional, output }: ShellCommand, launch: Launch): string[] {
  const used = JSON.stringify(launch);
  const kept = unknown.filter((part) => used.includes(JSON.stringify(part).slice(1, -1)));
  return [
    ...environment.map(
      (name) =>
        `The variable ${name} is left out: the YarnCluster gives the user, Hadoop's configuration and Flink's defaults.`,
    ),
    ...(kept.length > 0 ? [`Only a running shell could expand ${kept.join(', ')}. Replace each with its value.`] : []),
    ...(isConditional ? [`Line ${line} runs only under a condition. Apply this manifest only if that holds.`] : []),
    ...(output === undefined ? [] : [`The redirection with ">" is left out. Use flink-yarn logs.`]),
  ];
}

/** As with Flink's client, a job that names no target goes to the session that was started or attached last. */
function inSession(launch: Launch, session: Launch | undefined): Launch {
  const { settings } = launch;
  const isFree = !('yarn.application.id' in settings) && /^(yarn-session)?$/.test(settings['execution.target'] ?? '');
  if (!session || launch.kind !== 'FlinkJob' || !isFree) return launch;
  const id = session.settings['yarn.application.id'];
  if (id !== undefined) return { ...launch, settings: { ...settings, 'yarn.application.id': id } };
  return { ...launch, session: nameOf(session) };
}

const isAttachment = ({ kind, settings }: Launch): boolean =>
  kind === 'FlinkSession' && 'yarn.application.id' in settings;

const jobFor = (attachment: Launch): Launch => ({
  ...attachment,
  kind: 'FlinkJob',
  notes: [
    ...attachment.notes,
    '-id starts no session, so there is no FlinkSession. A job runs there with session.applicationId.',
  ],
});

async function launchOf(command: ShellCommand, read: ReadFile): Promise<Launch | undefined> {
  const { words, input, line } = command;
  const submission = submissionIn(words);
  if (!submission) return undefined;
  try {
    const launch =
      submission.program === 'sql-client'
        ? await readSqlClient(submission.args, input, read)
        : readCommandLine(submission);
    return { ...launch, notes: [...launch.notes, ...notesOn(command, launch)] };
  } catch (error) {
    if (!(error instanceof Refused) || line === 0) throw error;
    throw new Refused(error.reason, `Line ${line}: ${messageOf(error)}`);
  }
}

export async function launchesOf(commands: ShellCommand[], read: ReadFile): Promise<Launch[]> {
  const written = new Map<string, string>();
  const launches = new Map<string, Launch>();
  const others = new Set<string>();
  let [session, previous]: (Launch | undefined)[] = [];
  for (const command of commands) {
    const {
      words: [name = ''],
      input,
      output,
      line,
    } = command;
    if (previous && name.startsWith('-'))
      throw new Refused(
        'InvalidCommand',
        `Line ${line} starts with an option. End the line before it with a backslash.`,
      );
    if (name === 'cat' && output !== undefined && input && 'text' in input) written.set(output, input.text);
    const launch = await launchOf(command, async (path) => written.get(path) ?? read(path));
    previous = launch && inSession(launch, session);
    if (launch?.kind === 'FlinkSession') session = launch;
    // `start` and `restart` often run the same command.
    if (previous) launches.set(JSON.stringify({ ...previous, notes: [] }), previous);
    else if (!TRIVIAL.test(name)) others.add(posix.basename(name));
    if (launches.size > MOST_LAUNCHES)
      throw new Refused('InvalidCommand', `The script starts more than ${MOST_LAUNCHES} jobs. Split it.`);
  }
  const started = [...launches.values()].filter((launch) => !isAttachment(launch));
  const [first, ...rest] = started.length > 0 ? started : [...launches.values()].map(jobFor);
  if (!first)
    throw new Refused(
      'InvalidCommand',
      'Expected a command line of `flink run`, `flink run-application`, `yarn-session.sh` or `sql-client.sh`.',
    );
  const left =
    others.size > 0 ? [`The script's other commands are left out: ${[...others].slice(0, 20).join(', ')}.`] : [];
  return [{ ...first, notes: [...first.notes, ...left] }, ...rest];
}
