import assert from 'node:assert/strict';
import { readHistory } from '../../../src/controllers/job/housekeeping/history-files.ts';
import { ledgerOf } from '../../../src/ledger/job/codec.ts';
import { historyFolder, merged } from '../../../src/ledger/history.ts';
import { MINUTE } from '../../../src/runtime/clock.ts';
import { scenario } from '../stage.ts';

async function runsOf(stage) {
  const ledger = ledgerOf(stage.job());
  const entries = await readHistory(stage.hdfs, historyFolder(ledger, ledger.stateFolders[0]));
  return merged(entries).filter(({ kind }) => kind === 'run');
}

describe("a job's history", () => {
  scenario('says why each run was started, at which generation, and what had changed', async (stage) => {
    const long = Array.from({ length: 30 }, (_, n) => `--option-${n}`);
    await stage.deploy({ upgrade: { probation: '0s' } }, [...long, 'one']);
    await stage.deploy({}, [...long, 'two']);
    stage.edit({ restartNonce: 1 });
    await stage.untilReason('Running');
    stage.editInPlace({ job: { state: 'suspended' } });
    await stage.untilReason('Suspended');
    stage.editInPlace({ job: { state: 'running' } });
    await stage.untilReason('Running');
    const run = stage.runs().at(-1);
    stage.yarn.exit(run.manager.container);
    await stage.successorOf(run);
    await stage.untilReason('Running');
    stage.edit({}, ['--fail', 'Bad record']);
    await stage.untilStalled();
    await stage.wait(MINUTE);
    const runs = await runsOf(stage);
    assert.deepEqual(
      runs.map(({ occasion, generation }) => `${occasion} ${generation}`),
      ['First run 1', 'Upgrade 2', 'Restart 3', 'Resumption 5', 'Recovery 5', 'Upgrade 6', 'Rollback 5'],
    );
    assert.match(runs[1].changes.join(), /^job.args: .*"1".* → .*"2"/);
  });

  scenario('has an incident for a JobManager that high availability has replaced', async (stage) => {
    const { manager } = await stage.deploy({ flinkConfiguration: { 'high-availability.type': 'zookeeper' } });
    stage.yarn.exit(manager.container);
    await stage.until(() => stage.job().status.lastIncident);
    await stage.wait(5 * MINUTE);
    const { incidents, hosts } = ledgerOf(stage.job());
    assert.deepEqual(
      [incidents.map(({ reason, count }) => [reason, count]), hosts[0].formerMaster.id],
      [[['JobManagerRestarted', 1]], manager.container.id],
    );
  });
});
