/** A cluster that is not asked: every file exists, every queue has room, and whatever only it could know is a placeholder. */
import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { HostSpec } from '../api/host-spec.ts';
import { API_VERSION, type Namespaced } from '../api/resource.ts';
import type { YarnCluster } from '../api/yarn-cluster.ts';
import type { Context } from '../controllers/context.ts';
import { restricted } from '../controllers/loop/reads.ts';
import type { Connect } from '../controllers/tenants.ts';
import { TLS_TAG } from '../flink/keyring.ts';
import { REST_TLS_SETTINGS } from '../flink/mutual-tls.ts';
import type { Spool } from '../flink/spool.ts';
import { variablesIn } from '../flink/sql.ts';
import type { FileStatus, Hdfs } from '../hadoop/hdfs.ts';
import type { LaunchTokens } from '../hadoop/kerberos/tokens.ts';
import type { Yarn } from '../hadoop/yarn.ts';
import { contextOf, newResource, readOnlyCore } from '../inspect/read-only.ts';
import type { Core, Data } from '../kube/store.ts';
import { PYTHON_JAR } from '../launch/driver.ts';
import { connector } from '../operator/connect.ts';
import type { Bytes } from '../runtime/bytes.ts';
import type { Files } from '../runtime/files.ts';
import { isS3 } from '../s3/location.ts';
import { isRecord, type Manifest } from './read.ts';

export const MASK = '******';
const ASSUMED_FLINK = '2.3';
const ASSUMED_HADOOP = '3.5.0';
const ANY_USER = 'USER';
const ANY = Number.POSITIVE_INFINITY;
const FILE: FileStatus = { name: '', isFolder: false, size: 0, modifiedAt: 0, mode: 0o644 };

const JARS: Record<string, string[]> = { lib: ['flink-dist', 'flink-table-runtime'], opt: [PYTHON_JAR] };

async function* nothing(): Bytes {}

const spool: Spool = async (bytes) => ({
  size: (await buffer(bytes)).length,
  sha256: 'SHA256',
  open: async () => nothing(),
  readJar: async () => ({ entryClass: 'MAIN_CLASS' }),
  discard: async () => {},
});

/** The version that a distribution's path or name suggests. */
function versionAt({ spec }: YarnCluster, hdfs: Hdfs, root: string): string {
  const { path = '', name = '' } =
    spec.distributions.find((each) => hdfs.qualify(`${each.path}/lib`) === `${root}/lib`) ?? {};
  const versions = [path.replace(/^hdfs:\/\/[^/]*/, ''), name].map((text) => /\b[12]\.\d+(\.\d+)?/.exec(text)?.[0]);
  return versions.find(Boolean) ?? ASSUMED_FLINK;
}

function offlineHdfs(real: Hdfs, cluster: YarnCluster, knowsHadoop: boolean): Hdfs {
  const hdfs: Hdfs = restricted(real, [], {
    qualify: (uri) => real.qualify(knowsHadoop ? uri : uri.replace(/^(hdfs|viewfs):\/\/[^/]*/i, 'hdfs://')),
    status: async (uri) => ({ ...FILE, isFolder: uri.endsWith('/') }),
    list: async (folder) =>
      folder.endsWith('/')
        ? [{ ...FILE, name: 'FILE.jar' }]
        : (JARS[posix.basename(folder)] ?? []).map((jar) => ({
            ...FILE,
            name: `${jar}-${versionAt(cluster, hdfs, folder.replace(/\/\w+$/, ''))}.jar`,
          })),
    open: async () => nothing(),
    create: async () => true,
    remove: async () => {},
  });
  return hdfs;
}

/** Without its YarnCluster, any bucket may be the tenant's. */
const offlineObjects = (real: Files, hdfs: Hdfs, knowsTenant: boolean): Files => ({
  ...hdfs,
  qualify: (uri) => (!knowsTenant && isS3(uri) ? uri : real.qualify(uri)),
});

const offlineYarn = (real: Yarn): Yarn =>
  restricted(real, [], {
    info: async () => ({ hadoopVersion: ASSUMED_HADOOP, epoch: 0, recovers: false }),
    queue: async (path) => ({ path, acceptsApplications: true, freeMb: ANY }),
    newApplication: async () => ({ id: 'application_0_0000', maximum: { memoryMb: ANY, vcores: ANY } }),
  });

