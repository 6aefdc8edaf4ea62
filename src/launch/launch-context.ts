/** What Flink's Java client would have handed to YARN, as pure functions of a blueprint. */
import { posix } from 'node:path';
import type { Settings } from '../flink/flink.ts';
import { jobManagerMemory } from '../flink/memory.ts';
import { parseDuration } from '../flink/settings.ts';
import { describeResource, renderConfig, withDefaultJvmOptions } from '../flink/versions.ts';
import type { AppId, LocalResource, Submission } from '../hadoop/yarn.ts';
import { APPLICATION_TYPE, flinkClusterId, type Lease } from '../ledger/host.ts';
import type { Shipped } from './artifacts.ts';
import { type Blueprint, PREFLIGHT, userJarPlace } from './blueprint.ts';
import { type Boot, bootingOf } from './boot.ts';
import { type Leasing, leasingOf } from './lease.ts';
import { jobManagerSize } from './placement.ts';
import { KEYTAB } from './protection.ts';
import { reporterLabels } from './reporters.ts';
import { selectSettings, STOCK_REST_PORT, wholeNumber } from './settings.ts';
import { HADOOP_CLASSPATH } from './shell.ts';
import { QUICK_COMPILER } from './timers.ts';

export interface Launch {
  app: AppId;
  owner: { kind: string; namespace: string; name: string; uid: string };
  /** The host's own folder on HDFS. */
  folder: string;
  archive: string;
  /** The job that an application-mode host starts by itself. */
  boot?: Boot;
  lease?: Lease;
}

/** Flink deletes this folder when it shuts down, so nothing that we need afterwards may be in it. */
export const stagingFolder = ({ folder }: { folder: string }): string => `${folder}/staging`;

/**
 * Flink catches System.exit with a SecurityManager. Java 18 to 23 allow one only with this flag, and Java 8 and 11 do not
 * start with it. So each node looks at its own Java.
 */
const SECURITY_MANAGER_FLAG = `$(grep -qsE '^JAVA_VERSION=.(1[89]|2[0-3])' "$JAVA_HOME/release" && echo -Djava.security.manager=allow)`;

/** Without `exec`, YARN watches a shell and calls the container gone while its JVM still works. */
const taskManagerCommand = ({ prelude, mainClass }: Leasing): string =>
  `${prelude}exec %java% ${SECURITY_MANAGER_FLAG} %jvmmem% %jvmopts% %logging% ${mainClass}%class% %args% %redirects%`;

const leasingFor = ({ flink }: Blueprint, { lease }: Launch): Leasing =>
  lease ? leasingOf(lease, flink) : { settings: {}, files: [], prelude: '', mainClass: '' };

const isHighlyAvailable = (settings: Settings): boolean =>
  (settings['high-availability.type'] ?? 'none').trim().toLowerCase() !== 'none';

/** Flink's client would put the option's entries in place of Hadoop's. They come first, and Hadoop's stay. */
function hadoopClasspathOf({ settings, hadoopClasspath }: Blueprint): string[] {
  const own = (settings[HADOOP_CLASSPATH] ?? '').split(',').flatMap((entry) => entry.trim() || []);
  return [...new Set([...own, ...hadoopClasspath])];
}

/** Many files still have Flink's old default. On YARN it would let only one JobManager run on each node. */
const withoutStockPort = (settings: Settings): Settings =>
  selectSettings(settings, (key) => key !== 'rest.port' || settings[key]?.trim() !== STOCK_REST_PORT);

