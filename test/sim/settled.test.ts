import assert from 'node:assert/strict';
import { MINUTE } from '../../src/runtime/clock.ts';
import { AFTER_A_CRASH } from './comeback.ts';
import { deleteEverything, rest } from './history.ts';
import { flinkClientFor } from './models/flink-client.ts';
import { JAR } from './models/program.ts';
import { complaintAbout, leftovers } from './settled.ts';
import { scenario } from './stage.ts';
import { JARS } from './user.ts';

/** What the checker would say if the job's status had these conditions and fields in place of its own. */
function complaintIf(stage, { Ready, Degraded, ...fields }) {
  const job = stage.job();
  const changes = { Ready, Degraded };
  const kept = job.status.conditions.filter(({ type }) => changes[type] === undefined);
  const added = Object.entries(changes).flatMap(([type, reason]) => (reason ? { type, reason, status: 'True' } : []));
  return complaintAbout(stage.user, { ...job, status: { ...job.status, ...fields, conditions: [...added, ...kept] } });
}

/** Leaves a job that is stalled by a bad jar, whose run is dead, and that no operator looks after. */
async function dieUnderRefusedEdit(stage) {
  const run = await stage.deploy();
  stage.edit({ job: { jarURI: JARS.corrupt } }, []);
  await stage.untilStalled();
  stage.stopOperators();
  stage.yarn.kill(run.manager.app.id, 'Killed by an administrator.');
  await stage.wait(MINUTE);
}

const firstBreach = (stage) => stage.promises.broken.splice(0)[0];

describe('the checks of a history at rest', () => {
  scenario('catch the phase Running of a dead job under a refused edit', async (stage) => {
    await dieUnderRefusedEdit(stage);
    assert.equal(complaintIf(stage, {}), 'FlinkJob orders has the phase Running');
  });

  scenario('catch a job that does not come back under a refused edit', async (stage) => {
    await dieUnderRefusedEdit(stage);
    await rest(stage, stage.user, AFTER_A_CRASH);
    assert.match(firstBreach(stage), /^It comes back by itself: FlinkJob orders does not work/);
  });

  scenario('catch a job that comes back too late', async (stage) => {
    await dieUnderRefusedEdit(stage);
    stage.clock.after(AFTER_A_CRASH, () => stage.startOperator());
    await rest(stage, stage.user, AFTER_A_CRASH);
    assert.match(firstBreach(stage), /^It comes back by itself/);
  });

  scenario('pass a job that comes back in time', async (stage) => {
    await dieUnderRefusedEdit(stage);
    stage.startOperator();
    await rest(stage, stage.user, AFTER_A_CRASH);
    assert.ok(stage.runs()[1].isProcessing);
  });

  const lies = {
    'the phase Failed': { phase: 'Failed' },
    'the phase Restarting': { phase: 'Restarting' },
    'the phase Upgrading': { phase: 'Upgrading' },
    'the warning NotRunning': { Degraded: 'NotRunning' },
    'the warning HandoverFailed': { Degraded: 'HandoverFailed' },
    'the warning Flapping': { Degraded: 'Flapping' },
  };
  for (const [name, lie] of Object.entries(lies)) {
    scenario(`catch ${name} of a job that works`, async (stage) => {
      await stage.deploy();
      assert.equal(complaintIf(stage, {}), undefined);
      assert.match(complaintIf(stage, lie), new RegExp(Object.values(lie)[0]));
    });
  }

  scenario('catch a missing warning of checkpoints that are not retained', async (stage) => {
    await stage.deploy({}, ['--discards']);
    assert.equal(complaintIf(stage, {}), undefined);
    assert.match(complaintIf(stage, { Degraded: null }), /is not Degraded/);
  });

  scenario('catch JobFailed after a normal shutdown', async (stage) => {
    await stage.deploy();
    stage.edit({ job: { state: 'suspended' } });
    await stage.untilReason('Suspended');
    assert.match(complaintIf(stage, { Ready: 'JobFailed' }), /says JobFailed/);
  });

  scenario('catch OutOfRestarts of a job that has only had preflights and upgrades', async (stage) => {
    await stage.deploy({ restartPolicy: { maxRestarts: 1 } });
    await stage.deploy();
    assert.equal(stage.preflights().length, 1);
    assert.match(complaintIf(stage, { Ready: 'OutOfRestarts' }), /says OutOfRestarts/);
  });

  scenario("catch FilesMissing of a job when only another job's files are lost", async (stage) => {
    const other = await stage.deploy({}, [], 'other');
    await stage.deploy();
    stage.noteBlow('work files', { name: 'other', jars: [other.program.jar] });
    stage.user.overwrite(JARS.good);
    assert.match(complaintIf(stage, { Ready: 'FilesMissing' }), /says FilesMissing/);
  });

  scenario('catch a checkpoint that is never pruned', async (stage) => {
    const old = await stage.deploy();
    await stage.deploy();
    await stage.wait(MINUTE);
    stage.snapshots.writeCheckpoint(`${stage.folder}/checkpoints/${old.id}/chk-1`, 'count');
    await rest(stage, stage.user, AFTER_A_CRASH);
    assert.match(firstBreach(stage), /^Nothing left behind: FlinkJob orders has not pruned/);
  });

  for (const [uploader, left] of Object.entries({ 'a former leader': 0, 'the leader': 1 })) {
    scenario(`${left ? 'catch' : 'excuse'} a jar that ${uploader} uploads after the job has ended`, async (stage) => {
      const app = stage.launchForeignSession();
      const run = await stage.deploy({ session: { applicationId: app.id } });
      stage.startOperator();
      await stage.deleteJob();
      void flinkClientFor(stage.operators[left], run.manager.address).uploadJar('late.jar', JAR);
      await stage.until(() => run.manager.uploads.size === 1);
      assert.equal(leftovers(stage).length, left);
    });
  }

  scenario('do not rescue the deletion of a healthy job that is stuck', async (stage) => {
    await stage.deploy();
    stage.savepoints = { fault: 'unwritable' };
    await deleteEverything(stage, stage.user);
    assert.match(firstBreach(stage), /^Nothing left behind: orders is not deleted/);
  });
});
