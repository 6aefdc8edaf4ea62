/**
 * Which files a snapshot needs. Flink names each file of state with a UUID, and `_metadata` spells those names out in every
 * version of its format. So it is searched as text, and a name that only happens to be there keeps a file too long at worst.
 */
import type { Bytes } from '../runtime/bytes.ts';

/** A file's name, or the id of the job whose folder it is in. */
const NAME = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=\/)[0-9a-f]{32}(?=\/)/g;
/** So that a name is found across two chunks. */
const OVERLAP = 40;

export const uuidIn = (path: string): string | undefined => path.replace(/.*\//, '').match(NAME)?.[0];

/** `_metadata` begins with Flink's magic number and the version of its format, as two 32-bit integers. */
const HEADER_BYTES = 8;
const MAGIC_NUMBER = 0x4960672d;
/** The version that Flink 2.3 writes. A later one might not spell names out. */
const NEWEST_VERSION = 6;

function isKnownFormat(header: Buffer): boolean {
  if (header.length < HEADER_BYTES || header.readInt32BE(0) !== MAGIC_NUMBER) return false;
  const version = header.readInt32BE(4);
  return version >= 1 && version <= NEWEST_VERSION;
}

/** The checkpoint's id follows the header, as a 64-bit integer. Nothing if the bytes cannot be understood. */
export async function checkpointIdIn(metadata: Bytes): Promise<number | undefined> {
  let start = Buffer.alloc(0);
  for await (const chunk of metadata) {
    start = Buffer.concat([start, chunk]);
    if (start.length >= HEADER_BYTES + 8)
      return isKnownFormat(start) ? Number(start.readBigInt64BE(HEADER_BYTES)) : undefined;
  }
  return undefined;
}

/**
 * Metadata can hold millions of a job's own UUIDs, so only those are kept that are `among` the given names.
 * `unknown` if the bytes cannot be understood: they are empty, encrypted by Flink's client, or in a newer format.
 */
export async function namesIn(metadata: Bytes, among: Set<string>): Promise<string[] | 'unknown'> {
  const found = new Set<string>();
  let [header, rest] = ['', ''];
  for await (const chunk of metadata) {
    const piece = Buffer.from(chunk).toString('latin1');
    header += piece.slice(0, HEADER_BYTES - header.length);
    const text = rest + piece;
    for (const [name] of text.matchAll(NAME)) if (among.has(name)) found.add(name);
    rest = text.slice(-OVERLAP);
  }
  return isKnownFormat(Buffer.from(header, 'latin1')) ? [...found] : 'unknown';
}
