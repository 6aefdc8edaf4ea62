import assert from 'node:assert/strict';
import { HOUR, MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { FAULTY_FLINK } from '../models/job-faults.ts';
import { IN_SESSION, NAME, scenario } from '../stage.ts';
import { NAMESPACE } from '../user.ts';
import { holds, readyOf } from '../world.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e'];
const OWN_HOST = { 'per-job': {}, application: { mode: 'application' } };

const rolloutOf = (stage, name = 'patch') => stage.user.get('flinkrollouts', name);
const versionOf = (stage, name) => stage.runs(name).at(-1).manager.release;
const patch = (stage, version = '1.20.4') => stage.user.patchFlink(stage.publish(version));

async function until(stage, reason, name) {
  await stage.until(() => readyOf(rolloutOf(stage, name))?.reason === reason, 20 * MINUTE);
  return rolloutOf(stage, name).status;
}

/** Gives the most that were seen at once, of whatever `count` counts. */
async function mostUntil(stage, count, condition) {
  let most = 0;
  await stage.until(() => {
    most = Math.max(most, count());
    return condition();
  }, 20 * MINUTE);
  return most;
}

function putSecret({ kubernetes }, value) {
  const data = { password: Buffer.from(value).toString('base64') };
  kubernetes.apply('secrets', { metadata: { namespace: NAMESPACE, name: 'kafka' }, data });
}

describe('the condition Outdated', () => {
  scenario('names what differs, restarts nothing, and goes when that is put back', async (stage) => {
    const run = await stage.deploy({ flinkConfiguration: { 'heartbeat.timeout': '6s' } });
    stage.user.cluster({ flinkConfiguration: { 'heartbeat.timeout': '7s' } });
    await stage.wait(10 * SECOND);
    assert.equal(stage.condition('Outdated'), undefined);

    patch(stage);
    stage.user.cluster({
      flinkConfiguration: { 'blob.fetch.retries': 9 },
      logConfiguration: { 'log4j.properties': 'x' },
    });
    await stage.wait(10 * SECOND);
    assert.equal(
      stage.condition('Outdated').message,
      'A new application would get the distribution at hdfs:///flink/1.20.4 in place of Flink 1.20.3 at hdfs:///flink/1.20.3, and a change in blob.fetch.retries, logConfiguration log4j.properties.',
    );
    assert.equal(stage.ready().status, 'True');

    patch(stage, '1.20.3');
    stage.user.cluster({ flinkConfiguration: { 'blob.fetch.retries': null }, logConfiguration: null });
    await stage.until(() => !stage.condition('Outdated'));
    stage.assertUntouched(run);
  });

  scenario('notices a newer Secret, and quotes neither value', async (stage) => {
    putSecret(stage, 'first');
    await stage.deploy({ flinkConfigurationFrom: [{ key: 'a.b', secretKeyRef: { name: 'kafka', key: 'password' } }] });
    putSecret(stage, 'second');
    await stage.until(() => stage.condition('Outdated'));
    assert.equal(stage.condition('Outdated').message, 'A new application would get a change in Secret kafka.');
  });

  scenario('goes with an upgrade in place, if that brings all that differs', async (stage) => {
    const first = await stage.deploy();
    stage.user.cluster({ flinkConfiguration: { 'execution.checkpointing.interval': '20s' } });
    await stage.until(() => stage.condition('Outdated'));
    assert.equal((await stage.deploy()).manager, first.manager);
    assert.equal(stage.condition('Outdated'), undefined);
  });

  scenario('compares the version alone for an application whose inputs were not noted', async (stage) => {
    await stage.deploy();
    stage.stopOperators();
    const job = structuredClone(stage.job());
    job.status.ledger.hosts[0].origin.inputs = undefined;
    stage.kubernetes.save('flinkjobs', job);
    stage.startOperator();
    patch(stage);
    await stage.until(() => stage.condition('Outdated'));
    assert.match(stage.condition('Outdated').message, /Flink 1.20.4 in place of 1.20.3/);
  });
});

