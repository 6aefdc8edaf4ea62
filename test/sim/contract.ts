/**
 * What the controllers rely on in Kubernetes, HDFS, YARN and Flink. It runs against the models and against the
 * sandbox, so that the simulation cannot pass on behaviour that the real services lack.
 */
import assert from 'node:assert/strict';
import { MiB } from '../../src/runtime/bytes.ts';
import { hostSpec } from '../../src/api/host-spec.ts';
import { isProcessing, isTerminal } from '../../src/flink/flink.ts';
import { belongsTo, epochOf, hasEnded } from '../../src/hadoop/yarn.ts';
import { sourceOf, storeJar } from '../../src/launch/artifacts.ts';
import { drawBlueprint } from '../../src/launch/blueprint.ts';
import { isJobManagerOf } from '../../src/launch/observe.ts';
import { readArchives } from '../../src/launch/exit.ts';
import { stage } from '../../src/launch/staging.ts';
import { Conflict } from '../../src/kube/store.ts';
import { NotListening } from '../../src/runtime/problem.ts';
import { checkpointIdIn } from '../../src/snapshots/references.ts';

/**
 * @param subject Gives, once the tests run: `clients`, `spool`, `ids`, a `folder` on HDFS, a `jar` like Counter's, the
 *   store `jobs`, `namespace`, `applyJob(name, spec)`, `deleteJob(name)` and `eventually(probe, condition)`.
 * @param test Declares a test.
 */
export function contract(subject, test) {
  describe('Kubernetes', () => kubernetes(subject, test));
  describe('HDFS', () => hdfs(subject, test));
  describe('YARN', () => yarn(subject, test));
  describe('Flink', () => flink(subject, test));
}

function kubernetes(subject, test) {
  async function applied(name, args = []) {
    const { applyJob, jobs, namespace, eventually } = subject();
    await applyJob(name, { job: { jarURI: 'hdfs:///a.jar', args } });
    return eventually(
      () => jobs.get(`${namespace}/${name}`),
      (job) => job?.spec.job.args.length === args.length,
    );
  }

  test('fills in defaults, counts edits of the spec alone, and refuses a write based on an old version', async () => {
    const { jobs } = subject();
    const first = await applied('edited');
    assert.deepEqual([first.metadata.generation, first.spec.job.upgradeMode], [1, 'savepoint']);
    const written = await jobs.writeStatus(first, { observedGeneration: 1 });
    await assert.rejects(jobs.writeStatus(first, { observedGeneration: 2 }), Conflict);
    const edited = await applied('edited', ['x']);
    assert.deepEqual([written.metadata.generation, edited.metadata.generation], [1, 2]);
    assert.deepEqual(edited.status, { observedGeneration: 1 });
  });

  test('keeps a deleted resource until its finalizer goes, and shields a namesake from it', async () => {
    const { jobs, deleteJob, namespace } = subject();
    await jobs.setFinalizer(await applied('deleted'), true);
    await deleteJob('deleted');
    const going = await jobs.fetch(`${namespace}/deleted`);
    assert.deepEqual([typeof going.metadata.deletionTimestamp, going.metadata.generation], ['string', 2]);
    await jobs.setFinalizer(going, false);
    assert.equal(await jobs.fetch(`${namespace}/deleted`), undefined);
    assert.notEqual((await applied('deleted')).metadata.uid, going.metadata.uid);
    await assert.rejects(jobs.writeStatus(going, { observedGeneration: 2 }), Conflict);
  });
}

function hdfs(subject, test) {
  test('creates a file once, with its parents, and removes only an empty folder if asked to', async () => {
    const { clients, folder } = subject();
    const files = clients.hdfs;
    const file = `${folder}/a/b/file`;
    assert.deepEqual([await files.status(file), await files.list(`${folder}/a`)], [undefined, undefined]);
    assert.deepEqual([await files.create(file, 'one'), await files.create(file, 'other')], [true, false]);
    await files.removeIfEmpty(`${folder}/a/b`);
    const [listed] = await files.list(`${folder}/a/b`);
    assert.deepEqual(listed, { ...(await files.status(file)), name: 'file', size: 3, mode: 0o600, isFolder: false });
    await files.setModifiedAt(file, 1_234_567);
    assert.equal((await files.status(file)).modifiedAt, 1_234_567);
    assert.equal(await files.readText(file, 3), 'one');
    await assert.rejects(files.readText(file, 2), { reason: 'FileTooLarge' });
    await assert.rejects(files.list(file), { reason: 'InvalidPath' });
    await files.remove(`${folder}/a/b`);
    await files.remove(`${folder}/a/b`);
    await files.removeIfEmpty(`${folder}/a`);
    assert.equal(await files.status(`${folder}/a`), undefined);
  });
}

/** A session, staged by the operator's own code and ready to submit. */
async function staged({ clients, folder, namespace }) {
  const wish = { spec: hostSpec.parse({}), distribution: clients.cluster.spec.distributions[0].name, files: {} };
  const blueprint = await drawBlueprint(clients, { namespace }, wish);
  const { id: app } = await clients.yarn.newApplication();
  const owner = { kind: 'FlinkSession', namespace, name: 'contract', uid: 'none' };
  const launch = { app, owner, folder: `${folder}/${app}`, archive: `${folder}/${app}/archive` };
  return { ...launch, submission: await stage(clients, blueprint, launch) };
}

