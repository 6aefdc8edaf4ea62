import assert from 'node:assert/strict';
import { SESSION } from '../edits.ts';
import { inEachMode, scenario } from '../stage.ts';

const OWN = ['--restores', 'hdfs:///savepoints/of-the-program'];
const OWN_JANINO = ['--own-janino'];

describe('a main() that sets a snapshot of its own', () => {
  inEachMode('is upgraded and healed from the newest state all the same', async (stage, spec) => {
    const first = await stage.deploy(spec);
    const second = await stage.deploy({ upgrade: { probation: '0s' } }, OWN);
    assert.equal(second.restoredFrom, first.stoppedWith);
    second.abort('java.lang.IllegalStateException: Bad record');
    const healed = await stage.successorOf(second);
    assert.deepEqual([healed.restoredFrom, healed.program], [second.latest.path, second.program]);
  });

  inEachMode('is refused if the operator has no snapshot for it', async (stage, spec) => {
    if (spec.session) stage.user.session(SESSION);
    stage.edit(spec, OWN);
    assert.equal((await stage.untilStalled()).reason, 'SnapshotInProgram');
    assert.deepEqual(stage.runs(), []);
  });

  for (const job of [{ upgradeMode: 'stateless' }, { savepointRedeployNonce: 1 }]) {
    scenario(`is refused before the stop in an edit with ${Object.keys(job)}`, async (stage) => {
      const run = await stage.deploy();
      stage.edit({ job }, OWN);
      assert.equal((await stage.untilStalled()).reason, 'SnapshotInProgram');
      stage.assertUntouched(run);
    });
  }
});

describe("a jar that hides Flink's compiler", () => {
  inEachMode('is deployed and healed, and is not blamed for that', async (stage, spec) => {
    const run = await stage.deploy(spec, OWN_JANINO);
    assert.deepEqual([stage.warnings(), stage.job().status.lastIncident], [[], undefined]);
    run.abort('java.lang.IllegalStateException: Bad record');
    assert.equal((await stage.successorOf(run)).restoredFrom, run.latest.path);
  });
});
