import { NotListening, TooLong, Unreachable } from './problem.ts';
import type { Reason } from './reason.ts';

/** Who is being called, for messages: `{ name: 'The ResourceManager', reason: 'YarnUnreachable' }`. */
export interface Service {
  name: string;
  /** The reason of the Unreachable that a failed call becomes. */
  reason: Reason;
}

/** `host:port`: all that a message may show of a URL, whose other parts can hold secrets. */
export function addressOf(url: string | URL): string {
  const { hostname, port, protocol } = new URL(url);
  return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
}

/** A service and a URL of it. */
export interface Callee {
  service: Service;
  url: string;
}

/** A sentence about a callee, such as "The NameNode at nn1:9870 is a standby". */
export const about = ({ service, url }: Callee, predicate: string): string =>
  `${service.name} at ${addressOf(url)} ${predicate}`;

export const unreachable = (callee: Callee, predicate: string): Unreachable =>
  new Unreachable(callee.service.reason, about(callee, predicate));

export const tooLong = (callee: Callee, maxBytes: number): TooLong =>
  new TooLong(callee.service.reason, about(callee, `sent more than ${maxBytes} bytes`));

export const codeOf = (error: unknown): string =>
  error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : 'unknown error';

const CAUSES: [code: RegExp, predicate: string][] = [
  [/^(ENOTFOUND|EAI_)/, 'has a host name that does not resolve'],
  [/^E(HOST|NET)(UNREACH|DOWN)$/, 'cannot be reached: there is no route to it'],
  [/^ETIMEDOUT$/, 'does not accept connections in time'],
  [/^(ECONNRESET|EPIPE|ERR_STREAM_PREMATURE_CLOSE)$/, 'closed the connection before it had answered'],
  [/^HPE_/, 'does not answer in HTTP'],
  [/^(EPROTO|ERR_SSL_)/, 'did not complete the TLS handshake: check the scheme and the client certificate'],
  [/^ERR_OSSL_/, 'cannot be called: our client certificate and key are not a matching pair in PEM'],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, 'has a certificate for another host name'],
  [/^CERT_HAS_EXPIRED$/, 'has an expired certificate'],
  [/CERT|SIGNATURE/, 'has a certificate that is not trusted'],
];

/** Reads only the error's code: an axios error holds the request's headers, and its message may vary. */
export function networkFailure(callee: Callee, error: unknown): Unreachable {
  const code = codeOf(error);
  if (code === 'ECONNREFUSED') return new NotListening(callee.service.reason, about(callee, 'refuses connections'));
  return unreachable(callee, CAUSES.find(([codes]) => codes.test(code))?.[1] ?? `cannot be reached (${code})`);
}
