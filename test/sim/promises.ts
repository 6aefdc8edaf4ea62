import { PAUSED } from '../../src/api/annotations.ts';
import { isTerminal } from '../../src/flink/flink.ts';
import { hasEnded } from '../../src/hadoop/yarn.ts';
import { MINUTE } from '../../src/runtime/clock.ts';
import { Switches } from './blue-green.ts';
import { complaintAboutLaunch } from './distributions.ts';
import { isExcused } from './excuses.ts';
import { factsOf, isLive } from './facts.ts';
import { Harm } from './harm.ts';
import { Hindrances } from './hindrances.ts';
import { Line, startOf } from './line.ts';
import { isReadableOn } from './models/hdfs.ts';
import { nameOf } from './models/snapshots.ts';
import { Specs } from './specs.ts';
import { complaintAboutReadiness } from './trials.ts';
import { Waits } from './waits.ts';

const OURS = /^hdfs:\/\/(ns|far)\/user\/flink\/(flink-yarn|moved|\.flink)\/./;

/** The id that a call brings into being. */
const NEW_ID = {
  'yarn.submit': ([submission]) => submission.id,
  'flink.run': ([, request]) => request.id,
  'flink.stop': ([, request]) => request.trigger,
  'flink.triggerSavepoint': ([, request]) => request.trigger,
};

/** In one minute of a crash loop: the note of the fourth failure, one that was under way, and one of the later failures. */
const MOST_NOTES = 3;

const restartPoint = (run) => run.latest?.path ?? startOf(run);

/** Judges the operator by what really happens in the models, at the moment that it happens. It reads no ledger. */
export class Promises {
  broken = [];
  /** Texts that no status may hold. */
  secrets = [];
  /** Every status that has been stored, as text. */
  #statuses = [];
  #lines = new Map();

  constructor(world) {
    this.world = world;
    this.specs = new Specs(world);
    this.hindrances = new Hindrances(world.clock);
    this.harm = new Harm(world, this.specs, this.hindrances);
    this.switches = new Switches(world);
    this.waits = new Waits(world);
  }

  line(name) {
    if (!this.#lines.has(name)) this.#lines.set(name, new Line(this.world, name));
    return this.#lines.get(name);
  }

  break(promise, how) {
    this.world.trace.note('BROKEN', `${promise}: ${how}`);
    this.broken.push(`${promise}: ${how}`);
  }

  #complain(promise, complaint) {
    if (complaint) this.break(promise, complaint);
  }

  saved(status) {
    this.#statuses.push(status);
    const secret = this.secrets.find((each) => status.includes(each));
    if (secret) this.break('No secret is shown', `a status holds ${secret}`);
  }

  /** A resource has a new version, whoever wrote it. */
  stored(resource) {
    const { kind, metadata, spec, status } = resource;
    const before = kind === 'FlinkJob' && this.specs.current(metadata.name);
    this.specs.note(resource);
    this.hindrances.set(`${kind} ${metadata.name}`, metadata.annotations?.[PAUSED] || spec.maintenance === 'hold');
    if (kind === 'FlinkRollout') this.harm.rolledOut(resource);
    if (kind === 'FlinkBlueGreenJob') this.switches.stored(resource);
    if (kind !== 'FlinkJob') return;
    if (before) this.#edited(metadata.name, before);
    const stranger = this.world.stranger;
    if (spec.adopt && stranger && status?.job?.id === stranger.id) this.#adopted(stranger, resource);
    this.harm.reported(resource, this.line(metadata.name).runs);
    this.#complain('True status', complaintAboutReadiness(this.world, metadata.name));
  }

