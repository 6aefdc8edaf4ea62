import { MINUTE, SECOND } from '../runtime/clock.ts';
import type { Http } from '../runtime/http.ts';
import { type Failure, Refused } from '../runtime/problem.ts';
import { readCheckpoints } from './checkpoints.ts';
import { explainProgramError, rootCause } from './errors.ts';
import { readFailures } from './failures.ts';
import { type Flink, isTerminal, type JobId, type JobRequest, type Program, type SavepointRequest } from './flink.ts';
import { readGraph } from './graph.ts';
import { findBlockedTask, hasSuspect } from './hangs.ts';
import { readJvmMemory } from './jvm-memory.ts';
import { withEveryName } from './names.ts';
import * as replies from './replies.ts';
import { type Call, type Complaint, isNotFound, isUnknownRoute, json, multipart, Rest } from './rest.ts';
import { scaling } from './scaling.ts';
import { foreignAmong, jobManagerThreads } from './threads.ts';
import { readPage } from './web-ui.ts';

/** Longer than Flink's own ten seconds for a call within the cluster, so that we get its reason. */
const COMMAND = { timeout: 15 * SECOND };
/** main() may do anything before it starts its job. */
const PROGRAM = { timeout: 5 * MINUTE };
const UPLOAD = { timeout: 2 * MINUTE };

const jobPath = (job: JobId): string => `/jobs/${encodeURIComponent(job)}`;
const jarPath = (jar: string): string => `/jars/${encodeURIComponent(jar)}`;

export function flinkClient(http: Http, baseUrl: string): Flink {
  const rest = new Rest(http, baseUrl);
  // Each poll makes a client. On Node 20, a literal that begins with a spread gets a new hidden class every time.
  return {
    jobs: (onHangUp) => rest.ask('/jobs/overview', replies.jobs, { onHangUp }),
    page: (path) => readPage(rest, path),
    ...observations(rest),
    ...commands(rest),
    ...programs(rest),
    ...warming(rest),
    ...scaling(rest, jobPath),
  };
}

type Observations = Pick<
  Flink,
  | 'configuration'
  | 'overview'
  | 'version'
  | 'memory'
  | 'time'
  | 'graph'
  | 'isBatch'
  | 'result'
  | 'failures'
  | 'mayHang'
  | 'blockedTask'
  | 'foreignThreads'
  | 'mainFailure'
  | 'checkpoints'
  | 'recentCheckpoints'
  | 'checkpointSettings'
  | 'savepoint'
>;

/** Flink 1.20 cannot describe the job that stands in for a main() that has failed in application mode. */
const isStandIn = ({ trace }: Complaint): boolean => /NullPointerException.*JobDetailsInfo\.<init>/s.test(trace);

const outlineOf = (rest: Rest, job: JobId): Promise<replies.Details | undefined> =>
  rest.ask(jobPath(job), replies.details, {}, (complaint): replies.Details | undefined => {
    if (isStandIn(complaint)) return { state: 'FAILED', duration: 0 };
    if (isNotFound(complaint)) return undefined;
    throw rest.failure(complaint);
  });

function observations(rest: Rest): Observations {
  const failures: Flink['failures'] = (job) => readFailures(rest, jobPath(job));
  return {
    configuration: () => rest.ask('/jobmanager/config', replies.configuration),
    overview: () => rest.ask('/overview', replies.overview),
    version: () => rest.ask('/config', replies.version),
    memory: () => readJvmMemory(rest),
    time: async (job) => (await outlineOf(rest, job))?.now,
    graph: (job) => readGraph(rest, jobPath(job)),
    async isBatch(job) {
      const plan = await rest.find(`${jobPath(job)}/plan`, replies.jobType);
      return plan?.type ? plan.type === 'BATCH' : undefined;
    },
    async result(job) {
      // These three answers come from one cached picture of the job. The accumulators are final only once that is.
      const details = await outlineOf(rest, job);
      if (!details || !isTerminal(details)) return undefined;
      const accumulators = await rest.find(`${jobPath(job)}/accumulators`, replies.accumulators);
      const history = details.state === 'FAILED' ? await failures(job) : [];
      return accumulators && replies.resultOf(details, accumulators, history);
    },
    failures,
    async mainFailure() {
      const applications = await rest.find('/applications/overview', replies.applications, {}, isUnknownRoute);
      const failed = applications?.find(({ status }) => status === 'FAILING' || status === 'FAILED');
      const history = failed && (await rest.find(`/applications/${failed.id}/exceptions`, replies.failures));
      return history?.map(({ trace }) => trace).join('\n');
    },
    mayHang: (job, vertices) => hasSuspect(rest, jobPath(job), vertices),
    blockedTask: (job) => findBlockedTask(rest, jobPath(job)),
    foreignThreads: async () => foreignAmong(await jobManagerThreads(rest)),
    checkpoints: (job) => readCheckpoints(rest, jobPath(job)),
    recentCheckpoints: (job) => rest.find(`${jobPath(job)}/checkpoints`, replies.recentCheckpoints),
    checkpointSettings: (job) => rest.find(`${jobPath(job)}/checkpoints/config`, replies.checkpointSettings),
    savepoint: (job, trigger) =>
      rest.find(`${jobPath(job)}/savepoints/${encodeURIComponent(trigger)}`, replies.savepoint),
  };
}

type Commands = Pick<
  Flink,
  'triggerCheckpoint' | 'isCheckpointing' | 'checkpointFailure' | 'triggerSavepoint' | 'stop' | 'cancel' | 'shutDown'
>;

