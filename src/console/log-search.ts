/** The lines of a log that have a text, each with the lines around it. It holds only what it will show. */
import type { LogPart } from '../inspect/log-text.ts';
import { count } from '../runtime/words.ts';

const CONTEXT = 2;
const MOST_LINES = 2000;
const GAP = '⋯';

export class LogSearch {
  readonly #text: string;
  readonly #remarks: LogPart[] = [];
  #shown: string[] = [];
  #before: string[] = [];
  /** How many lines have come since the last that had the text. */
  #since = Number.POSITIVE_INFINITY;
  #hits = 0;

  constructor(text: string) {
    this.#text = text.toLowerCase();
  }

  receive(part: LogPart): void {
    if ('remark' in part) this.#remarks.push(part);
    else for (const line of part.text.split('\n')) this.#take(line);
    this.#shown = this.#shown.slice(-MOST_LINES);
  }

  get result(): LogPart[] {
    const remark = `${count(this.#hits, 'line')} with this text.`;
    return [...this.#remarks, { remark }, { text: this.#shown.join('\n') }];
  }

  #take(line: string): void {
    this.#since += 1;
    if (line.toLowerCase().includes(this.#text)) {
      const isApart = this.#hits > 0 && this.#since > 2 * CONTEXT + 1;
      this.#shown.push(...(isApart ? [GAP] : []), ...this.#before.splice(0));
      [this.#since, this.#hits] = [0, this.#hits + 1];
    }
    if (this.#since <= CONTEXT) this.#shown.push(line);
    else this.#before = [...this.#before, line].slice(-CONTEXT);
  }
}
