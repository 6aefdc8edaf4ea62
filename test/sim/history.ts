/** One random history: edits and faults, then calm, then the deletion of everything. */
import { HOUR, MINUTE, SECOND } from '../../src/runtime/clock.ts';
import { complaintAboutPair, deletePair, PAIR, PAIR_EDITS, PLURAL, sidesOf } from './blue-green.ts';
import { AFTER_A_CRASH, AFTER_FAULTS, isDownWithoutCause } from './comeback.ts';
import { adoptTogether, create, EDITS, MODES, SESSION } from './edits.ts';
import { isExcused } from './excuses.ts';
import { factsOf, isHealthy } from './facts.ts';
import { crash, FAULTS, MISHAPS } from './faults.ts';
import { complaintAboutPruning, leftovers, neglectOf } from './leftovers.ts';
import { MISHAP_KINDS, SIDE_EFFECTS } from './models/network.ts';
import { programOf } from './models/program.ts';
import { RandomUser } from './random-user.ts';
import { complaintAbout, complaintAboutRollout, complaintAboutSavepoint } from './settled.ts';
import { ownerOf } from './specs.ts';
import { startStranger } from './stranger.ts';
import { NAMESPACE, TIMEOUTS } from './user.ts';
import { readyOf, World } from './world.ts';

export const STEPS = 200;
const NAMES = ['a', 'b'];
/** Longer than any fault lasts. */
const FAULTS_END = 2 * MINUTE;
const PATIENCE = 30 * MINUTE;
const QUIET = 70 * SECOND;

/** All that has to occur somewhere in a batch of histories. */
export const EVERYTHING = [
  ...Object.keys({ ...EDITS, ...PAIR_EDITS, ...FAULTS }),
  ...MISHAP_KINDS,
  ...SIDE_EFFECTS.flatMap((call) => [`crash before: ${call}`, `crash after: ${call}`]),
  ...Object.keys(MODES).map((mode) => `mode ${mode}`),
  're-creation',
  'Kerberos',
  'clock skew',
  'a settled job crashes',
  'state is dropped on request',
  'a job is adopted',
  'a main() kills its JobManager',
  'a main() fails once',
  'a cutover',
  'a job is resized',
  'a gate opens',
  'a snapshot is claimed',
  'a job warms TaskManagers up',
  'a preflight finds that state will not fit',
  'containers outlive their kill',
  'a JobManager moves',
  'a JobManager answers through HDFS',
  'a lease runs out',
  'reason NotProgressing',
  'savepoint unwritable',
  'savepoint written, but the stop fails',
];

/** A session of somebody else's, with a job in it, beside ours. */
function startBystander(world) {
  const app = world.launchForeignSession(TIMEOUTS);
  world.clock.after(SECOND, () => {
    const id = world.random.hex(32);
    app.master?.process?.start({ id, parallelism: 1, settings: {} }, programOf('', []));
    if (app.jobs?.has(id)) app.jobs.get(id).isForeign = true;
  });
}

/** Each history draws on its own part of the kinds, which gets further into corners than an even mix does. */
const someOf = (kinds, random, share) => Object.entries(kinds).filter(() => random.chance(share));

async function disturb(world, user) {
  const { story, trace, clock, promises } = world;
  const edits = [['good program', EDITS['good program']], ...someOf(EDITS, story, 0.4)];
  const faults = [...someOf(MISHAPS, story, 0.5), ...someOf(FAULTS, story, story.pick([0.1, 0.3]))];
  const adopts = story.chance(0.08);
  const names = NAMES.slice(0, adopts ? 2 : story.pick([1, 1, 2]));
  if (adopts) adoptTogether(user, names, await startStranger(world), story);
  // In a busy history troubles pile up. In a calm one, each meets a job that has got somewhere.
  const calmness = story.pick([1, 2, 4, 4]);
  // A trap that is set by chance seldom meets one of the rarer calls.
  if (story.chance(0.3)) {
    for (const call of SIDE_EFFECTS) world.network.trap(story.pick(['crash before', 'crash after']), call);
  }

  const pairEdits = story.chance(0.2) && [Object.entries(PAIR_EDITS)[0], ...someOf(PAIR_EDITS, story, 0.4)];

  function editPair(random) {
    if (!user.get(PLURAL, PAIR)) return user.blueGreen(PAIR);
    const [kind, change] = random.pick(pairEdits);
    trace.count(kind);
    return change(user, random);
  }

  function edit(random) {
    if (pairEdits && random.chance(0.6)) return editPair(random);
    const name = random.pick(names);
    const job = user.get('flinkjobs', name);
    if (!world.yarn.live.some(({ isForeign }) => isForeign)) startBystander(world);
    if (!job) return create(user, name, random);
    if (job.spec.session?.name && !user.get('flinksessions', SESSION)) return user.session(SESSION);
    const [kind, change] = random.pick(edits);
    trace.count(kind);
    return change(user, name, random);
  }

  async function fault(random) {
    const [kind, strike] = random.pick(faults) ?? [];
    if (kind in FAULTS) trace.note('fault', kind);
    if (strike && (await strike(world, random, user)) !== false) trace.count(kind);
  }

  for (let step = 0; step < STEPS && promises.broken.length === 0; step += 1) {
    const [draw, random] = [story.next() * calmness, story.fork()];
    if (step < 3 || draw < 0.1) edit(random);
    else if (draw < 0.25) await fault(random);
    await clock.advance(story.between(0, story.pick([20, 200, 200, 1000, 2000])));
  }
}

