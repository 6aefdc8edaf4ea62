/** How to call a JobManager, and what its kinds of failure mean. */
import { buffer } from 'node:stream/consumers';
import type { z } from 'zod';
import { MiB, type Source } from '../runtime/bytes.ts';
import { SECOND } from '../runtime/clock.ts';
import { about, unreachable } from '../runtime/http-failure.ts';
import type { Http, HttpRequest, Service } from '../runtime/http.ts';
import { randomIds } from '../runtime/ids.ts';
import { type Failure, NotListening, Refused, TooLong, Unreachable } from '../runtime/problem.ts';
import type { Reason } from '../runtime/reason.ts';
import { rootCause } from './errors.ts';
import type { Page } from './flink.ts';
import { parseJson } from './json.ts';
import * as replies from './replies.ts';

const service: Service = { name: 'The JobManager', reason: 'JobManagerUnreachable' };

export type Call = Pick<HttpRequest, 'method' | 'headers' | 'body' | 'timeout' | 'repeatable' | 'onHangUp'>;

/** An error that Flink itself sent. */
export interface Complaint {
  status: number;
  trace: string;
}

export const json = (body: object): Call => ({
  method: 'POST',
  headers: { 'Content-Type': 'application/json' },
  body: JSON.stringify(body),
});

/** A form with one file, streamed. `filename` must need no quoting. */
export function multipart(filename: string, content: Source): Call {
  const boundary = randomIds();
  const head = Buffer.from(
    `--${boundary}\r\nContent-Disposition: form-data; name="jarfile"; filename="${filename}"\r\nContent-Type: application/java-archive\r\n\r\n`,
  );
  const tail = Buffer.from(`\r\n--${boundary}--\r\n`);
  async function* form(): AsyncIterable<Uint8Array> {
    yield head;
    yield* await content.open();
    yield tail;
  }
  return {
    method: 'POST',
    headers: { 'Content-Type': `multipart/form-data; boundary=${boundary}` },
    body: { size: head.length + content.size + tail.length, open: async () => form() },
  };
}

/** Flink has no such endpoint, which says nothing about any job. */
export const isUnknownRoute = ({ status, trace }: Complaint): boolean =>
  status === 404 && /^(Not found|Unable to load requested file)/.test(trace);

export const isNotFound = (complaint: Complaint): boolean => complaint.status === 404 && !isUnknownRoute(complaint);

function withRouteHint(error: unknown): unknown {
  if (!(error instanceof Unreachable) || error instanceof TooLong || error.reason !== service.reason) return error;
  const Kind = error instanceof NotListening ? NotListening : Unreachable;
  return new Kind(
    error.reason,
    `${error.message}. If it is running, the operator may lack a direct route to it; YARN's proxy will not do.`,
  );
}

export class Rest {
  readonly #http: Http;
  readonly #url: string;

  constructor(http: Http, baseUrl: string) {
    this.#http = http;
    this.#url = baseUrl.replace(/\/$/, '');
  }

  /** The validated reply or, if Flink answers with an error, whatever `otherwise` makes of that. */
  async ask<T, Else = never>(
    path: string,
    schema: z.ZodType<T>,
    call: Call = {},
    otherwise: (complaint: Complaint) => Else = (complaint) => {
      throw this.failure(complaint);
    },
  ): Promise<T | Else> {
    const { status, text } = await this.#http
      .send({
        service,
        url: this.#url + path,
        timeout: 5 * SECOND,
        maxBytes: 16 * MiB,
        isFrequent: !call.method,
        ...call,
      })
      .catch((error: unknown) => {
        throw withRouteHint(error);
      });
    const value = status >= 200 && status < 300 ? parseJson(schema, text) : undefined;
    if (value !== undefined) return value;
    const trace = status >= 400 ? parseJson(replies.errors, text) : undefined;
    if (trace === undefined) throw this.unreachable(`gave an answer (status ${status}) that is not Flink's`);
    return otherwise({ status, trace });
  }

  /** Like `ask`, with `undefined` for the errors that `expected` accepts. */
  find<T>(path: string, schema: z.ZodType<T>, call: Call = {}, expected = isNotFound): Promise<T | undefined> {
    return this.ask(path, schema, call, (complaint) => {
      if (expected(complaint)) return undefined;
      throw this.failure(complaint);
    });
  }

  /** The reply as it is, or `undefined` if Flink has nothing there. */
  async page(path: string): Promise<Page | undefined> {
    const { status, headers, body } = await this.#http.stream({ service, url: this.#url + path, maxBytes: 16 * MiB });
    const content = await buffer(body);
    if (status === 200) return { type: headers['content-type'] ?? 'text/plain', body: content };
    if (status === 404) return undefined;
    // Flink's words may quote the query. Masking those would confirm a guess at a secret.
    throw this.failure({ status, trace: `HTTP ${status}` });
  }

  failure({ status, trace }: Complaint): Failure {
    return status >= 500 || status === 429
      ? this.unreachable(`answered with status ${status}: ${rootCause(trace)}`)
      : this.refused('JobManagerRefused', `refused a request: ${rootCause(trace)}`);
  }

  refused(reason: Reason, predicate: string): Refused {
    return new Refused(reason, about({ service, url: this.#url }, predicate));
  }

  unreachable(predicate: string): Unreachable {
    return unreachable({ service, url: this.#url }, predicate);
  }
}
