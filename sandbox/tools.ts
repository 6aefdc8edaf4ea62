/** The programs that the sandbox runs: the machine's own where they fit, otherwise conda-forge's. */
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { mkdir, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { cached } from './cache.ts';
import { findOnPath, run } from './command.ts';

const JAVA = '17';
const KUBERNETES = '1.34';

async function fromConda(name: string, packages: string[]): Promise<string> {
  return cached(name, `Downloading ${packages.join(', ')}`, (target) => {
    const conda = ['micromamba', 'mamba', 'conda'].map(findOnPath).find(Boolean);
    if (!conda) {
      throw new Error(
        `The sandbox gets ${packages.join(', ')} from conda-forge, and found no micromamba, mamba or conda on PATH. ` +
          'Install one: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html',
      );
    }
    return run(conda, ['create', '--yes', '--prefix', target, '--override-channels', '-c', 'conda-forge', ...packages]);
  });
}

/** A folder with etcd, kube-apiserver, kube-controller-manager, kubectl and helm. */
export async function kubernetesBin(version = KUBERNETES): Promise<string> {
  const assets = version === KUBERNETES && process.env.KUBEBUILDER_ASSETS;
  const programs = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl', 'helm'];
  if (assets && programs.every((program) => existsSync(join(assets, program)))) return assets;
  const packages = ['etcd', `kubernetes-server=${version}`, `kubernetes-client=${version}`, 'kubernetes-helm'];
  return join(await fromConda(`kubernetes-${version}`, packages), 'bin');
}

/** A prefix with the image's version of Node. */
export const condaNode = (version: string): Promise<string> => fromConda(`node-${version}`, [`nodejs=${version}`]);

/** A folder with MIT's krb5kdc, kdb5_util and kadmin.local. */
export async function kerberosBin(): Promise<string> {
  return join(await fromConda('krb5', ['krb5']), 'sbin');
}

export const minioProgram = async (): Promise<string> => join(await fromConda('minio', ['minio-server']), 'bin/minio');

function isSuitableJdk(home: string): boolean {
  const release = join(home, 'release');
  if (!existsSync(join(home, 'bin/javac')) || !existsSync(release)) return false;
  return new RegExp(`^JAVA_VERSION="${JAVA}\\b`, 'm').test(readFileSync(release, 'utf8'));
}

export async function condaJdk(version: string): Promise<string> {
  const prefix = await fromConda(`jdk-${version}`, [`openjdk=${version}`]);
  // The package of Java 8 has no folder of its own.
  return version === '8' ? prefix : join(prefix, 'lib/jvm');
}

/** A JDK of the one version that every supported Hadoop and Flink runs on. */
export async function javaHome(): Promise<string> {
  const javac = findOnPath('javac');
  const candidates = [process.env.JAVA_HOME, javac && dirname(dirname(realpathSync(javac)))];
  const installed = candidates.find((home) => home && isSuitableJdk(home));
  return installed ?? condaJdk(JAVA);
}

export async function jdkTool(tool: 'jar' | 'javac', args: string[], cwd?: string): Promise<void> {
  await run(join(await javaHome(), 'bin', tool), ['-J-XX:TieredStopAtLevel=1', ...args], { cwd });
}

export async function maven(args: string[], cwd: string): Promise<void> {
  const mvn = findOnPath('mvn') ?? join(await fromConda('maven', ['maven']), 'bin/mvn');
  await run(mvn, ['--batch-mode', '--quiet', ...args], { cwd, env: { JAVA_HOME: await javaHome() } });
}

/** A Python of a version that PyFlink has wheels for. */
export async function pythonForFlink(): Promise<string> {
  return join(await fromConda('python', ['python=3.11', 'pip']), 'bin/python3');
}

export async function pip(args: string[]): Promise<void> {
  const installed = await run('python3', ['-m', 'pip', '--version']).catch(() => undefined);
  await run(installed ? 'python3' : await pythonForFlink(), ['-m', 'pip', ...args]);
}

/** The program on PATH, or else from the first of these packages that Debian has. That is only unpacked, which needs no privileges. */
export async function fromDebian(program: string, packages = [program]): Promise<string> {
  const unpack = async (target: string, scratch: string): Promise<void> => {
    const known = findOnPath('apt-cache') ? await run('apt-cache', ['pkgnames']) : '';
    const found = packages.find((name) => known.split('\n').includes(name));
    if (!found) throw new Error(`The tests need ${program}: put it on PATH or, on Debian, run \`apt-get update\`.`);
    await run('apt-get', ['download', found], { cwd: scratch });
    await run('dpkg-deb', ['--extract', ...readdirSync(scratch), target], { cwd: scratch });
  };
  return findOnPath(program) ?? join(await cached(program, `Downloading ${program}`, unpack), 'usr/bin', program);
}

/** conda-forge's Prometheus has no promtool. */
export async function promtool(args: string[], input?: string): Promise<string> {
  return run(await fromDebian('promtool', ['promtool', 'prometheus']), args, { input });
}

export const helm3Bin = async (): Promise<string> => join(await fromConda('helm-3', ['kubernetes-helm=3']), 'bin');

/** A prefix with the kubelet, and with CNI's plugins in lib/cni. */
export const nodeHome = (): Promise<string> =>
  fromConda(`kubelet-${KUBERNETES}`, [`kubernetes-node=${KUBERNETES}`, 'cni-plugins']);

export const argoBin = async (): Promise<string> =>
  join(await fromConda('argocd', ['argocd-cli', 'kustomize', 'redis-server']), 'bin');

/** PostgreSQL has the folder that it was installed in built into it, so that path is made to lead to the cache's entry. */
export async function postgresBin(): Promise<string> {
  const prefix = await fromConda('postgres-16', ['postgresql=16']);
  const installedIn = dirname((await run(join(prefix, 'bin/pg_config'), ['--sharedir'])).trim());
  if (!existsSync(installedIn)) {
    await mkdir(dirname(installedIn), { recursive: true });
    await symlink(prefix, installedIn);
  }
  return join(prefix, 'bin');
}

export const mysqlHome = (): Promise<string> => fromConda('mysql-8', ['mysql-server=8.0.33', 'mysql-client=8.0.33']);
