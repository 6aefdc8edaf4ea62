import assert from 'node:assert/strict';
import { HOUR, MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { inEachMode, NAME, scenario } from '../stage.ts';
import { INCREMENTAL, SAVEPOINT } from '../user.ts';

const LAST_STATE = { job: { upgradeMode: 'last-state' } };
const CLAIMED = { job: { upgradeMode: 'last-state', claimState: true }, flinkConfiguration: INCREMENTAL };

const filesOf = (stage) =>
  stage.hdfs.leaves(`${stage.folder}/checkpoints`).filter((path) => !stage.hdfs.status(path).isFolder);
const foldersOf = (stage) => stage.hdfs.list(`${stage.folder}/checkpoints`).map(({ name }) => name);

function assertOnlyNeeded(stage, ...snapshots) {
  const needed = snapshots.flatMap((path) => [`${path}/_metadata`, ...stage.snapshots.sharedFilesOf(path)]);
  assert.deepEqual(new Set(filesOf(stage)), new Set(needed));
}

/** Three runs, of which the last has files in the folders of both before it. */
async function claimedTwice(stage, spec = {}) {
  stage.snapshots.neverCompacts = true;
  return [await stage.deploy({ ...spec, ...CLAIMED }), await stage.deploy(), await stage.deploy()];
}

describe('an upgrade with last-state', () => {
  inEachMode('cancels the old run just after a checkpoint of its own asking', async (stage, spec) => {
    const old = await stage.deploy({
      ...spec,
      ...LAST_STATE,
      flinkConfiguration: { 'execution.checkpointing.interval': '1h' },
    });
    await stage.wait(5 * MINUTE);
    const next = await stage.deploy();
    assert.equal(next.request.restoreFrom, old.latest.path);
    assert.ok(old.endedAt - old.latest.at < SECOND / 2 && old.state === 'CANCELED');
    assert.equal(stage.job().status.lastIncident, undefined);
  });

  scenario('takes another after a slow one, which has less to upload', async (stage) => {
    const old = await stage.deploy({ ...LAST_STATE, flinkConfiguration: { 'execution.checkpointing.interval': '1h' } });
    const before = old.latest.id;
    stage.checkpointMs = 5 * SECOND;
    stage.edit({}, []);
    await stage.until(() => old.inProgress);
    stage.checkpointMs = undefined;
    await stage.successorOf(old);
    assert.equal(old.latest.id, before + 2);
  });

  scenario('says so too if it is the second that takes too long', async (stage) => {
    const old = await stage.deploy({ ...LAST_STATE, flinkConfiguration: { 'execution.checkpointing.interval': '1h' } });
    stage.checkpointMs = 5 * SECOND;
    stage.edit({}, []);
    await stage.until(() => old.inProgress);
    stage.checkpointMs = HOUR;
    await stage.until(() => old.state === 'CANCELED', 6 * MINUTE);
    assert.deepEqual(stage.warnings(), ['CheckpointNotFresh']);
  });

  scenario('gives sinks time to commit that checkpoint if no run follows', async (stage) => {
    const old = await stage.deploy({ ...LAST_STATE, flinkConfiguration: { 'execution.checkpointing.interval': '1h' } });
    stage.edit({ job: { state: 'suspended' } });
    await stage.untilReason('Suspended');
    assert.ok(old.endedAt - old.latest.at >= 3 * SECOND);
  });

  scenario('uses the newest if a fresh one takes too long, and says so', async (stage) => {
    const old = await stage.deploy(LAST_STATE);
    stage.checkpointMs = HOUR;
    stage.edit({}, []);
    await stage.until(() => old.state === 'CANCELED', 6 * MINUTE);
    stage.checkpointMs = undefined;
    await stage.untilReason('Running');
    assert.equal(stage.runs().at(-1).request.restoreFrom, old.latest.path);
    assert.match(stage.job().status.lastIncident.message, /No fresh checkpoint could be had.*got no further for 300 s/);
    assert.deepEqual([stage.warnings(), stage.condition('Degraded')], [['CheckpointNotFresh'], undefined]);
  });
});

describe('a job with claimState', () => {
  inEachMode("keeps the files that it uses in earlier runs' folders, and heals from them", async (stage, spec) => {
    const runs = await claimedTwice(stage, spec);
    assert.deepEqual(
      runs.map(({ request }) => Boolean(request.claims)),
      [false, true, true],
    );
    await stage.wait(20 * MINUTE);
    assertOnlyNeeded(stage, runs[2].latest.path);
    assert.equal(foldersOf(stage).length, 3);
    stage.yarn.exit(runs[2].manager.container);
    assert.equal((await stage.successorOf(runs[2])).request.claims, true);
  });

  scenario('removes those folders once it has stopped using them', async (stage) => {
    const runs = await claimedTwice(stage);
    // The end of the probation prunes too.
    await stage.wait(20 * MINUTE);
    stage.snapshots.neverCompacts = false;
    await stage.until(() => foldersOf(stage).length === 1, HOUR);
    assert.deepEqual(foldersOf(stage), [runs[2].id]);
  });

  scenario('removes nothing while it cannot understand its checkpoints, and can still be deleted', async (stage) => {
    stage.snapshots.encrypts = true;
    const runs = await claimedTwice(stage, { deletionPolicy: 'cancel' });
    await stage.wait(20 * MINUTE);
    stage.yarn.exit(runs[2].manager.container);
    const healed = await stage.successorOf(runs[2]);
    await stage.until(() => healed.latest);
    await stage.deleteJob();
    assert.equal(stage.snapshots.read(healed.latest.path), 'count');
  });

  scenario('is rolled back to the checkpoint that the failed run had claimed', async (stage) => {
    const [, , last] = await claimedTwice(stage);
    stage.edit({}, ['--fail', 'Bad record']);
    await stage.until(() => stage.condition('RolledBack'));
    assert.equal(stage.runs().at(-1).request.restoreFrom, last.latest.path);
  });

  scenario('is not cancelled on trial if its main() has made that delete the claimed checkpoint', async (stage) => {
    const [, , last] = await claimedTwice(stage);
    stage.edit({}, ['--fail', 'Bad record', '--discards']);
    await stage.wait(10 * MINUTE);
    assert.ok(stage.hdfs.exists(`${last.latest.path}/_metadata`), 'The claimed checkpoint is gone');
  });

  scenario('claims nothing if its settings retain no checkpoints', async (stage) => {
    await stage.deploy(CLAIMED);
    const retention = { 'execution.checkpointing.externalized-checkpoint-retention': 'DELETE_ON_CANCELLATION' };
    assert.equal((await stage.deploy({ flinkConfiguration: retention })).request.claims, undefined);
  });

  scenario(
    'keeps the whole of its starting point when that is turned off, and nothing older after the next run',
    async (stage) => {
      const [, , last] = await claimedTwice(stage);
      const plain = await stage.deploy({ job: { claimState: false } });
      await stage.wait(MINUTE);
      assert.equal(plain.request.claims, undefined);
      assertOnlyNeeded(stage, last.latest.path, plain.latest.path);
      const next = await stage.deploy();
      await stage.wait(MINUTE);
      assert.deepEqual(new Set(foldersOf(stage)), new Set([plain.id, next.id]));
    },
  );

  scenario('leaves a namesake all that its last checkpoint needs, and the namesake prunes that', async (stage) => {
    const [, , last] = await claimedTwice(stage, { deletionPolicy: 'cancel' });
    await stage.deleteJob();
    assertOnlyNeeded(stage, last.latest.path);
    stage.snapshots.neverCompacts = false;
    const namesake = await stage.deploy();
    assert.equal(namesake.request.claims, true);
    await stage.until(() => foldersOf(stage).length === 1, HOUR);
  });

  scenario('leaves no checkpoint when it is deleted with a savepoint', async (stage) => {
    await claimedTwice(stage);
    await stage.deleteJob();
    assert.deepEqual(filesOf(stage), []);
  });

  scenario("never claims a user's savepoint, nor that of a stop", async (stage) => {
    const first = await stage.deploy({ job: { claimState: true, initialSavepointPath: SAVEPOINT } });
    assert.deepEqual([first.request.claims, (await stage.deploy()).request.claims], [undefined, undefined]);
  });

  scenario(
    'can use the changelog backend, but is refused whatever would start that from a savepoint',
    async (stage) => {
      await stage.deploy(CLAIMED);
      await stage.deploy({ flinkConfiguration: { 'state.changelog.enabled': true } });
      const run = await stage.deploy();
      for (const edit of [
        { job: { upgradeMode: 'savepoint' } },
        { job: { upgradeMode: 'last-state' }, flinkVersion: '2.3' },
        { job: { savepointRedeployNonce: 1, initialSavepointPath: SAVEPOINT }, flinkVersion: null },
      ]) {
        stage.edit(edit);
        assert.match((await stage.untilStalled(NAME)).message, /can restore only a checkpoint that it claims/);
        stage.assertUntouched(run);
      }
    },
  );
});

describe("a snapshot of the job's own that initialSavepointPath names", () => {
  const SPELLINGS = {
    "by a NameNode's address": (path) => path.replace('//ns', '//nn1.example.com:8020'),
    'with no authority': (path) => path.replace('//ns', ''),
    'with dots': (path) => path.replace('/checkpoints/', '/runs/../checkpoints/./'),
    'through a mount table': (path) => `${path.replace(/.*\/checkpoints/, 'viewfs://all/state')}/_metadata`,
  };
  for (const [how, spell] of Object.entries(SPELLINGS)) {
    for (const claimState of [false, true]) {
      scenario(`${how} is kept whole, ${claimState ? 'with' : 'without'} claimState`, async (stage) => {
        stage.snapshots.neverCompacts = true;
        await stage.deploy({ ...CLAIMED, job: { ...CLAIMED.job, claimState } });
        const named = await stage.deploy();
        // The next run claims nothing, and so leaves the checkpoint in place.
        await stage.deploy({ job: { claimState: false } });
        const { path } = named.latest;
        const files = [`${path}/_metadata`, ...stage.snapshots.sharedFilesOf(path)];
        await stage.deploy({ job: { claimState, initialSavepointPath: spell(path) } });
        await stage.deploy();
        await stage.wait(30 * MINUTE);
        assert.deepEqual(
          files.filter((file) => !stage.hdfs.exists(file)),
          [],
        );
      });
    }
  }
});
