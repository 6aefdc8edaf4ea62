import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { COUNTER } from '../../support/jobs.ts';
import { useSuite } from '../../support/index.ts';

describe('flink-yarn run', () => {
  const suite = useSuite();

  function run(name, args, code = 0) {
    const spec = { restartPolicy: { maxRestarts: 2 }, job: { jarURI: COUNTER, args } };
    return suite.cli(['run', '-f', '-'], { input: JSON.stringify(suite.job(name, spec)), code });
  }

  it('fails with a bounded job that keeps throwing, runs it again, and then not once more', async () => {
    const [out, poison] = [suite.output(), join(suite.dir, 'poison')];
    const args = ['--out', out.path, '--records', '800', '--fail-while', poison];
    writeFileSync(poison, '');
    assert.match((await run('report', args, 1)).err, /OutOfRestarts: Gave up after 2 restarts/);
    await suite.untilPhase('report', 'Failed');
    rmSync(poison);
    assert.match((await run('report', args)).out, /has finished/);
    assert.match((await run('report', args)).out, /has finished/);
    assert.equal(out.records().length, 800);
  });

  it('follows a job that has no end until it is Ready, and says how wide it really is', async () => {
    const spec = {
      job: { jarURI: COUNTER, args: ['--out', suite.output().path, '--set', 'parallelism.default=1'], parallelism: 3 },
    };
    const { out } = await suite.cli(['run', '-f', '-'], { input: JSON.stringify(suite.job('orders', spec)) });
    assert.match(out, /is running/);
    assert.equal((await suite.get('flinkjob', 'orders')).status.parallelism, 1);
  });

  it('can follow plan --preflight, which says that it runs main()', async () => {
    const input = JSON.stringify(
      suite.job('another', { job: { jarURI: COUNTER, args: ['--out', suite.output().path] } }),
    );
    assert.match(
      (await suite.cli(['plan', '--preflight', '-f', '-'], { input })).err,
      /Running the main\(\) of another/,
    );
  });

  it('refuses more than one resource', async () => {
    const input = ['a', 'b']
      .map((name) => JSON.stringify(suite.job(name, { job: { jarURI: COUNTER } })))
      .join('\n---\n');
    assert.match((await suite.cli(['run', '-f', '-'], { input, code: 1 })).err, /one FlinkJob and nothing else/);
  });
});
