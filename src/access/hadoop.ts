/** Hadoop, through a YarnCluster or, for somebody who has none yet, through a folder of *-site.xml. */
import { readdir, readFile, stat } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { API_VERSION } from '../api/resource.ts';
import type { YarnCluster } from '../api/yarn-cluster.ts';
import { badConfig, SITE_FILES } from '../hadoop/site-xml.ts';
import type { TenantClients } from '../launch/tenant-clients.ts';
import type { Data } from '../kube/store.ts';
import { codeOf } from '../runtime/http-failure.ts';
import { Failure, messageOf, Refused } from '../runtime/problem.ts';
import { connector } from '../operator/connect.ts';
import type { KubeOptions, Kubernetes } from './kubernetes.ts';
import { contextOf, newResource, readOnlyCore } from '../inspect/read-only.ts';

export interface HadoopOptions extends KubeOptions {
  hadoopConf?: string;
  cluster?: string;
  user?: string;
}

/** The folder that the options point to; none if they mean a YarnCluster. */
export const folderOf = ({ hadoopConf, cluster }: HadoopOptions): string | undefined =>
  hadoopConf ?? (cluster === undefined ? process.env.HADOOP_CONF_DIR || undefined : undefined);

const unreadable = (path: string, error: unknown): Refused => badConfig(`${path} cannot be read: ${messageOf(error)}`);

/** It refuses what is not a plain file, since the read of a pipe could wait for ever. */
async function readPlainFile(path: string): Promise<Buffer> {
  if (!(await stat(path)).isFile()) throw new Error('it is not a file');
  return readFile(path);
}

async function readFolder(folder: string): Promise<Data> {
  const names = await readdir(folder).catch((error: unknown): string[] => {
    if (['ENOENT', 'ENOTDIR'].includes(codeOf(error))) return [];
    throw unreadable(folder, error);
  });
  if (!names.includes('core-site.xml')) {
    throw new Refused(
      'HadoopConfigNotFound',
      `There is no core-site.xml in ${folder}. Point --hadoop-conf at Hadoop's configuration, often /etc/hadoop/conf.`,
    );
  }
  const entries: Data['entries'] = {};
  for (const name of names) {
    const path = join(folder, name);
    const content = await readPlainFile(path).catch((error: unknown) => {
      // Any other file may be a daemon's own, which only that daemon can read.
      if (SITE_FILES.includes(name)) throw unreadable(path, error);
    });
    if (content) entries[name] = content;
  }
  return { version: '', entries };
}

async function throughFolder(folder: string, user: string): Promise<TenantClients> {
  const data = await readFolder(folder);
  const core = readOnlyCore(async () => data);
  const cluster: YarnCluster = newResource(
    { apiVersion: API_VERSION, kind: 'YarnCluster' },
    { name: 'default' },
    { hadoopConfigRef: { namespace: '', name: folder }, distributions: [], tenants: [{ namespaces: ['*'], user }] },
  );
  return contextOf(core, connector(core), { clusters: [cluster] }).tenants.get('default', '');
}

export async function openClients(options: HadoopOptions): Promise<TenantClients> {
  const folder = folderOf(options);
  if (folder !== undefined) {
    return throughFolder(folder, options.user ?? (process.env.HADOOP_USER_NAME || userInfo().username));
  }
  return (await kubernetesFor(options)).clients(options.cluster ?? 'default', options.user).catch(withAlternative);
}

function withAlternative(error: unknown): never {
  throw new Refused(
    error instanceof Failure ? error.reason : 'NoCluster',
    `${messageOf(error)}\nChoose with --cluster and -n, or do without Kubernetes: --hadoop-conf FOLDER.`,
  );
}

/** The library is slow to load, and those who have a folder do not need it. */
export const kubernetesFor = (options: KubeOptions): Promise<Kubernetes> =>
  import('./kubernetes.ts').then((loaded) => new loaded.Kubernetes(options)).catch(withAlternative);
