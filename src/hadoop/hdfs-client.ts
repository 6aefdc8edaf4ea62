import { posix } from 'node:path';
import { z } from 'zod';
import type { Bytes, Source } from '../runtime/bytes.ts';
import { sleep, systemClock } from '../runtime/clock.ts';
import type { Http } from '../runtime/http.ts';
import type { Ids } from '../runtime/ids.ts';
import { Refused, Unreachable } from '../runtime/problem.ts';
import { bestEffort } from '../runtime/observation.ts';
import { type Failover, failover } from './failover.ts';
import type { FileStatus, Hdfs, HdfsUri } from './hdfs.ts';
import { locate, uriOf } from './hdfs-path.ts';
import { flag, listOf, numeric, text } from './lenient.ts';
import { parse } from './replies.ts';
import type { HadoopSettings } from './settings.ts';
import { NAME_NODE, NOT_FOUND, type Operation, upTo, WebHdfs } from './webhdfs.ts';

const fileStatus = z
  .object({
    pathSuffix: text.default(''),
    type: z.string(),
    length: numeric,
    modificationTime: numeric,
    permission: text,
  })
  .transform(
    (file): FileStatus => ({
      name: file.pathSuffix,
      isFolder: file.type === 'DIRECTORY',
      size: file.length,
      modifiedAt: file.modificationTime,
      mode: Number.parseInt(file.permission, 8),
    }),
  );
const statusReply = z.object({ FileStatus: fileStatus });
const listingReply = z.object({ FileStatuses: listOf('FileStatus', fileStatus) });
const pageReply = z.object({
  DirectoryListing: z.object({ partialListing: listingReply, remainingEntries: numeric }),
});
const booleanReply = z.object({ boolean: flag });

const LONGEST_LISTING = 100_000;

type NewFile = { path: string; mode: number } & (
  | { content: Uint8Array | Source; isUrgent?: false }
  | { content: Uint8Array; isUrgent: true }
);

/** The milliseconds between looks at an urgent file that has not been closed yet. */
const LOOKS = [30, 30, 60, 120];

function unlessUnsupported(error: unknown): 'unsupported' {
  if (error instanceof Refused && error.reason === 'HdfsRefused') return 'unsupported';
  throw error;
}

/** Given a `user`, it does nothing on a file system that takes it for somebody else. */
export function hdfsClient(http: Http, settings: HadoopSettings, ids: Ids, user?: string): Hdfs {
  const fileSystems = new Map(
    Object.entries(settings.webHdfs).map(([authority, prefixes]) => [authority, new FileSystem(http, prefixes, ids)]),
  );

  async function on<T>(uri: HdfsUri, act: (files: FileSystem, path: string) => Promise<T>): Promise<T> {
    const place = locate(uri, settings);
    const files = place && fileSystems.get(place.authority);
    if (user !== undefined) await files?.checkIdentity(user);
    if (place && files) return act(files, place.path);
    const known = [...fileSystems.keys()].map((authority) => `hdfs://${authority}`).join(', ');
    throw new Refused('InvalidPath', `${uri} is not on a file system of this cluster (${known})`);
  }

  return {
    qualify(uri) {
      const place = locate(uri, settings);
      return place && uriOf(place);
    },
    status: (uri) => on(uri, (files, path) => files.status(path)),
    list: (uri) => on(uri, (files, path) => files.list(path)),
    open: (uri) => on(uri, (files, path) => files.open(path)),
    readText: (uri, maxBytes) => on(uri, (files, path) => files.readText(path, maxBytes)),
    create: (uri, content, mode = 0o600) =>
      on(uri, (files, path) =>
        files.create({ path, content: typeof content === 'string' ? Buffer.from(content) : content, mode }),
      ),
    createAtOnce: (uri, content) =>
      on(uri, (files, path) => files.create({ path, content: Buffer.from(content), mode: 0o600, isUrgent: true })),
    makeFolder: (uri, mode) => on(uri, (files, path) => files.makeFolder(path, mode)),
    setModifiedAt: (uri, time) => on(uri, (files, path) => files.setModifiedAt(path, time)),
    remove: (uri) => on(uri, (files, path) => files.remove(path)),
    removeIfEmpty: (uri) => on(uri, (files, path) => files.removeIfEmpty(path)),
  };
}

