/** Works out, and checks, everything that a host would be launched with. It starts nothing. */
import { FILE_NAME, FILE_NAME_HINT, type FileSpec, type HostSpec } from '../api/host-spec.ts';
import type { Distribution } from '../api/yarn-cluster.ts';
import type { Settings } from '../flink/flink.ts';
import { withEveryName } from '../flink/names.ts';
import { isAdaptive } from '../flink/scaling.ts';
import { isJobLevel } from '../flink/settings.ts';
import { withSplits } from '../flink/split.ts';
import { type Dialect, dialectOf } from '../flink/versions.ts';
import type { Inputs } from '../ledger/host.ts';
import type { Stored } from '../ledger/revision.ts';
import type { Splits } from '../ledger/sizing.ts';
import { digest } from '../runtime/ids.ts';
import { Refused } from '../runtime/problem.ts';
import { checksumOf, type Shipped, suffixOf } from './artifacts.ts';
import { type FlinkFiles, pickDistribution } from './distribution.ts';
import { hasCompiler, type PythonOrSql, readFlinkFor, readVariables, type Variables } from './driver.ts';
import { plainFilesOf } from './folders.ts';
import { digestInputs, inheritedLogging } from './inputs.ts';
import { leaseLengthOf, takeoverAfterOf } from './lease.ts';
import { ENDED_CONTAINERS, log4jProperties } from './logging.ts';
import { place, type Placement } from './placement.ts';
import { loginDefaults, protectionOf } from './protection.ts';
import { readKey, type References } from './references.ts';
import { resolveSettings, selectSettings, wholeNumber } from './settings.ts';
import type { TenantClients } from './tenant-clients.ts';
import { quickTimers } from './timers.ts';

/** A spec with what it points to pinned down. */
export interface Pinned {
  spec: HostSpec;
  distribution: string;
  keptDistribution?: Distribution;
  files: Record<string, Stored>;
}

export interface HostRequest extends Pinned {
  /** The memory that sizing gives it, in place of its spec's. */
  sizes?: Splits;
  /** Absent for a session. */
  job?: { jar?: Stored; jarURI?: string; pythonOrSql?: PythonOrSql; parallelism?: number; applicationMode: boolean };
}

export interface Blueprint {
  /** A running host with the same hash can be used in place of a new one. */
  hash: string;
  inputs?: Inputs;
  sizes?: Splits;
  dialect: Dialect;
  flink: FlinkFiles;
  distribution: Distribution;
  hadoopClasspath: string[];
  user: string;
  /** Whose keytab is among the files. */
  principal?: string;
  settings: Settings;
  files: Shipped[];
  placement: Placement;
  /** How many slots its job needs. */
  slots: number;
  /** How many it starts with, and never gives back: all of them, unless the job can be rescaled. */
  keptSlots: number;
  /** The length of its lease, if it gets one. */
  leaseMillis?: number;
}

/** The hash of a JobManager that only tries a main(). */
export const PREFLIGHT = 'preflight';

export const USER_JAR = 'yarn.classpath.include-user-jar';

export function userJarPlace(settings: Settings): string {
  const where = (settings[USER_JAR] ?? 'ORDER').trim().toUpperCase();
  if (['ORDER', 'FIRST', 'LAST', 'DISABLED'].includes(where)) return where;
  throw new Refused('InvalidConfiguration', `${USER_JAR} must be ORDER, FIRST, LAST or DISABLED, not "${where}".`);
}

export const programKey = (settings: Settings, name = 'job.jar'): string =>
  userJarPlace(settings) === 'DISABLED' ? `usrlib/${name}` : name;

/** The class path is sorted by name, so the jar keeps its own wherever that is possible. */
function jarNameOf({ job, spec, files }: HostRequest): string | undefined {
  const name =
    job?.jarURI
      ?.trim()
      .replace(/[?#].*/s, '')
      .split('/')
      .at(-1) ?? '';
  const isTaken = plainFilesOf({ spec, files }).some((file) => [name, `usrlib/${name}`].includes(file.name));
  return name.endsWith('.jar') && new RegExp(FILE_NAME).test(name) && !isTaken ? name : undefined;
}

/** A per-job host gets its jar by upload, and so outlives it, unless the jar is wanted on the JVM's own class path. */
function programFile(request: HostRequest, settings: Settings): Shipped[] {
  const { job } = request;
  const onClasspath = userJarPlace(settings) !== 'DISABLED';
  if (!job?.jar || !(job.applicationMode || (onClasspath && USER_JAR in settings))) return [];
  return [{ key: programKey(settings, jarNameOf(request)), as: 'program', source: job.jar, version: job.jar.sha256 }];
}

function loggingFiles(clients: TenantClients, spec: HostSpec, variables: Variables | undefined): Shipped[] {
  const logConfiguration = { ...inheritedLogging(clients, spec), ...spec.logConfiguration };
  const misnamed = Object.keys(logConfiguration).find((name) => !new RegExp(FILE_NAME).test(name));
  if (misnamed !== undefined)
    throw new Refused('InvalidFileName', `${JSON.stringify(misnamed)} in logConfiguration must be ${FILE_NAME_HINT}.`);
  const secrets = variables?.secrets ?? [];
  const defaults = 'logback.xml' in logConfiguration ? {} : { 'log4j.properties': log4jProperties(secrets) };
  const secretKeys = Object.keys(
    withEveryName(Object.fromEntries((spec.flinkConfigurationFrom ?? []).map(({ key }) => [key, '']))),
  );
  const extended = log4jProperties(secrets, secretKeys) + ENDED_CONTAINERS;
  return Object.entries({ ...defaults, ...logConfiguration })
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, content]) => ({
      key,
      as: 'classpath',
      // What we add is left out of the version, since it is no reason to replace a host that lacks it.
      source: { content: key in logConfiguration ? content : extended, suffix: '' },
      version: variables?.secrets.length ? variables.version : digest(content),
    }));
}

