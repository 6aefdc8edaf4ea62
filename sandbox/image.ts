/** The Dockerfile, built and run by Podman in a store of the sandbox's own. It needs root. */
import { copyFile, cp, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cached } from './cache.ts';
import { CHECKOUT } from './checkout.ts';
import { findOnPath, run } from './command.ts';
import type { Home } from './state.ts';
import { condaNode } from './tools.ts';

export const IMAGE = 'localhost/flink-yarn-operator';

/** What holds a pod's namespaces. */
export const PAUSE = 'localhost/pause';
const AUTHORITIES = '/etc/ssl/certs/ca-certificates.crt';

export function requirePodman(): void {
  const missing = ['podman', 'runc', 'debootstrap'].filter((tool) => !findOnPath(tool));
  if (process.getuid?.() === 0 && missing.length === 0) return;
  const lack = missing.length > 0 ? `${missing.join(', ')} could not be found` : 'this process is not root';
  throw new Error(`Building the image needs root, Podman, runc and debootstrap, but ${lack}.`);
}

export const podmanOf = ({ id, dir }: Home): [string, ...string[]] => [
  'podman',
  `--root=${dir}/data/podman`,
  // Podman refuses a long path here.
  `--runroot=${tmpdir()}/podman-${id.slice(0, 8)}`,
  '--storage-driver=overlay',
  // Otherwise the store stays mounted.
  '--storage-opt=overlay.skip_mount_home=true',
  // Unlike crun, it runs with any layout of cgroups.
  '--runtime=runc',
  '--cgroup-manager=cgroupfs',
  '--events-backend=none',
];

/** A minimal Debian with Node, in place of the registry's base image. It trusts what this machine trusts. */
async function baseFor(node: string, debian: string): Promise<string> {
  const folder = await cached(
    `base-${node}-${debian}`,
    `Making a Debian with Node ${node}`,
    async (target, scratch) => {
      const root = join(scratch, 'root');
      await run('debootstrap', ['--variant=minbase', debian, root]);
      await cp(await condaNode(node), join(root, 'opt/node'), { recursive: true, verbatimSymlinks: true });
      await copyFile(AUTHORITIES, join(root, 'opt/authorities.crt'));
      await run('mkdir', [target]);
      await run('tar', [
        '--create',
        '--file',
        join(target, 'base.tar'),
        '--exclude=./var/cache/apt/archives/*.deb',
        '-C',
        root,
        '.',
      ]);
    },
  );
  return join(folder, 'base.tar');
}

export async function buildImage(home: Home): Promise<void> {
  const dockerfile = await readFile(join(CHECKOUT, 'Dockerfile'), 'utf8');
  const [base = '', node = '', debian = ''] = /node:(\d+)-(\w+)-slim/.exec(dockerfile) ?? [];
  const [podman, ...store] = podmanOf(home);
  const environment = [
    'PATH=/opt/node/bin:/usr/sbin:/usr/bin:/sbin:/bin',
    'NODE_EXTRA_CA_CERTS=/opt/authorities.crt',
    'OPENSSL_CONF=/opt/node/ssl/openssl.cnf',
  ];
  const changes = environment.map((variable) => `--change=ENV ${variable}`);
  await run(podman, [...store, 'import', ...changes, await baseFor(node, debian), `docker.io/library/${base}`]);
  await run(podman, [
    ...store,
    'import',
    '--change=CMD ["/bin/sh", "-c", "trap exit TERM; sleep infinity & wait"]',
    await baseFor(node, debian),
    PAUSE,
  ]);
  await run(podman, [...store, 'build', '--pull-never', '--network=host', `--tag=${IMAGE}`, CHECKOUT]);
}
