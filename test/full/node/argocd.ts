import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { startArgoCd } from '../../../sandbox/argocd.ts';
import { CHART } from '../../../sandbox/chart.ts';
import { run } from '../../../sandbox/command.ts';
import { Output } from '../../../sandbox/output.ts';
import { KINDS } from '../../../src/api/crds.ts';
import { assertContinuous, COUNTER } from '../../support/index.ts';

const example = (path) => readFileSync(join('examples/gitops', path), 'utf8');

/** Syncs examples/gitops from a local repository, into a Kubernetes that has none of our CRDs. */
export function describeArgoCd(estate) {
  let repository, out;
  const argo = () => estate.in('argocd');
  const git = (...args) =>
    run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false', ...args], {
      cwd: repository,
    });

  /** Commits, and waits until Argo CD has synced that commit and shows this health. */
  async function commitUntil(name, health) {
    await git('add', '--all');
    await git('commit', '--allow-empty', '-m', health);
    const head = (await git('rev-parse', 'HEAD')).trim();
    await argo().kubectl('annotate', '--overwrite', 'application', name, 'argocd.argoproj.io/refresh=normal');
    const isMet = ({ status }) =>
      status?.sync.revision === head && status.sync.status === 'Synced' && status.health.status === health;
    return argo().until('application', name, isMet, { intervalMs: 1000 });
  }

  function applyApplication(name, helm) {
    const application = parse(example(`argocd/${name}.yaml`));
    Object.assign(application.spec.source, { repoURL: `file://${repository}`, helm });
    return argo().apply(application);
  }

  function writeJob(label, options = []) {
    const job = parse(example('jobs/orders.yaml'));
    job.spec.job = { jarURI: COUNTER, args: ['--out', out.path, '--label', label, ...options] };
    writeFileSync(join(repository, 'jobs/orders.yaml'), stringify(job));
  }

  async function assertCounting(label) {
    await out.untilRecords(out.records().length + 5);
    assert.equal(out.records().at(-1).label, label);
  }

  before(async () => {
    await estate.own.kubectl(
      'delete',
      'crd',
      '--ignore-not-found',
      ...KINDS.map(({ plural }) => `${plural}.flinkyarn.io`),
    );
    repository = join(estate.sandbox.dir, 'data/streaming');
    out = new Output(join(estate.sandbox.dir, 'logs/argocd-out'));
    cpSync(CHART, join(repository, 'charts/flink-yarn-operator'), { recursive: true });
    cpSync('examples/gitops/jobs', join(repository, 'jobs'), { recursive: true });
    writeJob('first');
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) await git(...args);
    const checks = KINDS.map(({ kind }) => [
      `resource.customizations.health.flinkyarn.io_${kind}`,
      example('argocd/health/health.lua'),
    ]);
    await startArgoCd(estate.sandbox, estate.node, Object.fromEntries(checks));
  });

  it('installs the operator and a job, in the wrong order', async () => {
    await applyApplication('jobs');
    await applyApplication('operator', { valuesObject: estate.hadoop.values });
    await commitUntil('flink-yarn-operator', 'Healthy');
    await commitUntil('jobs', 'Healthy');
    await assertCounting('first');
  });

  it('is Progressing during an upgrade, and Healthy once the new version works', async () => {
    writeJob('second');
    await commitUntil('jobs', 'Progressing');
    await commitUntil('jobs', 'Healthy');
    await assertCounting('second');
  });

  it('is Degraded after a bad edit, and Healthy after its revert, while the job runs on', async () => {
    const { job } = (await estate.in('orders').get('flinkjob', 'orders')).status;
    writeJob('bad', ['--throw', 'No such topic']);
    await commitUntil('jobs', 'Degraded');
    await git('revert', '--no-commit', 'HEAD');
    await commitUntil('jobs', 'Healthy');
    assert.equal((await estate.in('orders').get('flinkjob', 'orders')).status.job.id, job.id);
  });

  it('edits the YarnCluster, and keeps it', async () => {
    const { metadata } = await estate.own.get('yarncluster', 'default');
    const { values } = estate.hadoop;
    values.yarnCluster.spec.drainNodes = false;
    await applyApplication('operator', { valuesObject: values });
    await estate.own.until('yarncluster', 'default', ({ spec }) => spec.drainNodes === false);
    await commitUntil('flink-yarn-operator', 'Healthy');
    assert.equal((await estate.own.get('yarncluster', 'default')).metadata.uid, metadata.uid);
  });

  it('stops a job whose file is removed', async () => {
    rmSync(join(repository, 'jobs/orders.yaml'));
    writeFileSync(
      join(repository, 'jobs/kustomization.yaml'),
      example('jobs/kustomization.yaml').replace(', orders.yaml', ''),
    );
    await commitUntil('jobs', 'Healthy');
    assert.equal(await estate.in('orders').get('flinkjob', 'orders'), undefined);
    assertContinuous(out.records());
  });
}
