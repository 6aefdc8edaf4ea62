import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { readJar } from '../flink/jar.ts';
import { Refused } from '../runtime/problem.ts';
import { type HadoopOptions, openClients } from './access/hadoop.ts';
import { print, remark, size } from './terminal.ts';
import { compare, destination, transfer } from './transfer.ts';

export async function run(path: string, options: HadoopOptions & { to?: string; overwrite?: boolean }): Promise<void> {
  const local = await stat(path).catch(() => undefined);
  if (!local?.isFile()) throw new Refused('NotFound', `There is no file ${path}. Give the jar that your build made.`);
  const { entryClass } = await readJar(path, path);
  const clients = await openClients(options);
  const to = destination(clients, options.to ?? `/user/${clients.tenant.user}/jars`);
  const file = { path, size: local.size, uri: /\.jar$/i.test(to) ? to : `${to}/${basename(path)}` };

  const found = await compare(clients, file);
  if (found === 'different') {
    if (!options.overwrite) {
      throw new Refused(
        'FileExists',
        `${file.uri} exists with other content. Give this version a name of its own with --to, or pass --overwrite.`,
      );
    }
    await clients.hdfs.remove(file.uri);
  }
  if (found !== 'same') await transfer(clients, [file]);

  remark(found === 'same' ? 'It is there already.' : `Uploaded ${size(file.size)} as ${clients.tenant.user}.`);
  if (found === 'different') remark('Running jobs keep the old jar until `flink-yarn restart NAME`.');
  if (!entryClass) remark('Its manifest names no main class, so a FlinkJob that runs it needs job.entryClass.');
  print(file.uri);
}
