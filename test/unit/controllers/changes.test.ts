import assert from 'node:assert/strict';
import { changesBetween } from '../../../src/ledger/changes.ts';

const revision = ({ program, ...spec } = {}, more = {}) => ({
  spec: { cluster: 'default', mode: 'per-job', program: { jarURI: 'hdfs:///a.jar', ...program }, ...spec },
  distribution: '1.20',
  jar: { sha256: 'a'.repeat(64) },
  ...more,
});

describe('the changes between two revisions', () => {
  it('name each field as the spec does', () => {
    const later = revision(
      { parallelism: 4, program: { args: ['--fast'] }, taskManager: { memory: '4g' } },
      { distribution: '2.3', jar: { sha256: 'b'.repeat(64) } },
    );
    assert.deepEqual(changesBetween(revision({ parallelism: 2, restartNonce: 1 }), later), [
      'job.args: unset → ["--fast"]',
      'job.jarSha256: "aaaaaaaaaaaa" → "bbbbbbbbbbbb"',
      'job.parallelism: 2 → 4',
      'taskManager.memory: unset → "4g"',
      'flinkVersion: "1.20" → "2.3"',
      'restartNonce: 1 → unset',
    ]);
  });

  it('show the place where two long scripts differ', () => {
    const script = (limit) => revision({}, { script: `${'SELECT a FROM b; '.repeat(50)}WHERE n > ${limit}` });
    assert.match(changesBetween(script(1), script(2)).join(), /^job.sql.script: ….*WHERE n > 1" → ….*WHERE n > 2"$/);
  });

  it('show the place where two long lists of arguments differ', () => {
    const args = (last) => revision({ program: { args: [...Array(40).fill('--option'), last] } });
    assert.match(changesBetween(args('one'), args('two')).join(), /"one"\] → ….*"two"\]$/);
  });

  it('are bounded', () => {
    const options = Array.from({ length: 30 }, (_, n) => [`option${n}`, 'x'.repeat(5000)]);
    const changes = changesBetween(revision(), revision({ flinkConfiguration: Object.fromEntries(options) }));
    assert.equal(changes.at(-1), 'and 18 more');
    assert.ok(changes.join().length < 2000);
  });
});