const UNKNOWN_HADOOP = { 'fs.defaultFS': 'hdfs://NAMENODE', 'yarn.resourcemanager.hostname': 'RESOURCEMANAGER' };

const ANY_TLS = { tag: TLS_TAG, files: {}, settings: REST_TLS_SETTINGS, version: '' };

const NO_TOKENS: LaunchTokens = { issue: async () => ({}), life: async () => undefined };

const connectOffline =
  (core: Core, knowsHadoop: boolean): Connect =>
  async (cluster, { namespaces, user, kerberos, objectStores }) => {
    const { distributions, tenants, hadoopConfigRef, hadoopProperties, endpoints, flinkRest } = cluster.spec;
    // No Secret is read, so the clients are made as for a cluster that needs none.
    const known = {
      hadoopConfigRef,
      hadoopProperties: { ...hadoopProperties, 'hadoop.security.authentication': 'simple' },
      endpoints: { ...endpoints, basicAuthSecretRef: undefined },
    };
    const spec = { distributions, tenants, ...(knowsHadoop ? known : { hadoopProperties: UNKNOWN_HADOOP }) };
    const real = await connector(core)({ ...cluster, spec }, { namespaces, user, objectStores });
    const hdfs = offlineHdfs(real.hdfs, cluster, knowsHadoop);
    return {
      ...real,
      hdfs,
      objects: offlineObjects(real.objects, hdfs, user !== ANY_USER),
      yarn: offlineYarn(real.yarn),
      download: async () => nothing(),
      kerberos: kerberos && {
        principal: kerberos.principal,
        keytab: Buffer.from(MASK),
        version: '',
        tokens: NO_TOKENS,
      },
      restTls: flinkRest?.tlsSecretRef || flinkRest?.managedTls ? ANY_TLS : undefined,
    };
  };

const dataOf = (values: [string, unknown][]): Data => ({
  version: '',
  entries: Object.fromEntries(values.map(([key, value]) => [key, Buffer.from(String(value))])),
});

const keysIn = (value: unknown): unknown[] =>
  Object.entries(value ?? {}).flatMap(([name, field]) => {
    if (typeof field === 'object') return keysIn(field);
    return name === 'key' ? [field] : [];
  });

export function configMapIn(manifests: Manifest[], name: string | undefined): Data | undefined {
  const found = manifests.find(({ value: { kind, metadata } }) => {
    return kind === 'ConfigMap' && isRecord(metadata) && metadata.name === name;
  });
  return isRecord(found?.value.data) ? dataOf(Object.entries(found.value.data)) : undefined;
}

/** For a resource whose YarnCluster is not among the files. */
export const placeholderCluster = (name: string, flinkVersion = ASSUMED_FLINK): YarnCluster =>
  newResource(
    { apiVersion: API_VERSION, kind: 'YarnCluster' },
    { name },
    {
      hadoopConfigRef: { namespace: '', name: '' },
      distributions: [{ name: flinkVersion, path: '/FLINK' }],
      tenants: [{ namespaces: ['*'], user: ANY_USER }],
    },
  );

/** No Secret is read, not even one among the files: each key that the resource refers to holds a mask. */
export function offlineContext(cluster: YarnCluster, manifests: Manifest[], resource?: Namespaced<HostSpec>): Context {
  const hadoop = configMapIn(manifests, cluster.spec.hadoopConfigRef?.name);
  const variables = variablesIn(JSON.stringify(manifests.map(({ value }) => value)));
  const masks = dataOf([...keysIn(resource?.spec), ...variables].map((key) => [String(key), MASK]));
  const connect = connectOffline(
    readOnlyCore(async () => hadoop),
    hadoop !== undefined || cluster.spec.hadoopConfigRef === undefined,
  );
  const core = readOnlyCore(
    async (kind, _namespace, name) => (kind === 'ConfigMap' && configMapIn(manifests, name)) || masks,
  );
  return { ...contextOf(core, connect, { clusters: [cluster] }), spool, ids: () => 'ID' };
}
