/** What a user may do next. Each takes the user, a FlinkJob's name and a source of chance. */
import { PAUSED } from '../../src/api/annotations.ts';
import { SECOND } from '../../src/runtime/clock.ts';
import { isLive } from './facts.ts';
import { crash, hasLostRecords } from './faults.ts';
import { FAR } from './models/hdfs.ts';
import { operatorNameOf } from './models/java.ts';
import { PASSWORD } from './models/job-faults.ts';
import { OtherYarnModel } from './models/other-yarn.ts';
import { FOLDER, INCREMENTAL, JARS, LAKE, NAMESPACE, SAVEPOINT } from './user.ts';

export const SESSION = 'shared';

const OWN_HOST = {
  cluster: null,
  jobManager: null,
  taskManager: null,
  yarn: null,
  files: null,
  flinkVersion: null,
  recovery: null,
  sizing: null,
};

export const MODES = {
  'per-job': () => ({ mode: 'per-job', session: null }),
  application: () => ({ mode: 'application', session: null }),
  session: () => ({ ...OWN_HOST, mode: 'session', session: { name: SESSION, applicationId: null } }),
  attached: ({ world }) => ({
    ...OWN_HOST,
    mode: 'session',
    session: { name: null, applicationId: world.yarn.history.findLast(({ isForeign }) => isForeign).id },
  }),
};

/** Never the one before, even in the same millisecond. */
const nonce = (user) => (user.nonce = Math.max(user.world.clock.now() % 2 ** 31, user.nonce + 1));

const autoscaler = (random) => ({ mode: 'apply', minParallelism: random.between(1, 3) });

/** A change to the host goes on the FlinkSession if the job runs in one. */
const hostEdit = (patchOf) => (user, name, random) =>
  user.get('flinkjobs', name).spec.session ? user.session(SESSION, patchOf(random)) : user.job(name, patchOf(random));

const forAWhile = ({ world }, random, undo) => world.clock.after(random.between(1, 20) * SECOND, undo);

const BAD_JARS = [JARS.corrupt, 'hdfs:///jobs/missing.jar'];
const MULTI_PART = { mode: 'application', session: null, autoscaler: null };
const bounded = (random) => ['--records', String(random.pick([20, 200, 1500]))];
const someUpgradeMode = (random) => random.pick(['savepoint', 'last-state', 'last-state', 'stateless']);

/** Gives the Secret a value that it has never had. */
function rotate(user) {
  const password = `hunter-${user.world.random.hex(8)}`;
  user.world.promises.secrets.push(password);
  user.secret('database', password);
}

