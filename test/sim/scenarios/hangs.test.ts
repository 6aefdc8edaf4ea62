import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { IN_SESSION, inEachMode, NAME, scenario } from '../stage.ts';

const QUICK = { upgrade: { stableTimeout: '1m' } };
const LATER = ['--hang', 'record', '--hang-after', String(20 * MINUTE)];

async function untilRolledBack(stage, old, patience) {
  const isBack = () => stage.runs().at(-1) !== old && stage.runs().at(-1).program.label === old.program.label;
  await stage.until(() => isBack() && stage.runs().at(-1).isProcessing, patience);
  return stage.untilStalled();
}

describe('a program that hangs', () => {
  inEachMode('in a record is named within three minutes, and its fix needs no savepoint', async (stage, spec) => {
    const run = await stage.deploy(spec, LATER);
    await stage.until(() => run.hungAt, 21 * MINUTE);
    assert.match((await stage.untilReason('NotProgressing', NAME, 3 * MINUTE)).message, /"count".*Counter\.map/);
    await stage.wait(SECOND);
    const { job, phase } = stage.job().status;
    assert.deepEqual([job.health, phase, stage.warnings()], ['stuck', 'Running', ['NotProgressing']]);
    stage.restartOperator();
    await stage.wait(20 * SECOND);
    assert.equal(stage.ready().reason, 'NotProgressing');
    stage.edit({}, []);
    assert.equal((await stage.successorOf(run, MINUTE)).request.restoreFrom, run.latest.path);
  });

  scenario('just before its fix is applied does not hold that up until the savepoint times out', async (stage) => {
    const run = await stage.deploy({}, LATER);
    await stage.until(() => run.hungAt, 21 * MINUTE);
    stage.edit({}, []);
    await stage.successorOf(run, 4 * MINUTE);
  });

  scenario('is Ready again when it moves', async (stage) => {
    const run = await stage.deploy({}, LATER);
    await stage.untilReason('NotProgressing', NAME, 25 * MINUTE);
    run.hungAt = undefined;
    await stage.untilReason('Running', NAME, 15 * SECOND);
    stage.assertUntouched(run);
  });

  scenario('is deleted with its newest checkpoint kept', async (stage) => {
    const run = await stage.deploy({}, LATER);
    await stage.untilReason('NotProgressing', NAME, 25 * MINUTE);
    await stage.deleteJob();
    assert.ok(stage.hdfs.exists(run.latest.path));
  });

  scenario('during its probation is rolled back', async (stage) => {
    const old = await stage.deploy(QUICK);
    await stage.deploy({}, ['--hang', 'record', '--hang-after', '30000']);
    assert.equal((await untilRolledBack(stage, old, 5 * MINUTE)).reason, 'NotProgressing');
  });

  inEachMode('in open() is rolled back after stableTimeout', async (stage, spec) => {
    const old = await stage.deploy({ ...spec, ...QUICK });
    stage.edit({}, ['--hang', 'open']);
    assert.match((await untilRolledBack(stage, old, 100 * SECOND)).message, /hangs as it starts/);
  });

  scenario('in open() on its first deploy says so', async (stage) => {
    stage.edit({}, ['--hang', 'open']);
    await stage.untilReason('NotProgressing', NAME, 2 * MINUTE);
  });

  inEachMode('in close() is cancelled, and the next run starts from its savepoint', async (stage, spec) => {
    const old = await stage.deploy(spec, ['--hang', 'close']);
    stage.edit({}, []);
    assert.equal((await stage.successorOf(old, 2 * MINUTE)).request.restoreFrom, old.stoppedWith);
  });

  scenario('in a main() that the live JobManager tries is refused after stableTimeout', async (stage) => {
    const run = await stage.deploy({ upgrade: { stableTimeout: '1m', preflightOn: 'live' } });
    stage.edit({}, ['--hang', 'main']);
    await stage.untilReason('PreflightFailed', NAME, 80 * SECOND);
    stage.assertUntouched(run);
  });

  inEachMode('in main(), with nothing to go back to, is given up all the same', async (stage, spec) => {
    await stage.deploy({ ...spec, upgrade: { stableTimeout: '1m', rollback: false, preflight: false } });
    stage.edit({}, ['--hang', 'main']);
    await stage.untilReason('NotStable', NAME, 4 * MINUTE);
  });

  for (const place of ['main', 'init']) {
    scenario(
      `in a session's ${place} is freed by the session's next cluster, to which its neighbour moves`,
      async (stage) => {
        const neighbour = await stage.deploy(IN_SESSION, [], 'neighbour');
        const old = await stage.deploy({ ...IN_SESSION, upgrade: { stableTimeout: '1m', preflight: false } });
        stage.edit({}, ['--hang', place]);
        assert.equal((await untilRolledBack(stage, old, 4 * MINUTE)).reason, 'NotStable');
        assert.equal(stage.runs('neighbour').at(-1).request.restoreFrom, neighbour.stoppedWith);
        assert.equal(stage.apps(SESSION).length, 2);
      },
    );
  }

  scenario("in a session's init is freed although its fix is planned for the same cluster", async (stage) => {
    await stage.deploy({ ...IN_SESSION, upgrade: { stableTimeout: '1m' } });
    stage.edit({}, ['--hang', 'init']);
    await stage.until(() => stage.runs().length === 2);
    await stage.wait(58 * SECOND);
    stage.edit({}, []);
    await stage.untilReason('Running', NAME, 4 * MINUTE);
  });

  scenario("in another's session says what frees it", async (stage) => {
    const { id } = stage.launchForeignSession();
    await stage.wait(SECOND);
    stage.edit({ session: { applicationId: id } }, ['--hang', 'init']);
    await stage.wait(MINUTE);
    stage.user.delete('flinkjobs', NAME);
    assert.match((await stage.untilStalled()).message, new RegExp(`Only the end of ${id}`));
  });
});

