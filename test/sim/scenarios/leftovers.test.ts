import assert from 'node:assert/strict';
import { MINUTE } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { IN_SESSION, NAME, scenario } from '../stage.ts';
import { STATE_DIR, WITHOUT_LEASE } from '../user.ts';

describe("the savepoint of a job's stop", () => {
  scenario("stays while another job's spec names it, and goes with the next pruning after that", async (stage) => {
    const keepingOne = () => stage.deploy({ savepoints: { keep: 1 } });
    const first = await keepingOne();
    await keepingOne();
    stage.user.job('twin', { job: { state: 'suspended', initialSavepointPath: first.stoppedWith } }, []);
    await keepingOne();
    assert.equal(stage.hdfs.exists(first.stoppedWith), true);
    await stage.deleteJob('twin');
    await keepingOne();
    assert.equal(stage.hdfs.exists(first.stoppedWith), false);
  });
});

describe("Flink's archives of ended jobs", () => {
  const archivesOf = (stage) => stage.hdfs.leaves(STATE_DIR).filter((path) => path.includes('/archive/'));

  for (const flinkVersion of ['1.20', '2.3']) {
    scenario(`do not pile up in a session of Flink ${flinkVersion}, and those of FlinkJobs stay`, async (stage) => {
      stage.user.session(SESSION, { flinkVersion });
      stage.user.job('once', IN_SESSION, ['--records', '20']);
      await stage.untilReason('Succeeded', 'once');
      const run = await stage.deploy(IN_SESSION);
      for (let n = 0; n < 150; n += 1) {
        const id = stage.random.hex(32);
        run.manager.start({ id, parallelism: 1, settings: {} }, { ...run.program, name: undefined, records: 1 });
        await stage.until(() => run.manager.known.get(id).state === 'FINISHED');
      }
      await stage.wait(MINUTE);
      const archives = archivesOf(stage);
      assert.equal(archives.length, 101);
      assert.ok(archives.some((path) => path.endsWith(stage.runs('once')[0].id)));
      assert.ok(archives.some((path) => path.endsWith([...run.manager.known.keys()].at(-1))));
    });
  }

  scenario('do not pile up in a per-job cluster that is upgraded in place', async (stage) => {
    const run = await stage.deploy();
    for (let n = 0; n < 150; n += 1)
      stage.hdfs.create(`${run.manager.settings['jobmanager.archive.fs.dir']}/${n}`, '{}');
    assert.equal((await stage.deploy()).manager, run.manager);
    await stage.wait(MINUTE);
    assert.equal(archivesOf(stage).length, 100);
  });
});

describe('an application with ZooKeeper that is killed', () => {
  const STORAGE = 'hdfs://ns/user/flink/.flink/ha';
  const flinkConfiguration = { 'high-availability.type': 'zookeeper', 'high-availability.storageDir': STORAGE };
  const foldersOf = (stage) => stage.hdfs.list(STORAGE).map(({ name }) => name);

  async function killAndHeal(stage, run) {
    stage.yarn.kill(run.manager.app.id, 'By hand.');
    const healed = await stage.successorOf(run);
    await stage.wait(2 * MINUTE);
    return healed.manager.app.id;
  }

  scenario('leaves neither its folder nor its znodes, if it is a session', async (stage) => {
    stage.user.session(SESSION, { flinkConfiguration });
    const app = await killAndHeal(stage, await stage.deploy(IN_SESSION));
    assert.deepEqual([foldersOf(stage), [...stage.zooKeeper.znodes]], [[app], [app]]);
  });

  scenario('leaves neither its folder nor its znodes, if it is per-job', async (stage) => {
    const app = await killAndHeal(stage, await stage.deploy({ flinkConfiguration }));
    assert.deepEqual([foldersOf(stage), [...stage.zooKeeper.znodes]], [[app], [app]]);
  });

  scenario('leaves no folder in application mode', async (stage) => {
    const app = await killAndHeal(stage, await stage.deploy({ mode: 'application', flinkConfiguration }));
    assert.deepEqual(foldersOf(stage), [app]);
  });

  scenario('leaves no folder if the release launched it', async (stage) => {
    stage.user.cluster(WITHOUT_LEASE);
    const run = await stage.deploy({ flinkConfiguration });
    stage.stopOperators();
    const job = structuredClone(stage.job(NAME));
    delete job.status.ledger.hosts[0].zooKeeper;
    stage.kubernetes.save('flinkjobs', job);
    stage.startOperator();
    await stage.wait(MINUTE);
    const app = await killAndHeal(stage, run);
    assert.deepEqual(foldersOf(stage), [app]);
  });
});

describe('the copies of jars', () => {
  const copiesOf = (stage) =>
    stage.hdfs.leaves(`${stage.folder}/work`).filter((path) => /\/files\/.*\.jar$/.test(path));

  scenario('are pruned while a stop that has begun waits for the next plan', async (stage) => {
    const run = await stage.deploy({ ...IN_SESSION, job: { upgradeMode: 'last-state' } });
    stage.edit({}, []);
    await stage.until(() => /about to be cancelled/.test(stage.ready()?.message));
    stage.user.delete('flinksessions', SESSION);
    for (let edits = 0; edits < 4; edits += 1) {
      stage.edit({}, []);
      await stage.wait(MINUTE);
    }
    assert.deepEqual([run.isProcessing, copiesOf(stage).length], [true, 2]);
  });

  scenario('are not kept for a rollback that a newer edit has overtaken', async (stage) => {
    await stage.deploy({ mode: 'application', upgrade: { probation: '0s', strategy: 'stop-first' } });
    stage.edit({}, ['--throw', 'No such topic']);
    await stage.until(() => stage.apps().length === 2 && stage.apps()[1].master?.process);
    stage.stopOperators();
    await stage.wait(MINUTE);
    stage.edit({}, []);
    stage.startOperator();
    await stage.untilReason('Running');
    await stage.wait(MINUTE);
    assert.equal(copiesOf(stage).length, 1);
  });

  scenario('the files of a deletion that a loss of etcd has cut short go once the namesake runs', async (stage) => {
    await stage.deploy();
    const [{ name: lineage }] = stage.hdfs.list(`${stage.folder}/work`);
    stage.user.delete('flinkjobs', 'orders');
    await stage.until(() => stage.ready()?.message === 'Removing files from HDFS.');
    const before = stage.calls('hdfs.create').length;
    await stage.until(() => stage.calls('hdfs.create').length > before);
    stage.user.rebuildKubernetes();
    await stage.untilReason('Running');
    await stage.wait(30_000);
    assert.equal(stage.hdfs.exists(`${stage.folder}/work/${lineage}`), false);
  });
});

describe("a jar that was uploaded to another's session for an upgrade", () => {
  scenario('is removed although the job is deleted during its slow first checkpoint', async (stage) => {
    const session = stage.launchForeignSession();
    stage.checkpointMs = 60 * MINUTE;
    stage.edit({ deletionPolicy: 'cancel' });
    await stage.untilReason('Stabilising');
    stage.edit({ session: { applicationId: session.id } }, []);
    await stage.until(() => session.master.process.uploads.size > 0);
    await stage.deleteJob();
    assert.equal(session.master.process.uploads.size, 0);
  });
});
