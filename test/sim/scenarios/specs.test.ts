import assert from 'node:assert/strict';
import { MINUTE } from '../../../src/runtime/clock.ts';
import { SESSION } from '../edits.ts';
import { get, isThere, PLURAL, remove, take } from '../savepoints.ts';
import { IN_SESSION, NAME, scenario } from '../stage.ts';
import { holds, readyOf } from '../world.ts';

describe('a mistyped spec.cluster, and maintenance of the real one', () => {
  async function mistype(stage) {
    const run = await stage.deploy();
    stage.edit({ cluster: 'defualt' });
    await stage.untilReason('ClusterNotFound');
    return run;
  }

  scenario('suspends the job', async (stage) => {
    const run = await mistype(stage);
    stage.user.cluster({ maintenance: 'suspend' });
    await stage.untilReason('Suspended');
    assert.deepEqual([run.state, stage.yarn.live.length], ['FINISHED', 0]);
  });

  scenario('holds the job, so that it is not launched again', async (stage) => {
    const run = await mistype(stage);
    stage.user.cluster({ maintenance: 'hold' });
    stage.yarn.exit(run.manager.container);
    await stage.wait(2 * MINUTE);
    assert.equal(stage.yarn.history.length, 1);
    stage.user.cluster({ maintenance: null });
    assert.equal((await stage.successorOf(run)).request.restoreFrom, run.latest.path);
  });

  scenario('suspends a session', async (stage) => {
    const reason = () => readyOf(stage.user.get('flinksessions', SESSION))?.reason;
    stage.user.session(SESSION);
    await stage.until(() => reason() === 'Running');
    stage.user.session(SESSION, { cluster: 'defualt' });
    await stage.until(() => reason() === 'ClusterNotFound');
    stage.user.cluster({ maintenance: 'suspend' });
    await stage.wait(MINUTE);
    assert.deepEqual([reason(), stage.yarn.live.length], ['Suspended', 0]);
  });
});

describe('another spelling of a revision that was rolled back', () => {
  for (const spelling of [{ jobManager: {} }, { flinkConfiguration: {} }, { flinkVersion: '1.20' }]) {
    scenario(`restarts nothing: ${JSON.stringify(spelling)}`, async (stage) => {
      await stage.deploy();
      stage.edit({}, ['--fail', 'Bad record']);
      await stage.untilStalled();
      await stage.wait(MINUTE);
      const run = stage.runs().at(-1);
      stage.edit(spelling);
      await stage.wait(2 * MINUTE);
      stage.assertUntouched(run);
      assert.equal((await stage.untilStalled()).reason, 'JobFailed');
    });
  }
});

describe('a ledger that cannot be read', () => {
  const LEDGER = { format: 99, from: 'a later operator' };

  /** As after a downgrade. */
  async function spoil(stage, plural, name) {
    stage.stopOperators();
    await stage.wait(100);
    const resource = stage.user.get(plural, name);
    stage.kubernetes.save(plural, { ...resource, status: { ...resource.status, ledger: LEDGER } });
    stage.startOperator();
    await stage.wait(MINUTE);
    const now = stage.user.get(plural, name);
    assert.deepEqual(
      [readyOf(now).status, readyOf(now).reason, holds(now, 'Stalled'), now.status.ledger],
      ['False', 'LedgerUnreadable', true, LEDGER],
    );
  }

  scenario('stalls that FlinkJob alone, and savepoints are still disposed of', async (stage) => {
    await stage.deploy(IN_SESSION);
    const run = await stage.deploy(IN_SESSION, [], 'spoilt');
    const path = await take(stage, { disposeOnDelete: true });
    await spoil(stage, 'flinkjobs', 'spoilt');
    await remove(stage);
    assert.equal(isThere(stage, path), false);
    stage.user.cluster({ flinkConfiguration: { 'pipeline.name': 'edited' } });
    await stage.deploy();
    stage.assertUntouched(run, 'spoilt');
  });

  scenario('stalls that FlinkSession, whose job runs on', async (stage) => {
    const run = await stage.deploy(IN_SESSION);
    await spoil(stage, 'flinksessions', SESSION);
    stage.assertUntouched(run);
    await stage.deploy({}, [], 'other');
  });

  scenario('stalls that FlinkSavepoint, whose job can still be upgraded', async (stage) => {
    await stage.deploy();
    const path = await take(stage);
    await spoil(stage, PLURAL, 'manual');
    await stage.deploy();
    assert.deepEqual([stage.runs(NAME).length, get(stage).status.path, isThere(stage, path)], [2, path, true]);
  });
});
