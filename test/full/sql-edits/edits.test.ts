import assert from 'node:assert/strict';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { linesOf } from '../../../src/flink/verdicts.ts';
import { useSuite } from '../../support/index.ts';
import { startConnectors } from './connectors.ts';
import { addFiles, netOf, Session, TABLES } from './session.ts';
import { QUERIES } from './table.ts';

/** It has the commonest operator, so that it would take another query's state by mistake. */
const SIDE = 'INSERT INTO side SELECT k, SUM(v), 0 FROM other GROUP BY k;';
const ADDED = 'INSERT INTO added SELECT k, SUM(v), 0 FROM sales WHERE w > 2 GROUP BY k;';

function scriptOf({ settings = {}, table }, ...inserts) {
  const sets = Object.entries(settings).map(([key, value]) => `SET '${key}' = '${value}';`);
  return [...sets, TABLES, ...(table ? ['@TABLE'] : []), ...inserts].join('\n');
}

/** The edits that every query gets, and then its own. */
function editsOf(entry) {
  const main = `--SET\nINSERT INTO main ${entry.query};`;
  const reformatted = main.replace(
    /\b(SELECT|FROM|GROUP BY|WHERE)\b/g,
    (word) => `\n  ${word.toLowerCase()} /* why */`,
  );
  const own = entry.edits.map(({ title, is, replacements }) => {
    const edited = replacements.reduce((text, [old, next]) => text.replaceAll(old, next), main);
    assert.notEqual(edited, main);
    return { title, is, script: scriptOf(entry, edited, SIDE), hasOwnRows: true };
  });
  return [
    { title: 'reformatted, behind a new query', is: ['new'], script: scriptOf(entry, ADDED, reformatted, SIDE) },
    { title: 'reordered, from a run without uids', is: [], script: scriptOf(entry, SIDE, main), fromRelease: true },
    ...(entry.table
      ? []
      : [{ title: 'reordered, on Flink 2.3', is: [], script: scriptOf(entry, SIDE, main), version: '2.3' }]),
    ...own,
  ];
}

describe('edits of SQL scripts', () => {
  const suite = useSuite();
  const sessions = {};
  const newData = () => mkdtempSync(join(suite.dir, 'data-'));

  let connectors;

  before(async () => {
    connectors = await startConnectors(suite);
    [sessions['1.20'], sessions['2.3']] = await Promise.all([
      Session.start(suite, '1.20', connectors.files),
      Session.start(suite, '2.3'),
    ]);
  });

  const withTable = ({ table }, script) => script.replace('@TABLE', connectors.tables[table]);

  async function addRows({ table }, data, part) {
    addFiles(data, part);
    if (table && table !== 'names') await sessions['1.20'].insert(connectors.tables[table], table, data, part);
  }

  /** What a run that is never stopped prints for the second files. */
  async function uninterrupted(entry, script) {
    const data = newData();
    await addRows(entry, data, 0);
    const run = await sessions['1.20'].run(withTable(entry, script), data);
    await run.untilRead(1);
    await run.flush();
    const { length } = run.changes();
    await addRows(entry, data, 1);
    await run.untilRead(2);
    await run.flush();
    await run.cancel();
    return run.changes().slice(length);
  }

  async function stopped(entry, script, data, asReleased) {
    const run = await sessions['1.20'].run(withTable(entry, script), data, { asReleased });
    await run.untilRead(1);
    await run.stop();
    return run;
  }

  for (const [name, entry] of Object.entries(QUERIES)) {
    describe(name, () => {
      const original = scriptOf(entry, `--SET\nINSERT INTO main ${entry.query};`, SIDE);
      let data;
      let [old, released, unedited] = [];

      before(async () => {
        data = newData();
        await addRows(entry, data, 0);
        [old, released, unedited] = await Promise.all([
          stopped(entry, original, data),
          stopped(entry, original, data, true),
          uninterrupted(entry, original),
        ]);
        await addRows(entry, data, 1);
      });

      for (const { title, is, script, fromRelease, version = '1.20', hasOwnRows } of editsOf(entry)) {
        it(title, async () => {
          const run = await sessions[version].run(withTable(entry, script), data, {
            after: fromRelease ? released : old,
          });
          const { verdicts, isChecked } = run.report;
          const isKept = (sink) => !verdicts.some((each) => each.is === 'new' && each.sinks.includes(sink));
          const reference = hasOwnRows && isKept('main') ? uninterrupted(entry, script) : unedited;
          try {
            await run.untilRead(1, { ofNew: 1 });
            await run.flush();
          } finally {
            await Promise.all([run.cancel(), reference]);
          }

          const lines = linesOf(run.report).join('\n');
          for (const sink of ['main', 'side'].filter(isKept)) {
            const expected = netOf(await reference, sink);
            assert.notDeepEqual(expected, {}, `No row shows the state of ${sink}`);
            assert.deepEqual(netOf(run.changes(), sink), expected, `Wrongly kept for ${sink}:\n${lines}`);
          }
          // The old script of a run without a record is planned again, which is not done with Paimon.
          if (fromRelease && entry.table === 'lake')
            return assert.ok(!isChecked && verdicts.every((each) => each.is !== 'kept'), lines);
          const others = new Set(verdicts.map((each) => each.is).filter((each) => each !== 'kept'));
          assert.deepEqual(
            [isChecked, isKept('side'), [...others].sort((a, b) => a.localeCompare(b))],
            [true, true, is],
            lines,
          );
        });
      }
    });
  }
});
