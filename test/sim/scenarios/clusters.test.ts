import assert from 'node:assert/strict';
import { HOUR, MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { FAR } from '../models/hdfs.ts';
import { FAULTY_FLINK } from '../models/job-faults.ts';
import { NAME, scenario } from '../stage.ts';
import { JARS, LAKE, ON_LAKE } from '../user.ts';

const isOnFar = ({ manager }) => manager.app.cluster === FAR;
const copies = (stage) => stage.calls('hdfs.create').filter((uri) => uri.includes('/savepoints/copy-'));

async function deployed(stage, spec) {
  stage.user.farCluster();
  return stage.deploy(spec);
}

describe('a job that moves to a cluster with another HDFS', () => {
  for (const mode of ['per-job', 'application']) {
    scenario(`takes a copy of its savepoint and its jar along, and leaves nothing running (${mode})`, async (stage) => {
      const old = await deployed(stage, { mode, job: { upgradeMode: 'last-state' } });
      stage.hdfs.erase(JARS.good.replace('hdfs://', 'hdfs://far'));
      stage.edit({ cluster: FAR });
      const moved = await stage.successorOf(old);
      assert.ok(isOnFar(moved) && moved.request.restoreFrom.startsWith('hdfs://far/'));
      assert.ok(copies(stage).at(-1).endsWith('/_metadata'));
      await stage.untilReason('Running');
      await stage.until(() => stage.yarn.live.length === 1);

      await stage.deploy();
      await stage.until(() => !stage.hdfs.exists(moved.request.restoreFrom));
      await stage.deleteJob();
      assert.equal(stage.hdfs.exists(`${stage.folder}/work`), false);
    });
  }

  scenario('shows its progress, and copies no file twice after a crash of the operator', async (stage) => {
    stage.snapshots.parts = 1000;
    const old = await deployed(stage);
    stage.edit({ cluster: FAR });
    await stage.until(() => /KiB of \d+ KiB are there/.test(stage.ready()?.message));
    assert.equal(stage.ready().reason, 'CopyingState');
    stage.restartOperator();
    await stage.successorOf(old);
    assert.ok(copies(stage).length <= 1001 + 4, `${copies(stage).length} files were copied`);
  });

  for (const [when, silence] of [
    ['in the middle', 'are there'],
    ['from the start', 'Bringing'],
  ])
    scenario(`finishes a copy that outlasts stableTimeout, with the JobManager silent ${when}`, async (stage) => {
      stage.snapshots.parts = 6000;
      const old = await deployed(stage, { upgrade: { stableTimeout: '30s' } });
      stage.edit({ cluster: FAR });
      await stage.until(() => stage.ready()?.message.includes(silence));
      stage.jobManagers.find(({ app }) => app.cluster === FAR).hang(HOUR);
      await stage.until(() => copies(stage).at(-1)?.endsWith('/_metadata') || stage.condition('RolledBack'));
      await stage.wait(10 * SECOND);
      for (const manager of stage.jobManagers) manager.hang(0);
      assert.ok(isOnFar(await stage.successorOf(old)));
    });

  scenario("waits out an outage of the new cluster's HDFS, or goes back when its spec does", async (stage) => {
    stage.snapshots.parts = 1000;
    const old = await deployed(stage);
    stage.edit({ cluster: FAR });
    await stage.untilReason('CopyingState');
    stage.hdfs.far.hang(24 * HOUR);
    await stage.wait(10 * MINUTE);
    assert.deepEqual([stage.runs().length, stage.ready().status], [1, 'Unknown']);
    stage.edit({ cluster: 'default' });
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
  });

  scenario("does not launch again and again for a namesake's checkpoint that cannot follow", async (stage) => {
    await deployed(stage, { deletionPolicy: 'cancel' });
    await stage.deleteJob();
    stage.edit({ mode: 'application', job: { previousState: 'resume' } }, ['--hang', 'main']);
    await stage.untilReason('Submitting');
    stage.edit({ cluster: FAR });
    await stage.wait(20 * SECOND);
    assert.deepEqual([stage.ready().reason, stage.apps().length], ['StateUnreachable', 2]);
  });

  scenario('is still pruned after it has gone back and left its dropped checkpoint behind', async (stage) => {
    const first = await deployed(stage);
    stage.edit({ cluster: FAR });
    const moved = await stage.successorOf(first);
    await stage.untilReason('Running');
    stage.yarn.kill(moved.manager.app.id, 'By hand.');
    stage.edit({ cluster: 'default', job: { savepointRedeployNonce: 1 } });
    await stage.successorOf(moved);
    await stage.until(() => !stage.hdfs.exists(moved.request.restoreFrom));
    assert.ok(stage.hdfs.exists(moved.latest.path));
  });

  scenario('is still pruned and deleted after the old cluster has dropped its tenant', async (stage) => {
    const old = await deployed(stage);
    stage.edit({ cluster: FAR });
    const moved = await stage.successorOf(old);
    await stage.until(() => stage.yarn.live.length === 1 && stage.job().status.ledger.hosts.length === 1);
    stage.user.cluster({ tenants: [{ namespaces: ['others'], user: 'flink' }] });
    await stage.deploy({ job: { jarURI: JARS.other } });
    await stage.until(() => !stage.job().status.ledger.untidy && !stage.hdfs.exists(moved.request.restoreFrom));
    await stage.deleteJob();
  });

  /** The job has moved, and its old cluster is switched off before anything there has been pruned. */
  async function outliveOldCluster(stage, spec) {
    const old = await deployed(stage, spec);
    stage.edit({ cluster: FAR });
    const moved = await stage.successorOf(old);
    await stage.until(() => stage.job().status.ledger.hosts.length === 1);
    for (const server of [stage.yarn, stage.hdfs]) server.hang(24 * HOUR);
    return [old, moved];
  }

  scenario('is still pruned and deleted while the old cluster is switched off, and says what stays', async (stage) => {
    const [, moved] = await outliveOldCluster(stage);
    await stage.deploy({ job: { jarURI: JARS.other } });
    await stage.until(
      () => !stage.hdfs.exists(moved.request.restoreFrom) && !stage.job().status.ledger.untidy,
      15 * MINUTE,
    );
    stage.user.delete('flinkjobs', NAME);
    await stage.until(() => !stage.job(), 15 * MINUTE);
    assert.equal(stage.hdfs.exists(`${stage.folder.replace('//ns', '//far')}/work`), false);
    assert.match(stage.kubernetes.events.find(({ reason }) => reason === 'NotDisposed').message, RegExp(stage.folder));
  });

  scenario('removes the rest once the old cluster is back', async (stage) => {
    const [old] = await outliveOldCluster(stage, { savepoints: { keep: 1 } });
    await stage.deploy();
    await stage.until(() => !stage.job().status.ledger.untidy, 15 * MINUTE);
    stage.hdfs.hang(0);
    await stage.deploy();
    await stage.until(() => !stage.hdfs.exists(old.stoppedWith));
  });

  scenario('waits out a short outage of the old cluster when it is deleted', async (stage) => {
    await outliveOldCluster(stage);
    stage.hdfs.hang(2 * MINUTE);
    await stage.deleteJob();
    assert.equal(stage.hdfs.exists(`${stage.folder}/work`), false);
  });

  scenario('forgets the old cluster once its YarnCluster is deleted', async (stage) => {
    await outliveOldCluster(stage);
    stage.user.delete('yarnclusters', 'default');
    await stage.deploy();
    await stage.until(() => stage.job().status.ledger.homes.length === 1);
  });

  scenario('copies a file again that has arrived damaged', async (stage) => {
    const old = await deployed(stage);
    const { create } = stage.hdfs.far;
    stage.hdfs.far.create = (uri, text, mode) => {
      if (!uri.endsWith('state-1')) return create(uri, text, mode);
      stage.hdfs.far.create = create;
      return create(uri, text.toUpperCase(), mode);
    };
    stage.edit({ cluster: FAR });
    await stage.successorOf(old);
    assert.equal(copies(stage).filter((uri) => uri.endsWith('state-1')).length, 2);
  });

  const failures = {
    'it fails there': (stage) =>
      stage.user.cluster({ distributions: [{ name: '1.20', path: stage.publish(FAULTY_FLINK, 'hdfs://far') }] }, FAR),
    'its state does not fit the quota there'(stage) {
      stage.snapshots.parts = 200;
      const savepoints = `${stage.folder.replace('//ns', '//far')}/savepoints`;
      stage.hdfs.makeFolder(savepoints);
      stage.hdfs.limitNames(savepoints, 50);
    },
    'the copy leaves no room for its journal'(stage) {
      stage.snapshots.parts = 200;
      const home = stage.folder.replace('//ns', '//far');
      stage.hdfs.makeFolder(home);
      stage.hdfs.limitNames(home, 80);
    },
  };
  for (const [how, arrange] of Object.entries(failures)) {
    scenario(`rolls back to the old cluster and the original savepoint if ${how}`, async (stage) => {
      const old = await deployed(stage);
      arrange(stage);
      stage.edit({ cluster: FAR });
      await stage.until(() => stage.condition('RolledBack'));
      const last = stage.runs().at(-1);
      assert.deepEqual([isOnFar(last), last.request.restoreFrom], [false, old.stoppedWith]);
      await stage.until(() => !stage.hdfs.leaves('hdfs://far/user').some((path) => path.includes('/copy-')));
    });
  }

  for (const mode of ['per-job', 'application'])
    scenario(`first runs on the old cluster again if all that it has is a checkpoint (${mode})`, async (stage) => {
      stage.user.farCluster();
      await stage.deploy({ mode, job: { upgradeMode: 'last-state' }, upgrade: { strategy: 'stop-first' } });
      stage.edit({ job: { state: 'suspended' } });
      await stage.untilReason('Suspended');
      stage.edit({ cluster: FAR, job: { state: 'running' } });
      await stage.untilReason('Running');
      assert.deepEqual(stage.runs().map(isOnFar), [false, false, true]);
    });

  /** The job is deleted and applied again, and is sent to the other cluster before its first run. */
  async function moveNamesake(stage, deletionPolicy) {
    const old = await deployed(stage, { deletionPolicy });
    await stage.deleteJob();
    stage.edit({ job: { state: 'suspended' } }, []);
    await stage.untilReason('Suspended');
    stage.edit({ cluster: FAR, job: { state: 'running' } });
    return old;
  }

  scenario('takes a copy of the savepoint that a deleted job of its name has left', async (stage) => {
    const moved = await stage.successorOf(await moveNamesake(stage, 'savepoint'));
    assert.ok(isOnFar(moved) && moved.request.restoreFrom.startsWith('hdfs://far/'));
  });

  scenario('brings its savepoint back if it is deleted there, and created again on the old cluster', async (stage) => {
    const old = await deployed(stage);
    stage.edit({ cluster: FAR });
    const moved = await stage.successorOf(old);
    await stage.untilReason('Running');
    await stage.deleteJob();
    const back = await stage.deploy({ cluster: 'default' });
    assert.ok(back.request.restoreFrom.startsWith(`${stage.folder}/savepoints/copy-`));
    assert.ok(back.request.restoreFrom.endsWith(moved.stoppedWith.split('/').at(-1)));
  });

  scenario('is refused if a deleted job of its name has left only a checkpoint, and can go back', async (stage) => {
    const old = await moveNamesake(stage, 'cancel');
    await stage.untilReason('StateUnreachable');
    stage.edit({ cluster: 'default' });
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.latest.path);
  });

  for (const cluster of [FAR, 'default'])
    scenario(`leaves no folder there if it is deleted before the move is noted (on ${cluster})`, async (stage) => {
      await deployed(stage);
      const work = `${stage.folder.replace('//ns', '//far')}/work`;
      stage.edit({ cluster: FAR });
      await stage.until(() => stage.hdfs.exists(work));
      stage.stopOperators();
      stage.edit({ cluster });
      stage.user.delete('flinkjobs', NAME);
      stage.startOperator();
      await stage.until(() => !stage.job());
      assert.equal(stage.hdfs.exists(work), false);
    });

  scenario('is deleted although a cluster that it has tried to move to does not answer', async (stage) => {
    await deployed(stage);
    stage.hdfs.far.hang(24 * HOUR);
    stage.edit({ cluster: FAR });
    await stage.wait(MINUTE);
    stage.edit({ cluster: 'default' });
    await stage.deleteJob();
  });

  scenario('is not cancelled for the move while it cannot take a savepoint', async (stage) => {
    stage.user.farCluster();
    const old = await stage.deploy({}, ['--fail', 'Bad record', '--fail-after', '5000']);
    old.program.failsAfter = 30;
    await stage.untilReason('CrashLooping');
    stage.edit({ cluster: FAR });
    assert.match((await stage.untilReason('StateUnreachable')).message, /Mend it on its old cluster first/);
    assert.equal(stage.runs().length, 1);
  });

  scenario('is found there by a status from before the move', async (stage) => {
    const old = await deployed(stage);
    const { status } = stage.job();
    stage.edit({ cluster: FAR });
    const moved = await stage.successorOf(old);
    await stage.wait(MINUTE);
    stage.stopOperators();
    stage.kubernetes.save('flinkjobs', { ...stage.job(), status });
    stage.startOperator();
    await stage.untilReason('Running');
    stage.assertUntouched(moved);
  });

  scenario('copies nothing if its state is on an object store', async (stage) => {
    const old = await deployed(stage, { flinkConfiguration: ON_LAKE });
    stage.edit({ cluster: FAR });
    assert.equal((await stage.successorOf(old)).request.restoreFrom, old.stoppedWith);
    assert.deepEqual(copies(stage), []);
  });

  /** Gives the old run, and the first on the other cluster. */
  async function leaveLostCluster(stage) {
    const old = await deployed(stage, { flinkConfiguration: ON_LAKE });
    const { app } = old.manager;
    for (const server of [stage.yarn, stage.hdfs]) server.hang(24 * HOUR);
    for (const container of app.containers) stage.yarn.exit(container);
    stage.edit({ cluster: FAR });
    await stage.wait(10 * MINUTE);
    assert.equal(stage.runs().length, 1);
    stage.user.annotate('flinkjobs', NAME, { 'flinkyarn.io/assume-ended': app.id });
    return [old, await stage.successorOf(old, 10 * MINUTE)];
  }

  for (const when of ['before', 'after'])
    scenario(`is not rolled back to a lost cluster if it fails ${when} its first checkpoint`, async (stage) => {
      const [, moved] = await leaveLostCluster(stage);
      if (when === 'after') await stage.untilReason('Running');
      assert.equal(moved.latest !== undefined, when === 'after');
      moved.abort('SuppressRestartsException: Unrecoverable failure');
      assert.ok(isOnFar(await stage.successorOf(moved)));
    });

  scenario('is not rolled back to a cluster that can read its savepoints but not its checkpoints', async (stage) => {
    const old = await deployed(stage, { flinkConfiguration: { 'state.savepoints.dir': `${LAKE}/saved` } });
    stage.edit({ cluster: FAR });
    const moved = await stage.successorOf(old);
    await stage.untilReason('Running');
    moved.abort('SuppressRestartsException: Unrecoverable failure');
    assert.ok(isOnFar(await stage.successorOf(moved)));
    assert.equal(stage.job().status.ledger.rollback, undefined);
  });

  scenario('resumes from the object store when the old cluster is lost, once a person says so', async (stage) => {
    const [old, moved] = await leaveLostCluster(stage);
    assert.deepEqual([isOnFar(moved), moved.request.restoreFrom], [true, old.latest.path]);
    await stage.untilReason('Running');
    stage.user.delete('yarnclusters', 'default');
    await stage.until(() => !stage.user.get('yarnclusters', 'default'));
    await stage.deleteJob();
  });
});

describe('a session that has moved to another cluster', () => {
  scenario('is pruned and deleted while the old cluster is switched off', async (stage) => {
    stage.user.farCluster();
    const ledger = () => stage.user.get('flinksessions', SESSION).status?.ledger;
    stage.user.session(SESSION);
    await stage.until(() => ledger()?.current);
    stage.user.session(SESSION, { cluster: FAR });
    await stage.until(() => ledger().hosts.every(({ cluster }) => cluster === FAR));
    stage.hdfs.hang(24 * HOUR);
    await stage.until(() => Object.keys(ledger().revisions).length === 1 && !ledger().untidy, 15 * MINUTE);
    stage.user.delete('flinksessions', SESSION);
    await stage.until(() => !stage.user.get('flinksessions', SESSION), 15 * MINUTE);
  });
});
