import assert from 'node:assert/strict';
import { checkMigrations, settingsOfScript } from '../../../src/controllers/job/script.ts';
import { findUnrepeatable } from '../../../src/flink/sql-effects.ts';
import { statementsOf } from '../../../src/flink/sql.ts';
import { rowsIn } from '../../../src/manifests/query.ts';

describe('a statement that cannot run twice', () => {
  const LAKE = "CREATE CATALOG lake WITH ('type' = 'paimon');\n";
  for (const [script, line] of [
    ['ALTER TABLE lake.shop.orders ADD note STRING', 2],
    ['USE CATALOG `lake`;\ncreate table orders(id INT)', 3],
    ['USE lake.shop;\nDROP VIEW recent', 3],
    ['CREATE DATABASE lake.shop', 2],
    ['CREATE TABLE orders (id INT); ALTER TABLE orders ADD note STRING', undefined],
    ['USE CATALOG lake; CREATE TEMPORARY TABLE t (id INT); CREATE TABLE IF NOT EXISTS u (id INT)', undefined],
    ["ALTER TABLE lake.shop.orders SET ('bucket' = '2')", undefined],
    ['DROP TABLE IF EXISTS lake.a.t; CREATE TABLE lake.a.t (id INT)', undefined],
    ["CREATE CATALOG m WITH ('type' = 'generic_in_memory'); USE CATALOG m; CREATE TABLE t (id INT)", undefined],
    ['USE CATALOG lake; CREATE TABLE default_catalog.default_database.t (id INT)', undefined],
  ]) {
    it(`is ${line ? 'found' : 'not seen'} in ${script.replaceAll('\n', ' ')}`, () =>
      assert.equal(findUnrepeatable(statementsOf(LAKE + script))?.line, line));
  }
});

describe('a mistake that needs no JobManager to be found', () => {
  it('is a first word that no statement has', () =>
    assert.throws(() => settingsOfScript('USE a;\nSELEC id FORM src', false), /Line 2 .* begins with SELEC,/));

  it('is a query whose rows go nowhere', () =>
    assert.throws(() => settingsOfScript('SELECT 1', false), /rows go nowhere.*flink-yarn sql/));

  it('is a migration that starts a job', () =>
    assert.throws(
      () => checkMigrations([{ name: 'fill', script: 'INSERT INTO t SELECT 1' }]),
      /migration fill starts a job/,
    ));
});

describe('the rows of a query', () => {
  it("are told from what else a TaskManager prints, and keep a BIGINT's digits", () =>
    assert.deepEqual(rowsIn('noise\nflinkyarn_row> -U[["n",12345678901234567,"text","12345678901234567 ]"]]\n'), [
      {
        op: '-U',
        columns: [
          ['n', '12345678901234567'],
          ['text', '12345678901234567 ]'],
        ],
      },
    ]));
});
