/** One bucket, in which a folder is whatever has keys below it. */
import type { Agent } from 'node:http';
import type { AgentOptions } from 'node:https';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { posix } from 'node:path';
import {
  DeleteObjectCommand,
  DeleteObjectsCommand,
  GetObjectCommand,
  HeadObjectCommand,
  type ListObjectsV2CommandOutput,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import PQueue from 'p-queue';
import { getProxyForUrl } from 'proxy-from-env';
import type { Bytes } from '../runtime/bytes.ts';
import { SECOND } from '../runtime/clock.ts';
import type { Entry } from '../runtime/files.ts';
import { Failure, Refused, Unreachable } from '../runtime/problem.ts';

export interface Server {
  endpoint?: string;
  region?: string;
  pathStyle: boolean;
}

/** Without credentials, the library finds those of the process. */
export interface Login {
  version?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  ca?: string;
}

// Later versions need Node 22, so package.json names this one exactly. Its notice of that would break up our JSON log.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

const LONGEST_LISTING = 100_000;

const isMissing = (error: unknown): boolean =>
  error instanceof S3ServiceException && (error.name === 'NoSuchKey' || error.name === 'NotFound');

const below = (key: string): string => key && `${key}/`;

function agentFor(url: string, ca: string | undefined): Agent | AgentOptions {
  const proxy = url.startsWith('https:') && getProxyForUrl(url);
  return proxy ? Object.assign(new HttpsProxyAgent(proxy, { keepAlive: true }), { options: { ca } }) : { ca };
}

/** What S3 takes in one request. */
const BATCH = 1000;

// Not called Bucket: the compiler then renames the property `Bucket` in the requests below.
export class S3Bucket {
  readonly #name: string;
  readonly #server: string;
  readonly #client: S3Client;

  constructor(name: string, { endpoint, region, pathStyle }: Server, { credentials, ca }: Login) {
    this.#name = name;
    this.#server = endpoint && URL.canParse(endpoint) ? `The object store at ${new URL(endpoint).host}` : 'S3';
    const where = region ?? process.env.AWS_REGION ?? 'us-east-1';
    const httpsAgent = agentFor(endpoint ?? `https://${name}.s3.${where}.amazonaws.com`, ca);
    this.#client = new S3Client({
      endpoint,
      credentials,
      region: where,
      forcePathStyle: pathStyle,
      followRegionRedirects: true,
      // Not every compatible store knows the newer checksums.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      requestHandler: { connectionTimeout: 5 * SECOND, socketTimeout: 20 * SECOND, httpsAgent },
    });
  }

  status(key: string): Promise<Entry | undefined> {
    return this.#doing('look up', key, async () => {
      const name = posix.basename(key);
      const head = key ? await this.#unlessMissing(this.#client.send(new HeadObjectCommand(this.#at(key)))) : undefined;
      if (head)
        return { name, isFolder: false, size: head.ContentLength ?? 0, modifiedAt: head.LastModified?.getTime() ?? 0 };
      // The answer to HEAD does not say whether it is the bucket that is missing. This one does.
      for await (const { Contents = [] } of this.#pages(key, { MaxKeys: 1 }))
        if (Contents.length > 0) return { name, isFolder: true, size: 0, modifiedAt: 0 };
      return undefined;
    });
  }

  list(key: string): Promise<Entry[] | undefined> {
    return this.#doing('list', key, async () => {
      const entries: Entry[] = [];
      const nameOf = (full = ''): string => full.slice(below(key).length).replace(/\/$/, '');
      for await (const { CommonPrefixes = [], Contents = [] } of this.#pages(key, { Delimiter: '/' })) {
        for (const { Prefix } of CommonPrefixes)
          entries.push({ name: nameOf(Prefix), isFolder: true, size: 0, modifiedAt: 0 });
        for (const { Key, Size = 0, LastModified } of Contents)
          entries.push({ name: nameOf(Key), isFolder: false, size: Size, modifiedAt: LastModified?.getTime() ?? 0 });
        if (entries.length > LONGEST_LISTING)
          throw new Refused('FolderTooLarge', `${this.#uri(key)} holds more than ${LONGEST_LISTING} entries`);
      }
      // Hadoop's plugin marks a folder with an empty object of the folder's own name.
      return entries.length > 0 ? entries.filter(({ name }) => name !== '') : undefined;
    });
  }

  open(key: string): Promise<Bytes | undefined> {
    return this.#doing('read', key, async () => {
      const reply = await this.#unlessMissing(this.#client.send(new GetObjectCommand(this.#at(key))));
      return reply && this.#content(key, reply.Body as Bytes);
    });
  }

  remove(key: string): Promise<void> {
    return this.#doing('remove', key, async () => {
      for await (const { Contents = [] } of this.#pages(key, {}))
        await this.removeObjects(Contents.flatMap(({ Key }) => Key ?? []));
      await this.#removeObject(key);
    });
  }

  async removeObjects(keys: string[]): Promise<void> {
    for (let from = 0; from < keys.length; from += BATCH) {
      const left = await this.#removeBatch(keys.slice(from, from + BATCH));
      await new PQueue({ concurrency: 16 }).addAll(left.map((key) => () => this.#removeObject(key)));
    }
  }

  /** Gives the keys that are left. Stores disagree on how this request is signed, and some do not have it. */
  async #removeBatch(keys: string[]): Promise<string[]> {
    const Delete = { Objects: keys.map((Key) => ({ Key })), Quiet: true };
    return this.#client.send(new DeleteObjectsCommand({ Bucket: this.#name, Delete })).then(
      ({ Errors = [] }) => Errors.flatMap(({ Key }) => Key ?? []),
      () => keys,
    );
  }

  #removeObject(key: string): Promise<unknown> {
    return this.#doing('remove', key, () => this.#client.send(new DeleteObjectCommand(this.#at(key))));
  }

  #pages(key: string, options: { MaxKeys?: number; Delimiter?: string }): AsyncIterable<ListObjectsV2CommandOutput> {
    const paging = { client: this.#client, pageSize: options.MaxKeys };
    return paginateListObjectsV2(paging, { Bucket: this.#name, Prefix: below(key), ...options });
  }

  async *#content(key: string, body: Bytes): Bytes {
    try {
      yield* body;
    } catch (error) {
      throw this.#failure('read', key, error);
    }
  }

  #at(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.#name, Key: key };
  }

  #uri(key: string): string {
    return `s3://${this.#name}/${key}`;
  }

  #unlessMissing<T>(answer: Promise<T>): Promise<T | undefined> {
    return answer.catch((error: unknown) => {
      if (isMissing(error)) return undefined;
      throw error;
    });
  }

  #doing<T>(verb: string, key: string, act: () => Promise<T>): Promise<T> {
    return act().catch((error: unknown) => {
      throw this.#failure(verb, key, error);
    });
  }

  /** Only the code is quoted. A server's own words may hold the access key, and differ each time. */
  #failure(verb: string, key: string, error: unknown): Failure {
    if (error instanceof Failure) return error;
    const { name = 'Error', code = name } = error as { name?: string; code?: string };
    const status = error instanceof S3ServiceException ? (error.$metadata.httpStatusCode ?? 500) : 500;
    const what = `${verb} ${this.#uri(key)}`;
    if (status >= 500 || status === 408 || status === 429)
      return new Unreachable('ObjectStoreUnreachable', `${this.#server} could not be asked to ${what}: ${code}.`);
    const advice = "Check its entry in the tenant's objectStores, and the rights of its keys.";
    return new Refused('ObjectStoreRefused', `${this.#server} refused to ${what}: HTTP ${status}, ${code}. ${advice}`);
  }
}
