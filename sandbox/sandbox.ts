/** A sandbox's life: one process starts and owns it, and any number attach to it. */
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isRunning } from './daemons.ts';
import { exampleJars, flinkHome, hadoopJars } from './downloads.ts';
import { eventually } from './eventually.ts';
import { onExit } from './exit.ts';
import { startHadoop } from './hadoop.ts';
import type { Sites } from './hadoop-config.ts';
import { Hdfs, SUPERUSER } from './hdfs.ts';
import { startKubernetes } from './kubernetes.ts';
import { startNetwork } from './network.ts';
import { birthOf, killProcessesOf, signal } from './processes.ts';
import { step } from './progress.ts';
import { type SecurityOptions, startSecurity } from './security.ts';
import type { ControlPlane, Flink, Home, Sandbox } from './state.ts';
import { publishTestJobs } from './test-jobs.ts';
import { condaJdk, javaHome, kubernetesBin } from './tools.ts';

export interface SandboxOptions {
  /** Sandboxes with different folders run side by side. */
  dir: string;
  hadoopVersion: string;
  flinkVersions: string[];
  kubernetesVersion?: string;
  adjustHadoop: (sites: Sites) => Sites;
  /** Adds a KDC, and has Hadoop insist on Kerberos. */
  security?: SecurityOptions;
  /** Two ResourceManagers and two NameNodes. */
  highAvailability?: boolean;
  /** So many worker nodes, each in a network namespace. It needs root. */
  nodes?: number;
  /** With `nodes`: Kubernetes listens on their network, so that node.ts can give it a node. */
  hasPods?: boolean;
}

export interface SandboxHandle {
  sandbox: Sandbox;
  /** Stops the sandbox if this process started it, as does the end of this process. */
  release: () => void;
}

interface Owner extends Home {
  pid: number;
  birth?: string;
}

export const DEFAULTS: SandboxOptions = {
  dir: resolve(process.env.SANDBOX_DIR || fileURLToPath(new URL('../.sandbox', import.meta.url))),
  hadoopVersion: process.env.SANDBOX_HADOOP || '3.5.0',
  flinkVersions: (process.env.SANDBOX_FLINK || '1.20.3,2.3.0').trim().split(/[\s,]+/),
  adjustHadoop: (sites) => sites,
};
const USERS = ['flink', 'other'];

const ownerFile = (dir: string): string => join(dir, 'owner.json');
const stateFile = (dir: string): string => join(dir, 'state.json');

function readJson<T>(file: string): T | undefined {
  return existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as T) : undefined;
}

/** Logs stay until the next start. */
function tearDown({ id, dir }: Home): void {
  rmSync(stateFile(dir), { force: true });
  killProcessesOf(id);
  rmSync(join(dir, 'data'), { recursive: true, force: true });
  rmSync(ownerFile(dir), { force: true });
}

/** Takes a folder for a new sandbox, and clears away one whose owner was killed before it could. */
function claim(dir: string): Home {
  const previous = readJson<Owner>(ownerFile(dir));
  if (previous && isRunning(previous)) {
    throw new Error(`Process ${previous.pid} already runs a sandbox in ${dir}. "make sandbox-stop" ends it.`);
  }
  if (previous) tearDown({ id: previous.id, dir });
  if (!previous && existsSync(join(dir, 'data'))) throw new Error(`${dir}/data exists, and is not a sandbox's.`);
  const home = { id: randomUUID(), dir };
  mkdirSync(dir, { recursive: true });
  writeFileSync(ownerFile(dir), JSON.stringify({ ...home, pid: process.pid, birth: birthOf(process.pid) }), {
    flag: 'wx',
  });
  rmSync(join(dir, 'logs'), { recursive: true, force: true });
  for (const folder of ['data', 'logs']) mkdirSync(join(dir, folder));
  return home;
}

async function flinkDistribution(version: string): Promise<Flink> {
  const name = version.split('.').slice(0, 2).join('.');
  return { name, version, home: await flinkHome(version), path: `/flink/${version}` };
}

