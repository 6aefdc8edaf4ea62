import http from 'node:http';
import https from 'node:https';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { urlToHttpOptions } from 'node:url';
import { Axios, AxiosHeaders } from 'axios';
import { type Bytes, MiB, type Source } from './bytes.ts';
import { type Cancel, type Clock, MINUTE, SECOND } from './clock.ts';
import { type Agents, hangUpListenersOf } from './http-agents.ts';
import { type Callee, codeOf, networkFailure, tooLong, unreachable } from './http-failure.ts';

export interface HttpRequest extends Callee {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  headers?: Record<string, string>;
  /** A Source is streamed, and an error that it throws is passed on as it is. */
  body?: string | Uint8Array | Source;
  /** For the whole call, except that each chunk of a streamed body, in either direction, starts it anew. */
  timeout?: number;
  /** The longest reply. */
  maxBytes?: number;
  /**
   * Whether sending it twice is harmless; by default, true of GET alone. Such a request uses an open connection,
   * and is sent again if that had gone stale. Any other gets a new connection, and is sent once.
   */
  repeatable?: boolean;
  /** Whether it follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY. */
  mayUseProxy?: boolean;
  /** A GET of the URL alone, sent hundreds of times a second. It goes past axios, which would double its cost. */
  isFrequent?: boolean;
  /** Called when the connection is closed later on, as it is when the server's process dies. */
  onHangUp?: () => void;
}

const DEFAULT_TIMEOUT = 10 * SECOND;
const DEFAULT_MAX_BYTES = 16 * MiB;
/** A reply that its reader leaves alone for this long gives up its connection. */
const ABANDONED = 10 * MINUTE;

/** Unlike `axios.create`, this has no defaults or transformations. We want none, and merging them into each call is costly. */
const axios = new Axios({});

const ignore = (): void => {};

/** One request and its reply, under one deadline. */
export class Call {
  readonly #request: HttpRequest;
  readonly #clock: Clock;
  #cancelTimer: Cancel | undefined;
  #outgoing: http.ClientRequest | undefined;
  #upload: Readable | undefined;
  #reply: http.IncomingMessage | undefined;
  #received = 0;
  #ended = false;
  /** Why this side broke the call off. It outranks the network error that follows. */
  #cause: unknown;

  constructor(request: HttpRequest, clock: Clock) {
    this.#request = request;
    this.#clock = clock;
    this.#awaitServer();
  }

