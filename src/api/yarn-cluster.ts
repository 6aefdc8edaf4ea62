import { z } from 'zod';
import { FREE_FORM, flinkConfiguration, nonce, objectName, rules, text, uniqueBy, uri } from './fields.ts';
import { takeoverAfter } from './host-spec.ts';
import { ageColumn, column, type Kind, messageColumn, readyColumns } from './kind.ts';
import type { Resource } from './resource.ts';
import { commonStatus } from './status.ts';

const url = uri.regex(/^https?:\/\/\S+$/);

const secretRef = z.object({ namespace: text(63).describe('Its namespace.'), name: objectName.describe('Its name.') });
export type SecretRef = z.output<typeof secretRef>;

export const distribution = z.object({
  name: text(63).describe('What flinkVersion calls it. Quote a name such as "1.20".'),
  path: uri.describe('A folder on HDFS that holds lib/, and perhaps plugins/ and opt/.'),
  hadoopClasspath: z
    .array(text(4096))
    .max(1000)
    .optional()
    .describe("Where Hadoop's jars are on the nodes. Default: yarn.application.classpath."),
  javaHome: text(4096).optional().describe("The Java installation on the nodes. Default: the NodeManager's."),
});
export type Distribution = z.output<typeof distribution>;

/** The API server would refuse a rule for each name of each of 10,000 tenants as too costly, so the operator checks them. */
const logFiles = z.record(z.string(), z.string()).meta({ maxProperties: 32 });

const objectStore = z.object({
  prefix: uri.regex(/^s3[ap]?:\/\/[^\s/]+(\/.*)?$/).describe('A bucket or a folder, such as s3://lake/flink/orders/.'),
  endpoint: url.optional().describe("The server, such as https://minio:9000. Default: Amazon's."),
  region: text(63).optional().describe("The bucket's region. Default: the operator's AWS_REGION, or us-east-1."),
  pathStyle: z
    .boolean()
    .default(false)
    .describe('Puts the bucket in the path and not in the host name, as MinIO needs.'),
  secretRef: secretRef
    .optional()
    .describe("A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Absent: the identity of the operator's pod."),
});
export type ObjectStore = z.output<typeof objectStore>;

export const tenant = z.object({
  namespaces: z.array(text(63)).min(1).max(10_000).describe('The namespaces that it covers; "*" means all.'),
  user: text(256)
    .regex(/^[^\s/:]+$/)
    .describe('The Hadoop user that their jobs run as.'),
  queues: z
    .array(text(1024))
    .min(1)
    .max(1000)
    .optional()
    .describe('The queues that they may use; the first is the default. Absent: any.'),
  stateDir: uri
    .optional()
    .describe('The HDFS folder for checkpoints, savepoints and staged files. Default: /user/<user>/flink-yarn.'),
  artifactSources: z
    .array(
      z.object({
        prefix: url.describe('URLs that start with this may be fetched.'),
        secretRef: secretRef.optional().describe('A Secret with a token, or with a username and a password.'),
      }),
    )
    .max(1000)
    .optional()
    .describe('Where jars and files may come from, besides HDFS, which is read as the user.'),
  objectStores: z
    .array(objectStore)
    .max(100)
    .optional()
    .describe('Where on S3, or on a store that is compatible with it, their jobs may keep state, jars and files.'),
  flinkConfiguration: flinkConfiguration.optional().describe("Flink options, over the cluster's and under the job's."),
  logConfiguration: logFiles.optional().describe("Logging files by name, over the cluster's and under the job's."),
  kerberos: z
    .object({
      principal: text(1024)
        .regex(/^[\w./@-]+$/)
        .describe('Such as orders@EXAMPLE.COM. Hadoop must map it to the user.'),
      keytabSecretRef: secretRef
        .extend({ key: text(253).default('keytab').describe('The key that holds the keytab.') })
        .describe("The Secret with the principal's keytab, which the jobs get too."),
    })
    .optional()
    .describe('Their identity on a kerberised cluster.'),
  basicAuthSecretRef: secretRef.optional().describe('Their own login at the endpoints, in place of the shared one.'),
});
export type Tenant = z.output<typeof tenant>;

export const LAUNCHES_PER_MINUTE = 120;

