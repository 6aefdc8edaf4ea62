/** What one revision changes in another, in the words of the spec. */
import { shorten } from '../runtime/shorten.ts';
import type { Revision } from './revision.ts';

const MOST_CHANGES = 12;
const LONGEST_TEXT = 100;

function fieldsOf(value: unknown, path: string): [string, string][] {
  if (value === undefined) return [];
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[path, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, each]) => fieldsOf(each, path ? `${path}.${key}` : key));
}

function asDeclared({ spec, jar, script, distribution }: Revision): Map<string, string> {
  const { program, parallelism, redeployNonce: savepointRedeployNonce, adaptive: _adaptive, ...rest } = spec;
  const sql = script === undefined ? program.sql : { ...program.sql, script };
  const job = { ...program, sql, jarSha256: jar?.sha256.slice(0, 12), parallelism, savepointRedeployNonce };
  return new Map(fieldsOf({ job, ...rest, flinkVersion: distribution || undefined }, ''));
}

/** Leaves out the start that two long values share, so that the difference is not what gets cut. */
function contrast(before = 'unset', after = 'unset'): string {
  let shared = 0;
  while (before[shared] === after[shared]) shared += 1;
  const isLong = Math.max(before.length, after.length) > LONGEST_TEXT;
  const from = isLong ? Math.max(shared - 20, 0) : 0;
  return [before, after].map((text) => shorten(`${from ? '…' : ''}${text.slice(from)}`, LONGEST_TEXT)).join(' → ');
}

/** One line for each field, such as `job.parallelism: 2 → 4`. */
export function changesBetween(earlier: Revision, later: Revision): string[] {
  const [before, after] = [asDeclared(earlier), asDeclared(later)];
  const fields = [...new Set([...after.keys(), ...before.keys()])].filter((key) => before.get(key) !== after.get(key));
  const lines = fields
    .slice(0, MOST_CHANGES)
    .map((key) => `${shorten(key, LONGEST_TEXT)}: ${contrast(before.get(key), after.get(key))}`);
  return fields.length > MOST_CHANGES ? [...lines, `and ${fields.length - MOST_CHANGES} more`] : lines;
}
