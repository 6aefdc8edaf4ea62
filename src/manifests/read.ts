/** Reads `-f` as kubectl does, and remembers where each field was written. */
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, type Tags } from 'yaml';
import { messageOf, Refused } from '../runtime/problem.ts';
import { readInput, titleOfInput } from './input.ts';
import type { Mistake, Place } from './mistakes.ts';
import { checkLimits, flawOf } from './yaml-limits.ts';

export interface FileOptions {
  filename: string[];
  recursive?: boolean;
  namespace?: string;
}

export type Path = PropertyKey[];

export interface Manifest {
  value: Record<string, unknown>;
  /** Of the field or, if that is missing, of the nearest one around it. */
  placeOf(path: Path): Place;
  /** A scalar as it was typed: `1.20`, where its value is 1.2. */
  sourceOf(path: Path): string | undefined;
}

export interface Reading {
  manifests: Manifest[];
  mistakes: Mistake[];
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** kubectl reads YAML 1.1, in which `yes` is a boolean, but leaves dates and times as text. */
const withoutTimes = (tags: Tags): Tags =>
  tags.filter((tag) => typeof tag === 'string' || (tag.format !== 'TIME' && !tag.tag.endsWith(':timestamp')));

function descend(node: unknown, [step, ...rest]: Path, offset: number): { offset: number; node?: unknown } {
  if (step === undefined) return { offset, node };
  const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
  const [mark, child] = pair ? [pair.key, pair.value] : Array(2).fill(isSeq(node) && node.items[Number(step)]);
  return isNode(mark) ? descend(child, rest, mark.range?.[0] ?? offset) : { offset };
}

const LARGEST_MIB = 32;

/** Files that were joined with `cat` have a byte order mark before each document. */
const tidy = (text: string): string => text.replace(/\r\n?/g, '\n').replace(/^\uFEFF/gm, '');

export function parseManifests(file: string, text: string): Reading {
  checkLimits(file, text);
  const lineCounter = new LineCounter();
  const at = (offset: number): Place => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col };
  };
  const reading: Reading = { manifests: [], mistakes: [] };
  const options = {
    lineCounter,
    version: '1.1',
    customTags: withoutTimes,
    prettyErrors: false,
    uniqueKeys: false,
  } as const;
  for (const document of parseAllDocuments(tidy(text), options)) {
    const start = document.contents?.range[0] ?? 0;
    const take = (value: unknown, root: Path): void => {
      const find = (path: Path): ReturnType<typeof descend> => descend(document.contents, [...root, ...path], start);
      if (!isRecord(value)) throw new Error('a manifest is a map with apiVersion, kind and metadata');
      const { kind, items } = value;
      if (kind === 'List' && Array.isArray(items)) return items.forEach((item, n) => take(item, [...root, 'items', n]));
      reading.manifests.push({
        value,
        placeOf: (path) => at(find(path).offset),
        sourceOf: (path) => [find(path).node].find(isScalar)?.source,
      });
    };
    const error = document.errors[0] ?? flawOf(document);
    try {
      if (error) {
        const isPasted = /^\u00a0|:\u00a0/m.test(text);
        throw new Error(
          `this is not valid YAML: ${isPasted ? 'replace its no-break spaces with spaces' : error.message}`,
        );
      }
      const value: unknown = document.toJS();
      if (value !== null) take(value, []);
    } catch (thrown) {
      reading.mistakes.push({ ...at(error?.pos[0] ?? start), message: messageOf(thrown) });
    }
  }
  return reading;
}

async function filesAt(path: string, recursive = false): Promise<string[]> {
  if (path === '-') return [path];
  const found = await stat(path).catch(() => undefined);
  if (!found) throw new Refused('NotFound', `There is no file or folder ${path}.`);
  if (!found.isDirectory()) return [path];
  const names = (await readdir(path, { recursive })).filter((name) => /\.(ya?ml|json)$/.test(name));
  return names.sort().map((name) => join(path, name));
}

export async function readManifests({ filename, recursive }: FileOptions): Promise<Reading> {
  const readings: Reading[] = [];
  for (const path of (await Promise.all(filename.map((each) => filesAt(each, recursive)))).flat()) {
    readings.push(parseManifests(titleOfInput(path), await readInput(path, LARGEST_MIB)));
  }
  return { manifests: readings.flatMap((each) => each.manifests), mistakes: readings.flatMap((each) => each.mistakes) };
}
