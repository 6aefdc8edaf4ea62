/** Scripts that each bring a simulated world to one stage of a life, by the name of its golden file. */
import { mock } from 'node:test';
import { MINUTE, SECOND } from '../../../src/runtime/clock.ts';
import { PAIR, PLURAL } from '../../sim/blue-green.ts';
import { SESSION } from '../../sim/edits.ts';
import { FAR } from '../../sim/models/hdfs.ts';
import { FAULTY_FLINK } from '../../sim/models/job-faults.ts';
import { programOf } from '../../sim/models/program.ts';
import * as savepoints from '../../sim/savepoints.ts';
import { EACH_MODE, IN_SESSION, NAME } from '../../sim/stage.ts';
import { INCREMENTAL, JARS, ON_LAKE, SAVEPOINT, TIMEOUTS } from '../../sim/user.ts';
import { readyOf } from '../../sim/world.ts';
import { KERBEROS } from './outcome.ts';

const BIGGER = { taskManager: { memory: '2g' } };
const NO_RESTARTS = { flinkConfiguration: { 'restart-strategy.type': 'none' } };
const FAILURE = 'java.lang.IllegalStateException: Bad record';
const SLOW = { takes: 20 * SECOND };
const NEW_JAR = { job: { jarURI: JARS.other } };
const APPLICATION = { mode: 'application' };
const LAST_STATE = { job: { upgradeMode: 'last-state' } };
const CLAIMED = { job: { upgradeMode: 'last-state', claimState: true }, flinkConfiguration: INCREMENTAL };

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
  await reach(stage, 'JobFailed', { upgrade: { preflight: false } }, ['--uid', 'renamed']);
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

/** Gives the run of a second revision, which has passed its trial. */
async function onProbation(stage, spec, options) {
  await stable(stage, spec);
  return stable(stage, NEW_JAR, options);
}

async function claimedTwice(stage) {
  stage.snapshots.neverCompacts = true;
  await stable(stage, CLAIMED);
  await stable(stage);
  return stable(stage);
}

const moving = (isThere) => async (stage) => {
  stage.user.farCluster();
  stage.yarn.machines.at(-1).isActive = false;
  stage.snapshots.parts = 10;
  const old = await stable(stage);
  stage.edit({ cluster: FAR });
  await isThere(stage, old);
};

const rolloutOf = (stage) => stage.user.get('flinkrollouts', 'patch');

const rollingOut = (version, isThere) => async (stage) => {
  const old = await stable(stage);
  await stage.deploy({}, [], 'payments');
  stage.savepoints = SLOW;
  stage.user.patchFlink(stage.publish(version));
  stage.user.rollout('patch');
  await stage.until(() => isThere(stage, old));
};

const pairOf = (stage) => stage.user.get(PLURAL, PAIR);

