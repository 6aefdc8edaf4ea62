import { Configuration } from './configuration.ts';
import { sameAuthority } from './hdfs-path.ts';
import { mountTable } from './mount-table.ts';
import type { HadoopSettings } from './settings.ts';
import { badConfig, readDefinitions } from './site-xml.ts';

export interface HadoopSources {
  /** The files of a `HADOOP_CONF_DIR`, by name. */
  files?: Record<string, string>;
  /** On top of the files. */
  properties?: Record<string, string>;
  /** Full API prefixes, in place of the addresses that the rest gives. `webHdfs` serves the default file system. */
  endpoints?: { resourceManagers?: string[]; webHdfs?: string[] };
}

type Scheme = 'http' | 'https';

const DEFAULT_CLASSPATH = [
  '$HADOOP_CONF_DIR',
  ...[
    '$HADOOP_COMMON_HOME/share/hadoop/common',
    '$HADOOP_HDFS_HOME/share/hadoop/hdfs',
    '$HADOOP_YARN_HOME/share/hadoop/yarn',
  ].flatMap((folder) => [`${folder}/*`, `${folder}/lib/*`]),
];

const ADDRESS = /^(?:(?<scheme>[a-z]+):\/\/)?(?<host>[\w.-]+|\[[\da-f:]+\])(?::(?<port>\d+))?\/*$/i;
const WILDCARDS = ['0.0.0.0', '[::]'];

export async function configurationOf({ files = {}, properties = {} }: HadoopSources): Promise<Configuration> {
  return new Configuration(
    await readDefinitions(files),
    Object.entries(properties).map(([key, value]) => ({
      key: key.trim(),
      value,
      final: false,
      file: 'hadoopProperties',
    })),
  );
}

/** Reads nothing but its arguments. What is missing or unusable is Refused, by file and key. */
export async function hadoopSettings({ endpoints, ...sources }: HadoopSources): Promise<HadoopSettings> {
  const config = await configurationOf(sources);
  const yarnScheme = schemeOf(config, 'yarn.http.policy');
  const viewFs = mountTable(config);
  const defaultFileSystem = viewFs?.name ?? defaultFileSystemOf(config);
  const own = viewFs
    ? [...new Set(viewFs.mounts.flatMap(({ target }) => target?.authority ?? []))]
    : [defaultFileSystem];
  const classpath = config.shellList('yarn.application.classpath');
  const isOn = (key: string): boolean => /^true$/i.test(config.raw(key));
  const decommissionSeconds = Number(config.raw('yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs'));
  const nodeExpiryMs = wholeNumber(config, 'yarn.nm.liveness-monitor.expiry-interval-ms');
  const gateways = prefixes('webHdfs', endpoints?.webHdfs);
  return {
    resourceManagers: prefixes('resourceManagers', endpoints?.resourceManagers) ?? resourceManagers(config, yarnScheme),
    defaultFileSystem,
    ...(viewFs && { mounts: viewFs.mounts }),
    webHdfs: gateways ? behind(gateways, own) : fileSystems(config, own),
    nodeManagerScheme: yarnScheme,
    ...(isOn('yarn.nodemanager.recovery.enabled') && { nodesRecover: true }),
    ...(isOn('yarn.log-aggregation-enable') && { logServers: logServers(config, yarnScheme) }),
    ...(decommissionSeconds > 0 && { decommissionSeconds }),
    ...(nodeExpiryMs !== undefined && { nodeExpiryMs }),
    ...closingOf(config),
    classpath: classpath.length > 0 ? classpath : DEFAULT_CLASSPATH,
    minimumAllocationMb: wholeNumber(config, 'yarn.scheduler.minimum-allocation-mb') ?? 1024,
  };
}

