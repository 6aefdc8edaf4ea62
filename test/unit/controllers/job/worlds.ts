/** Situations of one FlinkJob, built by hand. Each function takes a world and gives it with one more fact. */
import { digestOfInputs, planInputsOf } from '../../../../src/controllers/job/plan/inputs.ts';
import { policyIn } from '../../../../src/controllers/job/policy.ts';
import { flinkJobSpec } from '../../../../src/api/flink-job.ts';
import { runSpecOf } from '../../../../src/controllers/hosts/run-spec.ts';
import { blankLedger } from '../../../../src/ledger/hosting.ts';

export const NOW = 1_000_000_000;
export const [OLD_APP, NEW_APP, PREFLIGHT_APP] = ['application_1_1', 'application_1_2', 'application_1_3'];
export const [RUN, FRESH] = ['a', 'f'].map((digit) => digit.repeat(32));
export const HOME = { cluster: 'default', folder: 'hdfs://ns/orders' };
export const CHECKPOINT = { kind: 'checkpoint', path: `${HOME.folder}/checkpoints/${RUN}/chk-7` };
export const TROUBLE = { reason: 'MainThrew', message: 'No such topic.' };
export const SILENT = { is: 'unreachable', problem: { reason: 'YarnUnreachable', message: 'No answer.' } };

export const present = (value) => ({ is: 'present', value });

const specOf = (name, { job, ...rest } = {}) =>
  flinkJobSpec.parse({ ...rest, job: { jarURI: `hdfs:///${name}.jar`, ...job } });

const revisionOf = (name, spec) => ({
  spec: runSpecOf(specOf(name, spec)),
  policy: policyIn(specOf(name, spec)),
  distribution: '1.20',
  files: {},
  folder: `${HOME.folder}/files/${name}`,
  jar: { uri: `${HOME.folder}/files/${name}/job.jar`, sha256: name, size: 1, modifiedAt: 1 },
  entryClass: 'Main',
});

export const hostOf = (app, more) => ({
  app,
  cluster: 'default',
  owned: true,
  stage: 'seen',
  since: NOW,
  origin: { revision: 'old', hash: 'h', folder: `${HOME.folder}/hosts/${app}`, queue: 'default', slots: 1 },
  archive: `${HOME.folder}/archive`,
  graceMs: 60_000,
  loads: 1,
  nodes: [],
  ...more,
});

export const jobOf = (state = 'RUNNING') => ({
  id: RUN,
  name: 'counter',
  state,
  tasks: { total: 1, waiting: 0, restoring: 0, running: Number(state === 'RUNNING'), finished: 0 },
});

export const withFacts = (facts) => (world) => ({ ...world, ...facts });
export const withLedger = (change) => (world) => ({ ...world, ledger: { ...world.ledger, ...change } });
export const withRun = (change) => (world) => withLedger({ run: { ...world.ledger.run, ...change } })(world);

export const withMetadata = (change) => (world) => ({
  ...world,
  resource: { ...world.resource, metadata: { ...world.resource.metadata, ...change } },
});

/** The spec names the jar `old` or `new`. */
export const withSpec = (name, more) => (world) => {
  const spec = specOf(name, more);
  return { ...world, declared: runSpecOf(spec), resource: { ...world.resource, spec } };
};

export const withRevision = (name, spec) => (world) =>
  withLedger({ revisions: { ...world.ledger.revisions, [name]: revisionOf(name, spec) } })(world);

export const withView = (app, view) => (world) => ({
  ...world,
  hosts: { ...world.hosts, [app]: { ...world.hosts[app], ...view } },
});

export const withJobs = (app, jobs, freeSlots = 0) =>
  withView(app, { jobManager: present({ address: 'node:8081', jobs, taskManagers: 1, slots: 1, freeSlots }) });

export const withReport = (app, state) =>
  withView(app, { report: present({ id: app, state, diagnostics: '', queue: 'default', allocatedMb: 0 }) });

/** YARN has accepted it, and it has no JobManager yet. */
export const withHost = (app, more) => (world) =>
  given(
    world,
    withLedger({ hosts: [...world.ledger.hosts.filter((host) => host.app !== app), hostOf(app, more)] }),
    withView(app, { jobManager: { is: 'absent' } }),
    withReport(app, 'ACCEPTED'),
  );

