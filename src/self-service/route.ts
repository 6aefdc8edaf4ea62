import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { MiB } from '../runtime/bytes.ts';
import { MINUTE } from '../runtime/clock.ts';
import { answerJson, Declined } from '../runtime/http-server.ts';
import type { Namespace } from './namespace.ts';
import type { Weight } from './quota.ts';

/** A request that RBAC has allowed. */
export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  namespace: Namespace;
  name: string;
  /** What follows the subresource in the path, from its slash on. */
  rest: string;
  /** The reply has been sent, or the caller has gone. */
  signal: AbortSignal;
}

export interface Route {
  resource: string;
  subresource: string;
  method: 'GET' | 'POST';
  weightOf(request: IncomingMessage): Weight;
  serve(exchange: Exchange): Promise<void>;
}

/** RBAC's word for each method. */
export const VERBS = { GET: 'get', POST: 'create' };

export const reply = ({ response }: Exchange, view: object): void => answerJson(response, 200, view);

/** One line of JSON, with its end. Node 24 would also end a line at U+2028 and U+2029. */
export const jsonLine = (value: object): string =>
  `${JSON.stringify(value).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029')}\n`;

/** Waits until the caller has taken what was written, which is in memory until then. One that takes a minute is cut off. */
export async function untilTaken({ response, signal, namespace }: Exchange): Promise<void> {
  const cancel = namespace.services.clock.after(MINUTE, () => response.destroy());
  await once(response, 'drain', { signal }).catch(() => {});
  cancel();
}

/** Before a byte of the body is read. Node lets no body be longer than its stated length. */
export function limitBody({ headers }: IncomingMessage, mostMiB: number): void {
  const length = headers['content-length'];
  if (length === undefined) throw new Declined(411, 'The request needs a Content-Length.');
  if (Number(length) > mostMiB * MiB)
    throw new Declined(413, `Self-service takes at most ${mostMiB} MiB in this request.`);
}