function hostSettings(blueprint: Blueprint, launch: Launch): Settings {
  const { settings, dialect, distribution, keptSlots } = blueprint;
  const { javaHome, hadoopClasspath } = distribution;
  const leasing = leasingFor(blueprint, launch);
  return withDefaultJvmOptions(dialect, {
    ...(keptSlots > 0 && { 'slotmanager.number-of-slots.min': String(keptSlots) }),
    ...(javaHome && {
      'containerized.master.env.JAVA_HOME': javaHome,
      'containerized.taskmanager.env.JAVA_HOME': javaHome,
    }),
    // By default, the first record of a new run could take ten seconds to show. Flink fetches only when it is asked.
    'metrics.fetcher.update-interval': '1000',
    // Flink 1.18 would show only eight frames of a task that hangs.
    'cluster.thread-dump.stacktrace-max-depth': '50',
    ...withoutStockPort(settings),
    ...reporterLabels(settings, { namespace: launch.owner.namespace, name: launch.owner.name }),
    ...((hadoopClasspath || HADOOP_CLASSPATH in settings) && {
      [HADOOP_CLASSPATH]: hadoopClasspathOf(blueprint).join(),
    }),
    ...(!launch.boot && { 'execution.target': 'yarn-session', 'web.submit.enable': 'true' }),
    ...leasing.settings,
    'yarn.container-start-command-template': taskManagerCommand(leasing),
    'high-availability.cluster-id': launch.app,
    'cluster.id': flinkClusterId(launch.app),
    'jobmanager.archive.fs.dir': launch.archive,
    // So that a JobManager that takes over does not run an ended job again.
    'job-result-store.delete-on-commit': 'false',
    'job-result-store.storage-path': `${launch.folder}/results`,
  });
}

/** All that is staged for a host. Users' text, arguments included, reaches the JobManager in files and never through a shell. */
export function filesOf(blueprint: Blueprint, launch: Launch): Shipped[] {
  const { nodeLabel, viewAcl } = blueprint.placement;
  const booting = launch.boot && bootingOf(blueprint, launch.folder, launch.boot);
  const content = renderConfig(blueprint.dialect, {
    ...hostSettings(blueprint, launch),
    ...(nodeLabel && { 'yarn.application.node-label': nodeLabel }),
    ...(viewAcl && { 'yarn.view.acls': viewAcl }),
    ...booting?.settings,
  });
  return [
    { key: blueprint.dialect.configFile, as: 'file', source: { content, suffix: '' }, version: '' },
    ...blueprint.files,
    ...leasingFor(blueprint, launch).files,
    ...(booting?.files ?? []),
  ];
}

function flinkClasspath({ flink, files, settings, dialect }: Blueprint, { boot }: Launch): string[] {
  const entriesOf = (keys: string[]): string[] => [
    ...new Set(keys.map((key) => (key.endsWith('.jar') ? key : posix.dirname(key))).sort()),
  ];
  const listed = files.filter(({ key, as }) => (as === 'classpath' || as === 'program') && !key.startsWith('plugins/'));
  const isUsers = ({ key, as }: Shipped): boolean => as === 'program' || key.startsWith('usrlib/');
  // Only a JobManager that runs main() by itself gives usrlib/ to the job's class loader.
  const place = userJarPlace(settings).replace('DISABLED', boot ? 'DISABLED' : 'ORDER');
  const users = (where: string): string[] => (place === where ? listed.filter(isUsers).map(({ key }) => key) : []);
  const libraries = Object.keys(flink.files).filter((key) => key.startsWith('lib/') && key !== flink.dist);
  const shipped = listed.filter((file) => !isUsers(file)).map(({ key }) => key);
  return [
    ...entriesOf(users('FIRST')),
    ...entriesOf([...libraries, ...shipped, ...users('ORDER')]),
    flink.dist,
    dialect.configFile,
    ...entriesOf(users('LAST')),
  ];
}

