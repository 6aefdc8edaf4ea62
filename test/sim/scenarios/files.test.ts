import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { inEachMode, NAME, scenario } from '../stage.ts';
import { FOLDER, JARS, NAMESPACE } from '../user.ts';

const TABLE = 'hdfs:///jobs/table.csv';
const FILES = { files: [{ name: 'table.csv', uri: TABLE }] };
const tableOf = (stage, app) => stage.hdfs.readText(app.submission.localResources['table.csv'].uri);

describe("a checkpoint folder that is shared with other people's files", () => {
  const SHARED = 'hdfs://ns/shared';

  for (const { who, settings, options } of [
    { who: 'the spec', settings: { 'execution.checkpointing.create-subdir': 'false' }, options: [] },
    { who: 'main()', settings: {}, options: ['--no-subdir'] },
  ]) {
    scenario(`outlives a job for which ${who} turns its subfolder off`, async (stage) => {
      stage.hdfs.create(`${SHARED}/theirs`, 'not ours');
      const flinkConfiguration = { 'execution.checkpointing.dir': SHARED, ...settings };
      const run = await stage.deploy({ mode: 'application', flinkVersion: '2.3', flinkConfiguration }, options);
      await stage.deleteJob();
      assert.equal(stage.hdfs.readText(`${SHARED}/theirs`), 'not ours');
      assert.equal(run.settings['execution.checkpointing.create-subdir'], 'true');
    });
  }
});

describe('a file that is overwritten at its URI', () => {
  inEachMode('a jar keeps its deployed bytes through a rescale, until restartNonce changes', async (stage, spec) => {
    const first = await stage.deploy(spec);
    const bytes = stage.user.overwrite(JARS.good);
    stage.edit({ job: { parallelism: 2 } });
    const second = await stage.successorOf(first);
    assert.equal(second.program.jar, first.program.jar);
    stage.edit({ restartNonce: 1 });
    assert.equal((await stage.successorOf(second)).program.jar, bytes);
  });

  scenario('a jar keeps its deployed bytes when the edit that brought it has been rolled back', async (stage) => {
    await stage.deploy();
    const failing = await stage.deploy({ job: { jarURI: JARS.other } });
    failing.abort('SuppressRestartsException: Unrecoverable failure');
    await stage.until(() => stage.condition('RolledBack'));
    await stage.wait(MINUTE);
    stage.user.overwrite(JARS.other);
    assert.equal((await stage.deploy()).program.jar, failing.program.jar);
  });

  scenario("a job's file keeps its deployed bytes on a new host", async (stage) => {
    stage.hdfs.create(TABLE, 'rows');
    await stage.deploy(FILES);
    stage.user.overwrite(TABLE);
    const run = await stage.deploy({ taskManager: { memory: '2g' } });
    assert.deepEqual([stage.apps().length, tableOf(stage, run.manager.app)], [2, 'rows']);
  });

  scenario("a session's file keeps its deployed bytes on its successor", async (stage) => {
    stage.hdfs.create(TABLE, 'rows');
    stage.user.session(SESSION, FILES);
    await stage.wait(MINUTE);
    stage.user.overwrite(TABLE);
    stage.user.session(SESSION, { taskManager: { memory: '2g' } });
    await stage.wait(MINUTE);
    assert.equal(tableOf(stage, stage.apps(SESSION)[1]), 'rows');
  });
});

describe('a multi-part program, whose jobs have ids that only Flink knows', () => {
  scenario('has its checkpoints pruned', async (stage) => {
    const old = await stage.deploy({ mode: 'application', job: { multiPart: true } }, ['--records', '100000']);
    await stage.until(() => old.latest);
    await stage.deploy({ job: { multiPart: false } });
    await stage.wait(MINUTE);
    assert.equal(stage.hdfs.exists(old.latest.path), false);
  });
});

describe('a job that heals while its spec names a jar that is missing', () => {
  scenario('has the checkpoints of its earlier runs pruned', async (stage) => {
    await stage.deploy();
    stage.edit({ job: { jarURI: 'hdfs:///jobs/missing.jar' } }, []);
    await stage.untilStalled();
    for (let crashes = 0; crashes < 3; crashes += 1) {
      const run = stage.runs().at(-1);
      stage.yarn.kill(run.manager.app.id, 'Killed by an administrator.');
      await stage.successorOf(run);
      await stage.wait(MINUTE);
    }
    const kept = stage.runs().filter(({ id }) => stage.hdfs.exists(`${stage.folder}/checkpoints/${id}`));
    assert.deepEqual(
      kept.map(({ id }) => id),
      stage
        .runs()
        .slice(-2)
        .map(({ id }) => id),
    );
  });
});