  async start(agents: Agents): Promise<http.IncomingMessage> {
    const reply = await (this.#request.isFrequent ? this.#get(agents) : this.#send(agents));
    // An error that comes before the reader does would otherwise end the process.
    this.#reply = reply.on('error', ignore);
    if (this.#request.onHangUp) hangUpListenersOf(reply.socket).add(this.#request.onHangUp);
    return reply;
  }

  /** Whether this error says only that the server had closed an idle connection. */
  wasStale(error: unknown): boolean {
    return this.#outgoing?.reusedSocket === true && ['ECONNRESET', 'EPIPE'].includes(codeOf(error));
  }

  async readText(reply: http.IncomingMessage): Promise<string> {
    const chunks: Buffer[] = [];
    try {
      await finished(reply.on('data', (chunk: Buffer) => this.#admits(chunk) && chunks.push(chunk)));
      if (this.#cause) throw this.#cause;
      return Buffer.concat(chunks).toString();
    } catch (error) {
      throw this.fail(error);
    } finally {
      this.end();
    }
  }

  /** Each chunk has a deadline of its own, which does not count the time that the reader takes. */
  async *read(reply: Bytes): Bytes {
    try {
      this.#awaitServer();
      for await (const chunk of reply) {
        if (!this.#admits(chunk)) throw this.#cause;
        this.awaitReader();
        yield chunk;
        this.#awaitServer();
      }
    } catch (error) {
      throw this.fail(error);
    } finally {
      this.end();
    }
  }

  awaitReader(): void {
    this.#allow(ABANDONED, 'was not read from for too long');
  }

  fail(error: unknown): unknown {
    this.end();
    return this.#cause ?? networkFailure(this.#request, error);
  }

  end(): void {
    this.#ended = true;
    this.#cancelTimer?.();
    // After a complete exchange the connection is back in the pool, and must be left alone.
    if (this.#reply?.readableEnded && (this.#upload?.readableEnded ?? true)) return;
    this.#outgoing?.destroy(new Error('The call was broken off'));
    this.#upload?.destroy();
    this.#reply?.destroy();
  }

  #get(agents: Agents): Promise<http.IncomingMessage> {
    return new Promise((resolve, reject) => {
      this.#open(agents, urlToHttpOptions(new URL(this.#request.url)), resolve)
        .on('error', reject)
        .end();
    });
  }

  async #send(agents: Agents): Promise<http.IncomingMessage> {
    const { url, method = 'GET', body, mayUseProxy } = this.#request;
    const headers = new AxiosHeaders({ 'Accept-Encoding': 'identity' }).set(this.#request.headers);
    // Axios would otherwise call a body with no type a form.
    if (!headers.has('Content-Type')) headers.setContentType(false);
    let data: Buffer | Readable | undefined;
    if (typeof body === 'string' || body instanceof Uint8Array) {
      data = Buffer.from(body);
    } else if (body) {
      this.#upload?.destroy();
      data = this.#upload = Readable.from(this.#write(body), { objectMode: false });
      headers.setContentLength(body.size);
    }
    const answer = await axios.request<http.IncomingMessage>({
      adapter: 'http',
      url,
      method,
      headers,
      data,
      transport: { request: this.#open.bind(this, agents) },
      responseType: 'stream',
      proxy: mayUseProxy ? undefined : false,
      decompress: false,
    });
    return answer.data;
  }

  /** A pooled connection keeps the options that opened it, and those of axios would keep that whole exchange in memory. */
  #open(
    agents: Agents,
    options: http.RequestOptions,
    onReply: (reply: http.IncomingMessage) => void,
  ): http.ClientRequest {
    // Axios brings an agent only for a tunnel through a proxy.
    const { protocol, hostname, port, path, method, headers, auth, agent = agents(options) } = options;
    const { request } = protocol === 'https:' ? https : http;
    this.#outgoing = request({ protocol, hostname, port, path, method, headers, auth, agent }, onReply);
    return this.#outgoing;
  }

  #admits(chunk: Uint8Array): boolean {
    const { maxBytes = DEFAULT_MAX_BYTES } = this.#request;
    this.#received += chunk.length;
    if (this.#received > maxBytes) this.#breakOff(tooLong(this.#request, maxBytes));
    return this.#received <= maxBytes;
  }

  async *#write(source: Source): Bytes {
    this.#awaitSource();
    for await (const chunk of this.#checked(source)) {
      this.#awaitServer();
      yield chunk;
      this.#awaitSource();
    }
    this.#awaitServer();
  }

  /** The last chunk waits until the source has ended well, so a source that fails never makes a complete request. */
  async *#checked(source: Source): Bytes {
    let size = 0;
    let last: Uint8Array | undefined;
    try {
      for await (const chunk of await source.open()) {
        size += chunk.length;
        if (size > source.size) break;
        if (size < source.size) yield chunk;
        else last ??= chunk;
      }
      if (size !== source.size) throw unreachable(this.#request, 'got no upload: its source changed in size');
      if (last) yield last;
    } catch (error) {
      if (!this.#ended) this.#breakOff(error);
    }
  }

  /** A source has deadlines of its own, and its delays are not the server's fault. */
  #awaitSource(): void {
    this.#allow(ABANDONED, 'got no upload: its source fell silent');
  }

  #awaitServer(): void {
    const { timeout = DEFAULT_TIMEOUT } = this.#request;
    this.#allow(timeout, `did not answer within ${timeout / SECOND} s`);
  }

  #allow(time: number, otherwise: string): void {
    this.#cancelTimer?.();
    if (this.#ended) return;
    this.#cancelTimer = this.#clock.after(time, () => this.#breakOff(unreachable(this.#request, otherwise)));
  }

  #breakOff(cause: unknown): void {
    this.#cause ??= cause;
    this.end();
  }
}