const resourcesOf = (world) =>
  [...world.kubernetes.list('flinkjobs'), ...world.kubernetes.list('flinksessions')].filter(
    (each) => !sidesOf(world).includes(each),
  );

/** Takes the way out that `EndUnproven` names, as a person would: after looking at the machines. */
function vouchForEnds(world, user) {
  const living = world.yarn.machines.flatMap(({ containers }) => [...containers].map(({ app }) => app.id));
  for (const job of world.kubernetes.list('flinkjobs')) {
    const { name } = job.metadata;
    const { reason, message } = readyOf(job) ?? {};
    const [, app] = /assume-ended=(application_\w+)/.exec(message) ?? [];
    if (reason !== 'EndUnproven' || living.includes(app)) continue;
    if (isExcused('An end that cannot be proved', factsOf(world, name), app))
      user.annotate('flinkjobs', name, { 'flinkyarn.io/assume-ended': app });
  }
}

/** Takes the way out that `NotProgressing` names, as the owner of such a session would. */
function freeForeignSessions(world) {
  for (const { metadata, status } of world.kubernetes.list('flinkjobs')) {
    const [, app] = /Only the end of (application_\w+)/.exec(readyOf({ status })?.message) ?? [];
    if (app && isExcused("A job that hangs in another's session", factsOf(world, metadata.name), app))
      world.yarn.kill(app, 'Restarted by its owner.');
  }
}

/** In one QUIET: a note or two of its failures, each in status, the journal and the history. */
const WRITES_OF_A_CRASH_LOOP = 16;

/** The name of the resource that a write is for. */
function subjectOf({ yarn }, { name, args: [first, second], server }) {
  if (name.startsWith('kubernetes.'))
    return second
      .split('/')
      .at(-1)
      .replace(/-flink-client$/, '');
  if (name.startsWith('hdfs.')) return first.split(`/${NAMESPACE}/`)[1]?.split('/')[0];
  const app = server.app ?? yarn.history.find(({ id }) => id === (first.id ?? first));
  return app && ownerOf(app);
}

/** The writes that the fifth promise does not allow. */
function noiseIn(world, writes) {
  const subjects = writes.map((write) => subjectOf(world, write));
  return [...new Set(subjects)].flatMap((name) => {
    const facts = factsOf(world, name);
    const all = writes.filter((_, index) => subjects[index] === name);
    const peaks = all.filter(({ args }) => /\/memory\/\d+\.json$/.test(args[0]));
    const areFew = peaks.length > 0 && isExcused('The peaks of memory', facts, { writes: peaks.length, time: QUIET });
    const own = areFew ? all.filter((write) => !peaks.includes(write)) : all;
    // The status of a session lists the states of its jobs.
    const runs = new Set([facts.live, ...facts.apps.flatMap(({ master }) => master?.process?.liveJobs ?? [])]);
    const isAllowed = own.length <= WRITES_OF_A_CRASH_LOOP * [...runs].filter((run) => run?.program.fails).length;
    return isAllowed || isExcused('A move that keeps failing', facts) ? [] : own;
  });
}

/** Waits until nothing is wrong and nothing has been written for a while. Each complaint is a promise and its breach. */
async function calm(world, complaints) {
  const { clock, network, promises } = world;
  const deadline = clock.now() + PATIENCE;
  while (promises.broken.length === 0) {
    const before = network.effects.length;
    await clock.advance(QUIET);
    const [complaint] = complaints();
    const noise = complaint ? [] : noiseIn(world, network.effects.slice(before));
    if (!complaint && noise.length === 0) return;
    if (clock.now() < deadline) continue;
    promises.break(
      ...(complaint ?? [
        'Quiet',
        `${[...new Set(noise.map((write) => `${write.name} for ${subjectOf(world, write)}`))].join(', ')} go on`,
      ]),
    );
  }
}

const breaches = (promise, resources, complain) =>
  resources.flatMap((resource) => complain(resource) ?? []).map((how) => [promise, how]);

