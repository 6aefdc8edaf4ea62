/** What a golden file says of a world. It holds facts, and none of the models' own state, so they are free to change. */
import { START } from '../../sim/clock.ts';
import { JobModel } from '../../sim/models/job.ts';
import { NAME } from '../../sim/stage.ts';
import { PLURALS } from './outcome.ts';

/** The savepoint that each job is taking, which the model does not keep. */
const underWay = new WeakMap();
// oxlint-disable-next-line typescript/unbound-method
const { savepoint } = JobModel.prototype;
JobModel.prototype.savepoint = function (request, stops, report) {
  underWay.set(this, { request, stops });
  savepoint.call(this, request, stops, (outcome) => {
    underWay.delete(this);
    report(outcome);
  });
};

function filesOf({ hdfs }, folder) {
  const all = hdfs.list(folder);
  // Only the newest entry of a journal is ever read.
  const kept = folder.endsWith('/runs') ? all.toSorted((a, b) => b.name - a.name).slice(0, 1) : all;
  return kept.flatMap(({ name, isFolder, modifiedAt: at, mode }) => {
    // The model keeps each other file system as a folder in the root of the first.
    const path = name.includes('://') ? name : `${folder}/${name}`;
    if (!isFolder) return [{ path, at, mode, text: hdfs.readText(path) }];
    const below = filesOf({ hdfs }, path);
    return below.length > 0 && mode === 0o755 ? below : [{ path, at: START, mode }, ...below];
  });
}

const jobOf = (job) => ({
  request: job.request,
  jar: job.program.jar,
  isWarmUp: job.program.isWarmUp,
  width: job.vertices.required,
  isProcessing: job.isProcessing,
  checkpoint: job.latest?.id,
  savepoint: underWay.get(job),
});

/** The last job of a JobManager that has no live one. */
function endedJobOf({ liveJobs, known }) {
  const job = liveJobs.length === 0 && [...known.values()].at(-1);
  if (!job) return undefined;
  const { request, program, state, since, endedAt, failures } = job;
  return { request, jar: program.jar, isWarmUp: program.isWarmUp, end: { state, since, endedAt, failures } };
}

function applicationOf({ yarn }, app) {
  const { submission, cluster, report, isForeign, master } = app;
  if (!yarn.live.includes(app)) {
    const { id, name, type, queue, tags, resources } = submission;
    const end = [report.state, report.finalStatus, report.diagnostics];
    return { submission: { id, name, type, queue, tags, resources }, cluster, end };
  }
  const manager = master?.process;
  const jobManager = manager && {
    address: manager.address,
    taskManagers: manager.overview().taskManagers,
    jars: [...manager.uploads.values()],
    jobs: manager.liveJobs.map(jobOf),
    endedJob: endedJobOf(manager),
  };
  return { submission, cluster, isForeign, jobManager };
}

export function capture(stage) {
  const { clock, yarn, kubernetes, promises, inputRate } = stage;
  return {
    at: clock.now(),
    inputRate,
    isKerberised: stage.kerberos && true,
    yarn: { epoch: yarn.epoch, issued: Number(yarn.newApplication().id.split('_')[2]) },
    /** Where the job's next run may start. */
    starts: [...promises.line(NAME).starts],
    otherStarts: kubernetes
      .list('flinkjobs')
      .filter(({ metadata }) => metadata.name !== NAME)
      .map(({ metadata: { name } }) => ({ name, starts: [...promises.line(name).starts] })),
    resources: ['yarnclusters', ...PLURALS, 'configmaps'].flatMap((plural) =>
      kubernetes.list(plural).map((resource) => ({ plural, resource })),
    ),
    files: filesOf(stage, ''),
    applications: yarn.history.map((app) => applicationOf(stage, app)),
  };
}
