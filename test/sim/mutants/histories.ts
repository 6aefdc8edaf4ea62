/** Whether the random histories notice the removal of a guard, and the record of those that they do. */
import { readFileSync, writeFileSync } from 'node:fs';

const FILE = 'test/sim/mutants/caught.json';

/** `caught` is the count that must not fall. `seeds` has one that catches each guard, among the first `histories`. */
export const readRecord = () => JSON.parse(readFileSync(FILE, 'utf8'));

const countOf = ({ seeds }, guards) => guards.filter(({ guard }) => seeds[guard] !== undefined).length;

/** The text of the file. It keeps the count at its highest, and forgets the guards that are no longer listed. */
export function textOf(record, guards) {
  const seeds = Object.fromEntries(guards.map(({ guard }) => [guard, record.seeds[guard]]));
  return `${JSON.stringify({ ...record, caught: Math.max(record.caught, countOf(record, guards)), seeds }, null, 2)}\n`;
}

export const writeRecord = (record, guards) => writeFileSync(FILE, textOf(record, guards));

/** How many of the guards have a seed, and what is wrong with that count, if anything. */
export function judge(record, guards) {
  const count = countOf(record, guards);
  const least = Math.max(record.caught, Math.ceil(guards.length / 2));
  const why = least === record.caught ? `${FILE} records that many` : 'that is half';
  const complaint = `They must catch ${least}, because ${why}. To look for more: make mutants RECORD=1`;
  return { count, complaint: count < least ? complaint : undefined };
}
