import { z } from 'zod';
import {
  anyInteger,
  exactlyOneOf,
  flinkConfiguration,
  FREE_FORM,
  keyRef,
  memory,
  objectName,
  rules,
  sha256,
  text,
  uniqueBy,
  uri,
} from './fields.ts';

/** YARN puts these names into a shell script unescaped. */
export const FILE_NAME = '^[.]?[A-Za-z0-9_][A-Za-z0-9._+=@-]*$';
export const FILE_NAME_HINT = 'a plain file name of letters, digits and . _ + = @ -, with no folder';

export const fileSpec = z
  .object({
    name: text(255)
      .meta(rules({ rule: `self.matches('${FILE_NAME}')`, message: `must be ${FILE_NAME_HINT}` }))
      .describe("Its name in the container's working directory."),
    uri: uri
      .optional()
      .describe(
        "A file or a folder on HDFS or in the tenant's objectStores, or a file under one of its artifactSources.",
      ),
    secretKeyRef: keyRef.optional().describe('Takes the content from a Secret.'),
    configMapKeyRef: keyRef.optional().describe('Takes the content from a ConfigMap.'),
    sha256: sha256.optional().describe('Refuses content with any other SHA-256.'),
    as: z
      .enum(['file', 'archive', 'classpath'])
      .default('file')
      .describe(
        'An archive is unpacked into a folder of this name; classpath adds the file, or a folder and its jars, to the class path.',
      ),
  })
  .meta(rules(exactlyOneOf('uri', 'secretKeyRef', 'configMapKeyRef')));
export type FileSpec = z.output<typeof fileSpec>;

const cpu = z.int().min(1).max(4096);
const principals = z.array(text(256).regex(/^[^\s,]+$/)).max(1000);

const tag = text(100).meta(
  rules({ rule: "self.matches('^[ -~]+$') && !self.contains(',')", message: 'must be printable ASCII with no comma' }),
);

const yarn = z.object({
  queue: text(1024).optional().describe("The queue. Default: the tenant's first, or else YARN's choice."),
  priority: z.int32().min(0).optional().describe('Priority within the queue; higher goes first.'),
  nodeLabel: text(255).optional().describe('Runs the containers on nodes with this label.'),
  tags: z
    .array(tag)
    .max(7)
    .optional()
    .describe('Application tags, which YARN puts in lower case. It allows ten, and three are kept for the operator.'),
  viewAcls: z
    .object({
      users: principals.optional().describe('Hadoop users.'),
      groups: principals.optional().describe('Hadoop groups.'),
    })
    .optional()
    .describe('Who else may see the application and its logs.'),
});

const logConfiguration = z.record(z.string(), z.string()).meta({
  maxProperties: 32,
  ...rules({ rule: `self.all(name, name.matches('${FILE_NAME}'))`, message: `each key must be ${FILE_NAME_HINT}` }),
});

export const takeoverAfter = text(32).meta(
  rules({
    rule: "self == 'never' || (self.matches('^([0-9]{1,6}[smhd])+$') && !self.matches('^(0+[smhd])*0*[0-9]s(0+[smhd])*$') && !self.matches('^(0+[smhd])+$'))",
    message: 'must be never, or a duration of at least 10s, such as 15s or 2m',
  }),
);

const recovery = z.object({
  takeoverAfter: takeoverAfter
    .optional()
    .describe(
      "The length of the lease, or never. A JVM that reaches neither HDFS nor YARN for so long halts, so that a silent node's job can resume elsewhere. Default: the YarnCluster's, or else heartbeat.timeout and 10s more.",
    ),
  standby: z
    .boolean()
    .optional()
    .describe(
      'Keeps a second, warm cluster, for recovery and for the next edit. It doubles the memory that is held. Default: false.',
    ),
});

/** What describes a Flink cluster on YARN: the fields that FlinkJob and FlinkSession share. */
export const hostSpec = z.object({
  cluster: objectName.default('default').describe('The YarnCluster to run on.'),
  // YAML reads an unquoted 1.20 as the number 1.2. Letting it in allows a better answer than the API server's.
  flinkVersion: z
    .union([z.string(), z.number()])
    .meta({ [FREE_FORM]: true })
    .optional()
    .describe("The name of one of the YarnCluster's distributions, in quotes. Default: the first, which is then kept."),
  restartNonce: anyInteger
    .optional()
    .describe('Change it to restart in a new YARN application, with state kept and files fetched afresh.'),
  jobManager: z
    .object({
      memory: memory.optional().describe('Total process memory; 2048m, 2g and 2Gi all mean 2 GiB. Default: 1600m.'),
      cpu: cpu.optional().describe('Virtual cores. Default: 1.'),
    })
    .optional()
    .describe("The JobManager's container."),
  taskManager: z
    .object({
      memory: memory.optional().describe('Total process memory; 2048m, 2g and 2Gi all mean 2 GiB. Default: 1728m.'),
      cpu: cpu.optional().describe('Virtual cores. Default: 1.'),
      slots: z.int().min(1).max(4096).optional().describe('Task slots. Default: 1.'),
    })
    .optional()
    .describe("Each TaskManager's container."),
  yarn: yarn.optional().describe('How YARN schedules and shows the application.'),
  recovery: recovery.optional().describe('How the cluster is replaced after a failure.'),
  files: z
    .array(fileSpec)
    .max(1000)
    .meta(uniqueBy('name'))
    .optional()
    .describe("Files for every container's working directory."),
  flinkConfiguration: flinkConfiguration
    .optional()
    .describe('Flink options, flat or nested. Numbers and booleans need no quotes.'),
  flinkConfigurationFrom: z
    .array(
      z.object({
        key: text(1024).describe('The Flink option.'),
        secretKeyRef: keyRef.describe('The Secret that holds its value.'),
      }),
    )
    .max(1000)
    .meta(uniqueBy('key'))
    .optional()
    .describe('Flink options whose values are secret.'),
  logConfiguration: logConfiguration
    .optional()
    .describe('Logging configuration by file name, such as log4j.properties.'),
});
export type HostSpec = z.output<typeof hostSpec>;