  /** Another restartNonce, or a return to an earlier program, asks for that program to run once more. */
  #edited(name, before) {
    const now = this.specs.current(name);
    const isReturn = now.program.label !== before.program.label && this.world.mains.has(now.program.label);
    if (isReturn || now.spec.restartNonce !== before.spec.restartNonce) this.line(name).repeats += 1;
  }

  /** The stranger's job becomes a run of whichever FlinkJob first shows it as its own. */
  #adopted(job, { metadata: { name } }) {
    const owner = job.program.name;
    if (owner && owner !== name) this.break('Never two', `${owner} and ${name} have both adopted ${job.id}`);
    if (owner) return;
    this.world.trace.count('a job is adopted');
    Object.assign(job.program, { name, label: this.specs.current(name).program.label });
    Object.assign(job, { isForeign: false, isAdopted: true, hasProcessed: true });
    this.line(name).runs.push(job);
    this.line(name).starts = new Set([restartPoint(job)]);
  }

  /** The operator has sent a request. */
  requested(call, args, server) {
    const id = NEW_ID[call]?.(args);
    if (id && !this.#statuses.findLast((status) => status.includes(id))) {
      this.break('Save before acting', `${call} uses ${id}, which no stored status has`);
    }
    this.harm.requested(call, args, server);
    this.waits.requested(call, args, server);
    if (call === 'yarn.submit') this.#complain('Check before you stop', complaintAboutLaunch(this.world, args[0]));
    if (call === 'hdfs.create') this.#countNotes(...args);
  }

  /** After a run's fourth failure, its job's history is written once a minute. Writes that tell of the same failures count once. */
  #countNotes(uri, text) {
    const [, name] = /\/([^/]+)\/work\/[^/]+\/history\//.exec(uri) ?? [];
    const run = this.#lines.get(name)?.runs.at(-1);
    if (!run || !isLive(run) || run.restarts < 4 || run.crashes > 0) return;
    const now = this.world.clock.now();
    const restarts = text.split('\n').filter((line) => line.includes('"incident"') && !line.includes('RolloutFailed'));
    (run.notes ??= new Map()).set(restarts.join(), now);
    const { length } = [...run.notes.values()].filter((at) => at > now - MINUTE);
    if (length > MOST_NOTES) this.break('Quiet', `the crash loop of ${name} is noted ${length} times in a minute`);
  }

  submitted(job) {
    const { name, label } = job.program;
    const from = startOf(job);
    this.world.trace.note(
      'flink',
      `${job.id} is ${name ?? 'a stranger'} #${label} on ${job.manager.app.id}, from ${from}`,
    );
    if (job.program.pair) this.switches.submitted(job, from);
    if (!name) return;
    if (/\/(savepoint-|chk-)/.test(from) && !isReadableOn(job.manager.app.cluster, from))
      this.break('Never without its state', `${name} is sent ${from}, which its cluster cannot read`);
    const line = this.line(name);
    if (job.request.claims) this.world.trace.count('a snapshot is claimed');
    const isUsers = line.isNamed(from) || line.runs.some((run) => run.isAdopted && from.includes(`/${run.id}/chk-`));
    if (job.request.claims && isUsers) this.break('Nothing else touched', `${from}, which is a user's, is claimed`);
    this.#checkBytes(line, job);
    this.waits.submitted(job, line.runs.at(-1));
    line.runs.push(job);
  }

  /** A run gets the bytes of the last one that worked with the same source, unless a manifest has asked for new ones since. */
  #checkBytes(line, job) {
    const { name, jar } = job.program;
    const [{ source, spec } = {}, ...others] = line.manifestsOf(job).filter(({ from }) => from <= job.since);
    if (!spec?.job.jarURI || others.some((other) => other.source !== source)) return;
    const isPinned = (run) => {
      const [first] = line.manifestsOf(run);
      return first.source === source && !this.specs.hasNewSource(name, first);
    };
    const deployed = line.runs.findLast((run) => run.checkpointedAt && run.program.jar && isPinned(run));
    if (!deployed || deployed.program.jar === jar) return;
    if (!isExcused('Lost files', factsOf(this.world, name), deployed))
      this.break('New bytes only when asked', `${job.id} runs "${jar}", not "${deployed.program.jar}"`);
  }

  processing(job) {
    const { name, label } = job.program;
    if (!name) return;
    const line = this.line(name);
    const rival = line.runs.find((run) => run !== job && run.isProcessing);
    if (rival) this.break('Never two', `${job.id} and ${rival.id} both process the records of ${name}`);
    if (job.hasProcessed) return;
    job.hasProcessed = true;
    this.world.trace.note('flink', `${job.id} processes records`);
    this.world.trace.count(`a run in ${job.manager.boots ? 'application mode' : 'a cluster that takes jars'}`);
    this.#complain('Never without its state', line.started(job));
    if (line.finished.delete(label) && line.repeats-- <= 0) {
      this.break('Never two', `${name} #${label} had finished, and runs again`);
    }
  }

  snapshotted(job, path) {
    const { name } = job.program;
    if (!name) return;
    this.world.trace.note('flink', `${name} has ${path}`);
    this.line(name).snapshotted(job, path);
  }

  /** Flink has deleted a run's last checkpoint. */
  discarded(job) {
    const { name } = job.program;
    if (!name || job.stoppedWith) return;
    const line = this.line(name);
    line.hasLostState = true;
    job.hasLostState = true;
    if (isExcused('An unseen checkpoint', factsOf(this.world, name), job)) line.starts.add(startOf(job));
  }

  finished(job) {
    if (job.program.name) this.line(job.program.name).ranToItsEnd(job);
  }

  removing(uri) {
    const takes = (path) => `${path}/`.startsWith(`${uri}/`) && this.world.hdfs.exists(path);
    const takenOf = (snapshots) =>
      snapshots.flatMap((path) => [path, `${path}/_metadata`, ...this.world.snapshots.sharedFilesOf(path)]).find(takes);
    const isOurRun = ({ id, isAdopted }) => !isAdopted && `${uri}/`.includes(`/${id}/`);
    const isOurs =
      OURS.test(uri) ||
      [...this.#lines.values()].some(({ runs }) => runs.some(isOurRun)) ||
      this.#neverStarted(uri) ||
      this.#isOfSavepoint(uri);
    if (!isOurs) this.break('Nothing else touched', `${uri} is removed`);
    for (const [name, line] of this.#lines) {
      const live = line.runs.filter(
        (run) => !isTerminal(run) && run.manager.isListening && !hasEnded(run.manager.app.report),
      );
      const start = takenOf([...line.starts]);
      const needed = takenOf(live.map(restartPoint)) ?? (start && !line.mayForget && start);
      if (needed) this.break('Never without its state', `${needed}, which ${name} needs, is removed`);
      const kept = takenOf(line.kept);
      if (kept) this.break('Never without its state', `${kept}, the state that ${name} has dropped, is not kept`);
    }
    for (const { id, submission } of this.world.yarn.live.filter(({ isBeingKilled }) => !isBeingKilled)) {
      const needed = Object.values(submission.localResources).find((file) => takes(file.uri));
      if (needed) this.break('Nothing else touched', `${needed.uri}, which ${id} needs, is removed`);
    }
    for (const { metadata, spec, status } of this.world.kubernetes.list('flinksavepoints')) {
      if (!(metadata.deletionTimestamp && spec.disposeOnDelete) && status?.path && takes(status.path))
        this.break('Nothing else touched', `${status.path}, which FlinkSavepoint ${metadata.name} names, is removed`);
    }
  }

  /** The folder of a FlinkSavepoint, wherever its job keeps its savepoints. */
  #isOfSavepoint(uri) {
    const [, name] = /\/savepoints\/([^/]+)-[0-9a-f]{16}(\/|$)/.exec(uri) ?? [];
    return this.specs.of(name, 'FlinkSavepoint').length > 0;
  }

  /** The folder of a run that the operator has noted, and that Flink has never had. */
  #neverStarted(uri) {
    const id = nameOf(uri);
    const hasRun = this.world.yarn.history.some(({ jobs }) => jobs?.has(id));
    return /^[0-9a-f]{32}$/.test(id) && !hasRun && this.#statuses.some((status) => status.includes(id));
  }

  touching(call, [id], server) {
    const victim = {
      'yarn.kill': () => server.live.find((app) => app.id === id),
      'flink.shutDown': () => server.app,
      'flink.cancel': () => server.known.get(id),
      'flink.stop': () => server.known.get(id),
    }[call]?.();
    if (victim) victim.isEndedByOperator = true;
    if (victim?.isForeign) this.break('Nothing else touched', `${call} hits ${victim.id}, which is not ours`);
  }

  /** The operator has let a resource go. */
  deleted({ kind, metadata: { name, namespace }, spec }) {
    this.world.trace.note('kubernetes', `${kind} ${name} is gone`);
    this.hindrances.set(`${kind} ${name}`, false);
    if (spec.deletionPolicy === 'orphan' || !['FlinkJob', 'FlinkSession'].includes(kind)) return;
    const app = this.world.yarn.live.find(({ report }) => report.name.split(' ')[0] === `${namespace}/${name}`);
    const run = this.line(name).runs.find((each) => each.isProcessing);
    const left = app ?? run;
    if (left) this.break('Nothing left behind', `${kind} ${name} is gone, but ${left.id} is not`);
  }
}
