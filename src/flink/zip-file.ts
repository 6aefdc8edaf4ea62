import { createReadStream } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import yauzl from 'yauzl';

const READ_AHEAD = 64 * 1024;

type Done = (error: Error | null, length?: number) => void;

/** By itself, yauzl goes to the disk twice for each entry that it lists. */
class ReadAhead extends yauzl.RandomAccessReader {
  readonly #path: string;
  readonly #file: FileHandle;
  #window = Buffer.of();
  #start = 0;

  constructor(path: string, file: FileHandle) {
    super();
    this.#path = path;
    this.#file = file;
  }

  override _readStreamForRange(start: number, end: number): Readable {
    return createReadStream(this.#path, { start, end: end - 1 });
  }

  override read(...[target, offset, length, position, done]: [Buffer, number, number, number, Done]): void {
    this.#bytesAt(position, length).then((bytes) => done(null, bytes.copy(target, offset)), done);
  }

  async #bytesAt(position: number, length: number): Promise<Buffer> {
    if (position < this.#start || position + length > this.#start + this.#window.length) {
      const { buffer, bytesRead } = await this.#file.read({ buffer: Buffer.alloc(length + READ_AHEAD), position });
      this.#window = buffer.subarray(0, bytesRead);
      this.#start = position;
    }
    return this.#window.subarray(position - this.#start, position - this.#start + length);
  }
}

/** Lends an open zip file. Names stay bytes, because yauzl would refuse the odd ones that Java accepts. */
export async function withZipFile<T>(path: string, use: (zip: yauzl.ZipFile) => Promise<T>): Promise<T> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const options = { autoClose: false, decodeStrings: false };
    return await use(await yauzl.fromRandomAccessReaderPromise(new ReadAhead(path, file), size, options));
  } finally {
    await file.close();
  }
}