/** One name service. */
class FileSystem {
  readonly #http: Http;
  readonly #failover: Failover;
  readonly #ids: Ids;
  readonly #hasSeveral: boolean;
  #identified = false;
  /** HDFS's Router may not list a folder in pages. */
  #hasPages = true;

  constructor(http: Http, prefixes: string[], ids: Ids) {
    this.#http = http;
    this.#failover = failover(NAME_NODE, prefixes);
    this.#hasSeveral = prefixes.length > 1;
    this.#ids = ids;
  }

  async checkIdentity(user: string): Promise<void> {
    if (this.#identified) return;
    const operation = { path: '/', query: { op: 'GETHOMEDIRECTORY' }, action: 'name its caller' };
    const caller = posix.basename((await this.#ask(operation, z.object({ Path: z.string() })))?.Path ?? '');
    this.#identified = caller === user;
    if (this.#identified) return;
    throw new Refused('HdfsAccessDenied', `HDFS takes ${user} for ${caller}: check the tenant's user and credentials`);
  }

  async status(path: string): Promise<FileStatus | undefined> {
    const query = { op: 'GETFILESTATUS' };
    const reply = await this.#ask({ path, query, action: `look up ${path}`, tolerates: NOT_FOUND }, statusReply);
    return reply && { ...reply.FileStatus, name: posix.basename(path) };
  }

  async list(path: string): Promise<FileStatus[] | undefined> {
    const files = await (this.#hasPages ? this.#listInPages(path) : this.#listAtOnce(path));
    if (files?.[0]?.name === '') throw new Refused('InvalidPath', `${path} is a file, not a folder`);
    return files;
  }

  open(path: string): Promise<Bytes | undefined> {
    const operation = { path, query: { op: 'OPEN' }, action: `read ${path}`, tolerates: NOT_FOUND };
    return this.#onActive(async (server) => {
      await this.#refuseObserver(server);
      return server.read(operation);
    });
  }

  async readText(path: string, maxBytes: number): Promise<string | undefined> {
    const bytes = await this.open(path);
    if (!bytes) return undefined;
    const content = await upTo(maxBytes, bytes);
    if (!content) throw new Refused('FileTooLarge', `${path} is longer than ${maxBytes} bytes`);
    return content.toString();
  }

  /** A broken upload leaves a truncated file, so the content goes to a draft, which a rename then publishes. */
  async create(file: NewFile): Promise<boolean> {
    const { path, content } = file;
    // Besides saving an upload, this keeps the rename from moving the draft into a folder of that name.
    if (await this.status(path)) return false;
    const drafts = new Set<string>();
    try {
      const draft = await this.#upload(file, drafts);
      const query = { op: 'RENAME', destination: path };
      const renamed = await this.#ask({ method: 'PUT', path: draft, query, action: `create ${path}` }, booleanReply);
      if (!renamed?.boolean && !(await this.#wasPublished(draft, path, content))) return false;
      drafts.delete(draft);
      return true;
    } finally {
      await Promise.all([...drafts].map((draft) => bestEffort(this.remove(draft))));
    }
  }

  async makeFolder(path: string, mode: number): Promise<void> {
    const query = { op: 'MKDIRS', permission: mode.toString(8) };
    await this.#ask({ method: 'PUT', path, query, action: `create ${path}` }, booleanReply);
  }

  async setModifiedAt(path: string, time: number): Promise<void> {
    const query = { op: 'SETTIMES', modificationtime: String(time) };
    await this.#onActive((server) => server.call({ method: 'PUT', path, query, action: `set the time of ${path}` }));
  }

  async remove(path: string): Promise<void> {
    const query = { op: 'DELETE', recursive: 'true' };
    await this.#ask({ method: 'DELETE', path, query, action: `remove ${path}` }, booleanReply);
  }

  async removeIfEmpty(path: string): Promise<void> {
    if (!(await this.status(path))?.isFolder) return;
    const query = { op: 'DELETE', recursive: 'false' };
    const tolerates = /^PathIsNotEmptyDirectoryException|is non empty/;
    await this.#ask({ method: 'DELETE', path, query, action: `remove ${path}`, tolerates }, booleanReply);
  }

  async #listAtOnce(path: string): Promise<FileStatus[] | undefined> {
    const operation = { path, query: { op: 'LISTSTATUS' }, action: `list ${path}`, tolerates: NOT_FOUND };
    return (await this.#ask(operation, listingReply))?.FileStatuses;
  }

  async #listInPages(path: string): Promise<FileStatus[] | undefined> {
    const files: FileStatus[] = [];
    while (files.length < LONGEST_LISTING) {
      const last = files.at(-1);
      const query = { op: 'LISTSTATUS_BATCH', ...(last && { startAfter: last.name }) };
      const operation = { path, query, action: `list ${path}`, tolerates: NOT_FOUND };
      const reply = await this.#ask(operation, pageReply).catch(unlessUnsupported);
      if (reply === 'unsupported') {
        this.#hasPages = false;
        return this.#listAtOnce(path);
      }
      if (!reply) return undefined;
      const { partialListing, remainingEntries } = reply.DirectoryListing;
      files.push(...partialListing.FileStatuses);
      if (remainingEntries === 0 || partialListing.FileStatuses.length === 0) return files;
    }
    throw new Refused('FolderTooLarge', `${path} holds more than ${LONGEST_LISTING} entries`);
  }

  /** Each try has a draft of its own, since a DataNode may still be writing the last. All are noted in `drafts`. */
  async #upload(file: NewFile, drafts: Set<string>): Promise<string> {
    const query = { op: 'CREATE', overwrite: 'false', permission: file.mode.toString(8) };
    const attempt = async (server: WebHdfs): Promise<string> => {
      const draft = posix.join(posix.dirname(file.path), `.${this.#ids()}.draft`);
      const operation = { path: draft, query, action: `create ${file.path}` };
      try {
        const target = await server.place(operation);
        drafts.add(draft);
        const writing = server.write(target, file.content, operation);
        await (file.isUrgent ? this.#untilStored(writing, draft, file.content.length) : writing);
        return draft;
      } catch (error) {
        // The draft's name would make the message differ each time.
        if (error instanceof Error)
          error.message = error.message.replaceAll(posix.basename(draft), () => posix.basename(file.path));
        throw error;
      }
    };
    return this.#onActive(attempt).catch((error: unknown) => {
      // A DataNode failed, or the NameNodes swapped roles under it. A second round may meet others.
      if (error instanceof Unreachable && drafts.size > 0) return this.#onActive(attempt);
      throw error;
    });
  }

  /**
   * A DataNode often sleeps for 400 ms before it can close a file. The NameNode shows the file's length before that, as
   * soon as every replica has all its bytes.
   */
  async #untilStored(writing: Promise<void>, draft: string, size: number): Promise<void> {
    const closed = writing.then(() => true);
    for (const delay of LOOKS) {
      if (await Promise.race([closed, sleep(systemClock, delay)])) return;
      if ((await bestEffort(this.status(draft)))?.size === size) return;
    }
    await closed;
  }

  /** A rename says only "false": the name was taken, or it was a repeat of ours whose first reply was lost. */
  async #wasPublished(draft: string, path: string, content: Uint8Array | Source): Promise<boolean> {
    // In this order, a rename that arrives late cannot be mistaken for somebody else's.
    const file = await this.status(path);
    if (!file) throw new Unreachable(NAME_NODE.reason, `${path} was removed while it was being created`);
    if (await this.status(draft)) return false;
    if (!(content instanceof Uint8Array)) return file.size === content.size;
    const bytes = await this.open(path);
    return (bytes && (await upTo(content.length, bytes))?.equals(content)) ?? false;
  }

  #ask<T>(operation: Operation, schema: z.ZodType<T>): Promise<T | undefined> {
    return this.#onActive(async (server) => {
      if (!operation.method) await this.#refuseObserver(server);
      const answer = await server.call(operation);
      return answer && parse(answer, schema);
    });
  }

  /** Any NameNode of several can become one, so this comes before each read. */
  async #refuseObserver(server: WebHdfs): Promise<void> {
    if (this.#hasSeveral) await server.refuseObserver();
  }

  #onActive<T>(act: (server: WebHdfs) => Promise<T>): Promise<T> {
    return this.#failover((prefix) => act(new WebHdfs(this.#http, prefix)));
  }
}
