/** What may go wrong next. Each ends by itself, and returns false if it finds nothing to strike. */
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { FAR } from './models/hdfs.ts';
import { faultOf, NO_BROKER, SAFE_MODE } from './models/job-faults.ts';
import { hasLease } from './models/lease.ts';
import { MISHAP_KINDS, SIDE_EFFECTS } from './models/network.ts';
import { STATE_DIR } from './user.ts';
import { readyOf } from './world.ts';

const aWhile = (random) => random.between(SECOND, random.pick([4, 30]) * SECOND);

const striking = (candidates, strike) => (world, random) => {
  const victim = random.pick(candidates(world));
  if (!victim) return false;
  world.trace.note(
    'fault',
    `it strikes ${victim.id ?? victim.host ?? victim.app?.id ?? victim.metadata?.name ?? victim.service}`,
  );
  return strike(victim, world, random) ?? true;
};

const jobManagers = (world) => world.jobManagers;
/** Few histories have one, so it is struck whenever there is one. */
function preferringHighlyAvailable({ jobManagers: all }) {
  const some = all.filter(({ settings }) => settings['high-availability.type'] === 'zookeeper');
  return some.length > 0 ? some : all;
}
const jobs = (world) => world.jobManagers.flatMap(({ liveJobs }) => liveJobs);
const taskManagers = (world) => jobs(world).flatMap((job) => job.taskManagers ?? []);
const machines = ({ yarn }) => yarn.machines.filter(({ isDead }) => !isDead);
/** docs/guarantees.md excepts the death of a JobManager without a lease. */
const mortalMachines = (world) =>
  machines(world).filter(
    ({ cluster, containers }) =>
      cluster !== FAR && [...containers].every((each) => each !== each.app.master || hasLease(each.app)),
  );

const readyJobs = ({ kubernetes }) =>
  kubernetes.list('flinkjobs').filter((job) => readyOf(job)?.reason === 'Running' && !job.metadata.deletionTimestamp);

/** Status and the journal stand in for each other. With both gone nothing can be known, so a history loses only one. */
const LOSSES = { journal: ['the journal is deleted'], status: ['etcd is lost', 'status goes back to a backup'] };
const unlessLost =
  (what, strike) =>
  (world, ...rest) =>
    !LOSSES[what].some((fault) => world.trace.counts[fault]) &&
    !world.kubernetes.get('yarnclusters', FAR) &&
    Object.assign(world, { mayLoseRecords: true }) &&
    strike(world, ...rest);

/** docs/guarantees.md excepts a loss of status while the journal follows `spec.cluster`, so no history has both. */
export const hasLostRecords = (world) => world.mayLoseRecords === true;

const savepointsThat = (how) => (world, random) => {
  world.savepoints = how(random);
  world.clock.after(3 * aWhile(random), () => {
    world.savepoints = {};
  });
};

/** Every job fails now, and after each start, until the time is up. */
function failJobs(world, fault, time) {
  Object.assign(world, fault);
  for (const job of jobs(world)) job.fail(faultOf(job));
  world.clock.after(time, () => Object.keys(fault).forEach((key) => delete world[key]));
}

/** Sets traps that wait for their calls, so they are counted when they spring. */
export const MISHAPS = Object.fromEntries(
  MISHAP_KINDS.map((mishap) => [
    mishap,
    ({ network }, random) => {
      for (let traps = 0; traps < 3; traps += 1) network.trap(mishap, random.pick([...SIDE_EFFECTS, undefined]));
      return false;
    },
  ]),
);

/** Ends a run at one stroke: its JobManager dies, its application is killed, or Flink gives it up. */
export function crash(run, { yarn, trace }, random) {
  const { app, container } = run.manager;
  const how = random.pick(app.isForeign ? ['job'] : ['job', 'JobManager', 'application']);
  trace.note('fault', `the ${how} of ${run.id} dies`);
  if (how === 'job') run.abort('SuppressRestartsException: Unrecoverable failure');
  else if (how === 'JobManager') yarn.exit(container);
  else yarn.kill(app.id, 'Killed by an administrator.');
}