async function fillHdfs(sandbox: Sandbox, examples: string): Promise<void> {
  const hdfs = new Hdfs(sandbox.hadoop);
  await hdfs.mkdir('/tmp', SUPERUSER, '1777');
  for (const user of USERS) await hdfs.mkdir(`/user/${user}`, user);
  await hdfs.upload(examples, '/jobs');
  for (const { home, path } of sandbox.flinks) {
    await Promise.all(['lib', 'plugins', 'opt'].map((part) => hdfs.upload(join(home, part), `${path}/${part}`)));
  }
  await publishTestJobs(sandbox);
}

async function bringUp(home: Home, options: SandboxOptions): Promise<Sandbox> {
  const version = options.hadoopVersion;
  const network = options.nodes ? await startNetwork(home, options.nodes) : undefined;
  // Hadoop before 3.3 runs on no later Java.
  const java = await (/^(2|3\.[0-2])\./.test(version) ? condaJdk('8') : javaHome());
  const bin = await kubernetesBin(options.kubernetesVersion);
  const jars = await hadoopJars(version);
  const examples = await exampleJars();
  const flinks: Flink[] = [];
  for (const flinkVersion of options.flinkVersions) flinks.push(await flinkDistribution(flinkVersion));

  const security = options.security && (await startSecurity(home, USERS, options.security));
  const [kubernetes, hadoop] = await Promise.all([
    step('Starting Kubernetes', () => startKubernetes(home, bin, options.hasPods ? network?.master : undefined)),
    step(`Starting Hadoop ${version}`, () =>
      startHadoop(
        home,
        { version, jars, javaHome: java, security, network, highAvailability: options.highAvailability },
        options.adjustHadoop,
      ),
    ),
  ]);
  const sandbox = { ...home, javaHome: java, kubernetes, hadoop, flinks };
  await step('Putting Flink and the jobs on HDFS', () => fillHdfs(sandbox, examples));
  const draft = join(home.dir, 'data/state.json');
  writeFileSync(draft, JSON.stringify(sandbox, null, 2));
  renameSync(draft, stateFile(home.dir));
  return sandbox;
}

export async function startSandbox(given: Partial<SandboxOptions> = {}): Promise<SandboxHandle> {
  if (process.platform !== 'linux') throw new Error('The sandbox needs Linux; WSL 2 or a virtual machine will do.');
  const options = { ...DEFAULTS, ...given };
  const home = claim(options.dir);
  // Kept after a failure too: a daemon may still be on its way up.
  const forget = onExit(() => tearDown(home));
  const sandbox = await bringUp(home, options);
  const release = (): void => {
    forget();
    tearDown(home);
  };
  return { sandbox, release };
}

/** Kubernetes alone, until it is released or this process ends. */
export async function startControlPlane(dir: string): Promise<ControlPlane & Pick<SandboxHandle, 'release'>> {
  const home = claim(dir);
  const forget = onExit(() => tearDown(home));
  const release = (): void => {
    forget();
    tearDown(home);
  };
  return { ...home, release, kubernetes: await startKubernetes(home, await kubernetesBin()) };
}

/** The sandbox that runs in `dir`, if one does. Waits for one that is starting. */
export async function runningSandbox(dir = DEFAULTS.dir): Promise<Sandbox | undefined> {
  const owner = readJson<Owner>(ownerFile(dir));
  if (!owner) return undefined;
  await eventually(() => existsSync(stateFile(dir)) || !isRunning(owner), Boolean, {
    what: `process ${owner.pid} to start its sandbox`,
    timeoutMs: 1_800_000,
  });
  return isRunning(owner) ? readJson<Sandbox>(stateFile(dir)) : undefined;
}

export async function attachOrStart(): Promise<SandboxHandle> {
  const sandbox = await runningSandbox();
  if (!sandbox) return startSandbox();
  await publishTestJobs(sandbox);
  return { sandbox, release: () => {} };
}

/** Ends another process's sandbox, and that process. Returns whether there was one. */
export async function stopSandbox(dir = DEFAULTS.dir): Promise<boolean> {
  const owner = readJson<Owner>(ownerFile(dir));
  if (!owner) return false;
  if (isRunning(owner)) signal(owner.pid, 'SIGTERM');
  await eventually(() => !isRunning(owner), Boolean, { what: `process ${owner.pid} to end` });
  tearDown({ id: owner.id, dir });
  return true;
}