describe("the operator's own files go missing", () => {
  const copies = (stage) => stage.hdfs.leaves(`${stage.folder}/work`).filter((path) => path.endsWith('.jar'));

  scenario('the spec goes back to a revision whose copies have just been pruned', async (stage) => {
    await stage.deploy({ upgrade: { strategy: 'new-cluster', probation: '0s' } });
    const [copy] = copies(stage);
    stage.edit({ job: { jarURI: JARS.other } });
    await stage.until(() => !stage.hdfs.exists(copy));
    stage.stopOperators();
    stage.edit({ job: { jarURI: JARS.good } });
    stage.startOperator();
    await stage.wait(2 * MINUTE);
    assert.deepEqual(
      [stage.ready().reason, stage.runs().at(-1).program.jar],
      ['Running', stage.hdfs.readText(JARS.good)],
    );
  });

  inEachMode('the work folder is deleted, and the job can still heal', async (stage, spec) => {
    const run = await stage.deploy(spec);
    stage.hdfs.erase(`${stage.folder}/work`);
    await stage.wait(3 * MINUTE);
    stage.assertUntouched(run);
    assert.equal(copies(stage).length, 1);
    // A host's own staged files cannot be put back, and a session keeps its own elsewhere.
    assert.equal(stage.condition('Degraded')?.reason, spec.session ? undefined : 'FilesMissing');
    run.abort('Unrecoverable');
    const next = await stage.successorOf(run);
    assert.deepEqual([next.request.restoreFrom, next.manager === run.manager], [run.latest.path, 'session' in spec]);
  });

  scenario('the copy of the jar is deleted, and its source has other bytes', async (stage) => {
    const run = await stage.deploy();
    stage.hdfs.erase(copies(stage)[0]);
    const bytes = stage.user.overwrite(JARS.good);
    await stage.wait(3 * MINUTE);
    stage.assertUntouched(run);
    assert.equal(stage.condition('Degraded')?.reason, 'FilesMissing');
    assert.match(stage.condition('Degraded').message, /restartNonce/);
    assert.equal((await stage.deploy({ restartNonce: 1 })).program.jar, bytes);
    assert.equal(stage.condition('Degraded'), undefined);
  });

  scenario('the journal is deleted, and is back in time for the loss of etcd', async (stage) => {
    const run = await stage.deploy();
    stage.hdfs.erase(`${stage.folder}/runs`);
    await stage.wait(3 * MINUTE);
    stage.user.rebuildKubernetes();
    await stage.wait(MINUTE);
    stage.assertUntouched(run);
    assert.deepEqual([stage.ready().reason, stage.job().status.job.id], ['Running', run.id]);
  });

  const KEY = `${NAMESPACE}/${NAME}-flink-client`;
  const harms = {
    deleted: ({ kubernetes }) => kubernetes.delete('configmaps', KEY),
    edited: ({ kubernetes }) => kubernetes.save('configmaps', { ...kubernetes.get('configmaps', KEY), data: {} }),
  };
  for (const [how, harm] of Object.entries(harms)) {
    scenario(`the client ConfigMap is ${how}, and is put back at once`, async (stage) => {
      await stage.deploy();
      await stage.wait(2 * MINUTE);
      const { data } = stage.kubernetes.get('configmaps', KEY);
      harm(stage);
      await stage.wait(2 * SECOND);
      assert.deepEqual(stage.kubernetes.get('configmaps', KEY)?.data, data);
    });
  }
});

describe('a full name quota', () => {
  const names = (stage) => stage.hdfs.leaves(stage.folder).length;

  /** Takes the way out that status names, and checks that it frees space. */
  async function escape(stage, wayOut, patch, isDone) {
    const before = names(stage);
    await stage.wait(2 * MINUTE);
    assert.match((await stage.untilStalled()).message, wayOut);
    stage.edit(patch);
    await stage.until(isDone);
    assert.deepEqual([stage.yarn.live.length, names(stage) < before], [0, true]);
  }

  async function fill(stage) {
    const run = await stage.deploy();
    // Far over it, so that the room of a few journal entries does not let a savepoint in.
    stage.hdfs.limitNames(stage.folder, -1000);
    return run;
  }

  scenario('lets a job be suspended at its newest checkpoint', async (stage) => {
    const run = await fill(stage);
    stage.edit({ job: { state: 'suspended' } });
    const patch = { job: { upgradeMode: 'last-state' } };
    await escape(stage, /last-state/, patch, () => stage.ready()?.reason === 'Suspended');
    stage.hdfs.limitNames(stage.folder, 1000);
    assert.equal((await stage.deploy({ job: { state: 'running' } })).request.restoreFrom, run.latest.path);
  });

  scenario('lets a job be deleted without a savepoint', async (stage) => {
    await fill(stage);
    stage.user.delete('flinkjobs', NAME);
    await escape(stage, /deletionPolicy/, { deletionPolicy: 'cancel' }, () => !stage.job());
  });

  scenario('that is only just full is eased by old journal entries', async (stage) => {
    const run = await stage.deploy({ job: { upgradeMode: 'last-state' } });
    stage.hdfs.limitNames(stage.folder, 0);
    stage.edit({ job: { state: 'suspended' } });
    await stage.untilReason('Suspended');
    stage.user.rebuildKubernetes();
    stage.hdfs.limitNames(stage.folder, 1000);
    assert.equal((await stage.deploy({ job: { state: 'running' } })).request.restoreFrom, run.latest.path);
  });
});

