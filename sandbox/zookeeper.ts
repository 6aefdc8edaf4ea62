import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startDaemon } from './daemons.ts';
import type { Sandbox } from './state.ts';

/** One server, from Hadoop's jars, as the daemon `zookeeper`. Sessions last 10 s at most. */
export async function startZooKeeper(sandbox: Omit<Sandbox, 'kubernetes' | 'flinks'>, address: string): Promise<void> {
  const dir = join(sandbox.dir, 'data/zookeeper');
  const [host, port] = address.split(':');
  const config = join(dir, 'zoo.cfg');
  const lines = [
    `clientPortAddress=${host}`,
    `clientPort=${port}`,
    `dataDir=${dir}`,
    'admin.enableServer=false',
    'tickTime=500',
    'forceSync=no',
  ];
  await mkdir(dir, { recursive: true });
  await writeFile(config, lines.join('\n'));
  const main = 'org.apache.zookeeper.server.ZooKeeperServerMain';
  const java = join(sandbox.javaHome, 'bin/java');
  await startDaemon(sandbox, {
    name: 'zookeeper',
    address,
    argv: [java, '-Xmx128m', '-XX:TieredStopAtLevel=1', '-cp', sandbox.hadoop.classpath, main, config],
  });
}

/** The names of a znode's children, by ZooKeeper's own command line. */
export async function znodesIn(sandbox: Sandbox, address: string, path: string): Promise<string[]> {
  const client = ['-cp', sandbox.hadoop.classpath, 'org.apache.zookeeper.ZooKeeperMain', '-server', address];
  const { stdout } = await promisify(execFile)(join(sandbox.javaHome, 'bin/java'), [...client, 'ls', path]);
  const names = /^\[(.*)\]$/m.exec(stdout)?.[1];
  if (names === undefined) throw new Error(`ZooKeeper did not list ${path}: ${stdout}`);
  return names.split(', ').filter(Boolean);
}
