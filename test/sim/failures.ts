/** Sorts the failures of a soak by kind, because one fault usually breaks many seeds. */

/** The parts of a message that differ between seeds with the same fault. */
const PARTICULARS = [
  [/"[^"]*"/g, 'TEXT'],
  [/\b\w+:\/\/[^\s,]+/g, 'PATH'],
  [/\bapplication_\w+/g, 'APP'],
  [/\b[0-9a-f]{16,}\b/g, 'ID'],
  [/\d+(\.\d+)?/g, 'N'],
  [/\b(a|b|blue|green)\b/g, 'NAME'],
];

const headlineOf = (broken) => broken.split('\n')[0];

const kindOf = (broken) => PARTICULARS.reduce((text, [from, to]) => text.replace(from, to), headlineOf(broken));

/** The most common kind first, each with the message of its lowest seed, and all its seeds. */
export function describeByKind(failures) {
  const kinds = new Map();
  for (const failure of failures.toSorted((a, b) => a.seed - b.seed)) {
    const kind = kindOf(failure.broken);
    kinds.set(kind, [...(kinds.get(kind) ?? []), failure]);
  }
  return [...kinds.values()]
    .sort((a, b) => b.length - a.length)
    .map((all) => `${all.length} like: ${headlineOf(all[0].broken)}\n    ${all.map(({ seed }) => seed).join(' ')}`)
    .join('\n');
}
