import assert from 'node:assert/strict';
import { HOUR, MINUTE } from '../../../src/runtime/clock.ts';
import { operatorNameOf } from '../models/java.ts';
import { scriptWith } from '../models/program.ts';
import { inEachMode, scenario } from '../stage.ts';
import { NAMESPACE } from '../user.ts';

const NAME = operatorNameOf('count');
const isKept = (stage, run) => stage.hdfs.exists(`${run.stoppedWith}/_metadata`);

/** Each of these edits would prune the savepoints before it. */
async function editThrice(stage, options) {
  for (let edits = 0; edits < 3; edits += 1) await stage.deploy({ savepoints: { keep: 1 } }, options);
}

describe("an edit that has no place for an operator's state", () => {
  inEachMode('goes through once it names the operator, and the snapshot is kept for a week', async (stage, spec) => {
    const run = await stage.deploy({ ...spec, savepoints: { keep: 1 } });
    stage.edit({}, ['--uid', 'renamed']);
    assert.ok((await stage.untilStalled()).message.includes(`job.dropState: ["${NAME}"]`));
    await stage.until(() => stage.runs().at(-1).checkpointedAt);
    const last = stage.runs().at(-1);
    stage.editInPlace({ job: { dropState: [NAME] } });
    await stage.successorOf(last);
    await stage.untilReason('Running');
    assert.deepEqual(stage.job().status.job.operators, [`dropped: ${NAME}, 1 KiB`]);
    assert.ok(
      stage.job().status.lastIncident.message.includes(`${NAME}. The whole state is kept in ${last.stoppedWith}`),
    );
    assert.equal(last.program.label, run.program.label);
    await editThrice(stage, ['--uid', 'renamed']);
    assert.ok(isKept(stage, last));
    await stage.wait(7 * 24 * HOUR + MINUTE);
    assert.ok(!isKept(stage, last));
  });

  scenario('is refused if it names another operator', async (stage) => {
    const run = await stage.deploy();
    stage.edit({ job: { dropState: [operatorNameOf('other')] } }, ['--uid', 'renamed']);
    assert.equal((await stage.untilStalled()).reason, 'StateMismatch');
    stage.assertUntouched(run);
  });
});

describe('a permission to drop state that no edit uses', () => {
  scenario('keeps no snapshot, and gives no warning', async (stage) => {
    const run = await stage.deploy({ job: { allowNonRestoredState: true } });
    await editThrice(stage, []);
    assert.deepEqual([isKept(stage, run), stage.warnings()], [false, []]);
  });

  scenario(
    'keeps none if the reply to a journal entry is lost, and the run ends before it is repeated',
    async (stage) => {
      const old = await stage.deploy({ job: { allowNonRestoredState: true } });
      stage.edit({}, []);
      await stage.until(() => stage.runs().at(-1) !== old);
      stage.network.trap('late reply', 'hdfs.create');
      await stage.until(() => stage.job().status.job.operators);
      stage.yarn.kill(stage.runs().at(-1).manager.app.id, 'Killed by an administrator.');
      stage.restartOperator();
      await stage.untilReason('Running');
      await editThrice(stage, []);
      assert.equal(isKept(stage, old), false);
    },
  );
});

describe('a migration', () => {
  const migrations = [{ name: 'add-note', script: 'ALTER TABLE lake.shop.orders ADD note STRING' }];
  const isSent = ({ request }) => 'flinkyarn.migrations' in request.settings;

  scenario('is sent until a run has started after it, and not again to a namesake', async (stage) => {
    const sql = { script: scriptWith(['--name', 'orders', '--label', '1']), migrations };
    const metadata = { namespace: NAMESPACE, name: 'orders' };
    const apply = () => stage.kubernetes.apply('flinkjobs', { metadata, spec: { job: { sql } } });
    apply();
    await stage.untilReason('Running');
    stage.yarn.exit(stage.runs()[0].manager.container);
    await stage.successorOf(stage.runs()[0]);
    await stage.deleteJob();
    apply();
    await stage.untilReason('Running');
    assert.deepEqual(stage.runs().map(isSent), [true, false, false]);
  });
});
