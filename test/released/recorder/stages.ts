/** Scripts that each bring a simulated world to one stage of a life, by the name of its golden file. */
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { SESSION } from '../../sim/edits.ts';
import { programOf } from '../../sim/models/program.ts';
import * as savepoints from '../../sim/savepoints.ts';
import { EACH_MODE, IN_SESSION, NAME } from '../../sim/stage.ts';
import { JARS, TIMEOUTS } from '../../sim/user.ts';

const BIGGER = { taskManager: { memory: '2g' } };
const NO_RESTARTS = { flinkConfiguration: { 'restart-strategy.type': 'none' } };
const FAILURE = 'java.lang.IllegalStateException: Bad record';
const SLOW = { takes: 20 * SECOND };

const ledgerOf = (stage) => stage.job().status?.ledger;

async function stable(stage, patch, options) {
  const run = await stage.deploy(patch, options);
  await stage.until(() => ledgerOf(stage).run.stable);
  return run;
}

/** Creates the job, or after `stable` edits it, and waits for a reason. */
function reach(stage, reason, patch, options) {
  stage.edit(patch, options);
  return stage.untilReason(reason);
}

/** Edits a stable job, and waits for a moment of its upgrade. */
const upgrading = (spec, patch, isThere) => async (stage) => {
  const old = await stable(stage, spec);
  stage.savepoints = SLOW;
  stage.edit(patch, []);
  await stage.until(() => isThere(ledgerOf(stage), old, stage));
};

const launching = (isThere) => (stage) => {
  stage.edit({});
  return stage.until(() => isThere(ledgerOf(stage), stage));
};

const adopted = (settings) => async (stage) => {
  const app = stage.launchForeignSession({
    ...TIMEOUTS,
    'execution.checkpointing.dir': 'hdfs://ns/theirs',
    'execution.checkpointing.interval': '10s',
    'execution.checkpointing.externalized-checkpoint-retention': 'RETAIN_ON_CANCELLATION',
    ...settings,
  });
  await stage.until(() => app.master?.process);
  const request = { id: stage.random.hex(32), parallelism: 1, settings: {}, args: ['--name', NAME] };
  app.master.process.start(request, programOf('', request.args));
  app.isForeign = !settings;
  await stage.deploy({ adopt: { applicationId: app.id } });
};

const rolledBack = (spec) => async (stage) => {
  await stable(stage, spec);
  await reach(stage, 'JobFailed', {}, ['--uid', 'renamed']);
};

const inEachMode = (name, script) =>
  Object.fromEntries(Object.entries(EACH_MODE).map(([mode, spec]) => [`${name}-${mode}`, script(spec)]));

async function withSuccessor(stage, isThere) {
  const old = await stable(stage, IN_SESSION);
  stage.savepoints = SLOW;
  stage.user.session(SESSION, BIGGER);
  await stage.until(() => isThere(old));
}

async function deleteNamesake(stage) {
  await stable(stage);
  await stage.deleteJob();
  stage.user.forget('flinkjobs', NAME);
}

/** The recorder lets these come to rest. */
export const SETTLED = {
  ...inEachMode('running', (spec) => (stage) => stable(stage, spec)),
  'running-flink-2': (stage) => stable(stage, { flinkVersion: '2.3', job: { parallelism: 2 } }),
  async 'running-after-upgrades'(stage) {
    await stable(stage);
    await stable(stage, { job: { jarURI: JARS.other } });
    await stable(stage, BIGGER);
  },
  ...inEachMode('rolled-back', rolledBack),
  async 'failed-out-of-restarts'(stage) {
    const run = await stable(stage, { ...NO_RESTARTS, restartPolicy: { maxRestarts: 1 } });
    run.fail(FAILURE);
    (await stage.successorOf(run)).fail(FAILURE);
    await stage.untilReason('OutOfRestarts');
  },
  'failed-in-main': (stage) => reach(stage, 'MainThrew', {}, ['--throw', 'No such topic']),
  'failed-past-deadline': (stage) => reach(stage, 'DeadlineExceeded', { activeDeadlineSeconds: 30 }),
  succeeded: (stage) => reach(stage, 'Succeeded', {}, ['--records', '200']),
  async suspended(stage) {
    await stable(stage);
    await reach(stage, 'Suspended', { job: { state: 'suspended' } });
  },
  'adopted-in-session': adopted(),
  'adopted-application': adopted({ 'execution.target': 'embedded' }),
  async autoscaled(stage) {
    stage.inputRate = 250;
    await stable(stage, { autoscaler: { mode: 'apply', window: '1m' } });
    await stage.until(() => stage.runs().at(-1).vertices.width === 4);
  },
  async 'savepoint-completed'(stage) {
    await stable(stage);
    await savepoints.take(stage);
  },
  async 'savepoint-failed'(stage) {
    await stable(stage);
    stage.savepoints = { fault: 'unwritable' };
    savepoints.apply(stage);
    await stage.until(() => savepoints.get(stage).status?.ledger?.failure);
  },
  async 'savepoint-waiting-for-job'(stage) {
    savepoints.apply(stage);
    await stage.until(() => savepoints.get(stage).status);
  },
};

export const UNDER_WAY = {
  'launching-planned': launching((ledger) => ledger?.plan),
  'launching-submitted': launching((_, stage) => stage.apps()[0]),
  'launching-run-intended': launching((ledger) => ledger?.run),
  'on-trial': (stage) => stage.deploy(),
  'handover-warming': upgrading({}, BIGGER, (_, __, stage) => stage.apps()[1]?.master?.process),
  'handover-stopping': upgrading({}, BIGGER, (_, old) => old.stopping),
  'handover-stopped': upgrading({}, BIGGER, ({ run }, old) => run.id !== old.id),
  'handover-on-trial': upgrading({}, BIGGER, ({ run }, old) => run.id !== old.id && run.processingSince),
  ...inEachMode('stopping', (spec) => upgrading(spec, { job: { jarURI: JARS.other } }, (_, old) => old.stopping)),
  async 'waiting-to-restart'(stage) {
    (await stable(stage, NO_RESTARTS)).fail(FAILURE);
    await stage.until(() => ledgerOf(stage).retry);
    // A golden file holds no ended job, so the journal too must know of the end.
    await stage.wait(SECOND / 2);
  },
  async deleting(stage) {
    const run = await stable(stage);
    stage.savepoints = SLOW;
    stage.user.delete('flinkjobs', NAME);
    await stage.until(() => run.stopping);
  },
  async 'namesake-deleted'(stage) {
    await deleteNamesake(stage);
    stage.stopOperators();
    stage.edit({});
  },
  async 'session-launching'(stage) {
    stage.user.session(SESSION);
    await stage.until(() => stage.apps(SESSION)[0]);
  },
  'session-successor-warming': (stage) => withSuccessor(stage, () => stage.apps(SESSION)[1]),
  'session-successor-taking-over': (stage) => withSuccessor(stage, (old) => old.stopping),
  async 'session-deleting'(stage) {
    await stable(stage, IN_SESSION);
    stage.user.delete('flinksessions', SESSION);
    await stage.wait(MINUTE);
  },
  async 'savepoint-intended'(stage) {
    await stable(stage);
    savepoints.apply(stage);
    await stage.until(() => savepoints.get(stage).status?.ledger?.request);
  },
  async 'savepoint-in-progress'(stage) {
    await stable(stage);
    await savepoints.begin(stage, SLOW.takes);
  },
};
