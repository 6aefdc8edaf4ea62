/** Results go to standard output; progress and remarks go to standard error, so that a pipe gets only the results. */
import { stripVTControlCharacters, styleText } from 'node:util';
import { stringify } from 'yaml';
import type { Mistake } from '../manifests/mistakes.ts';

export type Format = 'json' | 'yaml';

export const print = (...lines: string[]): void => void process.stdout.write(lines.map((line) => `${line}\n`).join(''));

export const remark = (line: string): void => void process.stderr.write(`${line}\n`);

export const paint = (style: 'bold' | 'dim' | 'green' | 'yellow' | 'red', text: string): string =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;

/** A job chooses its own names and messages, which must not steer the terminal. */
export const harmless = (text: string): string => stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');

/** In the form that editors and CI systems turn into links. */
export const report = ({ file, line, column, message }: Mistake, label = ''): void =>
  remark(harmless(`${file}:${line}:${column}: ${label}${message}`));

/** In YAML 1.1, which is what kubectl reads. */
export const yamlOf = (data: unknown): string =>
  stringify(data, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();

export const printData = (format: Format, data: unknown): void =>
  print(format === 'json' ? JSON.stringify(data, undefined, 2) : yamlOf(data));

export const heading = (...titles: string[]): string[] => titles.map((title) => paint('dim', title));

const widthOf = (cell = ''): number => stripVTControlCharacters(cell).length;

/** Aligned columns. Further lines of a row's last cell stay in its column. */
export function table(rows: string[][], indent = ''): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => widthOf(row[column]))));
  return rows.map((row) => {
    const padded = row.slice(0, -1).map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell) + 3));
    const lead = indent + padded.join('');
    return (lead + (row.at(-1) ?? '').replaceAll('\n', `\n${' '.repeat(widthOf(lead))}`)).trimEnd();
  });
}

/** Labels and values, without those that have no value. */
export const facts = (values: Record<string, string | undefined>): string[] =>
  table(
    Object.entries(values).flatMap(([label, value]) => (value ? [[paint('dim', label), harmless(value)]] : [])),
    '  ',
  );

export function bar(share: number, width: number): string {
  const full = Math.round(Math.min(Math.max(share, 0), 1) * width);
  return '█'.repeat(full) + '░'.repeat(width - full);
}
