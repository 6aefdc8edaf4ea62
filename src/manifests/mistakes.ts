import { Refused } from '../runtime/problem.ts';
import { count } from '../runtime/words.ts';

export interface Place {
  file: string;
  line: number;
  column: number;
}

export type Mistake = Place & { message: string };

/** Manifests that cannot be used. The message only counts their mistakes, so whoever shows it lists them too. */
export class InvalidManifests extends Refused {
  readonly mistakes: Mistake[];

  constructor(mistakes: Mistake[]) {
    super('Invalid', `${count(mistakes.length, 'mistake')} to fix.`);
    this.mistakes = mistakes;
  }
}

export function refuseAny(mistakes: Mistake[]): void {
  if (mistakes.length > 0) throw new InvalidManifests(mistakes);
}