function prefixes(field: string, urls: string[] = []): string[] | undefined {
  if (urls.length === 0) return undefined;
  return urls.map((url, index) => {
    if (/^https?:\/\/[^@?#]+$/i.test(url.trim()) && URL.canParse(url))
      return new URL(url.trim()).href.replace(/\/+$/, '');
    throw badConfig(`endpoints.${field}[${index}] must be an http or https URL with no user name and no query`);
  });
}

function behind(gateways: string[], [fileSystem = '', ...others]: string[]): Record<string, string[]> {
  if (others.length === 0) return { [fileSystem]: gateways };
  throw badConfig(
    `endpoints.webHdfs serves one file system, but viewfs:// has several. Set fs.defaultFS to that one in hadoopProperties, such as hdfs://${fileSystem}`,
  );
}

/** The timeline server, and the JobHistory server, which has this API since Hadoop 3.3. */
function logServers(config: Configuration, scheme: Scheme): string[] {
  const apis = { 'yarn.log.server.web-service.url': 'applicationhistory', 'yarn.log.server.url': 'history' };
  return Object.entries(apis).flatMap(([key, api]) => {
    const { scheme: own = scheme, host, port } = ADDRESS.exec(config.raw(key).replace(/\b\/.*/, ''))?.groups ?? {};
    return host && !WILDCARDS.includes(host) ? `${own}://${host}${port ? `:${port}` : ''}/ws/v1/${api}` : [];
  });
}

function schemeOf(config: Configuration, key: string): Scheme {
  const policy = config.get(key) ?? 'HTTP_ONLY';
  if (/^HTTPS_ONLY$/i.test(policy)) return 'https';
  if (/^HTTP_(ONLY|AND_HTTPS)$/i.test(policy)) return 'http';
  throw config.invalid(key, `is "${policy}", but must be HTTP_ONLY, HTTPS_ONLY or HTTP_AND_HTTPS`);
}

function wholeNumber(config: Configuration, key: string): number | undefined {
  const value = config.get(key);
  if (value === undefined) return undefined;
  if (/^(\d+|0x[\da-f]+)$/i.test(value)) return Number(value);
  throw config.invalid(key, `is "${value}", but must be a whole number`);
}

function closingOf(config: Configuration): Pick<HadoopSettings, 'closing'> {
  const [delayMs, retries] = ['initial.delay.ms', 'retries'].map((name) =>
    wholeNumber(config, `dfs.client.block.write.locateFollowingBlock.${name}`),
  );
  return (delayMs ?? retries) === undefined ? {} : { closing: { delayMs, retries } };
}

/** A host of 0.0.0.0 says where a server listens, not where it is, and is left out. */
function addressAt(config: Configuration, key: string): { scheme?: string; host?: string; port?: string } {
  const value = config.get(key);
  if (value === undefined) return {};
  const { scheme, host, port } = ADDRESS.exec(value)?.groups ?? {};
  if (!host || !URL.canParse(`http://${host}:${port ?? ''}`))
    throw config.invalid(key, `is "${value}", but must be host:port`);
  return { scheme: scheme?.toLowerCase(), host: WILDCARDS.includes(host) ? undefined : host, port };
}

interface WebServer {
  key: string;
  /** Where to find its host if `key` has none. */
  hostKeys: string[];
  scheme: Scheme;
  defaultPort: number;
  file: string;
}

function originOf(config: Configuration, { key, hostKeys, scheme, defaultPort, file }: WebServer): string {
  const address = addressAt(config, key);
  const host = hostKeys.reduce((found, hostKey) => found ?? addressAt(config, hostKey).host, address.host);
  if (!host) {
    throw config.invalid(
      key,
      `names no host, and nor does ${hostKeys[0]}: set one of them in ${file} or hadoopProperties`,
    );
  }
  if (address.scheme && !/^https?$/.test(address.scheme))
    throw config.invalid(key, 'must be a web address, as host:port');
  return `${address.scheme ?? scheme}://${host}:${address.port ?? defaultPort}`;
}

function resourceManagers(config: Configuration, scheme: Scheme): string[] {
  const rm = 'yarn.resourcemanager';
  const suffixes = config.flag(`${rm}.ha.enabled`) ? config.list(`${rm}.ha.rm-ids`).map((id) => `.${id}`) : [''];
  if (suffixes.length === 0) throw config.invalid(`${rm}.ha.enabled`, `is true, but ${rm}.ha.rm-ids is not set`);
  return suffixes.map((suffix) => {
    const origin = originOf(config, {
      key: `${rm}.webapp${scheme === 'https' ? '.https' : ''}.address${suffix}`,
      hostKeys: ['hostname', 'address', 'webapp.address'].map((key) => `${rm}.${key}${suffix}`),
      scheme,
      defaultPort: scheme === 'https' ? 8090 : 8088,
      file: 'yarn-site.xml',
    });
    return `${origin}/ws/v1/cluster`;
  });
}

function defaultFileSystemOf(config: Configuration): string {
  const key = 'fs.defaultFS';
  const value = config.get(key);
  if (value === undefined) throw config.invalid(key, 'is not set: set it in core-site.xml or hadoopProperties');
  const { scheme = 'hdfs', host, port } = ADDRESS.exec(value)?.groups ?? {};
  if (scheme.toLowerCase() !== 'hdfs' || !host || WILDCARDS.includes(host)) {
    throw config.invalid(
      key,
      `is "${value}", but must be hdfs://<name service>, hdfs://<host>:<port> or viewfs://<mount table>`,
    );
  }
  return port ? `${host}:${port}` : host;
}

/** The suffix of each NameNode's keys in a name service. */
function membersOf(config: Configuration, service: string): string[] {
  const ids = config.list(`dfs.ha.namenodes.${service}`);
  return ids.length > 0 ? ids.map((id) => `.${service}.${id}`) : [`.${service}`];
}

function fileSystems(config: Configuration, own: string[]): Record<string, string[]> {
  if (config.flag('dfs.webhdfs.enabled') === false) {
    throw config.invalid(
      'dfs.webhdfs.enabled',
      'is false: enable WebHDFS, or name an HttpFS server in endpoints.webHdfs',
    );
  }
  const scheme = schemeOf(config, 'dfs.http.policy');
  const webKey = (suffix: string): string => `dfs.namenode.${scheme}-address${suffix}`;
  const rpcKey = (suffix: string): string => `dfs.namenode.rpc-address${suffix}`;
  const prefixOf = (suffix: string): string => {
    const hostKeys = suffix ? [rpcKey(suffix)] : [rpcKey(suffix), 'fs.defaultFS'];
    const defaultPort = scheme === 'https' ? 9871 : 9870;
    return `${originOf(config, { key: webKey(suffix), hostKeys, scheme, defaultPort, file: 'hdfs-site.xml' })}/webhdfs/v1`;
  };

  const services = new Map(config.list('dfs.nameservices').map((name) => [name, membersOf(config, name)]));
  function serving(authority: string): string[] {
    if (services.has(authority) || config.get(`dfs.ha.namenodes.${authority}`)) return membersOf(config, authority);
    const isAt = (suffix: string): boolean => sameAuthority(config.get(rpcKey(suffix)) ?? '', authority);
    const members = [...services.values()].find((each) => each.some(isAt));
    // The keys without a suffix describe one NameNode, which cannot serve several of a mount table's file systems.
    return members ?? (own.length === 1 ? [''] : []);
  }
  // Other clusters' name services are often listed without their addresses. That is no fault of this one.
  const others = [...services].filter(([, members]) => members.every((suffix) => config.get(rpcKey(suffix))));
  return Object.fromEntries(
    [...others, ...own.map((name) => [name, serving(name)] as const)]
      .filter(([, members]) => members.length > 0)
      .map(([name, members]) => [name, members.map(prefixOf)]),
  );
}