export const FAULTS = {
  'the operator crashes': ({ operators }) => operators.at(-1).crash(),
  'the operator is down for long': (world) => world.downtime(11 * MINUTE),
  'two leaders'(world, random) {
    const old = world.operators.at(-1);
    world.startOperator();
    world.clock.after(random.between(1, 15) * SECOND, () => old.crash());
  },
  'stale reads': ({ kubernetes }, random) => kubernetes.lag(aWhile(random)),
  'missed events': ({ kubernetes }, random) => kubernetes.deafen(aWhile(random)),
  'etcd is lost': unlessLost('journal', (_world, _random, user) => user.rebuildKubernetes()),
  'status goes back to a backup': unlessLost('journal', ({ kubernetes, clock, trace }, random) => {
    const plural = random.pick(['flinkjobs', 'flinkjobs', 'flinksessions']);
    const backup = random.pick(kubernetes.list(plural));
    clock.after(aWhile(random), () => {
      const now = kubernetes.list(plural).find(({ metadata }) => metadata.uid === backup?.metadata.uid);
      if (!now) return;
      trace.note('fault', `the status of ${now.metadata.name} goes back`);
      kubernetes.world.stopOperators();
      kubernetes.save(plural, { ...now, status: backup.status });
      kubernetes.world.ensureOperator();
    });
  }),
  'the journal is deleted': unlessLost(
    'status',
    striking(readyJobs, ({ metadata }, { hdfs }) => hdfs.erase(`${STATE_DIR}/${metadata.name}/runs`)),
  ),
  'work files are deleted': striking(readyJobs, ({ metadata }, world, random) => {
    const { hdfs } = world;
    const work = `${STATE_DIR}/${metadata.name}/work`;
    world.noteBlow('work files', { name: metadata.name, jars: hdfs.leaves(work).map((path) => hdfs.readText(path)) });
    const part = random.pick(['', 'files']);
    for (const { name } of hdfs.list(work) ?? []) hdfs.erase(`${work}/${name}/${part}`);
  }),
  'a server hangs': striking(
    ({ kubernetes, yarn, hdfs }) => [kubernetes, yarn, hdfs, yarn.far, hdfs.far, hdfs.objectStore, ...yarn.machines],
    (server, _world, random) => server.hang(aWhile(random), random.chance(0.3)),
  ),
  'the ResourceManager restarts and forgets': (world) => {
    world.noteBlow('blindness');
    world.yarn.restart();
  },
  'the ResourceManager forgets what has ended': ({ yarn }) => yarn.forgetEnded(),
  'the ResourceManager loads its state': ({ yarn }, random) => yarn.reload(aWhile(random)),
  'the ResourceManager fails over': ({ yarn }, random) => yarn.failOver(aWhile(random)),
  'a slow kill'({ yarn }, random) {
    yarn.nextKill = { takes: random.pick([30, aWhile(random)]), lingers: aWhile(random) };
  },
  'an application is killed from outside': striking(
    ({ yarn }) => yarn.live.filter(({ isForeign }) => !isForeign),
    ({ id }, { yarn }, random) => {
      yarn.nextKill = { lingers: random.pick([100, aWhile(random)]) };
      yarn.kill(id, 'Killed by an administrator.');
    },
  ),
  'a node is cut off': striking(machines, (node, world, random) => {
    const time = 2 * aWhile(random);
    world.noteBlow('blindness', { node: node.address, at: world.clock.now() + time });
    world.yarn.cutOff(node, time);
  }),
  'a node loses some of its links': striking(machines, (node, world, random) => {
    const [time, others] = [2 * aWhile(random), ['hdfs', 'yarn', 'operator'].filter(() => random.chance(0.6))];
    world.trace.note('fault', `it does not reach ${others.join()} for ${time} ms`);
    world.noteBlow('blindness', { node: node.address, at: world.clock.now() + time });
    world.yarn.partition(node, others, time);
    if (others.length === 3) world.yarn.cutOff(node, time);
  }),
  'a node never returns': striking(mortalMachines, (node, world) => {
    world.noteBlow('blindness', { node: node.address, at: Number.POSITIVE_INFINITY });
    world.yarn.powerOff(node);
    world.noteBlow('blindness', { node: world.yarn.addNode().address });
  }),
  'a node is decommissioned': striking(machines, (node, { yarn, clock }, random) => {
    yarn.decommission(node, 3 * aWhile(random));
    if (random.chance(0.2))
      clock.after(aWhile(random), () => Object.assign(node, { isDraining: false }) && yarn.schedule());
  }),
  'a node joins': (world) => world.noteBlow('blindness', { node: world.yarn.addNode().address }),
  'the cluster is full until it pre-empts': ({ yarn }) => yarn.fill(),
  'a NodeManager restarts and forgets': striking(machines, (node, world, random) => {
    const { yarn, clock } = world;
    world.noteBlow('blindness', { node: node.address });
    node.startedAt = clock.now();
    for (const container of node.containers) {
      clock.after(random.between(100, 3 * SECOND), () => yarn.exit(container, 'exitCode: -100'));
    }
  }),
  'a JobManager hangs': striking(jobManagers, (manager, _world, random) => manager.hang(aWhile(random))),
  'a JobManager loses its metrics': striking(jobManagers, (manager) =>
    Object.assign(manager, { hasLostMetrics: true }),
  ),
  'a JobManager dies, and moves if it is highly available': striking(
    preferringHighlyAvailable,
    ({ container }, { yarn }) => yarn.exit(container),
  ),
  'a TaskManager dies': striking(taskManagers, (container, { yarn }) => yarn.exit(container)),
  'a TaskManager is pre-empted': striking(taskManagers, (container, { yarn }) =>
    yarn.exit(container, 'exitCode: -102'),
  ),
  'the sources are idle'(world, random) {
    world.isIdle = true;
    world.clock.after(3 * aWhile(random), () => {
      world.isIdle = false;
    });
  },
  'the broker is down': (world, random) => failJobs(world, { brokerFault: NO_BROKER }, 3 * aWhile(random)),
  'HDFS is in safe mode'(world, random) {
    const time = 3 * aWhile(random);
    world.hdfs.hang(time, true);
    failJobs(world, { storageFault: SAFE_MODE }, time);
  },
  'a job restarts once': striking(jobs, (job) => job.fail('IOException: Connection reset')),
  'a job fails': striking(jobs, (job) => job.abort('SuppressRestartsException: Unrecoverable failure')),
  'savepoints fail': savepointsThat((random) => ({ fault: 'unwritable', restarts: random.chance(0.5) })),
  'stops fail after their savepoint': savepointsThat(() => ({ fault: 'written, but the stop fails' })),
  'savepoints are slow': savepointsThat((random) => ({ takes: aWhile(random) })),
};
