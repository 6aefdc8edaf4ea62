import assert from 'node:assert/strict';
import { historyOf } from '../../../src/inspect/history.ts';
import { HOUR, MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { inEachMode, scenario } from '../stage.ts';
import { JARS } from '../user.ts';

const OVER_MEMORY = "exitCode: -104 is running 1B beyond the 'PHYSICAL' memory limit. Current usage: 1.2 GB of 1 GB";

/** As HDFS has it, without what the ledger still knows. */
async function storedHistory(stage) {
  const job = stage.job();
  const ledger = { ...job.status.ledger, run: undefined, past: [], incidents: [], rescaled: undefined };
  const { entries } = await historyOf({ ...job, status: { ledger } }, async () => ({ hdfs: stage.hdfs }));
  return entries;
}
const historyFiles = (stage) => stage.hdfs.leaves(stage.folder).filter((path) => path.includes('/history/'));

describe('the status of a job in trouble', () => {
  inEachMode('says from what it was rolled back, to what and why', async (stage, spec) => {
    await stage.deploy(spec);
    stage.edit({ job: { jarURI: JARS.other }, upgrade: { preflight: false } }, ['--uid', 'renamed']);
    await stage.until(() => stage.condition('RolledBack'));
    const words = /^The new job has no place for the state.* Rolled back from generation 2 .* to generation 1 /;
    for (const { message } of [stage.condition('RolledBack'), stage.ready()]) assert.match(message, words);
    await stage.deploy();
    assert.deepEqual([stage.condition('RolledBack'), stage.job().status.revision.generation], [undefined, 3]);
  });

  scenario('calls it no rollback if the old run was never stopped', async (stage) => {
    await stage.deploy();
    stage.edit({}, ['--throw', 'No such topic']);
    assert.doesNotMatch((await stage.untilStalled()).message, /Rolled back/);
    assert.deepEqual([stage.condition('RolledBack'), stage.job().status.revision.generation], [undefined, 1]);
  });

  scenario('shows an outage under an older stall', async (stage) => {
    const run = await stage.deploy();
    stage.edit({ job: { jarURI: JARS.corrupt } });
    await stage.untilStalled();
    run.program.restoreMs = MINUTE;
    stage.yarn.exit(run.taskManagers[0]);
    await stage.wait(20 * SECOND);
    assert.deepEqual([stage.ready().reason, stage.condition('Degraded')?.reason], ['InvalidJar', 'NotRunning']);
    assert.ok(stage.warnings().includes('ProcessKilled'));
    await stage.until(() => !stage.condition('Degraded'));
  });

  scenario('leaves a trace of a restart that was over before anybody looked', async (stage) => {
    const run = await stage.deploy();
    await stage.wait(MINUTE);
    run.fail('IOException: Connection reset');
    await stage.wait(10 * SECOND);
    assert.equal(stage.job().status.lastIncident?.message, 'IOException: Connection reset');
    assert.deepEqual([stage.ready().reason, stage.condition('Degraded')], ['Running', undefined]);
  });

  scenario('is Degraded between its restarts, until it has recovered', async (stage) => {
    const run = await stage.deploy();
    for (let times = 0; times < 3; times += 1) {
      run.fail('IOException: Connection reset');
      await stage.wait(3 * MINUTE);
    }
    assert.deepEqual([stage.ready().reason, stage.condition('Degraded')?.reason], ['Running', 'Flapping']);
    await stage.wait(13 * MINUTE);
    assert.equal(stage.condition('Degraded'), undefined);
  });

  for (const process of ['JobManager', 'TaskManager']) {
    scenario(`is Degraded after one ${process} has been killed for memory`, async (stage) => {
      const run = await stage.deploy();
      stage.yarn.exit(process === 'JobManager' ? run.manager.container : run.taskManagers[0], OVER_MEMORY);
      await stage.wait(5 * MINUTE);
      const { reason, message } = stage.condition('Degraded');
      assert.deepEqual([stage.ready().reason, reason], ['Running', 'KilledForMemory']);
      assert.match(message, new RegExp(`killed the ${process} for memory: it used 1.2 GB of its 1 GB`));
    });
  }

  scenario('quotes TaskManagers that cannot start, and the old run goes on', async (stage) => {
    const run = await stage.deploy();
    stage.edit({ flinkConfiguration: { 'env.java.opts.taskmanager': '-Xwrong' } });
    assert.match((await stage.untilReason('TaskManagerCannotStart')).message, /Could not create the Java/);
    await stage.wait(5 * MINUTE);
    assert.match((await stage.untilStalled()).message, /Could not create the Java/);
    stage.assertUntouched(run);
  });

  scenario('names the full queue that keeps it from restarting', async (stage) => {
    const run = await stage.deploy();
    stage.yarn.capacity = { ...stage.yarn.capacity, default: 2048 };
    stage.yarn.exit(run.taskManagers[0]);
    await stage.wait(MINUTE);
    assert.match(stage.ready().message, /has no room for another/);
  });

  scenario('shows how far a slow savepoint has got, and after a minute the way out', async (stage) => {
    const run = await stage.deploy();
    stage.savepoints = { takes: HOUR };
    stage.edit({}, []);
    await stage.untilReason('Savepointing');
    await stage.wait(10 * SECOND);
    assert.match(stage.ready().message, /1 of 2 subtasks are done, with 3.0 MiB\.$/);
    await stage.wait(MINUTE);
    assert.match(stage.ready().message, /set job.upgradeMode to last-state/);
    stage.user.job('orders', { job: { upgradeMode: 'last-state' } });
    await stage.successorOf(run, MINUTE);
  });

  scenario('does not speak of a full queue at a launch on an empty one', async (stage) => {
    await stage.deploy();
    assert.equal(stage.trace.counts['reason WaitingForQueue'], undefined);
  });
});

describe("a job's history", () => {
  scenario('has its runs, incidents and scalings, newest first', async (stage) => {
    const spec = { job: { parallelism: 2 }, flinkConfiguration: { 'jobmanager.scheduler': 'adaptive' } };
    const first = await stage.deploy(spec);
    first.fail('IOException: Connection reset');
    await stage.wait(MINUTE);
    const second = await stage.deploy();
    stage.edit({ job: { parallelism: 3 } });
    await stage.wait(MINUTE);
    const [scaling, run, incident, old] = await storedHistory(stage);
    assert.equal(scaling.message, 'job.parallelism goes from 2 to 3, in place.');
    assert.deepEqual([run.job, run.generation, run.restoredFrom], [second.id, 2, first.stoppedWith]);
    assert.deepEqual([incident.job, incident.reason], [first.id, 'JobRestarted']);
    assert.deepEqual([old.job, old.generation, old.outcome, old.jarURI], [first.id, 1, 'stopped', JARS.good]);
    await stage.deleteJob();
    assert.deepEqual(historyFiles(stage), []);
  });

  scenario('is written at a bounded rate in a crash loop, and counts every restart', async (stage) => {
    const run = await stage.deploy();
    const crash = async () => {
      // As with a fixed delay: the model would back off.
      run.failures.length = Math.min(run.failures.length, 15);
      run.failures.unshift({ at: stage.clock.now(), trace: `IllegalStateException: Bad record ${stage.clock.now()}` });
      await stage.wait(5 * SECOND);
    };
    for (let times = 0; times < 12; times += 1) await crash();
    const before = stage.network.effects.length;
    for (let times = 0; times < 120; times += 1) await crash();
    const writes = stage.network.effects.length - before;
    assert.ok(writes <= 10 * 8, `${writes} writes in ten minutes`);
    await stage.wait(2 * MINUTE);
    const incidents = (await storedHistory(stage)).filter(({ kind }) => kind === 'incident');
    assert.deepEqual([incidents.map(({ count }) => count), historyFiles(stage).length], [[132], 1]);
  });

  scenario('is not written again by the next operator', async (stage) => {
    await stage.deploy();
    await stage.wait(MINUTE);
    const before = stage.network.effects.length;
    stage.restartOperator();
    await stage.wait(MINUTE);
    assert.deepEqual([stage.network.effects.length, historyFiles(stage).length], [before, 1]);
  });
});
