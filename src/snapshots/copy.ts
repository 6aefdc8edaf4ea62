/** Copies a savepoint to another cluster's HDFS. A savepoint names its files by relative paths, and a checkpoint does not. */
import { createHash } from 'node:crypto';
import PQueue from 'p-queue';
import type { Hdfs } from '../hadoop/hdfs.ts';
import type { Bytes } from '../runtime/bytes.ts';
import { type Clock, SECOND } from '../runtime/clock.ts';
import { type Entry, type Files, filesUnder } from '../runtime/files.ts';
import { Refused, Unreachable } from '../runtime/problem.ts';

/** The name of a folder with a copy begins like this. */
export const COPY = 'copy-';

export interface Transfer {
  source: Files;
  from: string;
  target: Hdfs;
  to: string;
}

export interface Progress {
  bytes: number;
  total: number;
  isComplete: boolean;
}

const METADATA = '_metadata';
const AT_ONCE = 4;
/** No further file is begun after this long, so that the caller can report the progress. */
const SLICE = 5 * SECOND;

async function read(files: Files, uri: string): Promise<Bytes> {
  const bytes = await files.open(uri);
  if (bytes) return bytes;
  throw new Refused('StateMissing', `${uri} was removed while the savepoint was being copied.`);
}

async function sha256Of(files: Files, uri: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of await read(files, uri)) hash.update(chunk);
  return hash.digest('hex');
}

/** A copy gets the time of its original once it has been read back and found equal. */
const isVerified = (original: Entry, copy: Entry | undefined): boolean =>
  copy?.size === original.size && copy.modifiedAt === original.modifiedAt;

async function copyFile({ source, from, target, to }: Transfer, { name, size, modifiedAt }: Entry): Promise<void> {
  const [original, copy] = [`${from}/${name}`, `${to}/${name}`];
  let sent: string | undefined;
  async function* hashing(): Bytes {
    const hash = createHash('sha256');
    for await (const chunk of await read(source, original)) {
      hash.update(chunk);
      yield chunk;
    }
    sent = hash.digest('hex');
  }
  await target.create(copy, { size, open: async () => hashing() });
  if ((sent ?? (await sha256Of(source, original))) === (await sha256Of(target, copy)))
    return target.setModifiedAt(copy, modifiedAt);
  await target.remove(copy);
  throw new Unreachable('HdfsUnreachable', `The copy of ${original} differs from it, and is made again.`);
}

/** Goes on from wherever an earlier call or process stopped. `_metadata` comes last, so a copy that has it is whole. */
export async function copySome(clock: Clock, transfer: Transfer): Promise<Progress> {
  const { source, from, target, to } = transfer;
  const [originals, copies] = await Promise.all([filesUnder(source, from), filesUnder(target, to)]);
  if (!originals.some(({ name }) => name === METADATA))
    throw new Refused('StateMissing', `There is no snapshot at ${from}.`);
  const present = new Map(copies.map((each) => [each.name, each]));
  const left = new Set(originals.filter((each) => !isVerified(each, present.get(each.name))));
  const until = clock.now() + SLICE;
  const copying = (file: Entry) => async (): Promise<void> => {
    if (clock.now() >= until) return;
    await copyFile(transfer, file);
    left.delete(file);
  };
  const queue = new PQueue({ concurrency: AT_ONCE });
  try {
    await queue.addAll([...left].filter(({ name }) => name !== METADATA).map(copying));
  } finally {
    queue.clear();
    await queue.onIdle();
  }
  if (left.size === 1) await queue.addAll([...left].filter(({ name }) => name === METADATA).map(copying));
  // Uploads that were cut short have left their drafts.
  const drafts = left.size > 0 ? [] : copies.filter(({ name }) => /(^|\/)\.\w+\.draft$/.test(name));
  for (const { name } of drafts) await target.remove(`${to}/${name}`);
  const sum = (files: Iterable<Entry>): number => [...files].reduce((bytes, { size }) => bytes + size, 0);
  return { bytes: sum(originals) - sum(left), total: sum(originals), isComplete: left.size === 0 };
}
