import assert from 'node:assert/strict';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { scenario } from '../stage.ts';

for (const minutes of [5, -5]) {
  describe(`a job whose operator's clock is ${minutes} minutes off`, () => {
    scenario('is known to be in a crash loop, and takes its fix at once', async (stage) => {
      stage.skew = minutes * MINUTE;
      stage.edit({}, ['--fail', 'Bad record']);
      await stage.untilReason('CrashLooping', undefined, 2 * MINUTE);
      stage.edit({}, []);
      await stage.untilReason('Running', undefined, 90 * SECOND);
    });

    scenario('is not kept from a stop by a restart that is long over', async (stage) => {
      stage.skew = minutes * MINUTE;
      const run = await stage.deploy();
      run.fail('IOException: Connection reset');
      await stage.wait(30 * SECOND);
      stage.edit({}, []);
      await stage.successorOf(run, 90 * SECOND);
    });

    scenario('takes an edit at once after the clock has been set right', async (stage) => {
      stage.skew = minutes * MINUTE;
      const run = await stage.deploy();
      stage.stopOperators();
      stage.skew = 0;
      stage.startOperator();
      stage.edit({}, []);
      assert.equal((await stage.successorOf(run, 90 * SECOND)).request.restoreFrom, run.stoppedWith);
    });
  });
}
