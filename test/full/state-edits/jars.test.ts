import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { assertContinuous, CountingJob, condition, eventually, useSuite } from '../../support/index.ts';
import { assertWarmedUp } from '../../support/jobs.ts';

const LAST_STATE = { upgradeMode: 'last-state' };
const hasReport = ({ job }) => job.operators;

describe('an edit of a jar', () => {
  const suite = useSuite();
  let job;
  let first;

  async function start(name, spec) {
    job = new CountingJob(suite, name);
    await job.create('first', spec);
    first = await job.untilCounting('first');
  }

  /** Gives the message, once it is sure that the run goes on. */
  async function untilRefused() {
    const { reason, message } = await suite.untilStalled(job.name);
    const { status } = await suite.get('flinkjob', job.name);
    assert.deepEqual([reason, status.job.id, status.job.state], ['StateMismatch', first.job.id, 'RUNNING'], message);
    return message;
  }

  afterEach(() => suite.delete('flinkjob', job.name));

  for (const spec of [{ flinkVersion: '1.20' }, { flinkVersion: '2.3', mode: 'application' }]) {
    it(`that puts a map before an operator without a uid keeps its count, on Flink ${spec.flinkVersion}`, async () => {
      await start(`moved-${spec.mode ?? 'per-job'}`, { ...spec, options: ['--no-uid'] });
      await job.edit('second', { options: ['--no-uid', '--map-first'] });
      const { job: run } = await job.untilCounting('second', hasReport);
      assert.match(run.operators.join('\n'), /^kept, other input: count \w{6} \(jobs.Counter\$Count\) from Source/);
      await job.edit('third', { job: LAST_STATE });
      await job.untilCounting('third');
      assertContinuous(job.out.records(), { replay: true });
      assert.ok(job.out.records().every(({ count }, at) => at === 0 || count > 1));
    });
  }

  it('that leaves it unclear whose the state is, is refused until the operator is named, and a snapshot is kept', async () => {
    await start('unclear', { options: ['--no-uid', '--note-options'] });
    await job.edit('second', { options: ['--no-uid', '--note-options', '--count-first'] });
    const dropState = JSON.parse(/job.dropState: (\[.*?\])/.exec(await untilRefused())[1]);
    await job.patch({ job: { dropState } });
    const { lastIncident, job: run } = await job.untilCounting('second', hasReport);
    assert.equal(job.out.records().find(({ label }) => label === 'second').count, 1);
    assert.equal(lastIncident.reason, 'StateDropped');
    assert.ok(lastIncident.message.includes(`${dropState[0]}. The whole state is kept in ${run.restoredFrom} until`));
    await eventually(
      () => suite.cli(['history', job.name]),
      ({ out }) => out.includes(`dropped: ${dropState[0]}`),
    );
    const options = readFileSync(`${job.out.path}.options`, 'utf8').trim().split('\n');
    assert.deepEqual(options, ['false false', 'true true', 'true true', 'false true']);
  });

  it('never gives the new program the records that were in flight', async () => {
    const flinkConfiguration = { 'execution.checkpointing.unaligned.enabled': true };
    await start('in-flight', { flinkConfiguration, job: LAST_STATE, options: ['--in-flight', 'text'] });
    await job.edit('second', { options: ['--in-flight', 'bytes'] });
    assert.match((await job.untilCounting('second')).job.restoredFrom, /savepoint-/);

    await job.patch({ job: { state: 'suspended' } });
    await suite.untilPhase(job.name, 'Suspended');
    await job.edit('third', { job: { state: 'running' }, options: ['--in-flight', 'text'] });
    const rolledBack = await suite.untilJob(job.name, (now) => condition(now, 'RolledBack'));
    assert.match(condition(rolledBack, 'RolledBack').message, /holds records in flight/);
  });

  it('is upgraded and warmed up where every operator must have a uid', async () => {
    await start('strict', { flinkConfiguration: { 'pipeline.auto-generate-uids': false } });
    await job.edit('second', { restartNonce: 1 });
    await assertWarmedUp(suite, await job.untilCounting('second'));
    assertContinuous(job.out.records());
  });

  it('that removes a stateless map is upgraded, although files are merged', async () => {
    const flinkConfiguration = { 'execution.checkpointing.file-merging.enabled': true };
    await start('merged', { flinkConfiguration, job: LAST_STATE, options: ['--map-first'] });
    await job.edit('second');
    await job.untilCounting('second');
    assertContinuous(job.out.records(), { replay: true });
  });

  it("is refused above the state's max parallelism, and if it chains a map to a source that has finished", async () => {
    const short = ['--short-source', '5'];
    const narrow = ['--set', 'pipeline.max-parallelism=2'];
    await start('certain', { taskManager: { slots: 3 }, options: [...short, ...narrow] });
    await job.out.untilRecords(300);
    await job.edit('never', { job: { parallelism: 3 }, options: short });
    assert.match(await untilRefused(), /Parallelism 3 is above the max parallelism of .*, 2,/);
    await job.edit('never', { job: { parallelism: null }, options: [...short, ...narrow, '--short-maps', '2'] });
    assert.match(await untilRefused(), /which has finished/);
  });
});
