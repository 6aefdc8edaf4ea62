/** A distribution takes a dozen requests to list, and the jobs that restart together all have the same. */
import { type Clock, SECOND } from '../runtime/clock.ts';
import type { FlinkFiles } from './distribution.ts';

/** Long enough for a launch to use the listing of its plan. YARN refuses a file that has been replaced meanwhile. */
const USABLE = 3 * SECOND;

export class Listings {
  readonly #clock: Clock;
  readonly #known = new Map<string, { at: number; files: Promise<FlinkFiles> }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A failure is shared only by those who were waiting for it. */
  of(key: string, list: () => Promise<FlinkFiles>): Promise<FlinkFiles> {
    const [known, at] = [this.#known.get(key), this.#clock.now()];
    if (known && Math.abs(at - known.at) < USABLE) return known.files;
    const files = list();
    this.#known.set(key, { at, files });
    files.catch(() => this.#known.delete(key));
    return files;
  }
}
