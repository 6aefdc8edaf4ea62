import { z } from 'zod';
import { about, type Callee, unreachable } from '../runtime/http-failure.ts';
import type { Reply } from '../runtime/http.ts';
import { type Failure, Refused } from '../runtime/problem.ts';
import type { Reason } from '../runtime/reason.ts';
import { maybe } from './lenient.ts';

/** A reply, and who gave it. */
export interface Answer extends Reply {
  from: Callee;
}

const remoteException = z.object({
  RemoteException: z.object({ exception: z.string(), message: maybe(z.string()) }),
});

const LONGEST_MESSAGE = 500;

function jsonOf({ text }: Answer): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The Java exception behind an error status. A gateway's own error page has none. */
export const exceptionOf = (answer: Answer): { exception: string; message?: string } | undefined =>
  answer.status < 400 ? undefined : remoteException.safeParse(jsonOf(answer)).data?.RemoteException;

/** The server's own words, without a stack trace. An HTML page is left out, since it may echo the URL. */
export function explanationOf(answer: Answer): string {
  const remote = exceptionOf(answer);
  const plain = /^\s*[<{]/.test(answer.text) ? '' : answer.text;
  const [line = ''] = (remote?.message ?? plain).trim().split(/\r?\n/, 1);
  const words = line.replace(/^([\w.]+Exception: )+/, '').replace(/\?\S+=\S*/g, '');
  return words.slice(0, LONGEST_MESSAGE) || (remote?.exception ?? `HTTP ${answer.status}`);
}

export const isRedirect = ({ status }: Pick<Reply, 'status'>): boolean => status >= 300 && status < 400;

export const refusal = (answer: Answer, reason: Reason, action: string): Refused =>
  new Refused(reason, about(answer.from, `refused to ${action}: ${explanationOf(answer)}`));

export const malfunction = (answer: Answer, action: string): Failure =>
  unreachable(answer.from, `could not ${action}: ${explanationOf(answer)}`);

/** A reply of another shape, such as a gateway's login page, is no answer. */
export function parse<T>(answer: Answer, schema: z.ZodType<T>): T {
  const result = schema.safeParse(jsonOf(answer));
  if (result.success) return result.data;
  const field = result.error.issues[0]?.path.findLast((key) => typeof key === 'string');
  throw unreachable(answer.from, `sent a reply that is not Hadoop's${field ? `: it has no usable "${field}"` : ''}`);
}
