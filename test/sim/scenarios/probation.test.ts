import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { IN_SESSION, inEachMode, scenario } from '../stage.ts';
import { JARS } from '../user.ts';

const LATE = ['--fail', 'The cache has overflowed', '--fail-after', '30000'];
const FATAL = 'SuppressRestartsException: Unrecoverable failure';

const untilRolledBack = async (stage) => {
  await stage.until(() => stage.condition('RolledBack'));
  return stage.condition('RolledBack');
};

/** Deploys two programs in turn, and gives both runs. */
async function upgraded(stage, spec = {}, options = []) {
  const old = await stage.deploy(spec);
  return [old, await stage.deploy({ job: { jarURI: JARS.other } }, options)];
}

describe('a new revision that is slow to restore', () => {
  inEachMode('is rolled back if its sink cannot commit', async (stage, spec) => {
    const old = await stage.deploy(spec);
    stage.edit({}, ['--cannot-commit']);
    await stage.wait(2 * MINUTE);
    assert.match(stage.condition('RolledBack')?.message ?? 'It still hangs', /sink cannot commit/);
    assert.equal(stage.runs().at(-1).program.label, old.program.label);
  });
});

describe('a new revision on probation', () => {
  inEachMode('keeps restarting, and is rolled back to its newest checkpoint', async (stage, spec) => {
    const [old, run] = await upgraded(stage, spec, LATE);
    const { message } = await untilRolledBack(stage);
    assert.match(
      message,
      /^The job keeps failing: .*has overflowed\. Rolled back from generation 2 \(.*2\.jar\) to generation 1 \(.*1\.jar\)\. To try again/,
    );
    const back = stage.runs().at(-1);
    assert.deepEqual([back.program.label, back.request.restoreFrom], [old.program.label, run.latest.path]);
    assert.equal(run.restarts, 3);
    const { generation, jarURI } = stage.job().status.revision;
    assert.deepEqual([generation, jarURI, stage.ready().reason], [1, JARS.good, 'JobFailed']);
    assert.ok(stage.warnings().includes('RolledBack'));
  });

  scenario('fails for good, and is rolled back at once', async (stage) => {
    const [old, run] = await upgraded(stage);
    run.abort(FATAL);
    assert.equal((await stage.successorOf(run)).program.label, old.program.label);
  });

  scenario('loses its JobManager three times', async (stage) => {
    const [old, first] = await upgraded(stage);
    const labels = [];
    for (let run = first; labels.length < 3; labels.push(run.program.label)) {
      stage.yarn.exit(run.manager.container);
      run = await stage.successorOf(run);
    }
    assert.deepEqual(labels, [first.program.label, first.program.label, old.program.label]);
  });

  scenario('has state that does not fit the previous program, and so runs again', async (stage) => {
    const [, run] = await upgraded(stage, { job: { allowNonRestoredState: true } }, ['--uid', 'more']);
    run.abort(FATAL);
    const next = await stage.successorOf(run);
    assert.deepEqual([next.program.label, next.request.restoreFrom], [run.program.label, run.latest.path]);
    await stage.untilReason('Running');
    const { reason, message } = stage.condition('Degraded');
    assert.deepEqual([reason, stage.condition('RolledBack')], ['RollbackFailed', undefined]);
    assert.match(message, /to generation 1 .* returned to generation 2 .*The state does not fit/);
  });

  scenario('is rolled back only once, and then runs out of restarts like any other', async (stage) => {
    const [, run] = await upgraded(stage, { restartPolicy: { maxRestarts: 1 } }, ['--uid', 'more']);
    for (let current = run, failures = 0; failures < 3; failures += 1) {
      current.abort(FATAL);
      if (failures < 2) current = await stage.successorOf(current);
    }
    await stage.wait(MINUTE);
    assert.deepEqual([stage.ready().reason, stage.job().status.phase], ['OutOfRestarts', 'Failed']);
  });

  scenario('runs again if the previous jar cannot be had', async (stage) => {
    const [, run] = await upgraded(stage, { mode: 'application' });
    const { revisions, probation } = stage.job().status.ledger;
    stage.hdfs.erase(revisions[probation.previous].folder);
    stage.hdfs.erase(JARS.good);
    run.abort(FATAL);
    assert.equal((await stage.successorOf(run)).program.label, run.program.label);
    assert.equal(stage.condition('Degraded').reason, 'RollbackFailed');
  });

  scenario('is not cancelled if its checkpoints would go with it', async (stage) => {
    const [, run] = await upgraded(stage, {}, [...LATE, '--discards']);
    await stage.wait(5 * MINUTE);
    assert.deepEqual([stage.runs().at(-1), stage.condition('Degraded').reason], [run, 'Flapping']);
  });

  for (const [what, code, reason] of [
    ['pre-emption', -102, 'Preempted'],
    ['a lost node', -100, 'NodeLost'],
  ]) {
    scenario(`is not blamed for ${what}`, async (stage) => {
      const [, run] = await upgraded(stage);
      for (let times = 0; times < 4; times += 1) {
        stage.yarn.exit(stage.runs().at(-1).taskManagers[0], `exitCode: ${code}`);
        await stage.wait(30 * SECOND);
      }
      assert.ok(stage.runs().at(-1) === run, 'It was rolled back');
      assert.equal(stage.job().status.lastIncident.reason, reason);
    });
  }

  for (const [when, upgrade, time] of [
    ['after its probation', {}, 10 * MINUTE],
    ['without a probation', { probation: '0s' }, 0],
    ['without rollbacks', { rollback: false }, 0],
  ]) {
    scenario(`is healed ${when}, and the previous jar is removed`, async (stage) => {
      const [, run] = await upgraded(stage, { upgrade, mode: 'application' });
      await stage.wait(time + SECOND);
      assert.equal(stage.hdfs.leaves(stage.folder).filter((path) => path.endsWith('.jar')).length, 1);
      run.abort(FATAL);
      assert.equal((await stage.successorOf(run)).program.label, run.program.label);
    });
  }
});

