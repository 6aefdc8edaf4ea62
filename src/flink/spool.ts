import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Bytes, MiB, type Source } from '../runtime/bytes.ts';
import { Refused } from '../runtime/problem.ts';
import { type JarInfo, readJar } from './jar.ts';

/** A download, held so that it can be checked before it is sent on. Whoever spools it must discard it. */
export interface Spooled extends Source {
  sha256: string;
  /** Given the program that is to run, it also refuses a main() that is not static. */
  readJar(program?: JarInfo): Promise<JarInfo>;
  discard(): Promise<void>;
}

/** `what` names the content in messages, and `namespace` is whose it is. */
export type Spool = (bytes: Bytes, what: string, namespace?: string) => Promise<Spooled>;

const LARGEST_MIB = 4096;
/** Each access to the disk costs a turn of the event loop, and those of a busy operator are long. */
const BUFFER = { highWaterMark: MiB };

/** Where the size is known beforehand, this saves the download. */
export function checkFileSize(what: string, size: number, mostMiB = LARGEST_MIB): void {
  if (size > mostMiB * MiB) throw new Refused('FileTooLarge', `${what} is larger than ${mostMiB} MiB.`);
}

/** Spools into a folder of its own under `parent`, which only this user can enter. */
export const spoolUnder =
  (parent: string, mostMiB: number): Spool =>
  async (bytes, what) => {
    const folder = await mkdtemp(join(parent, `flink-yarn-spool-${process.pid}-`));
    const path = join(folder, 'content');
    const discard = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 });
    const hash = createHash('sha256');
    let size = 0;
    async function* measured(): Bytes {
      for await (const chunk of bytes) {
        size += chunk.length;
        checkFileSize(what, size, mostMiB);
        hash.update(chunk);
        yield chunk;
      }
    }
    try {
      await pipeline(measured(), createWriteStream(path, { mode: 0o600, ...BUFFER }));
    } catch (error) {
      await discard();
      throw error;
    }
    return {
      size,
      sha256: hash.digest('hex'),
      open: async () => createReadStream(path, BUFFER),
      readJar: (program) => readJar(path, what, program),
      discard,
    };
  };

/** Removes what an ended process has left. Call it before the first spool: in a container, that process had this one's id. */
export async function sweepSpools(parent = tmpdir()): Promise<void> {
  for (const name of await readdir(parent)) {
    const pid = Number(/^flink-yarn-spool-(\d+)-/.exec(name)?.[1]);
    if (pid === process.pid || (pid && hasEnded(pid)))
      await rm(join(parent, name), { recursive: true }).catch(() => {});
  }
}

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

export const diskSpool: Spool = spoolUnder(tmpdir(), LARGEST_MIB);
