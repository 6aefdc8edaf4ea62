/** FlinkDeployment, FlinkSessionJob and FlinkBlueGreenDeployment, of Apache's Flink Kubernetes Operator. */
import { z } from 'zod';
import { flatten, remarkOnRounded, roundedIn } from '../flink/settings.ts';
import { Refused } from '../runtime/problem.ts';
import type { Manifest, Path } from '../manifests/read.ts';
import { type Translation, translate } from './apache-options.ts';
import { MAIN } from './drivers.ts';
import { emptyLaunch, type Launch } from './launch.ts';

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const size = z.looseObject({ memory: scalar.nullish(), cpu: scalar.nullish() }).nullish();
const container = z
  .looseObject({
    resource: size,
    resources: z.looseObject({ requests: size, limits: size }).nullish(),
    replicas: z.number().nullish(),
  })
  .nullish();

const job = z.looseObject({
  jarURI: z.string().nullish(),
  entryClass: z.string().nullish(),
  args: z.array(scalar).nullish(),
  parallelism: scalar.nullish(),
});

const options = z.record(z.string(), z.unknown()).nullish();
const labels = z.record(z.string(), z.string()).optional();

const deployment = z.looseObject({
  job: job.nullish(),
  jobManager: container,
  taskManager: container,
  deploymentName: z.string().nullish(),
  flinkVersion: z.string().nullish(),
  flinkConfiguration: options,
  logConfiguration: z.record(z.string(), z.string()).nullish(),
});
type Spec = z.output<typeof deployment>;

const metadata = z.object({ name: z.string(), namespace: z.string().optional(), labels });

const resource = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['FlinkDeployment', 'FlinkSessionJob']), metadata, spec: deployment }),
  z.object({
    kind: z.literal('FlinkBlueGreenDeployment'),
    metadata,
    spec: z.looseObject({
      configuration: options,
      template: z.object({ metadata: z.object({ labels }).nullish(), spec: deployment.extend({ job }) }),
    }),
  }),
]);

/** These mean the same here. */
const SAME_IN_JOB = ['state', 'upgradeMode', 'initialSavepointPath', 'allowNonRestoredState', 'savepointRedeployNonce'];

const ADVICE: Record<string, string> = {
  image: 'Flink comes from the distributions of the YarnCluster. Put jars that the image adds under files',
  podTemplate:
    'use files, flinkConfigurationFrom and the options containerized.master.env.* and containerized.taskmanager.env.*',
  serviceAccount: "the Hadoop user comes from the YarnCluster's tenant",
  ingress: "status has the address of Flink's web interface",
  replicas: 'there is one JobManager. For a second cluster that takes over, set recovery.standby',
  checkpointTriggerNonce: 'checkpoints follow execution.checkpointing.interval',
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
    ...leftOut('', spec, [...Object.keys(deployment.shape), 'restartNonce']),
    ...leftOut('job.', spec.job, [...Object.keys(job.shape), ...SAME_IN_JOB, 'autoscalerResetNonce']),
    ...leftOut('jobManager.', spec.jobManager, ['resource', 'resources']),
    ...leftOut('taskManager.', spec.taskManager, ['resource', 'resources', 'replicas']),
    ...leftOut('jobManager.resource.', spec.jobManager?.resource, ['memory', 'cpu']),
    ...leftOut('taskManager.resource.', spec.taskManager?.resource, ['memory', 'cpu']),
    ...(spec.flinkVersion ? ["flinkVersion must be the name of one of the YarnCluster's distributions."] : []),
    ...(spec.logConfiguration
      ? ['YARN serves log files, so logConfiguration needs an appender for ${sys:log.file}.']
      : []),
    ...(isStateless ? ["upgradeMode is stateless, as with Apache's operator. To keep the state, use savepoint."] : []),
  ];
}

function fieldsOf(
  spec: Spec,
  { '': own, autoscaler, cutover: _cutover, ...nested }: Translation['fields'],
): Launch['fields'] {
  const { job: given, flinkVersion, logConfiguration, restartNonce } = spec;
  const logging = Object.entries(logConfiguration ?? {}).map(([name, text]) => [name.replace('-console.', '.'), text]);
  return {
    flinkVersion: flinkVersion?.replace(/^v/, '').replace('_', '.'),
    restartNonce,
    logConfiguration: Object.fromEntries(logging),
    ...(given && {
      ...own,
      ...nested,
      job: {
        ...Object.fromEntries(SAME_IN_JOB.map((name) => [name, given[name]])),
        upgradeMode: given.upgradeMode ?? 'stateless',
      },
      autoscaler: autoscaler && { ...autoscaler, resetNonce: given.autoscalerResetNonce },
    }),
  };
}

function launchOf(spec: Spec, isApplication: boolean, more?: Record<string, unknown> | null): Launch {
  const { fields, settings, notes } = translate(flatten({ ...spec.flinkConfiguration, ...more }));
  const { job: given, jobManager, taskManager } = spec;
  // Apache's operator fills the slots of a given number of TaskManagers, whatever job.parallelism says.
  const slots = taskManager?.replicas && taskManager.replicas * Number(settings['taskmanager.numberOfTaskSlots'] ?? 1);
  const ofJobs = given
    ? []
    : Object.keys(fields).map((name) => `The options for ${name || 'deletion'} are left out: set them on each job.`);
  return {
    ...emptyLaunch(given ? 'FlinkJob' : 'FlinkSession'),
    jar: given?.jarURI ?? undefined,
    args: given?.args ?? [],
    session: spec.deploymentName ?? undefined,
    settings: {
      ...settings,
      ...flatten({
        ...sizeOf(jobManager, 'jobmanager.memory.process.size', 'yarn.appmaster.vcores'),
        ...sizeOf(taskManager, 'taskmanager.memory.process.size', 'yarn.containers.vcores'),
        [given ? 'parallelism.default' : 'slotmanager.number-of-slots.min']: slots || given?.parallelism,
        'execution.target': given && isApplication ? 'yarn-application' : undefined,
        [MAIN]: given?.entryClass,
      }),
    },
    fields: fieldsOf(spec, fields),
    blueGreen: more === undefined ? undefined : { cutover: fields.cutover },
    notes: [...notesOn(spec), ...notes, ...ofJobs],
  };
}

export const isApaches = ({ value }: Manifest): boolean =>
  String(value.apiVersion).startsWith('flink.apache.org/') &&
  ['FlinkDeployment', 'FlinkSessionJob', 'FlinkBlueGreenDeployment'].includes(String(value.kind));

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
  if (data.kind !== 'FlinkBlueGreenDeployment')
    return { ...launchOf(data.spec, data.kind === 'FlinkDeployment'), metadata: data.metadata };
  const { template, configuration = null } = data.spec;
  const launch = launchOf(template.spec, true, configuration);
  return {
    ...launch,
    metadata: data.metadata,
    blueGreen: { ...launch.blueGreen, labels: template.metadata?.labels },
    notes: [...leftOut('', data.spec, ['template', 'configuration']), ...launch.notes],
  };
}