/** Waits until all is true and quiet. What could work has to do so within the given time. */
export async function rest(world, user, time) {
  const { kubernetes, promises, clock } = world;
  const isDown = (resource) => isDownWithoutCause(world, resource);
  const outage = (resource) =>
    isDown(resource)
      ? `${resource.kind} ${resource.metadata.name} does not work, although it could. It says ${readyOf(resource)?.reason}: ${readyOf(resource)?.message}`
      : undefined;
  const outages = () => breaches('It comes back by itself', resourcesOf(world), outage);
  const callOff = clock.after(time, () => outages().forEach((breach) => promises.break(...breach)));
  await calm(world, () => {
    vouchForEnds(world, user);
    freeForeignSessions(world);
    return [
      ...outages(),
      ...breaches('True status', resourcesOf(world), (each) => complaintAbout(user, each)),
      ...breaches('True status', kubernetes.list(PLURAL), (each) => complaintAboutPair(user, each)),
      ...breaches('True status', kubernetes.list('flinkrollouts'), (each) => complaintAboutRollout(user, each)),
      ...breaches('True status', kubernetes.list('flinksavepoints'), (each) => complaintAboutSavepoint(user, each)),
      ...breaches('Nothing left behind', resourcesOf(world), (each) => complaintAboutPruning(world, each)),
    ];
  });
  callOff();
  if (promises.broken.length > 0) return;
  for (const breach of resourcesOf(world).flatMap((each) => neglectOf(world, each))) promises.break(...breach);
}

async function settle(world, user) {
  world.trace.note('user', 'waits for the faults to end');
  world.network.clearTraps();
  world.yarn.nextKill = {};
  world.tokenLifeMs = 7 * 24 * HOUR;
  await world.clock.advance(FAULTS_END);
  await rest(world, user, AFTER_FAULTS - FAULTS_END);
}

/** Whatever the edits have left in the spec, a job that works has to come back from a crash, with its state. */
async function crashOnceMore(world, user) {
  const victim = world.story.pick(NAMES.flatMap((name) => world.promises.line(name).runs.filter(isHealthy)));
  const isStalled = victim && victim.program.label !== world.promises.specs.current(victim.program.name).program.label;
  if (!victim || !(isStalled || world.story.chance(0.3))) return;
  world.trace.count('a settled job crashes');
  crash(victim, world, world.story);
  await rest(world, user, AFTER_A_CRASH);
}

/** Takes the way out that the status names, for a job whose program fails so that it cannot take its savepoint. */
function giveUpSavepoints(world, user) {
  const asks = (resource) => /deletionPolicy/.test(readyOf(resource)?.message);
  for (const job of resourcesOf(world).filter(asks)) {
    const { name } = job.metadata;
    if (isExcused('A deletion that needs a savepoint', factsOf(world, name)))
      user.job(name, { deletionPolicy: 'cancel' });
  }
}

export async function deleteEverything(world, user) {
  const { kubernetes } = world;
  for (const { kind, metadata } of [...resourcesOf(world), ...kubernetes.list('flinksavepoints')])
    user.delete(`${kind.toLowerCase()}s`, metadata.name);
  if (user.get(PLURAL, PAIR)) deletePair(user);
  await calm(world, () => {
    vouchForEnds(world, user);
    freeForeignSessions(world);
    giveUpSavepoints(world, user);
    const left = ['flinkjobs', 'flinksessions', 'flinksavepoints', PLURAL].flatMap((plural) => kubernetes.list(plural));
    const names = left.map((each) => `${each.metadata.name} is not deleted, and says ${readyOf(each)?.message}`);
    return [...names, ...leftovers(world)].map((how) => ['Nothing left behind', how]);
  });
}

/** Some histories have tokens that wear out within them, and in some the operator's clock is off. */
function setUp(world) {
  const { story: random, trace } = world;
  world.hasPython = true;
  for (const version of ['1.20.3', '2.3.0']) world.publish(version);
  if (random.chance(0.12)) {
    trace.count('Kerberos');
    world.tokenLifeMs = random.pick([MINUTE, 2 * MINUTE]);
    const tokens = { issue: async () => ({}), life: async () => world.tokenLifeMs };
    world.kerberos = { principal: 'flink', keytab: Buffer.from('keys'), version: '1', tokens };
  }
  if (random.chance(0.2)) {
    trace.count('clock skew');
    world.skew = random.pick([-5, 5]) * MINUTE;
  }
  world.yarn.expiryMs = random.pick([8 * SECOND, 10 * MINUTE]);
  world.hadoopSettings = { nodeExpiryMs: world.yarn.expiryMs };
  for (const node of world.yarn.machines) node.clockRate = random.pick([0.995, 1, 1.005]);
  trace.note('user', `has ${world.kerberos ? '' : 'no '}Kerberos, and a skew of ${world.skew} ms`);
}

/** Gives the world as the history left it. `promises.broken` says whether it passed. */
export async function runHistory(seed) {
  const world = new World(seed);
  setUp(world);
  const user = new RandomUser(world);
  // Then a lease ends a lost TaskManager sooner than Flink's timeouts do.
  if (world.story.chance(0.3)) user.cluster({ flinkConfiguration: { 'task.cancellation.timeout': '60s' } });
  world.startOperator();
  for (const phase of [disturb, settle, crashOnceMore, deleteEverything]) {
    if (world.promises.broken.length === 0) await phase(world, user);
  }
  world.stopOperators();
  return world;
}
