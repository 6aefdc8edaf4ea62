import { APPLICATION_TYPE } from '../ledger/host.ts';
import { Failure, Refused } from '../runtime/problem.ts';
import { type HadoopOptions, openClients } from '../access/hadoop.ts';
import { readFile, readWords } from '../import/files.ts';
import type { Launch } from '../import/launch.ts';
import type { Target } from '../import/manifest.ts';
import { manifestsOf, objectionsTo } from '../import/results.ts';
import { readApplication } from '../import/running.ts';
import { type Format, harmless, print, printData, remark, yamlOf } from './terminal.ts';

type Options = HadoopOptions & Target & { filename?: string[]; application?: string[]; all?: boolean; output?: Format };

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

async function launchesFrom(command: string[], options: Options): Promise<Launch[]> {
  if ([command.length > 0, options.filename, options.application, options.all].filter(Boolean).length !== 1) {
    throw new Refused(
      'Usage',
      'Give one of: a command line (`import flink run …`), -f FILE, --application ID, or --all.',
    );
  }
  if (options.filename) return (await Promise.all(options.filename.map(readFile))).flat();
  return command.length > 0 ? readWords(command) : fromYarn(options);
}

export async function run(command: string[], options: Options): Promise<void> {
  const all = manifestsOf(await launchesFrom(command, options), options);
  const items = all.map(({ manifest }) => manifest);
  if (options.output !== 'json') print(items.map(yamlOf).join('\n---\n'));
  else printData('json', items.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', items });
  for (const imported of all) {
    const notes = new Set([...imported.notes, ...(await objectionsTo(imported))]);
    for (const note of notes) remark(harmless(`${imported.manifest.metadata.name}: ${note}`));
  }
}