export const yarnClusterSpec = z.object({
  hadoopConfigRef: z
    .object({ namespace: text(63).describe('Its namespace.'), name: objectName.describe('Its name.') })
    .optional()
    .describe('A ConfigMap made from HADOOP_CONF_DIR, as it is.'),
  hadoopProperties: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
    .meta({ [FREE_FORM]: true })
    .optional()
    .describe('Hadoop properties, on top of the ConfigMap or in its place.'),
  endpoints: z
    .object({
      resourceManagers: z
        .array(url)
        .max(32)
        .optional()
        .describe('Such as https://knox/gateway/a/resourcemanager/v1/cluster.'),
      webHdfs: z.array(url).max(32).optional().describe('Such as https://httpfs:14000/webhdfs/v1.'),
      basicAuthSecretRef: secretRef.optional().describe('A Secret with the username and password for these prefixes.'),
    })
    .optional()
    .describe("Full API prefixes that replace the addresses in Hadoop's configuration, for Knox or HttpFS."),
  tlsSecretRef: secretRef
    .optional()
    .describe("A Secret with ca.crt for Hadoop's servers, and perhaps tls.crt and tls.key to show them."),
  flinkRest: z
    .object({
      managedTls: z
        .boolean()
        .optional()
        .describe(
          'Turns mutual TLS on, with a key that the operator makes and keeps in a Secret of its own namespace.',
        ),
      keyNonce: nonce.optional().describe('Change it to have the operator replace its key. No job restarts.'),
      tlsSecretRef: secretRef
        .optional()
        .describe(
          "A Secret with the operator's tls.crt and tls.key. JobManagers admit it, or whomever its ca.crt vouches for.",
        ),
      allowOpenSubmit: z
        .boolean()
        .optional()
        .describe("Lets kerberised tenants' clusters take jars without TLS, from anybody who can reach them."),
    })
    .meta(
      rules({
        rule: '!(has(self.managedTls) && self.managedTls && has(self.tlsSecretRef))',
        message: 'managedTls and tlsSecretRef each give the key: remove one of the two',
      }),
    )
    .optional()
    .describe("How JobManagers' REST ports are guarded."),
  distributions: z
    .array(distribution)
    .min(1)
    .max(100)
    .meta(uniqueBy('name'))
    .describe('The Flink versions on offer; the first is the default.'),
  flinkConfiguration: flinkConfiguration.optional().describe("Flink options, under the tenant's and the job's."),
  logConfiguration: logFiles.optional().describe("Logging files by name, under the tenant's and the job's."),
  drainNodes: z
    .boolean()
    .optional()
    .meta({ default: true })
    .describe('Moves jobs and sessions off nodes that YARN is decommissioning.'),
  recovery: z
    .object({
      takeoverAfter: takeoverAfter
        .optional()
        .describe('The default for its jobs and sessions. Default: heartbeat.timeout and 10s more.'),
    })
    .optional()
    .describe('How a Flink cluster is replaced when its node falls silent.'),
  ownerId: text(63)
    .regex(/^[A-Za-z0-9][A-Za-z0-9._-]*$/)
    .optional()
    .describe("With the same id, a rebuilt Kubernetes cluster picks its jobs up again. Default: this resource's UID."),
  maintenance: z
    .enum(['hold', 'suspend'])
    .optional()
    .describe('hold starts and stops nothing; suspend stops every job with a savepoint until it is removed.'),
  launchesPerMinute: z
    .int()
    .min(1)
    .max(60_000)
    .optional()
    .describe(
      `How many YARN applications may be launched; beyond it, namespaces take turns. Default: ${LAUNCHES_PER_MINUTE}.`,
    ),
  tenants: z
    .array(tenant)
    .min(1)
    .max(10_000)
    .describe('Who may run jobs, and as whom. The first match wins; a namespace with none runs nothing.'),
});
export type YarnClusterSpec = z.output<typeof yarnClusterSpec>;

const usability = z.object({
  usable: z.boolean().describe('Whether the last check passed.'),
  message: z.string().optional().describe('Why it did not.'),
});

export const yarnClusterStatus = commonStatus.extend({
  hadoopVersion: z.string().optional().describe("The ResourceManager's Hadoop version."),
  size: z
    .object({
      nodes: z.int().describe('Active NodeManagers.'),
      memoryMB: z.int().describe('Their memory, in MiB.'),
      vcores: z.int().describe('Their virtual cores.'),
    })
    .optional()
    .describe('What the cluster has in all, used or not.'),
  resourceManager: usability.optional().describe("YARN's REST API."),
  hdfs: usability.optional().describe('WebHDFS.'),
  distributions: z
    .array(
      usability.extend({
        name: z.string().describe('Its name in the spec.'),
        version: z.string().optional().describe('The Flink version found there.'),
      }),
    )
    .optional()
    .describe('Each distribution of the spec.'),
  flinkRest: z
    .object({
      keyring: secretRef.describe('The Secret in which the operator keeps the keys. Back it up.'),
      key: z.string().optional().describe('The id of the key that new applications get.'),
      replacedKeys: z
        .array(
          z.object({
            key: z.string().describe('Its id, which is in the YARN tag flinkyarn-tls:<id>.'),
            applications: z.int().optional().describe('How many still trust it, if YARN says.'),
          }),
        )
        .optional()
        .describe('Earlier keys, which are kept until no application trusts them.'),
    })
    .optional()
    .describe("The keys for JobManagers' REST ports."),
});
export type YarnClusterStatus = z.output<typeof yarnClusterStatus>;

export type YarnCluster = Resource<YarnClusterSpec, YarnClusterStatus>;

export const yarnClusterKind: Kind = {
  kind: 'YarnCluster',
  plural: 'yarnclusters',
  shortNames: ['yc'],
  scope: 'Cluster',
  description: 'A Hadoop cluster, the Flink versions on it, and the namespaces that may use it.',
  spec: yarnClusterSpec,
  status: yarnClusterStatus,
  columns: [
    ...readyColumns,
    column('Hadoop', '.status.hadoopVersion'),
    column('Nodes', '.status.size.nodes', 'integer'),
    ageColumn,
    messageColumn,
  ],
};
