import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { CHART } from '../../../sandbox/chart.ts';
import { crdFiles } from '../../../src/api/crds.ts';
import { registry } from '../../../src/runtime/metrics.ts';

const read = (path) => readFileSync(join(CHART, path), 'utf8');

/** The labels of each series, by its name. */
const SERIES = new Map([
  ['process_resident_memory_bytes', []],
  ...registry.getMetricsAsArray().flatMap(({ name, type, labelNames }) => {
    if (type !== 'histogram') return [[name, labelNames]];
    return [
      [`${name}_bucket`, [...labelNames, 'le']],
      [`${name}_sum`, labelNames],
      [`${name}_count`, labelNames],
    ];
  }),
]);

function assertKnown(query) {
  const grouping = /\b(?:\w+ by|on) \((.*?)\)/g;
  const selectors = query.replace(grouping, '').replace(/\[.*?\]|\w+\(|\b(and|or)\b/g, ' ');
  const used = [...selectors.matchAll(/\b([a-z]\w*)(?:\{(.*?)\})?/g)];
  assert.ok(used.length > 0, query);
  const groups = [...query.matchAll(grouping)].flatMap(([, labels]) => labels.split(', '));
  for (const [, name, matchers = ''] of used) {
    assert.ok(SERIES.has(name), `There is no metric ${name}`);
    for (const label of [...groups, ...(matchers.match(/\w+(?=[!=])/g) ?? [])]) {
      assert.ok([...SERIES.get(name), 'instance'].includes(label), `${name} has no label ${label}`);
    }
  }
}

describe("the chart's files", () => {
  it('hold the CRDs as `make crds` would write them', () => {
    const filesIn = (folder) => readdirSync(join(CHART, folder)).map((name) => [name, read(`${folder}/${name}`)]);
    assert.deepEqual(Object.fromEntries(['definitions', 'charts/crds/crds'].flatMap(filesIn)), crdFiles());
  });

  it("have the package's version", () => {
    const { version } = JSON.parse(read('../../package.json'));
    const chart = parse(read('Chart.yaml'));
    assert.deepEqual([chart.version, chart.appVersion], [version, version]);
  });

  it('query only metrics and labels that exist', () => {
    const { panels, templating } = JSON.parse(read('files/dashboard.json'));
    const rules = parse(read('files/alerts.yaml')).groups.flatMap((group) => group.rules);
    for (const { expr } of [...panels.flatMap(({ targets }) => targets), ...rules]) assertKnown(expr);
    assertKnown(templating.list[1].query.replace(/^label_values\((\w+), (\w+)\)$/, 'sum by ($2) ($1)'));
    assert.throws(() => assertKnown('rate(flinkyarn_job_total[5m])'), /no metric/);
    assert.throws(() => assertKnown('sum by (queue) (flinkyarn_jobs)'), /no label/);
  });

  it('are documented: every value, metric and alert', () => {
    const [install, metrics] = [read('../../docs/install.md'), read('../../docs/metrics.md')];
    for (const key of Object.keys(parse(read('values.yaml')))) assert.ok(install.includes(`\`${key}`), key);
    const names = [
      ...registry.getMetricsAsArray().map(({ name }) => name),
      ...read('files/alerts.yaml').match(/FlinkYarn\w+/g),
    ];
    for (const name of names) assert.ok(metrics.includes(`\`${name}\``), name);
  });
});
