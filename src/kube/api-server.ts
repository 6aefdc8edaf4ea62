import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { buffer, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Source } from '../runtime/bytes.ts';
import { type Clock, SECOND } from '../runtime/clock.ts';
import { metered } from '../runtime/metrics.ts';
import { Failure, messageOf, Refused, Unreachable } from '../runtime/problem.ts';

export interface Call {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  /** For PATCH, a merge patch. */
  body?: object;
  /** Sent as it is, in place of `body`. */
  upload?: Source;
  /** Set for a POST that only asks a question. Other calls show by themselves whether a repeat is harmless. */
  repeatable?: boolean;
  /** For the whole call, reply included. */
  timeout?: number;
  signal?: AbortSignal;
}

/** The API server's own "no", with its HTTP status. */
export class Rejected extends Refused {
  readonly code: number;

  constructor(code: number, message: string) {
    super('KubernetesRefused', message);
    this.code = code;
  }
}

/** For `.catch()`: turns a rejection with one of these statuses into `undefined`. */
export const tolerate =
  (...codes: number[]) =>
  (error: unknown): undefined => {
    if (error instanceof Rejected && codes.includes(error.code)) return undefined;
    throw error;
  };

/** The parts of a body that make the API server refuse a second delivery of it. */
interface Conditions {
  metadata?: { name?: string; resourceVersion?: string };
  preconditions?: { uid?: string };
}

/** Whether a second delivery can change nothing: the call is a read, or a write that can succeed only once. */
function isRepeatable({ method = 'GET', body = {}, repeatable = false }: Call): boolean {
  const { metadata, preconditions } = body as Conditions;
  if (repeatable || method === 'GET') return true;
  if (method === 'POST') return Boolean(metadata?.name);
  return Boolean(method === 'DELETE' ? preconditions?.uid : metadata?.resourceVersion);
}

const DEFAULT_TIMEOUT = 10 * SECOND;
const POOL = { keepAlive: true, timeout: 20 * SECOND };

/**
 * Calls to the Kubernetes API, which fail with Rejected or Unreachable. The client library supplies address, TLS and
 * credentials. Its own transport opens a connection for each call, and cannot give up on a watch that never answers.
 * A repeatable call uses an open connection, and is sent again if that breaks. Any other gets a new one, and is sent once.
 */
export class ApiServer {
  readonly #load: () => KubeConfig;
  readonly #clock: Clock;
  readonly #pools = { http: new http.Agent(POOL), https: new https.Agent(POOL) };
  #config: KubeConfig;

  /** `load` is called again after a 401, to pick up credentials that have been rotated. */
  constructor(load: () => KubeConfig, clock: Clock) {
    this.#load = load;
    this.#clock = clock;
    this.#config = load();
  }

  /** The namespace of the kubeconfig's context, or of the pod. */
  get namespace(): string {
    return this.#config.getContextObject(this.#config.currentContext)?.namespace ?? 'default';
  }

  send<T>(call: Call): Promise<T> {
    return this.#exchange(call, isRepeatable(call), async (reply) => JSON.parse(await text(reply)) as T);
  }

  /** For a reply that may not be JSON. */
  read(call: Call): Promise<{ type: string; body: Buffer }> {
    return this.#exchange(call, isRepeatable(call), async (reply) => ({
      type: reply.headers['content-type'] ?? 'text/plain',
      body: await buffer(reply),
    }));
  }

  /** Hands over each line of the reply until the server ends it. It has a connection of its own. */
  stream<T>(call: Call, receive: (item: T) => void): Promise<void> {
    return this.#exchange(call, false, async (reply) => {
      const lines = createInterface({ input: reply });
      try {
        for await (const line of lines) receive(JSON.parse(line) as T);
      } finally {
        // Left open, it would throw the connection's last error at nobody, and end the process.
        lines.close();
      }
    });
  }

  async #exchange<T>(call: Call, pooled: boolean, read: (reply: http.IncomingMessage) => Promise<T>): Promise<T> {
    const { timeout = DEFAULT_TIMEOUT } = call;
    const abort = new AbortController();
    const giveUp = (): void => abort.abort();
    const cancel = this.#clock.after(timeout, giveUp);
    call.signal?.addEventListener('abort', giveUp);
    const open = (): Promise<http.IncomingMessage> =>
      metered(this.#clock, 'Kubernetes', this.#open(call, pooled, abort.signal), ({ statusCode }) => statusCode);
    try {
      let reply = await open();
      if (reply.statusCode === 401) {
        reply.resume();
        this.#config = this.#load();
        reply = await open();
      }
      const { statusCode = 0 } = reply;
      if (statusCode >= 300) throw failureOf(statusCode, await text(reply));
      return await read(reply);
    } catch (error) {
      if (error instanceof Failure) throw error;
      throw unreachable(abort.signal.aborted ? `no answer within ${timeout / SECOND} s` : causeOf(error));
    } finally {
      cancel();
      call.signal?.removeEventListener('abort', giveUp);
      if (!pooled) giveUp();
    }
  }

  async #open(call: Call, pooled: boolean, signal: AbortSignal): Promise<http.IncomingMessage> {
    const { method = 'GET', path, query = {}, upload } = call;
    const cluster = this.#config.getCurrentCluster();
    const url = new URL(`${cluster?.server.replace(/\/$/, '')}${path}`);
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
    const headers = {
      'User-Agent': 'flink-yarn-operator',
      'Content-Type': `application/${upload ? 'octet-stream' : method === 'PATCH' ? 'merge-patch+json' : 'json'}`,
    };
    const options: https.RequestOptions = { method, headers, signal };
    await this.#config.applyToHTTPSOptions(options);
    const secure = url.protocol === 'https:';
    // The library's agent, which also knows the proxy, keeps no connection open.
    if (pooled && !cluster?.proxyUrl) options.agent = secure ? this.#pools.https : this.#pools.http;
    const request = (secure ? https : http).request(url, options);
    // Once there is a reply, its reader gets the error too.
    request.on('error', () => {});
    sendBody(request, call);
    try {
      const [reply] = (await once(request, 'response')) as [http.IncomingMessage];
      return reply;
    } catch (error) {
      // The server may have closed an idle connection, or may have acted and lost its reply.
      if (pooled && request.reusedSocket && !signal.aborted) return this.#open(call, pooled, signal);
      throw error;
    }
  }
}

function sendBody(request: http.ClientRequest, { body, upload }: Call): void {
  const payload = body && JSON.stringify(body);
  const length = upload?.size ?? (payload && Buffer.byteLength(payload));
  if (length) request.setHeader('Content-Length', length);
  if (!upload) return void request.end(payload);
  upload
    .open()
    .then((bytes) => pipeline(bytes, request))
    .catch((error: unknown) => request.destroy(new Error(messageOf(error))));
}

const unreachable = (cause: string): Unreachable =>
  new Unreachable('KubernetesUnreachable', `The Kubernetes API server cannot be used: ${cause}`);

/** A parser's message quotes its input, which could be a Secret. */
const causeOf = (error: unknown): string =>
  error instanceof SyntaxError ? 'its reply is not JSON' : messageOf(error) || 'the connection failed';

function failureOf(code: number, body: string): Failure {
  const message = explanationIn(body) ?? `HTTP ${code}`;
  // Credentials that are refused say nothing about the request.
  if (code === 401) return unreachable('it does not accept the credentials');
  return code === 429 || code >= 500 ? unreachable(message) : new Rejected(code, message);
}

function explanationIn(body: string): string | undefined {
  try {
    return (JSON.parse(body) as { message?: string }).message;
  } catch {
    return undefined;
  }
}
