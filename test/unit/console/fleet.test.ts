import assert from 'node:assert/strict';
import { gitOpsOf } from '../../../src/console/details.ts';
import { LogSearch } from '../../../src/console/log-search.ts';
import { rowOf } from '../../../src/console/rows.ts';
import { completed, matching, valuesOf } from '../../../src/console/web/fleet.ts';

const job = (phase, types, { generation = 1, ...metadata } = {}) => ({
  kind: 'FlinkJob',
  metadata: { namespace: 'team', name: 'orders', generation, ...metadata },
  spec: { cluster: 'default' },
  status: {
    observedGeneration: 1,
    phase,
    conditions: types.map((type) => ({ type, status: 'True', reason: type, message: '' })),
  },
});

describe("the console's fleet", () => {
  for (const [situation, resource, health] of [
    ['a running job', job('Running', ['Ready']), 'healthy'],
    ['a job that is Ready, but keeps restarting', job('Running', ['Ready', 'Degraded']), 'degraded'],
    ['a job that runs on after a refused edit', job('Running', ['Stalled']), 'stalled'],
    ['a job that cannot be reached', job('Unknown', ['Reconciling']), 'degraded'],
    ['an edit that the operator has not seen', job('Running', ['Ready'], { generation: 2 }), 'progressing'],
    ['a suspended job', job('Suspended', ['Ready']), 'resting'],
  ])
    it(`calls ${situation} ${health}`, () => assert.equal(rowOf(resource).health, health));

  it('reads label selectors as kubectl does', () => {
    const rows = [{ tier: 'gold', eu: '' }, { tier: 'iron' }, undefined].map((labels, n) =>
      rowOf(job('Running', [], { name: n, labels })),
    );
    const found = (labels) =>
      matching(rows, { labels })
        .map(({ name }) => name)
        .join('');
    assert.deepEqual(['tier', '!tier', 'tier==gold', 'tier != gold', 'tier, !eu,', 'constructor'].map(found), [
      '01',
      '2',
      '0',
      '12',
      '1',
      '',
    ]);
  });

  it('knows the marks of GitOps tools', () => {
    assert.equal(gitOpsOf({ labels: { 'helm.toolkit.fluxcd.io/name': 'a' } }), 'Flux');
    assert.equal(gitOpsOf({ annotations: { 'argocd.argoproj.io/tracking-id': 'a' } }), 'Argo CD');
    assert.equal(gitOpsOf({ labels: { app: 'a' } }), undefined);
  });

  it('has one row for a blue/green job, and a queue and a distribution for every job', () => {
    const row = (plural, name, more) => [`${plural}/a/${name}`, { namespace: 'a', name, ...more }];
    const usage = { memoryMB: 1024, vcores: 1 };
    const known = new Map([
      row('flinkbluegreenjobs', 'prices', { active: 'green' }),
      row('flinkjobs', 'prices-blue', { owner: 'prices', usage }),
      row('flinkjobs', 'prices-green', { owner: 'prices', usage, queue: 'gold', distribution: '2.3' }),
      row('flinksessions', 'shared', { queue: 'gold', distribution: '2.3' }),
      row('flinkjobs', 'guest', { session: 'shared', version: '2.3.0' }),
      row('flinkjobs', 'new'),
    ]);
    const found = matching(completed(known), { queue: 'gold', distribution: '2.3' });
    assert.deepEqual([found.map(({ name }) => name), found[0].usage.memoryMB], [['prices', 'shared', 'guest'], 2048]);
    assert.deepEqual(valuesOf(completed(known), 'distribution'), ['2.3', 'Unset']);
  });

  it('shows each line around the hits in a log once, across blocks', () => {
    const search = new LogSearch('X');
    for (const text of ['1\n2\n3', 'x\n5\n6\n7\nx\n9', '10\n11\n12\n13\nx']) search.receive({ text });
    assert.deepEqual(search.result, [
      { remark: '3 lines with this text.' },
      { text: '2 3 x 5 6 7 x 9 10 ⋯ 12 13 x'.replaceAll(' ', '\n') },
    ]);
  });
});