describe('a spec with files that is refused', () => {
  const specs = {
    InvalidJar: { ...FILES, job: { jarURI: JARS.corrupt } },
    ArtifactNotFound: { files: [...FILES.files, { name: 'missing.csv', uri: 'hdfs:///jobs/missing.csv' }] },
  };
  for (const [reason, spec] of Object.entries(specs)) {
    scenario(`is tried again without a write: ${reason}`, async (stage) => {
      stage.hdfs.create(TABLE, 'rows');
      stage.edit(spec);
      await stage.untilReason(reason);
      await stage.wait(10 * SECOND);
      const before = stage.network.effects.length;
      await stage.wait(5 * MINUTE);
      assert.deepEqual([...new Set(stage.network.effects.slice(before).map(({ name }) => name))], []);
      stage.hdfs.create('hdfs:///jobs/missing.csv', 'rows');
      stage.hdfs.erase(JARS.corrupt);
      stage.hdfs.create(JARS.corrupt, stage.hdfs.readText(JARS.good));
      await stage.untilReason('Running');
    });
  }
});

describe('the copy of a jar that a host was launched from is deleted', () => {
  scenario('and comes back with the time that YARN expects, once its source does', async (stage) => {
    await stage.deploy({ mode: 'application' });
    const { uri, timestamp } = stage.apps()[0].submission.localResources['1.jar'];
    const text = stage.hdfs.readText(uri);
    for (const each of [uri, JARS.good]) stage.hdfs.erase(each);
    await stage.until(() => stage.condition('Degraded')?.reason === 'FilesMissing');
    stage.hdfs.create(JARS.good, text);
    await stage.until(() => !stage.condition('Degraded'));
    assert.equal(stage.hdfs.status(uri).modifiedAt, timestamp);
  });
});

describe('a folder under files', () => {
  const files = [{ name: 'deps', uri: `${FOLDER}/`, as: 'classpath' }];
  const shipped = (stage) =>
    Object.keys(stage.apps().at(-1).submission.localResources).filter((key) => key.startsWith('deps'));

  scenario('keeps the files that it had, until restartNonce changes', async (stage) => {
    const first = await stage.deploy({ files });
    stage.hdfs.erase(`${FOLDER}/a.jar`);
    stage.hdfs.create(`${FOLDER}/c.jar`, 'c');
    stage.edit({ taskManager: { memory: '2g' } });
    const second = await stage.successorOf(first);
    assert.deepEqual(shipped(stage), ['deps/a.jar', 'deps/conf/b.xml']);
    stage.edit({ restartNonce: 1 });
    await stage.successorOf(second);
    assert.deepEqual(shipped(stage), ['deps/c.jar', 'deps/conf/b.xml']);
  });

  for (const [reason, names] of Object.entries({
    InvalidFileName: ['$(id)/a.jar'],
    FolderTooLarge: Array.from({ length: 200 }, (_, n) => `${n}.jar`),
  })) {
    scenario(`is refused with ${reason} while the old run goes on`, async (stage) => {
      const run = await stage.deploy();
      for (const name of names) stage.hdfs.create(`${FOLDER}/${name}`, 'a');
      stage.edit({ files });
      await stage.untilReason(reason);
      assert.ok(run.isProcessing);
    });
  }
});

describe('an option that has no effect', () => {
  scenario('gives one Warning Event for each edit, and the job runs', async (stage) => {
    const flinkConfiguration = { 'yarn.staging-directory': '/tmp' };
    await stage.deploy({ flinkConfiguration });
    await stage.wait(5 * MINUTE);
    assert.deepEqual(stage.warnings(), ['IneffectiveSetting']);
    stage.user.session(SESSION, { flinkConfiguration });
    stage.user.cluster({ flinkConfiguration });
    await stage.wait(MINUTE);
    assert.deepEqual(stage.warnings(), Array(3).fill('IneffectiveSetting'));
  });
});

describe('the copies of refused jars', () => {
  scenario('go after a revert, if the last pruning had to leave them', async (stage) => {
    await stage.deploy({ upgrade: { probation: '1m' } });
    const run = await stage.deploy();
    const { metadata, spec } = stage.job();
    const copies = () => stage.hdfs.leaves(`${stage.folder}/work`).filter((path) => path.includes('/files/')).length;
    stage.edit({ taskManager: { memory: '64g' } }, []);
    await stage.untilStalled();
    stage.edit({ job: { jarURI: JARS.corrupt } });
    await stage.wait(2 * MINUTE);
    const before = copies();
    stage.kubernetes.apply('flinkjobs', { metadata, spec });
    await stage.wait(MINUTE);
    stage.assertUntouched(run);
    assert.ok(copies() < before);
  });
});
