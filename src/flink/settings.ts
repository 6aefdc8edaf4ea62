import { Refused } from '../runtime/problem.ts';
import type { Settings } from './flink.ts';
import { currentName } from './names.ts';

export { parseDuration, parseMemory } from './units.ts';

/** Options whose value is itself a map, so that what is nested under them is not more options. */
const MAP_OPTIONS = new Set([
  'pipeline.global-job-parameters',
  'pipeline.jobvertex-parallelism-overrides',
  'taskmanager.memory.managed.consumer-weights',
  'high-availability.zookeeper.client.authorization',
  'user.artifacts.http-headers',
]);

type Entry = [key: string, value: string];

const invalid = (message: string): Refused => new Refused('InvalidConfiguration', message);

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** One UTF-16 unit, as Java, JSON and regular expressions all write it. */
export const unicodeEscape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

const quote = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** Flink's syntax for a list inside a string, which every version reads. */
export const listText = (items: string[]): string => items.map(quote).join(';');

/** The same for a map. Flink takes off one level of quotes to split the pairs, and another to split each pair. */
function mapText(map: Record<string, unknown>): string {
  const protect = (text: string): string => (/^[\w./-]+$/.test(text) ? text : quote(text));
  const pairs = entriesOf(map).map((pair) => pair.map(protect).join(':'));
  // All or none: Flink first tries the text as YAML, and would take a bare start for a key.
  return (pairs.some((pair) => pair.includes("'")) ? pairs.map(quote) : pairs).join(',');
}

/** JSON rounds whole numbers above 2⁵³. The one that people write, Java's largest, can still be told. */
const LARGEST_LONG = 2n ** 63n - 1n;

const isRounded = (value: unknown): boolean =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && value !== Number(LARGEST_LONG);

/** The paths, in a value that came from JSON or YAML, of the numbers that are no longer what their author wrote. */
export const roundedIn = (value: unknown, path: string[] = []): string[][] =>
  typeof value === 'object' && value !== null
    ? Object.entries(value).flatMap(([name, field]) => roundedIn(field, [...path, name]))
    : [path].filter(() => isRounded(value));

export function remarkOnRounded(path: string[]): string {
  const takesText = path.some((name) => ['flinkConfiguration', 'hadoopProperties', 'args'].includes(name));
  const way = takesText ? 'Put it in quotes' : 'Use one below 2⁵³';
  return `${path.join('.')} is too large a number to stay exact. ${way}.`;
}

function textOf(key: string, value: unknown): string {
  if (value === Number(LARGEST_LONG)) return String(LARGEST_LONG);
  if (Array.isArray(value)) return listText(value.map((item) => textOf(key, item)));
  if (isMap(value)) return mapText(value);
  if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') return String(value);
  throw invalid(`The list of the Flink setting ${key} has an item with no value.`);
}

/** A key with no value is no setting, as in Flink's own file. */
function entriesOf(map: Record<string, unknown>, prefix = ''): Entry[] {
  return Object.entries(map).flatMap(([name, value]): Entry[] => {
    const key = prefix + name.trim();
    if (key === prefix) throw invalid(`A Flink setting${prefix && ` under ${prefix.slice(0, -1)}`} has an empty key.`);
    if (value === null || value === undefined) return [];
    return isMap(value) && !MAP_OPTIONS.has(key) ? entriesOf(value, `${key}.`) : [[key, textOf(key, value)]];
  });
}

/** Configuration as people write it, nested or flat and under any of Flink's names for a key, in one form. */
export function flatten(raw: Record<string, unknown> | undefined): Settings {
  const found = new Map<string, { spelling: string; value: string }>();
  for (const [spelling, value] of entriesOf(raw ?? {})) {
    const earlier = found.get(currentName(spelling));
    if (earlier && earlier.value !== value) throw disagreement(earlier.spelling, spelling);
    found.set(currentName(spelling), { spelling, value });
  }
  return Object.fromEntries([...found].map(([key, { value }]) => [key, value]));
}

const disagreement = (one: string, other: string): Refused =>
  invalid(
    one === other
      ? `The Flink setting ${one} is given twice, with different values. Keep one.`
      : `${[one, other].sort().join(' and ')} are names of one Flink setting, but their values differ. Keep one.`,
  );

/** Each of these lists holds keys and whole families of keys. */
const JOB_LEVEL = [
  'execution.checkpointing',
  'execution.runtime-mode',
  'execution.buffer-timeout',
  'execution.state-recovery.path',
  'execution.state-recovery.ignore-unclaimed-state',
  'execution.state-recovery.claim-mode',
  'parallelism.default',
  'pipeline',
  'restart-strategy',
  'state.backend.type',
  'table',
];

const CLUSTER_LEVEL = [
  'akka',
  'blob',
  'cluster',
  'containerized',
  'env',
  'execution.checkpointing.cleaner',
  'execution.checkpointing.local-backup',
  'execution.checkpointing.num-retained',
  'execution.checkpointing.savepoint-dir',
  'flink.hadoop',
  'flink.yarn',
  'fs',
  'heartbeat',
  'high-availability',
  'io.tmp.dirs',
  'job-result-store',
  'jobmanager',
  'jobstore',
  'metrics.reporter',
  'metrics.reporters',
  'pekko',
  'pipeline.jars',
  'resourcemanager',
  'rest',
  's3',
  'security',
  'slotmanager',
  'taskmanager',
  'web',
  'yarn',
];

const isAmong = (families: string[], key: string): boolean =>
  families.some((family) => `${currentName(key)}.`.startsWith(`${family}.`));

/** Known to be ignored when it is sent with a job. */
export const isClusterLevel = (key: string): boolean => isAmong(CLUSTER_LEVEL, key);

/** Known to take effect when it is sent with a job. Many keys are known to be neither this nor cluster-level. */
export const isJobLevel = (key: string): boolean => isAmong(JOB_LEVEL, key) && !isClusterLevel(key);

const SENSITIVE =
  /password|secret|token|credential|api-?key|auth-params|account\.key|service-key|basic-auth|jaas|headers/i;
/** How a key ends whose value is a credential. */
export const CREDENTIAL =
  /(?:pass(?:wor)?d|passphrase|pwd|secret|token|jaas\.config|(?:access|secret|api|private|account|service|encryption)[-._]?key(?:[-._]?id)?)/
    .source;
const CREDENTIAL_KEY = new RegExp(`${CREDENTIAL}$`, 'i');

/** Whether the value under this key, or in this variable, is itself a credential, and not a setting about one. */
export const holdsCredential = (key: string): boolean => CREDENTIAL_KEY.test(key);

const IN_URL = new RegExp(`://[^/@\\s]*:[^/@\\s]+@|[?&;]\\w*${CREDENTIAL}=[^&;]`, 'i');

/** Whether a value is a URL with a password, before its host or as a parameter. */
export const hasCredentialInUrl = (value: string): boolean => IN_URL.test(value);

/** The keys whose digests a ledger stores with a salt. Any change makes the hosts that have such a key Outdated. */
export const hasSaltedDigest = (key: string): boolean => SENSITIVE.test(key) && !key.startsWith('security.delegation.');

/** Secrets belong in flinkConfigurationFrom, but people also write them inline. */
export const isSensitive = (key: string): boolean => hasSaltedDigest(key) || holdsCredential(key);
