/** What a script's statements do, as far as their words tell. */
import { optionOf, type Statement } from './sql.ts';

export const isQuery = ({ text }: Statement): boolean => /^(SELECT|WITH|VALUES|TABLE)\b|^\(/i.test(text);

/** With this option, a script's query prints its rows. `flink-yarn sql` sets it. */
export const PRINTS_ROWS = 'flinkyarn.sql.print';

export const FIRST_WORDS = (
  'ADD ALTER ANALYZE BEGIN CALL COMPILE CREATE DELETE DESC DESCRIBE DROP END EXECUTE EXPLAIN INSERT LOAD MERGE REMOVE ' +
  'REPLACE RESET SELECT SET SHOW STOP TABLE TRUNCATE UNLOAD UPDATE UPSERT USE VALUES WITH'
).split(' ');

/** Whether a migration needs the statement, to find the catalogs and the functions that it names. */
export const isContext = (statement: Statement): boolean =>
  optionOf(statement.source) !== undefined || /^(CREATE CATALOG|ADD JAR|LOAD MODULE|USE)\b/i.test(statement.text);

const PART = '(?:`[^`]+`|[^\\s.(`]+)';
const DEFINITION = new RegExp(
  `^(CREATE|ALTER|DROP) (TABLE|VIEW|DATABASE|FUNCTION) (IF (?:NOT )?EXISTS )?(${PART}(?:\\.${PART})*) ?(.*)`,
  'i',
);

const partsOf = (path: string): string[] =>
  [...path.matchAll(new RegExp(PART, 'g'))].map(([part]) => part.replaceAll('`', ''));

/** ALTER … SET and the like leave the same object however often they run. */
const isRepeatable = (verb: string, condition: string | undefined, rest: string): boolean =>
  verb === 'ALTER'
    ? /^(PARTITION ?\(.*?\) )?(SET|RESET|AS|MODIFY|COMPACT|(ADD|DROP) IF)\b/i.test(rest)
    : condition !== undefined;

const CATALOG = new RegExp(`^CREATE CATALOG (?:IF NOT EXISTS )?(${PART}).*'generic_in_memory'`, 'i');
const USE = new RegExp(`^USE (?:CATALOG (${PART})|(${PART})\\.)`, 'i');

const catalogIn = (pattern: RegExp, text: string): string | undefined =>
  pattern.exec(text)?.slice(1).join('').replaceAll('`', '');

/** The first statement that changes a catalog which outlives the job, and that would fail if it ran again. */
export function findUnrepeatable(statements: Statement[]): Statement | undefined {
  const inMemory = new Set(['default_catalog', ...statements.map(({ text }) => catalogIn(CATALOG, text))]);
  const dropped = new Set<string>();
  let current = 'default_catalog';
  return statements.find(({ text }) => {
    current = catalogIn(USE, text) ?? current;
    const [, change, kind = '', condition, path = '', rest = ''] = DEFINITION.exec(text) ?? [];
    if (!change) return false;
    const [verb, parts] = [change.toUpperCase(), partsOf(path)];
    const catalog = parts.length === (kind.toUpperCase() === 'DATABASE' ? 2 : 3) ? parts[0] : current;
    if (verb === 'DROP' && condition) dropped.add(parts.join());
    return !inMemory.has(catalog) && !dropped.has(parts.join()) && !isRepeatable(verb, condition, rest);
  });
}
