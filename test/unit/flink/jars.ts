/** Jars and classes, built byte by byte. */
import { deflateRawSync } from 'node:zlib';

export const MANIFEST = 'META-INF/MANIFEST.MF';

function record(size, signature, fields) {
  const bytes = Buffer.alloc(size);
  bytes.writeUInt32LE(signature);
  for (const [offset, value] of Object.entries(fields)) bytes.writeUInt32LE(value, Number(offset));
  return bytes;
}

const NOTHING = Buffer.of();

/** The records that end a zip file, in the form that allows more than 65,535 entries. */
const ending = (count, start, size) => [
  record(56, 0x06064b50, { 4: 44, 24: count, 32: count, 40: size, 48: start }),
  record(20, 0x07064b50, { 8: start + size, 16: 1 }),
  record(22, 0x06054b50, { 8: 0xffffffff, 12: size, 16: start }),
];

/**
 * A zip file. A file is its content, or `{ packed, size }` as it is to be stored and declared, with perhaps an `extra`
 * field. It is listed `times` times.
 */
export function zip(files) {
  const [body, index] = [[], []];
  let [offset, count] = [0, 0];
  for (const [path, file] of Object.entries(files)) {
    const name = Buffer.from(path);
    const { packed, size, extra = NOTHING, times = 1 } = file.packed ? file : deflated(file);
    const fields = { 10: 8, 20: packed.length, 24: size, 28: name.length, 30: extra.length, 42: offset };
    const listing = Buffer.concat([record(46, 0x02014b50, fields), name, extra]);
    index.push(Buffer.alloc(listing.length * times, listing));
    body.push(record(30, 0x04034b50, { 26: name.length }), name, packed);
    offset += 30 + name.length + packed.length;
    count += times;
  }
  const size = index.reduce((sum, { length }) => sum + length, 0);
  return Buffer.concat([...body, ...index, ...ending(count, offset, size)]);
}

export const deflated = (content) => ({ packed: deflateRawSync(content), size: Buffer.byteLength(content) });

const u2 = (...values) => Buffer.from(values.flatMap((value) => [value >> 8, value & 0xff]));
const utf8 = (text) => Buffer.concat([Buffer.of(1), u2(text.length), Buffer.from(text)]);

/**
 * A class with a long constant, whose last method is main(String[]) with these access flags. The `others` before it
 * have one text for their name and type, and some empty attributes each.
 */
export function classWithMain(flags, { others = 0, text = 'other', attributes = 0 } = {}) {
  const other = Buffer.concat([u2(1, 5, 5, attributes), Buffer.alloc(6 * attributes)]);
  return Buffer.concat([
    u2(0xcafe, 0xbabe, 0, 52, 6),
    Buffer.of(5, ...Array(8).fill(0)),
    ...['main', '([Ljava/lang/String;)V', text].map(utf8),
    u2(0, 0, 0, 0, 0, others + 1),
    Buffer.alloc(other.length * others, other),
    u2(flags, 3, 4, 0),
  ]);
}
