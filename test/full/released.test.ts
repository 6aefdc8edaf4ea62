import assert from 'node:assert/strict';
import { join } from 'node:path';
import { builtCommit } from '../../sandbox/checkout.ts';
import { applyCrds } from '../../sandbox/kubernetes.ts';
import { API_VERSION } from '../../sandbox/manifests.ts';
import { BUILT } from '../../sandbox/operator.ts';
import {
  assertContinuous,
  assertNothingRuns,
  COUNTER,
  CountingJob,
  condition,
  eventually,
  isReady,
  NotedRun,
  useSuite,
} from '../support/index.ts';
import { countingScript, NumberingJob } from '../support/programs.ts';

const RELEASE = '3a5cc07';

describe(`what the operator of commit ${RELEASE} started, in the hands of today's`, () => {
  const suite = useSuite({ cluster: false, operator: false });
  const session = { name: 'shared' };
  const RUNNING = { 'per-job': {}, application: { mode: 'application', flinkVersion: '2.3' }, guest: { session } };
  const isRolledBack = (job) => condition(job, 'Stalled') && job.status.phase === 'Running';
  const jobs = {};
  const runs = {};
  let released;
  let sql;
  let pairOut;
  const secured = `${suite.cluster}-tls`;
  const scriptOf = (label) => ({ sql: { script: countingScript(label).replace('${FOLDER}', sql.folder) } });

  /** All that the jobs have done so far, apart from counting. */
  const history = async () => ({
    applications: (await suite.applications()).map(({ id }) => id),
    callsOfMain: Object.values(jobs).map(({ out }) => out.invocations().length),
    callsOfPair: pairOut.invocations().length,
    recordsOfSuspended: jobs.suspended.out.records().length,
  });

  async function start(name, spec) {
    jobs[name] = new CountingJob(suite, name);
    await jobs[name].create('released', spec);
    runs[name] = await NotedRun.of(jobs[name], 'released');
    return jobs[name];
  }

  async function startAndRollBack() {
    const job = await start('rolled-back', {});
    await job.edit('never', { options: ['--uid', 'another'], upgrade: { preflight: false } });
    const { status } = await suite.untilJob(job.name, (now) => isRolledBack(now) && now.status.ledger.run.stable);
    assert.notEqual(status.job.id, runs[job.name].status.job.id);
    await job.out.untilRecords(job.out.records().length + 5);
    runs[job.name] = new NotedRun(job, status);
  }

  async function startAndSuspend() {
    const job = await start('suspended', { session });
    await job.patch({ job: { state: 'suspended' } });
    await suite.untilPhase(job.name, 'Suspended');
  }

  /** Its second run has claimed the first one's checkpoint, and is on probation. */
  async function startAndClaim() {
    const flinkConfiguration = { 'state.backend.type': 'rocksdb', 'execution.checkpointing.incremental': true };
    const spec = { session, flinkConfiguration, job: { upgradeMode: 'last-state', claimState: true } };
    const job = await start('claimed', { ...spec, upgrade: { probation: '1h' } });
    await job.edit('claiming');
    runs[job.name] = await NotedRun.of(job, 'claiming');
    const { run, probation } = runs[job.name].status.ledger;
    assert.ok(run.claims && probation);
  }

  /** Applies the FlinkBlueGreenJob with an output of its own, and waits until that side alone runs. */
  async function switchTo(side, cutover = {}) {
    pairOut = suite.output();
    const spec = { cluster: suite.cluster, session, job: { jarURI: COUNTER, args: ['--out', pairOut.path] } };
    const resource = { apiVersion: API_VERSION, kind: 'FlinkBlueGreenJob', metadata: { name: 'pair' } };
    await suite.apply({ ...resource, spec: { template: { spec }, cutover } });
    const isThere = (pair) => isReady(pair) && pair.status.active === side;
    await suite.until('flinkbluegreenjob', 'pair', isThere, { timeoutMs: 240_000 });
    await pairOut.untilRecords(5);
  }

  before('install the release', async () => {
    const checkout = await builtCommit(RELEASE);
    await applyCrds(suite.sandbox.kubernetes, checkout);
    await suite.install({ checkout, program: BUILT.map((path) => join(checkout, path)) });
    await suite.applyCluster();
    await suite.applyCluster({ flinkRest: { managedTls: true } }, secured);
    await suite.operator.start();
  });
  // Other suites share the API server, even if this one fails halfway.
  after(() => applyCrds(suite.sandbox.kubernetes));

  // One cluster at a time: several that start together starve the API server, and the operator loses its Lease.
  before('start a job on a cluster of its own', () => start('per-job', RUNNING['per-job']));
  before('start an application', () => start('application', RUNNING.application));
  before("start a SQL job, on a JobManager that trusts only the keyring's key", async () => {
    sql = new NumberingJob(suite, 'sql', 'rows');
    await suite.applyJob(sql.name, { cluster: secured, flinkVersion: '2.3', job: scriptOf('released') });
    await sql.untilNextRun('released');
  });
  before('roll a job back', startAndRollBack);
  before('start jobs in a session, and suspend one', async () => {
    await suite.applySession(session.name, { taskManager: { slots: 5 } });
    await Promise.all([start('guest', RUNNING.guest), startAndSuspend(), switchTo('blue')]);
  });
  before('let a job claim its state', startAndClaim);
  before('take a savepoint, and note how things stand', async () => {
    const savepoint = await suite.takeSavepoint('kept', { jobName: 'per-job', disposeOnDelete: true });
    assert.equal(savepoint.status.phase, 'Completed');
    const rejection = condition(await suite.get('flinkjob', 'rolled-back'), 'Stalled');
    released = { savepoint, rejection, history: await history() };
  });

  before("hand them to today's operator", async () => {
    assert.equal(await suite.operator.stop(), 0);
    await applyCrds(suite.sandbox.kubernetes);
    await suite.install();
    // A settled resource causes no write. This edit bears on no run, and has the new operator say what it sees.
    for (const job of [...Object.values(jobs), sql]) await job.patch({ restartPolicy: { maxRestarts: 9 } });
    await suite.operator.start();
  });

  it('restarts nothing, resumes nothing, and does not try the rejected edit again', async () => {
    for (const name of [...Object.keys(RUNNING), 'claimed']) await suite.untilJob(name, isReady);
    await suite.untilPhase('suspended', 'Suspended');
    const rolledBack = await suite.untilJob('rolled-back', isRolledBack);
    assert.equal(condition(rolledBack, 'Stalled').reason, released.rejection.reason);
    for (const name of [...Object.keys(RUNNING), 'claimed', 'rolled-back']) await runs[name].assertUndisturbed();
    assert.equal((await suite.untilJob(sql.name, isReady)).status.job.id, sql.status.job.id);
    assert.ok(isReady(await suite.get('flinksession', session.name)));
    assert.deepEqual(await history(), released.history);
  });

  it('upgrades the SQL job over TLS with exact state: to a cluster with a lease and new certificates, and then in place', async () => {
    const { application } = sql.status;
    await sql.patch({ job: scriptOf('today') });
    await sql.untilNextRun('today');
    const { id } = sql.status.application;
    assert.notEqual(id, application.id);
    await sql.patch({ job: scriptOf('later') });
    await sql.untilNextRun('later');
    assert.equal(sql.status.application.id, id);
    await suite.delete('flinkjob', sql.name);
  });

  it('upgrades a job with claimed state from its checkpoint, and knows its earlier runs', async () => {
    await jobs.claimed.edit('today');
    const { job } = await jobs.claimed.untilCounting('today');
    assert.match(job.restoredFrom, new RegExp(`/${runs.claimed.status.job.id}/chk-`));
    assertContinuous(jobs.claimed.out.records(), { replay: true });
    const entries = JSON.parse((await suite.cli(['history', 'claimed', '-o', 'json'])).out);
    assert.equal(entries.filter(({ kind }) => kind === 'run').length, 3);
  });

  it('switches a FlinkBlueGreenJob to its other side, with its state', async () => {
    const before = pairOut.records();
    assertContinuous(before);
    await switchTo('green', { overlap: 'always', minHealthy: '5s' });
    assert.ok(pairOut.records()[0].count > before.at(-1).count);
    await suite.delete('flinkbluegreenjob', 'pair');
  });

  for (const [name, what, staysOnHost] of [
    ['per-job', 'a job on its own cluster, which is replaced by one with a lease', false],
    ['application', 'a job in application mode', false],
    ['guest', 'a job in a FlinkSession, which stays up', true],
    ['rolled-back', 'a job that was rolled back', false],
  ]) {
    it(`upgrades ${what}, with exact state`, async () => {
      await runs[name].assertUndisturbed();
      await jobs[name].edit('today');
      const { application, job, lastSavepoint } = await jobs[name].untilCounting('today');
      assert.equal(application.id === runs[name].status.application.id, staysOnHost);
      assert.equal(job.restoredFrom, lastSavepoint.path);
      assertContinuous(jobs[name].out.records());
    });
  }

  it('resumes a suspended job, with exact state', async () => {
    const { lastSavepoint } = (await suite.get('flinkjob', 'suspended')).status;
    await jobs.suspended.patch({ job: { state: 'running' } });
    assert.equal((await jobs.suspended.untilCounting('released')).job.restoredFrom, lastSavepoint.path);
    assertContinuous(jobs.suspended.out.records());
  });

  it('keeps a FlinkSavepoint as it was, and disposes of its files when it is deleted', async () => {
    const { path } = released.savepoint.status;
    const { status } = await suite.get('flinksavepoint', 'kept');
    assert.deepEqual([status.phase, status.path], ['Completed', path]);
    assert.ok(await suite.hdfs.exists(`${path}/_metadata`));
    await suite.delete('flinksavepoint', 'kept');
    assert.equal(await suite.hdfs.exists(path), false);
  });

  it('ends every cluster when its resource is deleted', async () => {
    await Promise.all(Object.keys(jobs).map((name) => suite.delete('flinkjob', name)));
    await suite.delete('flinksession', session.name);
    await eventually(
      () => assertNothingRuns(suite),
      () => true,
    );
  });
});
