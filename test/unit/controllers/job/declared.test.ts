import assert from 'node:assert/strict';
import { flinkJobSpec } from '../../../../src/api/flink-job.ts';
import { declaredSpec } from '../../../../src/controllers/job/declared.ts';
import { runSpecOf } from '../../../../src/controllers/hosts/run-spec.ts';

const sql = (script, more) => flinkJobSpec.parse({ ...more, job: { sql: { script } } });
const RAN_IN_APPLICATION_MODE = {
  run: { revision: 'a' },
  revisions: { a: { spec: runSpecOf(sql('SELECT 1'), 'application'), files: {} } },
};

function modeOf(spec, { ledger = { revisions: {} }, kerberos, flinkRest } = {}) {
  const clusters = { get: () => ({ spec: { flinkRest, tenants: [{ namespaces: ['*'], kerberos }] } }) };
  return declaredSpec({ clusters }, { metadata: { namespace: 'shop' }, spec }, ledger).mode;
}

describe('the mode of a SQL job that names none', () => {
  it('is that of a new jar job', () => {
    const clusters = [{}, { kerberos: {} }, { kerberos: {}, flinkRest: { managedTls: true } }];
    assert.deepEqual(
      clusters.map((cluster) => modeOf(sql('SELECT 1'), cluster)),
      ['per-job', 'application', 'per-job'],
    );
  });

  it('stays application through edits, until the spec names another', () => {
    const specs = [
      sql('SELECT 1'),
      sql('SELECT 2'),
      sql('SELECT 2', { mode: 'per-job' }),
      sql('SELECT 2', { session: { name: 's' } }),
    ];
    assert.deepEqual(
      specs.map((spec) => modeOf(spec, { ledger: RAN_IN_APPLICATION_MODE })),
      ['application', 'application', 'per-job', 'session'],
    );
  });
});
