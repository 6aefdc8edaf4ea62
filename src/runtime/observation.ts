import { Failure, NotListening, type Problem, problemOf } from './problem.ts';

/** An observation. Unreachable is not absent. */
export type Observation<T> =
  { is: 'present'; value: T } | { is: 'absent' } | { is: 'unreachable'; problem: Problem; notListening: boolean };

export const unobservable = (failure: Failure): Observation<never> => ({
  is: 'unreachable',
  problem: problemOf(failure),
  notListening: failure instanceof NotListening,
});

/** Turns a client's answer (a value, `undefined` or a Failure) into an observation. */
export async function observe<T>(answer: Promise<T | undefined>): Promise<Observation<T>> {
  try {
    const value = await answer;
    return value === undefined ? { is: 'absent' } : { is: 'present', value };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return unobservable(error);
  }
}

export const ifPresent = <T>(seen: Observation<T> | undefined): T | undefined =>
  seen?.is === 'present' ? seen.value : undefined;

/** For details that only enrich a report, where no answer and no value come to the same. */
export const bestEffort = async <T>(answer: Promise<T | undefined>): Promise<T | undefined> =>
  ifPresent(await observe(answer));
