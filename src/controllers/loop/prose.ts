/** Which fields of a ledger, a status or a view hold words that may be a program's. Ids, paths and our names never do. */

type Fields = Record<string, unknown>;

/** `isWhole` says that all of the text is the program's, with no words of ours around it. */
export type Rewrite = (text: string, isWhole: boolean) => string;

const MESSAGES = new Set(['message', 'failure', 'cause', 'diagnostics', 'note', 'leftOut']);
/** Fields that hold what a person has written, under keys that may be anything. A status has its ledger rewritten apart. */
const VERBATIM = new Set(['spec', 'revisions', 'inputs', 'ledger']);
/** A program names its jobs and its vertices. Those have an id, or stand in one of these. */
const OF_VERTICES = new Set(['vertices', 'graph']);

const isFields = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** `path` has the keys that lead to the value, the nearest first. */
function within(
  value: unknown,
  rewrite: Rewrite,
  [field = '', parent = '', list = '']: string[],
  hasId: boolean,
): unknown {
  if (typeof value === 'string') {
    const isName = field === 'vertex' || (field === 'name' && (hasId || OF_VERTICES.has(list)));
    if (isName || parent === 'accumulators') return rewrite(value, true);
    return MESSAGES.has(field) ? rewrite(value, false) : value;
  }
  if (!isFields(value) || VERBATIM.has(field)) return value;
  const changes = Object.entries(value).flatMap(([key, item]): [string, unknown][] => {
    const rewritten = within(item, rewrite, [key, field, parent], 'id' in value);
    return Object.is(rewritten, item) ? [] : [[key, rewritten]];
  });
  if (changes.length === 0) return value;
  const changed = Object.fromEntries(changes);
  return Array.isArray(value) ? Object.assign([...(value as unknown[])], changed) : { ...value, ...changed };
}

/** Whatever does not change stays the same object. */
export const withProse = <T>(value: T, rewrite: Rewrite): T => within(value, rewrite, [], false) as T;

export function proseIn(value: unknown): Set<string> {
  const found = new Set<string>();
  withProse(value, (text) => {
    found.add(text);
    return text;
  });
  return found;
}
