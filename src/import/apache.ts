/** FlinkDeployment and FlinkSessionJob, of Apache's Flink Kubernetes Operator. */
import { z } from 'zod';
import { flatten, remarkOnRounded, roundedIn } from '../flink/settings.ts';
import { Refused } from '../runtime/problem.ts';
import type { Manifest, Path } from '../manifests/read.ts';
import { MAIN } from './drivers.ts';
import { emptyLaunch, type Launch } from './launch.ts';

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const size = z.looseObject({ memory: scalar.nullish(), cpu: scalar.nullish() }).nullish();
const container = z
  .looseObject({ resource: size, resources: z.looseObject({ requests: size, limits: size }).nullish() })
  .nullish();

const job = z.looseObject({
  jarURI: z.string().nullish(),
  entryClass: z.string().nullish(),
  args: z.array(scalar).nullish(),
  parallelism: scalar.nullish(),
});

const resource = z.object({
  kind: z.enum(['FlinkDeployment', 'FlinkSessionJob']),
  metadata: z.object({
    name: z.string(),
    namespace: z.string().optional(),
    labels: z.record(z.string(), z.string()).optional(),
  }),
  spec: z.looseObject({
    job: job.nullish(),
    jobManager: container,
    taskManager: container,
    deploymentName: z.string().nullish(),
    flinkVersion: z.string().nullish(),
    flinkConfiguration: z.record(z.string(), z.unknown()).nullish(),
    logConfiguration: z.record(z.string(), z.string()).nullish(),
  }),
});
type Spec = z.output<typeof resource>['spec'];

/** These mean the same here. */
const SAME_IN_JOB = ['state', 'upgradeMode', 'initialSavepointPath', 'allowNonRestoredState', 'savepointRedeployNonce'];

const ADVICE: Record<string, string> = {
  image: 'Flink comes from the distributions of the YarnCluster. Put jars that the image adds under files',
  podTemplate:
    'use files, flinkConfigurationFrom and the options containerized.master.env.* and containerized.taskmanager.env.*',
  serviceAccount: "the Hadoop user comes from the YarnCluster's tenant",
  ingress: "status has the address of Flink's web interface",
  replicas: 'there is one JobManager, and TaskManagers are started as the parallelism needs them',
  savepointTriggerNonce: 'use a FlinkSavepoint',
};

function leftOut(path: string, fields: object | null | undefined, taken: string[]): string[] {
  return Object.keys(fields ?? {})
    .filter((name) => !taken.includes(name))
    .map(
      (name) =>
        `${path}${name} is left out: ${Object.hasOwn(ADVICE, name) ? ADVICE[name] : 'YARN has nothing like it'}.`,
    );
}

function sizeOf(given: z.output<typeof container>, memoryKey: string, coresKey: string): object {
  const { memory, cpu } = given?.resource ?? given?.resources?.requests ?? given?.resources?.limits ?? {};
  // YARN counts whole cores.
  return { [memoryKey]: memory, [coresKey]: cpu && Math.ceil(Number.parseFloat(cpu) / (cpu.endsWith('m') ? 1000 : 1)) };
}

function notesOn(spec: Spec): string[] {
  const isStateless = spec.job && (spec.job.upgradeMode ?? 'stateless') === 'stateless';
  return [
    ...leftOut('', spec, [...Object.keys(resource.shape.spec.shape), 'restartNonce']),
    ...leftOut('job.', spec.job, [...Object.keys(job.shape), ...SAME_IN_JOB]),
    ...leftOut('jobManager.', spec.jobManager, ['resource', 'resources']),
    ...leftOut('taskManager.', spec.taskManager, ['resource', 'resources']),
    ...(spec.flinkVersion ? ["flinkVersion must be the name of one of the YarnCluster's distributions."] : []),
    ...(spec.logConfiguration
      ? ['YARN serves log files, so logConfiguration needs an appender for ${sys:log.file}.']
      : []),
    ...(isStateless ? ["upgradeMode is stateless, as with Apache's operator. To keep the state, use savepoint."] : []),
  ];
}

function fieldsOf({
  job: given,
  flinkVersion,
  logConfiguration,
  restartNonce,
  flinkConfiguration,
}: Spec): Launch['fields'] {
  const options = flatten(flinkConfiguration ?? {});
  const isOn = (name: string): boolean | undefined => {
    const value = options[`job.autoscaler.${name}`] ?? options[`kubernetes.operator.job.autoscaler.${name}`];
    return value === undefined ? undefined : /^true$/i.test(value);
  };
  const logging = Object.entries(logConfiguration ?? {}).map(([name, text]) => [name.replace('-console.', '.'), text]);
  return {
    flinkVersion: flinkVersion?.replace(/^v/, '').replace('_', '.'),
    restartNonce,
    logConfiguration: Object.fromEntries(logging),
    job: given
      ? {
          ...Object.fromEntries(SAME_IN_JOB.map((name) => [name, given[name]])),
          upgradeMode: given.upgradeMode ?? 'stateless',
        }
      : undefined,
    autoscaler: given && isOn('enabled') ? { mode: isOn('scaling.enabled') === false ? 'advise' : 'apply' } : undefined,
  };
}

export const isApaches = ({ value }: Manifest): boolean =>
  String(value.apiVersion).startsWith('flink.apache.org/') && resource.shape.kind.safeParse(value.kind).success;

export function readApaches(manifest: Manifest): Launch {
  const invalid = (path: Path, message: string): Refused => {
    const { file, line } = manifest.placeOf(path);
    return new Refused('Invalid', `${file}:${line}: ${message}`);
  };
  const [rounded] = roundedIn(manifest.value);
  if (rounded) throw invalid(rounded, remarkOnRounded(rounded));
  const { data, error } = resource.safeParse(manifest.value);
  if (!data) {
    const { path, message } = error.issues[0] ?? { path: [], message: error.message };
    throw invalid(path, `${path.join('.')}: ${message}`);
  }
  const { kind, metadata, spec } = data;
  const settings = {
    ...flatten(spec.flinkConfiguration ?? {}),
    ...flatten({
      ...sizeOf(spec.jobManager, 'jobmanager.memory.process.size', 'yarn.appmaster.vcores'),
      ...sizeOf(spec.taskManager, 'taskmanager.memory.process.size', 'yarn.containers.vcores'),
      'parallelism.default': spec.job?.parallelism,
      'execution.target': spec.job && kind === 'FlinkDeployment' ? 'yarn-application' : undefined,
      [MAIN]: spec.job?.entryClass,
    }),
  };
  return {
    ...emptyLaunch(spec.job ? 'FlinkJob' : 'FlinkSession'),
    metadata,
    jar: spec.job?.jarURI ?? undefined,
    args: spec.job?.args ?? [],
    session: spec.deploymentName ?? undefined,
    settings,
    fields: fieldsOf(spec),
    notes: notesOn(spec),
  };
}
