/** A shell's expansion of words, with the variables that the script has set. Nothing is run, and no file is looked at. */
import type { ParameterExpansionPart, ParsedScript, Word, WordPart } from 'unbash';
import { MiB } from '../runtime/bytes.ts';
import { Refused } from '../runtime/problem.ts';

/** A plain variable is an array of one. The arguments of a function are `@`. */
export type Variables = Map<string, string[]>;

/** A script can double a variable on each line. */
const MOST_TEXT = 16 * MiB;
/** No shell word can hold a NUL. So it marks what only a real shell could know, and keeps that in one piece. */
const UNKNOWN = /\0(\d+)\0/g;

class Fields {
  readonly #done: string[] = [];
  #open: string | undefined;

  add(text: string): void {
    this.#open = (this.#open ?? '') + text;
  }

  /** The first item carries on the open field, and the last stays open. An empty one makes no field unless it is quoted. */
  addEach(items: string[], isQuoted: boolean): void {
    for (const [index, item] of items.entries()) {
      if (index > 0) this.end();
      if (item || isQuoted) this.add(item);
    }
  }

  end(): string[] {
    if (this.#open !== undefined) this.#done.push(this.#open);
    this.#open = undefined;
    return this.#done;
  }
}

export class Expander {
  variables: Variables = new Map();
  readonly #unknown: string[] = [];
  readonly #onSubstitution: (script: ParsedScript) => void;
  #produced = 0;

  constructor(onSubstitution: (script: ParsedScript) => void) {
    this.#onSubstitution = onSubstitution;
  }

  /** As an argument: an unquoted variable may give several words, or none. */
  fields(word: Word): string[] {
    if (!word.parts) return [this.#charged(word.value)];
    const fields = new Fields();
    this.#expand(word.parts, fields, false);
    return fields.end();
  }

  /** As the value of an assignment. */
  text({ parts, value }: Pick<Word, 'parts' | 'value'>): string {
    if (!parts) return this.#charged(value);
    const fields = new Fields();
    this.#expand(parts, fields, true);
    return fields.end().join(' ');
  }

  /** Expanded text with what is unknown as the script has it, and a list of those parts. */
  reveal(expanded: string): { text: string; unknown: string[] } {
    const unknown: string[] = [];
    const text = expanded.replace(UNKNOWN, (_mark, index: string) => {
      unknown.push(this.#charged(this.#unknown[Number(index)] ?? ''));
      return unknown.at(-1) ?? '';
    });
    return { text, unknown };
  }

  /** The script has set it, but to what is not known. */
  forget(name: string): void {
    this.variables.set(name, [this.#mark(`$${name}`)]);
  }

  #mark(written: string): string {
    return `\0${this.#unknown.push(written) - 1}\0`;
  }

  #charged(text: string): string {
    this.#produced += text.length + 1;
    if (this.#produced <= MOST_TEXT) return text;
    throw new Refused('InvalidCommand', `The script expands to more than ${MOST_TEXT / MiB} MiB.`);
  }

  #expand(parts: readonly WordPart[], fields: Fields, isQuoted: boolean): void {
    for (const part of parts) {
      if (part.type === 'Literal' || part.type === 'SingleQuoted' || part.type === 'AnsiCQuoted') {
        // A line that is continued leaves a literal with no text.
        fields.addEach([this.#charged(part.value.replaceAll('\0', ''))], isQuoted || part.type !== 'Literal');
      } else if (part.type === 'DoubleQuoted' || part.type === 'LocaleString') {
        if (part.parts.length === 0) fields.add('');
        this.#expand(part.parts, fields, true);
      } else {
        const items = (this.#valueOf(part) ?? [this.#mark(part.text)]).map((item) => this.#charged(item));
        fields.addEach(isQuoted ? items : items.flatMap((item) => item.split(/[ \t\n]+/)), isQuoted);
      }
    }
  }

  #valueOf(part: WordPart): string[] | undefined {
    if (part.type === 'SimpleExpansion') return this.#lookUp(part.text.slice(1));
    if (part.type === 'ParameterExpansion') return this.#parameter(part);
    if (part.type === 'CommandExpansion' && part.script) this.#onSubstitution(part.script);
    return undefined;
  }

  #lookUp(name: string, index = '0'): string[] | undefined {
    if (/^[1-9]\d*$/.test(name)) return this.#element('@', String(Number(name) - 1));
    return /^[@*]$/.test(name) ? this.#element('@', name) : this.#element(name, index);
  }

  #element(name: string, index: string): string[] | undefined {
    const items = this.variables.get(name);
    if (!items || index === '@') return items;
    if (index === '*') return [items.join(' ')];
    return /^\d+$/.test(index) ? [items[Number(index)] ?? ''] : undefined;
  }

  /** A default is taken where the script does not set the variable, as when it is run with nothing given. */
  #parameter({ parameter, prefix, index, operation }: ParameterExpansionPart): string[] | undefined {
    if (prefix || (operation && operation.type !== 'Default')) return undefined;
    const value = this.#lookUp(parameter, index?.value);
    if (!operation || operation.operator.endsWith('?')) return value;
    const isSet = value !== undefined && (value.join('') !== '' || !operation.operator.startsWith(':'));
    if (operation.operator.endsWith('+')) return value && [isSet ? this.text(operation.operand) : ''];
    if (isSet) return value;
    const fallback = [this.text(operation.operand)];
    if (operation.operator.endsWith('=')) this.variables.set(parameter, fallback);
    return fallback;
  }
}
