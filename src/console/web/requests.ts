/** Asking the console's process. */
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../runtime/problem.ts';

export class RequestFailed extends Error {
  /** The HTTP status, or 0 if the console's process did not answer. */
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

/** Takes the secret out of the address, so that a copied link does not have it. Storage belongs to this port alone. */
export function keepSecret(): void {
  const secret = new URLSearchParams(location.search).get('secret');
  if (secret === null) return;
  localStorage.setItem('secret', secret);
  history.replaceState(null, '', `/${location.hash}`);
}

/** `patience` is in milliseconds. A process that hangs would otherwise leave old figures standing as if they were current. */
export async function ask<T>(path: string, method = 'GET', patience = 60_000): Promise<T> {
  const headers = { Authorization: `Bearer ${localStorage.getItem('secret')}` };
  const response = await fetch(`/api/${path}`, { method, headers, signal: AbortSignal.timeout(patience) }).catch(() => {
    throw new RequestFailed(0, 'The console does not answer. Is `flink-yarn ui` still running?');
  });
  const body: unknown = await response.json();
  if (response.ok) return body as T;
  throw new RequestFailed(response.status, (body as { errors: string[] }).errors.join('\n'));
}

export const failureOf = (error: unknown): RequestFailed =>
  error instanceof RequestFailed ? error : new RequestFailed(500, messageOf(error));

/** Works now, and again so long after each end, while the tab is seen. Gives the function that ends this. */
export function repeat(every: number | undefined, work: () => Promise<void>): () => void {
  let timer: number | undefined;
  let isOver = false;
  async function round(isFirst = false): Promise<void> {
    if (isFirst || !document.hidden) await work();
    if (!isOver && every !== undefined) timer = window.setTimeout(() => void round(), every);
  }
  void round(true);
  return () => {
    isOver = true;
    clearTimeout(timer);
  };
}

/** With neither, it is loading. With both, the value is from before the failure, and shows as stale. */
export interface Polled<T> {
  value?: T;
  failure?: RequestFailed;
}

export function usePolled<T>(path: string, every?: number): Polled<T> {
  const [state, setState] = useState<Polled<T> & { path?: string }>({});
  useEffect(() => {
    let isCurrent = true;
    const stop = repeat(every, async () => {
      const next = await ask<T>(path).then(
        (value) => ({ value, failure: undefined }),
        // What is gone has no value to keep.
        (error: unknown) => ({ failure: failureOf(error), ...(failureOf(error).code === 404 && { value: undefined }) }),
      );
      if (isCurrent) setState((before) => ({ ...(before.path === path && before), ...next, path }));
    });
    return () => {
      isCurrent = false;
      stop();
    };
  }, [path, every]);
  return state.path === path ? state : {};
}
