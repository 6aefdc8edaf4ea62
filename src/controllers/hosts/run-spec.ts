import type { FlinkJobSpec } from '../../api/flink-job.ts';
import { flatten } from '../../flink/settings.ts';
import { tidyScript } from '../../flink/sql.ts';
import { type Revision, type RunSpec, runSpec } from '../../ledger/revision.ts';
import { memoized } from '../../runtime/memoized.ts';
import { normalisedHost, isSame } from './revision.ts';

export const runSpecOf = (spec: FlinkJobSpec, byDefault: RunSpec['mode'] = 'per-job'): RunSpec =>
  runSpec.parse({
    ...spec,
    mode: spec.mode ?? (spec.session ? 'session' : spec.job.multiPart ? 'application' : byDefault),
    program: spec.job,
    parallelism: spec.job.parallelism || undefined,
    adaptive: (spec.autoscaler?.mode === 'apply' && !spec.session) || undefined,
    redeployNonce: spec.job.savepointRedeployNonce,
  });

/** A script's SET wins over `flinkConfiguration`, as in Flink's SQL client. */
export const specWithScript = ({ spec, scriptSettings }: Pick<Revision, 'spec' | 'scriptSettings'>): RunSpec =>
  scriptSettings ? { ...spec, flinkConfiguration: { ...flatten(spec.flinkConfiguration), ...scriptSettings } } : spec;

export const submittedWith = ({ spec, shape }: Revision): number | undefined => shape?.submitted ?? spec.parallelism;

/** The one place where the mode is read. */
export const styleOf = ({ spec }: Pick<Revision, 'spec'>): { host: 'own' | 'borrowed'; start: 'submit' | 'boot' } => ({
  host: spec.mode === 'session' ? 'borrowed' : 'own',
  start: spec.mode === 'application' ? 'boot' : 'submit',
});

const normalisedProgram = ({ program, restartNonce }: RunSpec, of: Revision): unknown => ({
  jar: program.jarURI?.trim(),
  sha256: program.jarSha256?.toLowerCase() ?? of.jar?.sha256,
  python: program.python,
  sql: program.sql && { ...program.sql, script: tidyScript(program.sql.script ?? '') },
  entryClass: program.entryClass?.trim(),
  args: program.args ?? [],
  multiPart: program.multiPart,
  restartNonce: restartNonce ?? of.spec.restartNonce,
});

const normalised = (spec: RunSpec, of: Revision): unknown => ({
  host: normalisedHost(spec, of),
  program: normalisedProgram(spec, of),
  mode: spec.mode,
  session: spec.session,
  parallelism: spec.parallelism,
  redeployNonce: spec.redeployNonce,
});

/** A pass asks this many times of the same two. */
const describedBy = memoized((spec: RunSpec) => memoized((of: Revision) => isSame(normalised, spec, of)));

export const isRevisionOf = (spec: RunSpec, of: Revision): boolean => describedBy(spec)(of);

/** A job that has succeeded runs again only if this is no longer so. */
export const isSameProgram = (spec: RunSpec, of: Revision): boolean => isSame(normalisedProgram, spec, of);