const switching = (options, isThere) => async (stage) => {
  stage.user.blueGreen(PAIR);
  await stage.until(() => readyOf(pairOf(stage))?.reason === 'Running');
  await stage.wait(MINUTE);
  stage.savepoints = SLOW;
  stage.user.blueGreen(PAIR, {}, options);
  await stage.until(() => isThere(pairOf(stage).status, stage));
};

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
  async 'rejected-by-preflight'(stage) {
    await stable(stage);
    await reach(stage, 'StateMismatch', {}, ['--uid', 'renamed']);
  },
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
  async 'running-with-history'(stage) {
    const job = { parallelism: 2, initialSavepointPath: SAVEPOINT };
    (await stable(stage, { job, flinkConfiguration: { 'jobmanager.scheduler': 'adaptive' } })).fail(FAILURE);
    await stage.until(() => ledgerOf(stage).incidents);
    await stable(stage, { ...NEW_JAR, upgrade: { probation: '0s' } });
    stage.edit({ job: { parallelism: 3 } });
  },
  'running-with-kerberos': (stage) => stable(Object.assign(stage, { kerberos: KERBEROS })),
  'running-with-files': (stage) => stable(stage, { files: [{ name: 'extra.jar', uri: JARS.other, as: 'classpath' }] }),
  'running-with-old-options': (stage) =>
    stable(stage, { flinkConfiguration: { 'taskmanager.heap.size': '4096m', 'app.seed': 2 ** 60 } }),
  'running-on-s3': (stage) => stable(stage, { flinkConfiguration: ON_LAKE }),
  async redeployed(stage) {
    await stable(stage, { job: { savepointRedeployNonce: 1 }, upgrade: { probation: '0s' } });
    await stable(stage, { job: { savepointRedeployNonce: 2, initialSavepointPath: SAVEPOINT } });
  },
  async 'probation-with-a-strike'(stage) {
    const run = await onProbation(stage);
    stage.yarn.exit(run.manager.container);
    await stage.successorOf(run);
  },
  async 'probation-rolled-back'(stage) {
    (await onProbation(stage)).abort(FAILURE);
  },
  async 'probation-rollback-failed'(stage) {
    (await onProbation(stage, {}, ['--uid', 'more'])).abort(FAILURE);
  },
  'gate-opened': (stage) => onProbation(stage, APPLICATION),
  'copy-completed': moving((stage, old) => stage.successorOf(old)),
  'rollout-completed': rollingOut('1.20.4', (stage) => readyOf(rolloutOf(stage))?.reason === 'Completed'),
  'rollout-failed': rollingOut(FAULTY_FLINK, (stage) => readyOf(rolloutOf(stage))?.reason === 'TooManyFailures'),
  'blue-green-switched': switching([], ({ active }) => active === 'green'),
  'blue-green-rejected': switching(['--throw', 'No such topic'], ({ ledger }) => ledger.rejected),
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
  'preflight-host': upgrading({}, NEW_JAR, (_, __, stage) => stage.preflights()[0]?.master?.process),
  'warm-up': upgrading({}, BIGGER, (_, __, stage) => stage.jobManagers[1]?.liveJobs[0]?.program.isWarmUp),
  'gate-warming': upgrading(APPLICATION, NEW_JAR, (_, __, stage) => stage.apps()[1]?.master?.process),
  'gate-opening': upgrading(APPLICATION, NEW_JAR, ({ run }, old) => run.id !== old.id),
  async 'last-state-checkpointing'(stage) {
    await stable(stage, LAST_STATE);
    stage.checkpointMs = 5 * SECOND;
    stage.edit(NEW_JAR, []);
    await stage.until(() => ledgerOf(stage).run.checkpointsFirst);
    await stage.wait(SECOND);
  },
  'last-state-cancelling': upgrading(LAST_STATE, NEW_JAR, (_, old) => old.state === 'CANCELLING'),
  'last-state-cancelled': upgrading(LAST_STATE, NEW_JAR, ({ run }) => run.ending),
  claimed: claimedTwice,
  async 'claimed-on-trial'(stage) {
    const old = await claimedTwice(stage);
    stage.edit({}, []);
    await stage.until(() => ledgerOf(stage).run.id !== old.id && ledgerOf(stage).run.processingSince);
  },
  async 'probation-abandoning'(stage) {
    const run = await onProbation(stage, {}, ['--fail', 'Bad record', '--fail-after', '30000']);
    await stage.until(() => run.state === 'CANCELLING');
  },
  async 'probation-rolling-back'(stage) {
    const run = await onProbation(stage);
    run.abort(FAILURE);
    await stage.until(() => stage.runs().at(-1) !== run);
  },
  'copy-under-way': moving(async (stage) => {
    await stage.until(() => stage.calls('hdfs.create').some((uri) => uri.includes('/savepoints/copy-')));
    // A copy notes its progress only if it takes some seconds, so every delay is made long.
    const slow = mock.method(stage.random, 'between', () => SECOND);
    await stage.until(() => ledgerOf(stage).plan?.copy);
    slow.mock.restore();
    stage.stopOperators();
    await stage.wait(2 * SECOND);
  }),
  'copy-starting': moving((stage) => stage.until(() => ledgerOf(stage).run.from.original)),
  async 'claimed-planned'(stage) {
    await claimedTwice(stage);
    stage.edit({}, []);
    await stage.until(() => ledgerOf(stage).plan?.claims);
  },
  'handover-releasing': upgrading({}, BIGGER, ({ hosts }) => hosts.some(({ releasedAt }) => releasedAt)),
  'rollout-stopping': rollingOut('1.20.4', (_, old) => old.stopping),
  'rollout-on-trial': rollingOut('1.20.4', (stage, old) => stage.runs().at(-1) !== old),
  'blue-green-savepointing': switching(
    [],
    (_, stage) => stage.kubernetes.list('flinksavepoints')[0]?.status?.ledger?.request,
  ),
  'blue-green-catching-up': switching(['--behind', '60000'], (_, stage) => stage.promises.switches.working[1]?.latest),
  'blue-green-leaving': switching([], ({ ledger }, stage) => ledger.leaving && stage.calls('flink.cancel')[0]),
  async 'move-postponed'(stage) {
    await stable(stage, IN_SESSION);
    stage.savepoints = { fault: 'unwritable' };
    stage.user.session(SESSION, BIGGER);
    await stage.until(() => ledgerOf(stage).run.postponed);
    await stage.wait(5 * SECOND);
  },
  async 'waiting-to-restart'(stage) {
    (await stable(stage, NO_RESTARTS)).fail(FAILURE);
    await stage.until(() => ledgerOf(stage).retry);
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
  async 'session-after-a-crash'(stage) {
    stage.yarn.exit((await stable(stage, IN_SESSION)).manager.container);
    await stage.until(() => stage.user.get('flinksessions', SESSION).status.ledger.setback);
  },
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
