/** Copies local files to HDFS, readable by all: a tenant reads its jar, and NodeManagers share a public distribution. */
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { posix } from 'node:path';
import type { TenantClients } from '../launch/tenant-clients.ts';
import type { Bytes } from '../runtime/bytes.ts';
import { Failure, Refused, Unreachable } from '../runtime/problem.ts';
import { bar, size } from './terminal.ts';

export interface Transfer {
  path: string;
  uri: string;
  size: number;
}

export function destination({ hdfs }: TenantClients, place: string): string {
  const uri = hdfs.qualify(place.trim());
  if (uri !== undefined) return uri.replace(/\/+$/, '');
  throw new Refused('InvalidPath', `--to ${place} is not on this cluster's HDFS. Give a path that starts with /.`);
}

function showProgress(done: number, total: number, name: string): void {
  if (!process.stderr.isTTY) return;
  const line = `${bar(done / total, 24)} ${size(done)} of ${size(total)}  ${name}`;
  process.stderr.write(`\r\x1b[K${line.slice(0, (process.stderr.columns || 80) - 1)}`);
}

function withAdvice(error: unknown, { tenant }: TenantClients): unknown {
  if (!(error instanceof Failure)) return error;
  const advice =
    error instanceof Unreachable
      ? '`flink-yarn doctor` finds the hop that fails. Running this again carries on where it stopped.'
      : `Choose a folder that ${tenant.user} may write with --to, or another Hadoop user with --user.`;
  return new Refused(error.reason, `${error.message}\n${advice}`);
}

/** In the given order, each whole or not at all. */
export async function transfer(clients: TenantClients, files: Transfer[]): Promise<void> {
  const total = files.reduce((sum, file) => sum + file.size, 0);
  let done = 0;
  async function* read({ path, uri }: Transfer): Bytes {
    let sent = 0;
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }) as Bytes) {
      sent += chunk.length;
      showProgress(done + sent, total, posix.basename(uri));
      yield chunk;
    }
  }
  try {
    for (const file of files) {
      await clients.hdfs.makeFolder(posix.dirname(file.uri), 0o755);
      const isNew = await clients.hdfs.create(file.uri, { size: file.size, open: async () => read(file) }, 0o644);
      if (!isNew) throw new Refused('FileExists', `Somebody else has just written ${file.uri}.`);
      done += file.size;
    }
  } catch (error) {
    throw withAdvice(error, clients);
  } finally {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}

async function sha256(bytes: Bytes | undefined): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of bytes ?? []) hash.update(chunk);
  return hash.digest('hex');
}

/** What is at the destination already. */
export async function compare({ hdfs }: TenantClients, file: Transfer): Promise<'absent' | 'same' | 'different'> {
  const status = await hdfs.status(file.uri);
  if (!status) return 'absent';
  if (status.isFolder) throw new Refused('InvalidPath', `${file.uri} is a folder. Choose another place with --to.`);
  if (status.size !== file.size) return 'different';
  const [ours, theirs] = await Promise.all([sha256(createReadStream(file.path)), hdfs.open(file.uri).then(sha256)]);
  return ours === theirs ? 'same' : 'different';
}
