import assert from 'node:assert/strict';
import {
  assertContinuous,
  attemptsOf,
  CountingJob,
  condition,
  eventually,
  isLive,
  isReady,
  NotedRun,
  useSuite,
} from '../../support/index.ts';

const preflightsOf = async (suite, name) =>
  (await suite.applications()).filter((each) => each.name === `${suite.namespace}/${name} (preflight)`);

/** Runs `steps`, and gives the JobManagers that were launched meanwhile for a job's preflight, once all have ended. */
async function preflightsDuring(suite, name, steps) {
  const known = (await preflightsOf(suite, name)).length;
  await steps();
  const ended = await eventually(
    () => preflightsOf(suite, name),
    (all) => !all.some(isLive),
    { what: `the preflights of ${name} to end` },
  );
  return ended.slice(known);
}

describe('new code for a job on a cluster of its own', () => {
  const suite = useSuite();
  let job;
  let run;

  before(async () => {
    job = new CountingJob(suite, 'orders');
    await job.create('steady');
  });

  // Back to the spec that runs, which costs no restart.
  beforeEach(async () => {
    const label = job.out.records().at(-1)?.label ?? 'steady';
    await job.edit(label, { upgrade: null, flinkConfiguration: null });
    run = await NotedRun.of(job, label);
  });

  for (const [how, options, reason, cause] of [
    // Flink halts a JVM that is slow to shut down, with a code of its own.
    ['calls System.exit from a ForkJoin thread', ['--exit-in-pool', '42'], /^PreflightFailed$/, /\b(42|239)\b/],
    ['crashes its JVM', ['--crash'], /^PreflightFailed$/, /SIGSEGV|\b134\b/],
    ['fills the heap', ['--fill-heap'], /^(PreflightFailed|MainThrew)$/, /OutOfMemoryError|heap/],
  ]) {
    it(`is refused, and the old run does not notice, when main() ${how}`, async () => {
      const preflights = await preflightsDuring(suite, job.name, async () => {
        await job.edit('never', { options });
        const stalled = await run.untilStalled();
        await run.assertUndisturbed();
        assert.match(stalled.reason, reason);
        assert.match(stalled.message, cause);
      });
      assert.equal(preflights.length, 1, 'main() is run once, in a JobManager of its own.');
    });
  }

  it('is tried in a JobManager that has ended before the old run stops, and is then deployed in place', async () => {
    const calls = job.out.invocations().length;
    const preflights = await preflightsDuring(suite, job.name, async () => {
      await job.edit('tried');
      assert.equal((await job.untilCounting('tried')).application.id, run.status.application.id);
    });
    assert.equal(preflights.length, 1);
    const [oldRun, newRun] = attemptsOf(job.out.records()).slice(-2);
    assert.ok(preflights[0].finishedTime <= oldRun.at(-1).time, 'The old run stopped during the preflight.');
    assert.equal(newRun[0].count, oldRun.at(-1).count + 1);
    assert.equal(job.out.invocations().length, calls + 2);
  });

  it('is tried in the live JobManager with preflightOn: live', async () => {
    const applications = (await suite.applications()).length;
    await job.edit('never', { options: ['--throw', 'no such topic'], upgrade: { preflightOn: 'live' } });
    const { reason, message } = await run.untilStalled();
    assert.equal(reason, 'MainThrew');
    assert.match(message, /no such topic/);
    await run.assertUndisturbed();
    assert.equal((await suite.applications()).length, applications);
  });

  it('is refused when it turns on the state changelog, which cannot restore a snapshot without claiming it', async () => {
    const applications = (await suite.applications()).length;
    await job.patch({ flinkConfiguration: { 'state.changelog.enabled': true } });
    const { reason, message } = await run.untilStalled();
    assert.equal(reason, 'InvalidConfiguration', message);
    assert.match(message, /state\.changelog\.enabled/);
    await run.assertUndisturbed();
    assert.equal((await suite.applications()).length, applications);
  });

  // A JobManager has 256 MiB of metaspace, of which Flink takes 75. With `live`, an upgrade calls main() there twice.
  for (const [preflightOn, leak] of [
    ['live', 30],
    ['auto', 70],
  ]) {
    it(`moves to a new cluster in time when main() leaks ${leak} MiB of classes, with preflightOn: ${preflightOn}`, async () => {
      const known = job.out.records().length;
      const first = run.status.application.id;
      let application = first;
      let upgrades = 0;
      while (application === first) {
        const label = `${preflightOn} ${++upgrades}`;
        assert.ok(upgrades <= 4, 'The cluster is still reused.');
        await job.edit(label, { options: ['--leak-mb', String(leak)], upgrade: { preflightOn } });
        const settled = await suite.untilJob(job.name, (now) => isReady(now) || condition(now, 'Stalled'));
        assert.equal(condition(settled, 'Stalled')?.message, undefined);
        application = (await job.untilCounting(label)).application.id;
      }
      const records = job.out.records().slice(known - 1);
      assert.equal(attemptsOf(records).length, upgrades + 1);
      assertContinuous(records.map((record) => ({ ...record, count: record.count - records[0].count + 1 })));
    });
  }
});

describe('new code for a job in a FlinkSession', () => {
  const suite = useSuite();
  const session = { name: 'shared' };
  let neighbour;
  let run;

  before(async () => {
    neighbour = new CountingJob(suite, 'neighbour');
    await suite.applySession(session.name, { flinkVersion: '2.3', taskManager: { slots: 2 } });
    await neighbour.create('steady', { session });
  });
  beforeEach(async () => {
    run = await NotedRun.of(neighbour, 'steady');
  });

  it('is refused, and a neighbour does not notice, when the main() of a first deploy exits', async () => {
    const job = new CountingJob(suite, 'newcomer');
    try {
      const preflights = await preflightsDuring(suite, job.name, async () => {
        await job.create('never', { session, options: ['--exit-in-pool', '42'] });
        assert.equal((await run.untilStalled(job.name)).reason, 'PreflightFailed');
      });
      await run.assertUndisturbed();
      assert.equal(preflights.length, 1);
    } finally {
      await suite.delete('flinkjob', job.name);
    }
  });

  it('is refused when the session has no metaspace left for it', async () => {
    const job = new CountingJob(suite, 'leaky');
    const options = ['--leak-mb', '120'];
    await job.create('first', { session, options });
    const own = await NotedRun.of(job, 'first');
    await job.edit('never', { options });
    const { reason, message } = await run.untilStalled(job.name);
    assert.equal(reason, 'SessionOutOfMemory', message);
    await Promise.all([run.assertUndisturbed(), own.assertUndisturbed()]);
  });
});
