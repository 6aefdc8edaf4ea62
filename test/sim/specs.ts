import { ASSUME_ENDED, FORCE_DELETE } from '../../src/api/annotations.ts';
import { canonical } from '../../src/runtime/ids.ts';
import { programOf } from './models/program.ts';

/** The parts of a FlinkJob's spec that its host is made from. */
function hostOf({ cluster, session, mode, flinkVersion, jobManager, taskManager, yarn, files, ...spec }) {
  const { flinkConfiguration, flinkConfigurationFrom, logConfiguration, autoscaler } = spec;
  const place = { cluster, session, flinkVersion, mode: mode ?? (session ? 'session' : 'per-job') };
  const sizes = [jobManager, taskManager, yarn, flinkConfiguration, logConfiguration].map((part) => part ?? {});
  return canonical([place, sizes, files ?? [], flinkConfigurationFrom ?? [], autoscaler?.mode === 'apply']);
}

function describeJob({ spec }) {
  const { jarURI, jarSha256, entryClass, python, sql, args = [], parallelism, savepointRedeployNonce } = spec.job;
  const host = hostOf(spec);
  const source = canonical([jarURI, jarSha256, spec.restartNonce]);
  const rest = canonical([entryClass, python, sql, args, parallelism, savepointRedeployNonce, spec.job.multiPart]);
  return { host, source, run: host + source + rest, program: programOf(undefined, args) };
}

/** What users have asked for, and when: every version of each resource's spec, and of the annotations that end things. */
export class Specs {
  #versions = new Map();

  constructor(clock) {
    this.clock = clock;
  }

  /** Oldest first. Each held `from` one time `until` another. A namesake carries the list on. */
  of(name, kind = 'FlinkJob') {
    return this.#versions.get(`${kind}/${name}`) ?? [];
  }

  current(name) {
    return this.of(name).at(-1);
  }

  /** Those that held at some time since the given one. */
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
    const from = this.clock.now();
    if (last) last.until = from;
    const version = { index: versions.length, spec, isDeleted, isForced, from, until: Number.POSITIVE_INFINITY };
    versions.push(kind === 'FlinkJob' ? { ...version, ...describeJob(resource) } : version);
    this.#versions.set(`${kind}/${metadata.name}`, versions);
  }

  /** Whether a FlinkJob has asked for its jar to be fetched anew since this version. */
  hasNewSource(name, { index, source }) {
    return this.of(name).some((later) => later.index > index && (later.isDeleted || later.source !== source));
  }
}