describe('a new revision of a job that was reading', () => {
  inEachMode('fails before its first record, and is rolled back without ever being Ready', async (stage, spec) => {
    const old = await stage.deploy(spec);
    stage.edit({}, ['--deaf', '--fail', 'No broker answers', '--fail-after', '60000']);
    const run = await stage.successorOf(old);
    assert.match((await untilRolledBack(stage)).message, /before it had read a record.*No broker answers/);
    assert.deepEqual(
      [run.ready, run.restarts, stage.runs().at(-1).request.restoreFrom],
      [undefined, 1, run.latest.path],
    );
  });

  scenario('is not taken for idle if its JobManager has lost its metrics', async (stage) => {
    const old = await stage.deploy();
    stage.edit({}, []);
    const run = await stage.successorOf(old);
    run.manager.hasLostMetrics = true;
    await stage.untilReason('Running', undefined, MINUTE);
    assert.equal(stage.condition('Degraded'), undefined);
  });

  scenario('is rolled back like that without a probation too', async (stage) => {
    await stage.deploy({ upgrade: { probation: '0s' } });
    stage.edit({}, ['--deaf', '--fail', 'No broker answers', '--fail-after', '60000']);
    await untilRolledBack(stage);
  });

  scenario('loses its JobManager before its first record, and is rolled back', async (stage) => {
    const old = await stage.deploy();
    stage.edit({}, ['--deaf']);
    const run = await stage.successorOf(old);
    await stage.wait(MINUTE);
    stage.yarn.exit(run.manager.container);
    await untilRolledBack(stage);
  });

  scenario('is pre-empted before its first record, and still has to read one', async (stage) => {
    const old = await stage.deploy();
    stage.edit({}, ['--deaf']);
    const run = await stage.successorOf(old);
    await stage.wait(MINUTE);
    stage.yarn.exit(run.manager.container, 'exitCode: -102');
    assert.equal((await stage.successorOf(run)).program.label, run.program.label);
    await stage.wait(MINUTE);
    assert.match(stage.ready().message, /Waiting for its first record/);
  });

  scenario('stays quiet, and is Ready and Degraded until it reads', async (stage) => {
    const old = await stage.deploy();
    stage.edit({}, []);
    await stage.untilReason('Savepointing');
    stage.isIdle = true;
    const run = await stage.successorOf(old);
    await stage.wait(4 * MINUTE);
    assert.match(stage.ready().message, /Waiting for its first record/);
    await stage.untilReason('Running');
    assert.equal(stage.condition('Degraded').reason, 'NotReading');
    stage.isIdle = false;
    await stage.until(() => !stage.condition('Degraded'));
    stage.assertUntouched(run);
  });

  scenario('owes that record too if a second edit comes while the old run is being cancelled', async (stage) => {
    const old = await stage.deploy({ job: { upgradeMode: 'last-state' } });
    await stage.wait(2 * MINUTE);
    stage.edit({}, []);
    await stage.until(() => stage.calls('flink.cancel').length > 0);
    stage.isIdle = true;
    stage.edit({}, []);
    await stage.successorOf(old);
    await stage.wait(MINUTE);
    assert.match(stage.ready().message, /Waiting for its first record/);
  });

  scenario('does not keep its own fix waiting', async (stage) => {
    const old = await stage.deploy();
    stage.edit({}, ['--deaf']);
    const run = await stage.successorOf(old);
    stage.edit({}, []);
    await stage.successorOf(run, MINUTE);
  });

  scenario('is Ready at once if the source has long been idle', async (stage) => {
    await stage.deploy();
    stage.isIdle = true;
    await stage.wait(2 * MINUTE);
    stage.edit({}, []);
    await stage.untilReason('Running', undefined, MINUTE);
    assert.equal(stage.condition('Degraded'), undefined);
  });
});

describe('a rollback to a session that has gone', () => {
  scenario('fails, and the job returns to its own cluster', async (stage) => {
    await stage.deploy(IN_SESSION);
    const run = await stage.deploy({ session: null });
    stage.user.delete('flinksessions', SESSION);
    await stage.until(() => !stage.user.get('flinksessions', SESSION));
    run.abort('Unrecoverable');
    assert.equal((await stage.successorOf(run, 2 * MINUTE)).program.label, run.program.label);
    await stage.untilReason('Running');
    assert.match(stage.condition('Degraded').message, /could not be rolled back.*FlinkSession shared/);
  });
});
