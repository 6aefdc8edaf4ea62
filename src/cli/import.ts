import { text } from 'node:stream/consumers';
import { split } from 'shlex';
import { APPLICATION_TYPE } from '../ledger/host.ts';
import { Failure, messageOf, Refused } from '../runtime/problem.ts';
import { type HadoopOptions, openClients } from './access/hadoop.ts';
import { readCommandLine } from './importing/command-line.ts';
import { type Imported, type Launch, manifestOf, type Target } from './importing/launch.ts';
import { readApplication } from './importing/running.ts';
import { type Format, harmless, print, printData, remark, yamlOf } from './terminal.ts';

type Options = HadoopOptions & Target & { application?: string[]; all?: boolean; output?: Format };

/** One word is a whole command line in quotes, or `-` for one on standard input. */
async function wordsOf(given: string[]): Promise<string[]> {
  if (given.length !== 1) return given;
  const line = given[0] === '-' ? await text(process.stdin) : (given[0] ?? '');
  try {
    return split(line.replace(/^\s*#.*$/gm, '').replace(/\\[ \t]*\r?\n/g, ''));
  } catch (error) {
    throw new Refused('InvalidCommand', `The command line cannot be read: ${messageOf(error)}. Check its quotes.`);
  }
}

async function fromYarn(options: Options): Promise<Launch[]> {
  const clients = await openClients(options);
  const ids = options.application ?? (await clients.yarn.liveApplications(APPLICATION_TYPE)).map(({ id }) => id).sort();
  const launches: Launch[] = [];
  for (const id of ids) {
    try {
      launches.push(...(await readApplication(clients, id.trim())));
    } catch (error) {
      if (options.application || !(error instanceof Failure)) throw error;
      remark(harmless(`Skipped ${id}: ${error.message}`));
    }
  }
  if (launches.length > 0) return launches;
  throw new Refused(
    'JobNotFound',
    `${clients.tenant.user} runs no Flink job to adopt. Choose another with --user or -n.`,
  );
}

/** Jobs often share a name, and resources cannot. */
function withDistinctNames(all: Imported[]): Imported[] {
  const taken = new Set<string>();
  return all.map(({ manifest, notes }) => {
    let { name } = manifest.metadata;
    for (let number = 2; taken.has(name); number += 1) name = `${manifest.metadata.name}-${number}`;
    taken.add(name);
    return { notes, manifest: { ...manifest, metadata: { ...manifest.metadata, name } } };
  });
}

export async function run(command: string[], options: Options): Promise<void> {
  if ([command.length > 0, options.application, options.all].filter(Boolean).length !== 1) {
    throw new Refused('Usage', 'Give one of: a command line (`import flink run …`), --application ID, or --all.');
  }
  const launches = command.length > 0 ? [readCommandLine(await wordsOf(command))] : await fromYarn(options);
  const all = withDistinctNames(launches.map((launch) => manifestOf(launch, options)));
  const items = all.map(({ manifest }) => manifest);
  if (options.output !== 'json') print(items.map(yamlOf).join('\n---\n'));
  else printData('json', items.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', items });
  for (const { manifest, notes } of all)
    for (const note of notes) remark(harmless(`${manifest.metadata.name}: ${note}`));
}
