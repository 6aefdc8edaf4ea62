import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { NEVER, PAIR, PLURAL, sidesOf } from '../blue-green.ts';
import { leftovers } from '../settled.ts';
import { EACH_MODE, scenario } from '../stage.ts';
import { SAVEPOINT, STATE_DIR } from '../user.ts';

const pair = (stage) => stage.user.get(PLURAL, PAIR);
const conditionOf = (stage, wanted) =>
  pair(stage)?.status?.conditions.find(
    ({ type, observedGeneration }) => type === wanted && observedGeneration === pair(stage).metadata.generation,
  );
const untilReason = (stage, reason, patience) =>
  stage.until(() => conditionOf(stage, 'Ready')?.reason === reason, patience);
const names = (stage) => sidesOf(stage).map(({ metadata }) => metadata.name);
const working = (stage) => stage.promises.switches.working;

/** Gives the one run that works once it is Ready. */
async function deploy(stage, patch = {}, options = [], cutover = {}) {
  stage.user.blueGreen(PAIR, patch, options, cutover);
  return settled(stage);
}

async function settled(stage) {
  await untilReason(stage, 'Running');
  await stage.wait(2 * SECOND);
  assert.deepEqual([working(stage).length, names(stage)], [1, [`pair-${pair(stage).status.active}`]]);
  return working(stage)[0];
}

const assertUntouched = (run) => assert.deepEqual([run.isProcessing, run.restarts], [true, 0]);

async function deletePair(stage) {
  stage.user.delete(PLURAL, PAIR);
  await stage.until(() => !pair(stage) && stage.kubernetes.list('flinksavepoints').length === 0);
}