async function userFile(references: References, { files }: HostRequest, file: FileSpec): Promise<Shipped> {
  const { name: key, as, secretKeyRef, configMapKeyRef } = file;
  const copy = Object.hasOwn(files, key) ? files[key] : undefined;
  if (copy) return { key, as, source: copy, version: copy.sha256 };
  const reference = secretKeyRef ?? configMapKeyRef;
  if (!reference) throw new Refused('ArtifactNotFound', `The file ${key} has no source.`);
  const { content, version } = await readKey(references, secretKeyRef ? 'Secret' : 'ConfigMap', reference);
  checksumOf(file, content);
  return { key, as, source: { content, suffix: suffixOf(file) }, version };
}

/** What Flink and YARN themselves put in, or look for in, the working directory. */
const TAKEN =
  /^(lib|opt|plugins|usrlib|tmp|config\.yaml|flink-conf\.yaml|container_tokens|launch_container\.sh|krb5\.keytab|flink-yarn-\w+\.(jks|java))$/;

/** A folder may add to those that Flink looks into. */
const withoutOpenFolders = (key: string): string =>
  /^(lib|plugins|usrlib)\//.test(key) ? key : key.replace(/\/.*/, '');

function checkNames(files: Shipped[], flink: FlinkFiles): void {
  const isTaken = (key: string): boolean => TAKEN.test(withoutOpenFolders(key)) || Object.hasOwn(flink.files, key);
  const clash = files.find(({ key }, index) => isTaken(key) || files.findIndex((file) => file.key === key) < index);
  if (!clash) return;
  throw new Refused('InvalidFileName', `The name ${clash.key} is taken in the containers' working directory.`);
}

export const parallelismOf = (declared: number | undefined, settings: Settings): number =>
  declared ?? wholeNumber(settings, 'parallelism.default', 1);

export const slotsPerTaskManager = (settings: Settings): number =>
  wholeNumber(settings, 'taskmanager.numberOfTaskSlots', 1);

export async function drawBlueprint(
  clients: TenantClients,
  references: References,
  request: HostRequest,
): Promise<Blueprint> {
  const distribution = request.keptDistribution ?? pickDistribution(clients.cluster, request.distribution);
  const protection = protectionOf(clients, !request.job?.applicationMode);
  const pythonOrSql = request.job?.pythonOrSql;
  const isOnHost = ({ name }: FileSpec): boolean =>
    pythonOrSql?.is !== 'python' || !Object.hasOwn(pythonOrSql.code, name);
  const [flink, resolved, placement, userFiles, variables, defaults, digests] = await Promise.all([
    readFlinkFor(clients.hdfs, distribution, request.job),
    resolveSettings(clients, references, [request.spec]),
    place(clients, request.spec.yarn),
    Promise.all(
      plainFilesOf(request)
        .filter(isOnHost)
        .map((file) => userFile(references, request, file)),
    ),
    pythonOrSql?.is === 'sql' ? readVariables(references, pythonOrSql) : undefined,
    loginDefaults(clients),
    digestInputs(clients, references, request),
  ]);
  const files = [
    ...programFile(request, resolved.settings),
    ...loggingFiles(clients, request.spec, variables),
    ...userFiles,
  ];
  checkNames(files, flink);
  files.push(...protection.files);

  const perTaskManager = slotsPerTaskManager(resolved.settings);
  const parallelism = request.job ? parallelismOf(request.job.parallelism, resolved.settings) : 0;
  const slots = Math.ceil(parallelism / perTaskManager) * perTaskManager;
  const keptSlots = isAdaptive(resolved.settings) ? Math.min(slots, perTaskManager) : slots;
  // What is sent with each job does not tie a host to that job.
  const forHost = (key: string): boolean => !request.job || request.job.applicationMode || !isJobLevel(key);
  const common = {
    flink,
    distribution,
    ...(request.sizes && { sizes: request.sizes }),
    hadoopClasspath: distribution.hadoopClasspath ?? clients.hadoop.classpath,
    user: clients.tenant.user,
    leaseMillis: hasCompiler(flink)
      ? leaseLengthOf(takeoverAfterOf(clients, request.spec), resolved.settings)
      : undefined,
    placement: { ...placement, tags: [...protection.tags, ...placement.tags] },
  };
  const hash = digest({
    ...common,
    slots: keptSlots,
    cluster: clients.cluster.metadata.name,
    settings: selectSettings(resolved.masked, forHost),
    // The jar's name is no reason to replace a host.
    files: files.map(({ key, as, version }) => [as === 'program' ? programKey(resolved.settings) : key, as, version]),
    restartNonce: request.spec.restartNonce,
  });
  return {
    ...common,
    hash,
    inputs: { distribution, flinkVersion: flink.version, digests },
    slots,
    keptSlots,
    files,
    dialect: dialectOf(flink.version),
    principal: clients.kerberos?.principal,
    settings: {
      ...quickTimers(clients.hadoop),
      ...defaults,
      ...withSplits(selectSettings(resolved.settings, forHost), request.sizes),
      ...protection.settings,
    },
  };
}
