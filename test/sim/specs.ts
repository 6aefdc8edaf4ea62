import { ASSUME_ENDED, FORCE_DELETE } from '../../src/api/annotations.ts';
import { canonical } from '../../src/runtime/ids.ts';
import { FAR } from './models/hdfs.ts';
import { argsOfScript, JAR, programOf } from './models/program.ts';

/** The parts of a FlinkJob's spec that its host is made from. */
function hostOf({ cluster, session, mode, flinkVersion, jobManager, taskManager, yarn, files, ...spec }) {
  const { flinkConfiguration, flinkConfigurationFrom, logConfiguration, autoscaler } = spec;
  const place = { cluster, session, flinkVersion, mode: mode ?? (session ? 'session' : 'per-job') };
  const sizes = [jobManager, taskManager, yarn, flinkConfiguration, logConfiguration, spec.recovery?.takeoverAfter].map(
    (part) => part ?? {},
  );
  return canonical([place, sizes, files ?? [], flinkConfigurationFrom ?? [], autoscaler?.mode === 'apply']);
}

export const programIn = ({ job }) => programOf(undefined, job?.args ?? argsOfScript(job?.sql?.script) ?? []);

export const jarIn = ({ hdfs }, { job }) => job.jarURI && hdfs.readText(job.jarURI);

function describeJob(world, spec) {
  const { jarURI, jarSha256, entryClass, python, sql, args = [], parallelism, savepointRedeployNonce } = spec.job;
  const { multiPart, upgradeMode, state } = spec.job;
  const host = hostOf(spec);
  const source = canonical([jarURI, jarSha256, spec.restartNonce]);
  const rest = canonical([entryClass, python, sql, args, parallelism, savepointRedeployNonce, multiPart]);
  const isBatch = multiPart || spec.flinkConfiguration?.['execution.runtime-mode'] === 'BATCH';
  return {
    host,
    source,
    run: host + source + rest,
    program: programIn(spec),
    jar: jarIn(world, spec),
    nonce: savepointRedeployNonce ?? Number.NEGATIVE_INFINITY,
    isBatch,
    isStateless: isBatch || upgradeMode === 'stateless',
    isSuspended: state === 'suspended' || parallelism === 0,
  };
}

/** Whether a version of a FlinkJob's spec has a fault that shows without running anything. */
export function isUnusable(world, { spec, jar }) {
  const hasJar = spec.job.jarURI === undefined || [jar, jarIn(world, spec)].some((text) => text?.startsWith(JAR));
  const isMisplaced = spec.session && spec.flinkConfiguration?.['high-availability.type'];
  return !hasJar || Boolean(isMisplaced) || spec.taskManager?.memory === '64g';
}

/** The name of the FlinkJob or FlinkSession that an application was launched for. */
export const ownerOf = ({ report }) => report.name.split(' ')[0].split('/')[1];

function isHostedAs({ session, cluster, mode, job, ...spec }, { manager, program }) {
  const { app, boots, release, settings } = manager;
  if ((app.cluster === FAR) !== (cluster === FAR)) return false;
  if (session) return session.name ? ownerOf(app) === session.name : app.id === session.applicationId;
  const memory = spec.taskManager?.memory;
  return (
    ownerOf(app) === program.name &&
    manager.isMultiPart === job.multiPart &&
    (mode === undefined || boots === (mode === 'application')) &&
    (memory === undefined || (memory === '64g') === (settings['taskmanager.memory.process.size'] === '64g')) &&
    app.queue === (spec.yarn?.queue ?? app.queue).replace(/^root\./, '') &&
    (!/^\d+\.\d+$/.test(spec.flinkVersion) || release.startsWith(spec.flinkVersion))
  );
}

/** What users have asked for, and when: every version of each resource's spec, and of the annotations that end things. */
export class Specs {
  #versions = new Map();

  constructor(world) {
    this.world = world;
  }

  /**
   * Oldest first. Each held `from` one time `until` another. A namesake carries the list on, and `born` is the index of
   * the version that created the resource.
   */
  of(name, kind = 'FlinkJob') {
    return this.#versions.get(`${kind}/${name}`) ?? [];
  }

  /** The name of each FlinkJob that there has been. */
  get names() {
    return [...this.#versions.keys()].flatMap((key) => /^FlinkJob\/(.*)/.exec(key)?.[1] ?? []);
  }

  current(name) {
    return this.of(name).at(-1);
  }

  /** The versions that held at some time since the given one. */
  since(time, name, kind) {
    return this.of(name, kind).filter(({ until }) => until >= time);
  }

  note(resource) {
    const { kind, metadata, spec } = resource;
    const versions = this.of(metadata.name, kind);
    const last = versions.at(-1);
    const isDeleted = metadata.deletionTimestamp !== undefined;
    const isForced = [ASSUME_ENDED, FORCE_DELETE].some((key) => metadata.annotations?.[key] !== undefined);
    if (last && last.spec === spec && last.isDeleted === isDeleted && last.isForced === isForced) return;
    const [from, index] = [this.world.clock.now(), versions.length];
    if (last) last.until = from;
    const born = !last || (last.isDeleted && !isDeleted) ? index : last.born;
    const version = { index, born, spec, isDeleted, isForced, from, until: Number.POSITIVE_INFINITY };
    versions.push(kind === 'FlinkJob' ? { ...version, ...describeJob(this.world, spec) } : version);
    this.#versions.set(`${kind}/${metadata.name}`, versions);
  }

  /** The versions that a run may be a run of, by all that the models can see of it. Oldest first. */
  describing(run) {
    const { name, label, jar } = run.program;
    const narrowed = (versions, fits) => (versions.some(fits) ? versions.filter(fits) : versions);
    const labelled = this.of(name).filter(({ program }) => program.label === label);
    if (labelled.length === 0) return this.of(name).length > 0 ? [this.#earlier(run)] : [];
    if (run.isAdopted) return labelled;
    const hasItsBytes = (version) => jar && jarIn(this.world, version.spec)?.startsWith(jar);
    const uris = narrowed(labelled, (version) => version.jar === jar || hasItsBytes(version)).map(
      ({ spec }) => spec.job.jarURI,
    );
    const ofItsJar = labelled.filter(({ spec }) => uris.includes(spec.job.jarURI));
    return narrowed(ofItsJar, ({ spec }) => isHostedAs(spec, run));
  }

  /** Stands for the manifest of a run that was started before this world began, as those of a golden file were. */
  #earlier({ program }) {
    const [first] = this.of(program.name);
    const unknown = `the manifest of #${program.label}`;
    return { ...first, index: -1, from: 0, until: first.from, program, run: unknown, source: unknown };
  }

  /** Whether a FlinkJob has asked for its jar to be fetched anew since this version. */
  hasNewSource(name, { index, source }) {
    return this.of(name).some((later) => later.index > index && (later.isDeleted || later.source !== source));
  }
}
