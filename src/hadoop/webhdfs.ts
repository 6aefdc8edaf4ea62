import type { Bytes, Source } from '../runtime/bytes.ts';
import { MINUTE } from '../runtime/clock.ts';
import { addressOf, type Callee, unreachable } from '../runtime/http-failure.ts';
import type { Http, HttpRequest, Service, StreamedReply } from '../runtime/http.ts';
import { Unreachable } from '../runtime/problem.ts';
import type { Reason } from '../runtime/reason.ts';
import { encodePath } from './hdfs-path.ts';
import { type Answer, exceptionOf, explanationOf, isRedirect, malfunction, refusal } from './replies.ts';

export const NAME_NODE: Service = { name: 'The NameNode', reason: 'HdfsUnreachable' };
const DATA_NODE: Service = { ...NAME_NODE, name: 'The DataNode' };

/** A DataNode may have to replace a member of its pipeline before it takes more bytes. */
const UPLOAD_TIMEOUT = MINUTE;
const LONGEST_ERROR = 64 * 1024;

export interface Operation {
  method?: HttpRequest['method'];
  path: string;
  query: { op: string } & Record<string, string>;
  /** For messages, as in "refused to <action>". */
  action: string;
  /** An exception that is an answer, and gives `undefined`. */
  tolerates?: RegExp;
}

export const NOT_FOUND = /^FileNotFoundException/;

/** Nearly every error is 403, or 500 from HttpFS, so only the exception tells a refusal from a passing fault. */
const REFUSALS: [exception: RegExp, reason: Reason][] = [
  [/^((Ranger)?AccessControl|Authorization|Security)Exception$/, 'HdfsAccessDenied'],
  [/Quota.*ExceededException$/, 'HdfsQuotaExceeded'],
  [/^(FileAlreadyExists|ParentNotDirectory|InvalidPath|PathComponentTooLong|IllegalArgument)Exception$/, 'InvalidPath'],
  [/^(MaxDirectoryItemsExceeded|Snapshot|SnapshotAccessControl|UnsupportedOperation)Exception$/, 'HdfsRefused'],
];

/** Throws, unless the operation tolerates this error. */
function rejected(answer: Answer, { action, tolerates }: Operation): undefined {
  const { exception = '', message = '' } = exceptionOf(answer) ?? {};
  if (tolerates?.test(`${exception}: ${message}`)) return undefined;
  // A standby that is shown a token wraps its exception in a SecurityException.
  if (exception === 'StandbyException' || /StandbyException|in state (standby|observer)/.test(message)) {
    throw unreachable(answer.from, answer.from.service === NAME_NODE ? 'is a standby' : 'met a standby NameNode');
  }
  // Its own message counts down the seconds, and each try may name another file or DataNode.
  if (/safe mode/i.test(explanationOf(answer)))
    throw new Unreachable(NAME_NODE.reason, 'Nothing can be written: HDFS is in safe mode');
  const reason = REFUSALS.find(([exceptions]) => exceptions.test(exception))?.[1];
  if (reason) throw refusal(answer, reason, action);
  if (!exception && [401, 403].includes(answer.status)) throw refusal(answer, 'HdfsAccessDenied', action);
  throw malfunction(answer, action);
}

/** WebHDFS at one NameNode or gateway. */
export class WebHdfs {
  readonly #http: Http;
  readonly #prefix: string;

  constructor(http: Http, prefix: string) {
    this.#http = http;
    this.#prefix = prefix;
  }

  async call(operation: Operation): Promise<Answer | undefined> {
    const answer = await this.#send(this.#callee(operation), { method: operation.method });
    return answer.status === 200 ? answer : rejected(answer, operation);
  }

  /** An Observer NameNode answers reads from a copy that lags, and says so only here. A gateway has no such page. */
  async refuseObserver(): Promise<void> {
    const { origin, pathname } = new URL(this.#prefix);
    if (pathname !== '/webhdfs/v1') return;
    const from = { service: NAME_NODE, url: `${origin}/jmx?qry=Hadoop:service=NameNode,name=NameNodeStatus` };
    const answer = await this.#send(from, {});
    if (answer.status >= 500 || answer.status === 429) throw malfunction(answer, 'say whether it is an Observer');
    if (/"State"\s*:\s*"observer"/.test(answer.text))
      throw unreachable(from, 'is an Observer, whose answers can be out of date');
  }

  /** A NameNode redirects to a DataNode, whereas HttpFS sends the bytes itself. */
  async read(operation: Operation): Promise<Bytes | undefined> {
    let from = this.#callee(operation);
    let reply = await this.#http.stream({ ...from, maxBytes: Infinity });
    if (isRedirect(reply)) {
      from = targetOf(await answerOf(from, reply));
      reply = await this.#http.stream({ ...from, maxBytes: Infinity, repeatable: false });
    }
    return reply.status === 200 ? reply.body : rejected(await answerOf(from, reply), operation);
  }

  /** The first step of an upload, which writes nothing: where to send the bytes. */
  async place(operation: Operation): Promise<Callee> {
    const answer = await this.#send(this.#callee(operation), { method: 'PUT' });
    if (!isRedirect(answer)) rejected(answer, operation);
    return targetOf(answer);
  }

  async write(target: Callee, body: Uint8Array | Source, operation: Operation): Promise<void> {
    const answer = await this.#send(target, {
      method: 'PUT',
      headers: { 'Content-Type': 'application/octet-stream' },
      body,
      repeatable: false,
      ...(body instanceof Uint8Array ? {} : { timeout: UPLOAD_TIMEOUT }),
    });
    if (answer.status !== 201) rejected(answer, operation);
  }

  #callee({ path, query }: Operation): Callee {
    return { service: NAME_NODE, url: `${this.#prefix}${encodePath(path)}?${new URLSearchParams(query).toString()}` };
  }

  async #send(from: Callee, request: Partial<HttpRequest>): Promise<Answer> {
    return { ...(await this.#http.send({ ...from, ...request })), from };
  }
}

function targetOf({ from, headers: { location = '' } }: Answer): Callee {
  if (!/^https?:/.test(location) || !URL.canParse(location)) throw unreachable(from, 'named no DataNode');
  return { service: addressOf(location) === addressOf(from.url) ? NAME_NODE : DATA_NODE, url: location };
}

async function answerOf(from: Callee, { status, headers, body }: StreamedReply): Promise<Answer> {
  return { from, status, headers, text: (await upTo(LONGEST_ERROR, body))?.toString() ?? '' };
}

/** `undefined` if there is more. */
export async function upTo(maxBytes: number, bytes: Bytes): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
