import type { Reason } from './reason.ts';
import { shorten } from './shorten.ts';

/** Something wrong, as status shows it: a CamelCase reason, and words that a person can act on. */
export interface Problem {
  reason: Reason;
  message: string;
}

/** An error that is fit for status: its message holds no secret, and is the same for the same cause. */
export abstract class Failure extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** A definite no. Asking again gives the same answer until somebody changes something. */
export class Refused extends Failure {}

/** No usable answer. The request may have taken effect, or may still. */
export class Unreachable extends Failure {}

/** The machine answered that nothing listens on the port: the one silence that proves a process gone. */
export class NotListening extends Unreachable {}

/** The reply passed its bound. A request for less may get an answer. */
export class TooLong extends Unreachable {}

/** Nothing is wrong, but something else has to happen first. */
export class NotYet extends Failure {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const problemOf = (error: unknown): Problem => ({
  reason: error instanceof Failure ? error.reason : 'InternalError',
  message: messageOf(error),
});

/** For `catch`, where a definite no is as good as nothing. */
export function unlessRefused(error: unknown): undefined {
  if (error instanceof Refused) return undefined;
  throw error;
}

/** The cause comes first, since lists cut a message short. Its further lines are details. */
export function afterCause({ message }: Problem, outcome: string): string {
  const [first = '', ...details] = message.split('\n');
  return [`${shorten(first, 700).replace(/[^.]$/, '$&.')} ${outcome}`, ...details].join('\n');
}
