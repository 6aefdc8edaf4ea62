import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { CHART } from '../../sandbox/chart.ts';
import { startDaemon } from '../../sandbox/daemons.ts';
import { freeAddress } from '../../sandbox/ports.ts';
import { fromDebian } from '../../sandbox/tools.ts';
import { CountingJob, eventually, killDaemon, useSuite } from '../support/index.ts';

describe("a real Prometheus with the chart's rules", function () {
  this.bail(true);
  const suite = useSuite();
  let job, prometheus, gateway, poison, block, options;

  const query = async (text) =>
    (await (await fetch(`http://${prometheus}/api/v1/query?query=${encodeURIComponent(text)}`)).json()).data.result;
  const firing = async () =>
    (await query('ALERTS{alertstate="firing", name="orders"}')).map(({ metric }) => metric.alertname);
  const untilAlerts = (isMet) => eventually(firing, isMet, { timeoutMs: 240_000, intervalMs: 1000 });

  async function firesAndClears(alert, cause, cure) {
    assert.ok(!(await firing()).includes(alert));
    await cause();
    await untilAlerts((names) => names.includes(alert));
    await cure();
    await untilAlerts((names) => !names.includes(alert));
  }

  async function start(program, ...args) {
    const [name, address] = [`${program}-${suite.namespace}`, await freeAddress()];
    await startDaemon(suite.sandbox, {
      name,
      address,
      argv: [await fromDebian(program), `--web.listen-address=${address}`, ...args],
    });
    suite.beforeTearDown.push(() => killDaemon(suite.sandbox, name));
    return address;
  }

  before(async () => {
    gateway = await start('prometheus-pushgateway', '--persistence.file=');
    const [rules, config] = ['alerts.yaml', 'prometheus.yaml'].map((name) => join(suite.dir, name));
    // Each rule waits a second for each of its minutes. The expressions are unchanged.
    writeFileSync(rules, readFileSync(join(CHART, 'files/alerts.yaml'), 'utf8').replace(/(for: \d+)m/g, '$1s'));
    const scraping = {
      job_name: 'all',
      honor_labels: true,
      static_configs: [{ targets: [new URL(suite.operator.url).host, gateway] }],
    };
    writeFileSync(
      config,
      stringify({
        global: { scrape_interval: '1s', evaluation_interval: '1s' },
        rule_files: [rules],
        scrape_configs: [scraping],
      }),
    );
    prometheus = await start(
      'prometheus',
      `--config.file=${config}`,
      `--storage.tsdb.path=${join(suite.sandbox.dir, 'data', suite.namespace)}`,
    );
    const [, recipe] = /^## Prometheus$.*?```yaml\n(.*?)```/ms.exec(readFileSync('docs/recipes.md', 'utf8'));
    const flinkConfiguration = parse(recipe.replace('pushgateway.example.com:9091', gateway));
    [poison, block] = ['poison', 'block'].map((name) => join(suite.dir, name));
    options = ['--fail-while', poison, '--hang', 'record', '--hang-while', block];
    job = new CountingJob(suite, 'orders');
    await job.create('first', { options, flinkConfiguration });
    await job.untilCounting('first');
  });

  it("gets Flink's own metrics as the recipe says, with the job's labels", async () => {
    await eventually(
      () => query('flink_jobmanager_numRunningJobs{name="orders"}'),
      ({ length }) => length > 0,
      { timeoutMs: 90_000 },
    );
  });

  it('tells of a crash loop', () =>
    firesAndClears(
      'FlinkYarnJobCrashLooping',
      () => writeFileSync(poison, ''),
      () => rmSync(poison),
    ));

  it('tells of a stall', () =>
    firesAndClears(
      'FlinkYarnStalled',
      () => job.edit('bad', { options: ['--throw', 'no'] }),
      () => job.edit('first', { options }),
    ));

  it('tells of a hang', () =>
    firesAndClears(
      'FlinkYarnJobStuck',
      () => writeFileSync(block, ''),
      () => rmSync(block),
    ));

  it('falls silent about a job that is deleted', async () => {
    assert.ok((await firing()).includes('FlinkYarnJobFlapping'));
    await suite.delete('flinkjob', 'orders');
    await eventually(firing, (names) => names.length === 0, { timeoutMs: 30_000 });
  });
});
