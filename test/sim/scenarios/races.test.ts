/** Narrow races, each of which one guard alone wins. Random histories almost never meet them. */
import assert from 'node:assert/strict';
import { MINUTE, SECOND, sleep } from '../../../src/runtime/clock.ts';
import { Unreachable } from '../../../src/runtime/problem.ts';
import { SESSION } from '../edits.ts';
import { OtherYarnModel } from '../models/other-yarn.ts';
import { IN_SESSION, NAME, scenario } from '../stage.ts';
import { WITHOUT_LEASE } from '../user.ts';

const silence = () => new Unreachable('HdfsUnreachable', 'It does not answer.');

/** Puts `instead` in front of one of a model's methods. It gets the real one first. */
function intercept(model, method, instead) {
  const real = model[method].bind(model);
  model[method] = (...args) => instead(real, ...args);
}

/** The first submission gets no answer. It arrives when the function that this gives is called. */
function holdFirstSubmission(manager) {
  let held;
  intercept(manager, 'run', (submit, ...args) => {
    if (held) return submit(...args);
    held = () => submit(...args);
    throw silence();
  });
  return () => held();
}

/** Gives the node that gets every TaskManager. */
function placeTaskManagersApart(stage) {
  const [master, worker] = stage.yarn.machines;
  intercept(stage.yarn, 'allocate', (allocate, app, mb) => {
    for (const node of stage.yarn.machines) node.isActive = node === (app.master ? worker : master);
    const container = allocate(app, mb);
    for (const node of stage.yarn.machines) node.isActive = true;
    return container;
  });
  return worker;
}