describe('a FlinkRollout', () => {
  for (const [maxConcurrent, atOnce] of [
    [1, 1],
    ['50%', 2],
  ]) {
    scenario(`moves ${maxConcurrent} at a time, each once, through restarts of the operator`, async (stage) => {
      for (const name of NAMES) await stage.deploy(name === 'b' ? { mode: 'application' } : {}, [], name);
      patch(stage);
      stage.user.rollout('patch', { maxConcurrent });
      for (const delay of [3, 8, 15]) stage.clock.after(delay * SECOND, () => stage.restartOperator());
      const moving = () => NAMES.filter((name) => stage.ready(name).status !== 'True').length;
      assert.equal(await mostUntil(stage, moving, () => holds(rolloutOf(stage), 'Complete')), atOnce);
      const { total, done, failed, inProgress } = rolloutOf(stage).status;
      assert.deepEqual({ total, done, failed, inProgress }, { total: 5, done: 5, failed: [], inProgress: [] });
      for (const name of NAMES) {
        assert.deepEqual(
          [stage.runs(name).length, versionOf(stage, name), stage.job(name).metadata.generation],
          [2, '1.20.4', 1],
        );
        assert.equal(stage.condition('Outdated', name), undefined);
      }
    });
  }

  scenario('takes only those that it selects, and with only: all those that are up to date too', async (stage) => {
    for (const name of NAMES) await stage.deploy({}, [], name);
    for (const name of ['a', 'b', 'c']) {
      const job = stage.job(name);
      stage.kubernetes.save('flinkjobs', { ...job, metadata: { ...job.metadata, labels: { tier: 'gold', name } } });
    }
    stage.user.job('c', { job: { state: 'suspended' } });
    await stage.untilReason('Suspended', 'c');
    const selector = {
      matchLabels: { tier: 'gold' },
      matchExpressions: [{ key: 'name', operator: 'NotIn', values: ['a'] }],
    };
    const nothing = {
      outdated: {},
      elsewhere: { only: 'all', namespaces: ['other'] },
      nowhere: { only: 'all', nodes: ['node9'] },
    };
    for (const [name, spec] of Object.entries(nothing)) {
      stage.user.rollout(name, spec);
      assert.equal((await until(stage, 'Completed', name)).total, 0);
    }
    stage.user.rollout('patch', { only: 'all', selector, nodes: ['node1', 'node2', 'NODE3'] });
    assert.equal((await until(stage, 'Completed')).done, 1);
    assert.deepEqual(
      NAMES.map((name) => stage.runs(name).length),
      [1, 2, 1, 1, 1],
    );
  });

  scenario('finishes the move that is under way when it is paused, and begins no other', async (stage) => {
    for (const name of ['a', 'b']) await stage.deploy({}, [], name);
    stage.user.rollout('patch', { only: 'all' });
    await until(stage, 'Moving');
    stage.user.rollout('patch', { paused: true });
    await stage.wait(5 * MINUTE);
    assert.deepEqual(
      [stage.runs('a').length, stage.runs('b').length, readyOf(rolloutOf(stage)).reason],
      [2, 1, 'Paused'],
    );
    stage.user.rollout('patch', { paused: false });
    assert.equal((await until(stage, 'Completed')).done, 2);
  });

  scenario(
    'stalls on a job that cannot start, which runs on and later heals on its old distribution',
    async (stage) => {
      const runs = [await stage.deploy({}, [], 'a'), await stage.deploy({}, [], 'b')];
      stage.user.patchFlink('hdfs:///flink/missing');
      stage.user.rollout('patch');
      const { failed, conditions } = await until(stage, 'TooManyFailures');
      assert.deepEqual(
        failed.map(({ name }) => name),
        ['a'],
      );
      assert.match(conditions[0].message, /0 of 2 have moved. FlinkJob team\/a could not.*has no lib\/flink-dist/);
      await stage.wait(5 * MINUTE);
      stage.assertUntouched(runs[0], 'a');
      assert.deepEqual(
        [stage.ready('a').reason, stage.job('a').status.lastIncident.reason],
        ['Running', 'RolloutFailed'],
      );

      stage.yarn.exit(runs[0].manager.container);
      assert.equal((await stage.successorOf(runs[0])).manager.release, '1.20.3');

      patch(stage);
      stage.user.rollout('patch', { maxFailures: 1 });
      assert.equal((await until(stage, 'Completed')).done, 1);
      assert.deepEqual([versionOf(stage, 'a'), versionOf(stage, 'b')], ['1.20.3', '1.20.4']);
      stage.user.rollout('again');
      await until(stage, 'Completed', 'again');
      assert.equal(versionOf(stage, 'a'), '1.20.4');
    },
  );

  for (const [mode, spec] of Object.entries({ ...OWN_HOST, 'no room beside': { yarn: { queue: 'small' } } })) {
    scenario(`takes a job back that fails on the new distribution (${mode})`, async (stage) => {
      const first = await stage.deploy({ ...spec, restartPolicy: { maxRestarts: 0 } });
      patch(stage, FAULTY_FLINK);
      stage.user.rollout('patch');
      assert.match((await until(stage, 'TooManyFailures')).failed[0].message, /This Flink has a bug/);
      await stage.untilReason('Running');
      const last = stage.runs().at(-1);
      assert.deepEqual(
        [stage.runs().length, last.manager.release, last.request.restoreFrom],
        [3, '1.20.3', first.stoppedWith],
      );
      assert.equal(last.manager === first.manager, mode === 'per-job');
      await stage.wait(5 * MINUTE);
      assert.deepEqual([stage.condition('Outdated')?.status, stage.condition('Degraded')], ['True', undefined]);
      assert.equal(stage.yarn.live.length, 1);
    });
  }

  scenario('gives up on a job that is paused, and names the cause', async (stage) => {
    await stage.deploy();
    stage.user.annotate('flinkjobs', NAME, { 'flinkyarn.io/paused': 'true' });
    stage.user.rollout('patch', { only: 'all' });
    assert.match(
      (await until(stage, 'TooManyFailures')).failed[0].message,
      /not Ready in a new application within 10m/,
    );
    assert.equal(stage.runs().length, 1);
  });

  const holdUps = {
    'is paused': (stage) => stage.user.annotate('flinkjobs', NAME, { 'flinkyarn.io/paused': 'true' }),
    'falls silent': (_stage, run) => run.manager.hang(HOUR),
  };
  for (const [how, holdUp] of Object.entries(holdUps))
    scenario(`gives up on a job that ${how} after its move has begun`, async (stage) => {
      const run = await stage.deploy();
      stage.user.rollout('patch', { only: 'all' });
      await stage.until(() => stage.job().status.ledger.rollout);
      holdUp(stage, run);
      assert.match((await until(stage, 'TooManyFailures')).failed[0].message, /within 10m/);
    });

  scenario('leaves a job as it is that can neither take a savepoint nor be cancelled', async (stage) => {
    const run = await stage.deploy({}, ['--discards', '--restore-ms', String(HOUR)]);
    run.fail('IOException: Connection reset');
    stage.user.rollout('patch', { only: 'all' });
    assert.match((await until(stage, 'TooManyFailures')).failed[0].message, /cannot take a savepoint/);
    await stage.until(() => stage.yarn.live.length === 1);
    assert.deepEqual([run.state, stage.condition('Stalled')], ['RUNNING', undefined]);
  });

  scenario('lets batch jobs finish in the old session, and moves the others past them', async (stage) => {
    const batch = { ...IN_SESSION, flinkConfiguration: { 'execution.runtime-mode': 'BATCH' } };
    const runs = [await stage.deploy(batch, [], 'a'), await stage.deploy(batch, [], 'b')];
    await stage.deploy(IN_SESSION, [], 'c');
    patch(stage);
    stage.user.rollout('patch');
    assert.equal((await until(stage, 'Completed')).done, 1);
    assert.equal(versionOf(stage, 'c'), '1.20.4');
    await stage.wait(15 * MINUTE);
    for (const run of runs) stage.assertUntouched(run, run.program.name);
    for (const name of ['a', 'b']) await stage.deleteJob(name);
    await stage.until(() => stage.yarn.live.length === 1);
  });

  scenario('moves a session, whose jobs follow two at a time and are Ready while they wait', async (stage) => {
    for (const name of NAMES) await stage.deploy(IN_SESSION, [], name);
    patch(stage);
    await stage.until(() => holds(stage.user.get('flinksessions', SESSION), 'Outdated'));
    stage.user.rollout('patch');
    const moving = () => NAMES.filter((name) => stage.ready(name).status !== 'True').length;
    assert.equal(await mostUntil(stage, moving, () => holds(rolloutOf(stage), 'Complete')), 2);
    assert.equal(rolloutOf(stage).status.done, 1);
    assert.deepEqual(
      NAMES.map((name) => versionOf(stage, name)),
      NAMES.map(() => '1.20.4'),
    );
    await stage.until(() => stage.yarn.live.length === 1);
  });

  scenario('leaves a session as it is if its successor cannot start', async (stage) => {
    const run = await stage.deploy(IN_SESSION);
    stage.user.patchFlink('hdfs:///flink/missing');
    stage.user.rollout('patch');
    assert.equal((await until(stage, 'TooManyFailures')).failed[0].kind, 'FlinkSession');
    await stage.wait(5 * MINUTE);
    stage.assertUntouched(run);
    assert.equal(readyOf(stage.user.get('flinksessions', SESSION)).reason, 'Running');
  });

  scenario('says so if its cluster does not exist', async (stage) => {
    stage.user.rollout('patch', { cluster: 'typo' });
    assert.match((await until(stage, 'ClusterNotFound')).conditions[0].message, /no YarnCluster "typo"/);
  });
});

describe('a job whose move has failed', () => {
  scenario('keeps its distribution when its probation fails too', async (stage) => {
    await stage.deploy({ mode: 'application' });
    const run = await stage.deploy();
    stage.user.patchFlink('hdfs:///flink/missing');
    stage.user.rollout('patch', { maxFailures: 1 });
    await until(stage, 'Completed');
    patch(stage, FAULTY_FLINK);
    run.abort('Unrecoverable');
    const { program, manager } = await stage.successorOf(run);
    assert.deepEqual([program.label, manager.release], [1, '1.20.3']);
  });
});

describe('a distribution that changes while a session is being launched', () => {
  scenario('is the one that its record names', async (stage) => {
    stage.user.session(SESSION);
    await stage.until(() => stage.user.get('flinksessions', SESSION).status?.ledger?.hosts.length === 1);
    stage.stopOperators();
    stage.user.cluster({ distributions: [{ name: '1.20', path: stage.publish('1.20.4') }] });
    stage.startOperator();
    await stage.wait(MINUTE);
    const [{ origin }] = stage.user.get('flinksessions', SESSION).status.ledger.hosts;
    assert.deepEqual([stage.jobManagers[0].release, origin.inputs.flinkVersion], ['1.20.4', '1.20.4']);
  });
});
