/** From a launch to a manifest, with notes on what could not go into it. */
import { API_VERSION } from '../api/resource.ts';
import type { Settings } from '../flink/flink.ts';
import { isClusterLevel } from '../flink/settings.ts';
import { remarkOnOption } from '../launch/remarks.ts';
import { declaredSettings } from '../launch/settings.ts';
import { scriptSafe } from '../launch/shell.ts';
import { messageOf } from '../runtime/problem.ts';
import { hasCredentialInUrl, isSensitive } from '../flink/settings.ts';
import { type PythonOrSqlFields, pythonOrSqlFields, MAIN } from './drivers.ts';
import { type Launch, nameOf } from './launch.ts';
import { lastPartOf } from './lists.ts';
import { Options } from './options.ts';

export interface Target {
  name?: string;
  namespace?: string;
  cluster?: string;
  jar?: string;
}

export interface Imported {
  manifest: { apiVersion: string; kind: string; metadata: { name: string; namespace?: string }; spec: object };
  notes: string[];
}

/** Leaves out what is not set, and whatever holds nothing else. */
function pruned(fields: object): object | undefined {
  const kept = Object.entries(fields).flatMap(([key, value]: [string, unknown]) => {
    const isMap = typeof value === 'object' && value !== null && !Array.isArray(value);
    const inner = isMap ? pruned(value) : value;
    return inner === undefined || inner === null || (Array.isArray(inner) && inner.length === 0) ? [] : [[key, inner]];
  });
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function hostFields(options: Options, { classpath }: Launch, pythonOrSql: PythonOrSqlFields | undefined): object {
  const file = (as?: string) => (place: string) => ({
    name: lastPartOf(place),
    uri: options.remote(place),
    as,
  });
  // Flink's client puts shipped jars and folders on the class path. The working directory is on it anyway.
  const shipped = options
    .list('yarn.ship-files')
    .map(file())
    .map((each) => ({ ...each, as: /(\.jar|\/)$/.test(each.uri) ? 'classpath' : undefined }));
  const usrlib = options
    .list('yarn.provided.usrlib.dir')
    .map(file('classpath'))
    .map((each) => ({ ...each, name: 'usrlib' }));
  const files = [
    ...(pythonOrSql?.files ?? []),
    ...[...classpath, ...options.list('pipeline.classpaths')].map(file('classpath')),
    ...shipped,
    ...usrlib,
    ...options.list('yarn.ship-archives').map(file('archive')),
  ];
  return {
    jobManager: {
      memory: options.memory('jobmanager.memory.process.size', 'jobmanager.heap.size'),
      cpu: options.number('yarn.appmaster.vcores'),
    },
    taskManager: {
      memory: options.memory('taskmanager.memory.process.size', 'taskmanager.heap.size'),
      cpu: options.number('yarn.containers.vcores'),
      slots: options.number('taskmanager.numberOfTaskSlots'),
    },
    yarn: {
      queue: options.text('yarn.application.queue'),
      priority: options.number('yarn.application.priority'),
      nodeLabel: options.text('yarn.application.node-label'),
      tags: options
        .text('yarn.tags')
        ?.split(',')
        .flatMap((tag) => tag.trim() || []),
    },
    // Python's files are often shipped as well.
    files: [...new Map(files.map((each) => [`${each.name} ${each.uri}`, pruned(each)])).values()],
  };
}

const LOCAL_FILE =
  /^(file:\/\/)?(\/|\.\.?\/|~\/)[^\s,;]*\w$|^[\w$/{}.-]+\.(properties|conf|ya?ml|json|ini|xml|sql|keytab|jks|txt|csv)$/;

function noteLocalFiles({ notes }: Options, args: string[]): void {
  const paths = args
    .map((arg) => arg.replace(/^-[\w.-]*=/, ''))
    .filter((arg) => arg.length < 1024 && LOCAL_FILE.test(arg));
  for (const path of new Set(paths))
    notes.push(
      `main() runs on YARN. If ${path} is a local file, ship it under files, and pass its name there as the argument.`,
    );
}

function jobFields(
  options: Options,
  launch: Launch,
  jar: string | undefined,
  pythonOrSql: PythonOrSqlFields | undefined,
): object {
  const entryClass = options.text(MAIN);
  if (!jar && !pythonOrSql)
    options.notes.push('The source does not tell which jar this is. Set job.jarURI, or pass --jar.');
  if (!pythonOrSql) noteLocalFiles(options, launch.args);
  return {
    ...(pythonOrSql?.job ?? { jarURI: jar && options.remote(jar), entryClass, args: launch.args }),
    parallelism: options.number('parallelism.default'),
    initialSavepointPath: options.text('execution.state-recovery.path'),
    allowNonRestoredState:
      /^true$/i.test(options.text('execution.state-recovery.ignore-unclaimed-state') ?? '') || undefined,
    ...pruned(launch.fields?.job ?? {}),
  };
}

/** Why the operator would not take an option, by its own checks. */
function objection(key: string, value: string, inSession: boolean): string | undefined {
  if (inSession && isClusterLevel(key)) return `${key} is left out: it belongs to the session.`;
  try {
    scriptSafe(declaredSettings({ cluster: '', flinkConfiguration: { [key]: value } }));
    const remark = remarkOnOption(key, value);
    return remark && `Left out. ${remark}`;
  } catch (error) {
    return `Left out. ${messageOf(error)}`;
  }
}

/** Many options are only about credentials: they name a class, or turn something on. */
const isSecret = (key: string): boolean =>
  isSensitive(key) &&
  !/[.-](providers?|class|factory|impl|enabled|type|mechanism|source|endpoint|timeout|interval)$/i.test(key);

function configuration({ rest, notes }: Options, name: string, inSession: boolean): object {
  const plain: Settings = {};
  const secret = [];
  for (const [key, value] of [...rest].sort(([a], [b]) => a.localeCompare(b))) {
    const refusal = objection(key, value, inSession);
    if (refusal) notes.push(refusal);
    else if (isSecret(key) || hasCredentialInUrl(value)) secret.push({ key, secretKeyRef: { name, key } });
    else plain[key] = value;
  }
  const literals = secret.map(({ key }) => `--from-literal=${key}=…`).join(' ');
  if (literals) notes.push(`Secrets are not copied. Store them: kubectl create secret generic ${name} ${literals}`);
  return { flinkConfiguration: plain, flinkConfigurationFrom: secret };
}

/** `mode` and `session`. */
function placeOf(
  options: Options,
  launch: Launch,
  pythonOrSql: PythonOrSqlFields | undefined,
): { mode?: string; session?: object } {
  const [target = '', applicationId] = [options.text('execution.target'), options.text('yarn.application.id')];
  const note = (text: string): object => {
    options.notes.push(text);
    return {};
  };
  if (launch.kind === 'FlinkSession') return {};
  if (/^(local|kubernetes)/.test(target)) note('The job will run on YARN instead.');
  if (/application|embedded/.test(target)) return { mode: 'application' };
  if (target === 'yarn-per-job' || (applicationId === undefined && launch.session === undefined)) {
    const why =
      'The command does not name its session, so the job gets a cluster of its own. To share one, set session.';
    return /session|remote/.test(target) ? note(why) : {};
  }
  if (pythonOrSql && (pythonOrSql.files.length > 0 || launch.classpath.length > 0))
    return note(
      'The session is left out, since it lacks the files of the job. To share a cluster, use a FlinkSession.',
    );
  options.notes.push(...launch.classpath.map((url) => `${url} is left out: it belongs to the session.`));
  return { session: applicationId === undefined ? { name: launch.session } : { applicationId } };
}

export function manifestOf(launch: Launch, target: Target): Imported {
  const options = new Options(launch.settings);
  const listed = options.list('pipeline.jars');
  const jar = target.jar ?? launch.jar ?? (launch.sql ? undefined : listed[0]);
  const name = target.name ?? nameOf({ ...launch, jar });
  const pythonOrSql = pythonOrSqlFields(options, launch, name);
  const place = placeOf(options, launch, pythonOrSql);
  const classpath = [...launch.classpath, ...(launch.sql ? listed : [])];
  const { job: _job, ...fields } = launch.fields ?? {};
  const spec = {
    cluster: target.cluster,
    ...place,
    adopt: launch.adopt,
    job: launch.kind === 'FlinkJob' ? jobFields(options, launch, jar, pythonOrSql) : undefined,
    ...(!place.session && hostFields(options, { ...launch, classpath }, pythonOrSql)),
    ...fields,
    ...configuration(options, name, place.session !== undefined),
  };
  const metadata = { ...launch.metadata, name, ...(target.namespace && { namespace: target.namespace }) };
  const { blueGreen } = launch;
  const [kind, whole] = blueGreen
    ? ['FlinkBlueGreenJob', { template: { metadata: { labels: blueGreen.labels }, spec }, cutover: blueGreen.cutover }]
    : [launch.kind, spec];
  return {
    manifest: { apiVersion: API_VERSION, kind, metadata, spec: pruned(whole) ?? {} },
    notes: [...launch.notes, ...options.notes],
  };
}