describe('races', () => {
  scenario('a job dies before Flink has deleted its older checkpoints', async (stage) => {
    const run = await stage.deploy();
    await stage.until(() => run.latest.id === 10);
    stage.hdfs.create(run.latest.path.replace(/\d+$/, '9/_metadata'), 'count');
    stage.yarn.exit(run.manager.container);
    assert.equal((await stage.successorOf(run)).request.restoreFrom, run.latest.path);
  });

  scenario("another writer's journal entry lands between our listing and our write", async (stage) => {
    const run = await stage.deploy();
    const runs = `${stage.folder}/runs`;
    const theirs = stage.hdfs.readText(`${runs}/${stage.job().status.ledger.journal.n}`);
    stage.hdfs.erase(runs);
    intercept(stage.hdfs, 'create', (create, uri, ...rest) => {
      if (uri === `${runs}/1`) create(uri, theirs);
      return create(uri, ...rest);
    });
    stage.user.rebuildKubernetes();
    await stage.untilReason('Running');
    stage.assertUntouched(run);
  });

  scenario('a new revision checkpoints and fails before the operator has seen either', async (stage) => {
    const old = await stage.deploy();
    stage.edit({}, []);
    const run = await stage.successorOf(old);
    await stage.downtime(15 * SECOND);
    stage.stopOperators();
    stage.yarn.exit(run.manager.container);
    stage.startOperator();
    const next = await stage.successorOf(run);
    assert.equal(next.program.label, run.program.label, 'It was rolled back past a checkpoint');
    assert.equal(next.request.restoreFrom, run.latest.path);
  });

  scenario('another Kubernetes cluster gets the same manifest, under another ownerId', async (stage) => {
    const run = await stage.deploy();
    stage.stopOperators();
    stage.user.cluster({ ownerId: 'another' });
    stage.user.rebuildKubernetes();
    await stage.wait(MINUTE);
    assert.equal(stage.ready().reason, 'StateFolderTaken', "It has taken another owner's job over");
    stage.assertUntouched(run);
  });

  for (const [when, arrives] of [
    ['arrives after the job has been applied again', true],
    ['never arrives', false],
  ]) {
    scenario(`etcd is lost during a deletion, and the request that removes the job's files ${when}`, async (stage) => {
      await stage.deploy();
      const { spec, metadata } = stage.job();
      const work = `${stage.folder}/work/${metadata.uid}`;
      let held;
      let isDelaying = true;
      intercept(stage.hdfs, 'remove', (remove, uri, ...rest) => {
        if (uri !== work || !isDelaying) return remove(uri, ...rest);
        held = () => remove(uri, ...rest);
        throw silence();
      });
      stage.user.delete('flinkjobs', NAME);
      await stage.until(() => held);
      stage.user.rebuildKubernetes();
      isDelaying = false;
      const run = await stage.deploy(spec);
      if (arrives) held();
      await stage.wait(3 * MINUTE);
      stage.assertUntouched(run);
      assert.equal(stage.condition('Degraded'), undefined);
      stage.user.delete('flinkjobs', NAME);
      await stage.until(() => !stage.job());
      assert.deepEqual(stage.hdfs.leaves(`${stage.folder}/work`), []);
    });
  }

  scenario("a deposed leader's request starts a run that Flink has just refused to its successor", async (stage) => {
    const old = await stage.deploy({ upgrade: { preflight: false } });
    const [deposed] = stage.operators;
    intercept(stage.network, 'call', async (call, sender, request) => {
      if (sender === deposed && request.verb === 'run') await sleep(stage.clock, 3000);
      return call(sender, request);
    });
    stage.edit({ taskManager: { memory: '3g' } }, ['--throw-on', '1']);
    await stage.until(() => stage.job().status.ledger.plan);
    stage.startOperator();
    stage.clock.after(10_000, () => deposed.stop());
    await stage.until(() => stage.mains.get(old.program.label + 1)?.hasThrown);
    await stage.wait(2 * MINUTE);
    assert.deepEqual(
      stage.runs().map(({ program }) => program.label),
      [old.program.label, old.program.label + 1],
    );
  });

  scenario('a deposed leader goes on with its launch after the job has been deleted', async (stage) => {
    const [deposed] = stage.operators;
    let isFrozen = false;
    intercept(stage.network, 'call', async (call, sender, request) => {
      isFrozen ||= request.verb === 'makeFolder';
      if (isFrozen && sender === deposed && request.verb === 'makeFolder') await sleep(stage.clock, 2 * MINUTE);
      return call(sender, request);
    });
    stage.edit({ mode: 'application' });
    await stage.until(() => isFrozen);
    stage.user.delete('flinkjobs', NAME);
    stage.startOperator();
    await stage.wait(MINUTE);
    assert.equal(stage.job(), undefined);
    stage.yarn.forgetEnded();
    await stage.wait(5 * MINUTE);
    assert.equal(stage.apps().length, 0, 'A deleted job was launched');
  });

  scenario('a deposed leader misses the copy of a jar, because the job has been deleted', async (stage) => {
    await stage.deploy();
    const [deposed] = stage.operators;
    let isFrozen = false;
    stage.edit({}, []);
    await stage.until(() => /Checking the spec/.test(stage.ready()?.message));
    intercept(stage.network, 'call', async (call, sender, request) => {
      const seeksCopy = sender === deposed && request.verb === 'status' && /\/files\/.*\.jar$/.test(request.args[0]);
      isFrozen ||= seeksCopy;
      if (seeksCopy) await sleep(stage.clock, MINUTE);
      return call(sender, request);
    });
    await stage.until(() => isFrozen);
    stage.startOperator();
    await stage.deleteJob();
    await stage.wait(5 * MINUTE);
    assert.deepEqual(stage.hdfs.leaves(`${stage.folder}/work`), []);
  });

  scenario('the journal has an entry that a crashed operator wrote before the first checkpoint', async (stage) => {
    const old = await stage.deploy();
    let hasCrashed = false;
    intercept(stage.hdfs, 'create', (create, uri, text) => {
      const { run } = /\/runs\//.test(uri) ? JSON.parse(text).ledger : {};
      if (!hasCrashed && run?.stage === 'seen' && run.id !== old.id) {
        hasCrashed = true;
        stage.restartOperator();
      }
      return create(uri, text);
    });
    // The next operator learns of the entry only when the job, and with it the checkpoint, is gone.
    intercept(stage.hdfs, 'readText', (readText, uri, ...rest) => {
      const read = () => readText(uri, ...rest);
      return hasCrashed && uri.includes('/runs/') ? sleep(stage.clock, 5 * SECOND).then(read) : read();
    });
    stage.edit({}, ['--discards']);
    await stage.untilReason('Running');
    assert.ok(hasCrashed);
    stage.runs().at(-1).abort('Unrecoverable');
    await stage.wait(MINUTE);
    assert.deepEqual([stage.ready().reason, stage.runs().length], ['StateMissing', 2]);
  });

  scenario("a stranger's cluster takes the address of a JobManager that is about to get a jar", async (stage) => {
    stage.yarn.machines.splice(1);
    let isFrozen = false;
    intercept(stage.network, 'call', async (call, sender, request) => {
      const isFirst = request.verb === 'jars' && !isFrozen;
      isFrozen ||= isFirst;
      if (isFirst) await sleep(stage.clock, MINUTE);
      return call(sender, request);
    });
    stage.edit({});
    await stage.until(() => isFrozen);
    const [ours] = stage.jobManagers;
    stage.yarn.exit(ours.container);
    const stranger = stage.launchForeignSession();
    await stage.wait(2 * MINUTE);
    const { address, uploads, liveJobs } = stranger.master.process;
    assert.equal(address, ours.address);
    assert.deepEqual([uploads.size, liveJobs.length], [0, 0], 'The stranger has got our job');
  });

  scenario('the ResourceManager forgets an application that ran, and that the operator never saw', async (stage) => {
    stage.edit({ mode: 'application' });
    await stage.until(() => stage.yarn.live.length === 1);
    await stage.downtime(30 * SECOND);
    stage.stopOperators();
    stage.yarn.restart();
    await stage.downtime(15 * SECOND);
    const [run] = stage.runs();
    assert.equal((await stage.successorOf(run)).request.restoreFrom, run.latest.path);
  });

  scenario('a NodeManager restarts, and forgets a TaskManager that outlives its JobManager', async (stage) => {
    stage.user.cluster(WITHOUT_LEASE);
    const worker = placeTaskManagersApart(stage);
    const run = await stage.deploy();
    worker.startedAt = stage.clock.now();
    run.manager.app.lingers = MINUTE;
    stage.yarn.exit(run.manager.container);
    stage.user.annotate('flinkjobs', NAME, { 'example.com/look': 'now' });
    await stage.wait(4 * SECOND);
    assert.deepEqual([run.isProcessing, stage.runs().length], [true, 1]);
    await stage.successorOf(run);
  });

  scenario('a job fails for another reason just after the node of its TaskManager is cut off', async (stage) => {
    stage.user.cluster(WITHOUT_LEASE);
    const worker = placeTaskManagersApart(stage);
    const run = await stage.deploy({ flinkConfiguration: { 'heartbeat.timeout': '50s' } });
    run.manager.app.lingers = MINUTE;
    stage.yarn.cutOff(worker, 2 * MINUTE);
    run.abort('SuppressRestartsException: Unrecoverable failure');
    await stage.wait(30 * SECOND);
    assert.deepEqual([run.isProcessing, stage.runs().length], [true, 1]);
    await stage.successorOf(run);
  });

  scenario(
    'a job restarts for another reason just as its TaskManager is cut off, and is then upgraded',
    async (stage) => {
      stage.user.cluster(WITHOUT_LEASE);
      const worker = placeTaskManagersApart(stage);
      const run = await stage.deploy({
        upgrade: { preflight: false },
        flinkConfiguration: { 'task.cancellation.timeout': '3min' },
      });
      delete stage.yarn.allocate;
      run.manager.app.lingers = 3 * MINUTE;
      stage.yarn.cutOff(worker, 4 * MINUTE);
      run.fail('IOException: Connection reset');
      stage.edit({}, []);
      await stage.wait(MINUTE);
      assert.deepEqual([run.isSteady, run.restarts, stage.ready().reason], [true, 1, 'WaitingForContainers']);
      await stage.successorOf(run);
    },
  );

  scenario('a job is cancelled while it restarts, before Flink has missed a TaskManager', async (stage) => {
    const worker = placeTaskManagersApart(stage);
    const flinkConfiguration = { 'heartbeat.timeout': '50s' };
    const run = await stage.deploy({
      job: { upgradeMode: 'last-state' },
      upgrade: { preflight: false },
      flinkConfiguration,
    });
    delete stage.yarn.allocate;
    run.manager.app.lingers = MINUTE;
    stage.yarn.cutOff(worker, 2 * MINUTE);
    run.fail('IOException: Connection reset');
    stage.edit({ restartNonce: 1 }, []);
    await stage.until(() => run.state === 'CANCELED');
    await stage.successorOf(run);
  });

  scenario('status goes back to before the first run, and the spec is suspended', async (stage) => {
    stage.edit({ job: { state: 'suspended' } });
    await stage.untilReason('Suspended');
    const backup = stage.job().status;
    const run = await stage.deploy({ job: { state: 'running' } });
    stage.stopOperators();
    stage.edit({ job: { state: 'suspended' } });
    stage.kubernetes.save('flinkjobs', { ...stage.job(), status: backup });
    stage.startOperator();
    await stage.wait(MINUTE);
    assert.deepEqual([stage.ready().reason, run.state], ['Suspended', 'FINISHED']);
  });

  scenario('status goes back to before a run, while the spec waits for a session', async (stage) => {
    await stage.deploy(IN_SESSION);
    stage.edit({ job: { state: 'suspended' } });
    await stage.untilReason('Suspended');
    const backup = stage.job().status;
    const run = await stage.deploy({ job: { state: 'running' } });
    stage.stopOperators();
    stage.user.delete('flinksessions', SESSION);
    stage.edit({}, []);
    stage.kubernetes.save('flinkjobs', { ...stage.job(), status: backup });
    stage.startOperator();
    await stage.wait(MINUTE);
    assert.deepEqual([stage.ready().reason, stage.job().status.job.id], ['WaitingForSession', run.id]);
  });

  scenario('a released host comes back from the journal while the YarnCluster points elsewhere', async (stage) => {
    await stage.deploy({ mode: 'application' });
    const backup = stage.job().status;
    intercept(stage.yarn, 'submit', () => {
      throw silence();
    });
    intercept(stage.yarn, 'fence', () => {
      throw silence();
    });
    stage.edit({}, []);
    await stage.untilReason('HdfsUnreachable');
    stage.edit({ job: { state: 'suspended' } });
    await stage.wait(30 * SECOND);
    stage.stopOperators();
    stage.user.cluster({ endpoints: { resourceManagers: [OtherYarnModel.ADDRESS] } });
    stage.kubernetes.save('flinkjobs', { ...stage.job(), status: backup });
    stage.startOperator();
    await stage.wait(MINUTE);
    assert.deepEqual([stage.ready().reason, stage.otherYarn.history.length], ['AnotherCluster', 0]);
  });

  scenario('a submission arrives after its repeat has been refused', async (stage) => {
    const old = await stage.deploy(IN_SESSION, ['--throw-on', '2']);
    const submitLate = holdFirstSubmission(old.manager);
    old.abort('SuppressRestartsException: Unrecoverable failure');
    const run = await stage.successorOf(old);
    assert.equal(stage.trace.counts['a main() fails once'], 1);
    submitLate();
    await stage.wait(MINUTE);
    assert.deepEqual(
      stage.runs().map(({ id }) => id),
      [old.id, run.id],
    );
  });

  scenario('a submission arrives after its repeat has been refused for good', async (stage) => {
    stage.user.session(SESSION);
    await stage.until(() => stage.jobManagers[0]);
    const submitLate = holdFirstSubmission(stage.jobManagers[0]);
    stage.edit(IN_SESSION, ['--throw-on', '1']);
    await stage.until(() => stage.trace.counts['a main() fails once']);
    await stage.wait(20 * SECOND);
    assert.notEqual(stage.job().status.phase, 'Failed', 'It has given up on a request that may still arrive');
    submitLate();
    await stage.untilReason('Running');
    assert.deepEqual(
      stage.runs().map(({ id }) => id),
      [stage.job().status.job.id],
    );
  });

  scenario('status cannot be written when a stop is due', async (stage) => {
    const run = await stage.deploy();
    intercept(stage.kubernetes, 'writeStatus', () => {
      throw silence();
    });
    stage.edit({ job: { state: 'suspended' } });
    await stage.wait(MINUTE);
    stage.assertUntouched(run);
  });

  scenario('the journal cannot be written when a launch is due', async (stage) => {
    intercept(stage.hdfs, 'create', (create, uri, ...rest) => {
      if (uri.includes('/runs/')) throw silence();
      return create(uri, ...rest);
    });
    stage.edit({});
    await stage.wait(MINUTE);
    assert.deepEqual([stage.ready().reason, stage.apps().length], ['HdfsUnreachable', 0], 'It launched unjournaled');
  });
});
