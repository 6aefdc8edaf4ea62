/** Rebuilds the world of a golden file in today's models, through their ordinary methods. */
import assert from 'node:assert/strict';
import { keyOf } from '../../src/kube/store.ts';
import { SECOND } from '../../src/runtime/clock.ts';
import { KERBEROS } from '../released/recorder/outcome.ts';
import { FAR } from './models/hdfs.ts';
import { warmUp } from './models/java.ts';
import { JobModel } from './models/job.ts';
import { KINDS } from './models/kubernetes.ts';
import { programOf } from './models/program.ts';
import { HEADER, headerOf } from './models/snapshots.ts';
import { NAME } from './stage.ts';
import { compilerOf } from './world.ts';

/** Each at its own time, which YARN checks and which goes into a host's hash. */
async function writeFiles(stage, files) {
  const { hdfs, clock } = stage;
  for (const { path, at, mode, text } of files.toSorted((a, b) => a.at - b.at)) {
    await stage.wait(at - clock.now());
    if (text === undefined) hdfs.makeFolder(path, mode);
    else {
      hdfs.erase(path);
      hdfs.create(path, text, mode);
    }
  }
}

/** A checkpoint that is taken again has other shared files. This puts the recorded ones in their place. */
function restoreCheckpoint({ hdfs }, { id, latest }, files) {
  const own = files.filter(({ path, text }) => path.includes(`/checkpoints/${id}/`) && text !== undefined);
  if (!own.some(({ path }) => path.includes('/shared/'))) return;
  hdfs.erase(latest.path.replace(/\/chk-\d+$/, ''));
  for (const { path, text } of own) hdfs.create(path.replace(/chk-\d+/, `chk-${latest.id}`), text);
}

async function startJob(stage, manager, { request, jar, width, isProcessing, checkpoint }, files) {
  const { hdfs, promises } = stage;
  const program = programOf(jar, request.args);
  if (program.name) promises.line(program.name).starts.add(request.restoreFrom ?? 'empty');
  // What it started from may have been pruned since.
  const isPruned = request.restoreFrom && !hdfs.exists(request.restoreFrom);
  if (isPruned) hdfs.create(`${request.restoreFrom}/_metadata`, program.uid);
  if (!manager.boots) manager.start(request, program);
  await stage.until(() => manager.known.has(request.id));
  if (isPruned) hdfs.erase(request.restoreFrom);

  const job = manager.known.get(request.id);
  if (width !== request.parallelism) manager.require(job.id, { source: 1, work: width });
  if (isProcessing) await stage.until(() => job.isSteady && job.vertices.width === width);
  // The model numbers checkpoints itself, so it takes them all again.
  while ((job.latest?.id ?? 0) < checkpoint) {
    const { latest } = job;
    job.checkpoint();
    await stage.until(() => job.latest !== latest);
  }
  if (job.latest) restoreCheckpoint(stage, job, files);
}

/** A warm-up runs again, since its TaskManagers outlast it. A gate starts its own. */
function putEndedJob(manager, { request, jar, isWarmUp, end }) {
  if (isWarmUp) {
    if (!manager.boots) warmUp(manager, request);
    return;
  }
  const job = Object.assign(new JobModel(manager, request, programOf(jar, request.args)), end);
  for (const jobs of [manager.known, manager.app.jobs]) jobs.set(job.id, job);
}

async function startCluster(stage, { submission, cluster, isForeign, jobManager }, files) {
  const { address, taskManagers, jars, jobs, endedJob } = jobManager;
  const { yarn } = stage;
  const { ports } = yarn.machine(address);
  const lower = Array.from({ length: address.split(':')[1] - 8081 }, (_, n) => 8081 + n);
  const reserved = lower.filter((port) => !ports.has(port));
  for (const port of reserved) ports.set(port, { isListening: true });
  yarn.submit(submission, cluster);
  const app = Object.assign(yarn.history.at(-1), { isForeign });
  await stage.until(() => app.master?.process);
  for (const port of reserved) ports.delete(port);

  const manager = app.master.process;
  assert.equal(manager.address, address);
  for (const { name, text } of jars) manager.uploadJar(name, text);
  if (endedJob) putEndedJob(manager, endedJob);
  for (const job of jobs) {
    if (job.isWarmUp) warmUp(manager, job.request);
    else await startJob(stage, manager, job, files);
  }
  if (taskManagers > 0 && (!endedJob || endedJob.isWarmUp))
    await stage.until(() => manager.overview().taskManagers > 0);
}