function commands(rest: Rest): Commands {
  const command = async (path: string, call: Call): Promise<void> => {
    await rest.ask(path, replies.anything, { ...COMMAND, ...call });
  };
  const savepoint = ({ trigger, format }: SavepointRequest, fields: object): Call => ({
    ...json({ triggerId: trigger, formatType: format.toUpperCase(), ...fields }),
    repeatable: true,
  });
  const hasEnded = (complaint: Complaint): boolean => isNotFound(complaint) || complaint.status === 409;
  return {
    triggerCheckpoint: (job) => rest.ask(`${jobPath(job)}/checkpoints`, replies.trigger, { ...COMMAND, ...json({}) }),
    isCheckpointing: async (job, trigger) =>
      (await rest.find(`${jobPath(job)}/checkpoints/${trigger}`, replies.progress)) === 'IN_PROGRESS',
    async checkpointFailure(job, trigger) {
      const found = await rest.find(`${jobPath(job)}/checkpoints/${trigger}`, replies.triggeredCheckpoint);
      return found ? found.failure : 'Flink does not know the request.';
    },
    triggerSavepoint: (job, request) =>
      command(
        `${jobPath(job)}/savepoints`,
        savepoint(request, { 'target-directory': request.folder, 'cancel-job': false }),
      ),
    stop: (job, request) =>
      command(`${jobPath(job)}/stop`, savepoint(request, { targetDirectory: request.folder, drain: false })),
    async cancel(job) {
      await rest.find(`${jobPath(job)}?mode=cancel`, replies.anything, { ...COMMAND, method: 'PATCH' }, hasEnded);
    },
    shutDown: () => command('/cluster', { method: 'DELETE' }),
  };
}

type Warming = Pick<Flink, 'warmUp' | 'isWarming'>;

/** Only one request takes Flink to a file system without a job: to dispose of a savepoint, here of one that never was. */
const warming = (rest: Rest): Warming => ({
  warmUp: (folder) =>
    rest.ask('/savepoint-disposal', replies.trigger, json({ 'savepoint-path': `${folder}/warm-up-only` })),
  isWarming: async (trigger) => (await rest.find(`/savepoint-disposal/${trigger}`, replies.progress)) === 'IN_PROGRESS',
});

const MISSING_JAR = /RestHandlerException: (Jar file|File) .+ does not exist/;
const DUPLICATE = /^Caused by: \S+\.Duplicate(Job|Application)SubmissionException/m;
const REJECTED_JOB = /\.JobInitializationException/;

const programBody = ({ entryClass, args, parallelism, settings }: Program): object => ({
  entryClass,
  programArgsList: args,
  parallelism,
  flinkConfiguration: withEveryName(settings),
});

/** Every version takes `restoreMode`. Those before 1.20 refuse its new name, `claimMode`. */
const runBody = (request: JobRequest): object => ({
  ...programBody(request),
  jobId: request.id,
  savepointPath: request.restoreFrom,
  allowNonRestoredState: request.allowNonRestoredState,
  restoreMode: request.claims ? 'CLAIM' : 'NO_CLAIM',
});

function programs(rest: Rest): Pick<Flink, 'jars' | 'uploadJar' | 'deleteJar' | 'plan' | 'run'> {
  const noJars = (): Refused =>
    rest.refused('JarUploadDisabled', 'takes no jars: it is not a session, or its web.submit.enable is false');

  function failUpload(complaint: Complaint): never {
    throw isUnknownRoute(complaint) ? noJars() : rest.failure(complaint);
  }

  /** The status tells little here: Flink gives 400 and 500 both for the program's faults and for its own. */
  function programFailure(complaint: Complaint, { entryClass }: Program): Failure {
    const { trace } = complaint;
    if (isUnknownRoute(complaint)) return noJars();
    const problem = explainProgramError(trace, entryClass);
    if (problem) return new Refused(problem.reason, problem.message);
    if (MISSING_JAR.test(trace)) return rest.unreachable('no longer has the jar that was uploaded');
    if (REJECTED_JOB.test(trace)) return new Refused('JobRejected', `Flink cannot start the job: ${rootCause(trace)}`);
    if (trace.includes('IllegalConfigurationException')) {
      return new Refused('InvalidConfiguration', `Flink refuses the job's configuration: ${rootCause(trace)}`);
    }
    return rest.unreachable(`could not run the program: ${rootCause(trace)}`);
  }

  return {
    jars: () => rest.ask('/jars', replies.jars, COMMAND, failUpload),
    uploadJar(name, content) {
      const filename = `${name.replace(/\.jar$/i, '').replace(/[^\w.-]/g, '_')}.jar`;
      return rest.ask('/jars/upload', replies.uploaded, { ...UPLOAD, ...multipart(filename, content) }, failUpload);
    },
    async deleteJar(jar) {
      const isGone = ({ trace }: Complaint): boolean => MISSING_JAR.test(trace);
      await rest.find(jarPath(jar), replies.anything, { ...COMMAND, method: 'DELETE' }, isGone);
    },
    plan: (jar, program) =>
      rest.ask(`${jarPath(jar)}/plan`, replies.plan, { ...PROGRAM, ...json(programBody(program)) }, (complaint) => {
        throw programFailure(complaint, program);
      }),
    run: (jar, request) =>
      rest.ask(`${jarPath(jar)}/run`, replies.started, { ...PROGRAM, ...json(runBody(request)) }, (complaint) => {
        if (DUPLICATE.test(complaint.trace)) return 'duplicate';
        throw programFailure(complaint, request);
      }),
  };
}