describe('a restore that takes longer than stableTimeout', () => {
  const SLOW = ['--restore-ms', String(20 * MINUTE)];

  scenario('goes on while it gets further', async (stage) => {
    await stage.deploy(QUICK);
    stage.edit({}, SLOW);
    await stage.untilReason('Running', NAME, 22 * MINUTE);
    assert.deepEqual([stage.runs().length, stage.warnings()], [2, []]);
  });

  scenario('is rolled back once it does not', async (stage) => {
    const old = await stage.deploy(QUICK);
    stage.edit({}, SLOW);
    await stage.wait(5 * MINUTE);
    stage.restoreStalledAt = stage.clock.now();
    await untilRolledBack(stage, old, 2 * MINUTE);
  });
});

describe('with last-state', () => {
  const LAST_STATE = { job: { upgradeMode: 'last-state' } };

  scenario('the fix for a run that has never had a checkpoint deploys', async (stage) => {
    stage.checkpointMs = 60 * MINUTE;
    stage.edit(LAST_STATE);
    await stage.untilReason('Stabilising');
    stage.edit({}, []);
    await stage.successorOf(stage.runs()[0], MINUTE);
    assert.deepEqual([stage.calls('flink.stop'), stage.warnings()], [[], ['CheckpointNotFresh']]);
  });

  scenario('a healthy run goes on until its slow checkpoint is done', async (stage) => {
    const old = await stage.deploy({ ...LAST_STATE, flinkConfiguration: { 'execution.checkpointing.interval': '1h' } });
    const before = old.latest.id;
    stage.checkpointMs = 2 * MINUTE;
    stage.edit({}, []);
    await stage.successorOf(old, 5 * MINUTE);
    assert.ok(old.latest.id > before && old.endedAt < old.latest.at + SECOND);
    assert.deepEqual(stage.warnings(), []);
  });
});