function yarn(subject, test) {
  const ended = (app) => subject().eventually(() => subject().clients.yarn.application(app), hasEnded);

  test('does not know an id that it has issued, and lets a fence use it up', async () => {
    const { clients } = subject();
    const { app, submission } = await staged(subject());
    assert.equal(epochOf(app), (await clients.yarn.info()).epoch);
    await clients.yarn.kill(app, 'Unknown.');
    assert.deepEqual([await clients.yarn.application(app), await clients.yarn.containers(app)], [undefined, []]);
    await clients.yarn.fence(app);
    await clients.yarn.submit(submission);
    const { type, state, masterContainer } = await ended(app);
    assert.deepEqual([type, state, masterContainer], ['fence', 'FAILED', undefined]);
  });

  test('fails an application whose staged files have gone', async () => {
    const { clients } = subject();
    const { app, folder, submission } = await staged(subject());
    await clients.hdfs.remove(folder);
    await clients.yarn.submit(submission);
    const { state, diagnostics } = await ended(app);
    assert.equal(state, 'FAILED');
    assert.match(diagnostics, /exitCode: -1000/);
  });
}

/** One cluster serves all of these, in order. */
function flink(subject, test) {
  let host, master, cluster, jar, first, savepoint;

  const request = (args = [], more = {}) => ({
    id: subject().ids(),
    args,
    parallelism: 1,
    allowNonRestoredState: false,
    settings: { 'execution.checkpointing.dir': `${subject().folder}/checkpoints` },
    ...more,
  });
  const until = (id, condition) =>
    subject().eventually(async () => (await cluster.jobs()).find((job) => job.id === id), condition);
  const checkpointOf = (id) => subject().eventually(async () => (await cluster.checkpoints(id)).latest, Boolean);
  const finishedCheckpoints = async (id) => {
    const { clients, folder } = subject();
    const names = ((await clients.hdfs.list(`${folder}/checkpoints/${id}`)) ?? []).map(({ name }) => name);
    const found = names.map((name) => clients.hdfs.status(`${folder}/checkpoints/${id}/${name}/_metadata`));
    return (await Promise.all(found)).filter(Boolean).length;
  };
  async function outcomeOf(id, verb, trigger = subject().ids()) {
    await cluster[verb](id, { trigger, folder: `${subject().folder}/savepoints`, format: 'native' });
    return subject().eventually(
      () => cluster.savepoint(id, trigger),
      ({ is }) => is !== 'pending',
    );
  }

  test('boots once from a submission that is sent twice, and knows its application', async () => {
    const { clients, eventually } = subject();
    host = await staged(subject());
    await clients.yarn.submit(host.submission);
    await clients.yarn.submit({ ...host.submission, name: 'again' });
    const report = await eventually(
      () => clients.yarn.application(host.app),
      ({ masterAddress, state }) => masterAddress && state === 'RUNNING',
    );
    master = report.masterContainer;
    cluster = clients.flink(report.masterAddress);
    assert.deepEqual([report.name, report.queue], [host.submission.name, 'root.default']);
    assert.deepEqual(await clients.yarn.containers(host.app), [master]);
    assert.deepEqual(await clients.yarn.containers(host.app, master.id), [master]);
    const { uptimeMs } = await clients.yarn.node(master.node);
    assert.ok(report.elapsedMs > 0 && uptimeMs > report.elapsedMs, `${report.elapsedMs}, ${uptimeMs}`);
    assert.deepEqual(await eventually(() => cluster.jobs(), Array.isArray), []);
    assert.ok(await isJobManagerOf(cluster, host.app));
  });

  test('tells its version, and its memory once it has fetched the figures', async () => {
    assert.match(await cluster.version(), /^1\.20\.\d+$/);
    assert.equal(await cluster.memory(), undefined);
    const { heap, metaspace, taskManagers } = await subject().eventually(() => cluster.memory(), Boolean);
    assert.deepEqual([metaspace.max, taskManagers], [256 * MiB, []]);
    for (const { used, max } of [heap, metaspace]) assert.ok(used > 0 && used < max);
  });

  test('plans a program without starting it, and refuses one whose main() throws', async () => {
    const { clients, spool, folder } = subject();
    const stored = await storeJar({ clients, spool, folder, references: { namespace: 'a' } }, { uri: subject().jar });
    jar = await cluster.uploadJar('a b', sourceOf(clients, stored.jar));
    assert.deepEqual(await cluster.jars(), [{ id: jar, name: 'a_b.jar' }]);
    assert.equal((await cluster.plan(jar, request()))[0].parallelism, 1);
    await assert.rejects(cluster.plan(jar, request(['--throw', 'No topic'])), { reason: 'MainThrew' });
    await assert.rejects(cluster.run(jar, request(['--throw', 'No topic'])), { message: /No topic/ });
    assert.deepEqual(await cluster.jobs(), []);
  });

  test('runs a job id once, and checkpoints where the job says', async () => {
    first = request();
    assert.deepEqual([await cluster.run(jar, first), await cluster.run(jar, first)], ['started', 'duplicate']);
    await until(first.id, (job) => isProcessing(job));
    const trigger = await cluster.triggerCheckpoint(first.id);
    await subject().eventually(async () => !(await cluster.isCheckpointing(first.id, trigger)), Boolean);
    await subject().eventually(
      () => cluster.flow(first.id),
      (flow) => flow?.recordsIn > 0,
    );
    const { id, path } = await checkpointOf(first.id);
    assert.equal(path, `${subject().folder}/checkpoints/${first.id}/chk-${id}`);
    assert.equal((await cluster.checkpoints(first.id)).restoredFrom, undefined);
    assert.deepEqual([await cluster.isBatch(first.id), await cluster.result(first.id)], [false, undefined]);
    assert.equal((await cluster.checkpointSettings(first.id)).retained, true);
  });

  test('tells its current time in each answer, although it caches the job', async () => {
    const { reportedAt } = await until(first.id, Boolean);
    const times = [reportedAt, await cluster.time(first.id), await cluster.time(first.id)];
    times.push((await until(first.id, Boolean)).reportedAt);
    assert.ok(
      times.slice(1).every((time, index) => time >= times[index]),
      String(times),
    );
  });

  test('ignores a stop under a used trigger id, and deletes the checkpoints of a job that it stops', async () => {
    const { clients, ids, eventually } = subject();
    const trigger = ids();
    assert.equal(await cluster.savepoint(first.id, trigger), undefined);
    const { id: checkpointed } = await checkpointOf(first.id);
    const taken = await outcomeOf(first.id, 'triggerSavepoint', trigger);
    assert.deepEqual(await outcomeOf(first.id, 'stop', trigger), taken);
    assert.ok(isProcessing(await until(first.id, Boolean)));
    savepoint = (await outcomeOf(first.id, 'stop')).path;
    assert.match(savepoint, RegExp(`/savepoints/savepoint-${first.id.slice(0, 6)}-\\w{12}$`));
    const [earlier, later] = await Promise.all(
      [taken.path, savepoint].map(async (path) => checkpointIdIn(await clients.hdfs.open(`${path}/_metadata`))),
    );
    assert.ok(
      earlier > checkpointed && later > earlier && later < checkpointed + 1000,
      `${checkpointed}, ${earlier}, ${later}`,
    );
    assert.equal((await until(first.id, isTerminal)).state, 'FINISHED');
    await eventually(async () => (await finishedCheckpoints(first.id)) === 0, Boolean);
    assert.equal(await cluster.run(jar, first), 'duplicate');
    assert.equal((await outcomeOf(first.id, 'stop')).is, 'failed');
  });

  test('rejects, and lists as failed, a job that cannot restore its state', async () => {
    const renamed = request(['--uid', 'renamed'], { restoreFrom: savepoint });
    await assert.rejects(cluster.run(jar, renamed), { reason: 'JobRejected', message: /Cannot map/ });
    assert.equal((await until(renamed.id, isTerminal)).state, 'FAILED');
  });

  test('restarts a failing job, and keeps the checkpoints of a cancelled one', async () => {
    const failing = request(['--fail', 'Bad record']);
    await cluster.run(jar, failing);
    await subject().eventually(
      () => cluster.failures(failing.id),
      (failures) => failures.length > 1 && /Bad record/.test(failures[0].trace),
    );
    await cluster.cancel(failing.id);
    assert.equal((await until(failing.id, isTerminal)).state, 'CANCELED');

    const restored = request([], { restoreFrom: savepoint });
    await cluster.run(jar, restored);
    await checkpointOf(restored.id);
    assert.equal((await cluster.checkpoints(restored.id)).restoredFrom, savepoint);
    await cluster.cancel(restored.id);
    const ended = await until(restored.id, isTerminal);
    assert.equal(ended.reportedAt, undefined);
    assert.ok((await cluster.time(restored.id)) >= ended.changedAt);
    await cluster.cancel(restored.id);
    assert.equal(await finishedCheckpoints(restored.id), 1);
  });

  test('shuts down as a success, removes its staging folder, and leaves its archives', async () => {
    const { clients, eventually } = subject();
    await cluster.shutDown();
    const { state, finalStatus } = await eventually(() => clients.yarn.application(host.app), hasEnded);
    assert.deepEqual([state, finalStatus], ['FINISHED', 'SUCCEEDED']);
    await eventually(
      () => clients.yarn.containers(host.app),
      ({ length }) => length === 0,
    );
    await eventually(
      () => clients.yarn.node(master.node),
      ({ containers }) => !containers.some((id) => belongsTo(id, host.app)),
    );
    await assert.rejects(cluster.jobs(), NotListening);
    assert.equal(await clients.hdfs.status(`${host.folder}/staging`), undefined);
    const [archived] = await readArchives(clients, { ...host, origin: host }, first.id);
    assert.equal(archived.state, 'FINISHED');
    assert.match(archived.checkpoints.stoppedWith, /\/savepoint-/);
  });
}