export const withPlan = (revision, plan) => (world) =>
  withLedger({
    plan: {
      revision,
      inputs: digestOfInputs(planInputsOf(world, revision)),
      todo: [],
      path: 'in-place',
      host: hostOf(OLD_APP),
      fitsInstead: true,
      checkpointDir: `${HOME.folder}/checkpoints`,
      sameRuntime: true,
      ...plan,
    },
  })(world);

export const withOutcome = (key, outcome) => (world) => ({
  ...world,
  attempts: new Map([...world.attempts, [key, { running: false, outcome }]]),
});

export const given = (world, ...facts) => facts.reduce((known, fact) => fact(known), world);

export const suspended = withSpec('old', { job: { state: 'suspended' } });
export const deleted = withMetadata({ deletionTimestamp: '2026-01-01T00:00:00Z' });

/** It has a state folder on HDFS, and nothing else yet. */
export const created = withSpec('old')({
  now: NOW,
  attempts: new Map(),
  resource: { kind: 'FlinkJob', metadata: { namespace: 'team', name: 'orders', uid: 'uid', generation: 1 } },
  ledger: { ...blankLedger('uid'), stateFolders: [HOME], revisions: {}, past: [], rejected: {}, restarts: [] },
  location: { stateFolder: HOME, generation: 1 },
  hosts: {},
  freshId: FRESH,
  details: {},
  sessionLeases: {},
  sessions: {},
  crowded: [],
  turns: [],
  mayMove: true,
  canList: () => true,
  warming: () => [],
  isSuspending: () => false,
});

export const running = given(
  created,
  withRevision('old'),
  withHost(OLD_APP, { address: 'node:8081' }),
  withReport(OLD_APP, 'RUNNING'),
  withJobs(OLD_APP, [jobOf()]),
  withLedger({ lastGoodRevision: 'old' }),
  withRun({
    id: RUN,
    app: OLD_APP,
    revision: 'old',
    since: NOW,
    stage: 'live',
    from: 'empty',
    allowNonRestoredState: false,
    checkpointsIn: `${HOME.folder}/checkpoints/${RUN}`,
    stopsIn: `${HOME.folder}/savepoints/${RUN}`,
    checkpoints: 'retained',
    processingSince: NOW,
    checkpointed: true,
    stable: true,
  }),
);

/** The spec names a new jar, which has been fetched. */
export const edited = given(running, withSpec('new'), withRevision('new'));

/** The run has failed, its end is proved, and its checkpoint has been found. */
export const crashed = given(
  running,
  withRun({ stage: 'concluded', ending: { outcome: 'failed', at: NOW, cause: TROUBLE }, resume: CHECKPOINT }),
);

export const loadOn = (app) => ({ is: 'load', app });
export const withoutHosts = withLedger({ hosts: [] });
export const handover = withPlan('new', { path: 'handover', host: hostOf(NEW_APP) });
export const withPreflight = withPlan('new', {
  todo: [{ is: 'preflight', host: hostOf(PREFLIGHT_APP) }, loadOn(OLD_APP)],
});

/** The job's host is worn out, and a successor for the same revision is planned and up. */
export const renewing = given(
  running,
  withLedger({ hosts: [hostOf(OLD_APP, { address: 'node:8081', renewal: { at: NOW } })] }),
  withPlan('old', { path: 'handover', host: hostOf(NEW_APP), todo: [loadOn(NEW_APP)] }),
  withHost(NEW_APP),
  withJobs(NEW_APP, []),
);

/** The live run can be rescaled in place, and the spec asks for that. */
export const rescaled = given(
  running,
  withSpec('old', { job: { parallelism: 2 } }),
  withLedger({ revisions: { old: { ...revisionOf('old'), shape: { submitted: 1, follows: ['v'], elastic: true } } } }),
  withFacts({
    layout: { vertices: [{ id: 'v', name: 'v', parallelism: 1, maxParallelism: 128 }], required: { v: 1 } },
  }),
);
