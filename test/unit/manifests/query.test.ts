import assert from 'node:assert/strict';
import { requireOwnReaders } from '../../../src/manifests/query.ts';

describe('a query that is tried beside real jobs', () => {
  const table = (options) => `CREATE TABLE t (x INT) WITH (${options});`;
  const jobWith = (script) => ({ metadata: { name: 'orders', uid: 'a' }, spec: { job: { sql: { script } } } });

  for (const key of ['properties.group.id', 'slot.name', 'server-id'])
    it(`needs its own ${key}`, () => {
      const jobs = [jobWith(`${table(`'${key}' = '5400'`)} INSERT INTO u SELECT * FROM t;`)];
      const trying = (options) => requireOwnReaders(`${table(options)} SELECT * FROM t;`, jobs);
      assert.throws(() => trying(`'${key}'='5400'`), {
        message: new RegExp(`^FlinkJob orders has '${key}' = '5400' too`),
      });
      assert.doesNotThrow(() => trying(`'${key}' = '5401'`));
    });
});