describe('a FlinkBlueGreenJob', () => {
  for (const [mode, spec] of Object.entries(EACH_MODE))
    scenario(`stops the old side only when the new one has caught up (${mode})`, async (stage) => {
      if (spec.session) stage.user.session(spec.session.name);
      const blue = await deploy(stage, spec);
      stage.user.blueGreen(PAIR, {}, ['--behind', String(2 * MINUTE)]);
      await stage.until(() => /50,000 records wait/.test(conditionOf(stage, 'Ready')?.message));
      await stage.wait(MINUTE);
      assertUntouched(blue);
      assert.deepEqual([working(stage).length, pair(stage).status.active], [2, 'blue']);
      const green = await settled(stage);
      assert.equal(pair(stage).status.active, 'green');
      assert.match(green.request.restoreFrom, /pair-blue\/savepoints\//);
      assert.deepEqual(stage.hdfs.leaves(`${STATE_DIR}/pair-blue/checkpoints`), []);
    });

  scenario('goes back and forth, keeps one savepoint, and is quiet in between', async (stage) => {
    await deploy(stage);
    for (const side of ['green', 'blue', 'green']) assert.equal((await deploy(stage)).side, side);
    await stage.wait(11 * MINUTE);
    assert.equal(stage.kubernetes.list('flinksavepoints').length, 1);
    const before = stage.network.effects.length;
    await stage.wait(5 * MINUTE);
    assert.deepEqual(stage.network.effects.slice(before), []);
  });

  for (const [options, reason] of [
    [NEVER, 'NotCaughtUp'],
    [['--buffers', '3000'], 'NotCaughtUp'],
    [['--deaf'], 'NotCaughtUp'],
    [['--throw', 'no such table'], 'MainThrew'],
  ])
    scenario(`gives a new side up that has ${options[0]}, and the old one never notices`, async (stage) => {
      const blue = await deploy(stage);
      stage.user.blueGreen(PAIR, {}, options, { timeout: '2m' });
      await stage.until(() => conditionOf(stage, 'Stalled'));
      assert.equal(conditionOf(stage, 'Stalled').reason, reason);
      await stage.wait(10 * MINUTE);
      assertUntouched(blue);
      assert.deepEqual([names(stage), stage.kubernetes.list('flinksavepoints')], [['pair-blue'], []]);
      assert.equal((await deploy(stage)).side, 'green');
    });

  scenario('judges an edit afresh that comes during a switch', async (stage) => {
    const blue = await deploy(stage);
    stage.user.blueGreen(PAIR, {}, ['--behind', String(3 * MINUTE)], { timeout: '4m' });
    await untilReason(stage, 'CatchingUp');
    await stage.wait(2 * MINUTE);
    const [, first] = working(stage);
    stage.user.blueGreen(PAIR, {}, ['--behind', String(3 * MINUTE)]);
    await stage.wait(2.5 * MINUTE);
    assertUntouched(blue);
    assert.equal(first.isProcessing, false);
    const green = await settled(stage);
    assert.notEqual(green.request.restoreFrom, first.request.restoreFrom);
  });

  scenario('lets an edit of cutover end a switch that is under way', async (stage) => {
    await deploy(stage);
    stage.user.blueGreen(PAIR, {}, NEVER);
    await untilReason(stage, 'CatchingUp');
    const [, green] = working(stage);
    stage.user.blueGreen(PAIR, {}, undefined, { maxPendingRecords: 60_000 });
    assert.equal(await settled(stage), green);
  });

  scenario('passes on an edit that needs no new run, a suspension, and the cure of a crash loop', async (stage) => {
    const blue = await deploy(stage, {}, ['--fail', 'poison', '--fail-after', String(15 * MINUTE)]);
    stage.user.blueGreen(PAIR, { savepoints: { keep: 3 } });
    assert.equal(await settled(stage), blue);
    assert.equal(stage.job('pair-blue').spec.savepoints.keep, 3);
    stage.user.blueGreen(PAIR, { job: { state: 'suspended' } });
    await untilReason(stage, 'Suspended');
    stage.user.blueGreen(PAIR, { job: { state: 'running' }, upgrade: { rollback: false } }, ['--fail', 'poison']);
    await untilReason(stage, 'CrashLooping');
    assert.equal((await deploy(stage)).side, 'blue');
  });

  scenario('carries a switch on after etcd is lost, and leaves no run behind', async (stage) => {
    await deploy(stage);
    const green = await deploy(stage);
    stage.user.blueGreen(PAIR, {}, ['--behind', String(MINUTE)]);
    await untilReason(stage, 'CatchingUp');
    const [, blue] = working(stage);
    stage.user.rebuildKubernetes();
    await stage.wait(20 * SECOND);
    assertUntouched(green);
    assert.equal(await settled(stage), blue);
  });

  scenario('stops the old side although etcd is lost just after the cutover', async (stage) => {
    await deploy(stage);
    stage.user.blueGreen(PAIR, {}, []);
    await stage.until(() => stage.job('pair-blue').spec.job.state === 'suspended');
    assert.equal(working(stage).length, 2);
    stage.user.rebuildKubernetes();
    assert.equal((await settled(stage)).side, 'green');
  });

  scenario('resumes from its last side after a deletion, and not from initialSavepointPath again', async (stage) => {
    await deploy(stage, { job: { initialSavepointPath: SAVEPOINT } });
    let green = await deploy(stage);
    stage.user.delete('flinkjobs', 'pair-green');
    await stage.until(() => !green.isProcessing);
    const again = await settled(stage);
    assert.equal(again.request.restoreFrom, green.stoppedWith);
    await deletePair(stage);
    assert.deepEqual(leftovers(stage), []);
    green = await deploy(stage);
    assert.deepEqual([green.side, green.request.restoreFrom], ['green', again.stoppedWith]);
  });

  scenario('takes no savepoint for a stateless job, nor for its redeployment', async (stage) => {
    await deploy(stage, { job: { upgradeMode: 'stateless' } });
    const redeployed = await deploy(stage, { job: { initialSavepointPath: SAVEPOINT, savepointRedeployNonce: 1 } });
    assert.deepEqual([redeployed.side, redeployed.request.restoreFrom], ['green', SAVEPOINT]);
    const stateless = await deploy(stage);
    assert.deepEqual([stateless.side, stateless.request.restoreFrom], ['blue', undefined]);
    assert.deepEqual(stage.calls('flink.triggerSavepoint'), []);
  });

  for (const [edit, job] of [
    ['a redeployment', { initialSavepointPath: SAVEPOINT, savepointRedeployNonce: 1 }],
    ['a change to stateless', { upgradeMode: 'stateless' }],
  ])
    scenario(`keeps the state that ${edit} drops, also through the next switch`, async (stage) => {
      const old = await deploy(stage);
      await deploy(stage, { job });
      assert.equal((await deploy(stage)).side, 'green');
      const kept = old.stoppedWith ?? old.latest.path;
      assert.ok(stage.hdfs.exists(`${kept}/_metadata`), `${kept} is gone`);
      assert.ok(
        stage.kubernetes.events.some(({ reason, message }) => reason === 'StateDropped' && message.includes(kept)),
      );
    });

  scenario('carries its state on when its nonce goes back', async (stage) => {
    await deploy(stage, { job: { savepointRedeployNonce: 2 } });
    assert.match((await deploy(stage, { job: { savepointRedeployNonce: 1 } })).request.restoreFrom, /pair-blue/);
  });

  scenario('leaves a namesake its state when it is deleted under a stateless edit that was refused', async (stage) => {
    await deploy(stage);
    const green = await deploy(stage);
    stage.user.blueGreen(PAIR, { job: { upgradeMode: 'stateless', jarURI: 'hdfs:///jobs/mistyped.jar' } });
    await stage.until(() => conditionOf(stage, 'Stalled'));
    await deletePair(stage);
    stage.user.forget(PLURAL, PAIR);
    const namesake = await deploy(stage);
    assert.deepEqual([green.state, namesake.request.restoreFrom], ['FINISHED', green.stoppedWith]);
  });

  scenario('remembers a nonce that was dropped, and the path that went with it', async (stage) => {
    await deploy(stage, { job: { initialSavepointPath: SAVEPOINT, savepointRedeployNonce: 1 } });
    await deploy(stage, { job: { savepointRedeployNonce: null } });
    assert.match((await deploy(stage, { job: { savepointRedeployNonce: 1 } })).request.restoreFrom, /pair-green/);
    stage.user.blueGreen(PAIR, { job: { savepointRedeployNonce: null } });
    const last = await settled(stage);
    await deletePair(stage);
    assert.equal((await deploy(stage)).request.restoreFrom, last.stoppedWith);
  });

  scenario('does not cut over to a side that has merely finished', async (stage) => {
    const blue = await deploy(stage);
    stage.user.blueGreen(PAIR, {}, ['--records', '10']);
    await stage.until(() => conditionOf(stage, 'Stalled')?.reason === 'JobEnded');
    assertUntouched(blue);
  });

  scenario('waits for a minute without failure where there are no checkpoints', async (stage) => {
    const blue = await deploy(stage, { flinkConfiguration: { 'execution.checkpointing.interval': '' } });
    await stage.wait(2 * MINUTE);
    stage.user.blueGreen(PAIR, {}, ['--fail', 'late', '--fail-after', String(20 * SECOND)]);
    await stage.until(() => conditionOf(stage, 'Stalled'), 15 * MINUTE);
    assertUntouched(blue);
  });

  scenario('keeps its Flink when the cluster gets another default', async (stage) => {
    const blue = await deploy(stage);
    stage.user.cluster({ distributions: stage.user.get('yarnclusters', 'default').spec.distributions.toReversed() });
    assert.equal((await deploy(stage)).manager.release, blue.manager.release);
  });

  scenario('upgrades a job with the changelog in place, since no other side could restore it', async (stage) => {
    await deploy(stage, {
      job: { claimState: true, upgradeMode: 'last-state' },
      flinkConfiguration: { 'state.changelog.enabled': true },
    });
    assert.equal((await deploy(stage)).side, 'blue');
  });

  scenario('takes over the side that it has orphaned', async (stage) => {
    await deploy(stage, { job: { upgradeMode: 'stateless' }, deletionPolicy: 'orphan' });
    const green = await deploy(stage);
    await deletePair(stage);
    stage.user.blueGreen(PAIR);
    assert.equal(await settled(stage), green);
  });

  scenario('is deleted together with its YarnCluster', async (stage) => {
    await deploy(stage);
    await deploy(stage);
    stage.user.delete('yarnclusters', 'default');
    await deletePair(stage);
    await stage.until(() => !stage.user.get('yarnclusters', 'default'));
  });

  scenario('leaves a FlinkJob alone that merely has the name of a side', async (stage) => {
    const other = await stage.deploy({}, [], 'pair-green');
    const blue = await deploy(stage);
    stage.user.blueGreen(PAIR, {}, []);
    await stage.until(() => conditionOf(stage, 'Stalled')?.reason === 'AlreadyManaged');
    assertUntouched(blue);
    await deletePair(stage);
    stage.assertUntouched(other, 'pair-green');
  });

  for (const [options, why] of [
    [['--commits'], /sink "orders" would share transactions/],
    [['--sink', 'org.apache.flink.connector.file.sink.FileSink'], /would share open files/],
    [['--sink', 'shop.OwnSink'], /not known what two runs .* set cutover.overlap to always/],
  ])
    scenario(`upgrades the active side in the ordinary way with ${options.join(' ')}`, async (stage) => {
      const first = await deploy(stage, {}, options);
      assert.match(pair(stage).status.noOverlap, why);
      const second = await deploy(stage, {}, options);
      assert.deepEqual([second.side, second.request.restoreFrom], ['blue', first.stoppedWith]);
      assert.equal(conditionOf(stage, 'Degraded'), undefined);
    });

  scenario('has no second side while the active one could be rolled back to a transactional sink', async (stage) => {
    await deploy(stage, {}, ['--commits']);
    await deploy(stage);
    assert.equal((await deploy(stage)).side, 'blue');
    await stage.wait(11 * MINUTE);
    assert.equal((await deploy(stage)).side, 'green');
  });

  scenario('has no second side while the active one is being upgraded', async (stage) => {
    stage.user.blueGreen(PAIR, {}, []);
    await stage.until(() => stage.promises.switches.runs.length > 0);
    stage.user.blueGreen(PAIR, {}, ['--commits']);
    await stage.until(() => sidesOf(stage)[0].status.ledger.stable);
    stage.user.blueGreen(PAIR, {}, ['--commits']);
    await stage.wait(5 * MINUTE);
    assert.equal(stage.apps(`${PAIR}-green`).length, 0);
  });

  scenario('switches all the same if the spec insists, and warns of a transactional sink', async (stage) => {
    await deploy(stage, {}, ['--commits'], { overlap: 'always' });
    assert.deepEqual(stage.warnings(), ['TransactionalSink']);
    assert.equal((await deploy(stage, {}, ['--commits'])).side, 'green');
  });

  scenario('keeps the old side if the new one fails only when its first window closes', async (stage) => {
    const blue = await deploy(stage);
    stage.user.blueGreen(PAIR, {}, ['--fail', 'No such table', '--fail-after', String(MINUTE)]);
    await stage.until(() => conditionOf(stage, 'Stalled'), 15 * MINUTE);
    assertUntouched(blue);
  });

  scenario('goes back to the previous template, with the newest state, after the cutover', async (stage) => {
    const blue = await deploy(stage);
    const green = await deploy(stage, {}, ['--fail', 'No such table', '--fail-after', String(2.5 * MINUTE)]);
    await stage.until(() => working(stage)[0]?.program.label === blue.program.label, 15 * MINUTE);
    assert.equal(working(stage)[0].request.restoreFrom, green.stoppedWith ?? green.latest.path);
    assert.match(conditionOf(stage, 'Stalled').message, /^The job keeps failing: .*No such table.* previous template/);
    await stage.wait(MINUTE);
    assert.equal((await deploy(stage)).side, 'blue');
  });

  scenario('keeps a good template through kills, and forgets failures from before the cutover', async (stage) => {
    await deploy(stage);
    stage.user.blueGreen(PAIR, {}, ['--behind', String(3 * MINUTE)]);
    await untilReason(stage, 'CatchingUp');
    for (let failures = 0; failures < 2; failures += 1) {
      working(stage)[1].fail('IOException: Connection reset');
      await stage.wait(30 * SECOND);
    }
    await untilReason(stage, 'Running', 10 * MINUTE);
    const { program } = await settled(stage);
    working(stage)[0].fail('IOException: Connection reset');
    for (let kills = 0; kills < 3; kills += 1) {
      await stage.wait(30 * SECOND);
      stage.yarn.kill(working(stage)[0].manager.app.id, 'Killed by an administrator.');
    }
    await stage.wait(MINUTE);
    assert.deepEqual([working(stage)[0].program.label, conditionOf(stage, 'Stalled')], [program.label, undefined]);
  });

  scenario('does not cut over to a side that reads nothing of a slow topic', async (stage) => {
    const blue = await deploy(stage);
    stage.user.blueGreen(PAIR, {}, ['--deaf-to-second'], { timeout: '1m' });
    await stage.until(() => conditionOf(stage, 'Stalled'));
    assert.match(conditionOf(stage, 'Stalled').message, /reads nothing from partition 0 of rates/);
    assertUntouched(blue);
  });

  scenario('gives its labels and its sizes to the new side', async (stage) => {
    stage.inputRate = 350;
    const blue = await deploy(stage, { autoscaler: { mode: 'apply', maxParallelism: 8 } });
    const resource = pair(stage);
    const labels = { team: 'shop', 'applyset.kubernetes.io/part-of': 'all' };
    stage.kubernetes.save(PLURAL, { ...resource, metadata: { ...resource.metadata, labels } });
    await stage.until(() => blue.vertices.width > 3, 30 * MINUTE);
    await stage.wait(MINUTE);
    stage.user.blueGreen(PAIR, {}, []);
    await untilReason(stage, 'CatchingUp');
    assert.equal(working(stage)[1].vertices.width, blue.vertices.width);
    assert.deepEqual(stage.job('pair-green').metadata.labels, { team: 'shop', 'flinkyarn.io/side': 'green' });
  });

  scenario('does not count a pause against the timeout', async (stage) => {
    await deploy(stage);
    stage.user.blueGreen(PAIR, {}, ['--behind', String(6 * MINUTE)], { timeout: '2m' });
    await untilReason(stage, 'CatchingUp');
    stage.user.annotate(PLURAL, PAIR, { 'flinkyarn.io/paused': 'true' });
    await stage.wait(8 * MINUTE);
    assert.equal(working(stage).length, 2);
    stage.user.annotate(PLURAL, PAIR, { 'flinkyarn.io/paused': null });
    assert.equal((await settled(stage)).side, 'green');
  });
});
