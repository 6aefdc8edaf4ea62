import assert from 'node:assert/strict';
import { settingsFor, stepsOf } from '../../../src/flink/sql-steps.ts';

const steps = (script, values = {}, more = {}) =>
  stepsOf({ script, ...more }, { values: new Map(Object.entries(values)), secrets: [] });
const lastOf = (script, values) => steps(script, values).at(-1)[1];

describe('the steps of a SQL script', () => {
  it('leave it to Flink to say what a statement changes', () => {
    for (const sql of ['DROP TABLE IF EXISTS`hive`.`db`.`t`', 'USE CATALOG lake', 'INSERT INTO t VALUES (1)'])
      assert.deepEqual(lastOf(`/* why */ ${sql};`), ['statement', sql]);
  });

  it('have options with and without quotes', () => {
    assert.deepEqual(lastOf("SET 'a b' = 'it''s  so'"), ['set', 'a b', "it's  so"]);
    assert.deepEqual(lastOf('set table.dml-sync=true'), ['set', 'table.dml-sync', 'true']);
    assert.deepEqual(
      [lastOf("RESET 'a'"), lastOf('RESET')],
      [
        ['reset', 'a'],
        ['reset', ''],
      ],
    );
  });

  it('make the environment with the first options, and with the runtime mode wherever it is set', () => {
    const script = "SET 'a' = '1'; USE db; SET 'b' = '2'; SET 'execution.runtime-mode' = 'batch'";
    assert.deepEqual(
      steps(script)
        .slice(0, 3)
        .map(([, step]) => step),
      [
        ['initial', 'a', '1'],
        ['initial', 'execution.runtime-mode', 'batch'],
        ['start', 'alone'],
      ],
    );
  });

  it('have one statement for a statement set of either form', () => {
    assert.deepEqual(lastOf('BEGIN STATEMENT SET;\nINSERT INTO a VALUES (1); -- one\nEND'), [
      'statement',
      'EXECUTE STATEMENT SET BEGIN\nINSERT INTO a VALUES (1);\nEND',
    ]);
  });

  it('have one statement for several INSERTs, unless the script runs several jobs', () => {
    const script = 'INSERT INTO a VALUES (1); CREATE TABLE b (x INT); execute insert into b VALUES (2)';
    const statements = (more) => steps(script, {}, more).map(([, [, sql]]) => sql);
    assert.deepEqual(statements().slice(1), [
      'CREATE TABLE b (x INT)',
      'EXECUTE STATEMENT SET BEGIN\nINSERT INTO a VALUES (1);\ninsert into b VALUES (2);\nEND',
    ]);
    assert.equal(statements({ multiPart: true }).length, 4);
  });

  it("add a function's jars", () => {
    const script = "add jar '/a.jar'; CREATE FUNCTION f AS 'a.F' USING JAR '/b.jar', JAR '/c.jar'";
    assert.deepEqual(
      steps(script).flatMap(([, [kind, sql]]) => (kind === 'jar' ? sql : [])),
      ["add jar '/a.jar'", "ADD JAR '/b.jar'", "ADD JAR '/c.jar'"],
    );
    assert.equal(
      lastOf("CREATE TEMPORARY FUNCTION f AS 'a.F' USING JAR '/b.jar'")[1],
      "CREATE TEMPORARY FUNCTION f AS 'a.F' ",
    );
  });

  it('leave out an option that the operator has taken, under any of its names', () => {
    const script = "SET 'state.checkpoints.dir' = '/a'; -- why\nset pipeline.name = plain words; USE a";
    assert.deepEqual(
      steps(script, {}, { taken: ['execution.checkpointing.dir'] }).map(([, step]) => step.join()),
      ['initial,pipeline.name,plain words', 'start,alone', 'set,pipeline.name,plain words', 'statement,USE a'],
    );
  });

  it("have a variable's value, but name their place without it", () => {
    const [place, step] = steps("\nSELECT '${A}'", { A: "x';#\n" }).at(-1);
    assert.deepEqual([place, step], ["The statement at line 2: SELECT '${A}'", ['statement', "SELECT 'x'';#\n'"]]);
    assert.doesNotMatch(Object.values(settingsFor([[place, step]]))[0], /[\s#;]/);
  });
});