async function startApplications(stage, { applications, files }) {
  const { yarn } = stage;
  for (const { submission, cluster, end } of applications.filter(({ end }) => end)) {
    yarn.submit(submission, cluster);
    yarn.end(yarn.history.at(-1), ...end);
  }
  const live = applications.filter(({ end }) => !end);
  for (const app of live.filter(({ jobManager }) => jobManager)) await startCluster(stage, app, files);
  // What was under way comes last, so that it still is.
  for (const { submission, cluster } of live.filter(({ jobManager }) => !jobManager)) yarn.submit(submission, cluster);
  stage.savepoints = { takes: 10 * SECOND };
  for (const { address, jobs } of live.flatMap(({ jobManager }) => jobManager ?? [])) {
    const manager = stage.jobManagers.find((each) => each.address === address);
    for (const { request, savepoint } of jobs.filter(({ savepoint }) => savepoint)) {
      manager[savepoint.stops ? 'stop' : 'triggerSavepoint'](request.id, savepoint.request);
    }
  }
  stage.savepoints = {};
}

/** As the API server serves them under today's CRDs: with new defaults, and at the same generation. */
function storeResources({ kubernetes, user }, resources) {
  kubernetes.wipe();
  for (const { plural, resource } of resources) {
    const kind = Object.values(KINDS).find((each) => each.plural === plural);
    const saved = kubernetes.save(plural, { ...resource, ...(kind && { spec: kind.spec.parse(resource.spec) }) });
    // The promises learn from this which ids have been saved.
    if (saved.status) kubernetes.writeStatus(plural, keyOf(saved), { body: saved });
    const { namespace, name, ownerReferences } = resource.metadata;
    if (kind && !ownerReferences)
      user.manifests.set(`${plural}/${name}`, { plural, metadata: { namespace, name }, spec: resource.spec });
  }
}

/** Flink begins each `_metadata` with a header, which the models of some releases left out. */
const withHeader = (file) =>
  file.path.endsWith('/_metadata') && !file.text.startsWith(HEADER) ? { ...file, text: headerOf(0) + file.text } : file;

/** Leaves the world with no operator. */
export async function rebuild(stage, recorded) {
  const golden = { ...recorded, files: recorded.files.map(withHeader) };
  const { yarn, clock, promises } = stage;
  stage.stopOperators();
  if (golden.resources.some(({ resource }) => resource.metadata.name === FAR)) stage.user.farCluster();
  // A distribution's files are in each host's hash, so it has a compiler only if the golden file has.
  for (const version of ['1.20.3', '2.3.0']) stage.hdfs.erase(compilerOf(version));
  const jobs = golden.applications.flatMap(({ jobManager }) => jobManager?.jobs ?? []);
  const isRetaken = ({ path }) => jobs.some(({ request }) => path.includes(`/${request.id}/chk-`));
  await writeFiles(
    stage,
    golden.files.filter((file) => !isRetaken(file)),
  );
  await stage.wait(golden.at - clock.now());

  if (golden.isKerberised) stage.kerberos = KERBEROS;
  stage.inputRate = golden.inputRate;
  promises.line(NAME).starts = new Set(golden.starts);
  for (const { name, starts } of golden.otherStarts ?? []) promises.line(name).starts = new Set(starts);
  yarn.epoch = golden.yarn.epoch;
  for (let n = 0; n < golden.yarn.issued; n++) yarn.newApplication();
  for (const node of yarn.machines)
    node.isActive = node === yarn.machines.find(({ cluster }) => cluster === node.cluster);
  storeResources(stage, golden.resources);
  await startApplications(stage, golden);
}