export const EDITS = {
  'good program': (user, name, random) => user.job(name, { job: { jarURI: random.pick([JARS.good, JARS.other]) } }, []),
  'bad jar': (user, name, random) => user.job(name, { job: { jarURI: random.pick(BAD_JARS) } }, []),
  'a refused edit that would drop state, and a crash'(user, name, random) {
    const [patch, policy] = random.pick([
      [{}, { upgradeMode: 'stateless' }],
      [MULTI_PART, { multiPart: true }],
      [{}, { savepointRedeployNonce: nonce(user) }],
    ]);
    const jarURI = random.pick([...BAD_JARS, JARS.good]);
    user.job(name, { ...patch, job: { ...policy, jarURI } }, jarURI === JARS.good ? ['--throw', 'No such topic'] : []);
    forAWhile(user, random, () =>
      user.world.promises
        .line(name)
        .runs.filter(isLive)
        .forEach((run) => crash(run, user.world, random)),
    );
  },
  revert: (user, name, random) => user.revert(name, random.pick(user.earlierManifests(name))),
  'SQL script': (user, name) => user.job(name, { job: { sql: {} } }, []),
  'Python program': (user, name) => user.job(name, { job: { python: { module: 'counter' } } }, []),
  'multi-part program': (user, name, random) =>
    user.job(name, { ...MULTI_PART, job: { multiPart: true } }, bounded(random)),
  'batch job': (user, name, random) =>
    user.job(name, { flinkConfiguration: { 'execution.runtime-mode': 'BATCH' } }, bounded(random)),
  'a Secret is used or rotated'(user, name) {
    rotate(user);
    user.job(name, {
      flinkConfigurationFrom: [{ key: PASSWORD, secretKeyRef: { name: 'database', key: 'password' } }],
    });
  },
  deadline: (user, name, random) => user.job(name, { activeDeadlineSeconds: random.pick([10, 60, null, null]) }),
  "a user's savepoint"(user, name, random) {
    const { kubernetes, trace } = user.world;
    const metadata = { namespace: NAMESPACE, name: `manual-${nonce(user)}` };
    trace.note('user', `creates ${metadata.name} of ${name}`);
    kubernetes.apply('flinksavepoints', { metadata, spec: { jobName: name, disposeOnDelete: random.chance(0.5) } });
    if (random.chance(0.3)) forAWhile(user, random, () => user.delete('flinksavepoints', metadata.name));
  },
  'savepoints to keep': (user, name, random) => user.job(name, { savepoints: { keep: random.between(1, 2) } }),
  'throwing main': (user, name) => user.job(name, {}, ['--throw', 'No such topic']),
  'main fails once': (user, name, random) => user.job(name, {}, ['--throw-on', String(random.between(1, 4))]),
  'main leaks': (user, name) => user.job(name, {}, ['--leak', '30']),
  'main kills its JobManager': (user, name, random) => user.job(name, {}, ['--kill', random.pick(['0', '0', '500'])]),
  'checkpoints are not retained': (user, name) => user.job(name, {}, ['--discards']),
  'jar overwritten': (user, _name, random) => user.overwrite(random.pick([JARS.good, JARS.other])),
  'edit during a restart'(user, name, random) {
    user.world.promises.line(name).runs.at(-1)?.fail('IOException: Connection reset');
    EDITS[random.pick(['good program', 'parallelism', 'suspend or resume'])](user, name, random);
  },
  'unrestorable state': (user, name) => user.job(name, {}, ['--uid', 'renamed']),
  "an operator's state is dropped": (user, name, random) =>
    user.job(
      name,
      { job: { dropState: random.pick([['count'], ['count', 'more', 'renamed'], []]).map(operatorNameOf) } },
      ['--uid', random.pick(['count', 'renamed'])],
    ),
  'a migration': (user, name, random) =>
    user.job(
      name,
      { job: { sql: { migrations: [{ name: `m${random.between(1, 3)}`, script: 'ALTER TABLE t ADD c INT' }] } } },
      [],
    ),
  'jar with its own Janino': (user, name) => user.job(name, {}, ['--own-janino']),
  'crash loop': (user, name) => user.job(name, {}, ['--fail', 'Bad record']),
  'late crashes': (user, name, random) =>
    user.job(name, {}, [
      '--fail',
      'Bad record',
      '--fail-after',
      random.pick(['2000', '15000']),
      '--uid',
      random.pick(['count', 'more']),
    ]),
  'wrong broker': (user, name, random) =>
    user.job(name, {}, ['--deaf', ...random.pick([[], ['--fail', 'No broker answers', '--fail-after', '5000']])]),
  'a program that hangs': (user, name, random) =>
    user.job(name, {}, [
      '--hang',
      random.pick(['main', 'init', 'open', 'record', 'record', 'close']),
      '--hang-after',
      random.pick(['30', '3000']),
    ]),
  'slow restore': (user, name) => user.job(name, {}, ['--restore-ms', '4000']),
  'bounded job that fails': (user, name) => user.job(name, {}, ['--records', '1500', '--fail', 'Bad record']),
  'bounded job': (user, name, random) => user.job(name, {}, bounded(random)),
  parallelism: (user, name, random) => user.job(name, { job: { parallelism: random.between(1, 2) } }),
  autoscaler: (user, name, random) => user.job(name, { autoscaler: random.chance(0.2) ? null : autoscaler(random) }),
  sizing(user, name, random) {
    const mode = user.get('flinkjobs', name).spec.session ? 'off' : random.pick(['apply', 'apply', 'apply', 'advise']);
    user.job(name, { sizing: { mode, window: '1m' } }, random.pick([undefined, ['--needs', '500']]));
  },
  'host memory': hostEdit((random) => ({ taskManager: { memory: random.pick(['1728m', '2g', '2g', '64g']) } })),
  'host queue': hostEdit((random) => ({ yarn: { queue: random.pick(['default', 'small']) } })),
  'host folder': hostEdit((random) => ({
    files: random.chance(0.2) ? null : [{ name: 'deps', uri: FOLDER, as: 'classpath' }],
  })),
  'high availability': hostEdit((random) => ({
    flinkConfiguration: { 'high-availability.type': random.pick(['zookeeper', 'zookeeper', null]) },
  })),
  takeoverAfter: hostEdit((random) => ({
    recovery: random.pick([{ takeoverAfter: '10s' }, { takeoverAfter: '30s' }, null]),
  })),
  standby: hostEdit((random) => ({ recovery: { standby: random.chance(0.8) } })),
  'Flink version': hostEdit((random) => ({ flinkVersion: random.pick(['1.20', '2.3']) })),
  mode: (user, name, random) => user.job(name, random.pick(Object.values(MODES))(user)),
  'suspend or resume': (user, name) => {
    const isRunning = user.get('flinkjobs', name).spec.job.state === 'running';
    user.job(name, { job: { state: isRunning ? 'suspended' : 'running' } });
  },
  restartNonce: (user, name) => user.job(name, { restartNonce: nonce(user) }),
  savepointRedeployNonce: (user, name, random) =>
    user.job(name, {
      job: { savepointRedeployNonce: nonce(user), initialSavepointPath: random.pick([SAVEPOINT, null]) },
    }),
  upgradeMode: (user, name, random) => user.job(name, { job: { upgradeMode: someUpgradeMode(random) } }),
  'upgradeMode alone'(user, name, random) {
    const spec = user.manifestOf(name);
    user.revert(name, { ...spec, job: { ...spec.job, upgradeMode: someUpgradeMode(random) } });
  },
  claimState: (user, name, random) => user.job(name, { job: { claimState: random.chance(0.7) } }),
  'upgrade policy': (user, name, random) =>
    user.job(name, {
      upgrade: {
        strategy: random.pick(['auto', 'new-cluster', 'stop-first']),
        preflight: random.chance(0.7),
        preflightOn: random.pick(['auto', 'auto', 'live']),
        rollback: random.chance(0.7),
        probation: random.pick(['10m', '30s', '0s']),
      },
    }),
  'restart policy': (user, name, random) =>
    user.job(name, {
      restartPolicy: { maxRestarts: random.pick([1, 3, 5]) },
      flinkConfiguration: { 'restart-strategy.type': random.pick(['none', null]) },
    }),
  'deletion policy': (user, name, random) => user.job(name, { deletionPolicy: random.pick(['savepoint', 'cancel']) }),
  'session restart': (user) => user.session(SESSION, { restartNonce: nonce(user) }),
  'object store': (user, name, random) =>
    user.job(name, {
      flinkConfiguration: { 'execution.checkpointing.dir': random.pick([`${LAKE}/checkpoints`, null]) },
    }),
  'another cluster'(user, name) {
    const { session, cluster, adopt } = user.get('flinkjobs', name).spec;
    if (session || adopt || hasLostRecords(user.world)) return;
    user.farCluster();
    user.job(name, { cluster: cluster === FAR ? null : FAR });
  },
  rollout(user, _name, random) {
    const isMissing = random.chance(0.2);
    const path = user.world.publish(random.pick(['1.20.3', '1.20.4']));
    user.patchFlink(isMissing ? 'hdfs:///flink/missing' : path);
    if (isMissing) forAWhile(user, random, () => user.patchFlink(path));
    const [name, paused] = [`rollout-${nonce(user)}`, random.chance(0.2)];
    const limits = { maxConcurrent: random.pick([1, '100%']), maxFailures: random.between(0, 2) };
    user.rollout(name, { ...limits, paused, only: random.pick(['outdated', 'all']) });
    if (paused) forAWhile(user, random, () => user.rollout(name, { paused: false }));
  },
  'session deletion': (user) => user.delete('flinksessions', SESSION),
  maintenance(user, _name, random) {
    user.cluster({ maintenance: random.pick(['hold', 'suspend']) });
    forAWhile(user, random, () => user.cluster({ maintenance: null }));
  },
  'another ResourceManager'(user, _name, random) {
    user.cluster({ endpoints: { resourceManagers: [OtherYarnModel.ADDRESS] } });
    forAWhile(user, random, () => user.cluster({ endpoints: null }));
  },
  pause(user, name, random) {
    user.annotate('flinkjobs', name, { [PAUSED]: 'true' });
    forAWhile(user, random, () => user.get('flinkjobs', name) && user.annotate('flinkjobs', name, { [PAUSED]: null }));
  },
  deletion: (user, name) => user.delete('flinkjobs', name),
};