function environment(
  blueprint: Blueprint,
  launch: Launch,
  resources: Record<string, LocalResource>,
): Record<string, string> {
  const { dialect, flink, user, principal } = blueprint;
  const settings = hostSettings(blueprint, launch);
  const describe = (wanted: (key: string) => boolean): string =>
    Object.entries(resources)
      .filter(([key]) => wanted(key))
      .map(([key, resource]) => describeResource(dialect, { key, ...resource }))
      .join(';');
  const prefix = 'containerized.master.env.';
  const declared = Object.entries(settings)
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, value]): [string, string] => [key.slice(prefix.length), value]);
  const classpath = flinkClasspath(blueprint, launch);
  return {
    ...(settings['env.java.home'] && { JAVA_HOME: settings['env.java.home'] }),
    ...Object.fromEntries(declared),
    HADOOP_USER_NAME: user,
    CLASSPATH: [...classpath, ...hadoopClasspathOf(blueprint)].join(':'),
    FLINK_LIB_DIR: './lib',
    FLINK_OPT_DIR: './opt',
    _APP_ID: launch.app,
    _FLINK_CLASSPATH: classpath.join(':'),
    _FLINK_DIST_JAR: describe((key) => key === flink.dist),
    _CLIENT_SHIP_FILES: describe((key) => key !== flink.dist && key !== KEYTAB),
    _FLINK_YARN_FILES: stagingFolder(launch),
    ...(principal && {
      _KEYTAB_PRINCIPAL: principal,
      _LOCAL_KEYTAB_PATH: KEYTAB,
      _REMOTE_KEYTAB_PATH: `${stagingFolder(launch)}/${KEYTAB}`,
    }),
  };
}

const LOGGING_FLAGS: Record<string, string[]> = {
  'log4j.properties': [
    '-Dlog4j.configuration=file:log4j.properties',
    '-Dlog4j.configurationFile=file:log4j.properties',
  ],
  'logback.xml': ['-Dlogback.configurationFile=file:logback.xml'],
};

/** A JobManager with more tasks than this has enough to do to gain from Java's optimising compiler. So may a session's. */
const FEW_SLOTS = 100;

const isLightlyUsed = ({ hash, slots }: Blueprint): boolean => hash === PREFLIGHT || (slots > 0 && slots <= FEW_SLOTS);

function command(blueprint: Blueprint, launch: Launch): string {
  const settings = hostSettings(blueprint, launch);
  const { jvmFlags, dynamicProperties } = jobManagerMemory(settings);
  const options = ['default-opts.all', 'opts.all', 'default-opts.jobmanager', 'opts.jobmanager'];
  const { prelude, mainClass } = leasingFor(blueprint, launch);
  return [
    `${prelude}exec $JAVA_HOME/bin/java`,
    SECURITY_MANAGER_FLAG,
    ...jvmFlags,
    ...(isLightlyUsed(blueprint) ? [QUICK_COMPILER] : []),
    ...options.flatMap((name) => settings[`env.java.${name}`] ?? []),
    '-Dlog.file=<LOG_DIR>/jobmanager.log',
    ...Object.entries(LOGGING_FLAGS).flatMap(([name, flags]) =>
      blueprint.files.some(({ key }) => key === name) ? flags : [],
    ),
    `${mainClass}org.apache.flink.yarn.entrypoint.${launch.boot ? 'YarnApplicationClusterEntryPoint' : 'YarnSessionClusterEntrypoint'}`,
    ...dynamicProperties,
    '1> <LOG_DIR>/jobmanager.out 2> <LOG_DIR>/jobmanager.err',
  ].join(' ');
}

/** Without high availability, a second attempt would start the job again from where the first began. */
function attempts(settings: Settings): Submission['attempts'] {
  if (!isHighlyAvailable(settings)) return { max: 1, keepContainers: false };
  const validity = 'yarn.application-attempt-failures-validity-interval';
  return {
    max: wholeNumber(settings, 'yarn.application-attempts', 2),
    validityMs: parseDuration(settings[validity] ?? '10s', validity),
    keepContainers: true,
  };
}

export function submission(blueprint: Blueprint, launch: Launch, staged: Record<string, LocalResource>): Submission {
  const { settings, placement } = blueprint;
  const { kind, namespace, name, uid } = launch.owner;
  const localResources = { ...blueprint.flink.files, ...staged };
  return {
    ...placement,
    id: launch.app,
    name: settings['yarn.application.name'] ?? `${namespace}/${name}`,
    type: APPLICATION_TYPE,
    tags: ['flinkyarn', `${kind.toLowerCase()}:${uid}`, ...placement.tags],
    resources: jobManagerSize(settings),
    attempts: attempts(settings),
    command: command(blueprint, launch),
    environment: environment(blueprint, launch, localResources),
    localResources,
  };
}