/** A FlinkJob under a name that is free, perhaps because its namesake has been deleted. */
export function create(user, name, random) {
  const mode = random.pick(Object.keys(MODES));
  user.world.trace.count(`mode ${mode}`);
  if (user.manifests.delete(`flinkjobs/${name}`)) user.world.trace.count('re-creation');
  const previousState = random.pick(['resume', 'resume', 'ignore']);
  const scaling = random.chance(0.25) && { autoscaler: autoscaler(random) };
  // A preflight in a JobManager of its own takes so long that many edits would overtake each other.
  const upgrade = { stableTimeout: '1m', ...random.pick([{}, {}, { preflightOn: 'live' }, { preflight: false }]) };
  const large = random.chance(0.35);
  const job = { previousState, ...(large && { claimState: true, upgradeMode: 'last-state' }) };
  const standby = ['per-job', 'application'].includes(mode) && random.chance(0.2) && { recovery: { standby: true } };
  user.job(name, {
    ...MODES[mode](user),
    ...scaling,
    ...standby,
    ...(large && { flinkConfiguration: INCREMENTAL }),
    job,
    upgrade,
  });
}

/** Creates FlinkJobs that all adopt one job. After a while, those that did not get it are told to run their own. */
export function adoptTogether(user, names, { id, manager, program }, random) {
  const adopt = { applicationId: manager.app.id, jobId: id };
  for (const name of names) user.job(name, { adopt, upgrade: { stableTimeout: '1m' } });
  forAWhile(user, random, () => {
    const losers = names.filter((name) => program.name && name !== program.name && user.get('flinkjobs', name));
    for (const name of losers) user.job(name, { adopt: null });
  });
}
